"""HTTP tools. An argument only ever fills the slot that the author left for it."""

import json
import re
from collections.abc import Callable, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import httpx2

from autograms_sheet.graph.tools import PLACEHOLDER, Web
from autograms_sheet.language.data import as_json, as_text
from autograms_sheet.tools.failures import MAX_BYTES, InDoubt, ToolFailed, too_large
from autograms_sheet.util.hosts import is_loopback
from autograms_sheet.util.json_reply import parse_json

_MOST_REDIRECTS = 5
_CONNECT_SECONDS = 10
# These say that a request was not carried out. A service may break, or a gateway give up, after it was.
_REFUSALS = {*range(400, 499), 501, 503, 505, 511}


def _text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(as_json(value), ensure_ascii=False)
    return "" if value is None else as_text(value)


def _filled(
    template: str, arguments: Mapping[str, Any], secrets: Mapping[str, str], escape: Callable[[str], str]
) -> str:
    def value_of(match: re.Match[str]) -> str:
        return escape(
            secrets[match["secret"]] if match["secret"] else _text(arguments.get(match["parameter"]))
        )

    return PLACEHOLDER.sub(value_of, template)


def _percent_encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")


def url_of(web: Web, arguments: Mapping[str, Any], secrets: Mapping[str, str]) -> str:
    path, mark, query = web.path.partition("?")
    segments = []
    for template in path.split("/"):
        segments.append(_filled(template, arguments, secrets, _percent_encoded))
        if segments[-1] in ("", ".", "..") and segments[-1] != template:
            raise ToolFailed(f"{template} cannot be blank or only dots, as that would be another address.")
    return f"{web.origin}{'/'.join(segments)}{mark}{_filled(query, arguments, secrets, _percent_encoded)}"


def headers_of(
    web: Web, arguments: Mapping[str, Any], secrets: Mapping[str, str]
) -> list[tuple[bytes, bytes]]:
    headers = []
    for name, template in web.headers:
        value = _filled(template, arguments, secrets, str).strip(" ")
        if not value.isprintable():
            raise ToolFailed(f"The header {name} cannot hold a line break or another control character.")
        headers.append((name.encode("ascii"), value.encode("utf-8")))
    return headers


def new_client(web: Web, **options: Any) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        # One client serves every user, so it keeps no cookies. An office proxy cannot reach this computer.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        trust_env=not is_loopback(urlsplit(web.origin).hostname or ""),
        **options,
    )


async def _body(response: httpx2.Response) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            raise too_large()
    return body.decode(response.encoding or "utf-8", "replace")


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


async def _exchange(client: httpx2.AsyncClient, request: httpx2.Request, web: Web) -> Any:
    for hop in range(_MOST_REDIRECTS):
        try:
            response = await client.send(request, stream=True)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            failure = InDoubt if hop else ToolFailed
            raise failure(f"{web.origin} could not be reached. {error}".strip()) from None
        try:
            text = await _body(response)
        finally:
            await response.aclose()
        if response.status_code >= 400:
            # After a redirect the request has had its effect.
            failure = InDoubt if hop or response.status_code not in _REFUSALS else ToolFailed
            raise failure(f"{web.origin} answered with status {response.status_code}. {text}".strip())
        if response.next_request is None:
            try:
                return parse_json(text.removeprefix("\ufeff"))
            except ValueError:
                return text
        if web.placeholders("secret") or _origin(response.next_request.url) != _origin(request.url):
            raise InDoubt(
                f"{web.origin} sends the request on to {response.next_request.url.copy_with(query=None)}, "
                "which was not allowed. If that address is right, put it in the target cell."
            )
        request = response.next_request
    raise InDoubt(f"{web.origin} keeps sending the request on to other addresses.")


class WebCalls:
    def __init__(self) -> None:
        self._clients: dict[str, httpx2.AsyncClient] = {}

    async def call(self, web: Web, arguments: Mapping[str, Any], secrets: Mapping[str, str]) -> Any:
        placed = web.placeholders("parameter")
        rest = {name: value for name, value in arguments.items() if name not in placed}
        url, has_body = url_of(web, arguments, secrets), web.method in ("POST", "PUT", "PATCH")
        if rest and not has_body:
            listed = {name: value if isinstance(value, list) else [value] for name, value in rest.items()}
            pairs = [(name, _text(item)) for name, items in listed.items() for item in items]
            url += ("&" if "?" in url else "?") + urlencode(pairs, quote_via=quote, errors="replace")
        if web.origin not in self._clients:
            self._clients[web.origin] = new_client(web)
        client, headers = self._clients[web.origin], headers_of(web, arguments, secrets)
        try:
            request = client.build_request(
                web.method, url, headers=headers, json=as_json(rest) if has_body else None
            )
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise ToolFailed(f"Its arguments do not make a valid request: {error}") from None
        try:
            return await _exchange(client, request, web)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise InDoubt(f"{web.origin} broke off its answer. {error}".strip()) from None

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()
