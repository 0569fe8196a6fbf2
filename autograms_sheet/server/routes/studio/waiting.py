"""Conversations that are with a person."""

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.store import reports

_MOST_LISTED = 200

router = APIRouter()


def badge(connection: Connection, agent: str) -> int:
    return len(reports.waiting(connection, agent, _MOST_LISTED))


@router.get("/waiting")
async def waiting(service: TheService) -> Response:
    listed = await service.store.read(lambda c: reports.waiting(c, service.agent.id, _MOST_LISTED))
    return json_response({"conversations": listed})
