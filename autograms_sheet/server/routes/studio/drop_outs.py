"""Where people leave."""

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from autograms_sheet.runtime.result import Json
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.store import reports

router = APIRouter()


@router.get("/counts")
async def counts(service: TheService, with_tries: bool = True) -> Response:
    def read(connection: Connection) -> Json:
        agent = service.agent.id
        return {
            "statuses": reports.agents(connection, with_tries=with_tries).get(agent, {}),
            "rows": reports.row_counts(connection, agent, with_tries=with_tries),
        }

    return json_response(await service.store.report(read))
