"""What the studio reads. These routes serve its page alone, and may change with it."""

import asyncio
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection
from starlette.background import BackgroundTask

from autograms_sheet.language.data import as_json
from autograms_sheet.problems import AutogramsError
from autograms_sheet.runtime.result import Json
from autograms_sheet.server import schemas
from autograms_sheet.server.access import cookie_name, require_operator
from autograms_sheet.server.picture import Picture
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.routes.sessions import answer
from autograms_sheet.server.service import TheService
from autograms_sheet.store import reports
from autograms_sheet.store.database import Database
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.sessions import status_of

_MOST_PROBLEMS = 200
_MOST_WAITING = 200
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter(prefix="/api/studio", dependencies=[Depends(require_operator)], include_in_schema=False)


@router.post("/sign-in", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    is_https = request.headers.get("origin", str(request.url)).startswith("https:")
    cookie = request.app.state.access.cookie
    response.set_cookie(cookie_name(request), cookie, httponly=True, samesite="strict", secure=is_https)


@router.get("/status")
async def status(service: TheService) -> Response:
    waiting = await service.store.read(lambda c: reports.waiting(c, service.agent.id, _MOST_WAITING))
    problems = sorted(service.reloader.problems, key=lambda problem: problem.severity != "error")
    errors = len(service.reloader.problems.errors)
    return json_response(
        {
            "title": service.agent.graph.title,
            "version": service.picture.version,
            "errors": errors,
            "warnings": len(problems) - errors,
            "problems": [problem.to_dict() for problem in problems[:_MOST_PROBLEMS]],
            "waiting": waiting,
        }
    )


@router.post("/reload", status_code=204)
async def reload(service: TheService) -> None:
    await service.reload()


@router.get("/graph")
async def graph(service: TheService, session: str | None = None) -> Response:
    """With a session, as that conversation has changed it."""
    shown = service.picture
    try:
        if session is not None:
            name = await schemas.checked_session_name(session)
            stored = await service.store.read(lambda connection: service.web.find(connection, name))
            shown = Picture(service.agent.interpreter.graph_of(stored.state))
        picture = {"svg": await shown.svg()}
    except AutogramsError as error:
        picture = {"trouble": str(error)}
    places = {node.id: f"{node.tab}, row {node.row}" for node in shown.graph.nodes.values()}
    return json_response({**picture, "places": places})


@router.get("/counts")
async def counts(service: TheService, with_tries: bool = True) -> Response:
    def read(connection: Connection) -> Json:
        agent = service.agent.id
        return {
            "statuses": reports.agents(connection, with_tries=with_tries).get(agent, {}),
            "rows": reports.row_counts(connection, agent, with_tries=with_tries),
        }

    return json_response(await service.store.report(read))


@router.post("/sessions")
async def try_the_agent(service: TheService, idempotency_key: schemas.IdempotencyKey = None) -> Response:
    receipt = schemas.receipt_without_session(service.agent.id, idempotency_key, True, "try")
    return await answer(
        service, lambda on_event: service.web.start("studio", receipt, on_event, True), True, True
    )


@router.get("/sessions")
async def conversations(service: TheService, limit: Annotated[int, Query(ge=1, le=100_000)] = 50) -> Response:
    def read(connection: Connection) -> Json:
        listed = reports.newest(connection, service.agent.id, limit)
        # Said at the end of the list, to whoever is looking for one that is not in it.
        others = reports.agents(connection) if len(listed) < limit else {}
        elsewhere = (sum(each.values()) for agent, each in others.items() if agent != service.agent.id)
        return {"conversations": listed, "elsewhere": sum(elsewhere)}

    return json_response(await service.store.report(read))


@router.get("/sessions/{session}")
async def conversation(service: TheService, name: schemas.SessionName) -> Response:
    def shown(message: reports.Message) -> Json:
        fields = message._asdict()
        html = service.web.html(fields.pop("parts"))
        return fields | html

    def read(connection: Connection) -> Json:
        stored = service.web.find(connection, name)
        state = stored.state
        return {
            "status": status_of(state),
            "waiting_at": state.waiting_at and reports.rows_now(connection, stored.id)(state.waiting_at),
            "edits": digest(state.edits) if state.edits else None,
            "variables": as_json(state.public_variables()),
            "messages": [shown(message) for message in reports.messages(connection, stored.id)],
            "files": list(state.files),
            "turns": reports.steps_by_turn(connection, stored.id),
        }

    return json_response(await service.store.read(read))


def _exported(database: Database, agent: str) -> tuple[IO[bytes], bool]:
    """The workbook or, if users have sent files, an archive of it and them."""
    from autograms_sheet.export.files import archive
    from autograms_sheet.export.tables import Export
    from autograms_sheet.export.workbook import temporary_workbook

    workbook = temporary_workbook(tables := Export(database, agent))
    return (archive(tables, workbook, "results.xlsx"), True) if tables.files else (workbook, False)


@router.get("/export")
async def export(service: TheService) -> Response:
    file, is_archive = await asyncio.to_thread(_exported, service.store.database, service.agent.id)
    ending, media_type = ("zip", "application/zip") if is_archive else ("xlsx", _WORKBOOK)
    headers = {"Content-Disposition": f'attachment; filename="results.{ending}"'}
    chunks = iter(lambda: file.read(1 << 16), b"")
    return StreamingResponse(chunks, 200, headers, media_type, BackgroundTask(file.close))
