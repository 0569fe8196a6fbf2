"""Sends a turn as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any

from fastapi.sse import EventSourceResponse, format_sse_event

from autograms_sheet.channels.refusal import refusal_for
from autograms_sheet.llm.protocol import OnText
from autograms_sheet.runtime.result import Json
from autograms_sheet.runtime.under_way import TurnsUnderWay

_SECONDS_BETWEEN_SIGNS_OF_LIFE = 10


def event(data: object, name: str | None = None) -> bytes:
    return format_sse_event(data_str=json.dumps(data), event=name)


async def stream_turn(
    turns: TurnsUnderWay,
    take: Callable[[OnText], Coroutine[Any, Any, Json]],
    for_text: Callable[[str], bytes],
    for_result: Callable[[Json], Iterable[bytes]],
    is_operator: bool,
) -> EventSourceResponse:
    """A turn that fails before it says anything raises, and so gets its proper status."""
    pieces: asyncio.Queue[str | None] = asyncio.Queue()
    turn = turns.begin(take(pieces.put_nowait))
    turn.add_done_callback(lambda _: pieces.put_nowait(None))

    async def next_piece() -> str | None:
        """Blank after a silence, and None at the end."""
        try:
            return await asyncio.wait_for(pieces.get(), _SECONDS_BETWEEN_SIGNS_OF_LIFE)
        except TimeoutError:
            return ""

    async def events(piece: str | None) -> AsyncIterator[bytes]:
        has_spoken = False
        while piece is not None:
            has_spoken |= bool(piece)
            yield for_text(piece) if piece else format_sse_event(comment="working")
            piece = await next_piece()
        try:
            result = turn.result()
        except Exception as error:
            yield event(refusal_for(error, is_operator).body, "error")
            return
        # The result of an earlier request comes whole.
        if result["reply"] and not has_spoken:
            yield for_text(result["reply"])
        yield b"".join(for_result(result))

    if (first := await next_piece()) is None:
        turn.result()
    return EventSourceResponse(events(first), headers={"X-Accel-Buffering": "no"})
