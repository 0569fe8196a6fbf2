"""An event loop that can listen on a port for months, on every system."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")

_PAUSE_SECONDS = 0.01


async def next_connection(accept: Callable[[socket.socket], Awaitable[T]], listener: socket.socket) -> T:
    """Windows' loop closes the port for good if one visitor hangs up while being let in (CPython's 93821)."""
    while True:
        try:
            return await accept(listener)
        except OSError:
            if listener.fileno() == -1:
                raise
            await asyncio.sleep(_PAUSE_SECONDS)


if sys.platform == "win32":

    class _Proactor(asyncio.IocpProactor):
        def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
            return asyncio.ensure_future(next_connection(super().accept, listener))

    def new_event_loop() -> asyncio.AbstractEventLoop:
        """Not the selector loop, which there starts no subprocess and holds only 512 connections."""
        return asyncio.ProactorEventLoop(_Proactor())

else:
    new_event_loop = asyncio.new_event_loop
