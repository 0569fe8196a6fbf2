"""What a turn does differently once its conversation has been carried over an edit."""

import re

from autograms_sheet.engine.actions.rows import NO_OUTPUT
from autograms_sheet.engine.asking_back import StillWaiting, offer, stay
from autograms_sheet.engine.context import question_asked
from autograms_sheet.engine.dialogue.fields import yes_or_no_reader
from autograms_sheet.engine.dialogue.read_message import read_message
from autograms_sheet.engine.events import Decided, Entered, Noted
from autograms_sheet.engine.routing import Next
from autograms_sheet.engine.state import Detour, Doubt
from autograms_sheet.engine.transitions import finish_row
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import Branch, Node
from autograms_sheet.language.faults import no_value_yet
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.problems import RunError

CHANGED = marked("Sorry, my questions have just been changed, so I have not used that message.")
GO_ON = marked("Shall I go ahead?")
_WHY = "the sheet was edited, and the question that the user saw is not in it"


def has_run(turn: TurnContext, node: Node) -> bool:
    """Whether the row did its work before the edit that has put it in the way again. It is passed once."""
    assert turn.state.catch_up
    rows = turn.state.catch_up.rows_to_pass
    if node.id not in rows:
        return False
    rows.remove(node.id)
    # Going on by its branches would say that it had worked.
    if node.id in turn.state.failed_at and not node.on_error:
        return False
    turn.emit(Noted(node, "not run again: it ran before the sheet was edited"))
    return True


def _acts_unasked(turn: TurnContext, node: Node) -> bool:
    passed = turn.state.catch_up.rows_to_pass if turn.state.catch_up else ()
    first = [node.id, *(node.successors() if node.id in passed else ())]
    ahead = (turn.graph.nodes[row] for row in turn.graph.reached_without_waiting(first) if row not in passed)
    return any(row.tools and not row.confirms for row in ahead)


def ask_after_edit(turn: TurnContext, node: Node, doubt: Doubt) -> Node:
    """The message answers no row. The doubt has the message before it, and what its question was for."""
    message, turn.message, turn.state.user_reply = turn.message, "", doubt.message
    if doubt.labels:
        agrees = yes_or_no_reader(turn, node).read_plain(message)
    else:
        turn.emit(Noted(node, _WHY))
        turn.say(node, phrase(CHANGED))
        if doubt.meanings == ["choice"]:
            stay(turn, node, f"asks again: {_WHY}", question_asked(turn, node))
        # The message that was not used may have been a no.
        agrees = None if doubt.meanings == ["consent"] and _acts_unasked(turn, node) else True
    if not isinstance(agrees, bool):
        offer(turn, node, Doubt("edit", doubt.message, ["Yes", "No"], [True, False]), _WHY, phrase(GO_ON))
    if not agrees:
        turn.state.done = True
        turn.emit(Decided(node, None, "end", "built-in reply: stops"))
        turn.say(node, phrase("All right, I have not done that."))
        raise StillWaiting
    return node


def _can_give(node: Node, name: str) -> bool:
    """A tool or a call is never run out of turn."""
    if node.action.waits:
        return node.is_answered and node.save_as == name
    is_harmless = node.action.family in (Family.CODE, Family.THOUGHT) and not node.changes_rows
    return is_harmless and name in node.results | node.writes and not (node.code and name in node.code.reads)


def begin_detour(turn: TurnContext, node: Node, error: RunError) -> Node | None:
    """If the row lacks a variable that the edit has put behind the conversation, the row that gives it."""
    state, graph = turn.state, turn.graph
    assert state.catch_up
    name = next((each for each in re.findall(r"\w+", error.message)[:1]), "")
    if not error.message.startswith(no_value_yet(name).message) or not turn.has_user:
        return None
    under_way = {node.id, *(each.row for each in state.catch_up.detours)}
    behind = graph.leading_to([node.id, *state.stops()], through_calls=True) - under_way
    givers = [row for row in graph.nodes.values() if _can_give(row, name) and row.id in behind]
    if not givers:
        return None
    has_run = any(error.address in (each.address, each.condition_address) for each in node.branches)
    if node.action.waits:
        # Only the turn's own message can be read again.
        has_run = has_run and not any(isinstance(event, Entered) for event in turn.events)
    detour = Detour(givers[-1].id, node.id, has_run, state.user_reply, state.wording, turn.frame.output)
    state.catch_up.detours.append(detour)
    turn.emit(Noted(givers[-1], f"run out of turn: {name} is needed since the sheet was edited"))
    return givers[-1]


async def end_detour(turn: TurnContext, branch: Branch) -> Next:
    """A row that was run out of turn leads back to the row that needed it, and not along its branch."""
    state = turn.state
    assert state.catch_up
    detours = state.catch_up.detours
    if not detours or detours[-1].row != turn.node.id:
        return branch
    if branch.target is turn.node.on_error:
        detours.clear()
        return branch
    detour = detours.pop()
    # Going back to this answer would run all the rows since then again.
    turn.frame.answers = [each for each in turn.frame.answers if each.row != detour.row]
    state.user_reply, state.wording, turn.frame.output = detour.user_reply, detour.wording, detour.output
    node = turn.node = turn.graph.nodes[detour.back_to]
    if not detour.has_run:
        return node
    if not node.action.waits:
        return await finish_row(turn, node, NO_OUTPUT)
    turn.message = detour.user_reply
    return await read_message(turn, node)
