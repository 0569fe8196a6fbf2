"""Where WhatsApp and Twilio bring messages. A request proves itself by its signature alone."""

import time

from fastapi import APIRouter, Request, Response

from autograms_sheet.channels import protocol
from autograms_sheet.channels.refusal import Refusal, log
from autograms_sheet.server.service import Service, TheService

router = APIRouter(tags=["channels"])

_SECONDS_BETWEEN_WARNINGS = 60


async def _answer(name: str, request: Request, service: Service) -> Response:
    channel = service.channels.get(name)
    if channel is None or not isinstance(channel.adapter, protocol.Webhook):
        raise Refusal(404, "no_such_channel", f"This channel is off. Start with: serve --channel {name}")
    # Not `request.url`, which is decoded and so no longer what was signed.
    path, query = request.scope["raw_path"].decode("latin-1"), request.scope["query_string"].decode("latin-1")
    url = f"{request.scope['scheme']}://{request.headers.get('host', '')}{path}{'?' * bool(query)}{query}"
    try:
        received = channel.adapter.read(
            protocol.Request(request.method, url, dict(request.headers), await request.body())
        )
    except protocol.BadRequest as error:
        # Anybody can send these, so they must not fill the log.
        if time.monotonic() > channel.quiet_until:
            channel.quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("A request to /channels/%s was refused. %s", name, error.message)
        raise Refusal(error.status, "bad_request", error.message) from None
    await channel.receive(received)
    return Response(received.body, media_type=received.media_type)


@router.get("/channels/whatsapp")
async def verify_whatsapp(request: Request, service: TheService) -> Response:
    """Meta's check of the address."""
    return await _answer("whatsapp", request, service)


@router.post("/channels/whatsapp")
async def hear_whatsapp(request: Request, service: TheService) -> Response:
    return await _answer("whatsapp", request, service)


@router.post("/channels/sms")
async def hear_sms(request: Request, service: TheService) -> Response:
    return await _answer("sms", request, service)
