"""What is around every screen: signing in, the sheet's health, the graph and the export."""

import asyncio
from typing import IO

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection
from starlette.background import BackgroundTask

from autograms_sheet.graph.labels import row_label
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError
from autograms_sheet.runtime.result import Json
from autograms_sheet.server import schemas
from autograms_sheet.server.access import cookie_name
from autograms_sheet.server.picture import Picture
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.routes.studio.inbox import recent_failures
from autograms_sheet.server.routes.studio.screens import SCREENS
from autograms_sheet.server.service import TheService
from autograms_sheet.store.database import Database
from autograms_sheet.store.unanswered import waits

_MOST_PROBLEMS = 200
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter()


@router.post("/sign-in", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    is_https = request.headers.get("origin", str(request.url)).startswith("https:")
    cookie = request.app.state.access.cookie
    response.set_cookie(cookie_name(request), cookie, httponly=True, samesite="strict", secure=is_https)


@router.post("/sign-out", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")


@router.get("/status")
async def status(service: TheService) -> Response:
    def read(connection: Connection) -> Json:
        agent = service.agent.id
        latest = waits(connection, agent, 1, newest_first=True)
        return {
            "badges": {each.name: each.badge(connection, agent) for each in SCREENS if each.badge},
            "latest_wait": latest[0].since if latest else 0,
            "failures": recent_failures(connection, service),
        }

    problems = sorted(service.reloader.problems, key=lambda problem: problem.severity != "error")
    errors = len(service.reloader.problems.errors)
    return json_response(
        {
            "title": service.agent.graph.title,
            "version": service.picture.version,
            "version_notice": service.publisher.notice,
            "errors": errors,
            "warnings": len(problems) - errors,
            "problems": [problem.to_dict() for problem in problems[:_MOST_PROBLEMS]],
            "has_handoff": any(node.action.name == "handoff" for node in service.agent.graph.nodes.values()),
            **await service.store.read(read),
        }
    )


@router.post("/reload", status_code=204)
async def reload(service: TheService) -> None:
    await service.reload()


def _rows(graph: Graph) -> Json:
    return {
        node.id: {"label": row_label(node), "place": f"{node.tab}, row {node.row}"}
        for node in graph.nodes.values()
    }


@router.get("/rows")
async def rows(service: TheService) -> Response:
    """Apart from the picture, which takes a while to draw."""
    return json_response(_rows(service.agent.graph))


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
    return json_response({**picture, "rows": _rows(shown.graph)})


def _exported(database: Database, agent: str) -> tuple[IO[bytes], bool]:
    """The workbook or, if users have sent files, an archive of it and them."""
    from autograms_sheet.export.files import archive
    from autograms_sheet.export.live import mark_for
    from autograms_sheet.export.summary import Summary
    from autograms_sheet.export.tables import Export
    from autograms_sheet.export.workbook import temporary_workbook

    workbook = temporary_workbook(
        tables := Export(database, agent), Summary(database, agent), mark_for(agent)
    )
    return (archive(tables, workbook, "results.xlsx"), True) if tables.files else (workbook, False)


@router.get("/export")
async def export(service: TheService) -> Response:
    file, is_archive = await asyncio.to_thread(_exported, service.store.database, service.agent.id)
    ending, media_type = ("zip", "application/zip") if is_archive else ("xlsx", _WORKBOOK)
    headers = {"Content-Disposition": f'attachment; filename="results.{ending}"'}
    chunks = iter(lambda: file.read(1 << 16), b"")
    return StreamingResponse(chunks, 200, headers, media_type, BackgroundTask(file.close))
