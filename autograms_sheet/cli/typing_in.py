"""Reads the user's next line in a terminal or from a pipe, and breaks off when a timer is due."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

# Gives None if the instant that it is given comes first. Raises EOFError when the input ends.
ReadLine = Callable[[float | None], str | None]
# The clock is looked at this often, as a laptop may have slept in between.
_SECONDS = 0.1


class _Due(Exception):
    pass


def at_a_prompt() -> ReadLine:
    from prompt_toolkit import PromptSession

    session: PromptSession[str] = PromptSession([("bold ansigreen", "You: ")])
    unsent = ""

    async def break_off(due: float) -> None:
        while time.time() < due:
            await asyncio.sleep(_SECONDS)
        if not session.app.is_done:
            session.app.erase_when_done = True
            session.app.exit(exception=_Due())

    def read(due: float | None) -> str | None:
        nonlocal unsent

        def watch() -> None:
            if due is not None:
                session.app.create_background_task(break_off(due))

        typed, unsent, session.app.erase_when_done = unsent, "", False
        try:
            return session.prompt(default=typed, pre_run=watch)
        except _Due:
            unsent = session.default_buffer.text
            return None

    return read


def from_a_pipe(*, has_timers: bool) -> ReadLine:
    """A line that is already there comes before a timer, and the end of the input waits for none."""
    raw = getattr(getattr(sys.stdin, "buffer", None), "raw", None)
    if not (has_timers and raw):
        return lambda _due: input().rstrip("\r")
    lines: SimpleQueue[bytes] = SimpleQueue()

    def keep_reading() -> None:
        # Python cannot exit while a thread waits in the buffered reader.
        with suppress(OSError, ValueError):
            while line := raw.readline():
                lines.put(line)
        lines.put(b"")

    def read(due: float | None) -> str | None:
        while True:
            with suppress(Empty):
                if not (line := lines.get(timeout=_SECONDS)):
                    raise EOFError
                return line.decode(sys.stdin.encoding, sys.stdin.errors or "strict").rstrip("\r\n")
            if due is not None and time.time() >= due:
                return None

    threading.Thread(target=keep_reading, daemon=True).start()
    return read
