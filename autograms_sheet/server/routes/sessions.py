"""The REST API for holding a conversation."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Response
from sqlalchemy import Connection

from autograms_sheet.channels.refusal import Refusal
from autograms_sheet.channels.web import wakes_in
from autograms_sheet.engine.dialogue.filled_in import link_of
from autograms_sheet.engine.events import OnEvent, passing_text_to
from autograms_sheet.engine.state import State
from autograms_sheet.phrases import phrase
from autograms_sheet.phrases.languages import preferred
from autograms_sheet.runtime.result import Json, asked_for, buttons_for, language_of
from autograms_sheet.server import schemas
from autograms_sheet.server.access import IsOperator, require_operator
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.schemas import IdempotencyKey, SessionName
from autograms_sheet.server.service import Service, TheService
from autograms_sheet.server.streaming import event, stream_turn
from autograms_sheet.store import reports
from autograms_sheet.store.sessions import Stored

_OPERATOR_ONLY = [Depends(require_operator)]

router = APIRouter(prefix="/api/sessions", tags=["sessions"], responses=schemas.FAILURES)


async def answer(
    service: Service,
    take: Callable[[OnEvent | None], Coroutine[Any, Any, Json]],
    stream: bool,
    is_operator: bool,
) -> Response:
    if not stream:
        return json_response(await service.turns.take(take(None)))
    return await stream_turn(
        service.turns,
        lambda on_text: take(passing_text_to(on_text)),
        lambda text: event({"text": text}, "text"),
        lambda turn: [event(turn, "turn")],
        is_operator,
    )


@router.post("", response_model=schemas.FirstTurn, responses=schemas.EVENT_STREAM)
async def start_conversation(
    service: TheService,
    is_operator: IsOperator,
    body: schemas.Opening | None = None,
    idempotency_key: IdempotencyKey = None,
    accept_language: Annotated[str, Header(description="Used if `variables` names no `language`.")] = "",
) -> Response:
    body, browser = body or schemas.Opening.model_validate({}), preferred(accept_language)
    link = link_of(service.agent.graph, body.variables, browser=browser)
    filled = [schemas.checked_message(str(link.values))] if link and link.values else []
    receipt = schemas.receipt_without_session(
        service.agent.id, idempotency_key, is_operator, "start", *filled
    )
    start = (
        partial(service.web.start, "web", receipt, link=link)
        if body.invite is None
        else partial(service.web.open_invitation, body.invite, body.variables, browser)
    )
    return await answer(service, lambda on_event: start(on_event, is_operator), body.stream, is_operator)


@router.post("/{session}/messages", response_model=schemas.Turn, responses=schemas.EVENT_STREAM)
async def send_message(
    service: TheService,
    is_operator: IsOperator,
    name: SessionName,
    body: schemas.NewMessage,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Messages to one conversation wait for each other. A turn that fails changes nothing."""
    message = schemas.checked_message(body.message)
    receipt = schemas.receipt_in(name, idempotency_key, "message", message)
    return await answer(
        service,
        lambda on_event: service.web.send(name, message, body.turn, receipt, on_event, is_operator),
        body.stream,
        is_operator,
    )


@router.post("/{session}/cancel", status_code=204)
async def cancel_message(service: TheService, name: SessionName) -> None:
    """A message that this server is still answering fails with 409 `cancelled`, and changes nothing."""
    if not service.turns.cancel(name):
        raise Refusal(409, "too_late", phrase("That is being done now, and cannot be cancelled."))


def _as_message(message: reports.Message, state: State) -> Json:
    shown: Json = {"role": "user" if message.speaker == "user" else "assistant", "content": message.text}
    shown |= {"file": message.text} if message.speaker == "user" and message.text in state.files else {}
    shown |= {"sources": message.sources} if message.sources else {}
    return shown | {"name": "person"} if message.speaker == "person" else shown


@router.get("/{session}", response_model=schemas.Session)
async def read_conversation(service: TheService, is_operator: IsOperator, name: SessionName) -> Response:
    def read(connection: Connection) -> tuple[Stored, list[reports.Message]]:
        stored = service.web.find(connection, name, is_operator)
        return stored, reports.messages(connection, stored.id)

    stored, messages = await service.store.read(read)
    state = stored.state
    return json_response(
        {
            "messages": [
                _as_message(each, state) | service.web.html(each.parts)
                for each in messages
                if each.turn <= state.turns
            ],
            **service.web.back(state),
            **wakes_in(state.timer.due if state.timer else None),
            "turn": state.turns,
            "done": state.done,
            "with_person": state.with_person,
            "buttons": buttons_for(service.agent.interpreter, state),
            "asks": asked_for(service.agent.interpreter, state),
            **language_of(service.agent.interpreter, state),
        }
    )


@router.delete("/{session}", status_code=204, dependencies=_OPERATOR_ONLY)
async def delete_conversation(service: TheService, name: SessionName) -> None:
    """For operators. Rows that the conversation wrote to tables stay."""
    await service.turns.take(service.web.delete(name))


@router.post("/{session}/replies", response_model=schemas.Turn, dependencies=_OPERATOR_ONLY)
async def reply_as_a_person(
    service: TheService, name: SessionName, body: schemas.Said, idempotency_key: IdempotencyKey = None
) -> Response:
    """For operators, after a handoff row."""
    if not (text := schemas.checked_message(body.message)).strip():
        raise Refusal(422, "bad_request", "The reply is empty. Write something first.")
    receipt = schemas.receipt_in(name, idempotency_key, "reply", text)
    return await answer(service, lambda _: service.web.person_says(name, text, receipt), False, True)


@router.post("/{session}/give-back", response_model=schemas.Turn, dependencies=_OPERATOR_ONLY)
async def give_back_to_the_agent(
    service: TheService, name: SessionName, idempotency_key: IdempotencyKey = None
) -> Response:
    """For operators. The agent goes on by the handoff row's branches."""
    receipt = schemas.receipt_in(name, idempotency_key, "give back")
    return await answer(service, lambda _: service.web.give_back(name, receipt), False, True)
