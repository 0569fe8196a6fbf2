"""The store as the event loop uses it: on threads of its own, and with locks that hold across servers."""

import asyncio
import random
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from autograms_sheet.store.database import CONNECTIONS, Unavailable
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.schema import StoreError
from autograms_sheet.store.sessions import SessionStore

T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 300
_RENEWALS_A_LEASE = 6


class Busy(Unavailable):
    """Another turn of the same conversation is under way."""


@dataclass
class Held(Generic[T]):
    """`found` is what was read once the lock was held."""

    found: T
    _release: Callable[[Connection], None]
    is_released: bool = False

    def release(self, connection: Connection) -> None:
        """Letting go in the transaction that saves a turn spares another."""
        self._release(connection)
        self.is_released = True


class SharedStore:
    def __init__(self, sessions: SessionStore) -> None:
        self.sessions = sessions
        self._database = sessions.database
        self._leases = Leases(self._database)
        # SQLite's writers wait for each other by sleeping, so they are better off in a queue.
        self._writers = ThreadPoolExecutor(CONNECTIONS - 2 if self._database.is_postgres else 1, "store")
        self._readers = ThreadPoolExecutor(2, "store-reader")
        self._reporter = ThreadPoolExecutor(1, "store-reporter")
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._held: set[str] = set()
        self._closing = threading.Event()
        # On a thread, so that leases outlast a busy event loop.
        self._renewer = threading.Thread(target=self._keep_renewing, name="leases", daemon=True)
        self._renewer.start()

    def _keep_renewing(self) -> None:
        while not self._closing.wait(self._leases.seconds / _RENEWALS_A_LEASE):
            if names := self._held.copy():
                with suppress(StoreError), self._database.transaction() as connection:
                    self._leases.renew(connection, names)

    async def write(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._writers, work)

    async def save(self, turn: Callable[[], T]) -> T:
        """Tries twice, as `_repeatable` does. Should the first have got through, the second conflicts."""
        with suppress(Unavailable):
            return await self.write(turn)
        return await self.write(turn)

    def _repeatable(self, work: Callable[[Connection], T], *, writes: bool) -> T:
        """Tries twice, since after the database has restarted the first finds its connection dead."""
        begin = self._database.transaction if writes else self._database.reading
        with suppress(Unavailable), begin() as connection:
            return work(connection)
        with begin() as connection:
            return work(connection)

    async def read(self, work: Callable[[Connection], T]) -> T:
        attempt = partial(self._repeatable, work, writes=False)
        return await asyncio.get_running_loop().run_in_executor(self._readers, attempt)

    async def report(self, work: Callable[[Connection], T]) -> T:
        """For reading that goes through the whole store, and must not hold up visitors."""
        attempt = partial(self._repeatable, work, writes=False)
        return await asyncio.get_running_loop().run_in_executor(self._reporter, attempt)

    async def _take(self, name: str, read: Callable[[Connection], T], wait: bool) -> Held[T]:
        def attempt(connection: Connection) -> Held[T] | None:
            if not self._leases.take(connection, name):
                return None
            return Held(read(connection), partial(self._leases.release, name=name))

        pause, deadline = 0.01, asyncio.get_running_loop().time() + _LONGEST_WAIT_SECONDS
        while not (held := await self.write(partial(self._repeatable, attempt, writes=True))):
            if not wait or asyncio.get_running_loop().time() > deadline:
                raise Busy("This conversation is still busy with an earlier message. Try again in a moment.")
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))
            pause = min(pause * 2, 0.2)
        return held

    @asynccontextmanager
    async def holding(
        self, subject: str, read: Callable[[Connection], T], *, wait: bool = True
    ) -> AsyncIterator[Held[T]]:
        """Waits until nobody on any server holds `subject`. Without `wait`, raises Busy instead."""
        name = digest(subject)
        queue = self._queues.setdefault(name, asyncio.Lock())
        if queue.locked() and not wait:
            raise Busy("This conversation is busy.")
        async with queue:
            held = await self._take(name, read, wait)
            self._held.add(name)
            try:
                yield held
            except Exception:
                # The transaction that let go may be the one that failed.
                held.is_released = False
                raise
            finally:
                self._held.discard(name)
                if not held.is_released:
                    with suppress(StoreError):
                        await self.write(partial(self._repeatable, held.release, writes=True))

    def close(self) -> None:
        self._closing.set()
        self._renewer.join()
        for threads in (self._writers, self._readers, self._reporter):
            threads.shutdown()
