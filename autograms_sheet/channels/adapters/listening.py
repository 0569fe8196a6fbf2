"""What the channels that fetch their own updates share: outlasting outages, and saying so once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from autograms_sheet.channels.protocol import Incoming, Json, Receive, TryLater, Undeliverable
from autograms_sheet.problems import AutogramsError

log = logging.getLogger("autograms_sheet.channels")

FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 30.0
_QUIET_SECONDS = 600


async def for_ever(step: Callable[[], Awaitable[None]]) -> None:
    pause, said, said_at = 0.0, "", 0.0
    while True:
        started = time.monotonic()
        try:
            await step()
            pause = 0
        except (TryLater, Undeliverable) as error:
            now = time.monotonic()
            if error.message != said or now - said_at > _QUIET_SECONDS:
                log.warning("%s It will be tried again.", error.message)
                said, said_at = error.message, now
            # A step that lasted had been working.
            pause = (
                min(pause * 2, _LONGEST_PAUSE) if pause and now - started < _LONGEST_PAUSE else FIRST_PAUSE
            )
            await asyncio.sleep(getattr(error, "seconds", None) or pause)


def read_or_skip(read: Callable[[Json], list[Incoming]], update: Json) -> list[Incoming]:
    """An update in a shape that we do not know would come again and again, and hold up all the others."""
    try:
        return read(update)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        log.warning("An update could not be read, and was passed over (%s).", type(error).__name__)
        return []


async def is_stored(receive: Receive, incoming: Incoming) -> bool:
    try:
        await receive(incoming)
    except Exception as error:
        is_a_bug = not isinstance(error, AutogramsError)
        log.error("A message on %s could not be stored: %s", incoming.channel, error, exc_info=is_a_bug)
        return False
    return True
