"""Sending a file in answer to a question, and fetching it again."""

from functools import partial
from hashlib import sha256
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from autograms_sheet.channels.refusal import Refusal
from autograms_sheet.language.uploads import SHOWABLE, Upload
from autograms_sheet.server import schemas
from autograms_sheet.server.access import IsOperator
from autograms_sheet.server.routes.sessions import answer
from autograms_sheet.server.schemas import IdempotencyKey, SessionName
from autograms_sheet.server.service import TheService

router = APIRouter(prefix="/api/sessions/{session}/files", tags=["sessions"], responses=schemas.FAILURES)


@router.post("", response_model=schemas.Turn, responses=schemas.EVENT_STREAM)
async def send_file(
    request: Request,
    service: TheService,
    is_operator: IsOperator,
    session: SessionName,
    name: Annotated[str, Query(max_length=1000)],
    turn: int | None = None,
    stream: bool = False,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """The body is the file itself. It takes a turn, as a message does."""
    # Before the body, so that a stranger cannot make the server hold one.
    await service.store.read(partial(service.web.find, name=session, is_operator=is_operator))
    upload = Upload(name, await request.body())
    receipt = schemas.receipt_in(session, idempotency_key, "file", sha256(upload.data).hexdigest())
    send = partial(service.web.send, session, upload, turn, receipt)
    return await answer(service, lambda on_event: send(on_event, is_operator), stream, is_operator)


@router.get("/{name}", response_class=Response)
async def read_file(
    service: TheService, is_operator: IsOperator, session: SessionName, name: str
) -> Response:
    """Anything but a picture is a download, so that it never runs as one of this site's pages."""
    stored = await service.store.read(partial(service.web.find, name=session, is_operator=is_operator))
    file = stored.state.files.get(name)
    if not (file and (data := await service.agent.interpreter.files.read(file.digest))):
        raise Refusal(404, "no_such_file", "This conversation has no such file.")
    is_shown = file.media_type in SHOWABLE
    how = f"{'inline' if is_shown else 'attachment'}; filename*=UTF-8''{quote(name)}"
    media_type = file.media_type if is_shown else "application/octet-stream"
    return Response(data, 200, {"Content-Disposition": how}, media_type)
