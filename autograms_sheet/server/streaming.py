"""Sends a turn as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any

from starlette.responses import StreamingResponse

from autograms_sheet.channels.web import Desk, Json
from autograms_sheet.engine.events import Event, OnEvent, Said
from autograms_sheet.server.failures import refusal_for

_SECONDS_BETWEEN_SIGNS_OF_LIFE = 10

OnText = Callable[[str], None]


def event(data: object, name: str = "") -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def passing_text_to(on_text: OnText) -> OnEvent:
    def on_event(happened: Event) -> None:
        if isinstance(happened, Said):
            on_text(happened.text)

    return on_event


async def stream_turn(
    desk: Desk,
    take: Callable[[OnText], Coroutine[Any, Any, Json]],
    for_text: Callable[[str], str],
    for_result: Callable[[Json], Iterable[str]],
    is_operator: bool,
) -> StreamingResponse:
    """A turn that fails before it says anything raises, and so gets its proper status."""
    pieces: asyncio.Queue[str | None] = asyncio.Queue()
    turn = desk.detached(take(pieces.put_nowait))
    turn.add_done_callback(lambda _: pieces.put_nowait(None))

    async def next_piece() -> str | None:
        """Blank after a silence, and None at the end."""
        try:
            return await asyncio.wait_for(pieces.get(), _SECONDS_BETWEEN_SIGNS_OF_LIFE)
        except TimeoutError:
            return ""

    async def events(piece: str | None) -> AsyncIterator[str]:
        has_spoken = False
        while piece is not None:
            has_spoken |= bool(piece)
            yield for_text(piece) if piece else ": working\n\n"
            piece = await next_piece()
        try:
            result = turn.result()
        except Exception as error:
            yield event(refusal_for(error, is_operator).body, "error")
            return
        # The result of an earlier request comes whole.
        if result["reply"] and not has_spoken:
            yield for_text(result["reply"])
        yield "".join(for_result(result))

    if (first := await next_piece()) is None:
        turn.result()
    return StreamingResponse(
        events(first), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )
