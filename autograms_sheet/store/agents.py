"""The agents that a store knows, and the workbooks in which it has met each."""

import json
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import agents, row_changes, sessions, workbooks


class Workbook(NamedTuple):
    """A source as it was last opened. `rows` are digests of what its rows say, and `content` of all of it.

    `is_there` is False once another workbook has been opened in its place.
    """

    computer: str
    source: str
    title: str
    rows: frozenset[str]
    content: str
    is_there: bool = True


class KnownAgent(NamedTuple):
    """`id` files its conversations and never changes. `name` is what the "agent id" setting calls it.

    One that has no `workbooks` was kept in format 1, which knew only titles.
    """

    id: str
    name: str
    title: str
    workbooks: list[Workbook]
    has_conversations: bool
    has_written_rows: bool


def known_agents(connection: Connection) -> list[KnownAgent]:
    holdings = (exists().where(table.c.agent == agents.c.id) for table in (sessions, row_changes))
    rows = connection.execute(select(agents, *holdings).order_by(agents.c.id))
    known = {row[0]: KnownAgent(row[0], row[1], row[2], [], row[3], row[4]) for row in rows}
    for row in connection.execute(select(workbooks)):
        met = Workbook(
            row.computer, row.source, row.title, frozenset(json.loads(row.rows)), row.content, row.is_there
        )
        known[row.agent].workbooks.append(met)
    return list(known.values())


def new_agent(known: list[KnownAgent], wanted: str, title: str) -> KnownAgent:
    taken = {each.id for each in known} | {each.name for each in known}
    free = next(name for n in count(1) if (name := f"{wanted} ({n})" if n > 1 else wanted) not in taken)
    return KnownAgent(free, free, title, [], False, False)


def remember(database: Database, connection: Connection, agent: KnownAgent, workbook: Workbook) -> None:
    connection.execute(database.upsert(agents), {"id": agent.id, "name": agent.name, "title": workbook.title})
    values = workbook._asdict() | {"agent": agent.id, "rows": json.dumps(sorted(workbook.rows))}
    # A workbook whose place another has taken may turn up elsewhere, and is known by its rows then.
    place = (workbooks.c.computer == workbook.computer) & (workbooks.c.source == workbook.source)
    connection.execute(workbooks.update().where(place, workbooks.c.agent != agent.id).values(is_there=False))
    connection.execute(database.upsert(workbooks), values)


def labels(connection: Connection) -> dict[str, str]:
    """By id: each agent's title, with its name too where two have the same."""
    rows = connection.execute(select(agents)).all()
    titles = [row.title for row in rows]
    return {
        row.id: row.title
        if titles.count(row.title) == 1 or row.name == row.title
        else f"{row.title}: {row.name}"
        for row in rows
    }
