"""The embedded model: served by another process, on a private loopback port."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from autograms_sheet.llm.deadline import within
from autograms_sheet.llm.local.files import ModelFile
from autograms_sheet.llm.local.process import Endpoint, ModelProcess
from autograms_sheet.llm.local.runtimes import Runtime
from autograms_sheet.llm.names import DEFAULT_MODEL
from autograms_sheet.llm.openai.faults import Fault
from autograms_sheet.llm.openai.model import ServerModel, import_client
from autograms_sheet.llm.openai.reply import Reply
from autograms_sheet.llm.protocol import (
    CannotSee,
    Completion,
    ContextOverflow,
    Message,
    NoNativeTools,
    OnText,
    Request,
)
from autograms_sheet.problems import ModelError

CONTEXT_TOKENS = 8192
# A request's deadline grows with its work. These allow for a computer about six times slower than the two
# busy cores of docs/measurements.md.
SECONDS_TO_BEGIN = 120.0
SECONDS_TO_READ_A_BYTE = 0.1
SECONDS_TO_WRITE_A_TOKEN = 1.0
ROLE_MARKER = re.compile(r"<(?=\|\w+\|>)")


class EmbeddedModel:
    """`name_or_path` is a GGUF file, a folder of safetensors, or a name on Hugging Face."""

    def __init__(self, name_or_path: str | None = None, runtime: Runtime | None = None) -> None:
        self.name = name_or_path or DEFAULT_MODEL
        self._file = ModelFile(self.name, runtime)
        self._process: ModelProcess | None = None
        self._server: _LocalServer | None = None
        self._locks: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}
        self._readings: set[asyncio.Task[None]] = set()
        self._requests_under_way = 0

    @property
    def context_tokens(self) -> int:
        return self._server.context_tokens if self._server else CONTEXT_TOKENS

    @property
    def identity(self) -> list[object]:
        """A file of weights may be replaced under the same name."""
        with suppress(OSError):
            weights = self._file.path()
            return [str(weights), weights.stat().st_size, weights.stat().st_mtime_ns]
        return [self.name, type(self).__name__]

    def is_downloaded(self) -> bool:
        return self._file.is_downloaded()

    async def endpoint(self) -> Endpoint:
        """Starts the model if need be."""
        async with self._turn() as server:
            return server.endpoint

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        if request.photos:
            raise CannotSee("The local language model reads only text.")
        if request.tools:
            raise NoNativeTools("A small model does better when its whole reply is constrained.")
        # What was read so far stays in the cache, so nothing is lost by making way.
        for reading in self._readings:
            reading.cancel()
        self._requests_under_way += 1
        try:
            return await self._complete(request, on_text)
        finally:
            self._requests_under_way -= 1

    async def _complete(self, request: Request, on_text: OnText | None) -> Completion:
        async with self._turn() as server:
            try:
                return await server.complete(request, on_text)
            except ContextOverflow:
                raise
            except ModelError:
                if self._process and self._process.is_alive:
                    raise
                raise ModelError(
                    f"The model {self.name} stopped unexpectedly, perhaps for lack of memory. "
                    "Close other programs and try again."
                ) from None

    async def read_ahead(self, request: Request) -> None:
        """Never starts a download, and never fails: the real request reports what is wrong."""
        if self._requests_under_way:
            return
        reading = asyncio.create_task(self._read(request))
        self._readings.add(reading)
        try:
            await asyncio.wait([reading])
        finally:
            reading.cancel()
            self._readings.discard(reading)

    async def _read(self, request: Request) -> None:
        with suppress(ModelError, Fault, OSError):
            if self._server or self._file.is_downloaded():
                async with self._turn() as server:
                    await server.read(request)

    async def close(self) -> None:
        for reading in self._readings:
            reading.cancel()
        process, server, self._process, self._server = self._process, self._server, None, None
        if process:
            process.stop()
        if server:
            await server.close()

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator["_LocalServer"]:
        """The model does one thing at a time. Requests queue here, where their deadlines do not run."""
        loop = asyncio.get_running_loop()
        if loop not in self._locks:
            self._locks = {loop: asyncio.Lock()}
        async with self._locks[loop]:
            if self._process is None or not self._process.is_alive:
                self._server = None
                self._process = ModelProcess(await self._file.obtain(), CONTEXT_TOKENS)
            if self._server is None:
                process = self._process
                # The client library is imported while the weights load.
                await import_client()
                self._server = _LocalServer(self.name, await process.endpoint())
            yield self._server


class _LocalServer(ServerModel):
    """Uses what both runtimes offer beyond the common protocol."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        url, key = endpoint
        super().__init__(name, base_url=url, api_key=key, timeout=None, context_tokens=CONTEXT_TOKENS)
        self.endpoint = endpoint
        self._refused.add("no_reasoning")

    async def read(self, request: Request) -> None:
        async with within(self._seconds_allowed(request)):
            await self._send(request, self._body(Request(request.messages)) | {"max_tokens": 1}, Reply(None))

    def _seconds_allowed(self, request: Request) -> float:
        to_write = min(request.max_tokens + self._reasoning_tokens, CONTEXT_TOKENS)
        return SECONDS_TO_BEGIN + SECONDS_TO_READ_A_BYTE * request.size + SECONDS_TO_WRITE_A_TOKEN * to_write

    def _body(self, request: Request) -> dict[str, Any]:
        # The tokenizer would take <|im_start|> in a user's text for the start of a real turn.
        messages = [Message(role, ROLE_MARKER.sub("< ", text)) for role, text in request.messages]
        body = super()._body(replace(request, messages=messages))
        if request.choices and request.schema is None:
            quoted = (json.dumps(choice, ensure_ascii=False) for choice in request.choices)
            # Each runtime reads one of these.
            body |= {"grammar": "root ::= " + " | ".join(quoted), "guided_choice": list(request.choices)}
        # llama.cpp notices a cancelled request when it next writes, so have it write all the time.
        return body | {"stream": True, "stream_options": {"include_usage": True}, "return_progress": True}
