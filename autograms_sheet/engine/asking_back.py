"""Asks the user what they meant when a choice is in doubt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from autograms_sheet.engine.events import Decided, Entered
from autograms_sheet.engine.phrasing import in_users_words
from autograms_sheet.engine.state import Doubt
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Graph, Node, TargetKind
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.tasks.protocol import SURE, VERY_SURE, Option, Question, Understanding

SOMETHING_ELSE = marked("Something else")
_MOST_OFFERED = 3


class StillWaiting(Exception):
    """The agent has replied without leaving the row, which ends the turn."""


def stay(turn: TurnContext, node: Node, why: str, *texts: str) -> NoReturn:
    turn.emit(Decided(node, None, node.id, why))
    if node.action.waits or turn.state.pause:
        turn.emit(Entered(node))
    elif turn.state.doubt is None:
        # This keeps the row from doing its work again, when the next message comes.
        turn.state.doubt = Doubt("branch", turn.message, [], [])
    for text in texts:
        turn.say(node, text)
    turn.state.waiting_at = node.id
    raise StillWaiting


def offer(turn: TurnContext, node: Node, doubt: Doubt, why: str, question: str) -> NoReturn:
    turn.state.doubt = doubt
    listed = [] if doubt.is_yes_or_no else [f"{n}. {label}" for n, label in enumerate(doubt.labels, 1)]
    stay(turn, node, why, "\n".join([question, *listed]))


def _rows_before_waiting(graph: Graph, row: str) -> list[Node]:
    return [graph.nodes[each] for each in graph.reached_without_waiting([row] if row in graph.nodes else [])]


def _is_final(graph: Graph, row: str) -> bool:
    """Whether going there may end the conversation, or hand it over, before the user is asked anything."""
    if row not in graph.nodes:
        return row == "end"
    reached = _rows_before_waiting(graph, row)
    entered = [row, *(each for node in reached for each in node.successors())]
    return any(graph.nodes[each].action.name == "handoff" for each in entered) or any(
        node.action.name == "end" or any(target.kind is TargetKind.END for target in node.targets())
        for node in reached
    )


def _is_weighty(graph: Graph, node: Node, row: str, *, is_interjection: bool = False) -> bool:
    """Whether going there calls a tool, or ends a conversation that another branch would not."""
    if any(each.tools and not each.confirms for each in _rows_before_waiting(graph, row)):
        return True
    ends_anyway = all(_is_final(graph, branch.target.label) for branch in node.answer_branches)
    return _is_final(graph, row) and (is_interjection or not ends_anyway)


def has_weighty_branch(graph: Graph, node: Node) -> bool:
    return any(_is_weighty(graph, node, branch.target.label) for branch in node.answer_branches)


def is_doubtful(understanding: Understanding, *, is_weighty: bool) -> bool:
    if not understanding.likely or understanding.confidence is None:
        return False
    return understanding.confidence < (VERY_SURE if is_weighty else SURE)


def without_doubt(
    turn: TurnContext, node: Node, question: Question, understanding: Understanding, *, may_ask: bool = True
) -> Understanding:
    """Asks back if the choice is in doubt. Where that cannot be done, a doubtful choice does no harm."""
    # A choice that is sure enough for anything needs no look at where it leads.
    if not is_doubtful(understanding, is_weighty=True):
        return understanding
    chosen = None if understanding.choice is None else question.options[understanding.choice]
    is_weighty = chosen is not None and _is_weighty(
        turn.graph, node, chosen.row, is_interjection=chosen.is_interjection
    )
    likely = [question.options[index] for index in understanding.likely[:_MOST_OFFERED]]
    # Most messages are not interjections, so one that is probably not is left alone.
    is_plain_answer = chosen is None and all(option.is_interjection for option in likely)
    if is_plain_answer or not is_doubtful(understanding, is_weighty=is_weighty):
        return understanding
    if may_ask and question.may_ask_back:
        _ask_which(turn, node, question, likely)
    if chosen and question.allow_none and is_weighty:
        return replace(understanding, choice=None, confidence=None)
    return understanding


def _ask_which(turn: TurnContext, node: Node, question: Question, likely: Sequence[Option]) -> NoReturn:
    why = "asks again: the message may mean " + " or ".join(f'"{option.condition}"' for option in likely)
    if not node.action.waits and len(question.exchange) > 1:
        turn.state.wording = question.exchange[-2].content
    offered: dict[str, Any] = {in_users_words(option): option.condition for option in likely}
    doubt = Doubt("branch", turn.message, [*offered, phrase(SOMETHING_ELSE)], [*offered.values(), None])
    offer(turn, node, doubt, why, phrase("I want to be sure that I understand. Which do you mean?"))


def chosen_by_user(turn: TurnContext, question: Question, understanding: Understanding) -> Understanding:
    """The first choice after the user has said what they meant is theirs."""
    if not (turn.restated and turn.restated.is_chosen):
        return understanding
    turn.restated.is_chosen, conditions = False, [option.condition for option in question.options]
    choice = conditions.index(turn.restated.condition) if turn.restated.condition in conditions else None
    return replace(understanding, choice=choice, method="user", confidence=None, likely=(), act=None)
