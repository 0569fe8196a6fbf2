"""Deletes conversations, so that their text is nowhere in the store."""

import time

from sqlalchemy import ColumnElement, exists, select, true

from autograms_sheet.store.database import Database
from autograms_sheet.store.inbox import delete_without_conversation
from autograms_sheet.store.indexing import lock_index, purge_index, unindex
from autograms_sheet.store.journal import delete_calls, expire_calls
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.schema import batch_rows, batches, copies, inbox, invitations, leases, sessions
from autograms_sheet.store.totals import count_deleted

_DELETED_AT_ONCE = 500


def _wipe(database: Database) -> None:
    purge_index(database)
    database.wipe_deleted()


def _delete(database: Database, which: ColumnElement[bool]) -> int:
    """A few at a time, so that turns being taken meanwhile are not held up."""
    some = select(sessions.c.id).where(which).limit(_DELETED_AT_ONCE)
    names = (sessions.c.id, sessions.c.agent, sessions.c.state_id, sessions.c.name)
    delete = sessions.delete().where(which, sessions.c.id.in_(some)).returning(*names)
    total = 0
    while True:
        with database.transaction() as connection:
            lock_index(connection)
            deleted = connection.execute(delete).all()
            unindex(database, connection, [each.id for each in deleted])
            count_deleted(database, connection, [each.agent for each in deleted])
            delete_calls(connection, [each.state_id for each in deleted])
            connection.execute(invitations.delete().where(invitations.c.name.in_([e.name for e in deleted])))
            delete_without_conversation(connection, inbox.c.session.in_([each.name for each in deleted]))
        total += len(deleted)
        if len(deleted) < _DELETED_AT_ONCE:
            return total


def forget(database: Database, name: str) -> int:
    """Deletes a conversation, its copies and its original, which hold its messages too. Tells how many."""
    named = select(sessions.c.state_id, copies.c.origin).outerjoin(copies).where(sessions.c.name == name)
    with database.reading() as connection:
        found = connection.execute(named).first()
    if found:
        origin = found.origin or found.state_id
        copied = select(copies.c.session_id).where(copies.c.origin == origin)
        total = _delete(
            database, sessions.c.state_id.in_([origin, found.state_id]) | sessions.c.id.in_(copied)
        )
    else:
        with database.transaction() as connection:
            total = connection.execute(invitations.delete().where(invitations.c.name == name)).rowcount
            total = max(total, min(delete_without_conversation(connection, inbox.c.session == name), 1))
    # Also when none is found: an earlier try may have got no further than this.
    _wipe(database)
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

    Personal links of that age that were never opened go too and, with no agent, batches.
    """
    before = time.time() - days * 86_400
    if agent is None:
        _expire_batches(database, before)
    with database.transaction() as connection:
        others = expire_calls(connection, before, agent)
        is_old = (invitations.c.made < before) & (invitations.c.agent == agent if agent else true())
        is_unopened = ~exists().where(sessions.c.name == invitations.c.name)
        others += connection.execute(invitations.delete().where(is_old, is_unopened)).rowcount
        is_old = (inbox.c.time < before) & (inbox.c.agent == agent if agent else true())
        others += delete_without_conversation(connection, is_old)
    total = _delete(
        database, (sessions.c.updated < before) & (sessions.c.agent == agent if agent else true())
    )
    if total or others or agent is None:
        _wipe(database)
    return total
