"""Finds the messages that took a wrong branch, by running a failed case again with each other branch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autograms_sheet.engine.events import ModelUsed
from autograms_sheet.engine.routing import branches_of_kind
from autograms_sheet.graph.model import BranchKind
from autograms_sheet.optimize.parts import Changes, Kind, Part
from autograms_sheet.optimize.scoring import Scorer, Trial
from autograms_sheet.optimize.watching import Decision
from autograms_sheet.optimize.wording import one_line
from autograms_sheet.tasks.classify.marking import marks_an_answer
from autograms_sheet.tasks.classify.wording import last_asked, plain, short_answer
from autograms_sheet.tasks.protocol import Question

_DECISIONS_DOUBTED = 3
# Trying a branch is free unless a model writes along it.
_PAID_TRIES_A_CASE = 8


class Route(NamedTuple):
    """The parts are conditions, and None is "none of these". `offered` are all that the row chose among.

    `is_telling` says that the message shows what the right condition is about, as a "yes" does not.
    """

    message: str
    right: Part | None
    taken: Part | None
    offered: tuple[Part, ...]
    is_telling: bool


def _is_telling(question: Question, right: int | None) -> bool:
    conditions = [option.condition for option in question.options]
    # An answer that is right for one question would pass for right at the next.
    if right is None or question.is_marking or marks_an_answer(conditions, last_asked(question)):
        return False
    repeats_it = plain(question.exchange[-1].content) == plain(conditions[right])
    return not (repeats_it or short_answer(conditions[right]))


def _route(decision: Decision, right: int | None) -> Route:
    words = branches_of_kind(decision.node, BranchKind.WORDS)
    offered = tuple(
        Part(Kind.CONDITIONS, option.row)
        if option.is_interjection
        else Part(Kind.CONDITIONS, decision.node.id, words[index])
        for index, option in enumerate(decision.question.options)
    )
    wanted, taken = (None if choice is None else offered[choice] for choice in (right, decision.choice))
    message = one_line(decision.question.exchange[-1].content)
    return Route(message, wanted, taken, offered, _is_telling(decision.question, right))


def _alternatives(trial: Trial) -> Iterator[tuple[Decision, int | None, bool]]:
    """The latest decision first. Within it, a branch straight to an expected row is flagged, and first."""
    for decision in reversed(trial.decisions[-_DECISIONS_DOUBTED:]):
        question = decision.question
        rows: dict[int | None, str] = {index: option.row for index, option in enumerate(question.options)}
        rows |= {None: question.none_row} if question.allow_none else {}
        for choice, row in sorted(rows.items(), key=lambda each: each[1] not in trial.attempt.expected_rows):
            if choice != decision.choice or not decision.was_followed:
                yield decision, choice, row in trial.attempt.expected_rows


def _wrong_route(scorer: Scorer, changes: Changes, trial: Trial) -> Route | None:
    """None if the case passed, or no other branch would have taken it further."""
    paid = 0
    for decision, choice, is_expected in () if trial.attempt.passed else _alternatives(trial):
        again = scorer.overruled(changes, trial.case, decision.overruled(choice), may_act=is_expected)
        if again.progress > trial.attempt.progress:
            return _route(decision, choice)
        events = (event for turn in again.turns[-1:] for event in turn.outcome.events)
        paid += any(isinstance(each, ModelUsed) and each.purpose != "understanding" for each in events)
        if paid >= _PAID_TRIES_A_CASE:
            break
    return None


def wrong_routes(scorer: Scorer, changes: Changes, trials: Sequence[Trial]) -> list[Route]:
    return [route for trial in trials if (route := _wrong_route(scorer, changes, trial))]


def right_routes(trials: Sequence[Trial]) -> list[Route]:
    passed = (trial for trial in trials if trial.attempt.passed)
    return [_route(each, each.choice) for trial in passed for each in trial.decisions if each.was_followed]
