"""Waiting at a row, being interrupted there, and resuming."""

from autograms_sheet.engine.events import Decided, Noted
from autograms_sheet.engine.routing import how_chosen
from autograms_sheet.engine.state import Interruption
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.graph.vocabulary import ALWAYS_SET
from autograms_sheet.language.faults import CellFault
from autograms_sheet.tasks.protocol import Question, Understanding


def _has_left_for_good(turn: TurnContext, node: Node, interruption: Interruption) -> bool:
    frames = turn.state.frames
    top_row = frames[1].caller if len(frames) > 1 else node.id
    if top_row not in turn.graph.can_resume:
        return True
    return top_row != interruption.interjection and top_row in turn.graph.main_flow


def wait_at(turn: TurnContext, node: Node, wording: str) -> None:
    state = turn.state
    state.waiting_at, state.wording = node.id, wording
    if state.interruptions and _has_left_for_good(turn, node, state.interruptions[-1]):
        state.interruptions.clear()
        state.early_answers.clear()
        state.answers_to_pass.clear()
        state.frames[0].answers.clear()
    if not state.interruptions:
        # Going back past a call that talked would put the user through all of it again.
        for caller in state.frames[:-1]:
            caller.answers.clear()


def interjection_chosen(
    turn: TurnContext, row: Node, question: Question, understanding: Understanding
) -> Node | None:
    """Breaks off at `row` if the message is an interjection, and gives that row to enter."""
    if understanding.choice is None or not (option := question.options[understanding.choice]).is_interjection:
        return None
    reason = f"interjection {how_chosen(option.condition, understanding)}"
    turn.emit(Decided(row, None, option.row, reason, understanding.confidence))
    state, interjection = turn.state, turn.graph.nodes[option.row]
    assert interjection.interjection
    if not interjection.interjection.plain_jump:
        open_ones = [each.interjection for each in state.interruptions]
        if interjection.id in open_ones:
            # Asking for the same thing again starts it afresh, with the same row to go back to.
            del state.interruptions[open_ones.index(interjection.id) + 1 :]
        else:
            timer = state.timer if row.is_wait else None
            state.interruptions.append(
                Interruption(interjection.id, row.id, state.frames[1:], state.pause, timer)
            )
        turn.set_frames(state.frames[:1])
    state.pause = None
    state.timer = state.timer if interjection.interjection.plain_jump else None
    return interjection


def resume(turn: TurnContext, node: Node) -> Node:
    state = turn.state
    if state.interruptions:
        interruption = state.interruptions.pop()
        turn.set_frames([state.frames[0], *interruption.frames])
        state.pause, state.timer = interruption.pause, interruption.timer
        row = turn.graph.nodes[interruption.row]
        # An interjection may make the row needless, but not just by being the last thing said.
        turn.back_at = row.id if row.only_if and row.only_if.reads & ALWAYS_SET else None
        return row
    if state.waiting_at is None or len(state.frames) != turn.depth_at_start:
        raise CellFault(
            "resume has nowhere to go back to, because nothing was interrupted. Name a row instead."
        )
    # An interjection's row may also be an ordinary branch.
    turn.emit(Noted(node, "nothing was interrupted, so resume goes back to the last row that waited"))
    return turn.graph.nodes[state.waiting_at]
