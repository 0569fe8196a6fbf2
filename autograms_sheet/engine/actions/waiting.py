"""The wait action, and what a turn does when a timer is due."""

from dataclasses import replace

from autograms_sheet.engine.asking_back import StillWaiting
from autograms_sheet.engine.dialogue.interruptions import resume, wait_at
from autograms_sheet.engine.dialogue.read_message import KEPT_FOR_LATER
from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.routing import Choice, Next, take
from autograms_sheet.engine.state import Answer, Doubt, Timer
from autograms_sheet.engine.timers import is_missed, timed, written
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.language.faults import CellFault
from autograms_sheet.phrases import phrase

_ANSWERS_KEPT = 200


def _has_waited(turn: TurnContext, node: Node, timer: Timer) -> bool:
    """After a correction, a wait that is over is passed, unless its moment is now another."""
    earlier = turn.state.answers_to_pass.pop(node.id, None)
    return bool(
        earlier and (node.length or (node.code and "now" in node.code.uses) or earlier.value == timer.ends)
    )


async def wait(turn: TurnContext, node: Node) -> bool | None:
    """None while its time is still to come. Then whether it was missed."""
    state, clock = turn.state, turn.clock()
    if not turn.has_user:
        raise CellFault(
            "This wait row needs a conversation to come back to, and a call from outside or in parallel has "
            "none. Talk to the agent with the chat or serve command."
        )
    begun = state.timer if state.timer and (state.timer.row, state.timer.kind) == (node.id, "wait") else None
    state.timer = None
    timer = await timed(turn, node, begun)
    is_over = not begun and _has_waited(turn, node, timer)
    is_due = timer.ends <= clock.instant() or (turn.is_fired and begun and timer.ends <= begun.ends)
    if not (is_over or is_due):
        said = [entry.text for entry in turn.entries if entry.role == "agent"]
        turn.frame.output = said[-1] if said and not begun else state.wording or phrase(KEPT_FOR_LATER)
        wait_at(turn, node, turn.frame.output)
        # What is volunteered now is no answer to a question days ahead.
        state.early_answers.clear()
        state.timer, turn.is_late = timer, False
        turn.emit(Noted(node, f"waits until {written(clock, timer.ends)}"))
        return None
    if begun and node.length:
        # A wait that the sheet has since shortened is not late on that account.
        timer = replace(timer, ends=max(timer.ends, begun.ends))
    missed = not is_over and is_missed(turn, node, timer)
    turn.is_late = missed and not node.save_as
    state.silences.clear()
    if turn.graph.can_go_back and not state.interruptions:
        turn.frame.answers = [*turn.frame.answers, Answer(node.id, timer.ends, "")][-_ANSWERS_KEPT:]
    return missed


def hold_question(turn: TurnContext, node: Node) -> None:
    """After a missed timer, ends the turn short of a question, unless the user is there to be asked."""
    is_late, turn.is_late, state = turn.is_late, False, turn.state
    if not (is_late and turn.is_fired) or node.action.name == "handoff":
        return
    if node.id == state.waiting_at and node.has_timeout:
        turn.frame.output = state.wording
    else:
        wait_at(turn, node, state.wording)
        state.doubt = Doubt("unasked", "", [], [])
    turn.emit(Noted(node, "not asked until the user writes again"))
    raise StillWaiting


def _only_talks(turn: TurnContext, node: Node) -> bool:
    """Whether the no reply branch does nothing but come to a question."""
    assert node.no_reply is not None
    graph, target = turn.graph, node.branches[node.no_reply].target
    rows = [graph.nodes[row] for row in graph.reached_without_waiting(target.nodes)]
    stops = [
        graph.nodes[each] for each in (*target.nodes, *(each for row in rows for each in row.successors()))
    ]
    leaves = not target.nodes or any(not each.nodes for row in rows for each in row.targets())
    return not leaves and all(
        not (row.tools or row.callee or row.is_wait or row.action.name in ("end", "handoff")) for row in stops
    )


def _keep_waiting(turn: TurnContext) -> None:
    turn.state.doubt, turn.state.failed_tries = turn.doubt, turn.failed_tries


async def _no_reply(turn: TurnContext, node: Node, begun: Timer) -> Next | None:
    state = turn.state
    timer = await timed(turn, node, begun) if node.no_reply is not None and node.id == begun.row else None
    if timer is None or node.no_reply is None or timer.ends > begun.ends:
        # The sheet has been edited since.
        state.timer, turn.keeps_timeout = timer, True
        _keep_waiting(turn)
        return None
    turn.is_late = is_missed(turn, node, begun)
    if turn.is_late and _only_talks(turn, node):
        # The user may yet answer the question that they saw.
        state.timer, turn.keeps_timeout = None, True
        _keep_waiting(turn)
        return None
    state.silences[node.id] = state.silences.get(node.id, 0) + 1
    state.timer, state.with_person, state.user_reply, turn.keeps_timeout = None, False, "", False
    turn.record(node, "thought", f"There has been no reply for {node.cells['timeout']}.")
    if node.output_variable:
        turn.save(node.output_variable, turn.frame.output)
    if node.save_as:
        turn.save(node.save_as, None)
    return take(turn, node, Choice(node.no_reply, f"no reply for {node.cells['timeout']}"))


async def go_on_by_timer(turn: TurnContext) -> Next | None:
    """Where the flow goes now that the timer is due."""
    state, timer = turn.state, turn.state.timer
    turn.is_fired = True
    if timer and timer.kind == "reply":
        return await _no_reply(turn, turn.node, timer)
    waits = [(each.timer.ends, at) for at, each in enumerate(state.interruptions) if each.timer]
    if timer and timer.kind == "cut in" and waits:
        turn.emit(Noted(turn.node, "left unanswered, as the wait that was interrupted is over"))
        del state.interruptions[min(waits)[1] + 1 :]
        turn.node = resume(turn, turn.node)
    elif not (timer and timer.kind == "wait" and timer.row == turn.node.id):
        state.timer, turn.keeps_timeout = None, True
        _keep_waiting(turn)
        return None
    if not turn.node.is_wait:
        # The wait has gone from the sheet, and this row is in its place.
        turn.is_late, state.timer = is_missed(turn, turn.node, timer), None
    return turn.node
