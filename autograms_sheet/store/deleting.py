"""Deletes conversations, so that their text is nowhere in the store."""

import time

from sqlalchemy import ColumnElement, exists, select, true

from autograms_sheet.store.database import Database
from autograms_sheet.store.journal import delete_calls, expire_calls
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.schema import batch_rows, batches, copies, leases, sessions

_DELETED_AT_ONCE = 500


def _delete(database: Database, which: ColumnElement[bool]) -> int:
    """A few at a time, so that turns being taken meanwhile are not held up."""
    some = select(sessions.c.id).where(which).limit(_DELETED_AT_ONCE)
    delete = sessions.delete().where(which, sessions.c.id.in_(some)).returning(sessions.c.state_id)
    total = 0
    while True:
        with database.transaction() as connection:
            deleted = connection.execute(delete).scalars().all()
            delete_calls(connection, deleted)
        total += len(deleted)
        if len(deleted) < _DELETED_AT_ONCE:
            return total


def forget(database: Database, name: str) -> int:
    """Deletes a conversation, its copies and its original, which hold its messages too. Tells how many."""
    named = select(sessions.c.state_id, copies.c.origin).outerjoin(copies).where(sessions.c.name == name)
    with database.reading() as connection:
        found = connection.execute(named).first()
    total = 0
    if found:
        origin = found.origin or found.state_id
        copied = select(copies.c.session_id).where(copies.c.origin == origin)
        total = _delete(
            database, sessions.c.state_id.in_([origin, found.state_id]) | sessions.c.id.in_(copied)
        )
    # Also when none is found: an earlier try may have got no further than this.
    database.wipe_deleted()
    return total


def _expire_batches(database: Database, before: float) -> None:
    """But for those that a worker is at, which holds a lease that begins with the batch's id."""
    is_under_way = exists().where(leases.c.name.startswith(batches.c.id))
    with database.transaction() as connection:
        Leases(database).renew(connection, ())
        connection.execute(batches.delete().where(batches.c.started < before, ~is_under_way))
        connection.execute(batch_rows.delete().where(batch_rows.c.batch.not_in(select(batches.c.id))))


def expire(database: Database, days: float, agent: str | None = None) -> int:
    """Deletes the conversations, of one agent or all, that have been quiet for so long. Tells how many.

    With no agent, the batches of that age go too.
    """
    before = time.time() - days * 86_400
    if agent is None:
        _expire_batches(database, before)
    with database.transaction() as connection:
        calls = expire_calls(connection, before, agent)
    total = _delete(
        database, (sessions.c.updated < before) & (sessions.c.agent == agent if agent else true())
    )
    if total or calls or agent is None:
        database.wipe_deleted()
    return total
