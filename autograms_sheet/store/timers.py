"""When each conversation is to go on by itself. A row copies the state's timer, so that it can be indexed."""

import random
import time
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, func, literal_column, select

from autograms_sheet.engine.state import State
from autograms_sheet.store.database import Database, storable
from autograms_sheet.store.schema import firings, sessions, timers
from autograms_sheet.store.statements import run_sql

# After this long, a timer that a server took and did not fire is offered again.
CLAIM_SECONDS = 10

_IS_DUE = (timers.c.agent == bindparam("of")) & (timers.c.next_try <= bindparam("now"))
_FIRST_DUE = (
    select(timers.c.session_id, sessions.c.name, timers.c.due, timers.c.tries)
    .join_from(timers, sessions)
    .where(_IS_DUE, timers.c.via == bindparam("via"))
    .order_by(timers.c.next_try)
    .limit(bindparam("limit"))
    .with_for_update(of=timers, skip_locked=True)
)
_CLAIM = timers.update().where(timers.c.session_id.in_(bindparam("keys", expanding=True)))
_IS_OF_SESSION = timers.c.session_id == bindparam("key")
# A turn that has been taken since will have moved the timer, or deleted it.
_IS_UNCHANGED = _IS_OF_SESSION & (timers.c.due == bindparam("seen")) & timers.c.next_try.is_not(None)
_STANDS = select(exists().where(_IS_UNCHANGED))
_CHANGE = timers.update().where(_IS_UNCHANGED)
_FIRINGS = select(*list(firings.c)[1:]).where(firings.c.session_id == bindparam("key"))


class Claimed(NamedTuple):
    session_id: int
    name: str
    due: float
    tries: int

    @property
    def which(self) -> dict[str, Any]:
        return {"key": self.session_id, "seen": self.due}


class Firings(NamedTuple):
    """Only timers took the turns after `first_turn`, up to `last_turn`.

    The conversation has waited at the same question since the turn `asked`. If a timer took that, it was
    at the time `asked_at`, which is otherwise 0.
    """

    first_turn: int
    last_turn: int
    asked: int
    asked_at: float = 0

    @property
    def nudges(self) -> int:
        return self.last_turn - self.asked


def asks_the_same(before: State, after: State) -> bool:
    """Whether an answer that was meant for one is good for the other. A row in a loop may ask many things."""
    question = [(each.waiting_at, each.wording, each.doubt, each.pause) for each in (before, after)]
    return question[0] == question[1] and before.with_person == after.with_person


class Timers:
    """What a turn writes."""

    def __init__(self, database: Database) -> None:
        self._set = database.upsert(timers)
        self._cancel = timers.delete().where(_IS_OF_SESSION)
        self._note = database.upsert(firings)

    def set(self, connection: Connection, session_id: int, agent: str, via: str, due: float) -> None:
        row = {"session_id": session_id, "agent": agent, "via": via, "due": due}
        run_sql(connection, self._set, row | {"tries": 0, "next_try": due, "reason": None})

    def cancel(self, connection: Connection, session_id: int) -> None:
        run_sql(connection, self._cancel, {"key": session_id})

    def note_firing(self, connection: Connection, session_id: int, before: State, after: State) -> None:
        turn = before.turns
        now = (firings_up_to(connection, session_id, turn) or Firings(turn, turn, turn))._replace(
            last_turn=after.turns
        )
        if not asks_the_same(before, after):
            now = now._replace(asked=after.turns, asked_at=time.time())
        run_sql(connection, self._note, {"session_id": session_id, **now._asdict()})


def firings_up_to(connection: Connection, session_id: int, turn: int) -> Firings | None:
    """None unless a timer took that turn, which is the latest."""
    row = connection.execute(_FIRINGS, {"key": session_id}).first()
    return Firings(*row) if row and row.last_turn == turn else None


@cache
def _earliest(vias: tuple[str, ...]) -> Select[Any]:
    """Asked only whether any is due, PostgreSQL expects to meet one soon, and reads the whole table."""
    first = select(timers.c.next_try).where(timers.c.agent == bindparam("of"), timers.c.next_try.is_not(None))
    first = first.order_by(timers.c.next_try).limit(1)
    return select(*(first.where(timers.c.via == via).scalar_subquery() for via in vias))


def any_due(connection: Connection, agent: str, vias: Sequence[str], seconds_ago: float = 0) -> bool:
    earliest = connection.execute(_earliest(tuple(vias)), {"of": agent}).one()
    return any(each is not None and each <= time.time() - seconds_ago for each in earliest)


def claim(connection: Connection, agent: str, vias: Sequence[str], limit: int) -> list[Claimed]:
    """Hides them from other servers for a while, to spare work. It is the turn that makes each fire once."""
    found: list[Claimed] = []
    now = time.time()
    # In any order, so that one channel's backlog holds up no other.
    for via in random.sample(vias, len(vias)):
        if room := limit - len(found):
            rows = connection.execute(_FIRST_DUE, {"of": agent, "via": via, "now": now, "limit": room})
            found += map(Claimed._make, rows)
    connection.execute(_CLAIM, {"keys": [each.session_id for each in found], "next_try": now + CLAIM_SECONDS})
    return found


def stands(connection: Connection, claimed: Claimed) -> bool:
    return bool(connection.scalar(_STANDS, claimed.which))


def postpone(connection: Connection, claimed: Claimed, seconds: float) -> None:
    connection.execute(_CHANGE, claimed.which | {"next_try": time.time() + seconds})


def note_failure(connection: Connection, claimed: Claimed, seconds: float | None, reason: str) -> None:
    """With no `seconds` to wait, it is given up."""
    next_try = None if seconds is None else time.time() + seconds
    connection.execute(
        _CHANGE,
        claimed.which | {"tries": claimed.tries + 1, "next_try": next_try, "reason": storable(reason)},
    )


def _failing(agent: str) -> list[ColumnElement[bool]]:
    # Written out, so that a prepared plan knows how few they are.
    return [timers.c.agent == agent, timers.c.tries > literal_column("0")]


def failing(connection: Connection, agent: str, limit: int) -> list[dict[str, Any]]:
    columns = (timers.c[name] for name in ("due", "tries", "next_try", "reason"))
    query = select(sessions.c.name.label("session"), *columns).join_from(timers, sessions)
    query = query.where(*_failing(agent)).order_by(timers.c.tries.desc()).limit(limit)
    return [dict(row) for row in connection.execute(query).mappings()]


def count_failing(connection: Connection, agent: str, most: int) -> int:
    some = select(timers.c.session_id).where(*_failing(agent)).limit(most).subquery()
    return connection.execute(select(func.count()).select_from(some)).scalar_one()


def _chosen(agent: str, name: str | None) -> list[ColumnElement[bool]]:
    named = [timers.c.session_id.in_(select(sessions.c.id).where(sessions.c.name == name))] if name else []
    return [*_failing(agent), *named]


def try_again(connection: Connection, agent: str, name: str | None = None) -> int:
    """One timer that has failed, or all. Tells how many."""
    again = timers.update().where(*_chosen(agent, name)).values(tries=0, next_try=time.time(), reason=None)
    return connection.execute(again).rowcount


def dismiss(connection: Connection, agent: str, name: str | None = None) -> int:
    """Its conversation then waits for the user."""
    return connection.execute(timers.delete().where(*_chosen(agent, name))).rowcount


def waits_past(moment: float) -> ColumnElement[bool]:
    """For any query on `sessions`."""
    return exists().where(timers.c.session_id == sessions.c.id, timers.c.due > moment)
