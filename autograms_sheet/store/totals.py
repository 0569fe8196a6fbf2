"""Running totals over an agent's conversations, which take no longer to read as the store grows."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import totals
from autograms_sheet.store.versions import LatestIds

# How a conversation stands. Each is a figure too, counted at the row where the conversation is.
STANDINGS = ("finished", "left", "talking", "with a person")
# The author's own conversations.
TRIES = ("studio", "terminal")


class Tally(NamedTuple):
    """What one conversation adds to the totals. `checksum` changes whenever it is saved."""

    agent: str
    version: str
    is_try: bool
    standing: str
    waiting_at: str
    reached: list[str]
    misunderstood: dict[str, int]
    checksum: int

    def dumps(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    def figures(self) -> Iterable[tuple[str, str, int]]:
        yield self.standing, self.waiting_at, 1
        yield from (("reached", node, 1) for node in self.reached)
        yield from (("misunderstood", node, times) for node, times in self.misunderstood.items())
        yield "checksum", "", self.checksum


class Total(NamedTuple):
    """`node` is a row's id in that `version` of the flow, or blank."""

    version: str
    is_try: bool
    figure: str
    node: str
    number: int


def adjust(
    database: Database, connection: Connection, added: Iterable[Tally], removed: Iterable[str]
) -> None:
    """`removed` are tallies as they were saved."""
    changes: Counter[tuple[Any, ...]] = Counter()
    for sign, tallies in ((1, added), (-1, (Tally(*json.loads(saved)) for saved in removed))):
        for tally in tallies:
            for figure, node, number in tally.figures():
                changes[tally.agent, tally.version, tally.is_try, figure, node] += sign * number
    _add(database, connection, changes)


def count_deleted(database: Database, connection: Connection, agents: Iterable[str]) -> None:
    _add(database, connection, Counter((agent, "", False, "deleted", "") for agent in agents))


def _add(database: Database, connection: Connection, changes: Counter[tuple[Any, ...]]) -> None:
    if rows := [dict(zip(totals.c.keys(), (*key, n), strict=True)) for key, n in changes.items() if n]:
        add = database.insert(totals)
        summed = {"number": totals.c.number + add.excluded.number}
        add = add.on_conflict_do_update(index_elements=list(totals.primary_key), set_=summed)
        connection.execute(add, rows)


def read_totals(connection: Connection, agent: str) -> list[Total]:
    query = select(*list(totals.c)[1:]).where(totals.c.agent == agent, totals.c.number != 0)
    return [Total(*row) for row in connection.execute(query)]


def conversations_elsewhere(connection: Connection, agent: str) -> int:
    others = select(func.sum(totals.c.number)).where(totals.c.agent != agent, totals.c.figure.in_(STANDINGS))
    return int(connection.execute(others).scalar() or 0)


def checksum(connection: Connection, agent: str) -> tuple[int, int]:
    """How many conversations have been deleted, and a number that changes with any of the others."""
    found = read_totals(connection, agent)
    deleted = sum(each.number for each in found if each.figure == "deleted")
    return deleted, sum(each.number for each in found if each.figure == "checksum")


def drop_outs(connection: Connection, agent: str, *, with_tries: bool) -> dict[str, Any]:
    """The figures of the whole agent, and of each row by its id in the latest version."""
    ids, whole = LatestIds(connection), dict.fromkeys((*STANDINGS, "tries"), 0)
    rows: dict[str, dict[str, int]] = {}
    for version, is_try, figure, node, number in read_totals(connection, agent):
        whole["tries"] += number if is_try and figure in STANDINGS else 0
        if is_try and not with_tries:
            continue
        if figure in STANDINGS:
            whole[figure] += number
        if node:
            zeros = dict.fromkeys(("reached", "misunderstood", *STANDINGS), 0)
            rows.setdefault(ids.of(agent, version)(node), zeros)[figure] += number
    return {"totals": whole, "rows": [{"node": node, **figures} for node, figures in rows.items()]}
