"""Deletes conversations and contacts, so that their text is nowhere in the store."""

import time

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from autograms_sheet.store.contacts import address_digest
from autograms_sheet.store.database import Database
from autograms_sheet.store.inbox import delete_without_conversation
from autograms_sheet.store.indexing import FACTS, lock_index, purge_index, tallies_of, unindex
from autograms_sheet.store.journal import delete_calls, expire_calls
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.reports import despite_bad_bytes
from autograms_sheet.store.saved_sheets import expire_workbooks
from autograms_sheet.store.schema import (
    batch_rows,
    batches,
    contact_sessions,
    contacts,
    copies,
    inbox,
    invitations,
    leases,
    outbox,
    sessions,
    updates,
)
from autograms_sheet.store.timers import waits_past
from autograms_sheet.store.totals import count_deleted

_DELETED_AT_ONCE = 500


def _wipe(database: Database) -> None:
    purge_index(database)
    database.wipe_deleted()


def _delete_now(database: Database, connection: Connection, *which: ColumnElement[bool]) -> int:
    lock_index(connection)
    with despite_bad_bytes(connection):
        found = connection.execute(FACTS.where(*which).with_for_update(of=sessions)).all()
        tallies = tallies_of(connection, found, time.time())
    names = (sessions.c.id, sessions.c.state_id, sessions.c.name)
    deleted = connection.execute(sessions.delete().where(sessions.c.id.in_(tallies)).returning(*names)).all()
    unindex(database, connection, [each.id for each in deleted])
    count_deleted(database, connection, tallies.values())
    delete_calls(connection, [each.state_id for each in deleted])
    connection.execute(invitations.delete().where(invitations.c.name.in_([each.name for each in deleted])))
    delete_without_conversation(connection, inbox.c.session.in_([each.name for each in deleted]))
    return len(deleted)


def _delete(database: Database, which: ColumnElement[bool]) -> int:
    """A few at a time, so that turns being taken meanwhile are not held up."""
    some = select(sessions.c.id).where(which).limit(_DELETED_AT_ONCE)
    total = 0
    while True:
        with database.transaction() as connection:
            total += (deleted := _delete_now(database, connection, which, sessions.c.id.in_(some)))
        if deleted < _DELETED_AT_ONCE:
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


def forget_contact(database: Database, address: str) -> int | None:
    """For every agent and channel. Tells how many conversations; None if there is no such contact.

    An opt-out stays, since forgetting it would let them be written to again.
    """
    theirs = select(contacts.c.id).where(contacts.c.digest == address_digest(address))
    owned = select(contact_sessions.c.session_id).where(contact_sessions.c.contact_id.in_(theirs))
    with database.transaction() as connection:
        # Locked, so that no conversation can become theirs in between.
        found = connection.scalars(theirs.with_for_update()).all()
        total = _delete_now(database, connection, sessions.c.id.in_(owned))
        # An opening turn that failed has left its tool calls and its fault under its update's key.
        keys = select(updates.c.key).where(updates.c.contact_id.in_(found))
        delete_calls(connection, connection.scalars(keys).all())
        delete_without_conversation(connection, inbox.c.session.in_(keys))
        connection.execute(contacts.delete().where(contacts.c.id.in_(found)))
    _wipe(database)
    return total if found else None


def _expire_contacts(database: Database, before: float, agent: str | None) -> int:
    """Those who are quiet, and have no conversation left."""
    is_quiet = func.coalesce(contacts.c.heard, contacts.c.made) < before
    has_none = ~exists().where(contact_sessions.c.contact_id == contacts.c.id)
    with database.transaction() as connection:
        old = contacts.delete().where(is_quiet, has_none, contacts.c.agent == agent if agent else true())
        return connection.execute(old).rowcount


def _expire_batches(database: Database, before: float) -> None:
    """But for those that a worker is at, which holds a lease that begins with the batch's id."""
    is_under_way = exists().where(leases.c.name.startswith(batches.c.id))
    with database.transaction() as connection:
        Leases(database).renew(connection, ())
        connection.execute(batches.delete().where(batches.c.started < before, ~is_under_way))
        connection.execute(batch_rows.delete().where(batch_rows.c.batch.not_in(select(batches.c.id))))


def expire(database: Database, days: float, agent: str | None = None) -> int:
    """Deletes the conversations, of one agent or all, that have been quiet for so long. Tells how many.

    Quiet contacts and unopened personal links go too and, with no agent, batches.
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
        is_old = (outbox.c.made < before) & (outbox.c.agent == agent if agent else true())
        others += connection.execute(outbox.delete().where(is_old, outbox.c.session_id.is_(None))).rowcount
    others += expire_workbooks(database, days, agent)
    # One that waits for a timer is quiet only from when that is due.
    is_quiet = (sessions.c.updated < before) & ~waits_past(before)
    total = _delete(database, is_quiet & (sessions.c.agent == agent if agent else true()))
    others += _expire_contacts(database, before, agent)
    if total or others or agent is None:
        _wipe(database)
    return total
