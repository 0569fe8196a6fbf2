"""What a run came to, in words and numbers, for the terminal, for JSON and for the Report tab."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from autograms_sheet.optimize.new_rows import NewRows
from autograms_sheet.optimize.run import Run
from autograms_sheet.optimize.scoring import Trial
from autograms_sheet.optimize.search import passes
from autograms_sheet.problems import Address, counted

_Z_95 = 1.96
_CHANCE = 0.05
_FEW_CASES = 10


def wilson_interval(passed: int, cases: int) -> tuple[float, float]:
    """The pass rates that could well have given this result, at 95%."""
    if not cases:
        return 0.0, 1.0
    centre = passed + _Z_95**2 / 2
    spread = _Z_95 * math.sqrt(passed * (cases - passed) / cases + _Z_95**2 / 4)
    return max((centre - spread) / (cases + _Z_95**2), 0.0), min((centre + spread) / (cases + _Z_95**2), 1.0)


def sign_test(fixed: int, broken: int) -> float:
    """How often a coin would split the cases that changed at least this unevenly."""
    tail = sum(math.comb(fixed + broken, count) for count in range(min(fixed, broken) + 1))
    return min(1.0, 2 * tail / (1 << (fixed + broken)))


class Score(NamedTuple):
    passed: int
    cases: int
    calls: int = 0

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Score":
        return cls(passes(trials), len(trials), sum(trial.attempt.calls for trial in trials))

    @property
    def likely(self) -> str:
        return "{:.0%} to {:.0%}".format(*wilson_interval(self.passed, self.cases))

    @property
    def calls_a_case(self) -> float:
        return round(self.calls / max(self.cases, 1), 2)

    def __str__(self) -> str:
        return f"{self.passed} of {self.cases}" + (f" ({self.passed / self.cases:.0%})" if self.cases else "")

    def to_dict(self) -> dict[str, Any]:
        interval = [round(each, 3) for each in wilson_interval(self.passed, self.cases)]
        return {"passed": self.passed, "interval": interval, "calls_a_case": self.calls_a_case}


class Change(NamedTuple):
    address: Address
    old: str
    new: str


class EdgeLine(NamedTuple):
    source: str
    receiver: str
    probability: float
    was_on: bool
    is_on: bool


class Summary:
    def __init__(self, run: Run, settings: dict[str, str]) -> None:
        """`settings` are those needed to repeat the run, such as the model and the seed."""
        self.run, self.settings, editor = run, settings, run.scorer.editor
        self.before, self.after = Score.of(run.before), Score.of(run.after)
        pairs = [(a.attempt.passed, b.attempt.passed) for a, b in zip(run.before, run.after, strict=True)]
        self.fixed, self.broken = pairs.count((False, True)), pairs.count((True, False))
        self.spent, self.cached, self.seconds = run.meter.spent, run.meter.cache.hits, run.meter.seconds
        cells = editor.cells(run.changes)
        self.new_rows = NewRows(cells)
        self.new_text = {self.new_rows.in_copy(at): text for at, text in cells.items()}
        # The header of a column that was added is no change to review.
        self.changes = sorted(
            Change(self.new_rows.in_copy(at), editor.text_at(at), new)
            for at, new in cells.items()
            if at.row != editor.header_row(at.tab)
        )

    @cached_property
    def edges(self) -> list[EdgeLine]:
        graph = self.run.scorer.graph_with(self.run.changes)
        assert graph
        return [
            EdgeLine(
                *edge,
                round(probability, 3),
                edge in self.run.wiring.on_at_first,
                any(each.is_on and each.source == edge.source for each in graph.nodes[edge.receiver].inputs),
            )
            for edge, probability in self.run.search.probabilities.items()
        ]

    @property
    def headline(self) -> str:
        if not self.before.cases:
            return "Nothing was changed: it takes two different cases, one to learn from and one to check on."
        if not self.changes:
            was_tried = any(not each.outcome.startswith("not tried") for each in self.run.verdicts.values())
            cause = "Nothing helped" if was_tried else "There was nothing to try"
            return f"{cause}, so nothing was changed. Of the held-out cases, {self.before} pass."
        return (
            f"{counted(len(self.changes), 'cell')} changed. Held-out cases that pass: {self.before} before, "
            f"{self.after} after."
        )

    def _evidence(self) -> Iterator[str]:
        if self.fixed or self.broken:
            chance = sign_test(self.fixed, self.broken)
            verdict = "is unlikely to be chance" if chance < _CHANCE else "could be chance"
            odds = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
            yield f"Fixed: {self.fixed}. Broken: {self.broken}. That {verdict} (sign test, {odds})."
        else:
            yield "No held-out case changed its result, so there is no sign that more new cases will pass."
        if self.before.calls != self.after.calls:
            before, after = self.before.calls_a_case, self.after.calls_a_case
            yield f"Model calls a case: {before:g} before, {after:g} after."

    @property
    def cost(self) -> str:
        seconds = self.seconds
        time = f"{seconds / 60:.1f} minutes" if seconds >= 90 else counted(round(seconds), "second")
        return (
            f"{counted(self.spent.requests, 'model call')} ({self.spent.input_tokens:,} tokens read, "
            f"{self.spent.output_tokens:,} written), {counted(self.cached, 'answer')} from the cache, {time}"
        )

    def remarks(self) -> Iterator[str]:
        if self.changes:
            yield " ".join(self._evidence())
        if 0 < self.before.cases < _FEW_CASES:
            yield (
                f"With only {counted(self.before.cases, 'held-out case')}, the score says little. Add cases: "
                "40 or more in all is a good start."
            )
        if self.run.was_interrupted:
            yield "The run was stopped early."
        yield from self.run.notes
        if self.new_rows:
            yield (
                "Branches that shared a row now have a row each, so that each can have examples. "
                f"The copy has {counted(len(self.new_rows), 'more row')}."
            )
        if locked := self.run.scorer.editor.locked:
            yield f"Locked, and so left alone: {', '.join(node.name for node in locked)}."

    def verdicts(self) -> Iterator[tuple[str, str]]:
        for kind, (outcome, passed) in self.run.verdicts.items():
            score = "" if passed is None else f" ({passed} of {self.before.cases} pass)"
            yield kind.label, outcome + score

    def to_dict(self) -> dict[str, Any]:
        steps = self.run.search.steps
        return {
            "summary": self.headline,
            "notes": list(self.remarks()),
            "held_out": {
                "cases": self.before.cases,
                "before": self.before.to_dict(),
                "after": self.after.to_dict(),
                "fixed": self.fixed,
                "broken": self.broken,
                "names": [trial.case.name for trial in self.run.before],
            },
            "search": {
                "cases": len(self.run.search.cases),
                "passed_before": steps[0].passed,
                "passed_at_best": steps[-1].best_passed,
            },
            "kinds": {kind.value: verdict.outcome for kind, verdict in self.run.verdicts.items()},
            "changes": [
                {"tab": at.tab, "cell": at.cell, "old": old, "new": new} for at, old, new in self.changes
            ],
            "examples_added_after_scoring": self.run.late_examples,
            "edges": [edge._asdict() for edge in self.edges],
            "model_calls": self.spent.requests,
            "cached_answers": self.cached,
            "interrupted": self.run.was_interrupted,
        }
