"""One exchange with a server, through the openai package. Importing this takes a second."""

import asyncio
import re
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import parse_qsl
from urllib.request import getproxies

import aiohttp
import httpx2
import openai

from autograms_sheet.llm.openai.faults import Fault

CONNECT_SECONDS = 10.0
# A streamed token takes about 250 bytes, so this is several times the longest reply that is asked for.
MOST_BYTES = 16_000_000
_END_MARK = re.compile(rb"[\r\n]data: ?\[DONE\]")
_LONGEST_END_MARK = 16
# As the package's own chat requests do, so that OPENAI_ADMIN_KEY is never sent.
_ONLY_THE_API_KEY: openai.RequestOptions = {"security": {"bearer_auth": True}}
_FAILURES = (openai.APIError, httpx2.RequestError, aiohttp.ClientError, aiohttp.http.HttpProcessingError)
_NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
)
_Events = openai.AsyncStream[object]


class _Body(httpx2.AsyncByteStream):
    """Adds what the package lacks: a limit on size, and a way to tell a stream that ended from a cut one."""

    def __init__(self, response: httpx2.Response) -> None:
        # The limit is on the unpacked size, so the unpacking is done here.
        self._packed = httpx2.Response(response.status_code, headers=response.headers, stream=response.stream)
        response.headers.pop("content-encoding", None)
        self.has_end_mark = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size, latest = 0, b"\n"
        async with aclosing(self._packed.aiter_bytes()) as chunks:
            async for chunk in chunks:
                if (size := size + len(chunk)) > MOST_BYTES:
                    raise Fault("too large")
                latest = latest[-_LONGEST_END_MARK:] + chunk
                self.has_end_mark |= bool(_END_MARK.search(latest))
                yield chunk

    async def aclose(self) -> None:
        await self._packed.aclose()


async def _watch(response: httpx2.Response) -> None:
    """As a hook, it also covers the bodies of errors and redirects, which the libraries read themselves."""
    response.stream = _Body(response)


async def _drop_password(request: httpx2.Request) -> None:
    """One in the address is in a header by now, and aiohttp refuses to have both."""
    if request.url.userinfo:
        request.url = request.url.copy_with(userinfo=b"")


class Client:
    """Belongs to one event loop. Every failure is raised as a Fault."""

    def __init__(
        self, base_url: str, query: str, api_key: str, silence: float | None, *, may_use_proxy: bool
    ) -> None:
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        # Azure's dated API takes a key in a header of its own, and a signed token as the bearer.
        is_azure_key = "api-version" in parameters and api_key and not api_key.startswith("eyJ")
        # With httpx, a request costs more the more others are under way. But it knows more kinds of proxy.
        has_proxy = may_use_proxy and getproxies().keys() & {"http", "https", "all"}
        http_client = openai.DefaultAsyncHttpxClient if has_proxy else openai.DefaultAioHttpClient
        self._client = openai.AsyncOpenAI(
            base_url=base_url,
            default_query=parameters,
            default_headers={"api-key": api_key} if is_azure_key else None,
            api_key=api_key or "no-key",
            timeout=openai.Timeout(silence, connect=CONNECT_SECONDS),
            max_retries=0,
            http_client=http_client(
                trust_env=may_use_proxy, event_hooks={"request": [_drop_password], "response": [_watch]}
            ),
        )
        self._unclosed = weakref.finalize(self, _close_later, self._client, asyncio.get_running_loop())
        self._chat_url = str(self._client.base_url.join("chat/completions"))

    async def chat(self, body: Mapping[str, Any]) -> AsyncGenerator[tuple[str, Any], None]:
        """Gives one "message", or any number of "delta" and then "done" if the server marks the end.

        They are plain JSON, since many servers stray from the package's types.
        """
        try:
            # `chat.completions.create` would check each message of a long history, which is slow.
            events = await self._client.post(
                self._chat_url,
                body=body,
                options=_ONLY_THE_API_KEY,
                cast_to=object,
                stream=True,
                stream_cls=_Events,
            )
            async with events:
                response = events.response
                # Whether a server streams is not always what was asked of it.
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    await response.aread()
                    yield "message", response.json()
                    return
                async for event in events:
                    yield "delta", event
            if isinstance(response.stream, _Body) and response.stream.has_end_mark:
                yield "done", {}
        except _FAILURES as error:
            raise _fault(error) from None
        except (ValueError, RecursionError):
            raise Fault("unreadable") from None

    async def ollama_context(self, name: str) -> int | None:
        """How many tokens Ollama has loaded this model with, if it will say."""
        with suppress(*_FAILURES, Fault, ValueError, LookupError, TypeError):
            loaded: Any = await self._client.get(str(self._client.base_url.join("../api/ps")), cast_to=object)
            for model in loaded["models"]:
                if str(model["name"]).lower() in (name.lower(), f"{name.lower()}:latest"):
                    return int(model["context_length"])
        return None

    async def close(self) -> None:
        self._unclosed.detach()
        await self._client.close()


def _close_later(client: openai.AsyncOpenAI, loop: asyncio.AbstractEventLoop) -> None:
    """A program need not close its agent, but aiohttp would complain."""
    if loop.is_running():
        asyncio.run_coroutine_threadsafe(client.close(), loop)
    elif loop.is_closed():
        # Its connections went with the loop, so there is nothing to wait for.
        with suppress(StopIteration, RuntimeError):
            client.close().send(None)


def _fault(error: BaseException) -> Fault:
    if isinstance(error, openai.APIStatusError):
        return Fault.from_error(error.status_code, error.body, error.response.headers.get("retry-after", ""))
    if isinstance(error, openai.APIError) and not isinstance(error, openai.APIConnectionError):
        return Fault.from_error(None, error.body)
    cause = error.__cause__ if isinstance(error, openai.APIError) else error
    # The package calls any connection that aiohttp has lost a timeout.
    if cause and isinstance(cause.__cause__, aiohttp.ClientError):
        cause = cause.__cause__
    if isinstance(cause, _NOT_CONNECTED):
        return Fault("unreachable")
    return Fault("timeout" if isinstance(cause, TimeoutError | httpx2.TimeoutException) else "broken")
