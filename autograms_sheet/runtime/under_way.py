"""The turns that a server is taking just now."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from autograms_sheet.tools.attempt import calls_under_way

T = TypeVar("T")


class Cancelled(Exception):
    """Whoever sent the message has given up waiting."""


def _unwatched(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


class TurnsUnderWay:
    def __init__(self) -> None:
        self._turns: set[asyncio.Task[Any]] = set()
        self._cancellable: dict[asyncio.Task[Any], tuple[str, set[str]]] = {}
        self._cancelled: set[asyncio.Task[Any]] = set()
        self._spare_work: asyncio.Task[None] | None = None

    def begin(self, turn: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A turn is finished and saved even if its caller goes away."""
        task = _unwatched(turn)
        self._turns.add(task)
        task.add_done_callback(self._turns.discard)
        return task

    async def take(self, turn: Coroutine[Any, Any, T]) -> T:
        return await asyncio.shield(self.begin(turn))

    @contextmanager
    def cancellable(self, session: str) -> Iterator[Callable[[], object]]:
        """Gives what to call before saving, from when the turn can no longer be cancelled."""
        task = asyncio.current_task()
        assert task
        token = calls_under_way.set(set())
        self._cancellable[task] = session, calls_under_way.get()
        try:
            yield lambda: self._cancellable.pop(task, None)
        except asyncio.CancelledError as error:
            if task in self._cancelled and not task.uncancel():
                raise Cancelled from error
            raise
        finally:
            calls_under_way.reset(token)
            self._cancellable.pop(task, None)
            self._cancelled.discard(task)

    def cancel(self, session: str) -> bool:
        """False in the middle of an outside call, which must be left to end."""
        found = {task: calls for task, (name, calls) in self._cancellable.items() if name == session}
        if any(found.values()):
            return False
        for task in found:
            del self._cancellable[task]
            self._cancelled.add(task)
            task.cancel()
        return True

    def if_idle(self, work: Coroutine[Any, Any, None]) -> None:
        """For work that is worth doing only while one person chats alone. It replaces any earlier."""
        if len(self._turns) > 1:
            return work.close()
        if self._spare_work:
            self._spare_work.cancel()
        self._spare_work = _unwatched(work)
        return None

    async def finish(self, seconds: float) -> None:
        if self._spare_work:
            self._spare_work.cancel()
        if self._turns:
            _, late = await asyncio.wait(self._turns, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
