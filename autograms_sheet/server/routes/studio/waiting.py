"""Conversations that are with a person."""

import time

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from autograms_sheet.runtime.result import Json
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.store import unanswered
from autograms_sheet.store.search import summaries

_MOST_LISTED = 50
_MOST_COUNTED = 999

router = APIRouter()


def badge(connection: Connection, agent: str) -> int:
    return unanswered.count(connection, agent, _MOST_COUNTED)


@router.get("/waiting")
async def waiting(request: Request, service: TheService) -> Response:
    """First those who need an answer, the longest wait at the top. `waited` is in seconds."""

    def read(connection: Connection) -> Json:
        agent, now = service.agent.id, time.time()
        since = dict(unanswered.waits(connection, agent, _MOST_LISTED + 1))
        ids = [*since]
        if room := _MOST_LISTED + 1 - len(ids):
            ids += unanswered.answered(connection, agent, room)
        listed = summaries(connection, ids[:_MOST_LISTED], now)
        for each in listed:
            each["waited"] = max(now - since[each["id"]], 0) if each["id"] in since else None
        return {"conversations": listed, "has_more": len(ids) > _MOST_LISTED}

    recipient = request.app.state.notifier.recipient
    return json_response(await service.store.read(read) | {"notifies": recipient and recipient.name})
