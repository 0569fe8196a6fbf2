"""Slack's direct messages, by Socket Mode."""

import asyncio
import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from autograms_sheet.channels.adapters.calls import Api, body_of, variable, wait_asked, web_address
from autograms_sheet.channels.adapters.listening import for_ever, is_stored, read_or_skip
from autograms_sheet.channels.adapters.options import picked
from autograms_sheet.channels.adapters.pictures import as_form_file
from autograms_sheet.channels.adapters.slack_messages import (
    can_be_buttons,
    messages_of,
    updates_of,
    with_choice,
)
from autograms_sheet.channels.protocol import (
    ChannelError,
    Json,
    Listener,
    Outgoing,
    Receive,
    TryLater,
    Undeliverable,
    WrongKey,
)
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.uploads import Upload
from autograms_sheet.util.tls import tls_context

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

_BOT, _APP = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"
_WHERE = {
    _BOT: "It begins with xoxb-, and is on your Slack app's page, under OAuth & Permissions.",
    _APP: "It begins with xapp-, and is on your Slack app's page, under Basic Information, App-Level Tokens.",
}
_KEY_ERRORS = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
_KEY_ERRORS |= {"not_allowed_token_type"}
_PASSING = {
    "ratelimited",
    "rate_limited",
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
}
_NOBODY = "Slack has no active member with this ID."
_REASONS = dict.fromkeys(("channel_not_found", "user_not_found", "user_disabled"), _NOBODY) | {
    "messages_tab_disabled": "Switch on the Messages Tab on your Slack app's page, under App Home."
}
# The library logs the socket's address, which holds a ticket, and every frame. This logger leads nowhere.
_SILENT = logging.Logger("websockets", logging.CRITICAL)


class Slack(Listener):
    name = "slack"
    rate, contact_rate = 5, 1

    def __init__(self) -> None:
        if not find_spec("websockets"):
            raise WrongKey(
                'Slack needs an extra. In the folder of autograms-sheet, run: pip install ".[slack]"'
            )
        self._tokens = {name: variable(name, where) for name, where in _WHERE.items()}
        address = web_address("SLACK_API_URL", "https://slack.com/api")
        self._api = Api("Slack", address, [*self._tokens.values()], self._bearer(_BOT), ["slack.com"])
        self._tidying: set[asyncio.Task[None]] = set()

    def _bearer(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._tokens[key]}"}

    async def _call(self, method: str, key: str = _BOT, **request: Any) -> Json:
        response = await self._api.call("POST", method, self._bearer(key), **request)
        body = body_of(response)
        if body.get("ok"):
            return body
        error = self._api.hidden(body.get("error", ""))
        if not (error and response.is_success):
            raise self._api.busy(response)
        if error in _PASSING:
            raise TryLater(f"Slack is busy ({error}).", wait_asked(response))
        if error in _KEY_ERRORS:
            raise WrongKey(f"Slack does not accept {key} ({error}). {_WHERE[key]}")
        if error == "missing_scope":
            # Without leave to send pictures, text can still go.
            kind = WrongKey if method in ("chat.postMessage", "apps.connections.open") else Undeliverable
            raise kind(
                f"{key} lacks the scope {body.get('needed')}. Add it, and install the Slack app again."
            )
        raise Undeliverable(_REASONS.get(error, f"Slack refused: {error}."))

    async def check(self) -> str:
        found = await self._call("auth.test")
        await self._call("apps.connections.open", _APP)
        return f"@{found.get('user')} in {found.get('team')}"

    def address(self, written: str) -> str:
        if not re.fullmatch("[UW][A-Z0-9]{2,30}", written := written.strip()):
            raise Undeliverable(
                f'"{written}" is not a Slack member ID. In their profile, choose Copy member ID.'
            )
        return written

    def meant(self, text: str, buttons: Sequence[str]) -> str:
        return text if can_be_buttons(buttons) else picked(text, buttons)

    def pieces(self, outgoing: Outgoing, graph: Graph) -> list[Json]:
        return messages_of(outgoing, graph)

    async def send(self, contact: str, piece: Json) -> str:
        if "picture" not in piece:
            return str((await self._call("chat.postMessage", json={"channel": contact, **piece}))["ts"])
        name, data, _ = await asyncio.to_thread(as_form_file, piece["picture"])
        channel = (await self._call("conversations.open", data={"users": contact}))["channel"]["id"]
        asked = {"filename": name, "length": len(data), "alt_txt": piece["description"][:500]}
        place = await self._call("files.getUploadURLExternal", data=asked)
        await self._api.upload(place["upload_url"], data)
        files = json.dumps([{"id": place["file_id"]}])
        await self._call("files.completeUploadExternal", data={"files": files, "channel_id": channel})
        return str(place["file_id"])

    async def download(self, file: Json) -> Upload:
        upload = await self._api.download(file["url"], file["name"])
        # What Slack gives, with status 200, to an app that may not read files.
        if upload.data[:15].lower() == b"<!doctype html>" and b"slack" in upload.data[:5000].lower():
            raise Undeliverable(
                f"{_BOT} lacks the scope files:read. Add it, and install the Slack app again."
            )
        return upload

    async def _take(self, socket: "ClientConnection", envelope: Json, receive: Receive) -> None:
        payload = envelope.get("payload", {})
        updates = read_or_skip(updates_of, payload)
        for update in updates:
            if not await is_stored(receive, update):
                return  # Slack sends again what is not acknowledged.
        await socket.send(json.dumps({"envelope_id": envelope["envelope_id"]}))
        if updates and "message" in payload:
            self._tidying.add(task := asyncio.create_task(self._show_choice(payload, updates[0].text)))
            task.add_done_callback(self._tidying.discard)

    async def _show_choice(self, payload: Json, label: str) -> None:
        with suppress(ChannelError):
            await self._call("chat.update", json=with_choice(payload, label))

    async def _connection(self, receive: Receive) -> None:
        from websockets.asyncio.client import connect
        from websockets.exceptions import WebSocketException

        address = (await self._call("apps.connections.open", _APP))["url"]
        try:
            tls = tls_context() if address.startswith("wss:") else None
            async with connect(address, ssl=tls, logger=_SILENT, close_timeout=2) as socket:
                async for frame in socket:
                    envelope = json.loads(frame)
                    if envelope.get("reason") == "link_disabled":
                        raise WrongKey("Socket Mode is off. Switch it on, on your Slack app's page.")
                    if envelope.get("reason") in ("warning", "refresh_requested"):
                        return  # Slack asks for a new connection every few hours.
                    if "envelope_id" in envelope:
                        await self._take(socket, envelope, receive)
        except (OSError, WebSocketException, json.JSONDecodeError) as error:
            raise TryLater(f"The connection to Slack broke ({type(error).__name__}).") from None
        raise TryLater("Slack closed the connection.")

    async def listen(self, receive: Receive) -> None:
        await for_ever(partial(self._connection, receive))

    async def close(self) -> None:
        await asyncio.gather(*self._tidying)
        await self._api.close()
