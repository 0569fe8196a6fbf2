"""Puts a request into the form that the strictest OpenAI-compatible server accepts."""

from collections.abc import Sequence, Set
from typing import Any

from autograms_sheet.llm.protocol import Message, Request

DEFAULT_SYSTEM_PROMPT = "You are a helpful assistant."
OPENING_LINE = "Hello."
CLOSING_LINE = "Please continue."

# Optional parts of a request, each with the words by which a server's complaint refers to it.
# Where two are alternatives, the second is sent only once the first has been refused.
FEATURES = {
    "max_tokens": ("max_tokens",),
    "max_completion_tokens": ("max_completion_tokens",),
    "temperature": ("temperature",),
    "logprobs": ("logprob",),
    "json_schema": ("response_format", "response format", "json_schema", "json schema", "structured output"),
    "json_object": ("response_format", "response format", "json_object", "json mode"),
    "stream_options": ("stream_options", "include_usage"),
    "stream": ("stream",),
    "no_reasoning": ("reasoning", "think"),
}


def alternating(messages: Sequence[Message]) -> list[Message]:
    """One system message, then turns that alternate, from the user's first to the user's last."""
    spoken = [message for message in messages if message.content.strip()]
    system = "\n\n".join(message.content for message in spoken if message.role == "system")
    turns: list[Message] = []
    for message in spoken:
        if message.role == "system":
            continue
        if turns and turns[-1].role == message.role:
            turns[-1] = Message(message.role, f"{turns[-1].content}\n\n{message.content}")
        else:
            turns.append(message)
    if not turns or turns[0].role == "assistant":
        turns.insert(0, Message("user", OPENING_LINE))
    if turns[-1].role == "assistant":
        turns.append(Message("user", CLOSING_LINE))
    return [Message("system", system or DEFAULT_SYSTEM_PROMPT), *turns]


def optional_parts(
    request: Request, max_tokens: int, is_streamed: bool, refused: Set[str], *, may_reason: bool
) -> dict[str, dict[str, Any]]:
    """The fields to add to the body, by feature."""
    parts: dict[str, dict[str, Any]] = {}

    def add_first_accepted(**alternatives: dict[str, Any]) -> None:
        for feature, fields in alternatives.items():
            if feature not in refused:
                parts[feature] = fields
                return

    add_first_accepted(
        max_tokens={"max_tokens": max_tokens}, max_completion_tokens={"max_completion_tokens": max_tokens}
    )
    if request.temperature is not None:
        add_first_accepted(temperature={"temperature": request.temperature})
    if request.choices:
        # OpenAI's newer models give five at most.
        add_first_accepted(logprobs={"logprobs": True, "top_logprobs": 5})
    if request.schema is not None:
        schema = {"name": "answer", "schema": dict(request.schema)}
        add_first_accepted(
            json_schema={"response_format": {"type": "json_schema", "json_schema": schema}},
            json_object={"response_format": {"type": "json_object"}},
        )
    if is_streamed and "stream" not in refused:
        add_first_accepted(stream_options={"stream_options": {"include_usage": True}})
        parts["stream"] = {"stream": True}
    # OpenAI's models take none of these while they reason. This comes last, since a complaint about one of
    # them may speak of reasoning too.
    if request.tools or parts.keys() & {"temperature", "logprobs"} or not may_reason:
        add_first_accepted(no_reasoning={"reasoning_effort": "none"})
    return parts
