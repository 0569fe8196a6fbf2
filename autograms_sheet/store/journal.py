"""The journal of tool calls, in a store. A call is noted at once, apart from the turn's transaction."""

import asyncio
import time
from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, Executable, Integer, Row, and_, bindparam, func, select, union_all

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import tool_calls
from autograms_sheet.tools.journal import Record, TurnKey

_IN_JSON = [each.name for each in fields(Record) if each.name not in ("turn", "is_open")]
_CALLS = select(tool_calls).where(tool_calls.c.conversation == bindparam("conversation"))
_TURN = bindparam("turn", type_=Integer)
_READ = union_all(
    _CALLS.where(tool_calls.c.turn == _TURN),
    _CALLS.where(tool_calls.c.is_open == bindparam("yes", True), tool_calls.c.turn != _TURN),
).order_by("id")
_TURN_BEFORE = _CALLS.with_only_columns(func.max(tool_calls.c.turn)).where(tool_calls.c.turn < _TURN)
_BEFORE = _CALLS.where(tool_calls.c.turn == _TURN_BEFORE.correlate(None).scalar_subquery())


def _record(row: Row[Any]) -> Record:
    """Format 1 does not say whether a record is open, but it is read only for a turn that was not saved."""
    saved = {name: value for name, value in load_value(row.record).items() if name in _IN_JSON}
    return Record(row.turn, **saved, is_open=row.is_open is not False)


def delete_calls(connection: Connection, state_ids: Collection[str]) -> None:
    connection.execute(tool_calls.delete().where(tool_calls.c.conversation.in_(state_ids)))


def expire_calls(connection: Connection, before: float, agent: str | None) -> int:
    old = tool_calls.delete().where(tool_calls.c.time < before)
    return connection.execute(old.where(tool_calls.c.agent == agent) if agent else old).rowcount


class StoredJournal:
    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent
        insert = database.insert(tool_calls)
        self._begin = insert.on_conflict_do_nothing().returning(tool_calls.c.id)
        self._put = insert.on_conflict_do_update(
            index_elements=["conversation", "turn", "key"],
            set_={name: insert.excluded[name] for name in ("record", "is_open")},
        ).returning(tool_calls.c.id)

    def _values(self, conversation: str, record: Record) -> dict[str, Any]:
        return {
            "agent": self._agent,
            "conversation": conversation,
            "turn": record.turn,
            "key": record.key,
            "time": time.time(),
            "is_open": record.is_open,
            "record": dump_value({name: getattr(record, name) for name in _IN_JSON}),
        }

    def _write(self, statement: Executable, values: dict[str, Any] | None = None) -> bool:
        with self._database.transaction() as connection:
            return connection.execute(statement, values).first() is not None

    def _read(self, turn: TurnKey) -> list[Record]:
        with self._database.reading() as connection:
            return list(map(_record, connection.execute(_READ, turn._asdict())))

    async def read(self, turn: TurnKey) -> list[Record]:
        return await asyncio.to_thread(self._read, turn)

    async def begin(self, conversation: str, record: Record) -> bool:
        return await asyncio.to_thread(self._write, self._begin, self._values(conversation, record))

    async def finish(self, conversation: str, record: Record) -> None:
        await asyncio.to_thread(self._write, self._put, self._values(conversation, record))

    async def forget(self, conversation: str, record: Record) -> None:
        calls = tool_calls.c
        this = and_(calls.conversation == conversation, calls.turn == record.turn, calls.key == record.key)
        await asyncio.to_thread(self._write, tool_calls.delete().where(this).returning(calls.id))

    def keep(self, transaction: Connection, turn: TurnKey, records: Sequence[Record]) -> None:
        before = [
            each for each in map(_record, transaction.execute(_BEFORE, turn._asdict())) if not each.is_open
        ]
        trimmed = [small for each in before if (small := each.trimmed()) != each]
        for record in (*trimmed, *records):
            transaction.execute(self._put, self._values(turn.conversation, record)).first()
