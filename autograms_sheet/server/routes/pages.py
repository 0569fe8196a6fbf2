"""The web chat, the studio's page, and the files that they load."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.server.access import IsOperator
from autograms_sheet.server.service import TheService
from autograms_sheet.util.resources import TEMPLATES, render_template

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        # Windows' registry often calls a script plain text, which a browser then refuses to run.
        response = await super().get_response(path, scope)
        response.headers["Content-Type"] = f"{_TYPES[Path(path).suffix.lower()]}; charset=utf-8"
        return response


static_files = _Static(directory=TEMPLATES / "web" / "static")
router = APIRouter(include_in_schema=False)


def _page(name: str, agent: LiveAgent, status: int = 200, **values: object) -> Response:
    graph = agent.graph
    language = graph.settings.locale.replace("_", "-") or ("" if graph.settings.language else "en")
    page = render_template(f"web/{name}.html", title=graph.title, agent=agent.id, language=language, **values)
    return HTMLResponse(page, status)


@router.api_route("/", methods=["GET", "HEAD"])
async def chat_page(service: TheService) -> Response:
    return _page("chat", service.agent)


@router.get("/studio")
async def studio_page(request: Request, service: TheService, is_operator: IsOperator) -> Response:
    if not is_operator:
        return _page("sign_in", service.agent, 401)
    return _page("studio", service.agent, is_private=not request.app.state.access.is_public)


@router.get("/embed.js")
async def embedding_script(request: Request) -> Response:
    return await static_files.get_response("embed.js", request.scope)
