"""Lays out the prompt for a reply or a thought, fitted to the model's context."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from autograms_sheet.llm.protocol import Message, Request
from autograms_sheet.tasks.protocol import Writing
from autograms_sheet.util.resources import render_template

MAX_REPLY_TOKENS = 1024
# On the safe side for most tokenizers; a server that still finds the prompt too long says so.
_BYTES_A_TOKEN = 3
_BYTES_A_MESSAGE = 16
# History is dropped several messages at a time, so that a server's cached prefix lasts some turns.
_DROPPED_TOGETHER = 8


def _size(text: str) -> int:
    return _BYTES_A_MESSAGE + (len(text) if text.isascii() else len(text.encode("utf-8", "replace")))


@lru_cache(maxsize=1024)
def _as_note(note: str) -> Message:
    return Message("user", render_template("prompts/note.j2", note=note))


def _fit(history: Sequence[Message], room: int) -> tuple[list[Message], int]:
    """The latest messages that fit, and how many were left out or cut short."""
    if _size("".join([message.content for message in history])) + _BYTES_A_MESSAGE * len(history) <= room:
        return list(history), 0
    start, left = len(history), room
    while start and (left := left - _size(history[start - 1].content)) >= 0:
        start -= 1
    if start == 0:
        return list(history), 0
    if start == len(history):
        role, text = history[-1]
        half = max(room * len(text) // _size(text) // 2, 100)
        return [Message(role, f"{text[:half]} […] {text[-half:]}")], len(history)
    start = max(start, min(start + -start % _DROPPED_TOGETHER, len(history) - _DROPPED_TOGETHER))
    return list(history[start:]), start


def fitted_history(history: Sequence[Message], room: int) -> list[Message]:
    """The latest messages that fit in so many bytes, with private notes marked as such."""
    return [_as_note(each.content) if each.role == "system" else each for each in _fit(history, room)[0]]


def _as_an_object(schema: Mapping[str, Any], *, may_be_null: bool) -> dict[str, Any]:
    """Servers want an object at the top, which is also where a $ref looks for its definition."""
    value = dict(schema)
    definitions: dict[str, Any] = {key: value.pop(key) for key in ("$defs", "definitions") if key in value}
    return {
        "type": "object",
        "properties": {"value": {"anyOf": [value, {"type": "null"}]} if may_be_null else value},
        "required": ["value"],
        "additionalProperties": False,
        **definitions,
    }


def build_request(task: Writing, context_tokens: int) -> tuple[Request, int]:
    """The request, and how many messages of the history it leaves out."""
    instruction = render_template(
        "prompts/write.j2",
        purpose=task.purpose,
        instruction=task.instruction,
        schema=task.schema,
        may_be_null=task.may_be_null,
        ending=task.ending,
        language=task.language,
        has_unseen_file=not all(task.photos),
    ).strip()
    max_tokens = (
        min(task.max_tokens, context_tokens // 2)
        if task.max_tokens
        else min(MAX_REPLY_TOKENS, context_tokens // 4)
    )
    room = (context_tokens - max_tokens) * _BYTES_A_TOKEN - _size(task.system_prompt) - _size(instruction)
    history, left_out = _fit(task.history, room)
    # The instruction comes last, so that all before it is the same from turn to turn.
    messages = [
        Message("system", task.system_prompt),
        *[_as_note(message.content) if message.role == "system" else message for message in history],
        Message("user", instruction),
    ]
    schema = task.schema and _as_an_object(task.schema, may_be_null=task.may_be_null)
    temperature = 0.0 if schema and task.may_be_null and task.temperature is None else task.temperature
    return Request(messages, max_tokens, temperature, schema, photos=[*filter(None, task.photos)]), left_out
