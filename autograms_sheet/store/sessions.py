"""Saves and loads conversations. A turn is one transaction, and of two writers only one can win."""

import json
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import Connection, bindparam, func, literal, literal_column, null, select, union_all
from sqlalchemy.exc import IntegrityError

from autograms_sheet.engine.history import LONGEST_WINDOW, Entry, History, window_start
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.problems import Conflict
from autograms_sheet.store import inbox
from autograms_sheet.store.activity import Activity
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import copies, counts, entries, sessions, trails, turn_records, uploads
from autograms_sheet.store.statements import fetch, queue_sql
from autograms_sheet.store.timers import Timers
from autograms_sheet.store.turn_records import TurnRecords, copy_records
from autograms_sheet.store.versions import Versions

TRAILS_KEPT = 100
_LARGE_STATE = 8_000
_COUNTED = ("visits", "asked_again", "no_match")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_CREATE = sessions.insert().returning(sessions.c.id)
_APPEND = entries.insert()
_ADVANCE = sessions.update().where(
    sessions.c.id == bindparam("key"), sessions.c.revision == bindparam("seen")
)
_EMPTY = sessions.update().where(sessions.c.id == bindparam("key")).values(state="")
_OWN = [sessions.c[name] for name in ("state", "id", "revision", "agent", "via", "history_length")]
_IS_NAMED = sessions.c.name == bindparam("name")
_IS_RECENT = entries.c.position >= sessions.c.history_length - bindparam("most")
# In one trip: the conversation, and then its latest entries.
_FIND = union_all(
    select(literal_column("-1").label("position"), *_OWN).where(_IS_NAMED),
    select(entries.c.position, entries.c.entry, *[null()] * (len(_OWN) - 1))
    .join_from(sessions, entries)
    .where(_IS_NAMED, _IS_RECENT),
).order_by("position")
_ALL = 2**31 - 1
_ENTRIES = (
    select(entries.c.entry)
    .where(entries.c.session_id == bindparam("key"))
    .where(entries.c.position >= bindparam("first"), entries.c.position < bindparam("end"))
    .order_by(entries.c.position)
)


MessagingVia = Literal["telegram", "slack", "whatsapp", "sms"]
# Where a conversation began.
Via = Literal["terminal", "web", "invite", "openai", "studio", "python", MessagingVia]
# A conversation that began on one of these belongs to a contact.
MESSAGING: tuple[MessagingVia, ...] = get_args(MessagingVia)


class Stored(NamedTuple):
    """A conversation as it was last read or written."""

    name: str
    id: int
    revision: int
    state: State
    agent: str
    via: Via


# More to write in the same transaction as a turn.
Also = Callable[[Connection, Stored], None]


def _conflict(name: str) -> Conflict:
    return Conflict(
        f'The conversation "{name}" was moved on somewhere else in the meantime, so this turn was not saved. '
        "Send the message again if it still applies."
    )


def _compact(value: object) -> str:
    # Half of a surrogate pair becomes its JSON escape.
    return _encode(value).encode("utf-8", "backslashreplace").decode("utf-8")


def status_of(state: State) -> str:
    return "finished" if state.done else "with a person" if state.with_person else "open"


def _columns(state: State) -> dict[str, Any]:
    return {
        "history_length": state.history.length,
        "state": dump_state(state, with_history=False),
        "status": status_of(state),
        "waiting_at": state.waiting_at,
        "updated": time.time(),
    }


def _state(saved: str, texts: Iterable[str], first: int) -> State:
    state = load_state(saved)
    state.history = History.of((Entry(*fields) for fields in json.loads(f"[{','.join(texts)}]")), first)
    return state


def read_state(connection: Connection, session_id: int, saved: str, first: int, end: int) -> State:
    """A saved state, with its history from position `first` up to `end`."""
    texts = connection.execute(_ENTRIES, {"key": session_id, "first": first, "end": end}).scalars().all()
    return _state(saved, texts, first)


def read_session(connection: Connection, name: str, *, whole_history: bool = False) -> Stored | None:
    """By default, only as much history is read as a prompt can use."""
    rows = fetch(connection, _FIND, {"name": name, "most": _ALL if whole_history else LONGEST_WINDOW})
    if not rows:
        return None
    _, saved, session_id, revision, agent, via, length = rows[0]
    first = 0 if whole_history else window_start(length)
    texts = [row[1] for row in rows if first <= row[0] < length]
    return Stored(name, session_id, revision, _state(saved, texts, first), agent, via)


def agent_of(connection: Connection, name: str) -> str | None:
    return connection.execute(select(sessions.c.agent).where(sessions.c.name == name)).scalar()


class SessionStore:
    def __init__(self, place: str | Path, *, must_exist: bool = False) -> None:
        self.database = Database(place, must_exist=must_exist)
        self.versions = Versions(self.database)
        self.records = TurnRecords(self.database)
        self.timers = Timers(self.database)
        add = self.database.insert(counts)
        totals = {name: counts.c[name] + add.excluded[name] for name in _COUNTED}
        self._add_counts = add.on_conflict_do_update(index_elements=list(counts.primary_key), set_=totals)
        self._keep_trail = self.database.upsert(trails)
        changed = [*_columns(State()), "revision", "index_at"]
        self._advance = _ADVANCE.values({name: bindparam(name) for name in changed})

    def _count(self, connection: Connection, session_id: int, activity: Activity, sign: int) -> None:
        rows = [
            {"session_id": session_id, "node": node}
            | {"visits": sign * visits, "asked_again": sign * asked_again, "no_match": sign * no_match}
            for node, (visits, asked_again, no_match) in activity.counts.items()
        ]
        queue_sql(connection, self._add_counts, rows)

    def _add_turn(
        self, connection: Connection, stored: Stored, start: int, activity: Activity | None
    ) -> None:
        turn = {"session_id": stored.id, "turn": stored.state.turns}
        shared = turn | {"time": int(time.time()), "by_person": bool(activity and activity.by_person)}
        rows = [
            shared | {"position": position, "entry": _compact(entry.to_list())}
            for position, entry in enumerate(stored.state.history.since(start), start)
        ]
        queue_sql(connection, _APPEND, rows)
        if activity and activity.steps:
            self._count(connection, stored.id, activity, 1)
            trail = {"slot": stored.state.turns % TRAILS_KEPT, "steps": _compact(activity.steps)}
            queue_sql(connection, self._keep_trail, [turn | trail])
        if activity and activity.incidents:
            turns, version = stored.state.turns, stored.state.version
            origin = inbox.Origin(stored.agent, stored.name, stored.id, stored.via, turns, version)
            inbox.record(connection, origin, activity.incidents)

    def _take_back(self, connection: Connection, stored: Stored, activity: Activity | None) -> None:
        for table in (entries, trails, turn_records, uploads):
            later = (table.c.session_id == stored.id) & (table.c.turn > stored.state.turns)
            connection.execute(table.delete().where(later))
        inbox.take_back(connection, stored.id, stored.state.turns)
        if activity:
            self._count(connection, stored.id, activity, -1)

    def create(
        self,
        name: str,
        agent: str,
        state: State,
        activity: Activity | None = None,
        *,
        via: Via = "terminal",
        copied_from: Stored | None = None,
        also: Also | None = None,
    ) -> Stored:
        """`copied_from` is the point in another conversation at which this one branches off."""
        if activity:
            self.versions.keep(agent, activity.graph)
        values = _columns(state) | {"name": name, "agent": agent, "via": via, "revision": 1}
        values |= {"state_id": state.id, "started": values["updated"]}
        shared = copied_from.state.history.length if copied_from else 0
        try:
            with self.database.transaction() as connection:
                stored = Stored(name, connection.execute(_CREATE, values).scalar_one(), 1, state, agent, via)
                if copied_from:
                    earlier = select(literal(stored.id), *list(entries.c)[1:]).where(
                        entries.c.session_id == copied_from.id, entries.c.position < shared
                    )
                    connection.execute(entries.insert().from_select(list(entries.c), earlier))
                    copy_records(connection, copied_from.id, stored.id, copied_from.state.turns)
                    origin = select(literal(stored.id), func.coalesce(copies.c.origin, sessions.c.state_id))
                    origin = origin.outerjoin_from(sessions, copies).where(sessions.c.id == copied_from.id)
                    if not connection.execute(
                        copies.insert().from_select(list(copies.c), origin).returning(copies.c.origin)
                    ).first():
                        raise Conflict("The conversation that this one goes on from has just been deleted.")
                    # Its user has answered here, so the original must not chase them.
                    self.timers.cancel(connection, copied_from.id)
                if state.timer:
                    self.timers.set(connection, stored.id, agent, via, state.timer.due)
                if state.version:
                    self.versions.note(connection, stored.id, state.version)
                self._add_turn(connection, stored, shared, activity)
                if also:
                    also(connection, stored)
        except IntegrityError:
            raise _conflict(name) from None
        return stored

    def save(
        self, before: Stored, state: State, activity: Activity | None = None, *, also: Also | None = None
    ) -> Stored:
        """`state` is a later one of the same conversation or, to undo `activity`, an earlier one."""
        if activity:
            self.versions.keep(before.agent, activity.graph)
        stored = before._replace(revision=before.revision + 1, state=state)
        values: dict[str, Any] = _columns(state)
        values |= {"key": before.id, "seen": before.revision, "revision": stored.revision, "index_at": 0}
        with self.database.transaction() as connection:
            # SQLite takes a value's new pages before it frees the old, and so would keep room for two.
            if len(values["state"]) > _LARGE_STATE and not self.database.is_postgres:
                connection.execute(_EMPTY, {"key": before.id})
            queue_sql(connection, self._advance, [values], partial(_conflict, before.name))
            if is_undone := state.turns < before.state.turns:
                self._take_back(connection, stored, activity)
            if (version := before.state.version) != state.version:
                self.versions.move_records(connection, stored.agent, stored.id, version, state.version)
            if state.timer:
                self.timers.set(connection, stored.id, stored.agent, stored.via, state.timer.due)
            elif before.state.timer:
                self.timers.cancel(connection, stored.id)
            if not is_undone:
                self._add_turn(connection, stored, before.state.history.length, activity)
            if also:
                also(connection, stored)
        return stored

    def load(self, name: str, *, whole_history: bool = False) -> Stored | None:
        with self.database.reading() as connection:
            return read_session(connection, name, whole_history=whole_history)

    def close(self) -> None:
        self.database.close()
