"""The replies that every conversation has, with no rows written for them."""

import re
from typing import Any, NoReturn

from autograms_sheet.engine.asking_back import offer, stay
from autograms_sheet.engine.context import question_asked
from autograms_sheet.engine.dialogue.accepting import count_failed_try, skip
from autograms_sheet.engine.dialogue.corrections import ASK_AFRESH, go_back
from autograms_sheet.engine.dialogue.fields import kind_of
from autograms_sheet.engine.dialogue.unprompted import ask_first, is_unprompted
from autograms_sheet.engine.events import Decided
from autograms_sheet.engine.routing import Next
from autograms_sheet.engine.state import Doubt
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.graph.translations import Condition
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.problems import fold
from autograms_sheet.tasks.protocol import Understanding
from autograms_sheet.understanding.encoding import TALK, Act

_CONFIRMATIONS = {
    "stop": marked("Do you want to stop here?"),
    "restart": marked("Do you want to start again from the beginning?"),
}


def allows_talk(turn: TurnContext, node: Node) -> bool:
    """A row whose reply the model writes, with no conditions, leaves such talk to the model."""
    is_open = all(each.kind in (BranchKind.ALWAYS, BranchKind.OTHERWISE) for each in node.answer_branches)
    is_left_to_model = (
        node.action.family is Family.WRITTEN and is_open and not (node.help or node.is_optional)
    )
    is_understood = not turn.restated and node.action.name != "handoff"
    return is_understood and not is_left_to_model and turn.has_built_in_replies(node)


def _is_named_by_rule(turn: TurnContext, node: Node) -> bool:
    """The rule "skip" in user_reply, here or just ahead, is the author's own reply to "skip"."""
    from autograms_sheet.language.parsers.reader import appears

    ahead = map(turn.graph.nodes.__getitem__, turn.graph.reached_without_waiting(node.successors()))
    rules = (branch.condition for row in (node, *ahead) for branch in row.branches if branch.rule)
    quoted = (words for rule in rules for words in re.findall(r"""["'“‘](\w[^"'”’]*)""", rule))
    return any(appears(words, turn.message) for words in quoted)


async def read_talk(turn: TurnContext, node: Node, understanding: Understanding) -> Next | None:
    act = understanding.act
    if act in TALK and is_unprompted(turn):
        return ask_first(turn, node)
    declines = act == "no" and kind_of(node) not in ("yes/no", "text") and not understanding.values
    if node.is_optional and understanding.choice is None and (act in ("skip", "unsure") or declines):
        return await skip(turn, node)
    if node.is_wait and act in ("wait", "why", "skip"):
        return None
    if act not in TALK or _is_named_by_rule(turn, node):
        return None
    if act == "skip":
        count_failed_try(turn, node, "The user would not answer.")
    return await reply_to_talk(turn, node, act)


def _own_words(turn: TurnContext, node: Node) -> list[str]:
    conditions = [branch.condition for branch in node.branches]
    translated = (turn.translation.conditions.get((node.id, each), Condition()).text for each in conditions)
    options = (*(node.type.options if node.type else ()), *turn.translation.options.get(node.id, {}).values())
    return [*conditions, *translated, *options]


def says_skip(turn: TurnContext, node: Node) -> bool:
    """The Skip button needs no model, unless the author has given that word a meaning."""
    said = fold(turn.message).strip(".!")
    return said in ("skip", fold(phrase("Skip"))) and not any(
        said in fold(each) for each in _own_words(turn, node)
    )


def can_go_back(turn: TurnContext, node: Node) -> bool:
    state, answers = turn.state, turn.answers
    is_open = answers and answers[-1].effects_before == state.effects and not state.interruptions
    return bool(is_open and turn.graph.settings.corrections and allows_talk(turn, node))


def says_back(turn: TurnContext, node: Node) -> bool:
    """The Go back button needs no model either, unless the author has given its words a meaning."""
    if fold(turn.message) != fold(phrase("Go back")) or not can_go_back(turn, node):
        return False
    own = _own_words(turn, node) + [each.cells.get("interjection", "") for each in turn.graph.nodes.values()]
    return not (any(fold(turn.message) in fold(each) for each in own) or _is_named_by_rule(turn, node))


def ask_as_before(turn: TurnContext, node: Node, why: str, *first: str) -> NoReturn:
    stay(turn, node, f"built-in reply: {why}", *first, question_asked(turn, node))


async def reply_to_talk(turn: TurnContext, node: Node, act: Act | None) -> Node:
    """Gives the row to go back to, or else ends the turn."""
    match act:
        case "wait":
            stay(turn, node, "built-in reply: waits", phrase("Of course. Take your time."))
        case "why":
            ask_as_before(turn, node, "explains", await _help(turn, node))
        case "skip":
            ask_as_before(
                turn, node, "the answer is needed", phrase("Sorry, I need an answer to this to go on.")
            )
        case "stop" | "restart":
            doubt = Doubt(act, turn.message, ["Yes", "No"], [True, False])
            question = phrase(_CONFIRMATIONS[act])
            if node.is_wait or any(each.timer for each in turn.state.interruptions):
                question += " " + phrase("If so, I will not write to you later.")
            offer(turn, node, doubt, f"built-in reply: asks whether to {act}", question)
        case "back":
            return _go_back_one(turn, node)
    ask_as_before(turn, node, "repeats")


async def _help(turn: TurnContext, node: Node) -> str:
    if node.help:
        return await turn.render(node, node.help, "help")
    hint = turn.reader(node).hint if node.type and node.type.kind not in ("text", "lookup") else ""
    way_out = phrase('You can also say "skip".') if node.is_optional else ""
    return " ".join(filter(None, (phrase("I ask so that I can help you properly."), hint, way_out)))


def _go_back_one(turn: TurnContext, node: Node) -> Node:
    if not turn.answers or turn.state.interruptions or not turn.graph.settings.corrections:
        ask_as_before(turn, node, "cannot go back", phrase("Sorry, I cannot go back from here."))
    return back_to(turn, node, {turn.answers[-1].row: ASK_AFRESH})


def back_to(turn: TurnContext, node: Node, corrections: dict[str, Any]) -> Node:
    known = {row: value for row, value in corrections.items() if row in turn.graph.nodes}
    if not known or (row := go_back(turn, node, known)) is None:
        ask_as_before(turn, node, "too late to go back")
    turn.emit(Decided(node, None, row.id, "built-in reply: goes back"))
    return row
