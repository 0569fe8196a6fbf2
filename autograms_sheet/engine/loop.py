"""Runs rows until one waits or the conversation ends, and recovers by the on error cells."""

import asyncio
from collections.abc import Awaitable

from autograms_sheet.engine.actions.agent_loop import refused
from autograms_sheet.engine.actions.parallel import receive_inputs
from autograms_sheet.engine.actions.rows import HANDLERS, NO_OUTPUT, STOP, use_tools
from autograms_sheet.engine.actions.tool_calls import as_already_done
from autograms_sheet.engine.actions.waiting import hold_question
from autograms_sheet.engine.asking_back import StillWaiting
from autograms_sheet.engine.calls import close_frame
from autograms_sheet.engine.dialogue.answers import pass_if_answered
from autograms_sheet.engine.dialogue.consent import read_consent
from autograms_sheet.engine.dialogue.form_rules import pass_unless_wanted
from autograms_sheet.engine.dialogue.read_message import read_at_decision, read_message, read_unasked
from autograms_sheet.engine.dialogue.settling import settle_doubt
from autograms_sheet.engine.events import Entered, Recovered
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.routing import Next
from autograms_sheet.engine.sheet_edits.catching_up import ask_after_edit, begin_detour, end_detour, has_run
from autograms_sheet.engine.state import Pause
from autograms_sheet.engine.transitions import finish_row, follow
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Branch, BranchKind, Node
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.host import pin_to_line
from autograms_sheet.language.python.raised import RAISED, describe_failure
from autograms_sheet.phrases import phrase
from autograms_sheet.problems import RunError

# Rows that need no model never wait, so the loop pauses now and then for other conversations and Ctrl-C.
_STEPS_BETWEEN_PAUSES = 256


async def run_from(turn: TurnContext, following: Next | Awaitable[Next | None] | None) -> None:
    """Starts at a row, along a branch of `turn.node`, or wherever the awaitable leads."""
    while True:
        try:
            if following is not None and not isinstance(following, Next):
                following = await following
            while following is not None:
                if turn.state.catch_up and isinstance(following, Branch):
                    following = await end_detour(turn, following)
                row = following if isinstance(following, Node) else await follow(turn, turn.node, following)
                following = await _step(turn, row) if row else None
                if turn.spent.steps % _STEPS_BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)
            return
        except StillWaiting:
            return
        except CellFault as fault:
            following = _recover(turn, RunError(fault.message))
        except RunError as error:
            following = _recover(turn, error)


async def _step(turn: TurnContext, node: Node) -> Next | None:
    turn.node = node
    turn.spent.add_step(node)
    if node.inputs and "inputs" not in turn.frame.variables:
        await receive_inputs(turn, node)
    if turn.state.catch_up and has_run(turn, node):
        if node.id in turn.state.failed_at:
            return _on_error(node)
        return await finish_row(turn, node, NO_OUTPUT)
    if node.id in turn.state.failed_at:
        turn.state.failed_at.remove(node.id)
    is_back, turn.back_at = turn.back_at == node.id, None
    if node.only_if and not is_back and (branch := await pass_unless_wanted(turn, node)):
        return branch
    turn.emit(Entered(node))
    if (node.tools or node.call or node.parallel_calls) and node.id not in turn.state.acted_at:
        turn.state.acted_at += [node.id] if turn.graph.uses_tools else []
    if node.id in turn.graph.numbered_steps and node.id not in turn.state.visited_steps:
        turn.state.visited_steps.append(node.id)
    if node.action.waits and (branch := await pass_if_answered(turn, node)):
        return branch
    if turn.is_late and (node.confirms or (node.action.waits and not node.is_wait)):
        hold_question(turn, node)
    output = await HANDLERS[node.action.name](turn, node)
    if output is STOP:
        return None
    if isinstance(output, Node):
        return output
    if node.changes_rows:
        node = turn.node = turn.graph.nodes[node.id]
    return await finish_row(turn, node, output)


def _recover(turn: TurnContext, error: RunError) -> Next:
    """Goes on from the on error cell of the failed row, or else of the nearest call that has one."""
    node = turn.node
    error.address = error.address or node.address("instruction")
    if turn.state.catch_up and (row := begin_detour(turn, node, error)):
        return row
    while node.on_error is None and turn.frame.caller:
        node = turn.graph.nodes[close_frame(turn).caller or ""]
    if node.on_error is None or isinstance(error, LimitReached):
        pin_to_line(error, turn.graph.host)
        raise error from None
    turn.state.pause = turn.gathering = None
    turn.node = node
    turn.spent.add_step(node)
    turn.variables[RAISED] = describe_failure(error)
    # The event outlives the failure, whose traceback would keep every value that the row had in hand.
    error.__traceback__ = error.__context__ = error.__cause__ = None
    turn.emit(Recovered(node, error))
    turn.save("error", error.message)
    if node.id not in turn.state.failed_at:
        turn.state.failed_at.append(node.id)
    return _on_error(node)


def _on_error(node: Node) -> Branch:
    assert node.on_error
    cell = node.address("on error")
    return Branch(node.on_error, BranchKind.ALWAYS, cell, cell)


async def answer(turn: TurnContext, node: Node) -> Next | None:
    """Where the user's message leads from the row that the conversation is at."""
    if turn.doubt and turn.doubt.kind == "edit":
        return ask_after_edit(turn, node, turn.doubt)
    if turn.doubt and turn.doubt.kind == "unasked":
        return await read_unasked(turn, node)
    if turn.doubt:
        if row := await settle_doubt(turn, node, turn.doubt):
            return row
        if not (node.action.waits or turn.state.pause):
            return await read_at_decision(turn, node)
    if (pause := turn.state.pause) and node.tools and bool(pause.moves) == bool(node.allowance):
        return await _after_pause(turn, node, pause)
    turn.state.pause = None
    # A row that the agent has changed so that it no longer waits is simply run.
    return await read_message(turn, node) if node.action.waits else node


async def _after_pause(turn: TurnContext, node: Node, pause: Pause) -> Next | None:
    consent = await read_consent(turn, node)
    if isinstance(consent, Node):
        return consent
    done = None if consent else turn.tools.done_call(pause.tool, pause.arguments, pause.repeats)
    result = as_already_done(turn, node, done) if done else None
    turn.state.pause = refused(pause, turn.message, done) if node.allowance and not consent else None
    if not (consent or node.allowance or (done and done.is_finished and done.has_result)):
        _decline(turn, node, pause, may_be_done=done is not None)
        return None
    turn.emit(Entered(node))
    is_over = done and not node.allowance
    output = result if is_over else await use_tools(turn, node, pause if consent else None)
    return None if output is STOP else await finish_row(turn, node, output)


def _decline(turn: TurnContext, node: Node, pause: Pause, *, may_be_done: bool) -> None:
    """Going on as if the tool had run would tell the user something false."""
    callers = (turn.graph.nodes[frame.caller] for frame in turn.state.frames if frame.caller)
    if any(each.on_error for each in (node, *callers)):
        again = " again. It may have been done before" if may_be_done else ""
        raise RunError(f'The user said no to "{pause.tool}"{again}.')
    if not may_be_done:
        turn.say(node, phrase("All right, I have not done that."))
    turn.state.done = True
