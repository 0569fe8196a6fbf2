"""The inbox: messages that were misunderstood, questions left unanswered and turns that failed.

An item names its row by the id that it had in its own `version` of the flow, so an edit rewrites nothing.
"""

import json
import time
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, false, func, or_, select, true, tuple_

from autograms_sheet.engine.events import Clarified
from autograms_sheet.store.database import storable
from autograms_sheet.store.incidents import Incident, Kind
from autograms_sheet.store.schema import flows, inbox, sessions
from autograms_sheet.store.totals import TRIES
from autograms_sheet.store.versions import LatestIds, read_version

LONGEST_TEXT = 1000


class Tray(StrEnum):
    """Each is read apart, so that an hour of failures cannot crowd out the rest."""

    MISUNDERSTOOD = "misunderstood"
    UNANSWERED = "unanswered"
    FAILED = "failed"
    DISMISSED = "dismissed"
    TAUGHT = "taught"


_TRAY_OF = {Kind.UNANSWERED: Tray.UNANSWERED, Kind.FAILED: Tray.FAILED}


class View(NamedTuple):
    """A tray's items: the visitors' or the author's own, at one row or at all."""

    tray: Tray = Tray.MISUNDERSTOOD
    is_try: bool = False
    node: str = ""


class Origin(NamedTuple):
    """`session_id` is None if the conversation is not in the store, as when its opening turn has failed."""

    agent: str
    session: str
    session_id: int | None
    via: str
    turn: int
    version: str


class Lesson(NamedTuple):
    """The author's word that `text` meets `condition`, which led to the row `target`."""

    text: str
    condition: str
    target: str
    is_interjection: bool = False


class Item(NamedTuple):
    """Its `incident` names the row as the sheet now does.

    `chosen` is the condition that the visitor picked when asked back, and blank for "something else".
    """

    id: int
    agent: str
    session: str
    has_conversation: bool
    turn: int
    time: float
    is_try: bool
    tray: str
    incident: Incident
    chosen: str | None
    lesson: Lesson | None


def _storable(text: str) -> str:
    return storable(text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…")


def _add(connection: Connection, origin: Origin, incident: Incident) -> None:
    kind, node, message, detail, *rest = incident
    row = {name: getattr(origin, name) for name in ("agent", "session", "session_id", "turn", "version")}
    row |= {"is_try": origin.via in TRIES, "time": time.time(), "node": node, "kind": kind.value}
    row |= {"message": _storable(message), "detail": _storable(detail), "more": json.dumps(rest)}
    connection.execute(inbox.insert(), row | {"tray": _TRAY_OF.get(kind, Tray.MISUNDERSTOOD).value})


def record(connection: Connection, origin: Origin, found: Sequence[Incident | Clarified]) -> None:
    """In the transaction that saves the turn."""
    for each in found:
        if isinstance(each, Incident):
            _add(connection, origin, each)
            continue
        is_asked = (inbox.c.session_id == origin.session_id) & (inbox.c.kind == Kind.ASKED_BACK.value)
        asked = select(func.max(inbox.c.id)).where(is_asked, inbox.c.message == _storable(each.message))
        chosen = _storable(each.meant or "")
        connection.execute(inbox.update().where(inbox.c.id == asked.scalar_subquery()).values(chosen=chosen))


def record_failure(connection: Connection, origin: Origin, failure: Incident) -> None:
    """Once, however often the turn is tried. With no conversation to forget, no message is kept."""
    if origin.session_id is None:
        failure = failure._replace(message="")
    elif not connection.execute(select(sessions.c.id).where(sessions.c.id == origin.session_id)).first():
        return
    is_same = (inbox.c.session == origin.session) & (inbox.c.turn == origin.turn)
    is_same &= (inbox.c.detail == _storable(failure.detail)) & (inbox.c.tray == Tray.FAILED.value)
    connection.execute(inbox.delete().where(is_same))
    _add(connection, origin, failure)


def take_back(connection: Connection, session_id: int, turns: int) -> None:
    """What came of the turns after the first `turns`. A pick answers the turn just before it."""
    own = inbox.c.session_id == session_id
    connection.execute(inbox.delete().where(own, inbox.c.turn > turns))
    connection.execute(inbox.update().where(own, inbox.c.turn == turns).values(chosen=None))


def delete_without_conversation(connection: Connection, which: ColumnElement[bool]) -> int:
    """The rest go with their conversations."""
    return connection.execute(inbox.delete().where(inbox.c.session_id.is_(None), which)).rowcount


def _in_tray(agent: str, tray: Tray, is_try: bool) -> Select[Any]:
    is_tried = inbox.c.is_try == (true() if is_try else false())
    return select(inbox).where(inbox.c.agent == agent, inbox.c.tray == tray.value, is_tried)


def _former_ids(connection: Connection, agent: str, node: str) -> dict[str, list[str]]:
    """Each id that the row has had, with the versions in which it had it."""
    ids, found = LatestIds(connection), dict[str, list[str]]()
    for digest in connection.execute(select(flows.c.digest).where(flows.c.agent == agent)).scalars().all():
        version, now = read_version(connection, agent, digest, alone=True), ids.of(agent, digest)
        for row in version.rows if version else ():
            if now(row) == node:
                found.setdefault(row, []).append(digest)
    return found


def _newest(connection: Connection, agent: str, view: View, limit: int) -> list[Select[Any]]:
    """Each reads no more items than it gives."""
    queries = [_in_tray(agent, view.tray, view.is_try)]
    if view.node:
        former = _former_ids(connection, agent, view.node).items()
        queries = [queries[0].where(inbox.c.node == row, inbox.c.version.in_(known)) for row, known in former]
    return [query.order_by(inbox.c.id.desc()).limit(limit) for query in queries]


def fingerprint(connection: Connection, agent: str, view: View, limit: int) -> list[tuple[int, ...]]:
    """It changes when `latest` does, and is far quicker to read."""
    found = []
    for query in _newest(connection, agent, view, limit):
        some = query.with_only_columns(inbox.c.id, inbox.c.chosen).subquery()
        totals = select(func.count(), func.sum(some.c.id), func.max(some.c.id), func.count(some.c.chosen))
        found.append(tuple(connection.execute(totals).one()))
    return found


def latest(connection: Connection, agent: str, view: View, limit: int) -> list[Item]:
    """Newest first."""
    found = [item for query in _newest(connection, agent, view, limit) for item in _items(connection, query)]
    return sorted(found, key=lambda item: -item.id)[:limit]


def _count(agent: str, tray: Tray, is_try: bool, limit: int) -> Select[Any]:
    some = _in_tray(agent, tray, is_try).with_only_columns(inbox.c.id).limit(limit).subquery()
    return select(func.count()).select_from(some)


def count_failures(connection: Connection, agent: str, limit: int) -> int:
    """Those of visitors, up to `limit`."""
    return int(connection.execute(_count(agent, Tray.FAILED, False, limit)).scalar_one())


def counts(connection: Connection, agent: str, limit: int) -> dict[str, dict[str, int]]:
    """How many items each tray has, up to `limit`."""
    trays = [tray for tray in Tray if tray is not Tray.DISMISSED]
    return {
        whose: connection.execute(
            select(*(_count(agent, tray, is_try, limit).label(tray.value) for tray in trays))
        )
        .one()
        ._asdict()
        for whose, is_try in (("visitors", False), ("tries", True))
    }


def _items(connection: Connection, query: Select[Any]) -> list[Item]:
    ids = LatestIds(connection)
    return [
        Item(
            *(row.id, row.agent, row.session, row.session_id is not None, row.turn, row.time, row.is_try),
            row.tray,
            Incident(
                Kind(row.kind),
                ids.of(row.agent, row.version)(row.node),
                *(row.message, row.detail, *json.loads(row.more)),
            ),
            row.chosen,
            Lesson(*json.loads(row.lesson)) if row.lesson else None,
        )
        for row in connection.execute(query).all()
    ]


def find(connection: Connection, agent: str, item: int) -> Item | None:
    query = select(inbox).where(inbox.c.id == item, inbox.c.agent == agent)
    return next(iter(_items(connection, query)), None)


def lessons(connection: Connection, agent: str) -> list[Item]:
    """Oldest first."""
    is_taught = (inbox.c.agent == agent) & (inbox.c.tray == Tray.TAUGHT.value)
    return _items(connection, select(inbox).where(is_taught).order_by(inbox.c.id))


def after(connection: Connection, last_id: int, limit: int, agent: str | None = None) -> list[Item]:
    """For an export: oldest first, from every tray."""
    query = select(inbox).where(inbox.c.id > last_id, inbox.c.agent == agent if agent else true())
    return _items(connection, query.order_by(inbox.c.id).limit(limit))


def _move(connection: Connection, agent: str, which: ColumnElement[bool], **values: object) -> int:
    return connection.execute(inbox.update().where(inbox.c.agent == agent, which).values(values)).rowcount


def dismiss(connection: Connection, agent: str, ids: Collection[int], *, are_lessons: bool = False) -> None:
    """A failure takes with it all the older ones that have its cause, however many they are.

    An item that a colleague has taught meanwhile stays, unless the `ids` are meant to be lessons.
    """
    is_failure = (inbox.c.agent == agent) & (inbox.c.tray == Tray.FAILED.value)
    cause = (inbox.c.is_try, inbox.c.node, inbox.c.detail)
    causes = connection.execute(select(*cause).distinct().where(is_failure, inbox.c.id.in_(ids))).all()
    is_meant = true() if are_lessons else inbox.c.tray != Tray.TAUGHT.value
    _move(connection, agent, inbox.c.id.in_(ids) & is_meant, tray=Tray.DISMISSED.value)
    if causes:
        is_alike = or_(*(tuple_(*cause) == tuple(each) for each in causes))
        _move(connection, agent, is_failure & is_alike & (inbox.c.id < max(ids)), tray=Tray.DISMISSED.value)


def reopen(connection: Connection, agent: str, ids: Collection[int]) -> None:
    """Takes back a dismissal, or a lesson."""
    for kind in Kind:
        which = inbox.c.id.in_(ids) & (inbox.c.kind == kind.value)
        _move(connection, agent, which, tray=_TRAY_OF.get(kind, Tray.MISUNDERSTOOD).value, lesson=None)


def teach(connection: Connection, agent: str, item: int, lesson: Lesson) -> bool:
    """False if the item has gone."""
    return bool(
        _move(connection, agent, inbox.c.id == item, tray=Tray.TAUGHT.value, lesson=json.dumps(lesson))
    )
