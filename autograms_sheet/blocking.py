"""Runs the async core from ordinary code, also where a loop is already running, as in a notebook."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()


def in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    """All work shares one loop, because a model's connections belong to the loop that made them."""
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="autograms-sheet", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """On Ctrl-C the work is cancelled, and given a moment to tidy up."""
    stopped = threading.Event()

    async def run() -> T:
        try:
            return await work
        finally:
            stopped.set()

    future = in_background(run())
    try:
        # On Windows, a wait with no timeout cannot be interrupted.
        while not future.done():
            wait([future], timeout=0.2)
    except BaseException:
        future.cancel()
        with suppress(KeyboardInterrupt):
            stopped.wait(5)
        raise
    return future.result()
