"""The list of conversations, and one of them in full."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection

from autograms_sheet.language.data import as_json
from autograms_sheet.runtime.result import Json
from autograms_sheet.server import schemas
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.store import reports
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.sessions import status_of

router = APIRouter()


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
