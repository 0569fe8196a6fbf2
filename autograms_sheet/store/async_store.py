"""The store as the event loop uses it: on threads of its own, and with locks that hold across servers."""

import asyncio
import random
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from autograms_sheet.problems import StoreError
from autograms_sheet.store.database import CONNECTIONS, Unavailable
from autograms_sheet.store.group_commit import GroupCommit
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.sessions import SessionStore
from autograms_sheet.store.statements import autocommit, send_queued

T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 300
_RENEWALS_A_LEASE = 6
_PROBE_SECONDS = 3
_SECONDS_BETWEEN_PROBES = 1


class Busy(Unavailable):
    """Another turn of the same conversation is under way."""


@dataclass
class Held(Generic[T]):
    """`found` is what was read once the lock was held. `stands` tells whether it has not lapsed since."""

    found: T
    stands: Callable[[Connection], bool]
    _release: Callable[[Connection], None]
    is_released: bool = False

    def release(self, connection: Connection) -> None:
        """Letting go in the transaction that saves a turn spares another."""
        self._release(connection)
        self.is_released = True


class AsyncStore:
    """Until it is shared, work is done at once, so that Ctrl-C cannot fall between a save and its reply."""

    def __init__(self, place: str | Path) -> None:
        self.sessions = SessionStore(place)
        self.database = self.sessions.database
        self._leases = Leases(self.database)
        self._group = GroupCommit(self.database)
        self._probe: asyncio.Task[None] | None = None
        self._probed = 0.0
        self._threads: dict[str, ThreadPoolExecutor] = {}
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._held: set[str] = set()
        self._closing = threading.Event()

    def share(self) -> None:
        """Starts the threads that let many callers use the store at once."""
        # SQLite's writers wait for each other by sleeping, so they are better off in a queue.
        sizes = {
            "write": CONNECTIONS - 2 if self.database.is_postgres else 1,
            "read": 2,
            "report": 1,
            "renew": 1,
        }
        self._threads = {job: ThreadPoolExecutor(size, f"store-{job}") for job, size in sizes.items()}
        # On a thread, so that leases outlast a busy event loop.
        self._threads["renew"].submit(self._keep_renewing)

    async def _run(self, job: str, work: Callable[[], T]) -> T:
        if not self._threads:
            return work()
        return await asyncio.get_running_loop().run_in_executor(self._threads[job], work)

    def _keep_renewing(self) -> None:
        while not self._closing.wait(self._leases.seconds / _RENEWALS_A_LEASE):
            if names := self._held.copy():
                with suppress(StoreError), self.database.transaction() as connection:
                    self._leases.renew(connection, names)

    async def write(self, work: Callable[[], T], *, is_durable: bool = True) -> T:
        """`work` runs one transaction. Unless it `is_durable`, a power cut may undo it."""
        if self.database.is_postgres or not self._threads:
            return await self._run("write", work)
        done = self._group.add(work, is_durable=is_durable)
        self._threads["write"].submit(self._group.commit_waiting)
        return await asyncio.wrap_future(done)  # type: ignore[no-any-return]

    async def save(self, turn: Callable[[], T]) -> T:
        """Tries twice, as `_repeatable` does. Should the first have got through, the second conflicts."""
        if self.database.is_postgres:
            with suppress(Unavailable):
                return await self.write(turn)
        return await self.write(turn)

    async def change(self, work: Callable[[Connection], T]) -> T:
        """One transaction, which may be tried twice."""
        return await self.write(partial(self._repeatable, work, writes=True))

    async def check_writable(self) -> None:
        """Raises within seconds if a turn could not be saved. Callers share a try, to add little load."""
        now = time.monotonic()
        is_old = now > self._probed + _SECONDS_BETWEEN_PROBES
        if self._probe is None or (self._probe.done() and (is_old or self._probe.exception())):
            probe = partial(self._repeatable, self._leases.probe, writes=True)
            self._probe, self._probed = asyncio.create_task(self.write(probe)), now
            self._probe.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([self._probe], timeout=max(self._probed + _PROBE_SECONDS - now, 0))
        if not self._probe.done() or self._probe.exception():
            cause = self._probe.exception() if self._probe.done() else "It is locked, or does not answer."
            raise Unavailable(f"A turn could not be saved just now. {cause}")

    def _repeatable(self, work: Callable[[Connection], T], *, writes: bool) -> T:
        """Tries twice, since after PostgreSQL has restarted the first finds its connection dead."""
        begin = self.database.transaction if writes else self.database.reading
        if self.database.is_postgres:
            with suppress(Unavailable), begin() as connection:
                return work(connection)
        with begin() as connection:
            return work(connection)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await self._run("read", partial(self._repeatable, work, writes=False))

    async def report(self, work: Callable[[Connection], T]) -> T:
        """For reading that goes through the whole store, and must not hold up visitors."""
        return await self._run("report", partial(self._repeatable, work, writes=False))

    async def _take(
        self, name: str, read: Callable[[Connection], T], wait: bool, only_reads: bool
    ) -> Held[T]:
        stands, release = partial(self._leases.holds, name=name), partial(self._leases.release, name=name)

        def attempt(connection: Connection) -> Held[T] | None:
            with autocommit(connection) if only_reads else nullcontext(False) as is_committed:
                if not self._leases.take(connection, name):
                    return None
                try:
                    return Held(read(connection), stands, release)
                except Exception as error:
                    if is_committed and not isinstance(error, DBAPIError):
                        release(connection)
                        send_queued(connection)
                    raise

        pause, deadline = 0.01, asyncio.get_running_loop().time() + _LONGEST_WAIT_SECONDS
        while not (
            held := await self.write(partial(self._repeatable, attempt, writes=True), is_durable=False)
        ):
            if not wait or asyncio.get_running_loop().time() > deadline:
                raise Busy("This conversation is still busy with an earlier message. Try again in a moment.")
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))
            pause = min(pause * 2, 0.2)
        return held

    @asynccontextmanager
    async def holding(
        self, subject: str, read: Callable[[Connection], T], *, wait: bool = True, only_reads: bool = False
    ) -> AsyncIterator[Held[T]]:
        """Waits until nobody on any server holds `subject`. Without `wait`, raises Busy instead.

        `read` is in one transaction with the taking, unless it `only_reads`.
        """
        name = digest(subject)
        queue = self._queues.setdefault(name, asyncio.Lock())
        if queue.locked() and not wait:
            raise Busy("This conversation is busy.")
        async with queue:
            held = await self._take(name, read, wait, only_reads)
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
                        await self.write(
                            partial(self._repeatable, held.release, writes=True), is_durable=False
                        )

    def close(self) -> None:
        self._closing.set()
        for threads in self._threads.values():
            threads.shutdown()
        self.sessions.close()
