"""Text messages, through Twilio."""

import hmac
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import parse_qsl

from autograms_sheet.channels.adapters.calls import Api, body_of, variable, web_address
from autograms_sheet.channels.adapters.options import picked, with_options
from autograms_sheet.channels.adapters.phones import phone_address
from autograms_sheet.channels.adapters.pictures import can_send
from autograms_sheet.channels.formatting import picture_address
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
    Undeliverable,
    Webhook,
    WrongKey,
)
from autograms_sheet.channels.rich_text import Picture, rich_texts, utf16_length
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.uploads import Upload

Form = Sequence[tuple[str, str]]

_WHERE = "Copy it from Account Info, on the first page of Twilio's console."
_PATH = "/channels/sms"
_LONGEST = 1600
# Twilio sends pictures only within these countries. Elsewhere they go as links.
_MMS_COUNTRIES = ("+1", "+61")
_WRONG_SENDER = "TWILIO_FROM is not a number of this Twilio account that can text this person."
_REASONS = {
    "11200": "Twilio could not fetch a picture. Serve with --allow-host and your public address's name.",
    "21211": "This is not a phone number that can be texted.",
    "21212": _WRONG_SENDER,
    "21408": "Twilio may not text this country. Allow it in the console, under Messaging, Geo permissions.",
    "21606": _WRONG_SENDER,
    "21608": "A trial Twilio account texts only verified numbers. Verify this one, or upgrade the account.",
    "21614": "This is not a mobile number.",
    "21659": _WRONG_SENDER,
    "30003": "This phone is switched off, or out of reach.",
    "30005": "This number is not in use.",
    "30006": "This number is a landline, or cannot take texts.",
    "30007": "The phone company took this text for spam.",
    "30032": "TWILIO_FROM is a toll-free number that is not verified. Verify it in Twilio's console.",
    "30034": "TWILIO_FROM is not registered for texts to the US. Register it for A2P 10DLC with Twilio.",
}


def signature(token: str, url: str, form: Form) -> str:
    signed = url + "".join(name + value for name, value in sorted(set(form)))
    return b64encode(hmac.digest(token.encode(), signed.encode("utf-8", "replace"), "sha1")).decode()


def _failure(code: str, said: str) -> ChannelError:
    if code == "21610":
        return OptedOut("This person has texted STOP. Only they can undo that, by texting START.")
    return Undeliverable(f"{_REASONS.get(code, said)} (Twilio's error {code or 'has no number'}.)")


class Sms(Webhook):
    name = "sms"
    # Twilio queues what a number cannot send at once.
    rate, contact_rate = 10, 1

    def __init__(self) -> None:
        account = variable("TWILIO_ACCOUNT_SID", f"It begins with AC. {_WHERE}", r"AC\w+")
        self._token = variable("TWILIO_AUTH_TOKEN", _WHERE)
        sender = variable("TWILIO_FROM", "It is your Twilio number, such as +15017122661.", r"\+?[\w ().-]+")
        self._sender = re.sub(r"[ ().-]", "", sender) if sender.startswith("+") else sender
        self._account = f"2010-04-01/Accounts/{account}"
        self._given = self._site = web_address("TWILIO_WEBHOOK_URL").partition(_PATH)[0]
        login = b64encode(f"{account}:{self._token}".encode()).decode()
        address = web_address("TWILIO_API_URL", "https://api.twilio.com")
        headers = {"Authorization": f"Basic {login}"}
        self._api = Api("Twilio", address, [self._token, login], headers, ["twilio.com"])

    async def _call(self, method: str, path: str, form: Json | None = None) -> Json:
        response = await self._api.call(method, f"{self._account}{path}.json", data=form)
        body, status = body_of(response), response.status_code
        if response.is_success and "sid" in body:
            return body
        if status in (401, 404):
            raise WrongKey(f"Twilio does not accept TWILIO_ACCOUNT_SID with TWILIO_AUTH_TOKEN. {_WHERE}")
        if status == 429 or status >= 500 or "code" not in body:
            raise self._api.busy(response)
        raise _failure(str(body["code"]), self._api.hidden(body.get("message", "")))

    async def check(self) -> str:
        if (status := (await self._call("GET", "")).get("status", "active")) != "active":
            raise WrongKey(f"This Twilio account is {status}. See its billing page in Twilio's console.")
        return self._sender

    def address(self, written: str) -> str:
        return phone_address(written)

    def meant(self, text: str, buttons: Sequence[str]) -> str:
        return picked(text, buttons)

    def pieces(self, outgoing: Outgoing, graph: Graph) -> list[Json]:
        can_show = partial(can_send, graph, (".png", ".jpg", ".jpeg", ".gif") if self._site else (), 5)
        items = rich_texts(outgoing.parts, graph, can_show=can_show)
        pieces: list[Json] = []
        for item in with_options(items, outgoing.buttons):
            if isinstance(item, Picture):
                address = f"{self._site}/{picture_address(item.name)}"
                pieces.append({"text": item.description[:200], "picture": address})
            else:
                texts = item.split(lambda each: utf16_length(each.text) <= _LONGEST, _LONGEST)
                pieces += ({"text": each.text} for each in texts)
        return pieces

    async def send(self, contact: str, piece: Json) -> str:
        form = {"To": contact, "From": self._sender, "Body": piece["text"]}
        if picture := piece.get("picture"):
            if any(contact.startswith(code) and self._sender.startswith(code) for code in _MMS_COUNTRIES):
                form["MediaUrl"] = picture
            else:
                form["Body"] = f"{piece['text']} {picture}".strip()
        if self._site:
            form["StatusCallback"] = self._site + _PATH
        return str((await self._call("POST", "/Messages", form))["sid"])

    async def download(self, file: Json) -> Upload:
        return await self._api.download(file["url"], file["name"])

    def _signed_addresses(self, request: Request) -> Iterator[str]:
        """Twilio signs the address that it called, which a tunnel or a proxy has changed since."""
        # Not urlsplit, which raises on some hosts that anybody may send.
        scheme, host, path = re.findall(r"(?s)(\w+)://([^/]*)(.*)", request.url)[0]
        public = request.headers.get("x-forwarded-host", host).partition(",")[0].strip()
        for site in filter(None, (self._given, f"https://{public}", f"{scheme}://{host}")):
            # It is not consistent about the port.
            kind, name, folder = re.findall(r"(?s)(\w+)://([^/]*?)(?::\d{1,5})?(/.*)?\Z", site)[0]
            port = 443 if kind == "https" else 80
            for each in (site, f"{kind}://{name}{folder}", f"{kind}://{name}:{port}{folder}"):
                yield each + path

    def read(self, request: Request) -> Received:
        form = parse_qsl(request.body.decode("utf-8", "replace"), keep_blank_values=True)
        given = request.headers.get("x-twilio-signature", "").encode("utf-8", "replace")
        for url in self._signed_addresses(request):
            if hmac.compare_digest(signature(self._token, url, form).encode(), given):
                break
        else:
            raise BadRequest(
                "This request is not signed by Twilio. If Twilio did send it, check TWILIO_AUTH_TOKEN, "
                "and set TWILIO_WEBHOOK_URL to the address that you gave Twilio."
            )
        if not self._given and url.startswith("https://") and _PATH in url:
            self._site = url.partition(_PATH)[0]
        fields = dict(form or parse_qsl(request.url.partition("?")[2]))
        # Replies leave through the outbox, so Twilio is told to say nothing.
        return Received(self._updates(fields), "<Response/>", "text/xml")

    def _updates(self, fields: dict[str, str]) -> list[Incoming | Bounce]:
        sid, status = fields.get("MessageSid"), fields.get("MessageStatus", "received")
        if not (sid and fields.get("From" if status == "received" else "To")):
            raise BadRequest("This is not a text message. Give Twilio this address for messages only.", 400)
        if status in ("failed", "undelivered"):
            failure = _failure(fields.get("ErrorCode", ""), "The text did not arrive.")
            return [Bounce(self.name, fields["To"], sid, failure)]
        if status != "received":
            return []
        # Twilio says neither when a text was sent, nor in what order.
        update = partial(Incoming, self.name, fields["From"], order=None, text=fields.get("Body", ""))
        if fields.get("OptOutType") == "STOP":
            return [update(sid, kind="stop")]
        updates: list[Incoming | Bounce] = []
        while address := fields.get(f"MediaUrl{len(updates)}"):
            is_photo = fields.get(f"MediaContentType{len(updates)}", "").startswith("image/")
            file = {"url": address, "name": "photo" if is_photo else "file"}
            updates.append(update(f"{sid}:{len(updates)}", file=file))
            # The words go with the first file alone.
            update = partial(update, text="")
        return updates or [update(sid)]

    async def close(self) -> None:
        await self._api.close()
