"""Runs the async core from ordinary code, also where a loop is already running, as in a notebook."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from autograms_sheet.util.event_loop import new_event_loop

T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()


def _shared_loop() -> asyncio.AbstractEventLoop:
    """All work shares one loop, because a model's connections belong to the loop that made them."""
    global _loop
    with _starting:
        if _loop is None:
            _loop = new_event_loop()
            threading.Thread(target=_loop.run_forever, name="autograms-sheet", daemon=True).start()
        return _loop


def in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _shared_loop())


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """On Ctrl-C the work is cancelled, and given a moment to tidy up."""
    loop = _shared_loop()
    started: list[asyncio.Task[T]] = []
    # Every turn comes through here, and a queue wakes its reader in half the time that a future takes.
    finished: SimpleQueue[asyncio.Task[T]] = SimpleQueue()

    def begin() -> None:
        started.append(loop.create_task(work))
        started[0].add_done_callback(finished.put)

    loop.call_soon_threadsafe(begin)
    task = None
    try:
        while task is None:
            # On Windows, a wait with no timeout cannot be interrupted.
            with suppress(Empty):
                task = finished.get(timeout=0.2)
    except BaseException:
        loop.call_soon_threadsafe(lambda: started[0].cancel())
        with suppress(KeyboardInterrupt, Empty):
            finished.get(timeout=5)
        raise
    return task.result()
