"""The people who talk to an agent on a messaging channel, their conversations, and who has opted out."""

import re
import time
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, select

from autograms_sheet.engine.state_json import UnreadableSession
from autograms_sheet.store.database import Database
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.schema import contact_sessions, contacts, opt_outs, sessions
from autograms_sheet.store.sessions import Stored, read_session

_SECONDS_OF_A_CONVERSATION = 86_400
_PHONE_NUMBER = re.compile(r"\+?[\d\s().-]+", re.ASCII)
_OWN_OPT_OUT = [opt_outs.c[name] == contacts.c[name] for name in ("digest", "agent", "channel")]
# For any query on `contacts`.
IS_STOPPED = exists().where(*_OWN_OPT_OUT)
_CONTACTS = select(
    *(contacts.c[name] for name in ("id", "agent", "channel", "address")),
    sessions.c.name,
    contacts.c.heard,
    IS_STOPPED,
).outerjoin_from(contacts, sessions)


class Contact(NamedTuple):
    """`session` is the name of their latest conversation. `heard` is when they last wrote, if ever."""

    id: int
    agent: str
    channel: str
    address: str
    session: str | None
    heard: float | None
    is_stopped: bool


def address_digest(address: str) -> str:
    """The same however a phone number is spaced."""
    address = address.strip()
    return digest("contact", re.sub(r"\D", "", address) if _PHONE_NUMBER.fullmatch(address) else address)


def turn_mark(stored: Stored) -> int:
    """What a button carries. A turn's number alone would come round again in the next conversation."""
    return stored.id * 100_000 + stored.state.turns


def _one(connection: Connection, *which: ColumnElement[bool]) -> Contact | None:
    row = connection.execute(_CONTACTS.where(*which)).first()
    return Contact._make(row) if row else None


def read_contact(connection: Connection, contact_id: int) -> Contact | None:
    return _one(connection, contacts.c.id == contact_id)


def find_contact(connection: Connection, agent: str, channel: str, address: str) -> Contact | None:
    is_there = (contacts.c.agent == agent) & (contacts.c.channel == channel)
    return _one(connection, contacts.c.digest == address_digest(address), is_there)


def contact_of(connection: Connection, session_id: int) -> Contact | None:
    """Whom a conversation belongs to."""
    owner = select(contact_sessions.c.contact_id).where(contact_sessions.c.session_id == session_id)
    return _one(connection, contacts.c.id == owner.scalar_subquery())


def latest_conversation(connection: Connection, contact: Contact) -> Stored | None:
    """None if it is damaged too, or its contact could never begin another."""
    with suppress(UnreadableSession, ValueError, TypeError):
        return read_session(connection, contact.session) if contact.session else None
    return None


def is_talking(connection: Connection, contact: Contact) -> bool:
    """A question that has gone unanswered for a day has been left, unless something is still to come."""
    if (stored := latest_conversation(connection, contact)) is None or stored.state.done:
        return False
    updated = connection.execute(select(sessions.c.updated).where(sessions.c.id == stored.id)).scalar_one()
    is_recent: bool = updated > time.time() - _SECONDS_OF_A_CONVERSATION
    return is_recent or stored.state.with_person or stored.state.timer is not None


def add_contact(
    database: Database, connection: Connection, agent: str, channel: str, address: str
) -> Contact:
    """Or finds them. Until the transaction ends, others who do the same for this contact wait."""
    key = {"digest": address_digest(address), "agent": agent, "channel": channel}
    insert = database.insert(contacts).values(**key, address=address, made=time.time())
    upsert = insert.on_conflict_do_update(index_elements=list(key), set_={"address": address})
    contact = read_contact(connection, connection.execute(upsert.returning(contacts.c.id)).scalar_one())
    assert contact
    return contact


def attach_session(connection: Connection, contact_id: int, session_id: int) -> None:
    """In the transaction that first saves a conversation. It becomes the contact's latest."""
    connection.execute(contact_sessions.insert().values(session_id=session_id, contact_id=contact_id))
    connection.execute(contacts.update().where(contacts.c.id == contact_id).values(session_id=session_id))


def note_heard(connection: Connection, contact_id: int, when: float) -> None:
    is_later = contacts.c.heard.is_(None) | (contacts.c.heard < when)
    connection.execute(contacts.update().where(contacts.c.id == contact_id, is_later).values(heard=when))


def set_stopped(database: Database, connection: Connection, contact: Contact, is_stopped: bool) -> None:
    key = {"digest": address_digest(contact.address), "agent": contact.agent, "channel": contact.channel}
    if is_stopped:
        connection.execute(database.insert(opt_outs).values(key).on_conflict_do_nothing())
    else:
        connection.execute(opt_outs.delete().filter_by(**key))


def has_opted_out(connection: Connection, address: str) -> bool:
    """Of any agent in this store, on any channel."""
    return bool(connection.scalar(select(exists().where(opt_outs.c.digest == address_digest(address)))))
