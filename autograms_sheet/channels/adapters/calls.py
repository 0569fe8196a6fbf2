"""Calls to a service's API, with its keys kept from logs, from errors and from other hosts."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import httpx2

from autograms_sheet.channels.protocol import Json, TryLater, Undeliverable, WrongKey
from autograms_sheet.language.uploads import MAX_UPLOAD_BYTES, Upload

_TIMEOUT = httpx2.Timeout(30, connect=10)
_REDIRECTS = 4


def variable(name: str, where: str, shape: str = r"[!-~]+") -> str:
    """`where` says where its value is found. Windows' `set` keeps the quotes that are typed around one."""
    if not (value := os.environ.get(name, "").strip().strip("\"'")):
        raise WrongKey(f"The environment variable {name} is not set. {where}")
    if not re.fullmatch(shape, value):
        raise WrongKey(f"The value of {name} does not look right. {where}")
    return value


def web_address(name: str, usual: str = "") -> str:
    if not os.environ.get(name, "").strip():
        return usual
    where = f"It is a web address, such as {usual or 'https://example.org'}."
    address = variable(name, where, r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[!-~]*)?")
    return address.rstrip("/")


def body_of(response: httpx2.Response) -> Json:
    """Empty if it is not the service's JSON, as a proxy's page is not."""
    with suppress(ValueError):
        if isinstance(body := response.json(), dict):
            return body
    return {}


def wait_asked(response: httpx2.Response) -> float | None:
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if re.fullmatch("[0-9]{1,6}", seconds) else None


class Api(logging.Filter):
    """`keys` are hidden wherever they turn up. `headers` go only to `address`, and to `media_hosts`."""

    def __init__(
        self,
        service: str,
        address: str,
        keys: Sequence[str],
        headers: Mapping[str, str] | None = None,
        media_hosts: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.service, self.address = service, address
        self._keys, self._headers, self._media_hosts = keys, dict(headers or {}), media_hosts

    def hidden(self, text: object) -> str:
        return re.sub("|".join(map(re.escape, self._keys)), "[secret]", str(text))

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.hidden(record.getMessage()), None
        return True

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        # It logs each address that it calls, and Telegram's hold the token.
        logging.getLogger("httpx2").addFilter(self)
        return httpx2.AsyncClient(timeout=_TIMEOUT)

    async def close(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.aclose()
            logging.getLogger("httpx2").removeFilter(self)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx2.HTTPError as error:
            reason = "it took too long" if isinstance(error, httpx2.TimeoutException) else self.hidden(error)
            message = f"{self.service} cannot be reached ({reason or 'the connection broke'})."
            raise TryLater(f"{message} Check this computer's connection.") from None

    def busy(self, response: httpx2.Response, seconds: float | None = None) -> TryLater:
        what = "asks for fewer messages" if response.status_code == 429 else "is down just now"
        return TryLater(
            f"{self.service} {what} (HTTP {response.status_code}).", seconds or wait_asked(response)
        )

    async def call(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **request: Any
    ) -> httpx2.Response:
        with self._reaching():
            url = f"{self.address}/{path}"
            return await self._client.request(method, url, headers=headers or self._headers, **request)

    def _is_own(self, url: httpx2.URL) -> bool:
        own = httpx2.URL(self.address)
        is_makers = any(f".{url.host}".endswith(f".{host}") for host in self._media_hosts)
        return (url.scheme, url.netloc) == (own.scheme, own.netloc) or (is_makers and url.scheme == "https")

    def own_address(self, written: str) -> httpx2.URL:
        with suppress(httpx2.InvalidURL):
            if self._is_own(url := httpx2.URL(written)):
                return url
        raise Undeliverable(f"A file's address is not one of {self.service}'s, so it was left alone.")

    async def upload(self, address: str, data: bytes) -> None:
        with self._reaching():
            response = await self._client.post(self.own_address(address), content=data)
        if not response.is_success:
            raise self.busy(response)

    async def download(self, address: str, name: str) -> Upload:
        url = self.own_address(address)
        for _ in range(_REDIRECTS):
            # Unpacked, a small body could be any size.
            headers = {"Accept-Encoding": "identity"} | (self._headers if self._is_own(url) else {})
            with self._reaching():
                async with self._client.stream("GET", url, headers=headers) as response:
                    if response.is_success:
                        return Upload(name, await _bounded(response))
            if response.status_code == 429 or response.is_server_error:
                raise self.busy(response)
            if not response.next_request:
                break
            # A service may keep its files with another firm, which gets no key.
            url = response.next_request.url
            if not (url.scheme == "https" or self._is_own(url)):
                break
        raise Undeliverable(f"{self.service} would not hand over a file (HTTP {response.status_code}).")


async def _bounded(response: httpx2.Response) -> bytes:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > MAX_UPLOAD_BYTES:
            break
    return bytes(data[: MAX_UPLOAD_BYTES + 1])


def too_large(name: str) -> Upload:
    """Stands for a file that the service says is past the limit, so that its row refuses it unfetched."""
    return Upload(name, bytes(MAX_UPLOAD_BYTES + 1))
