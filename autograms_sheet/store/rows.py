"""The rows that agents write to their tables, in a store. Of two writers only one gets each position."""

import asyncio

from sqlalchemy import Connection, select

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import row_changes
from autograms_sheet.tools.written_rows import Change


def _changes(connection: Connection, agent: str, position: int) -> list[Change]:
    query = select(row_changes.c.change).where(
        row_changes.c.agent == agent, row_changes.c.position >= position
    )
    texts = connection.execute(query.order_by(row_changes.c.position)).scalars()
    return [Change(**load_value(text)) for text in texts]


class StoredRowLog:
    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent

    def _since(self, agent: str, position: int) -> list[Change]:
        with self._database.reading() as connection:
            return _changes(connection, agent, position)

    def _add(self, agent: str, position: int, change: Change) -> bool:
        values = {"agent": agent, "position": position, "change": dump_value(change._asdict())}
        insert = self._database.insert(row_changes).values(values).on_conflict_do_nothing()
        with self._database.transaction() as connection:
            return connection.execute(insert.returning(row_changes.c.position)).first() is not None

    async def since(self, agent: str, position: int) -> list[Change]:
        return await asyncio.to_thread(self._since, self._agent, position)

    async def add(self, agent: str, position: int, change: Change) -> bool:
        return await asyncio.to_thread(self._add, self._agent, position, change)
