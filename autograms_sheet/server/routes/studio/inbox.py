"""What went wrong in conversations, and the author's lessons."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from autograms_sheet.channels.refusal import Refusal
from autograms_sheet.problems import SheetError
from autograms_sheet.runtime.result import Json
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import Service, TheService
from autograms_sheet.store import inbox
from autograms_sheet.store.inbox import Lesson, Tray, View
from autograms_sheet.store.incidents import cell_of

if TYPE_CHECKING:
    from autograms_sheet.teaching.changes import Changes
    from autograms_sheet.teaching.inbox import Inbox

_MOST_COUNTED, _FAILURES_READ, _CAUSES_SHOWN = 100, 10, 3
_NOTES_SHOWN = 3
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter(prefix="/inbox")


class Ids(BaseModel):
    ids: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(max_length=5000)


class Teaching(Ids):
    """The first of the `ids` is the lesson's own item. The rest are like it."""

    ids: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(min_length=1, max_length=5000)
    text: str
    condition: str
    target: str
    is_interjection: bool = False


def badge(connection: Connection, agent: str) -> int:
    """Visitors' failed turns alone, since some messages are always misunderstood."""
    return inbox.count_failures(connection, agent, _MOST_COUNTED)


def recent_failures(connection: Connection, service: Service) -> list[Json]:
    """The latest few causes, for the list of problems above every screen."""
    items = inbox.latest(connection, service.agent.id, View(Tray.FAILED), _FAILURES_READ)
    causes = dict.fromkeys(
        (cell_of(service.agent.graph, item.incident), item.incident.detail) for item in items
    )
    return [{"cell": cell, "message": message} for cell, message in causes][:_CAUSES_SHOWN]


def _inbox_of(request: Request) -> "Inbox":
    from autograms_sheet.teaching.inbox import Inbox

    state = request.app.state
    if not hasattr(state, "inbox"):
        state.inbox = Inbox(state.service.agent)
    kept: Inbox = state.inbox
    return kept


@contextmanager
def _refusing() -> Iterator[None]:
    """These are the author's to mend, and no fault of the server's."""
    from autograms_sheet.teaching.lessons import CannotTeach

    try:
        yield
    except (CannotTeach, SheetError) as error:
        raise Refusal(422, "cannot_teach", error.message, error.address) from None


@router.get("")
async def items(
    request: Request,
    service: TheService,
    tray: Literal["misunderstood", "unanswered", "failed", "taught"] = "misunderstood",
    tries: bool = False,
    row: Annotated[str, Query(pattern=r"^[^\x00]*$")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> Response:
    from autograms_sheet.teaching.views import shown_lesson

    def read_counts(connection: Connection) -> Json:
        return inbox.counts(connection, service.agent.id, _MOST_COUNTED)

    shown: Json = {"counts": await service.store.read(read_counts), "most": _MOST_COUNTED}
    if tray == "taught":
        lessons = [shown_lesson(service.agent.graph, each) for each in await _inbox_of(request).lessons()]
        return json_response(shown | {"lessons": lessons})
    return json_response(shown | await _inbox_of(request).view(View(Tray(tray), tries, row), limit))


@router.post("/dismiss", status_code=204)
async def dismiss(request: Request, body: Ids) -> None:
    await _inbox_of(request).dismiss(body.ids)


@router.post("/clear", status_code=204)
async def clear_lessons(request: Request, body: Ids) -> None:
    await _inbox_of(request).dismiss(body.ids, are_lessons=True)


@router.post("/reopen", status_code=204)
async def reopen(request: Request, body: Ids) -> None:
    await _inbox_of(request).reopen(body.ids)


@router.post("/teach", status_code=204)
async def teach(request: Request, body: Teaching) -> None:
    lesson = Lesson(body.text, body.condition, body.target, body.is_interjection)
    with _refusing():
        await _inbox_of(request).teach(body.ids[0], lesson, body.ids[1:])


async def _changes(request: Request, service: Service) -> "Changes":
    """For the sheet as it is saved, which may be newer than the one that is running."""
    from autograms_sheet.teaching.changes import changes_for

    with _refusing():
        graph = await asyncio.to_thread(service.reloader.as_saved)
        return await changes_for(graph, await _inbox_of(request).lessons())


@router.get("/cells")
async def cells(request: Request, service: TheService) -> Response:
    from autograms_sheet.teaching.output import steps_to_paste

    changes = await _changes(request, service)
    steps = [step._asdict() for step in steps_to_paste(changes)]
    return json_response({"steps": steps, "notes": changes.notes})


@router.get("/workbook")
async def workbook(request: Request, service: TheService) -> Response:
    from autograms_sheet.teaching.output import workbook_with

    changes = await _changes(request, service)
    data, notes = await asyncio.to_thread(workbook_with, changes, service.reloader.source)
    # A proxy refuses a long header.
    notes += changes.notes[:_NOTES_SHOWN]
    notes += ["Show cells to paste lists more of these."] if changes.notes[_NOTES_SHOWN:] else []
    about = {"name": f"{changes.graph.book.name} taught.xlsx", "notes": notes}
    return Response(data, headers={"About-Copy": quote(json.dumps(about))}, media_type=_WORKBOOK)
