"""The author's own tries."""

from fastapi import APIRouter, Response

from autograms_sheet.server import schemas
from autograms_sheet.server.routes.sessions import answer
from autograms_sheet.server.service import TheService

router = APIRouter()


@router.post("/sessions")
async def try_the_agent(service: TheService, idempotency_key: schemas.IdempotencyKey = None) -> Response:
    receipt = schemas.receipt_without_session(service.agent.id, idempotency_key, True, "try")
    return await answer(
        service, lambda on_event: service.web.start("studio", receipt, on_event, True), True, True
    )


@router.post("/sessions/{session}/wake", status_code=204)
async def wake_a_try(service: TheService, name: schemas.SessionName, skips: bool = False) -> None:
    """Fires its timer if that is due or, with `skips`, moves its clock on to then."""
    await service.turns.take(service.scheduler.wake_try(name, skips=skips))
