"""One allowance of time for a request, however many tries it takes."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

# The seconds that each try took. Time in a queue, or spent loading the model, is not among them.
_tries: ContextVar[list[float]] = ContextVar("tries")


@contextmanager
def one_deadline() -> Iterator[None]:
    """The tries in here share their time, also with those of an outer `one_deadline`."""
    token = _tries.set(_tries.get([]))
    try:
        yield
    finally:
        _tries.reset(token)


@asynccontextmanager
async def within(seconds: float) -> AsyncIterator[None]:
    """Raises TimeoutError once this try and the earlier ones have taken so long."""
    tries, began = _tries.get([]), time.monotonic()
    try:
        async with asyncio.timeout(seconds - sum(tries)):
            yield
    finally:
        tries.append(time.monotonic() - began)
