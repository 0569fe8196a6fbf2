"""Where each reply to a caller with no session id left its conversation, found by the messages so far."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select

from autograms_sheet.engine.history import window_start
from autograms_sheet.store.earlier_states import earlier_state, keep_state
from autograms_sheet.store.schema import checkpoints, sessions
from autograms_sheet.store.sessions import Stored, read_state

_SAMPLE = 10


class Seen(NamedTuple):
    """Digests of the messages that a caller has seen: as they are, and without invisible marks."""

    exact: str
    plain: str

    def matches(self) -> ColumnElement[bool]:
        """Messages with no marks may have lost them."""
        column = checkpoints.c.plain_digest if self.exact == self.plain else checkpoints.c.history_digest
        return column == self.exact


class Checkpoint(NamedTuple):
    """`private_digest` covers what the messages do not show. Only one from format 1 holds its own `state`."""

    name: str
    agent: str
    session_id: int
    revision: int
    private_digest: str
    history_length: int
    state: str

    def is_open(self, connection: Connection) -> bool:
        this = (checkpoints.c.session_id == self.session_id) & (checkpoints.c.revision == self.revision)
        return bool(connection.execute(select(checkpoints.c.is_latest).where(this)).scalar())

    def restore(self, connection: Connection) -> Stored:
        saved, end = (
            self.state or earlier_state(connection, self.session_id, self.revision),
            self.history_length,
        )
        state = read_state(connection, self.session_id, saved, window_start(end), end)
        return Stored(self.name, self.session_id, self.revision, state, self.agent, "openai")


def _matching(seen: Seen) -> Select[Any]:
    columns = (checkpoints.c[name] for name in Checkpoint._fields[2:])
    query = select(sessions.c.name, sessions.c.agent, *columns).join_from(checkpoints, sessions)
    return query.where(seen.matches())


def any_checkpoint(connection: Connection, seen: Seen) -> Checkpoint | None:
    row = connection.execute(_matching(seen).limit(1)).first()
    return Checkpoint._make(row) if row else None


def is_ambiguous(connection: Connection, seen: Seen) -> bool:
    """Whether conversations that differ have had these messages."""
    kinds = select(checkpoints.c.private_digest).where(seen.matches()).distinct().limit(2)
    return len(connection.execute(kinds).all()) > 1


def open_checkpoints(connection: Connection, seen: Seen) -> list[Checkpoint]:
    """Some from which nobody has gone on. The order is random, so that callers do not all pick one."""
    query = _matching(seen).where(checkpoints.c.is_latest)
    return [Checkpoint._make(row) for row in connection.execute(query.order_by(func.random()).limit(_SAMPLE))]


def keep_checkpoint(connection: Connection, stored: Stored, seen: Seen, private_digest: str) -> None:
    own = checkpoints.c.session_id == stored.id
    latest = select(func.max(checkpoints.c.revision)).where(own).scalar_subquery()
    connection.execute(
        checkpoints.update().where(own, checkpoints.c.revision == latest).values(is_latest=False)
    )
    keep_state(connection, stored)
    connection.execute(
        checkpoints.insert(),
        {
            "session_id": stored.id,
            "revision": stored.revision,
            "history_digest": seen.exact,
            "plain_digest": seen.plain,
            "private_digest": private_digest,
            "is_latest": True,
            "history_length": stored.state.history.length,
            "state": "",
        },
    )
