"""The web chat, the studio's page, and the files that they load."""

from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from autograms_sheet.channels.formatting import formatter_for, picture_address
from autograms_sheet.channels.refusal import Refusal
from autograms_sheet.engine.dialogue.filled_in import link_of
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.pictures import PICTURE_TYPES, picture_file, picture_name
from autograms_sheet.phrases import Phrases
from autograms_sheet.phrases.catalogue import english_phrases
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.server.access import IsOperator, phrases_for
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.routes.studio.screens import SCREENS
from autograms_sheet.server.service import TheService
from autograms_sheet.server.theme import style_sheet, text_on
from autograms_sheet.store.receipts import digest
from autograms_sheet.util.resources import TEMPLATES, render_template

_OWN_COLOUR = "#0f766e"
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
    values |= {"title": phrases(graph.title), "agent": agent.id}
    page = render_template(f"web/{name}.html", **{"link": ""} | values)
    return HTMLResponse(page, status)


def _picture(graph: Graph, name: str) -> Path | None:
    with suppress(ValueError):
        return picture_file(graph, name) if name in formatter_for(graph).pictures else None
    return None


@router.api_route("/", methods=["GET", "HEAD"])
async def chat_page(request: Request, service: TheService) -> Response:
    agent, query = service.agent, request.query_params
    # The page remembers a conversation for each link. What a mailing adds to an address makes no new one.
    given = link_of(agent.graph, query)
    filled = query.get("invite", sorted(given.values.items()) if given else None)
    link, named = "" if filled is None else digest(filled), picture_name(agent.graph.settings.logo)
    logo = picture_address(named) if _picture(agent.graph, named) else "static/icon.svg"
    phrases = phrases_for(request)
    return _page("chat", agent, phrases=phrases, link=link, is_personal="invite" in query, logo=logo)


@router.get("/theme.css")
async def theme(service: TheService) -> Response:
    colour = service.agent.graph.settings.colour
    return Response(colour and style_sheet(colour), media_type="text/css")


@router.get("/pictures/{name:path}")
async def picture(request: Request, service: TheService, name: str) -> Response:
    if not (path := _picture(service.agent.graph, name)):
        raise Refusal(404, "no_such_picture", "The sheet shows no such picture.")
    response = static_files.file_response(path, path.stat(), request.scope)
    response.headers["Content-Type"] = PICTURE_TYPES[Path(name).suffix.lower()]
    return response


@router.get("/api/phrases")
async def page_phrases(request: Request, service: TheService) -> Response:
    """For `?language=`, else the browser's. A phrase that is not listed is said as it is, in English."""
    own = phrases_for(request)
    # The sheet's own messages are translated as phrases are, and are not for everyone to list.
    listed = {english: text for english, text in own.by_english.items() if english in english_phrases()}
    return json_response({"language": own.language, "direction": own.direction, "phrases": listed})


@router.get("/studio")
async def studio_page(request: Request, service: TheService, is_operator: IsOperator) -> Response:
    if not is_operator:
        return _page("sign_in", service.agent, 401)
    return _page("studio", service.agent, screens=SCREENS, is_private=not request.app.state.access.is_public)


@router.get("/embed.js")
async def embedding_script(request: Request, service: TheService) -> Response:
    colour, phrases = service.agent.graph.settings.colour or _OWN_COLOUR, phrases_for(request)
    script = render_template("web/embed.js", phrase=phrases, colour=colour, on_colour=text_on(colour))
    return Response(script, media_type="text/javascript")
