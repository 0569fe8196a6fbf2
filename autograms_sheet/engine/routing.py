"""Chooses a branch: rules first, at no cost, then the classifier among the words."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from autograms_sheet.engine.asking_back import chosen_by_user, without_doubt
from autograms_sheet.engine.context import last_exchanges
from autograms_sheet.engine.events import Decided, Judged, ModelUsed
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.recording import READING, recorded
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Branch, BranchKind, Node
from autograms_sheet.graph.vocabulary import ALWAYS_SET
from autograms_sheet.language.formula.tree import Call, Name, walk
from autograms_sheet.language.python.formulas import tested_for_blank
from autograms_sheet.problems import ModelError, RunError
from autograms_sheet.tasks.classify.judged import is_judged_by_model
from autograms_sheet.tasks.classify.wording import users_message
from autograms_sheet.tasks.protocol import Option, Question, Understanding

# Where the flow goes from a row: along one of its branches, or straight to another row.
Next = Branch | Node

_UNANSWERED = object()
_METHODS = {
    "exact match": "an exact match",
    "reader": "chosen by the reader",
    "user": "chosen by the user, when asked",
    "similarity": "closest in meaning",
    "model": "chosen by the model",
    "script": "chosen by the script",
}


class Choice(NamedTuple):
    """`branch` is None when none of the words fits and there is no otherwise."""

    branch: int | None
    reason: str
    confidence: float | None = None


_ONLY_BRANCH = Choice(0, "")


@lru_cache(maxsize=4096)
def _by_rule(index: int, condition: str) -> Choice:
    """Cached, so that the events of a loop share one copy of a long condition."""
    return Choice(index, f"the rule {condition} holds")


def branches_of_kind(node: Node, kind: BranchKind) -> list[int]:
    return [index for index, branch in enumerate(node.branches) if branch.kind is kind]


def _ranks_blank(branch: Branch, node: Node) -> bool:
    """To Excel a blank is 0, but someone who gives no age is not under 16."""
    formula = branch.rule.formula if branch.rule else None
    if not formula or node.save_as in tested_for_blank(formula):
        return False
    return any(
        isinstance(part, Call)
        and part.name in ("<", "<=", ">", ">=")
        and Name(node.save_as or "") in walk(part)
        for part in walk(formula.tree)
    )


async def rule_that_holds(
    turn: TurnContext,
    node: Node,
    answer: Any = _UNANSWERED,
    *,
    is_skipped: bool = False,
    is_asked: bool = True,
) -> Choice | None:
    """The rules see `answer` as the row's `save as`, though it is not saved yet."""
    extra = {node.save_as: answer} if answer is not _UNANSWERED and node.save_as else None
    for index, branch in enumerate(node.branches):
        if branch.kind is BranchKind.ALWAYS:
            return _ONLY_BRANCH
        if not is_asked and node.action.waits and branch.rule and branch.rule.reads & ALWAYS_SET:
            continue  # The last message answered some other row.
        if is_skipped and _ranks_blank(branch, node):
            continue
        try:
            if branch.rule and await turn.evaluate(node, branch.rule, branch.condition_address, extra):
                return _by_rule(index, branch.condition)
        except RunError as error:
            is_about_answer = branch.rule and branch.rule.reads & (node.may_be_empty | ALWAYS_SET)
            if not (is_skipped and is_about_answer) or isinstance(error, LimitReached):
                raise
    return None


async def choice_for_skipped(turn: TurnContext, node: Node, *, is_asked: bool = True) -> Choice:
    """A rule that None cannot be put through, such as age < 16, does not hold."""
    return await rule_that_holds(turn, node, None, is_skipped=True, is_asked=is_asked) or without_words(node)


def without_words(node: Node) -> Choice:
    """The choice when no rule holds and there are no words to judge."""
    if otherwise := branches_of_kind(node, BranchKind.OTHERWISE):
        return Choice(otherwise[0], "otherwise: no rule holds")
    rules = "; ".join(branch.condition for branch in node.answer_branches)
    message = f"None of this row's rules holds ({rules}). Add a branch with the condition otherwise."
    raise RunError(message, node.branches[0].condition_address)


def _translated(turn: TurnContext, owner: str, option: Option) -> Option:
    """Its condition stays as it is, so that a choice outlasts an edit to the translation."""
    if not (own := turn.translation.conditions.get((owner, option.condition))):
        return option
    return replace(option, examples=(*own.examples, *option.examples), translation=own.text)


def _options(turn: TurnContext, node: Node) -> list[Option]:
    worded = (branch for branch in node.branches if branch.kind is BranchKind.WORDS)
    found = (Option(b.target.written or "next", b.condition, b.examples, row=b.target.label) for b in worded)
    return [_translated(turn, node.id, option) for option in found]


def _later_options(turn: TurnContext, node: Node) -> list[Option]:
    """The words of the decide rows that the message reaches if it meets none of this row's own."""
    targets = (branch.target for branch in node.answer_branches if branch.kind is not BranchKind.WORDS)
    rows = (turn.graph.nodes[row] for target in targets for row in target.nodes)
    deciders = (row for row in rows if row.action.name == "transition")
    return [option for row in deciders for option in _options(turn, row)]


async def build_question(
    turn: TurnContext, node: Node, interjections: Sequence[Node] = (), *, with_words: bool = True
) -> Question:
    words = _options(turn, node) if with_words else []
    asides = [
        _translated(
            turn, "", Option(row.cells.get("name", row.id), aside.condition, aside.examples, True, row.id)
        )
        for row in interjections
        if (aside := row.interjection)
    ]
    otherwise = next((b.target for b in node.branches if b.kind is BranchKind.OTHERWISE), None)
    column = next((name for name in ("question", "transition question") if name in node.cells), "instruction")
    return Question(
        last_exchanges(turn, node),
        words + asides,
        allow_none=not words
        or bool(otherwise)
        or (node.action.waits and not node.always_closest and node.action.name != "handoff"),
        none_target=(otherwise.written or "next") if otherwise else None,
        none_row=otherwise.label if otherwise else "",
        question=await turn.render(node, node.question, column) if words else "",
        preamble=node.cells.get("question prompt", "") if words else "",
        later=_later_options(turn, node) if node.action.waits and not node.is_wait else (),
        needs_language_model=bool(words) and is_judged_by_model(turn.graph, node),
        may_ask_back=bool(turn.message) and turn.has_built_in_replies(node),
    )


async def understand(turn: TurnContext, node: Node, question: Question) -> Understanding:
    started = time.perf_counter()
    try:
        understanding = await recorded(READING, node, question, lambda: turn.model(node).understand(question))
    except ModelError as error:
        judged = [b.condition_address for b in node.branches if b.kind is BranchKind.WORDS]
        error.address = error.address or next(iter(judged), node.address("type" if node.type else "name"))
        raise
    turn.emit(ModelUsed(node, "understanding", understanding.usage, time.perf_counter() - started))
    if question.options and users_message(question) == turn.message:
        likely = dict.fromkeys(n for n in (understanding.choice, *understanding.likely) if n is not None)
        turn.emit(Judged(node, tuple(question.options[index].condition for index in likely)))
    return chosen_by_user(turn, question, understanding)


def how_chosen(condition: str, understanding: Understanding) -> str:
    return f'"{condition}", {_METHODS[understanding.method]}'


def choice_from(node: Node, understanding: Understanding) -> Choice:
    words = branches_of_kind(node, BranchKind.WORDS)
    if understanding.choice is not None:
        index = words[understanding.choice]
        reason = how_chosen(node.branches[index].condition, understanding)
        return Choice(index, reason, understanding.confidence)
    otherwise = next(iter(branches_of_kind(node, BranchKind.OTHERWISE)), None)
    if understanding.unusable is None:
        return Choice(otherwise, how_chosen("none of these", understanding), understanding.confidence)
    if otherwise is not None:
        return Choice(
            otherwise, f'otherwise: the model gave no usable answer ("{understanding.unusable[:60]}")'
        )
    raise ModelError(
        f'The model did not pick one of this row\'s conditions. It said: "{understanding.unusable[:120]}". '
        "Try again, add an otherwise branch, or use another model.",
        node.branches[words[0]].condition_address,
    )


def has_words(node: Node) -> bool:
    return any(branch.kind is BranchKind.WORDS for branch in node.branches)


async def choose_among_words(turn: TurnContext, node: Node, **overrides: Any) -> Choice:
    if not has_words(node):
        return without_words(node)
    question = replace(await build_question(turn, node), **overrides)
    understanding = await understand(turn, node, question)
    # A row that is being passed has no message of its own to ask about.
    may_ask = "exchange" not in overrides
    return choice_from(node, without_doubt(turn, node, question, understanding, may_ask=may_ask))


def take(turn: TurnContext, node: Node, choice: Choice) -> Branch:
    if choice.branch is None:
        message = "None of this row's conditions fits. Add a branch with the condition otherwise."
        raise RunError(message, node.branches[0].condition_address)
    branch = node.branches[choice.branch]
    turn.emit(Decided(node, choice.branch, branch.target.label, choice.reason, choice.confidence))
    return branch
