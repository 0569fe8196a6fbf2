"""Where people leave."""

from functools import partial

from fastapi import APIRouter, Response

from autograms_sheet.server.index_keeper import catch_up
from autograms_sheet.server.responses import json_response
from autograms_sheet.server.service import TheService
from autograms_sheet.store.totals import drop_outs

router = APIRouter()


@router.get("/counts")
async def counts(service: TheService, with_tries: bool = False) -> Response:
    is_whole = await catch_up(service.store)
    found = await service.store.report(partial(drop_outs, agent=service.agent.id, with_tries=with_tries))
    return json_response(found | {"is_whole": is_whole})
