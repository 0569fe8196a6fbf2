"""Asks a model for its next step towards a goal: by native tool calls, or else by constrained output."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from autograms_sheet.language.data import json_text, weigh, without_formats
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.showing import show
from autograms_sheet.llm.protocol import Completion, Message, Request
from autograms_sheet.tasks.named_days import named_days
from autograms_sheet.tasks.protocol import Acted, Acting, Move, ToolCard
from autograms_sheet.tasks.writing import MAX_REPLY_TOKENS, fitted_history
from autograms_sheet.util.json_reply import read_json
from autograms_sheet.util.resources import render_template

_CHARACTERS_A_TOKEN = 2
_LONGEST_PLAN = 6
_SHORTEST_RESULT = 200
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]+")


def result_text(result: Any, most: int) -> str:
    """A model is shown a price with its currency, so that it can say it."""
    text = result if isinstance(result, str) and result else json_text(without_formats(result, show))
    return text if len(text) <= most else f"{text[:most]}… (cut short: ask for less to see the rest)"


def _wire_names(tools: Sequence[ToolCard]) -> dict[str, str]:
    """Servers take only short ASCII names."""
    names: dict[str, str] = {}
    for number, tool in enumerate(tools):
        name = _NOT_IN_A_NAME.sub("_", tool.name).strip("_")[:56]
        names[tool.name] = name if name and name not in names.values() else f"{name or 'tool'}_{number}"
    return names


def _opening(task: Acting, context_tokens: int, *, is_native: bool) -> list[Message]:
    """What is the same for every goal comes first, so that a server reads it once."""
    system = render_template("prompts/act.j2", task=task, is_native=is_native)
    goal = render_template(
        "prompts/act_goal.j2", task=task, days=named_days(task.request, task.today)
    ).strip()
    return [
        Message("system", system.strip()),
        *fitted_history(task.history, context_tokens // 2),
        Message("user", goal),
    ]


def _result_room(task: Acting, context_tokens: int) -> int:
    """Halved now and then, not at each step, so that the earlier steps mostly stay cached."""
    room = context_tokens * _CHARACTERS_A_TOKEN // 2
    most = room
    while most > _SHORTEST_RESULT and sum(min(len(step.result), most) for step in task.steps) > room:
        most //= 2
    return most


def _request(task: Acting, messages: list[Message], context_tokens: int, **more: Any) -> Request:
    temperature = 0.0 if task.temperature is None else task.temperature
    return Request(messages, min(MAX_REPLY_TOKENS, context_tokens // 4), temperature, **more)


def native_request(task: Acting, context_tokens: int) -> Request:
    names, most = _wire_names(task.tools), _result_room(task, context_tokens)
    exchanges: list[dict[str, Any]] = []
    for _, together in groupby(enumerate(task.steps), key=lambda pair: pair[1].round):
        calls, results = [], []
        for number, step in together:
            name = names.get(step.move.tool) or _NOT_IN_A_NAME.sub("_", step.move.tool)[:56] or "tool"
            # A server may add fields that it wants back, and one wants ids of nine letters or digits.
            call = {
                **step.move.sent,
                "id": step.move.sent.get("id") or f"call{number:05}",
                "type": "function",
            }
            calls.append(
                call | {"function": {"name": name, "arguments": json_text(step.move.arguments or {})}}
            )
            text = ("Error: " if step.has_failed else "") + result_text(step.result, most)
            results.append({"role": "tool", "tool_call_id": call["id"], "content": text})
        exchanges += [{"role": "assistant", "content": "", "tool_calls": calls}, *results]
    tools = [
        {"name": names[tool.name], "description": tool.description, "parameters": tool.schema}
        for tool in task.tools
    ]
    opening = _opening(task, context_tokens, is_native=True)
    return _request(task, opening, context_tokens, tools=tools, tool_exchanges=exchanges)


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _plan(task: Acting) -> list[str]:
    with suppress(ValueError):
        match read_json(task.steps[0].move.sent.get("text", "")) if task.steps else None:
            case {"plan": [*names]}:
                return [name for name in names if any(name == tool.name for tool in task.tools)]
    return []


def constrained_request(task: Acting, context_tokens: int) -> Request:
    """A small model forgets the second half of a request, so it names its calls first and is reminded."""
    messages, most = _opening(task, context_tokens, is_native=False), _result_room(task, context_tokens)
    planned = _plan(task)
    for step in task.steps:
        if step.move.tool in planned and (step.is_refused or not step.has_failed):
            planned.remove(step.move.tool)
        said = step.move.sent.get("text") or json_text(
            {"tool": step.move.tool, "arguments": step.move.arguments}
        )
        result = result_text(step.result, most)
        told = render_template("prompts/act_result.j2", step=step, result=result, planned=planned)
        messages += [Message("assistant", said), Message("user", told.strip())]
    names = {
        "type": "array",
        "items": {"enum": [tool.name for tool in task.tools]},
        "maxItems": _LONGEST_PLAN,
    }
    plan = {} if task.steps else {"plan": names}
    moves = [_object(**plan, tool={"const": tool.name}, arguments=tool.schema) for tool in task.tools]
    schema = {"type": "object", "anyOf": [*moves, _object(answer={"type": "string"})]}
    return _request(task, messages, context_tokens, schema=schema)


def _arguments(given: Any) -> dict[str, Any] | None:
    try:
        given = read_json(given) if isinstance(given, str) and given.strip() else given or {}
        weigh(given)
    except (ValueError, CellFault):
        return None
    return json.loads(json_text(given)) if isinstance(given, dict) else None


def read_move(value: Any, text: str = "") -> Move | str:
    """A call, or the answer. `text` is the reply that `value` was read from."""
    match value:
        case {"tool": str(name)} | {"name": str(name), "arguments": _} | {"name": str(name), "parameters": _}:
            return Move(name, _arguments(value.get("arguments", value.get("parameters"))))
        case {"answer": answer}:
            return answer if isinstance(answer, str) else json_text(answer)
    return text or (value if isinstance(value, str) else json_text(value))


def read_step(task: Acting, completion: Completion, *, is_native: bool) -> Acted:
    if completion.calls:
        by_wire = {wire: name for name, wire in _wire_names(task.tools).items()}
        moves = [
            Move(
                by_wire.get(name := call["function"]["name"], name),
                _arguments(call["function"].get("arguments")),
                call,
            )
            for call in completion.calls
        ]
        return Acted(moves, "", completion.usage)
    text = completion.text
    try:
        move = read_move(read_json(text), text)
    except ValueError:
        # A server may ignore the schema. Half of a call must not be shown to the user as an answer.
        move = Move("", None) if re.search(r'\{\s*"(plan|tool)"', text) else text
    if isinstance(move, str):
        return Acted([], move, completion.usage)
    return Acted([move if is_native else replace(move, sent={"text": text})], "", completion.usage)
