"""Who may ask what: Host and Origin checks, the operator's token, rate limits and the pages' policy."""

import hmac
import ipaddress
import math
import re
import socket
import time
from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from autograms_sheet.channels.refusal import Refusal
from autograms_sheet.language.uploads import MAX_UPLOAD_BYTES, MAX_UPLOAD_MEGABYTES
from autograms_sheet.phrases import Phrases, phrase, speaking
from autograms_sheet.phrases.languages import Languages, preferred
from autograms_sheet.server.responses import refusal_response
from autograms_sheet.util.hosts import ip_address, is_loopback

VISITOR_MESSAGES_A_MINUTE = 60
MAX_BODY_BYTES = 2_000_000
_READS_A_MESSAGE = 20
_CALLERS_REMEMBERED = 100_000
_UPLOAD_PATH = re.compile(r"^/api/sessions/[^/]+/files$")
# Each request there is signed, and comes through a tunnel or a proxy, from the few addresses of one service.
_WEBHOOK_PATHS = ("/channels/whatsapp", "/channels/sms")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
# What a container calls the computer that it runs on. Nobody else can own a name under .internal.
_FROM_A_CONTAINER = ("host.docker.internal", "host.containers.internal")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "font-src data:; base-uri 'none'; form-action 'none'"
)


def host_name(text: str) -> str:
    """From a Host header or a web address; blank if it has none."""
    try:
        return urlsplit(text if "://" in text else f"//{text}").hostname or ""
    except ValueError:
        return ""


def cookie_name(connection: HTTPConnection) -> str:
    """A browser gives a host's cookies to all its ports, and each server on them has a token of its own."""
    port = connection.headers.get("host", "").rpartition(":")[2]
    return f"autograms_operator_{port}" if port.isascii() and port.isdigit() else "autograms_operator"


@dataclass(frozen=True)
class Access:
    """Unless it `is_public`, the server answers only as this computer's own.

    Operators need the `token` even then, since a proxy can make anyone seem to be on this computer.
    """

    token: str
    is_public: bool = False
    hosts: frozenset[str] = frozenset()
    messages_a_minute: int | None = None

    @cached_property
    def cookie(self) -> str:
        return hmac.new(self.token.encode(), b"autograms_operator", "sha256").hexdigest()

    def is_operator(self, connection: HTTPConnection) -> bool:
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        pairs = [
            (bearer.strip() if scheme.lower() == "bearer" else "", self.token),
            (connection.cookies.get(cookie_name(connection), ""), self.cookie),
        ]
        return any(hmac.compare_digest(given.encode(), right.encode()) for given, right in pairs)

    def refusal(self, headers: Headers) -> Refusal | None:
        """Another site's page can reach this server under a name that it controls, or send to it blindly."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = host_name(host)
        if not self.is_public:
            is_here = is_loopback(name) or name in _FROM_A_CONTAINER
            is_known = is_here and not any(header in headers for header in _PROXY_HEADERS)
        else:
            is_known = bool(ip_address(name)) or name in {
                "localhost",
                *_FROM_A_CONTAINER,
                socket.gethostname().lower(),
                *self.hosts,
            }
        if not is_known:
            message = (
                "This server does not answer under that name, or through a proxy. Add --allow-host NAME."
            )
            return Refusal(400, "unknown_host", message)
        if origin is None or origin.lower().partition("://")[2] == host:
            return None
        # A proxy may have replaced the Host, or dropped its port. Otherwise another port is another site.
        if host_name(origin) in self.hosts and (host_name(origin) != name or host == name):
            return None
        return Refusal(403, "other_origin", "Pages on other sites may not call this server. Embed the chat.")

    def policy(self, path: str) -> str:
        local_pages = "file: http://localhost:* http://127.0.0.1:*"
        if path.startswith("/pictures/"):
            # A drawing keeps its own styles, and can run nothing even when it is opened alone.
            return "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; sandbox"
        if path != "/":
            return f"{_POLICY}; frame-ancestors 'none'"
        return _POLICY if self.is_public else f"{_POLICY}; frame-ancestors {local_pages}"


class RateLimit:
    """Lets each caller spend a minute's allowance at once, and gives it back evenly."""

    def __init__(self, a_minute: int) -> None:
        self._interval = 60 / a_minute
        self._paid_off: OrderedDict[str, float] = OrderedDict()

    def seconds_to_wait(self, caller: str, now: float) -> float:
        address = ip_address(caller)
        if isinstance(address, ipaddress.IPv6Address):
            # One home or phone has a whole block of these addresses.
            caller = str(address.ipv4_mapped or int(address) >> 64)
        paid_off = max(self._paid_off.get(caller, now), now) + self._interval
        if (wait := paid_off - now - 60) > 0.001:
            return wait
        self._paid_off[caller] = paid_off
        self._paid_off.move_to_end(caller)
        if len(self._paid_off) > _CALLERS_REMEMBERED:
            self._paid_off.popitem(last=False)
        return 0


def _too_large(headers: Headers, is_upload: bool) -> Refusal | None:
    """The limit itself is Starlette's, whose refusal is not JSON."""
    if int(headers.get("content-length", 0)) <= (MAX_UPLOAD_BYTES if is_upload else MAX_BODY_BYTES):
        return None
    if is_upload:
        return Refusal(
            413,
            "too_large",
            phrase("That file is too large. The limit is {size} MB.", size=MAX_UPLOAD_MEGABYTES),
        )
    return Refusal(
        413,
        "too_long",
        phrase("That is too long: a request holds {size} bytes at most.", size=f"{MAX_BODY_BYTES:,}"),
    )


def phrases_for(request: HTTPConnection) -> Phrases:
    """By `?language=`, else the browser's."""
    browser = preferred(request.headers.get("accept-language", ""))
    languages: Languages = request.app.state.service.agent.graph.languages
    return languages.phrases(request.query_params.get("language", ""), *browser)


class Gate:
    """Every request passes through here first."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES), access
        self._for_uploads = RequestBodyLimitMiddleware(app, MAX_UPLOAD_BYTES)
        rate = access.messages_a_minute
        if rate is None and access.is_public:
            rate = VISITOR_MESSAGES_A_MINUTE
        self._limits = (RateLimit(rate), RateLimit(rate * _READS_A_MESSAGE)) if rate else None

    def _too_fast(self, scope: Scope) -> Refusal | None:
        if self._limits is None or scope["is_operator"]:
            return None
        limit = self._limits[scope["method"] in ("GET", "HEAD")]
        if wait := math.ceil(limit.seconds_to_wait((scope.get("client") or [""])[0], time.monotonic())):
            return Refusal(
                429, "too_fast", phrase("That is too many messages. Please wait a moment."), None, wait
            )
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = self._access.policy(scope["path"])
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Referrer-Policy"] = "same-origin"
                headers["Cache-Control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        connection = HTTPConnection(scope)
        scope["is_operator"] = self._access.is_operator(connection)
        headers, is_upload = connection.headers, bool(_UPLOAD_PATH.search(scope["path"]))
        app = self._for_uploads if is_upload else self._app
        with speaking(lambda: phrases_for(connection)):
            is_signed = scope["path"] in _WEBHOOK_PATHS
            refusal = None if is_signed else self._access.refusal(headers) or self._too_fast(scope)
            refusal = refusal or _too_large(headers, is_upload)
            return await (refusal_response(refusal) if refusal else app)(scope, receive, send_with_policy)


async def _is_operator(request: Request) -> bool:
    return bool(request.scope["is_operator"])


IsOperator = Annotated[bool, Depends(_is_operator)]


async def require_operator(is_operator: IsOperator) -> None:
    if not is_operator:
        raise Refusal(401, "token_needed", "This needs the operator's token: Authorization: Bearer TOKEN.")
