"""Saves and loads conversations. A turn is one transaction, and of two writers only one can win."""

import json
import time
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.exc import IntegrityError

from autograms_sheet.engine.history import Entry, History, window_start
from autograms_sheet.engine.saving import dump_state, load_state
from autograms_sheet.engine.state import State
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import StoreError, entries, sessions

_ADVANCE = sessions.update().where(
    sessions.c.id == bindparam("key"), sessions.c.revision == bindparam("seen")
)


class Conflict(StoreError):
    """Someone else moved the conversation on first."""


class Stored(NamedTuple):
    """A conversation as it was last read or written."""

    name: str
    id: int
    revision: int
    state: State


def _conflict(name: str) -> Conflict:
    return Conflict(
        f'The conversation "{name}" was moved on somewhere else in the meantime, so this turn was not saved. '
        "Send the message again if it still applies."
    )


def _append(connection: Connection, session_id: int, history: History, start: int) -> None:
    rows = [
        {
            "session_id": session_id,
            "position": position,
            "entry": json.dumps(entry.to_list(), ensure_ascii=False, separators=(",", ":")),
        }
        for position, entry in enumerate(history.since(start), start)
    ]
    if rows:
        connection.execute(entries.insert(), rows)


class SessionStore:
    def __init__(self, place: str | Path) -> None:
        self.database = Database(place)

    def create(self, name: str, agent: str, state: State) -> Stored:
        now = time.time()
        values = {"name": name, "agent": agent, "revision": 1, "started": now, "updated": now}
        values |= {"history_length": state.history.length, "state": dump_state(state, with_history=False)}
        try:
            with self.database.transaction() as connection:
                session_id = connection.execute(
                    sessions.insert().returning(sessions.c.id), values
                ).scalar_one()
                _append(connection, session_id, state.history, 0)
        except IntegrityError:
            raise _conflict(name) from None
        return Stored(name, session_id, 1, state)

    def save(self, before: Stored, state: State) -> Stored:
        """`state` is a later one of the same conversation or, to undo turns, an earlier one."""
        kept = min(before.state.history.length, state.history.length)
        values = {
            "key": before.id,
            "seen": before.revision,
            "revision": before.revision + 1,
            "updated": time.time(),
        }
        values |= {"history_length": state.history.length, "state": dump_state(state, with_history=False)}
        with self.database.transaction() as connection:
            if connection.execute(_ADVANCE, values).rowcount != 1:
                raise _conflict(before.name)
            if kept < before.state.history.length:
                connection.execute(
                    entries.delete().where(entries.c.session_id == before.id, entries.c.position >= kept)
                )
            _append(connection, before.id, state.history, kept)
        return Stored(before.name, before.id, before.revision + 1, state)

    def load(self, name: str, *, whole_history: bool = False) -> Stored | None:
        """By default, only as much history is read as a prompt can use."""
        with self.database.transaction() as connection:
            row = connection.execute(select(sessions).where(sessions.c.name == name)).one_or_none()
            if row is None:
                return None
            first = 0 if whole_history else window_start(row.history_length)
            wanted = (entries.c.session_id == row.id) & entries.c.position.between(
                first, row.history_length - 1
            )
            texts = (
                connection.execute(select(entries.c.entry).where(wanted).order_by(entries.c.position))
                .scalars()
                .all()
            )
        state = load_state(row.state)
        state.history = History.of((Entry(*fields) for fields in json.loads(f"[{','.join(texts)}]")), first)
        return Stored(name, row.id, row.revision, state)

    def close(self) -> None:
        self.database.close()
