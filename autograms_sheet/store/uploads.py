"""The files that users have sent. Each is saved with its turn, and deleted with its conversation."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select, true

from autograms_sheet.engine.events import Event, Received
from autograms_sheet.engine.turn import Files
from autograms_sheet.store.async_store import AsyncStore
from autograms_sheet.store.schema import sessions, uploads
from autograms_sheet.store.sessions import Stored


def add_uploads(connection: Connection, stored: Stored, events: Sequence[Event]) -> None:
    for event in events:
        # A turn that is being taken back has a file that the state no longer knows.
        if isinstance(event, Received) and event.name in stored.state.files:
            row = {"session_id": stored.id, "name": event.name, "turn": stored.state.turns}
            connection.execute(uploads.insert(), row | {"digest": event.file.digest, "data": event.data})


def content(connection: Connection, digest: str) -> bytes | None:
    data: bytes | None = connection.scalar(select(uploads.c.data).where(uploads.c.digest == digest).limit(1))
    return data


class StoredFiles(Files):
    def __init__(self, store: AsyncStore) -> None:
        self._store = store

    def hold(self, digest: str, data: bytes) -> None:
        """Saving the turn does it."""

    async def read(self, digest: str) -> bytes | None:
        return await self._store.read(lambda connection: content(connection, digest))


def listed(connection: Connection, agent: str | None) -> Sequence[Any]:
    columns = (
        sessions.c.id,
        sessions.c.name.label("session"),
        uploads.c.turn,
        uploads.c.name,
        uploads.c.digest,
    )
    query = (
        select(*columns).join_from(uploads, sessions).where(sessions.c.agent == agent if agent else true())
    )
    return connection.execute(query.order_by(sessions.c.id, uploads.c.turn)).all()
