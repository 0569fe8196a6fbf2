"""The `tool` action, and the making of one call."""

import time
from typing import Any

from autograms_sheet.engine.actions.parallel import call_apart
from autograms_sheet.engine.dialogue.consent import ask_first
from autograms_sheet.engine.events import Noted, ToolUsed
from autograms_sheet.engine.recording import CALL, TABLE_READ, TABLE_WRITE, recorded
from autograms_sheet.engine.state import Pause
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.graph.tools import Tool
from autograms_sheet.language.data import call_text
from autograms_sheet.phrases import phrase
from autograms_sheet.problems import RunError, fold
from autograms_sheet.tasks.acting import result_text
from autograms_sheet.tools.arguments import check_arguments
from autograms_sheet.tools.attempt import what_was_done
from autograms_sheet.tools.failures import InDoubt, ToolFailed
from autograms_sheet.tools.journal import Record
from autograms_sheet.tools.tables.shared import own_name

_NOTE_CHARACTERS = 1500


def failure_of(name: str, failure: ToolFailed) -> ToolFailed:
    verb = "is in doubt" if isinstance(failure, InDoubt) else "failed"
    return type(failure)(f'"{name}" {verb}. {failure.message}', failure.address)


def _table_digests(turn: TurnContext, node: Node, name: str) -> set[str]:
    """What a write gave holds for a replay only until the author edits that table."""
    tables = turn.graph.namespaces[node.namespace].tables.items()
    return {
        turn.table(node, key).tab.digest for key, each in tables if fold(own_name(each.name)) == fold(name)
    }


async def _result(turn: TurnContext, node: Node, tool: Tool, arguments: dict[str, Any], place: str) -> Any:
    if tool.kind == "sheet":
        return await call_apart(turn, turn.graph.nodes[tool.target], arguments)
    attempt, allowance = turn.tools, node.allowance
    tables = attempt.tables(turn.graph, node.namespace, allowance)

    async def call() -> Any:
        return await attempt.toolbox.call(tool, arguments, tables, by_model=allowance is not None)

    async def call_once() -> Any:
        record, is_old = await attempt.once(tool, arguments, place, call)
        if is_old:
            made = call_text(record.tool, record.arguments)
            turn.emit(Noted(node, f"not called again: an earlier try at this turn has done {made[:200]}"))
        return record.result

    if tool.leaves_no_trace:
        return await recorded(TABLE_READ, node, (tool, arguments), call)
    try:
        if tool.needs_permission:
            result = await recorded(CALL, node, (tool, arguments), call_once)
        else:
            asked = tool, [arguments, _table_digests(turn, node, str(arguments.get("table")))]
            result = await recorded(TABLE_WRITE, node, asked, call_once)
    except InDoubt:
        turn.state.effects += 1
        raise
    turn.state.effects += 1
    return result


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


def may_repeat(
    turn: TurnContext, tool: Tool, arguments: dict[str, Any], place: str, agreed: Pause | None
) -> Record | None:
    """An earlier call that the user must be told of before this one is made."""
    if agreed and turn.tools.set_aside(agreed.repeats):
        return None
    earlier = turn.tools.call_like(tool, arguments, place, can_ask=turn.has_user)
    if earlier and not turn.has_user:
        raise InDoubt("A try that failed called it for another message. To go on, send that message again.")
    return earlier


def _writes_to_user(turn: TurnContext, tool: Tool, arguments: dict[str, Any]) -> bool:
    """Whether it is an email to an address that the user, or their link, has given."""
    names = {
        *turn.graph.filled_by_link,
        *(row.save_as for row in turn.graph.nodes.values() if row.is_answered),
    }
    given = (str(value).casefold() for name, value in turn.variables.items() if name in names)
    return tool.builtin == "send_email" and str(arguments.get("to")).casefold() in given


async def _call_or_ask(turn: TurnContext, node: Node, tool: Tool, agreed: Pause | None) -> tuple[Any, Any]:
    """The arguments, and the result or a Pause."""
    assert node.call
    if agreed:
        arguments = agreed.arguments
    else:
        positional, by_name = await turn.evaluate(node, node.call.arguments, "instruction")
        arguments = check_arguments(tool, positional, by_name, turn.tools.tables(turn.graph, node.namespace))
    if turn.is_late and _writes_to_user(turn, tool, arguments):
        turn.emit(Noted(node, "not sent: this email to the user would be too late"))
        return arguments, None
    place = place_of(turn, node)
    earlier = may_repeat(turn, tool, arguments, place, agreed)
    if tool.confirm and not agreed:
        earlier = earlier or turn.tools.done_call(tool.name, arguments)
    if earlier or (tool.confirm and not agreed):
        ask_first(turn, node, tool, pause := Pause(node.id, tool.name, arguments), earlier)
        return arguments, pause
    return arguments, await make_call(turn, node, tool, arguments, place)


def as_already_done(turn: TurnContext, node: Node, record: Record) -> Any:
    """The result of a call that was made before the user said no."""
    turn.tools.set_aside(record.key)
    turn.state.effects += 1
    turn.say(node, " ".join([what_was_done([record]), phrase("I have not done it again.")]))
    return record.result


async def use_tool(turn: TurnContext, node: Node, agreed: Pause | None = None) -> Any:
    """The tool's result, or a Pause if the user has been asked first."""
    turn.state.pause = None
    tool = await _the_tool(turn, node)
    try:
        agreed = agreed if agreed and agreed.tool == tool.name else None
        arguments, result = await _call_or_ask(turn, node, tool, agreed)
    except ToolFailed as failure:
        raise (
            failure if tool.kind == "sheet" and failure.address else failure_of(tool.name, failure)
        ) from None
    if isinstance(result, Pause):
        return result
    if not (node.save_as or node.output_variable) or any(b.kind is BranchKind.WORDS for b in node.branches):
        call = call_text(tool.name, arguments)[:_NOTE_CHARACTERS]
        turn.record(node, "thought", f"{call} gave: {result_text(result, _NOTE_CHARACTERS)}")
    return result
