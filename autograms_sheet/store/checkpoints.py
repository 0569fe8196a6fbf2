"""The state after each reply to a caller that has no session id, found by the messages that it has seen."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

from autograms_sheet.engine.history import window_start
from autograms_sheet.engine.state_json import dump_state
from autograms_sheet.store.schema import checkpoints, sessions
from autograms_sheet.store.sessions import Stored, read_state

_SAMPLE = 10


class Checkpoint(NamedTuple):
    """`private_digest` covers what the messages do not show."""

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
        end = self.history_length
        state = read_state(connection, self.session_id, self.state, window_start(end), end)
        return Stored(self.name, self.session_id, self.revision, state, self.agent, "openai")


def _with_history(history_digest: str) -> Select[Any]:
    columns = (checkpoints.c[name] for name in Checkpoint._fields[2:])
    query = select(sessions.c.name, sessions.c.agent, *columns).join_from(checkpoints, sessions)
    return query.where(checkpoints.c.history_digest == history_digest)


def any_checkpoint(connection: Connection, history_digest: str) -> Checkpoint | None:
    row = connection.execute(_with_history(history_digest).limit(1)).first()
    return Checkpoint._make(row) if row else None


def open_checkpoints(connection: Connection, history_digest: str) -> list[Checkpoint]:
    """Some from which nobody has gone on. The order is random, so that callers do not all pick one."""
    query = _with_history(history_digest).where(checkpoints.c.is_latest)
    return [Checkpoint._make(row) for row in connection.execute(query.order_by(func.random()).limit(_SAMPLE))]


def keep_checkpoint(connection: Connection, stored: Stored, history_digest: str, private_digest: str) -> None:
    earlier = checkpoints.update().where(checkpoints.c.session_id == stored.id, checkpoints.c.is_latest)
    connection.execute(earlier.values(is_latest=False))
    connection.execute(
        checkpoints.insert(),
        {
            "session_id": stored.id,
            "revision": stored.revision,
            "history_digest": history_digest,
            "private_digest": private_digest,
            "is_latest": True,
            "history_length": stored.state.history.length,
            "state": dump_state(stored.state, with_history=False),
        },
    )
