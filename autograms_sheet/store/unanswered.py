"""Visitors who wait for a person's reply: since when, and when someone is to be told."""

import time
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from autograms_sheet.engine.state import State
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import IS_WITH_PERSON, sessions, unanswered
from autograms_sheet.store.sessions import Stored

# A person who has replied once is probably still there, and needs no email for each message.
PATIENCE_SECONDS = 5 * 60


class Wait(NamedTuple):
    session_id: int
    since: float


def note_turn(
    database: Database, connection: Connection, before: State | None, stored: Stored, by_person: bool
) -> None:
    """In the turn's transaction. It costs nothing unless a person is involved."""
    state, was_with_person = stored.state, bool(before and before.with_person)
    if not (state.with_person or was_with_person):
        return
    if by_person or not state.with_person:
        connection.execute(unanswered.delete().where(unanswered.c.session_id == stored.id))
        return
    is_new = not (before and was_with_person and before.waiting_at == state.waiting_at)
    said = state.history.since(before.history.length if before else 0)
    if is_new or any(entry.role == "user" for entry in said):
        now = time.time()
        row = {"session_id": stored.id, "agent": stored.agent, "since": now}
        row["tell_at"] = now if is_new else now + PATIENCE_SECONDS
        connection.execute(database.insert(unanswered).on_conflict_do_nothing(), row)


def count(connection: Connection, agent: str, most: int) -> int:
    some = select(unanswered.c.since).where(unanswered.c.agent == agent).limit(most).subquery()
    return connection.execute(select(func.count()).select_from(some)).scalar_one()


def waits(connection: Connection, agent: str, limit: int, *, newest_first: bool = False) -> list[Wait]:
    since = unanswered.c.since
    query = select(unanswered.c.session_id, since).where(unanswered.c.agent == agent)
    query = query.order_by(since.desc() if newest_first else since).limit(limit)
    return [Wait(*row) for row in connection.execute(query)]


def answered(connection: Connection, agent: str, limit: int) -> list[int]:
    """Those with a person who had the last word, newest first."""
    query = select(sessions.c.id).where(sessions.c.agent == agent, IS_WITH_PERSON)
    query = query.where(~select(unanswered).where(unanswered.c.session_id == sessions.c.id).exists())
    return [*connection.execute(query.order_by(sessions.c.id.desc()).limit(limit)).scalars()]


def is_any_untold(connection: Connection, agent: str) -> bool:
    due = select(unanswered.c.session_id).where(
        unanswered.c.agent == agent, unanswered.c.tell_at <= time.time()
    )
    return connection.execute(due.limit(1)).first() is not None


def claim_untold(database: Database, agent: str, seconds: float) -> list[Wait]:
    """Only one server gets each. Unless it marks them as told, they are due again after `seconds`."""
    now = time.time()
    due = select(unanswered.c.session_id).where(unanswered.c.agent == agent, unanswered.c.tell_at <= now)
    claim = unanswered.update().where(unanswered.c.session_id.in_(due.with_for_update(skip_locked=True)))
    with database.transaction() as connection:
        claim = claim.values(tell_at=now + seconds)
        return [
            Wait(*row)
            for row in connection.execute(claim.returning(*(unanswered.c[n] for n in Wait._fields)))
        ]


def mark_told(database: Database, told: Collection[Wait]) -> None:
    with database.transaction() as connection:
        for session_id, since in sorted(told):
            own = (unanswered.c.session_id == session_id) & (unanswered.c.since == since)
            connection.execute(unanswered.update().where(own).values(tell_at=None))
