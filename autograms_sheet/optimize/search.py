"""The state of a search. It holds only the cases that may be searched on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from autograms_sheet.llm.protocol import LanguageModel
from autograms_sheet.optimize.cases import Case
from autograms_sheet.optimize.parts import Changes, Kind
from autograms_sheet.optimize.scoring import Scorer, Trial
from autograms_sheet.util.progress import announce

# Sums of floats that should be equal may differ by this much.
TOLERANCE = 1e-9


class ScoredVersion(NamedTuple):
    """A version of the sheet that was scored on all the search cases. The first has no kind."""

    kind: Kind | None
    passed: int
    best_passed: int


class Edge(NamedTuple):
    source: str
    receiver: str


def passes(trials: Sequence[Trial]) -> int:
    return sum(trial.attempt.passed for trial in trials)


@dataclass
class Search:
    """`best` is always fit to use, so the search can be stopped at any moment.

    `call_cost` is taken off a case's score of 1 for each model call. `rounds` sets how long each kind of
    change is tried for.
    """

    scorer: Scorer
    cases: Sequence[Case]
    rng: random.Random
    rounds: int
    call_cost: float = 0.0
    rewriter: LanguageModel | None = None
    best: Changes = field(default_factory=dict)
    steps: list[ScoredVersion] = field(default_factory=list)
    probabilities: dict[Edge, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.steps.append(ScoredVersion(None, passes(self.best_trials), passes(self.best_trials)))

    @property
    def best_trials(self) -> list[Trial]:
        return self.trials(self.best)

    def trials(self, changes: Changes) -> list[Trial]:
        return self.scorer.trials(changes, self.cases)

    def value(self, trials: Sequence[Trial]) -> float:
        return fmean(trial.attempt.progress - self.call_cost * trial.attempt.calls for trial in trials)

    def offer(self, kind: Kind, changes: Changes, *, wins_ties: bool = False) -> bool:
        """Scores a version of the sheet, and makes it the best if it is."""
        if changes == self.best or self.scorer.graph_with(changes) is None:
            return False
        trials = self.trials(changes)
        gain = self.value(trials) - self.value(self.best_trials)
        if is_better := gain > (-TOLERANCE if wins_ties else TOLERANCE):
            self.best = dict(changes)
        self.steps.append(ScoredVersion(kind, passes(trials), passes(self.best_trials)))
        announce(
            f"  {passes(trials)} of {len(trials)} search cases pass{', the best so far' * is_better}. "
            f"Model calls: {self.scorer.meter.spent.requests}."
        )
        return is_better
