"""Blocking calls that Ctrl-C need not wait for."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


def start(call: Callable[..., T], *arguments: Any) -> Future[T]:
    """Unlike `asyncio.to_thread`, an abandoned call does not keep the program from exiting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(call(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


async def run(call: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.wrap_future(start(call, *arguments))
