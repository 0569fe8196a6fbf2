"""The journal of tool calls, in a store. Each entry is a transaction of its own, apart from the turn's."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import fields

from sqlalchemy import ColumnElement, Connection, Executable, select

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import sessions, tool_calls
from autograms_sheet.tools.journal import Record, TurnKey


def _of(turn: TurnKey) -> ColumnElement[bool]:
    return (tool_calls.c.conversation == turn.conversation) & (tool_calls.c.turn == turn.turn)


def _as_text(record: Record) -> str:
    return dump_value({each.name: getattr(record, each.name) for each in fields(record)})


def delete_calls(connection: Connection, state_ids: Collection[str]) -> None:
    connection.execute(tool_calls.delete().where(tool_calls.c.conversation.in_(state_ids)))


def expire_calls(connection: Connection, before: float, agent: str | None) -> int:
    old = tool_calls.delete().where(tool_calls.c.time < before)
    own = tool_calls.c.conversation.in_(select(sessions.c.state_id).where(sessions.c.agent == agent))
    return connection.execute(old.where(own) if agent else old).rowcount


class StoredJournal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _write(self, statement: Executable) -> bool:
        with self._database.transaction() as connection:
            return connection.execute(statement).first() is not None

    def _read(self, turn: TurnKey) -> list[Record]:
        query = select(tool_calls.c.record).where(_of(turn)).order_by(tool_calls.c.id)
        with self._database.reading() as connection:
            return [Record(**load_value(text)) for text in connection.execute(query).scalars()]

    async def read(self, turn: TurnKey) -> list[Record]:
        return await asyncio.to_thread(self._read, turn)

    async def begin(self, turn: TurnKey, record: Record) -> bool:
        values = turn._asdict() | {"key": record.key, "time": time.time(), "record": _as_text(record)}
        insert = self._database.insert(tool_calls).values(values).on_conflict_do_nothing()
        return await asyncio.to_thread(self._write, insert.returning(tool_calls.c.id))

    async def finish(self, turn: TurnKey, record: Record) -> None:
        update = tool_calls.update().where(_of(turn), tool_calls.c.key == record.key)
        await asyncio.to_thread(
            self._write, update.values(record=_as_text(record)).returning(tool_calls.c.id)
        )

    async def forget(self, turn: TurnKey, key: str) -> None:
        delete = tool_calls.delete().where(_of(turn), tool_calls.c.key == key)
        await asyncio.to_thread(self._write, delete.returning(tool_calls.c.id))
