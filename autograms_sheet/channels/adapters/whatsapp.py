"""WhatsApp, through Meta's Cloud API."""

import asyncio
import hmac
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl, quote

from autograms_sheet.channels.adapters.calls import Api, body_of, too_large, variable, web_address
from autograms_sheet.channels.adapters.options import picked, pressed
from autograms_sheet.channels.adapters.phones import phone_address
from autograms_sheet.channels.adapters.pictures import as_form_file
from autograms_sheet.channels.adapters.whatsapp_messages import button_kind, free_messages, template_messages
from autograms_sheet.channels.protocol import (
    BadRequest,
    Bounce,
    ChannelError,
    Incoming,
    Json,
    OptedOut,
    Outgoing,
    Received,
    Request,
    TryLater,
    Undeliverable,
    Webhook,
    WrongKey,
)
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.uploads import MAX_UPLOAD_BYTES, Upload

_VERSION = "v26.0"
_WHERE = "It is on your Meta app's page, under WhatsApp, API Setup."
# A minute short of 24 hours, since a message takes time to get there.
_WINDOW = 24 * 3600 - 60
# Stands for a person who hides their number behind a username.
_USER_ID = re.compile(r"[A-Z]{2}\.[A-Za-z0-9.]+")
_FILES = ("image", "document", "audio", "video")
_NOTICES = ("reaction", "system", "edit", "revoke")
_WINDOW_CLOSED = (
    "WhatsApp takes only an approved template when a person has not written for 24 hours. "
    "Have one approved with {{1}} in its text, and put its name in WHATSAPP_TEMPLATE."
)
_REASONS = {
    131026: "This number is not on WhatsApp, or cannot take this message.",
    131030: "Meta's test number writes only to the numbers listed under API Setup. Add this one there.",
    131047: _WINDOW_CLOSED,
    132000: "The template in WHATSAPP_TEMPLATE must have one variable, {{1}}, in its text, and no other.",
    132001: "No approved template has the name in WHATSAPP_TEMPLATE and the language in "
    "WHATSAPP_TEMPLATE_LANGUAGE. Check both in WhatsApp Manager.",
}
_KEY_CODES = {0, 3, 10, 190, *range(200, 300)}
_ACCOUNT_CODES = {368, 131031, 133010}
_PASSING_CODES = {1, 2, 4, 80007, 130429, 131000, 131016, 131048, 131056, 131057, 133004}


def _contact(person: str) -> str:
    """WhatsApp still knows many Mexican and Brazilian phones by their older numbers."""
    if _USER_ID.fullmatch(person):
        return person
    digits = re.sub(r"^521(?=\d{10}$)", "52", person.removeprefix("+"))
    return "+" + re.sub(r"^(55\d\d)(?=[6-9]\d{7}$)", r"\g<1>9", digits)


def _content(message: Json) -> Json | None:
    kind = message["type"]
    content = message.get(kind) or {}
    if kind == "text":
        return {"text": content["body"]}
    if kind == "interactive" and (reply := content.get("button_reply") or content.get("list_reply")):
        text, turn = pressed(reply["id"], reply["title"])
        return {"text": text, "answers": turn}
    if kind == "button":
        return {"text": content["text"]}
    if kind in _FILES:
        name = content.get("filename") or ("photo" if kind == "image" else "recording")
        return {"text": content.get("caption", ""), "file": {"id": content["id"], "name": name}}
    if kind == "location":
        return {"text": f"{content['latitude']}, {content['longitude']}"}
    return None if kind in _NOTICES else {"kind": "start" if kind == "request_welcome" else "unreadable"}


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode("utf-8", "replace"), expected.encode())


class WhatsApp(Webhook):
    name = "whatsapp"
    # Meta allows one message to a person every 6 seconds, but lends ahead, and says when it is enough.
    rate, contact_rate = 80, 1

    def __init__(self) -> None:
        token = variable("WHATSAPP_TOKEN", _WHERE)
        self._phone = variable(
            "WHATSAPP_PHONE_ID", f"It is the Phone number ID, not the number. {_WHERE}", r"\w+"
        )
        self._secret = variable(
            "WHATSAPP_APP_SECRET", "It is on your Meta app's page, under App settings, Basic."
        )
        self._verify = variable("WHATSAPP_VERIFY_TOKEN", "Make one up, and give Meta the same.", r".+")
        self._template = os.environ.get("WHATSAPP_TEMPLATE", "").strip()
        self._language = os.environ.get("WHATSAPP_TEMPLATE_LANGUAGE", "").strip().replace("-", "_") or "en"
        address = web_address("WHATSAPP_API_URL", "https://graph.facebook.com")
        headers, hosts = {"Authorization": f"Bearer {token}"}, ["facebook.com", "fbsbx.com"]
        self._api = Api("WhatsApp", address, [token, self._secret], headers, hosts)

    def _failure(self, error: Json) -> ChannelError:
        code = error.get("code", -1)
        details = error.get("error_data", {}).get("details") or error.get("message") or error.get("title", "")
        said = f"{_REASONS.get(code) or self._api.hidden(details)} (WhatsApp's error {code}.)"
        if code in _KEY_CODES:
            return WrongKey(
                "WhatsApp does not accept WHATSAPP_TOKEN. The one under API Setup soon expires: "
                f"make a lasting one for a system user. Meta says: {said}"
            )
        if code in _ACCOUNT_CODES:
            return WrongKey(f"This WhatsApp number cannot send. Look at it in WhatsApp Manager. {said}")
        if code in _PASSING_CODES:
            is_for_contact = code == 131056
            return TryLater(f"WhatsApp is busy. {said}", 6 if is_for_contact else None, is_for_contact)
        if code == 131050:
            return OptedOut("This person has told WhatsApp to stop your messages.")
        return Undeliverable(said)

    async def _call(self, method: str, path: str, **request: Any) -> Json:
        response = await self._api.call(method, f"{_VERSION}/{path}", **request)
        body = body_of(response)
        if response.is_success and body:
            return body
        if not isinstance(error := body.get("error"), dict):
            raise self._api.busy(response)
        failure = self._failure(error)
        is_passing = response.status_code == 429 or error.get("is_transient")
        raise self._api.busy(response) if is_passing and isinstance(failure, Undeliverable) else failure

    async def check(self) -> str:
        try:
            found = await self._call("GET", self._phone, params={"fields": "display_phone_number"})
        except Undeliverable:
            raise WrongKey(
                f"WHATSAPP_PHONE_ID is not the ID of a number that this token may use. {_WHERE}"
            ) from None
        return str(found.get("display_phone_number", ""))

    def address(self, written: str) -> str:
        return _contact(written if _USER_ID.fullmatch(written) else phone_address(written))

    def meant(self, text: str, buttons: Sequence[str]) -> str:
        return text if button_kind(buttons) else picked(text, buttons)

    def pieces(self, outgoing: Outgoing, graph: Graph) -> list[Json]:
        if outgoing.last_heard and time.time() - outgoing.last_heard < _WINDOW:
            return free_messages(outgoing, graph)
        messages = template_messages(outgoing, graph, self._template, self._language)
        return messages if self._template or not messages else [{"undeliverable": _WINDOW_CLOSED}]

    async def send(self, contact: str, piece: Json) -> str:
        if "undeliverable" in piece:
            raise Undeliverable(piece["undeliverable"])
        message = {"messaging_product": "whatsapp", "recipient_type": "individual", **piece}
        message["recipient" if _USER_ID.fullmatch(contact) else "to"] = contact
        if picture := message.pop("picture", None):
            file = await asyncio.to_thread(as_form_file, picture)
            form = {"messaging_product": "whatsapp", "type": file[2]}
            media = await self._call("POST", f"{self._phone}/media", data=form, files={"file": file})
            message["image"] = piece["image"] | {"id": media["id"]}
        return str((await self._call("POST", f"{self._phone}/messages", json=message))["messages"][0]["id"])

    async def download(self, file: Json) -> Upload:
        media = await self._call("GET", quote(file["id"], safe=""))
        if int(media.get("file_size", 0)) > MAX_UPLOAD_BYTES:
            return too_large(file["name"])
        return await self._api.download(media["url"], file["name"])

    def read(self, request: Request) -> Received:
        if request.method == "GET":
            asked = dict(parse_qsl(request.url.partition("?")[2]))
            if asked.get("hub.mode") != "subscribe" or not _same(
                asked.get("hub.verify_token", ""), self._verify
            ):
                raise BadRequest("The verify token given to Meta must be the same as WHATSAPP_VERIFY_TOKEN.")
            return Received(body=asked.get("hub.challenge", ""))
        expected = "sha256=" + hmac.digest(self._secret.encode(), request.body, "sha256").hex()
        if not _same(request.headers.get("x-hub-signature-256", ""), expected):
            raise BadRequest(
                "This request is not signed by Meta. If Meta did send it, check WHATSAPP_APP_SECRET."
            )
        try:
            return Received(list(self._updates(json.loads(request.body))))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadRequest("This is not a WhatsApp notification.", 400) from None

    def _updates(self, body: Json) -> Iterator[Incoming | Bounce]:
        for value in (change["value"] for entry in body["entry"] for change in entry.get("changes", ())):
            # One app hears of all the business's numbers.
            if value.get("metadata", {}).get("phone_number_id") != self._phone:
                continue
            for message in value.get("messages", ()):
                if "group_id" not in message and (content := _content(message)):
                    contact, at = (
                        _contact(message.get("from") or message["from_user_id"]),
                        int(message["timestamp"]),
                    )
                    yield Incoming(self.name, contact, message["id"], at, sent_at=at, **content)
            for status in value.get("statuses", ()):
                if status["status"] == "failed":
                    contact = _contact(status.get("recipient_id") or status["recipient_user_id"])
                    yield Bounce(
                        self.name, contact, status["id"], self._failure((status.get("errors") or [{}])[0])
                    )

    async def close(self) -> None:
        await self._api.close()
