"""When each conversation is to go on by itself. A row copies the state's timer, so that it can be indexed."""

import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select

from autograms_sheet.store.database import Database, run_sql
from autograms_sheet.store.schema import firings, sessions, timers

_DUE = (
    select(sessions.c.name)
    .join_from(timers, sessions)
    .where(timers.c.agent == bindparam("agent"), timers.c.via == bindparam("via"))
    .where(timers.c.next_try <= bindparam("now"))
    .order_by(timers.c.next_try)
    .limit(bindparam("limit"))
)
_IS_OF_SESSION = timers.c.session_id == bindparam("key")
_READ = select(timers.c.next_try, timers.c.tries).where(_IS_OF_SESSION)
_FIRINGS = select(*list(firings.c)[1:]).where(firings.c.session_id == bindparam("key"))


class Pending(NamedTuple):
    """`next_try` is None once it has been given up."""

    next_try: float | None
    tries: int


class Firings(NamedTuple):
    """Only timers took the turns after `first_turn`, up to `last_turn`.

    The conversation has waited at the same question since the turn `asked`.
    """

    first_turn: int
    last_turn: int
    asked: int


class Timers:
    def __init__(self, database: Database) -> None:
        self._set = database.sql(database.upsert(timers))
        self._cancel = database.sql(timers.delete().where(_IS_OF_SESSION))
        self._note = database.sql(database.upsert(firings))

    def set(self, connection: Connection, session_id: int, agent: str, via: str, due: float) -> None:
        row = {"session_id": session_id, "agent": agent, "via": via, "due": due}
        run_sql(connection, self._set, [row | {"tries": 0, "next_try": due, "reason": None}])

    def cancel(self, connection: Connection, session_id: int) -> None:
        run_sql(connection, self._cancel, [{"key": session_id}])

    def note_firing(self, connection: Connection, session_id: int, turn: int, is_same_question: bool) -> None:
        """`turn` is the one that the timer took."""
        earlier = firings_up_to(connection, session_id, turn - 1) or Firings(turn - 1, turn - 1, turn - 1)
        now = Firings(earlier.first_turn, turn, earlier.asked if is_same_question else turn)
        run_sql(connection, self._note, [{"session_id": session_id, **now._asdict()}])


def firings_up_to(connection: Connection, session_id: int, turn: int) -> Firings | None:
    """None unless a timer took that turn, and none has taken a later one."""
    row = connection.execute(_FIRINGS, {"key": session_id}).first()
    return Firings(*row) if row and row.last_turn == turn else None


def due_now(connection: Connection, agent: str, vias: Collection[str], limit: int) -> list[str]:
    """The names of conversations, up to `limit` for each of `vias`, so that no backlog holds up another."""
    which = {"agent": agent, "now": time.time(), "limit": limit}
    return [name for via in vias for name in connection.execute(_DUE, which | {"via": via}).scalars()]


def pending(connection: Connection, session_id: int) -> Pending | None:
    row = connection.execute(_READ, {"key": session_id}).first()
    return Pending(*row) if row else None


def note_failure(connection: Connection, name: str, tries: int, next_try: float | None, reason: str) -> None:
    named = select(sessions.c.id).where(sessions.c.name == name).scalar_subquery()
    failure = {"tries": tries, "next_try": next_try, "reason": reason}
    connection.execute(timers.update().where(timers.c.session_id == named).values(failure))


def _failing(agent: str) -> list[ColumnElement[bool]]:
    return [timers.c.agent == agent, timers.c.tries > 0]


def failing(connection: Connection, agent: str, limit: int) -> Sequence[dict[str, Any]]:
    columns = (timers.c[name] for name in ("due", "tries", "next_try", "reason"))
    query = select(sessions.c.name.label("session"), *columns).join_from(timers, sessions)
    query = query.where(*_failing(agent)).order_by(timers.c.tries.desc()).limit(limit)
    return [dict(row) for row in connection.execute(query).mappings()]


def count_failing(connection: Connection, agent: str, most: int) -> int:
    some = select(timers.c.session_id).where(*_failing(agent)).limit(most).subquery()
    return connection.execute(select(func.count()).select_from(some)).scalar_one()


def try_again(connection: Connection, agent: str, name: str | None = None) -> int:
    """One timer that has failed, or all. Tells how many."""
    named = [timers.c.session_id.in_(select(sessions.c.id).where(sessions.c.name == name))] if name else []
    again = timers.update().where(*_failing(agent), *named).values(tries=0, next_try=time.time(), reason=None)
    return connection.execute(again).rowcount


def has_overdue(connection: Connection, agent: str, via: str, before: float) -> bool:
    is_overdue = (timers.c.agent == agent) & (timers.c.via == via) & (timers.c.next_try < before)
    return bool(connection.scalar(select(exists().where(is_overdue))))


def waits_past(moment: float) -> ColumnElement[bool]:
    """For any query on `sessions`."""
    return exists().where(timers.c.session_id == sessions.c.id, timers.c.due > moment)
