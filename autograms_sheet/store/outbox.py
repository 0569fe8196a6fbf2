"""The messages that are to be sent to contacts, and what became of them."""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, literal_column, select

from autograms_sheet.store.contacts import IS_STOPPED, Contact
from autograms_sheet.store.database import storable
from autograms_sheet.store.schema import contacts, outbox, sent_pieces, sessions

Json = dict[str, Any]

STOPPED = "They have asked for no more messages."

# Both have a `due`. One that is "retrying" has chosen its own pause, which can be cut short.
_UNSENT = ("waiting", "retrying")
_IS_UNSENT = outbox.c.due.is_not(None)
# Written out, so that a prepared plan knows how few they are.
_HAS_FAILED = outbox.c.status == literal_column("'failed'")
_IS_LOST = outbox.c.status.in_(("failed", "dismissed"))
_earlier = outbox.alias("earlier")
_IS_FIRST = ~exists().where(
    _earlier.c.contact_id == outbox.c.contact_id, _earlier.c.id < outbox.c.id, _earlier.c.due.is_not(None)
)
_IS_DUE = (
    (outbox.c.agent == bindparam("agent"))
    & (outbox.c.channel == bindparam("channel"))
    & (outbox.c.is_awaited == bindparam("is_awaited"))
    & (outbox.c.due <= bindparam("now"))
)
_NEXT = (
    select(
        *(outbox.c[name] for name in ("id", "contact_id", "message", "pieces", "tries", "expires")),
        contacts.c.address,
        contacts.c.heard,
        IS_STOPPED & ~outbox.c.despite_stop,
    )
    .join_from(outbox, contacts)
    .where(_IS_DUE, _IS_FIRST, outbox.c.contact_id.not_in(bindparam("busy", expanding=True)))
    .order_by(outbox.c.due)
    .limit(bindparam("limit"))
)
_ADD = outbox.insert().returning(outbox.c.id)
_CHANGE = outbox.update().where(outbox.c.id == bindparam("key"), _IS_UNSENT)
_DROP_NUDGES = outbox.delete().where(
    outbox.c.session_id == bindparam("session"), _IS_UNSENT, outbox.c.is_nudge, outbox.c.pieces.is_(None)
)
_PROMOTE = (
    outbox.update()
    .where(outbox.c.contact_id == bindparam("contact"), _IS_UNSENT, ~outbox.c.is_awaited)
    .values(is_awaited=True)
)


class Queued(NamedTuple):
    """`message` and `pieces` are JSON. `is_barred` if its contact has opted out."""

    id: int
    contact_id: int
    message: str
    pieces: str | None
    tries: int
    expires: float | None
    address: str
    heard: float | None
    is_barred: bool


class Delivered(NamedTuple):
    """The status is waiting, sent or failed. `reason` is that of the latest failure, if any."""

    status: str
    reason: str = ""


def queue(
    connection: Connection,
    contact: Contact,
    message: str | Mapping[str, Any],
    *,
    session_id: int | None = None,
    is_awaited: bool = True,
    expires: float | None = None,
    is_nudge: bool = False,
    despite_stop: bool = False,
) -> int:
    """`message` is plain text, or the fields of an `Outgoing`. `despite_stop` is for confirming a STOP.

    One that `is_awaited` answers the contact, and so goes ahead of other people's reminders and invitations.
    """
    now, fields = time.time(), {"parts": [(message, "")]} if isinstance(message, str) else message
    row: Json = {"contact_id": contact.id, "session_id": session_id, "agent": contact.agent}
    row |= {"channel": contact.channel, "made": now, "message": json.dumps(fields), "expires": expires}
    row |= {"is_awaited": is_awaited, "despite_stop": despite_stop, "status": "waiting", "tries": 0}
    row |= {"is_nudge": is_nudge}
    is_barred = contact.is_stopped and not despite_stop
    row |= {"status": "failed", "reason": STOPPED} if is_barred else {"due": now}
    if is_awaited:
        connection.execute(_PROMOTE, {"contact": contact.id})
    key: int = connection.execute(_ADD, row).scalar_one()
    return key


def drop_unsent(connection: Connection, contact_id: int, reason: str = STOPPED) -> None:
    theirs = outbox.update().where(outbox.c.contact_id == contact_id, _IS_UNSENT)
    connection.execute(theirs.values(status="failed", due=None, reason=storable(reason)))


def drop_nudges(connection: Connection, session_id: int) -> None:
    """Those that are still to be sent, once they have been overtaken."""
    connection.execute(_DROP_NUDGES, {"session": session_id})


def holds_back_news(connection: Connection, session_id: int) -> bool:
    """Whether something that a timer has said, other than a nudge, is still to be sent."""
    is_timers = outbox.c.expires.is_not(None) & ~outbox.c.is_nudge
    return bool(
        connection.scalar(select(exists().where(outbox.c.session_id == session_id, _IS_UNSENT, is_timers)))
    )


def _questions(connection: Connection, session_id: int, which: ColumnElement[bool]) -> dict[int, Json]:
    """The messages that a contact's answer would be tied to, by their ids."""
    query = select(outbox.c.id, outbox.c.message).where(outbox.c.session_id == session_id, ~outbox.c.is_nudge)
    found = {key: json.loads(message) for key, message in connection.execute(query.where(which))}
    return {key: message for key, message in found.items() if "turn" in message}


def has_lost_question(connection: Connection, session_id: int, since_turn: int) -> bool:
    """Whether what was said at that turn's mark, or later, has failed and has not been said again."""
    return any(each["turn"] >= since_turn for each in _questions(connection, session_id, _IS_LOST).values())


def note_asked_again(connection: Connection, session_id: int) -> None:
    """What has failed, or may go stale, keeps its words for the studio but no longer puts the question."""
    may_go_stale = _IS_UNSENT & outbox.c.expires.is_not(None)
    for key, message in _questions(connection, session_id, _IS_LOST | may_go_stale).items():
        words = {name: value for name, value in message.items() if name not in ("turn", "buttons")}
        connection.execute(outbox.update().filter_by(id=key).values(message=json.dumps(words)))


def next_to_send(
    connection: Connection, agent: str, channel: str, limit: int, busy: Collection[int] = ()
) -> list[Queued]:
    """The first unsent message of some contacts, if it is due. `busy` contacts are left out."""
    found: list[Queued] = []
    which = {"agent": agent, "channel": channel, "now": time.time(), "busy": list(busy)}
    for is_awaited in (True, False):
        if room := limit - len(found):
            rows = connection.execute(_NEXT, which | {"is_awaited": is_awaited, "limit": room})
            found += map(Queued._make, rows)
    return found


def note_sent(connection: Connection, key: int, rest: Sequence[Json], message_id: str | None) -> None:
    """One piece has gone. With a `message_id`, the message is kept in case the service reports a failure."""
    if not rest and message_id is None:
        connection.execute(outbox.delete().where(outbox.c.id == key))
        return
    values = {"status": "waiting", "pieces": json.dumps(rest)} if rest else {"status": "sent", "pieces": None}
    changes = values | {"key": key, "tries": 0, "reason": None} | ({} if rest else {"due": None})
    if connection.execute(_CHANGE, changes).rowcount and message_id:
        piece = {"outbox_id": key, "message_id": message_id}
        connection.execute(sent_pieces.delete().filter_by(**piece))
        connection.execute(sent_pieces.insert(), piece)


def postpone(connection: Connection, queued: Queued, seconds: float, reason: str, *, must_wait: bool) -> None:
    """`must_wait` if the service has asked for that pause."""
    changes = {
        "key": queued.id,
        "tries": queued.tries + 1,
        "due": time.time() + seconds,
        "reason": storable(reason),
    }
    connection.execute(_CHANGE, changes | {"status": "waiting" if must_wait else "retrying"})


def hurry(connection: Connection, agent: str, channel: str) -> None:
    """For a channel that works again."""
    paused = outbox.update().filter_by(agent=agent, channel=channel, status="retrying")
    connection.execute(paused.values(status="waiting", due=outbox.c.made))


def give_up(connection: Connection, key: int, reason: str) -> None:
    connection.execute(_CHANGE, {"key": key, "status": "failed", "due": None, "reason": storable(reason)})


def note_bounce(connection: Connection, contact_id: int, message_id: str, reason: str) -> bool:
    """False if no such message is known to have been sent."""
    named = select(sent_pieces.c.outbox_id).where(sent_pieces.c.message_id == message_id)
    is_named = (outbox.c.contact_id == contact_id) & outbox.c.id.in_(named)
    failed = (
        outbox.update()
        .where(is_named)
        .values(status="failed", due=None, pieces=None, reason=storable(reason))
    )
    keys = connection.execute(failed.returning(outbox.c.id)).scalars().all()
    # A report that is repeated must not fail the message again, once it has been tried again.
    connection.execute(sent_pieces.delete().where(sent_pieces.c.outbox_id.in_(keys)))
    return bool(keys)


def outcome_of(connection: Connection, session_id: int) -> Delivered:
    """For all that a conversation has said."""
    query = select(outbox.c.status, outbox.c.reason).where(outbox.c.session_id == session_id)
    rows = connection.execute(query.where(outbox.c.status != "sent").order_by(outbox.c.id)).all()
    if not rows:
        return Delivered("sent")
    status, reason = next((row for row in rows if row.status in _UNSENT), rows[0])
    return Delivered("waiting" if status in _UNSENT else "failed", reason or "")


def _failed(agent: str, key: int | None) -> list[ColumnElement[bool]]:
    return [outbox.c.agent == agent, _HAS_FAILED, *([outbox.c.id == key] if key else [])]


def _is_stopped() -> ColumnElement[bool]:
    return exists().where(contacts.c.id == outbox.c.contact_id, IS_STOPPED)


def try_again(connection: Connection, agent: str, key: int | None = None) -> int:
    """One failed message, or all that were not given up as out of date. Tells how many."""
    is_fresh = outbox.c.expires.is_(None) | (outbox.c.expires > time.time())
    chosen = outbox.update().where(*_failed(agent, key), ~_is_stopped(), *([] if key else [is_fresh]))
    again = chosen.values(status="waiting", due=time.time(), tries=0, reason=None)
    return connection.execute(again.values(expires=None) if key else again).rowcount


def dismiss(connection: Connection, agent: str, key: int | None = None) -> int:
    """Takes one failed message, or all, off the list."""
    return connection.execute(outbox.update().where(*_failed(agent, key)).values(status="dismissed")).rowcount


def undelivered(connection: Connection, agent: str, limit: int) -> list[Json]:
    """The newest first."""
    columns = (outbox.c[name] for name in ("id", "channel", "made", "reason", "message"))
    query = select(*columns, contacts.c.address.label("contact"), IS_STOPPED.label("is_stopped"))
    query = query.add_columns(sessions.c.name.label("session")).join_from(outbox, contacts)
    query = query.outerjoin(sessions, sessions.c.id == outbox.c.session_id).where(*_failed(agent, None))
    return [
        {**row, "message": "\n\n".join(text for text, _ in json.loads(row["message"])["parts"])}
        for row in connection.execute(query.order_by(outbox.c.id.desc()).limit(limit)).mappings()
    ]


def count_failed(connection: Connection, agent: str, most: int) -> int:
    some = select(outbox.c.id).where(*_failed(agent, None)).limit(most).subquery()
    return connection.execute(select(func.count()).select_from(some)).scalar_one()


def is_behind(connection: Connection, agent: str, channel: str, seconds: float) -> bool:
    """Whether a message has been due for so long."""
    which = {"agent": agent, "channel": channel, "now": time.time() - seconds}
    return any(
        connection.scalar(
            select(outbox.c.id).where(_IS_DUE).order_by(outbox.c.due).limit(1), which | {"is_awaited": each}
        )
        for each in (True, False)
    )


def totals(connection: Connection, agent: str) -> dict[str, Json]:
    """For each channel, how many messages wait and have failed."""
    is_failed = outbox.c.status == "failed"
    query = select(
        outbox.c.channel,
        func.count().filter(~is_failed).label("waiting"),
        func.count().filter(is_failed).label("failed"),
    ).where(outbox.c.agent == agent, outbox.c.status.in_([*_UNSENT, "failed"]))
    return {row.channel: row._asdict() for row in connection.execute(query.group_by(outbox.c.channel))}
