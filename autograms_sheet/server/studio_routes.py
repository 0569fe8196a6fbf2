"""What the studio reads. These routes serve its page alone, and may change with it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from sqlalchemy import Connection

from autograms_sheet.language.data import as_json
from autograms_sheet.problems import AutogramsError
from autograms_sheet.server.access import COOKIE, require_operator
from autograms_sheet.server.desk import Json, TheDesk, reachable
from autograms_sheet.server.session_routes import json_response
from autograms_sheet.server.shapes import SessionName
from autograms_sheet.store import reports
from autograms_sheet.store.sessions import read_session, status_of

_MOST_PROBLEMS = 200
_MOST_WAITING = 200

router = APIRouter(prefix="/api/studio", dependencies=[Depends(require_operator)], include_in_schema=False)


@router.post("/sign-in", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    is_https = request.headers.get("origin", str(request.url)).startswith("https:")
    cookie = request.app.state.access.cookie
    response.set_cookie(COOKIE, cookie, httponly=True, samesite="strict", secure=is_https)


@router.get("/status")
async def status(desk: TheDesk, agent: str | None = None) -> Response:
    sheet = desk.sheet
    waiting = await desk.store.read(
        lambda connection: reports.summaries(
            connection, agent or sheet.title, with_person=True, limit=_MOST_WAITING
        )
    )
    problems = sorted(sheet.problems, key=lambda problem: problem.severity != "error")[:_MOST_PROBLEMS]
    return json_response(
        {
            "title": sheet.title,
            "version": sheet.version,
            "problems": [problem.to_dict() for problem in problems],
            "waiting": waiting[::-1],
        }
    )


@router.post("/reload", status_code=204)
async def reload(desk: TheDesk) -> None:
    await desk.sheet.reload()


@router.get("/graph")
async def graph(desk: TheDesk) -> Response:
    places = {node.id: f"{node.tab}, row {node.row}" for node in desk.sheet.interpreter.graph.nodes.values()}
    try:
        return json_response({"svg": await desk.sheet.picture(), "places": places})
    except AutogramsError as error:
        return json_response({"trouble": str(error), "places": places})


@router.get("/counts")
async def counts(desk: TheDesk, agent: str | None = None) -> Response:
    def read(connection: Connection) -> Json:
        rows = reports.row_counts(connection, agent or desk.sheet.title)
        return {"agents": reports.agents(connection), "rows": rows}

    return json_response(await desk.store.read(read))


@router.get("/sessions")
async def conversations(
    desk: TheDesk, agent: str | None = None, before: Annotated[int | None, Query(ge=0, lt=2**31)] = None
) -> Response:
    title = agent or desk.sheet.title
    return json_response(await desk.store.read(lambda c: reports.summaries(c, title, before=before)))


@router.get("/sessions/{session}")
async def conversation(desk: TheDesk, name: SessionName) -> Response:
    def read(connection: Connection) -> Json:
        stored = reachable(read_session(connection, name), is_operator=True)
        return {
            "status": status_of(stored.state),
            "waiting_at": stored.state.waiting_at,
            "variables": as_json(stored.state.public_variables()),
            "messages": [message._asdict() for message in reports.messages(connection, stored.id)],
            "turns": reports.steps_by_turn(connection, stored.id),
        }

    return json_response(await desk.store.read(read))
