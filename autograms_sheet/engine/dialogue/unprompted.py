"""A contact's first message, which was written before they had seen any question."""

import re
from typing import Any

from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.problems import fold

_OPEN_QUESTION = re.compile(
    r"(?i)\b(help|problem|issue|wrong|matter|happened|describe|brings you|do for you|your question)\b"
)
# A question whose answer is yes or no, at the start of the last sentence.
_CLOSED_QUESTION = re.compile(
    r"(?i)(?:^|[.!?\n]\s*)(?:are|is|do|does|did|have|has|will|would|shall|may)\b[^.!?\n]*\?\W*$"
)
# The name in "Hi Doctor Smith" is not the writer's.
_INTRODUCTION = re.compile(r"(?i)\b(?:i['’]?m|i am|it['’]s|this is|my(?: \w+){1,2} is|name['’]s)\W*$")
_WORDS_OF_A_SENTENCE = 3


def is_unprompted(turn: TurnContext) -> bool:
    """A file is what a question for one wants, seen or not."""
    link = turn.state.link
    return bool(link and link.wrote_first and turn.state.turns == 1 and turn.upload is None)


def ask_first(turn: TurnContext, node: Node) -> Node:
    """With no apology, and no failed try."""
    turn.emit(Noted(node, "asked after all: the message was written before this question was seen"))
    return node


def fits_unseen(turn: TurnContext, node: Node, value: Any, branch: int) -> bool:
    """Nobody agrees to what they have not seen, and any words at all would pass for a postcode."""
    kind, wording = node.type.kind if node.type else "text", turn.state.wording
    conditions = {fold(each.condition) for each in node.branches}
    is_matched = node.branches[branch].kind is BranchKind.WORDS
    if kind == "yes/no" or conditions & {"yes", "no"}:
        return False
    if kind not in ("text", "list"):
        return value is not None or is_matched
    if _CLOSED_QUESTION.search(wording) and len(node.branches) > 1:
        return False
    if is_matched or not node.save_as:
        return True
    if kind == "text" and _INTRODUCTION.search(turn.message.rpartition(str(value) or " ")[0]):
        return True
    is_sentence = len(turn.message.split()) >= _WORDS_OF_A_SENTENCE
    return is_sentence and bool(_OPEN_QUESTION.search(wording))
