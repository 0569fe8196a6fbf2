"""Messages that could not be sent, timers that failed, and channels that are down."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from autograms_sheet.channels.refusal import Refusal
from autograms_sheet.runtime.result import Json
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.store import outbox, timers
from autograms_sheet.store.outages import read_outages
from autograms_sheet.store.sessions import MESSAGING

_MOST_LISTED = 200
# What has been due for this long is not being seen to.
_SECONDS_OF_NEGLECT = 120
_NOTHING_TO_TRY = "Nothing was tried again. It is out of date or already on its way, or they have opted out."

router = APIRouter()


class Chosen(BaseModel):
    """With neither a `message` nor a `session`, it is all of that kind."""

    kind: Literal["messages", "timers"]
    message: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    session: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None


def _channels(connection: Connection, agent: str) -> list[Json]:
    """Those that are down, or behind."""
    outages = read_outages(connection, agent)
    found: list[Json] = []
    for name in MESSAGING:
        if (outage := outages.get(name)) and outage.reason:
            found.append({"name": name, "since": outage.since, "reason": outage.reason})
        elif timers.any_due(connection, agent, [name], _SECONDS_OF_NEGLECT) or outbox.is_behind(
            connection, agent, name, _SECONDS_OF_NEGLECT
        ):
            found.append({"name": name, "since": None, "reason": None})
    return found


def badge(connection: Connection, agent: str) -> int:
    counts = (count(connection, agent, _MOST_LISTED) for count in (outbox.count_failed, timers.count_failing))
    return sum(counts) + len(_channels(connection, agent))


@router.get("/undelivered")
async def undelivered(service: TheService) -> Response:
    def read(connection: Connection, agent: str) -> Json:
        totals = outbox.totals(connection, agent)
        waiting = {name: each["waiting"] for name, each in totals.items()}
        return {
            "channels": [c | {"waiting": waiting.get(c["name"], 0)} for c in _channels(connection, agent)],
            "waiting": sum(waiting.values()),
            "failed": sum(each["failed"] for each in totals.values()),
            "messages": outbox.undelivered(connection, agent, _MOST_LISTED),
            "timers": timers.failing(connection, agent, _MOST_LISTED),
        }

    return json_response(await service.store.report(partial(read, agent=service.agent.id)))


@router.post("/undelivered/try-again", status_code=204)
async def try_again(service: TheService, chosen: Chosen) -> None:
    again = (
        partial(outbox.try_again, key=chosen.message)
        if chosen.kind == "messages"
        else partial(timers.try_again, name=chosen.session)
    )
    if not await service.store.change(partial(again, agent=service.agent.id)):
        raise Refusal(409, "nothing_to_try", _NOTHING_TO_TRY)


@router.post("/undelivered/dismiss", status_code=204)
async def dismiss(service: TheService, chosen: Chosen) -> None:
    drop = (
        partial(outbox.dismiss, key=chosen.message)
        if chosen.kind == "messages"
        else partial(timers.dismiss, name=chosen.session)
    )
    await service.store.change(partial(drop, agent=service.agent.id))
