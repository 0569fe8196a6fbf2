"""The `tool` action, and the making of one call."""

import time
from typing import Any

from autograms_sheet.engine.actions.parallel import call_apart
from autograms_sheet.engine.dialogue.consent import ask_first
from autograms_sheet.engine.events import Noted, ToolUsed
from autograms_sheet.engine.state import Pause
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.graph.tools import Tool
from autograms_sheet.language.data import call_text
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.acting import result_text
from autograms_sheet.tools.arguments import check_arguments
from autograms_sheet.tools.failures import InDoubt, ToolFailed

_NOTE_CHARACTERS = 1500


def failure_of(name: str, failure: ToolFailed) -> ToolFailed:
    verb = "is in doubt" if isinstance(failure, InDoubt) else "failed"
    return type(failure)(f'"{name}" {verb}. {failure.message}', failure.address)


async def _result(turn: TurnContext, node: Node, tool: Tool, arguments: dict[str, Any], place: str) -> Any:
    if tool.kind == "sheet":
        return await call_apart(turn, turn.graph.nodes[tool.target], arguments)
    attempt, allowance = turn.tools, node.allowance
    toolbox = attempt.view if tool.leaves_no_trace else attempt.toolbox
    tables = toolbox.tables(turn.graph, node.namespace, allowance.tables if allowance else None)

    async def call() -> Any:
        return await toolbox.call(tool, arguments, tables, by_model=allowance is not None)

    if tool.leaves_no_trace:
        return await call()
    try:
        record, is_old = await attempt.once(tool, arguments, place, call)
    except InDoubt:
        turn.state.effects += 1
        raise
    turn.state.effects += 1
    if is_old:
        made = call_text(record.tool, record.arguments)
        turn.emit(Noted(node, f"not called again: an earlier try at this turn has done {made[:200]}"))
    return record.result


async def make_call(turn: TurnContext, node: Node, tool: Tool, arguments: dict[str, Any], place: str) -> Any:
    """`arguments` are checked ones."""
    started = time.perf_counter()
    try:
        result = await _result(turn, node, tool, arguments, place)
    except RunError as error:
        turn.emit(ToolUsed(node, tool.name, arguments, None, time.perf_counter() - started, error.message))
        raise
    turn.emit(ToolUsed(node, tool.name, arguments, result, time.perf_counter() - started))
    return result


def place_of(turn: TurnContext, node: Node) -> str:
    return turn.tools.numbered(node.id, node.cells.get("instruction"), turn.lane)


async def _the_tool(turn: TurnContext, node: Node) -> Tool:
    assert node.call
    found = await turn.tools.toolbox.named(turn.graph.namespaces[node.namespace].tools, node.call.name)
    if len(found) != 1:
        names = ", ".join(each.name for each in found) or "none"
        raise ToolFailed(f'"{node.call.name}" must name one MCP tool. Write one of these: {names}.')
    return found[0]


async def use_tool(turn: TurnContext, node: Node, agreed: Pause | None = None) -> Any:
    """The tool's result, or a Pause if the user has been asked first."""
    assert node.call
    turn.state.pause = None
    tool = await _the_tool(turn, node)
    try:
        if agreed and agreed.tool == tool.name:
            arguments = agreed.arguments
        else:
            positional, by_name = await turn.evaluate(node, node.call.arguments, "instruction")
            tables = turn.tools.view.tables(turn.graph, node.namespace)
            arguments = check_arguments(tool, positional, by_name, tables)
            if tool.confirm:
                ask_first(turn, node, tool, pause := Pause(node.id, tool.name, arguments))
                return pause
        result = await make_call(turn, node, tool, arguments, place_of(turn, node))
    except ToolFailed as failure:
        raise (
            failure if tool.kind == "sheet" and failure.address else failure_of(tool.name, failure)
        ) from None
    if not (node.save_as or node.output_variable) or any(b.kind is BranchKind.WORDS for b in node.branches):
        call = call_text(tool.name, arguments)[:_NOTE_CHARACTERS]
        turn.record(node, "thought", f"{call} gave: {result_text(result, _NOTE_CHARACTERS)}")
    return result
