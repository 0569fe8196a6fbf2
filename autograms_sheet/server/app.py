"""Puts the routes, the pages and the work done in the background together."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import NoReturn

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from autograms_sheet.channels.protocol import Adapter
from autograms_sheet.channels.refusal import Refusal, log, refusal_for
from autograms_sheet.problems import AutogramsError, StoreError, counted
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.runtime.under_way import Cancelled
from autograms_sheet.server.access import Access, Gate
from autograms_sheet.server.index_keeper import keep_indexing
from autograms_sheet.server.notifying import Notifier
from autograms_sheet.server.responses import refusal_response
from autograms_sheet.server.results import Results
from autograms_sheet.server.routes import channels, files, openai, pages, sessions, studio
from autograms_sheet.server.service import Service, TheService
from autograms_sheet.store.deleting import expire

SECONDS_TO_FINISH = 20
_SECONDS_BETWEEN_EXPIRIES = 3600
# Cells and tools wait on threads. With the default handful, a few runaway cells would hold up all the rest.
_THREADS = 200

health = APIRouter(tags=["health"])


@health.get("/healthz")
async def check_health(service: TheService) -> dict[str, str]:
    """503 while a turn could not be saved."""
    await service.store.check_writable()
    return {"status": "ok"}


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
        message = f"{'; '.join(faults)}. Send JSON, with Content-Type: application/json."
        error = Refusal(422, "bad_request", ascii(message)[1:-1])
    elif isinstance(error, HTTPException):
        error = Refusal(error.status_code, "bad_request", f"{error.detail}. /openapi.json describes the API.")
    return refusal_response(refusal_for(error, request.scope["is_operator"]))


async def _keep_expiring(service: Service, days: float) -> NoReturn:
    while True:
        try:
            if deleted := await asyncio.to_thread(expire, service.store.database, days, service.agent.id):
                log.info("Deleted %s.", counted(deleted, "old conversation"))
        except StoreError as error:
            log.error("%s", error)
        await asyncio.sleep(_SECONDS_BETWEEN_EXPIRIES)


@asynccontextmanager
async def _lifespan(
    reloader: Reloader, keep_days: float | None, adapters: Sequence[Adapter], app: FastAPI
) -> AsyncIterator[None]:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    service = app.state.service = Service(reloader, adapters, app.state.access.messages_a_minute)
    service.store.share()
    await service.follow()
    chores = [asyncio.create_task(service.watch_sheet())]
    chores.append(asyncio.create_task(keep_indexing(service.store)))
    chores.append(asyncio.create_task(service.scheduler.run()))
    notifier, results = app.state.notifier, app.state.results
    chores += map(asyncio.create_task, (notifier.announce(service), notifier.send(service)))
    if results:
        chores.append(asyncio.create_task(results.keep(service)))
    if keep_days is not None:
        chores.append(asyncio.create_task(_keep_expiring(service, keep_days)))
    for channel in service.channels.values():
        channel.open()
    yield
    for channel in service.channels.values():
        channel.stop_hearing()
    for chore in chores:
        chore.cancel()
    await service.publisher.note_serving(False)
    await service.turns.finish(SECONDS_TO_FINISH)
    await asyncio.gather(*(channel.close() for channel in service.channels.values()))
    if results:
        await results.finish(service)


def create_app(
    reloader: Reloader,
    access: Access,
    keep_days: float | None = None,
    adapters: Sequence[Adapter] = (),
    notifier: Notifier | None = None,
    results: Results | None = None,
) -> FastAPI:
    app = FastAPI(
        title="autograms-sheet",
        version=version("autograms-sheet"),
        # FastAPI's own pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        # The Origin check already keeps other sites out, so a script need not name its content type.
        strict_content_type=False,
        lifespan=partial(_lifespan, reloader, keep_days, adapters),
        exception_handlers=dict.fromkeys(
            (Refusal, Cancelled, AutogramsError, RequestValidationError, HTTPException, Exception), _explain
        ),
    )
    app.state.access, app.state.notifier, app.state.results = access, notifier or Notifier(), results
    app.add_middleware(Gate, access=access)
    for router in (
        sessions.router,
        files.router,
        openai.router,
        channels.router,
        studio.router,
        pages.router,
        health,
    ):
        app.include_router(router)
    app.mount("/static", pages.static_files)
    return app
