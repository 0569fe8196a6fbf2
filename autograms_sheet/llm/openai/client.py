"""One exchange with a server, through the openai package. Importing this takes a second."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai
from openai.resources.chat import AsyncCompletions

from autograms_sheet.llm.openai.faults import Fault

CONNECT_SECONDS = 10.0
# A streamed token takes about 250 bytes, so this is several times the longest reply that is asked for.
MOST_BYTES = 16_000_000
_END_MARK = re.compile(rb"[\r\n]data: ?\[DONE\]")
_LONGEST_END_MARK = 16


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


class Client:
    """Belongs to one event loop. Every failure is raised as a Fault."""

    def __init__(
        self, base_url: str, query: str, api_key: str, silence: float | None, *, may_use_proxy: bool
    ) -> None:
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        # Azure's dated API takes a key in a header of its own, and a signed token as the bearer.
        is_azure_key = "api-version" in parameters and api_key and not api_key.startswith("eyJ")
        self._client = openai.AsyncOpenAI(
            base_url=base_url,
            default_query=parameters,
            default_headers={"api-key": api_key} if is_azure_key else None,
            api_key=api_key or "no-key",
            timeout=openai.Timeout(silence, connect=CONNECT_SECONDS),
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(
                trust_env=may_use_proxy, event_hooks={"response": [_watch]}
            ),
        )
        self._chat = AsyncCompletions(self._client).with_streaming_response

    async def chat(self, body: Mapping[str, Any]) -> AsyncGenerator[tuple[str, Any], None]:
        """Gives one "message", or any number of "delta" and then "done" if the server marks the end.

        They are plain JSON, since many servers stray from the package's types.
        """
        try:
            # `extra_body` overrides the named arguments, which are slow to check in a long history.
            async with self._chat.create(model=body["model"], messages=(), extra_body=body) as answer:
                response = answer.http_response
                # Whether a server streams is not always what was asked of it.
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    yield "message", await answer.json()
                    return
                async with openai.AsyncStream(
                    cast_to=object, response=response, client=self._client
                ) as events:
                    async for event in events:
                        yield "delta", event
                if isinstance(response.stream, _Body) and response.stream.has_end_mark:
                    yield "done", {}
        except (openai.APIError, httpx2.RequestError) as error:
            raise _fault(error) from None
        except (ValueError, RecursionError):
            raise Fault("unreadable") from None

    async def ollama_context(self, name: str) -> int | None:
        """How many tokens Ollama has loaded this model with, if it will say."""
        with suppress(openai.APIError, httpx2.RequestError, Fault, ValueError, LookupError, TypeError):
            loaded: Any = await self._client.get(str(self._client.base_url.join("../api/ps")), cast_to=object)
            for model in loaded["models"]:
                if str(model["name"]).lower() in (name.lower(), f"{name.lower()}:latest"):
                    return int(model["context_length"])
        return None

    async def close(self) -> None:
        await self._client.close()


def _fault(error: openai.APIError | httpx2.RequestError) -> Fault:
    if isinstance(error, openai.APIStatusError):
        return Fault.from_error(error.status_code, error.body, error.response.headers.get("retry-after", ""))
    if isinstance(error, openai.APIError) and not isinstance(error, openai.APIConnectionError):
        return Fault.from_error(None, error.body)
    cause = error.__cause__ if isinstance(error, openai.APIError) else error
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Fault("unreachable")
    return Fault("timeout" if isinstance(cause, httpx2.TimeoutException) else "broken")
