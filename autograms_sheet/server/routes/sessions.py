"""The REST API for holding a conversation."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, Response
from sqlalchemy import Connection

from autograms_sheet.channels.web import Desk, Json, TheDesk, buttons_for
from autograms_sheet.engine.events import OnEvent
from autograms_sheet.server import schemas
from autograms_sheet.server.access import IsOperator, require_operator
from autograms_sheet.server.failures import Refusal
from autograms_sheet.server.schemas import IdempotencyKey, SessionName
from autograms_sheet.server.streaming import event, passing_text_to, stream_turn
from autograms_sheet.store import reports
from autograms_sheet.store.sessions import Stored

_FOR_VISITORS = ("session", "reply", "done", "with_person", "buttons")
_OPERATOR_ONLY = [Depends(require_operator)]

router = APIRouter(prefix="/api/sessions", tags=["sessions"], responses=schemas.FAILURES)


def json_response(value: object) -> Response:
    """With ASCII escapes, which can carry any text that a variable holds."""
    return Response(json.dumps(value), media_type="application/json")


async def answer(
    desk: Desk, take: Callable[[OnEvent | None], Coroutine[Any, Any, Json]], stream: bool, is_operator: bool
) -> Response:
    def shown(turn: Json) -> Json:
        return turn if is_operator else {name: turn[name] for name in _FOR_VISITORS if name in turn}

    if not stream:
        return json_response(shown(await asyncio.shield(desk.detached(take(None)))))
    return await stream_turn(
        desk,
        lambda on_text: take(passing_text_to(on_text)),
        lambda text: event({"text": text}, "text"),
        lambda turn: [event(shown(turn), "turn")],
        is_operator,
    )


@router.post("", response_model=schemas.FirstTurn, responses=schemas.EVENT_STREAM)
async def start_conversation(
    desk: TheDesk,
    is_operator: IsOperator,
    body: schemas.Opening | None = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    receipt = schemas.receipt_without_session(desk.sheet.title, idempotency_key, is_operator, "start")
    return await answer(
        desk, lambda on_event: desk.start("web", receipt, on_event), bool(body and body.stream), is_operator
    )


@router.post("/{session}/messages", response_model=schemas.Turn, responses=schemas.EVENT_STREAM)
async def send_message(
    desk: TheDesk,
    is_operator: IsOperator,
    name: SessionName,
    body: schemas.NewMessage,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Messages to one conversation wait for each other. A turn that fails changes nothing."""
    message = schemas.checked_message(body.message)
    receipt = schemas.receipt_in(name, idempotency_key, "message", message)
    return await answer(
        desk,
        lambda on_event: desk.send(name, message, receipt, on_event, is_operator),
        body.stream,
        is_operator,
    )


def _as_message(message: reports.Message) -> Json:
    shown = {"role": "user" if message.speaker == "user" else "assistant", "content": message.text}
    return shown | {"name": "person"} if message.speaker == "person" else shown


@router.get("/{session}", response_model=schemas.Session)
async def read_conversation(desk: TheDesk, is_operator: IsOperator, name: SessionName) -> Response:
    def read(connection: Connection) -> tuple[Stored, list[reports.Message]]:
        stored = desk.find(connection, name, is_operator)
        return stored, reports.messages(connection, stored.id)

    stored, messages = await desk.store.read(read)
    state = stored.state
    return json_response(
        {
            "messages": [_as_message(each) for each in messages if each.turn <= state.turns],
            "done": state.done,
            "with_person": state.with_person,
            "buttons": buttons_for(desk.sheet.interpreter, state),
        }
    )


@router.delete("/{session}", status_code=204, dependencies=_OPERATOR_ONLY)
async def delete_conversation(desk: TheDesk, name: SessionName) -> None:
    """For operators. Rows that the conversation wrote to tables stay."""
    await asyncio.shield(desk.detached(desk.delete(name)))


@router.post("/{session}/replies", response_model=schemas.Turn, dependencies=_OPERATOR_ONLY)
async def reply_as_a_person(
    desk: TheDesk, name: SessionName, body: schemas.Said, idempotency_key: IdempotencyKey = None
) -> Response:
    """For operators, after a handoff row."""
    if not (text := schemas.checked_message(body.message)).strip():
        raise Refusal(422, "bad_request", "The reply is empty. Write something first.")
    receipt = schemas.receipt_in(name, idempotency_key, "reply", text)
    return await answer(desk, lambda _: desk.person_says(name, text, receipt), False, True)


@router.post("/{session}/give-back", response_model=schemas.Turn, dependencies=_OPERATOR_ONLY)
async def give_back_to_the_agent(
    desk: TheDesk, name: SessionName, idempotency_key: IdempotencyKey = None
) -> Response:
    """For operators. The agent goes on by the handoff row's branches."""
    receipt = schemas.receipt_in(name, idempotency_key, "give back")
    return await answer(desk, lambda _: desk.give_back(name, receipt), False, True)
