"""The log of an agent's writes to its tables, in a store."""

import asyncio
import threading
import time
import zlib
from base64 import b85decode, b85encode
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import fields

from sqlalchemy import ColumnElement, Connection, bindparam, select

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.problems import StoreError
from autograms_sheet.store.database import Database
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.schema import row_changes
from autograms_sheet.tools.tables.log import Change, Entry, Version, lapsed

_RENEWALS_A_LEASE = 6
_EMPTY = row_changes.update().values(change="", hold=None)
_COLUMNS = (row_changes.c.position, row_changes.c.change, row_changes.c.hold)
_OURS = select(*_COLUMNS).where(row_changes.c.agent == bindparam("agent"))
_SINCE = _OURS.where(row_changes.c.position >= bindparam("position")).order_by(row_changes.c.position)
_AT = _OURS.where(row_changes.c.position.in_(bindparam("positions", expanding=True)))
# Databases limit the parameters of a statement.
_AT_ONCE = 10_000


def _dump(item: Change | Version | None) -> str:
    if isinstance(item, Version):
        text = dump_value({each.name: getattr(item, each.name) for each in fields(item)})
        return dump_value({"version": b85encode(zlib.compress(text.encode("ascii"))).decode("ascii")})
    assert item
    defaults = Change._field_defaults
    return dump_value({n: v for n, v in item._asdict().items() if n not in defaults or v != defaults[n]})


def load_item(text: str) -> Change | Version | None:
    if not text:
        return None
    saved = load_value(text)
    if "version" not in saved:
        return Change(**saved)
    try:
        return Version(**load_value(zlib.decompress(b85decode(saved["version"])).decode("ascii")))
    except zlib.error as error:
        raise ValueError(error) from None


def _in_parts(positions: Collection[int]) -> list[list[int]]:
    listed = list(positions)
    return [listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE)]


class StoredRowLog:
    """A thread renews each hold's lease. So a dead server's holds lapse, and a slow turn's do not."""

    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent
        self._leases = Leases(database)
        self._insert = database.insert(row_changes).on_conflict_do_nothing().returning(row_changes.c.position)
        self._holds: set[str] = set()
        self._is_renewing = False
        self._lock = threading.Lock()
        # When each hold of another server is next to be looked at.
        self._checks: dict[str, float] = {}

    def _at(self, positions: Collection[int]) -> ColumnElement[bool]:
        return (row_changes.c.agent == self._agent) & row_changes.c.position.in_(positions)

    def _keep_renewing(self) -> None:
        while True:
            time.sleep(self._leases.seconds / _RENEWALS_A_LEASE)
            with self._lock:
                if not (holds := list(self._holds)):
                    self._is_renewing = False
                    return
            with suppress(StoreError), self._database.transaction() as connection:
                self._leases.renew(connection, holds)

    def _hold(self, hold: str) -> None:
        with self._lock:
            self._holds.add(hold)
            if not self._is_renewing:
                self._is_renewing = True
                threading.Thread(target=self._keep_renewing, name="store-holds", daemon=True).start()

    def release(self, hold: str) -> None:
        with self._lock:
            self._holds.discard(hold)

    def _drop(self, connection: Connection, hold: str, positions: Collection[int]) -> None:
        self._leases.release(connection, hold)
        for some in _in_parts(positions):
            connection.execute(_EMPTY.where(self._at(some), row_changes.c.hold == hold))

    def _drop_lapsed(self, entries: list[Entry], label: str) -> bool:
        """Whether any was."""
        others = {each.hold for each in entries if each.hold and each.hold not in self._holds}
        now, checks = time.monotonic(), self._checks
        ours = {hold for hold in others if label and hold.startswith(label)}
        due = ours | {hold for hold in others if checks.get(hold, 0) <= now}
        later = now + self._leases.seconds / _RENEWALS_A_LEASE
        self._checks = {hold: later if hold in due else checks[hold] for hold in others}
        dropped = False
        for hold in due:
            with self._database.transaction() as connection:
                if hold in ours or self._leases.take(connection, hold):
                    self._drop(connection, hold, [each.position for each in entries if each.hold == hold])
                    dropped = True
        return dropped

    def _read(self, position: int, held: Collection[int], label: str) -> list[Entry]:
        # What is new is read first. A change that depends on a held one was made after that was settled.
        with self._database.reading() as connection:
            rows = list(connection.execute(_SINCE, {"agent": self._agent, "position": position}))
            for some in _in_parts(held):
                rows[:0] = connection.execute(_AT, {"agent": self._agent, "positions": some})
        entries = [Entry(at, load_item(text), hold) for at, text, hold in rows]
        return self._read(position, held, label) if self._drop_lapsed(entries, label) else entries

    def _add(self, entry: Entry, replacing: int | None) -> bool:
        values = {"agent": self._agent, "position": entry.position, "change": _dump(entry.item)}
        with self._database.transaction() as connection:
            if connection.execute(self._insert, values | {"hold": entry.hold}).first() is None:
                return False
            if entry.hold:
                self._hold(entry.hold)
                self._leases.take(connection, entry.hold)
            if replacing is not None:
                connection.execute(_EMPTY.where(self._at([replacing])))
        return True

    def keep(
        self, transaction: Connection, hold: str, positions: Collection[int], undone: Collection[int]
    ) -> None:
        # The lease comes first here as wherever both are written, so that no two transactions deadlock.
        self._leases.release(transaction, hold)
        for some in _in_parts(positions):
            held = row_changes.update().where(self._at(some), row_changes.c.hold == hold)
            if transaction.execute(held.values(hold=None)).rowcount != len(some):
                raise lapsed()
        for some in _in_parts(undone):
            transaction.execute(_EMPTY.where(self._at(some)))

    def _atomically(self, work: Callable[[Connection], None]) -> None:
        with self._database.transaction() as connection:
            work(connection)

    async def atomically(self, work: Callable[[Connection], None]) -> None:
        await asyncio.to_thread(self._atomically, work)

    async def read(self, position: int, held: Collection[int], label: str) -> list[Entry]:
        return await asyncio.to_thread(self._read, position, held, label)

    async def add(self, entry: Entry, replacing: int | None = None) -> bool:
        return await asyncio.to_thread(self._add, entry, replacing)

    async def drop(self, hold: str, positions: Collection[int]) -> None:
        self.release(hold)
        with suppress(StoreError):
            await self.atomically(lambda connection: self._drop(connection, hold, positions))
