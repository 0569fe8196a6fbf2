"""What becomes of an answer at the row that waits: it is accepted, skipped, or asked for again."""

from typing import Any

from autograms_sheet.engine.asking_back import offer
from autograms_sheet.engine.dialogue.answers import keep_answer
from autograms_sheet.engine.dialogue.form_rules import objection_to
from autograms_sheet.engine.dialogue.review import ask_what_to_change
from autograms_sheet.engine.dialogue.unprompted import ask_first, fits_unseen, is_unprompted
from autograms_sheet.engine.events import Decided, Noted
from autograms_sheet.engine.routing import (
    Choice,
    Next,
    choice_for_skipped,
)
from autograms_sheet.engine.state import Answer, Doubt
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.phrases import phrase
from autograms_sheet.problems import RunError


def count_failed_try(turn: TurnContext, node: Node, reason: str, column: str = "type") -> None:
    state = turn.state
    state.failed_tries = turn.failed_tries + 1
    if node.on_error and state.failed_tries >= turn.graph.settings.tries:
        tries, state.failed_tries = state.failed_tries, 0
        raise RunError(f"No answer could be read in {tries} tries. {reason}".strip(), node.address(column))


def ask_again(turn: TurnContext, node: Node, why: str, reason: str = "", guess: str = "") -> Node:
    """With a `guess`, the reason asks whether that was meant, and it takes a no to make a failed try."""
    if is_unprompted(turn):
        return ask_first(turn, node)
    if guess:
        turn.state.failed_tries = turn.failed_tries
        doubt = Doubt("guess", turn.message, ["Yes", "No"], [guess, None])
        offer(turn, node, doubt, "asks again: the answer is not certain", reason)
    count_failed_try(turn, node, reason)
    turn.emit(Decided(node, None, node.id, f"asks again: {why}"))
    turn.say(node, phrase(turn.graph.settings.retry_message) or reason)
    return node


async def is_refused(turn: TurnContext, node: Node, value: Any) -> bool:
    """If the answer breaks the row's `valid if`, says so. The row is then to be asked again."""
    if (objection := await objection_to(turn, node, value, turn.message)) is None:
        return False
    count_failed_try(turn, node, objection, "valid if")
    turn.emit(Decided(node, None, node.id, f"asks again: {node.cells['valid if']} does not hold"))
    turn.say(node, objection)
    return True


def _has_branch_for_no(node: Node) -> bool:
    return any(
        branch.kind is BranchKind.WORDS or (branch.rule and {node.save_as, "user_reply"} & branch.rule.reads)
        for branch in node.branches
    )


def accept(turn: TurnContext, node: Node, value: Any, choice: Choice) -> Next:
    if choice.branch is None:
        return ask_again(turn, node, choice.reason)
    if is_unprompted(turn) and not fits_unseen(turn, node, value, choice.branch):
        return ask_first(turn, node)
    if node.action.name == "review" and value is False and not _has_branch_for_no(node):
        ask_what_to_change(turn, node)
    return keep_answer(turn, node, Answer(node.id, value, turn.message, turn.state.wording), choice)


async def skip(turn: TurnContext, node: Node) -> Next:
    turn.emit(Noted(node, "skipped, as the row is optional"))
    return accept(turn, node, None, await choice_for_skipped(turn, node))
