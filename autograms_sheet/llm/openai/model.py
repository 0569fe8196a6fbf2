"""A language model on any OpenAI-compatible server."""

import asyncio
import importlib
import random
from contextlib import aclosing
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from autograms_sheet.llm.deadline import one_deadline, within
from autograms_sheet.llm.names import OPENAI_DEFAULT
from autograms_sheet.llm.openai.faults import WORTH_RETRYING, Fault
from autograms_sheet.llm.openai.reply import Reply
from autograms_sheet.llm.openai.request import alternating, optional_parts
from autograms_sheet.llm.protocol import (
    CannotSee,
    Completion,
    ContextOverflow,
    NoNativeTools,
    OnText,
    Request,
    Usage,
)
from autograms_sheet.problems import ModelError, counted
from autograms_sheet.util.hosts import is_loopback

if TYPE_CHECKING:
    from autograms_sheet.llm.openai.client import Client

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_CONTEXT_TOKENS = 16_384
REASONING_TOKENS = 8192
RETRY_SECONDS = (0.5, 2.0, 5.0)
LONGEST_WAIT_SECONDS = 60.0
DEADLINE_SECONDS = 600.0
# The range for ordinary text.
FEWEST_BYTES_A_TOKEN, MOST_BYTES_A_TOKEN = 2, 5
TOKEN_LIMITS = {"max_tokens", "max_completion_tokens"}


class ServerModel:
    """`timeout` is the longest silence, in seconds, that is put up with before the deadline."""

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = 120.0,
        context_tokens: int | None = None,
    ) -> None:
        self.name = name
        self.context_tokens = context_tokens or DEFAULT_CONTEXT_TOKENS
        address, _, self._query = (base_url or OPENAI_URL).strip().partition("?")
        self._base_url = address.rstrip("/").removesuffix("/chat/completions")
        self._api_key = (api_key or "").strip()
        self._timeout = timeout
        self._refused = {"max_tokens"} if self._base_url == OPENAI_URL else set()
        # Gemini reasons unasked and unseen, so there would be no telling until part of a reply was shown.
        self._reasoning_tokens = REASONING_TOKENS if "gemini" in name.lower() else 0
        self._ollama_tokens: int | None = None
        self._clients: dict[asyncio.AbstractEventLoop, Client] = {}

    @property
    def identity(self) -> list[object]:
        """Two servers may have models of one name."""
        return [self.name, self._base_url]

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        try:
            with one_deadline():
                return await self._complete(request, on_text)
        except TimeoutError:
            minutes = counted(max(round(self._seconds_allowed(request) / 60), 1), "minute")
            raise ModelError(
                f'The model "{self.name}" did not finish its answer in {minutes}. '
                "Try again, or choose a faster model."
            ) from None

    def _seconds_allowed(self, request: Request) -> float:
        return DEADLINE_SECONDS

    async def _complete(self, request: Request, on_text: OnText | None) -> Completion:
        usage = Usage()
        for _ in range(2):
            async with within(self._seconds_allowed(request)):
                reply = await self._answer(request, on_text)
            usage += reply.usage
            if reply.refusal or reply.finish_reason == "content_filter":
                raise ModelError(f'The model "{self.name}" declined to answer. {reply.refusal}'.strip())
            ran_out = reply.finish_reason == "length"
            was_crowded_out = reply.was_crowded_out(request)
            if was_crowded_out or reply.has_reasoned or (ran_out and not reply.text):
                self._reasoning_tokens = REASONING_TOKENS
            if not was_crowded_out and (reply.text or (request.tools and reply.calls)):
                reply.show_rest()
                return Completion(reply.text, usage, reply.confidence(request.choices), ran_out, reply.calls)
            if reply.shown:
                break
        cause = "used up its whole allowance on reasoning" if ran_out else "gave an empty reply twice"
        raise ModelError(f'The model "{self.name}" {cause}. Try again, or choose another model.')

    async def read_ahead(self, request: Request) -> None:
        """Only gets the client ready: a request would cost money, and servers read quickly."""
        await import_client()

    async def close(self) -> None:
        client = self._clients.get(asyncio.get_running_loop())
        self._clients.clear()
        if client:
            await client.close()

    async def _answer(self, request: Request, on_text: OnText | None) -> Reply:
        """Adapts to what the server refuses, and tries again after passing trouble."""
        refused, context_tokens = set(self._refused), self.context_tokens
        waits = iter(RETRY_SECONDS)
        # The default is for quick replies, and its reasoning would count against their length.
        may_reason = self.name != OPENAI_DEFAULT
        while True:
            max_tokens = request.max_tokens + self._reasoning_tokens
            parts = optional_parts(request, max_tokens, on_text is not None, refused, may_reason=may_reason)
            body = self._body(request) | {key: part[key] for part in parts.values() for key in part}
            reply = Reply(on_text, has_room_to_reason=bool(self._reasoning_tokens))
            try:
                await self._send(request, body, reply)
            except Fault as fault:
                if fault.kind == "output limit":
                    self._refused |= refused
                    reply.finish_reason = "length"
                    return reply
                if feature := fault.refused_feature(parts):
                    refused.add(feature)
                    continue
                if request.photos and fault.may_be_about_photos:
                    raise CannotSee(fault.said) from None
                if request.tools and fault.is_about_tools:
                    raise NoNativeTools(self._error(fault, context_tokens).message) from None
                if fault.kind == "overflow" and self._reasoning_tokens and not refused >= TOKEN_LIMITS:
                    # Our own allowance for reasoning may be what does not fit.
                    refused |= TOKEN_LIMITS
                    continue
                wait = next(waits, None) if fault.kind in WORTH_RETRYING else None
                if wait is None or reply.shown or (fault.retry_after or 0) > LONGEST_WAIT_SECONDS:
                    raise self._error(fault, context_tokens) from None
                await asyncio.sleep((fault.retry_after or 0) + wait * random.uniform(0.5, 1))
            else:
                # Only what led to an answer is remembered: a guess that did not help was a wrong guess.
                self._refused |= refused
                return reply

    def _body(self, request: Request) -> dict[str, Any]:
        turns: list[dict[str, Any]] = [turn._asdict() for turn in alternating(request.messages)]
        if request.photos:
            shown = ({"type": "image_url", "image_url": {"url": each}} for each in request.photos)
            turns[-1]["content"] = [*shown, {"type": "text", "text": turns[-1]["content"]}]
        messages = [*turns, *request.tool_exchanges]
        tools = [{"type": "function", "function": tool} for tool in request.tools]
        return {"model": self.name, "messages": messages} | ({"tools": tools} if tools else {})

    async def _send(self, request: Request, body: dict[str, Any], reply: Reply) -> None:
        client, context_tokens, is_first = await self._client(), self.context_tokens, True
        async with aclosing(client.chat(body)) as answers:
            async for part, answer in answers:
                if is_first and isinstance(answer, dict) and answer.get("system_fingerprint") == "fp_ollama":
                    await self._check_ollama_read_all(client, request, context_tokens)
                is_first = False
                reply.read(part, answer)
        reply.end()

    async def _check_ollama_read_all(self, client: "Client", request: Request, fitted_to: int) -> None:
        """Where others complain of a long prompt, it drops the start. It tells its limit only once loaded."""
        self._ollama_tokens = limit = self._ollama_tokens or await client.ollama_context(self.name)
        if not limit:
            return
        self.context_tokens = min(self.context_tokens, limit)
        # In doubt, a prompt is fitted again if that can help, and otherwise let through.
        if request.size > limit * (FEWEST_BYTES_A_TOKEN if limit < fitted_to else MOST_BYTES_A_TOKEN):
            raise ContextOverflow(
                f'The text is too long for the model "{self.name}", of which Ollama reads {limit} tokens. '
                "Shorten it, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
            )

    def _error(self, fault: Fault, context_tokens: int) -> ModelError:
        parts = urlsplit(self._base_url)
        url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        message = fault.explain(url, self.name, self._api_key)
        if fault.kind != "overflow":
            return ModelError(message)
        limit = fault.context_limit()
        if limit and limit < context_tokens:
            lowered = limit
        else:
            # The caller's estimate was too low. The floor stops one huge message starving later ones.
            lowered = max(context_tokens * 2 // 3, limit // 4 if limit else 1024)
        self.context_tokens = min(self.context_tokens, lowered)
        return ContextOverflow(message)

    async def _client(self) -> "Client":
        """Connections belong to one event loop, so a new loop gets a new client."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            await import_client()
            if loop not in self._clients:
                self._clients = {loop: self._new_client()}
        return self._clients[loop]

    def _new_client(self) -> "Client":
        is_local = is_loopback(_host(self._base_url))
        if self._base_url == OPENAI_URL and not self._api_key:
            raise ModelError(
                f'The model "{self.name}" needs a key: set OPENAI_API_KEY. '
                "Or give your own server's address with --base-url, or use --model local, which needs no key."
            )
        if not (self._api_key.isascii() and self._api_key.isprintable()):
            raise ModelError("OPENAI_API_KEY has characters that no key has. Copy the key again.")
        from autograms_sheet.llm.openai.client import Client

        # An office proxy cannot reach this computer's own ports, and should not see what is sent to them.
        return Client(self._base_url, self._query, self._api_key, self._timeout, may_use_proxy=not is_local)


async def import_client() -> None:
    """The import takes a second, during which other tasks should go on."""
    await asyncio.to_thread(importlib.import_module, "autograms_sheet.llm.openai.client")


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.hostname
    except ValueError:
        pass
    raise ModelError(
        "The model server's address (--base-url or OPENAI_BASE_URL) is not a web address. "
        "It should look like http://localhost:11434/v1."
    )
