"""What contacts have sent. An update is kept until it is taken, and its key while it may recur."""

import json
import time
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select

from autograms_sheet.problems import Conflict
from autograms_sheet.store.contacts import Contact
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.schema import UPDATE_WAITS, contacts, updates

# WhatsApp repeats an update for up to seven days.
_SECONDS_KEPT = 8 * 86_400

# A "warning" was dropped too, and the contact was told so.
Kind = Literal["message", "stop", "dropped", "warning"]


class Waiting(NamedTuple):
    """`tries` includes this one. `is_late` if a message that was sent after it has been taken."""

    id: int
    content: dict[str, Any]
    tries: int
    is_late: bool


def _has(connection: Connection, contact_id: int, *which: ColumnElement[bool]) -> bool:
    return bool(connection.scalar(select(exists().where(updates.c.contact_id == contact_id, *which))))


def key_of(contact: Contact, update_id: str) -> str:
    """It names a conversation that the update begins, so all that a failed opening leaves can be found."""
    return digest(contact.agent, contact.channel, contact.address, update_id)


def is_known(connection: Connection, contact: Contact, update_id: str) -> bool:
    return _has(connection, contact.id, updates.c.key == key_of(contact, update_id))


def is_waiting(connection: Connection, contact_id: int) -> bool:
    return _has(connection, contact_id, UPDATE_WAITS)


def has_later_stop(connection: Connection, contact_id: int, order: float | None) -> bool:
    return order is not None and _has(
        connection, contact_id, updates.c.kind == "stop", updates.c.place > order
    )


def count_recent(connection: Connection, contact_id: int, seconds: float, *kinds: Kind) -> int:
    is_recent = (updates.c.contact_id == contact_id) & (updates.c.received > time.time() - seconds)
    return connection.execute(select(func.count()).where(is_recent, updates.c.kind.in_(kinds))).scalar_one()


def add_update(
    connection: Connection,
    contact: Contact,
    update_id: str,
    order: float | None,
    kind: Kind,
    content: dict[str, Any] | None = None,
) -> None:
    """With `content`, it waits to be taken."""
    now = time.time()
    is_old = (updates.c.contact_id == contact.id) & (updates.c.received < now - _SECONDS_KEPT)
    connection.execute(updates.delete().where(is_old, updates.c.content.is_(None)))
    row = {"contact_id": contact.id, "key": key_of(contact, update_id), "place": order, "received": now}
    connection.execute(
        updates.insert(), row | {"kind": kind, "content": content and json.dumps(content), "tries": 0}
    )


def contacts_waiting(connection: Connection, agent: str, channel: str) -> list[int]:
    is_ours = (contacts.c.agent == agent) & (contacts.c.channel == channel)
    waiting = select(updates.c.contact_id).where(UPDATE_WAITS)
    return list(connection.scalars(select(contacts.c.id).where(contacts.c.id.in_(waiting), is_ours)))


def begin_next(connection: Connection, contact_id: int) -> Waiting | None:
    """The first as they were sent, if the channel says, but one that was begun goes before all."""
    query = select(updates).where(updates.c.contact_id == contact_id, UPDATE_WAITS).order_by(updates.c.id)
    if not (rows := connection.execute(query).all()):
        return None
    is_ordered = all(row.place is not None for row in rows)
    row = min(rows, key=lambda each: (not each.tries, each.place if is_ordered else 0))
    connection.execute(updates.update().where(updates.c.id == row.id).values(tries=row.tries + 1))
    is_late = row.place is not None and _has(
        connection, contact_id, updates.c.place > row.place, updates.c.tries > 0
    )
    return Waiting(row.id, json.loads(row.content), row.tries + 1, is_late)


def finish(connection: Connection, waiting: Waiting) -> None:
    """In the transaction of whatever the update led to, which then happens only once."""
    taken = updates.update().where(updates.c.id == waiting.id, UPDATE_WAITS).values(content=None)
    if not connection.execute(taken).rowcount:
        raise Conflict("This message has been taken by another server, or deleted.")
