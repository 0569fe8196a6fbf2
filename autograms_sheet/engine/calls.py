"""Calling a callable row, and coming back from it."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any, cast

from autograms_sheet.engine.context import history_length
from autograms_sheet.engine.state import Frame, Repeat, Scope
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.arguments import check_arguments
from autograms_sheet.graph.checks.calls import find_callee
from autograms_sheet.graph.model import Node
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import Call, parse_call
from autograms_sheet.language.python.formulas import as_list
from autograms_sheet.language.template.parts import required_value
from autograms_sheet.problems import RunError

MAX_DEPTH = 1000
_DATA_ONLY = (
    ast.Expr, ast.Constant, ast.Name, ast.List, ast.Tuple, ast.Dict, ast.UnaryOp, ast.USub, ast.Load,
)  # fmt: skip


def open_frame(
    turn: TurnContext,
    scope: Scope,
    caller: Node | None,
    callee: Node,
    positional: Sequence[Any],
    by_name: Mapping[str, Any],
) -> None:
    state, outer = turn.state, turn.frame
    if len(state.frames) > MAX_DEPTH:
        raise CellFault(
            f'Calls are nested more than {MAX_DEPTH} deep. Give "{callee.name}" a case in which it returns '
            "without calling again."
        )
    variables = {**dict(zip(callee.parameters or (), positional, strict=False)), **by_name}
    frame = Frame(scope, caller.id if caller else None, variables, history_scope=outer.history_scope)
    if scope == "local_function":
        frame.history_start = history_length(turn)
    else:
        frame.prompt, frame.user_prompt = list(outer.prompt), list(outer.user_prompt)
    if scope in ("function", "local_function"):
        frame.history_scope = state.scopes_opened = state.scopes_opened + 1
    state.frames.append(frame)
    turn.set_frames(state.frames)


def close_frame(turn: TurnContext) -> Frame:
    frame = turn.state.frames.pop()
    turn.set_frames(turn.state.frames)
    if frame.scope == "global_function":
        turn.variables.update(frame.variables)
        turn.frame.prompt, turn.frame.user_prompt = frame.prompt, frame.user_prompt
    return frame


def _call_in_variable(turn: TurnContext, node: Node, variable: str) -> tuple[Call, Node]:
    """The text may come from a user or a model, so its arguments are only looked up, never worked out."""
    call = parse_call(required_value(variable, turn.variables))
    if call.variable or not all(
        isinstance(part, _DATA_ONLY) for part in ast.walk(call.arguments.statements[0])
    ):
        raise CellFault(
            f'The call in "{variable}" may have only plain values and variable names as arguments.'
        )
    callee = find_callee(turn.graph, call.name, node.namespace)
    check_arguments(callee.name, callee.parameters or (), call.positional, call.keywords)
    return call, callee


async def items_to_repeat(turn: TurnContext, node: Node) -> list[Any]:
    assert node.for_each
    items = await turn.evaluate(node, node.for_each.items, "for each")
    if node.for_each.items.formula:
        return as_list(items)
    if not isinstance(items, list | tuple | set | frozenset | dict):
        message = (
            f'"{node.for_each.items.source}" is not a list or a table, so there is nothing to go through.'
        )
        raise RunError(message, node.address("for each"))
    return list(items)


async def enter_callee(turn: TurnContext, node: Node, repeat: Repeat | None) -> Node:
    assert node.call
    if node.callee:
        call, callee = node.call, turn.graph.nodes[node.callee]
    else:
        call, callee = _call_in_variable(turn, node, node.call.variable)
    item = {node.for_each.variable: repeat.items[len(repeat.results)]} if repeat and node.for_each else {}
    positional, by_name = await turn.evaluate(node, call.arguments, "instruction", item)
    open_frame(turn, cast(Scope, node.action.name), node, callee, positional, by_name)
    if item and node.action.name in ("function", "talking_function"):
        turn.frame.variables = item | turn.frame.variables
        turn.set_frames(turn.state.frames)
    turn.frame.repeat = repeat
    return callee


async def call(turn: TurnContext, node: Node) -> Any:
    """The callee, to be entered; or the empty result of a `for each` with nothing to go through."""
    repeat = Repeat(await items_to_repeat(turn, node)) if node.for_each else None
    return [] if repeat and not repeat.items else await enter_callee(turn, node, repeat)
