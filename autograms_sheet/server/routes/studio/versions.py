"""The Versions screen: each save with its changes and figures, going back, drafts, trials and replay."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from autograms_sheet.channels.refusal import Refusal, refusal_for
from autograms_sheet.engine.events import Entered, Noted
from autograms_sheet.graph.labels import row_label
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError
from autograms_sheet.replay import run
from autograms_sheet.replay.conversation import Finding
from autograms_sheet.replay.past import Past
from autograms_sheet.runtime.conversation import new_name
from autograms_sheet.runtime.result import Json, buttons_for
from autograms_sheet.runtime.saves import changes_between, download_of
from autograms_sheet.runtime.trial import NOT_CALLED, Trial
from autograms_sheet.server.index_keeper import catch_up
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import Service, TheService
from autograms_sheet.store.totals import STANDINGS, sheet_figures

REPLAYED = 500
_LISTED = 20
_MOST_CELLS = 200
_LONGEST_TEXT = 1000
_TRIALS_KEPT = 10
_SECONDS_BETWEEN_REPORTS = 0.1

Number = Annotated[int, Path(ge=1, lt=2**31)]

router = APIRouter(prefix="/versions")


@router.get("")
async def versions(
    service: TheService, before: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Response:
    publisher, agent = service.publisher, service.agent.id

    def read(connection: Connection) -> list[Json]:
        figures, listed = sheet_figures(connection, agent), []
        for save in publisher.sheets.listed(connection, _LISTED, before):
            counted = figures[save.number]
            listed.append(
                {"number": save.number, "saved": save.saved, "is_kept": bool(save.is_kept)}
                | {"tabs": [name.lstrip(":") for name in json.loads(save.changed_tabs)]}
                | {name: counted[name] for name in ("finished", "left", "misunderstood")}
                | {"begun": sum(counted[each] for each in STANDINGS)}
                | {"there": counted["talking"] + counted["with a person"]}
            )
        return listed

    await catch_up(service.store)
    live = publisher.live
    return json_response(
        {
            "versions": await service.store.read(read),
            "live": live.version.number if live and publisher.can_choose else publisher.file,
            "kept_tables": list(live.version.tables) if live else [],
            "file": publisher.file,
            "uses_drafts": bool(live and live.uses_drafts),
            "can_choose": publisher.can_choose,
            "replayed": REPLAYED,
        }
    )


@router.get("/{number}/changes")
async def changes(service: TheService, number: Number) -> Response:
    """From the save before it."""
    publisher = service.publisher
    after, before = await publisher.books(number), await publisher.books(number - 1)
    [save] = await service.store.read(lambda connection: publisher.sheets.listed(connection, 1, number + 1))
    found = changes_between(before, after, json.loads(save.changed_tabs))
    cells = await asyncio.to_thread(lambda: list(islice(found, _MOST_CELLS + 1)))
    shown = [
        {"cell": str(each.address), "header": each.header[:_LONGEST_TEXT], "is_removed": each.is_removed}
        | {"before": each.before[:_LONGEST_TEXT], "after": each.after[:_LONGEST_TEXT]}
        for each in cells[:_MOST_CELLS]
    ]
    return json_response({"cells": shown, "has_more": len(cells) > _MOST_CELLS})


@router.get("/{number}/workbook")
async def workbook(service: TheService, number: Number) -> Response:
    ending, data = await asyncio.to_thread(download_of, await service.publisher.books(number))
    ending = ending if ending[1:].isalnum() and ending.isascii() else ""
    headers = {"Content-Disposition": f'attachment; filename="version {number}{ending}"'}
    return Response(data, 200, headers, "application/octet-stream")


@router.delete("/{number}/workbook", status_code=204)
async def discard(service: TheService, number: Number) -> None:
    if number == service.publisher.file:
        raise Refusal(409, "in_use", f"Version {number} is what your file holds, so it cannot be deleted.")
    await asyncio.to_thread(service.publisher.sheets.discard, number)


@router.post("/{number}/live", status_code=204)
async def make_live(service: TheService, number: Number) -> None:
    await service.make_live(number)


@router.post("/drafts", status_code=204)
async def use_drafts(service: TheService, is_on: Annotated[bool, Body(embed=True)]) -> None:
    await asyncio.to_thread(service.publisher.sheets.use_drafts, is_on)
    await service.follow()


async def _graph_of(service: Service, number: int) -> Graph:
    """As it would be if it were made live."""
    return await service.publisher.graph_of(await service.publisher.version_for(number))


async def _trial_turn(trial: Trial, name: str, message: str | None) -> Response:
    outcome = await trial.take(message)
    state, events = outcome.state, outcome.events
    return json_response(
        {
            "trial": name,
            "reply": state.reply,
            "done": state.done,
            "buttons": buttons_for(trial.interpreter, state),
            "go_on": "Give back to the agent"
            if state.with_person
            else "Skip the wait"
            if state.timer
            else "",
            "rows": list(dict.fromkeys(row_label(each.node) for each in events if isinstance(each, Entered))),
            "notes": [each.text for each in events if isinstance(each, Noted) and NOT_CALLED in each.text],
        }
    )


@router.post("/{number}/trials")
async def begin_trial(service: TheService, number: Number) -> Response:
    trial = await Trial.of(service.agent.interpreter, await _graph_of(service, number))
    service.trials[name := new_name()] = trial
    if len(service.trials) > _TRIALS_KEPT:
        del service.trials[next(iter(service.trials))]
    return await _trial_turn(trial, name, None)


@router.post("/trials/{name}")
async def go_on(
    service: TheService, name: str, message: Annotated[str | None, Body(embed=True)] = None
) -> Response:
    if name not in service.trials:
        raise Refusal(404, "no_such_trial", "This server no longer has that trial. Press Start over.")
    return await _trial_turn(service.trials[name], name, message)


def _shown(graph: Graph, finding: Finding) -> Json:
    before, after = (
        (run.row_in_words(graph, row) for row in finding.change) if finding.change else (None, None)
    )
    return {
        "session": finding.session,
        "message": finding.message and finding.message[:_LONGEST_TEXT],
        "when": run.what_came(finding),
        "before": before,
        "after": after,
        "reason": finding.reason,
        "fails": finding.has_failed,
        "place": str(finding.cell or (finding.row and run.row_in_words(graph, finding.row))),
    }


async def _replaying(service: Service, graph: Graph) -> AsyncIterator[Json]:
    past = await asyncio.to_thread(Past, service.store.database, graph)
    past.agent = service.agent.id
    ids = await asyncio.to_thread(past.newest, REPLAYED)
    findings, done, reported = [], 0, 0.0
    async for finding in run.replay(past, ids, graph, service.agent.interpreter.models.beside(graph)):
        findings += [finding] if finding else []
        done += 1
        if time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            yield {"done": done, "total": len(ids)}
    findings.sort(key=lambda each: (not each.has_failed, not each.change))
    headline = run.headline(done, findings, is_all=len(ids) < REPLAYED)
    yield {"headline": headline, "findings": [_shown(graph, each) for each in findings]}


@router.post("/{number}/replay")
async def replay(service: TheService, number: Number) -> Response:
    """A line of JSON for each step of progress, and then one for the result. It stops if the page is left."""
    graph = await _graph_of(service, number)

    async def lines() -> AsyncIterator[str]:
        line: dict[str, Any]
        try:
            async for line in _replaying(service, graph):
                yield f"{json.dumps(line)}\n"
        except AutogramsError as error:
            yield f"{json.dumps(refusal_for(error, True).body)}\n"

    return StreamingResponse(lines(), 200, {"X-Accel-Buffering": "no"}, "application/x-ndjson")
