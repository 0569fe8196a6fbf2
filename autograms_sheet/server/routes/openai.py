"""The agent as a model, for OpenAI's clients and for chat front ends."""

import secrets
import time
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.sse import format_sse_event
from pydantic import BaseModel

from autograms_sheet.channels.openai_chat import HistoryRequest, Line, housekeeping_result, is_housekeeping
from autograms_sheet.channels.refusal import Refusal
from autograms_sheet.llm.protocol import OnText
from autograms_sheet.runtime.result import Json
from autograms_sheet.server import schemas
from autograms_sheet.server.access import IsOperator
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.server.streaming import event, stream_turn

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"], responses=schemas.FAILURES)


class Part(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: str | list[Part] | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """The sheet decides how the agent behaves, so system messages, tools and sampling options are ignored."""

    messages: list[ChatMessage]
    model: str | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    user: str | None = None


def _text(message: ChatMessage) -> str:
    if not isinstance(message.content, list):
        return message.content or ""
    if any(part.type != "text" for part in message.content):
        raise Refusal(400, "text_only", "This agent reads only text. Send the message without attachments.")
    return "\n".join(part.text for part in message.content)


def _lines(messages: list[ChatMessage]) -> list[Line]:
    """After a failed request, a front end leaves a blank reply, or two messages from the user in a row."""
    spoken = (Line(each.role, _text(each)) for each in messages if each.role in ("user", "assistant"))
    runs = groupby((line for line in spoken if line.text.strip()), key=lambda line: line.role)
    lines = [Line(role, "\n\n".join(line.text for line in run)) for role, run in runs]
    if lines and lines[-1].role != "user":
        raise Refusal(400, "bad_request", "The last message must be from the user, and not blank.")
    if lines and not is_housekeeping(lines):
        schemas.checked_message(lines[-1].text)
    return lines


def _usage(result: Json) -> Json:
    read, written = result["read"], result["written"]
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


@router.post("/chat/completions", responses=schemas.EVENT_STREAM)
async def complete_chat(
    service: TheService,
    is_operator: IsOperator,
    body: ChatRequest,
    idempotency_key: schemas.IdempotencyKey = None,
) -> Response:
    """Finds the conversation from the earlier messages. With no messages, gives the opening one."""
    lines, title = _lines(body.messages), service.agent.graph.title
    receipt = schemas.receipt_without_session(
        service.agent.id, idempotency_key, is_operator, lines, body.user
    )
    number = receipt.key if receipt else secrets.token_hex(16)
    head = {"id": f"chatcmpl-{number}", "created": int(time.time()), "model": body.model or title}

    async def take(on_text: OnText | None) -> Json:
        if is_housekeeping(lines):
            return housekeeping_result(title)
        return await HistoryRequest(service.agent, lines, body.user, is_operator, receipt, on_text).take()

    if not body.stream:
        result = await service.turns.take(take(None))
        message = {"role": "assistant", "content": result["reply"]}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        return json_response(
            head | {"object": "chat.completion", "choices": choices, "usage": _usage(result)}
        )

    head["object"] = "chat.completion.chunk"
    roles = [{"role": "assistant"}]

    def chunk(delta: Json, finish_reason: str | None = None) -> bytes:
        delta |= roles.pop() if roles else {}
        return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    def ending(result: Json) -> Iterator[bytes]:
        yield chunk({}, "stop")
        if body.stream_options and body.stream_options.include_usage:
            yield event(head | {"choices": [], "usage": _usage(result)})
        yield format_sse_event(data_str="[DONE]")

    return await stream_turn(service.turns, take, lambda text: chunk({"content": text}), ending, is_operator)


def _model(title: str) -> Json:
    return {"id": title, "object": "model", "created": 0, "owned_by": "autograms-sheet"}


@router.get("/models")
async def list_models(service: TheService) -> Json:
    return {"object": "list", "data": [_model(service.agent.graph.title)]}


@router.get("/models/{model:path}")
async def read_model(service: TheService, model: str) -> Json:
    """Any name stands for the agent."""
    return _model(service.agent.graph.title)
