"""The web chat, the studio's page, and the files that they load."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from autograms_sheet.phrases import Phrases
from autograms_sheet.phrases.languages import preferred
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.server.access import IsOperator
from autograms_sheet.server.responses import json_response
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


def _page(
    name: str, agent: LiveAgent, status: int = 200, phrases: Phrases | None = None, **values: object
) -> Response:
    graph = agent.graph
    phrases = phrases or graph.languages.phrases()
    values |= {"phrase": phrases, "language": phrases.language, "direction": phrases.direction}
    page = render_template(f"web/{name}.html", title=graph.title, agent=agent.id, **values)
    return HTMLResponse(page, status)


def _phrases_for(request: Request, agent: LiveAgent) -> Phrases:
    browser = preferred(request.headers.get("accept-language", ""))
    return agent.graph.languages.phrases(request.query_params.get("language", ""), *browser)


@router.api_route("/", methods=["GET", "HEAD"])
async def chat_page(request: Request, service: TheService) -> Response:
    return _page("chat", service.agent, phrases=_phrases_for(request, service.agent))


@router.get("/api/phrases")
async def page_phrases(request: Request, service: TheService) -> Response:
    """For `?language=`, else the browser's. A phrase that is not listed is said as it is, in English."""
    own = _phrases_for(request, service.agent)
    return json_response({"language": own.language, "direction": own.direction, "phrases": own.by_english})


@router.get("/studio")
async def studio_page(request: Request, service: TheService, is_operator: IsOperator) -> Response:
    if not is_operator:
        return _page("sign_in", service.agent, 401)
    return _page("studio", service.agent, is_private=not request.app.state.access.is_public)


@router.get("/embed.js")
async def embedding_script(request: Request) -> Response:
    return await static_files.get_response("embed.js", request.scope)
