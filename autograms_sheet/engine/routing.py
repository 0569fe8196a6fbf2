"""Chooses a branch: rules first, at no cost, then the classifier among the words."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from autograms_sheet.engine.asking_back import chosen_by_user, without_doubt
from autograms_sheet.engine.context import last_exchanges
from autograms_sheet.engine.events import Decided, ModelUsed
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.problems import ModelError, RunError
from autograms_sheet.tasks.classify.judged import is_judged_by_model
from autograms_sheet.tasks.protocol import Option, Question, Understanding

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


def branches_of_kind(node: Node, kind: BranchKind) -> list[int]:
    return [index for index, branch in enumerate(node.branches) if branch.kind is kind]


async def rule_that_holds(
    turn: TurnContext, node: Node, extra: Mapping[str, Any] | None = None
) -> Choice | None:
    for index, branch in enumerate(node.branches):
        if branch.kind is BranchKind.ALWAYS:
            return Choice(index, "")
        if branch.rule and await turn.evaluate(node, branch.rule, branch.condition_address, extra):
            return Choice(index, f"the rule {branch.condition} holds")
    return None


async def choice_for_skipped(turn: TurnContext, node: Node) -> Choice:
    """A rule that None cannot be put through, such as age < 16, does not hold."""
    for index, branch in enumerate(node.branches):
        with suppress(RunError):
            extra = {node.save_as: None} if node.save_as else None
            if branch.rule and await turn.evaluate(node, branch.rule, branch.condition_address, extra):
                return Choice(index, f"the rule {branch.condition} holds")
    always = branches_of_kind(node, BranchKind.ALWAYS)
    return Choice(always[0], "") if always else without_words(node)


def without_words(node: Node) -> Choice:
    """The choice when no rule holds and there are no words to judge."""
    if otherwise := branches_of_kind(node, BranchKind.OTHERWISE):
        return Choice(otherwise[0], "otherwise: no rule holds")
    rules = "; ".join(branch.condition for branch in node.branches)
    message = f"None of this row's rules holds ({rules}). Add a branch with the condition otherwise."
    raise RunError(message, node.branches[0].condition_address)


def _options(node: Node, words: Sequence[int]) -> list[Option]:
    branches = (node.branches[index] for index in words)
    return [Option(b.target.written or "next", b.condition, b.examples, row=b.target.label) for b in branches]


def _later_options(turn: TurnContext, node: Node) -> list[Option]:
    """The words of the decide rows that the message reaches if it meets none of this row's own."""
    targets = (branch.target for branch in node.branches if branch.kind is not BranchKind.WORDS)
    rows = (turn.graph.nodes[row] for target in targets for row in target.nodes)
    deciders = (row for row in rows if row.action.name == "transition")
    return [option for row in deciders for option in _options(row, branches_of_kind(row, BranchKind.WORDS))]


async def build_question(
    turn: TurnContext, node: Node, words: Sequence[int], interjections: Sequence[Node] = ()
) -> Question:
    options = _options(node, words)
    options += [
        Option(
            each.cells.get("name", each.id),
            each.interjection.condition,
            each.interjection.examples,
            True,
            each.id,
        )
        for each in interjections
        if each.interjection
    ]
    otherwise = next((b.target for b in node.branches if b.kind is BranchKind.OTHERWISE), None)
    column = next((name for name in ("question", "transition question") if name in node.cells), "instruction")
    return Question(
        last_exchanges(turn, node),
        options,
        allow_none=not words
        or bool(otherwise)
        or (node.action.waits and not node.always_closest and node.action.name != "handoff"),
        none_target=(otherwise.written or "next") if otherwise else None,
        none_row=otherwise.label if otherwise else "",
        question=await turn.render(node, node.question, column) if words else "",
        preamble=node.cells.get("question prompt", "") if words else "",
        later=_later_options(turn, node) if node.action.waits else (),
        needs_language_model=bool(words) and is_judged_by_model(turn.graph, node),
        may_ask_back=bool(turn.message) and turn.has_built_in_replies(node),
    )


async def understand(turn: TurnContext, node: Node, question: Question) -> Understanding:
    started = time.perf_counter()
    try:
        understanding = await turn.model(node).understand(question)
    except ModelError as error:
        judged = [b.condition_address for b in node.branches if b.kind is BranchKind.WORDS]
        error.address = error.address or next(iter(judged), node.address("type" if node.type else "name"))
        raise
    turn.emit(ModelUsed(node, "understanding", understanding.usage, time.perf_counter() - started))
    return chosen_by_user(turn, question, understanding)


def how_chosen(condition: str, understanding: Understanding) -> str:
    return f'"{condition}", {_METHODS[understanding.method]}'


def choice_from(node: Node, words: Sequence[int], understanding: Understanding) -> Choice:
    if understanding.choice is not None:
        index = words[understanding.choice]
        return Choice(
            index, how_chosen(node.branches[index].condition, understanding), understanding.confidence
        )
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


async def choose_among_words(turn: TurnContext, node: Node, **overrides: Any) -> Choice:
    words = branches_of_kind(node, BranchKind.WORDS)
    if not words:
        return without_words(node)
    question = replace(await build_question(turn, node, words), **overrides)
    understanding = await understand(turn, node, question)
    # A row that is being passed has no message of its own to ask about.
    may_ask = "exchange" not in overrides
    return choice_from(node, words, without_doubt(turn, node, question, understanding, may_ask=may_ask))


def take(turn: TurnContext, node: Node, choice: Choice) -> int:
    if choice.branch is None:
        message = "None of this row's conditions fits. Add a branch with the condition otherwise."
        raise RunError(message, node.branches[0].condition_address)
    turn.emit(
        Decided(
            node, choice.branch, node.branches[choice.branch].target.label, choice.reason, choice.confidence
        )
    )
    return choice.branch
