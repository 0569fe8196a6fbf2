"""Takes an answer at a row, and passes a row whose answer is known."""

from dataclasses import replace
from typing import Any

from autograms_sheet.engine.dialogue.fields import kind_of
from autograms_sheet.engine.dialogue.filled_in import answer_from_link
from autograms_sheet.engine.dialogue.form_rules import objection_to
from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.routing import (
    Choice,
    branches_of_kind,
    choice_for_skipped,
    choose_among_words,
    rule_that_holds,
    take,
)
from autograms_sheet.engine.state import Answer
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Branch, BranchKind, Node
from autograms_sheet.language.data import copy_data
from autograms_sheet.language.showing import show
from autograms_sheet.llm.protocol import Message
from autograms_sheet.phrases import phrase
from autograms_sheet.phrases.formats import abroad, listed
from autograms_sheet.problems import fold

# How far back a correction can reach. Each answer kept holds a copy of the variables worked out before it.
_ANSWERS_KEPT = 12
_ANSWERS_KEPT_FOR_REVIEW = 200


def spoken(value: Any) -> str:
    """For the trace, and to compare with a condition."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(show(item) for item in value) or "none"
    return show(value)


def for_user(turn: TurnContext, value: Any) -> str:
    if isinstance(value, bool):
        return phrase("Yes" if value else "No").lower()
    if isinstance(value, list):
        items = [for_user(turn, item) for item in value]
        return (listed(items) if abroad() else ", ".join(items)) or phrase("none")
    return show(turn.shown(value), turn.translation.locale)


def label_of(turn: TurnContext, variable: str | None) -> str:
    return turn.translation.names.get(variable or "") or (variable or phrase("that answer")).replace("_", " ")


def condition_spelt_by(node: Node, value: Any) -> int | None:
    """Which of the row's words conditions is the typed value itself, as "no" is for False."""
    conditions = [fold(node.branches[index].condition) for index in branches_of_kind(node, BranchKind.WORDS)]
    if not node.type:
        return None
    labels = (
        label for label, each in zip(node.type.options, node.type.values, strict=False) if each == value
    )
    spellings = map(fold, [spoken(value), *labels])
    return next((conditions.index(each) for each in spellings if each in conditions), None)


def keep_answer(turn: TurnContext, node: Node, answer: Answer, choice: Choice) -> Branch:
    """Saves the answer and takes the branch, remembering both in case of a correction."""
    if node.save_as:
        turn.save(node.save_as, answer.value)
    if node.action.name == "ask":
        turn.frame.output = answer.value
    branch, turn.back_at = take(turn, node, choice), None
    if turn.graph.can_go_back and not turn.state.interruptions:
        own = turn.frame.variables
        before = copy_data({name: own[name] for name in own if name in turn.graph.worked_out})
        chosen = branch.condition if branch.kind is not BranchKind.RULE else None
        kept = replace(
            answer,
            value=copy_data(answer.value),
            chosen=chosen,
            variables_before=before,
            effects_before=turn.state.effects,
        )
        most = _ANSWERS_KEPT_FOR_REVIEW if turn.graph.has_review else _ANSWERS_KEPT
        turn.frame.answers = [*turn.frame.answers, kept][-most:]
    return branch


def _forget_if_asked_afresh(turn: TurnContext, node: Node) -> None:
    rows = [answer.row for answer in turn.frame.answers]
    if node.id in rows:
        del turn.frame.answers[rows.index(node.id) :]
        turn.state.answers_to_pass.clear()
        # What was volunteered in this very message is meant for the new round.
        early = turn.state.early_answers
        turn.state.early_answers = {
            name: each for name, each in early.items() if each.message == turn.message
        }


async def _still_answers(turn: TurnContext, node: Node, answer: Answer) -> bool:
    from autograms_sheet.language.parsers.reader import Unreadable

    source = turn.graph.nodes.get(answer.row)
    if source is None or kind_of(source) != kind_of(node):
        return False
    if answer.value is None and node.is_optional:
        return True
    if node.type and (node.type.has_options or node.type.limits or node.type.kind in ("lookup", "money")):
        try:
            answer.value = turn.reader(node).check(answer.value)
        except Unreadable:
            return False
    # A yes to "Book for 4?" is no yes to "Book for 5?".
    is_consent = kind_of(node) == "yes/no" or node.action.name != "ask"
    return not (is_consent and answer.wording and answer.wording != await turn.render(node, node.text))


async def _choice_for(turn: TurnContext, node: Node, answer: Answer) -> Choice:
    if answer.value is None and node.is_optional:
        return await choice_for_skipped(turn, node)
    if choice := await rule_that_holds(turn, node, answer.value):
        return choice
    for index, branch in enumerate(node.branches):
        if answer.chosen is not None and branch.condition == answer.chosen:
            return Choice(index, "as before the correction")
    exchange = [Message("assistant", answer.wording), Message("user", spoken(answer.value))]
    return await choose_among_words(
        turn, node, exchange=exchange, settled=condition_spelt_by(node, answer.value)
    )


async def pass_if_answered(turn: TurnContext, node: Node) -> Branch | None:
    """The branch to take from a waiting row without asking. An answer is used once."""
    state = turn.state
    if state.interruptions:
        return None
    _forget_if_asked_afresh(turn, node)
    if node.is_wait:
        return None
    repeated = state.answers_to_pass.pop(node.id, None)
    answer = (
        state.early_answers.pop(node.save_as or "", None) if node.action.name == "ask" else None
    ) or repeated
    if linked := await answer_from_link(turn, node):
        answer = linked if answer is None or turn.is_fixed(node) else answer
    if answer is None or not await _still_answers(turn, node, answer):
        return None
    if objection := await objection_to(turn, node, answer.value, answer.message):
        turn.emit(Noted(node, f"asked after all: {node.cells['valid if']} does not hold"))
        turn.say(node, objection)
        return None
    answer.wording = await turn.render(node, node.text)
    if answer is repeated or answer is linked:
        state.user_reply = answer.message
    choice = await _choice_for(turn, node, answer)
    if choice.branch is None:
        return None
    turn.emit(Noted(node, f"not asked: the user has already said {spoken(answer.value)}"))
    return keep_answer(turn, node, answer, choice)
