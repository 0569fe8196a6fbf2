"""What a language model must do: turn messages into text."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from autograms_sheet.llm.deadline import one_deadline
from autograms_sheet.problems import ModelError

T = TypeVar("T")
OnText = Callable[[str], None]


class ContextOverflow(ModelError):
    """The prompt was too long. The model's `context_tokens` is now lower: fit the prompt to it and retry."""


class NoNativeTools(ModelError):
    """The server does not take `tools`. Ask again without them."""


class CannotSee(ModelError):
    """The model does not take the `photos`. Ask again without them."""


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Usage:
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


@dataclass(frozen=True, slots=True)
class Request:
    """`schema` and `choices` constrain the output where the server can; the caller still checks it.

    `tools` are function definitions, and `tool_exchanges` the calls and results that follow the messages.
    """

    messages: Sequence[Message]
    max_tokens: int = 512
    temperature: float | None = None
    schema: Mapping[str, Any] | None = None
    choices: Sequence[str] = ()
    tools: Sequence[Mapping[str, Any]] = ()
    tool_exchanges: Sequence[Mapping[str, Any]] = ()
    # Data addresses, which go with the last message.
    photos: Sequence[str] = ()

    @property
    def size(self) -> int:
        """Roughly how many bytes the model must read."""
        texts = [*(text for _, text in self.messages), *map(str, [*self.tools, *self.tool_exchanges])]
        return len("".join(texts).encode("utf-8", "replace"))


@dataclass(frozen=True, slots=True)
class Completion:
    """`text` is blank only beside `calls`. `confidence` is the probability of a choice, if it is told."""

    text: str
    usage: Usage
    confidence: float | None = None
    cut_short: bool = False
    calls: Sequence[Mapping[str, Any]] = ()


class LanguageModel(Protocol):
    """Failures are raised as ModelError. Nothing is loaded or contacted before the first request."""

    @property
    def name(self) -> str: ...

    @property
    def context_tokens(self) -> int: ...

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion: ...

    async def read_ahead(self, request: Request) -> None:
        """A hint that a request starting like this one will follow."""

    async def close(self) -> None: ...


async def refitting(model: LanguageModel, attempt: Callable[[int], Awaitable[T]]) -> T:
    """Tries again with less room for as long as the model learns that its context is smaller."""
    with one_deadline():
        while True:
            context_tokens = model.context_tokens
            try:
                return await attempt(context_tokens)
            except ContextOverflow:
                if model.context_tokens >= context_tokens:
                    raise
