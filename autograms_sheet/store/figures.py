"""How the conversations that began in each saved sheet have gone. Totals, so that reading costs nothing."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from autograms_sheet.store.database import Database, run_sql
from autograms_sheet.store.schema import session_sheets, sessions, sheet_figures

# Each total is spread over so many rows, so that turns on several servers seldom wait for the same one.
_SHARDS = 16
_NEWEST = 1000


class Figures(NamedTuple):
    """`misunderstood` counts the conversations in which at least one message was."""

    begun: int = 0
    finished: int = 0
    misunderstood: int = 0


class FigureKeeper:
    def __init__(self, database: Database) -> None:
        add = database.insert(sheet_figures)
        totals = {name: sheet_figures.c[name] + add.excluded[name] for name in Figures._fields}
        self._add = database.sql(
            add.on_conflict_do_update(index_elements=list(sheet_figures.primary_key), set_=totals)
        )
        self._begin = database.sql(session_sheets.insert())

    def _count(self, connection: Connection, agent: str, number: int, key: int, figures: Figures) -> None:
        row = {"agent": agent, "number": number, "shard": key % _SHARDS} | figures._asdict()
        run_sql(connection, self._add, [row])

    def begin(self, connection: Connection, agent: str, number: int, key: int, figures: Figures) -> None:
        row = {"session_id": key, "number": number, "is_misunderstood": bool(figures.misunderstood)}
        run_sql(connection, self._begin, [row])
        self._count(connection, agent, number, key, figures._replace(begun=1))

    def go_on(self, connection: Connection, agent: str, key: int, figures: Figures) -> None:
        """`finished` is -1 if a finished conversation has been started over."""
        own = session_sheets.c.session_id == key
        if not any(figures) or not (found := connection.execute(select(session_sheets).where(own)).first()):
            return
        if found.is_misunderstood:
            figures = figures._replace(misunderstood=0)
        elif figures.misunderstood:
            connection.execute(session_sheets.update().where(own).values(is_misunderstood=True))
        if any(figures):
            self._count(connection, agent, found.number, key, figures)


def read_figures(connection: Connection, agent: str, first: int, last: int) -> dict[int, Figures]:
    """By the number of each sheet."""
    number = sheet_figures.c.number
    query = select(number, *(func.sum(sheet_figures.c[name]) for name in Figures._fields))
    query = query.where(sheet_figures.c.agent == agent, number.between(first, last)).group_by(number)
    return {key: Figures(*map(int, totals)) for key, *totals in connection.execute(query)}


def still_there(connection: Connection, agent: str, since: float) -> Counter[int]:
    """By the number of each sheet: the unfinished conversations with a turn since then, among the newest."""
    newest = select(sessions.c.id, sessions.c.status, sessions.c.updated).where(sessions.c.agent == agent)
    recent = newest.order_by(sessions.c.started.desc()).limit(_NEWEST).subquery()
    is_there = (recent.c.status == "with a person") | (
        (recent.c.status == "open") & (recent.c.updated > since)
    )
    query = select(session_sheets.c.number).join(recent, recent.c.id == session_sheets.c.session_id)
    return Counter(connection.execute(query.where(is_there)).scalars())
