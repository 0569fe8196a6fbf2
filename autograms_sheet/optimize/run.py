"""A whole run: score the sheet, search on half of the cases, and check each find on the other half."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import NamedTuple

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.engine.routing import branches_of_kind
from autograms_sheet.graph.model import BranchKind
from autograms_sheet.llm.protocol import LanguageModel
from autograms_sheet.optimize.cases import Case, split
from autograms_sheet.optimize.edges import Wiring, learn_edges
from autograms_sheet.optimize.examples import (
    add_examples,
    count_examples,
    repeating_an_example,
    with_all_examples,
)
from autograms_sheet.optimize.meter import Meter, OutOfBudget
from autograms_sheet.optimize.parts import Changes, Editor, Kind, Part
from autograms_sheet.optimize.rewriting import rewrite
from autograms_sheet.optimize.scoring import Scorer, Trial
from autograms_sheet.optimize.search import TOLERANCE, Search, passes
from autograms_sheet.optimize.worked import add_worked_examples
from autograms_sheet.problems import AutogramsError, counted
from autograms_sheet.util.progress import announce, progress

# A kind of change needs about this many passes over the search cases to come to anything.
_PASSES_A_KIND = 2.5


@dataclass(frozen=True)
class Plan:
    """`spares_rewriter` is for one that is slow to fetch and to run, and that nobody asked for."""

    kinds: Sequence[Kind] = tuple(Kind)
    connect: Sequence[str] = ()
    call_cost: float = 0.0
    max_calls: float = math.inf
    max_minutes: float = math.inf
    most_cases: int = 200
    rounds: int = 10
    seed: int = 0
    spares_rewriter: bool = False


class Verdict(NamedTuple):
    """How one kind of change fared. `held_out` is None if it was not run there."""

    kind: Kind
    outcome: str
    held_out: int | None = None


@dataclass
class Result:
    """`before` and `after` are the held-out cases. `late_examples` were added after `after` was scored."""

    search: Search
    wiring: Wiring
    before: list[Trial]
    after: list[Trial]
    notes: list[str]
    changes: Changes = field(default_factory=dict)
    verdicts: dict[Kind, Verdict] = field(default_factory=dict)
    was_interrupted: bool = False
    late_examples: int = 0


def _score_original(scorer: Scorer, cases: Sequence[Case], plan: Plan) -> list[Trial]:
    scorer.meter.allow(plan.max_calls, plan.max_minutes * 60 - scorer.meter.seconds)
    try:
        with progress(f"Scoring the sheet as it is, on {counted(len(cases), 'case')}", len(cases)) as advance:
            return scorer.trials({}, cases, advance)
    except OutOfBudget:
        raise AutogramsError(
            f"The budget ran out before the {counted(len(cases), 'case')} had been scored once, so "
            "nothing was tried. Raise --max-calls or --max-minutes, or use fewer cases with --max-cases."
        ) from None


class _Run:
    def __init__(self, result: Result, plan: Plan, is_scripted: bool) -> None:
        self._result, self._search, self._plan = result, result.search, plan
        self._scorer, self._meter = result.search.scorer, result.search.scorer.meter
        self._is_scripted = is_scripted
        self._finds: dict[Kind, Changes] = {}
        # What one pass over half of the cases takes. Answers that are cached now may not be after a change.
        self._pass_calls = sum(trial.attempt.calls for trial in result.before)
        self._pass_seconds = self._meter.seconds / 2
        self._calls_a_model = any(each.attempt.calls for each in (*result.before, *self._search.best_trials))

    def _method(self, kind: Kind) -> Callable[[Search], None]:
        if kind is Kind.EDGES:
            return partial(learn_edges, wiring=self._result.wiring)
        adders = {Kind.EXAMPLES: add_examples, Kind.WORKED_EXAMPLES: add_worked_examples}
        return adders.get(kind) or partial(rewrite, kind=kind)

    def _obstacle(self, kind: Kind) -> str:
        if not (self._result.wiring.edges if kind is Kind.EDGES else self._scorer.editor.parts(kind)):
            return "the sheet has none that may change"
        if not self._result.before:
            return "there is no case to hold out"
        if kind is not Kind.EDGES and self._is_scripted:
            return "a script answers the same whatever the wording"
        is_perfect = passes(self._search.best_trials) == len(self._search.cases)
        if is_perfect and not (kind is Kind.EDGES and self._plan.call_cost):
            return "every search case passes"
        if kind is Kind.CONDITIONS and self._plan.spares_rewriter and not self._calls_a_model:
            return "the cases need no language model, so none is loaded. --only conditions loads one"
        return ""

    def _allow_share(self, kinds_left: int) -> None:
        """Each kind gets its share of what is left, once the checks on the held-out cases are set aside."""

        def share(left: float, a_pass: float) -> float:
            left -= a_pass * (len(self._finds) + 1)
            return max(left / kinds_left, min(left, _PASSES_A_KIND * a_pass))

        self._meter.allow(
            share(self._plan.max_calls - self._meter.spent.requests, self._pass_calls),
            share(self._plan.max_minutes * 60 - self._meter.seconds, self._pass_seconds),
        )

    def _try(self, kind: Kind, kinds_left: int) -> None:
        announce(f"Trying {kind.replace('-', ' ')}...")
        start, outcome = self._search.best, "nothing better was found"
        self._allow_share(kinds_left)
        try:
            self._method(kind)(self._search)
        except OutOfBudget:
            outcome = "nothing better was found before the budget ran out"
            self._result.notes.append(f"The budget cut short the search for {kind.replace('-', ' ')}.")
        finally:
            self._result.verdicts[kind] = Verdict(kind, outcome)
            if found := {part: text for part, text in self._search.best.items() if part not in start}:
                self._finds[kind] = found
                self._result.verdicts[kind] = Verdict(kind, "dropped: stopped before it could be checked")

    def search(self) -> None:
        kinds, verdicts = [kind for kind in Kind if kind in self._plan.kinds], self._result.verdicts
        verdicts |= {kind: Verdict(kind, "not tried: the run was stopped") for kind in kinds}
        for position, kind in enumerate(kinds):
            if obstacle := self._obstacle(kind):
                verdicts[kind] = Verdict(kind, f"not tried: {obstacle}")
            else:
                self._try(kind, sum(not self._obstacle(each) for each in kinds[position:]))

    def _value(self, trials: Sequence[Trial]) -> float:
        return fmean(trial.attempt.passed - self._plan.call_cost * trial.attempt.calls for trial in trials)

    def check(self) -> None:
        """The search is over by now, so nothing that is learnt here can steer it."""
        self._meter.allow()
        result, held_out = self._result, [trial.case for trial in self._result.before]
        for kind, found in self._finds.items():
            changes = {**result.changes, **found}
            if self._scorer.graph_with(changes) is None:
                result.verdicts[kind] = Verdict(kind, "dropped: it relies on a change that was dropped")
                continue
            with progress(
                f"Checking the {kind.replace('-', ' ')} on held-out cases", len(held_out)
            ) as advance:
                trials = self._scorer.trials(changes, held_out, advance)
            if is_kept := self._value(trials) >= self._value(result.after) - TOLERANCE:
                result.changes, result.after = changes, trials
            outcome = "kept" if is_kept else "dropped: worse on the held-out cases"
            result.verdicts[kind] = Verdict(kind, outcome, passes(trials))

    def use_all_messages(self) -> None:
        """The score is taken by now, so the held-out cases are of more use as examples."""
        result, plan = self._result, self._plan
        if result.was_interrupted or not count_examples(result.changes):
            return
        announce("Adding the held-out messages as examples too...")
        cases = [*self._search.cases, *(trial.case for trial in result.before)]
        self._meter.allow(
            plan.max_calls - self._meter.spent.requests, plan.max_minutes * 60 - self._meter.seconds
        )
        try:
            changes = with_all_examples(self._scorer, result.changes, cases)
            passed = passes(self._scorer.trials(changes, cases))
        except OutOfBudget:
            result.notes.append("The budget ran out before the held-out messages could become examples too.")
            return
        finally:
            self._meter.allow()
        result.late_examples = count_examples(changes) - count_examples(result.changes)
        result.changes = changes
        if result.late_examples:
            result.notes.append(
                f"Once that score was taken, the held-out cases were used too: {result.late_examples} more "
                f"of the messages became examples, making {count_examples(changes)}. The copy passes "
                f"{passed} of the {len(cases)} cases, but it has seen them. To judge it, try new messages."
            )


def _without_room(editor: Editor, trials: Sequence[Trial]) -> list[str]:
    """The rows that a failed case came to, and whose branches cannot be given examples."""
    nodes = {
        each.node.id: each.node for trial in trials if not trial.attempt.passed for each in trial.decisions
    }
    return [
        node.name
        for node in nodes.values()
        if not node.namespace
        and not all(
            editor.has_room_for_examples(Part(Kind.EXAMPLES, node.id, index))
            for index in branches_of_kind(node, BranchKind.WORDS)
        )
    ]


def optimize(
    interpreter: Interpreter, cases: Sequence[Case], meter: Meter, rewriter: LanguageModel | None, plan: Plan
) -> Result:
    """The interpreter's models, and the rewriter, must be wrapped by the meter."""
    rng, scorer, notes = random.Random(plan.seed), Scorer(interpreter, meter), []
    wiring = Wiring(scorer.editor, plan.connect)
    if len(cases) > plan.most_cases:
        notes.append(
            f"{plan.most_cases} of the {len(cases)} cases were drawn at random. --max-cases uses more."
        )
        cases = rng.sample(cases, plan.most_cases)
    trials = _score_original(scorer, cases, plan)
    if errors := [trial for trial in trials if trial.attempt.is_error]:
        notes.append(
            f"In the original sheet, {counted(len(errors), 'case')} could not be run to the end. "
            f'The first is "{errors[0].case.name}": {errors[0].attempt.actual}'
        )
    searched, held_out = split(cases, [trial.attempt.passed for trial in trials], rng)
    search = Search(scorer, searched, rng, plan.rounds, plan.call_cost, rewriter)
    before = scorer.trials({}, held_out)
    if Kind.EXAMPLES in plan.kinds and (rows := _without_room(scorer.editor, trials)):
        notes.append(
            f"The branches of {', '.join(rows)} have no cell for examples. Give each a row of its own, with "
            "its words in the conditions column, and run this again."
        )
    if known := repeating_an_example(before):
        notes.append(
            f"In {counted(known, 'held-out case')}, a message is already one of the sheet's examples, so the "
            "scores flatter."
        )
    result = Result(search, wiring, before, before, notes)
    announce(f"  {passes(search.best_trials)} of {counted(len(searched), 'search case')} pass.")
    run = _Run(result, plan, interpreter.models.main.language_model is None)
    for stage, notice in (
        (run.search, "Stopped. Checking the best so far on the held-out cases: Ctrl-C again skips that."),
        (run.check, "Stopped. Only the changes that have been checked are kept."),
        (run.use_all_messages, "Stopped. The held-out messages are not among the examples."),
    ):
        try:
            stage()
        except KeyboardInterrupt:
            announce(notice)
            result.was_interrupted = True
    return result
