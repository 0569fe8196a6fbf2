"""The list of conversations, and one of them in full."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import FiniteFloat
from sqlalchemy import Connection

from autograms_sheet.channels.refusal import no_such_session
from autograms_sheet.language.data import as_json
from autograms_sheet.runtime.result import Json
from autograms_sheet.server import schemas
from autograms_sheet.server.index_keeper import catch_up
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.store import reports, search
from autograms_sheet.store.contacts import contact_of
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.totals import conversations_elsewhere

_PAGE = 50
_LONGEST_QUERY = 200

router = APIRouter()


@router.get("/sessions")
async def conversations(
    service: TheService,
    q: Annotated[str, Query(max_length=_LONGEST_QUERY)] = "",
    status: str = "",
    row: str = "",
    via: str = "",
    since: FiniteFloat | None = None,
    until: FiniteFloat | None = None,
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    """`older` is the `before` of the next page, if there is one."""

    def read(connection: Connection) -> Json:
        agent, filters = service.agent.id, search.Filters(q, status, row, via, since, until)
        found = search.find(connection, agent, filters, before, _PAGE + 1)
        return {
            "conversations": search.summaries(connection, found[:_PAGE], time.time(), q),
            "older": found[_PAGE - 1] if found[_PAGE:] else None,
            "elsewhere": conversations_elsewhere(connection, agent),
        }

    is_whole = await catch_up(service.store)
    return json_response(await service.store.report(read) | {"is_whole": is_whole})


@router.get("/sessions/{session}")
async def conversation(service: TheService, name: schemas.SessionName) -> Response:
    def shown(message: reports.Message) -> Json:
        fields = message._asdict()
        html = service.web.html(fields.pop("parts"))
        return fields | html

    def read(connection: Connection) -> Json:
        stored = service.web.find(connection, name)
        state = stored.state
        if not (summary := search.summaries(connection, [stored.id], time.time())):
            raise no_such_session()
        contact = contact_of(connection, stored.id)
        return summary[0] | {
            "contact": contact and contact.address,
            "edits": digest(state.edits) if state.edits else None,
            "variables": as_json(state.public_variables()),
            "messages": [shown(message) for message in reports.messages(connection, stored.id)],
            "files": list(state.files),
            "turns": reports.steps_by_turn(connection, stored.id),
        }

    return json_response(await service.store.read(read))
