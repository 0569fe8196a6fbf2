"""A whole run: score the sheet, search on half of the cases, and check each find on the other half."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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

    def left_after(self, meter: Meter) -> tuple[float, float]:
        """Calls and seconds."""
        return self.max_calls - meter.spent.requests, self.max_minutes * 60 - meter.seconds


class Verdict(NamedTuple):
    """How one kind of change fared. `held_out` is None if it was not run there."""

    outcome: str
    held_out: int | None = None


def _score_original(scorer: Scorer, cases: Sequence[Case], plan: Plan) -> list[Trial]:
    scorer.meter.allow(*plan.left_after(scorer.meter))
    try:
        with progress(f"Scoring the sheet as it is, on {counted(len(cases), 'case')}", len(cases)) as advance:
            return scorer.trials({}, cases, advance)
    except OutOfBudget:
        raise AutogramsError(
            f"The budget ran out before the {counted(len(cases), 'case')} had been scored once, so "
            "nothing was tried. Raise --max-calls or --max-minutes, or use fewer cases with --max-cases."
        ) from None


class Run:
    """`before` and `after` are the held-out cases. `late_examples` were added after `after` was scored."""

    def __init__(self, search: Search, wiring: Wiring, before: list[Trial], plan: Plan, notes: list[str]):
        self.search, self.wiring, self._plan, self.notes = search, wiring, plan, notes
        self.scorer, self.meter = search.scorer, search.scorer.meter
        self.before = self.after = before
        self.changes: Changes = {}
        self.verdicts: dict[Kind, Verdict] = {}
        self.was_interrupted, self.late_examples = False, 0
        self._finds: dict[Kind, Changes] = {}
        # What one pass over half of the cases takes. Answers that are cached now may not be after a change.
        self._pass_calls = sum(trial.attempt.calls for trial in before)
        self._pass_seconds = self.meter.seconds / 2
        self._calls_a_model = any(each.attempt.calls for each in (*before, *search.best_trials))

    def _method(self, kind: Kind) -> Callable[[Search], None]:
        if kind is Kind.EDGES:
            return partial(learn_edges, wiring=self.wiring)
        adders = {Kind.EXAMPLES: add_examples, Kind.WORKED_EXAMPLES: add_worked_examples}
        return adders.get(kind) or partial(rewrite, kind=kind)

    def _obstacle(self, kind: Kind) -> str:
        if not (self.wiring.edges if kind is Kind.EDGES else self.scorer.editor.parts(kind)):
            return "the sheet has none that may change"
        if not self.before:
            return "there is no case to hold out"
        if kind is not Kind.EDGES and self.scorer.is_scripted:
            return "a script answers the same whatever the wording"
        is_perfect = passes(self.search.best_trials) == len(self.search.cases)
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

        calls, seconds = self._plan.left_after(self.meter)
        self.meter.allow(share(calls, self._pass_calls), share(seconds, self._pass_seconds))

    def _try(self, kind: Kind, kinds_left: int) -> None:
        announce(f"Trying {kind.label}...")
        start, outcome = self.search.best, "nothing better was found"
        self._allow_share(kinds_left)
        try:
            self._method(kind)(self.search)
        except OutOfBudget:
            outcome = "nothing better was found before the budget ran out"
            self.notes.append(f"The budget cut short the search for {kind.label}.")
        finally:
            self.verdicts[kind] = Verdict(outcome)
            if found := {part: text for part, text in self.search.best.items() if part not in start}:
                self._finds[kind] = found
                self.verdicts[kind] = Verdict("dropped: stopped before it could be checked")

    def try_each_kind(self) -> None:
        kinds = [kind for kind in Kind if kind in self._plan.kinds]
        self.verdicts = {kind: Verdict("not tried: the run was stopped") for kind in kinds}
        for position, kind in enumerate(kinds):
            if obstacle := self._obstacle(kind):
                self.verdicts[kind] = Verdict(f"not tried: {obstacle}")
            else:
                self._try(kind, sum(not self._obstacle(each) for each in kinds[position:]))

    def _value(self, trials: Sequence[Trial]) -> float:
        return fmean(trial.attempt.passed - self._plan.call_cost * trial.attempt.calls for trial in trials)

    def check(self) -> None:
        """The search is over by now, so nothing that is learnt here can steer it."""
        self.meter.allow()
        held_out = [trial.case for trial in self.before]
        for kind, found in self._finds.items():
            changes = {**self.changes, **found}
            if self.scorer.graph_with(changes) is None:
                self.verdicts[kind] = Verdict("dropped: it relies on a change that was dropped")
                continue
            with progress(f"Checking the {kind.label} on held-out cases", len(held_out)) as advance:
                trials = self.scorer.trials(changes, held_out, advance)
            if is_kept := self._value(trials) >= self._value(self.after) - TOLERANCE:
                self.changes, self.after = changes, trials
            outcome = "kept" if is_kept else "dropped: worse on the held-out cases"
            self.verdicts[kind] = Verdict(outcome, passes(trials))

    def use_all_messages(self) -> None:
        """The score is taken by now, so the held-out cases are of more use as examples."""
        if self.was_interrupted or not count_examples(self.changes):
            return
        announce("Adding the held-out messages as examples too...")
        cases = [*self.search.cases, *(trial.case for trial in self.before)]
        self.meter.allow(*self._plan.left_after(self.meter))
        try:
            changes = with_all_examples(self.scorer, self.changes, cases)
            passed = passes(self.scorer.trials(changes, cases))
        except OutOfBudget:
            self.notes.append("The budget ran out before the held-out messages could become examples too.")
            return
        finally:
            self.meter.allow()
        self.late_examples = count_examples(changes) - count_examples(self.changes)
        self.changes = changes
        if self.late_examples:
            self.notes.append(
                f"Once that score was taken, the held-out cases were used too: {self.late_examples} more "
                f"of the messages became examples, making {count_examples(changes)}. The copy passes "
                f"{passed} of the {len(cases)} cases, but it has seen them. To judge it, try new messages."
            )


def _without_room(editor: Editor, trials: Sequence[Trial]) -> list[str]:
    """The rows that a failed case came to, and whose branches cannot be given examples."""
    reached = (each.node for trial in trials if not trial.attempt.passed for each in trial.decisions)
    names = (
        node.name
        for node in reached
        for index in branches_of_kind(node, BranchKind.WORDS)
        if not node.namespace and not editor.has_room_for_examples(Part(Kind.EXAMPLES, node.id, index))
    )
    return list(dict.fromkeys(names))


def optimize(
    interpreter: Interpreter, cases: Sequence[Case], meter: Meter, rewriter: LanguageModel | None, plan: Plan
) -> Run:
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
    announce(f"  {passes(search.best_trials)} of {counted(len(searched), 'search case')} pass.")
    run = Run(search, wiring, before, plan, notes)
    for stage, notice in (
        (
            run.try_each_kind,
            "Stopped. Checking the best so far on the held-out cases: Ctrl-C again skips that.",
        ),
        (run.check, "Stopped. Only the changes that have been checked are kept."),
        (run.use_all_messages, "Stopped. The held-out messages are not among the examples."),
    ):
        try:
            stage()
        except KeyboardInterrupt:
            announce(notice)
            run.was_interrupted = True
    return run
