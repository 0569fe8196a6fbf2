"""What a sheet is scored on: a conversation from the Tests tab, or a row of a table."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, Protocol

from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.language.data import as_text
from autograms_sheet.language.faults import CellFault
from autograms_sheet.llm.cache import separate_samples
from autograms_sheet.optimize.matching import Match, Wanted
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.classify.wording import plain
from autograms_sheet.testing import cases as tests
from autograms_sheet.testing.runner import run_case


class ScoredTurn(NamedTuple):
    """`given` is the user's message, or the row's arguments."""

    given: str
    outcome: Outcome


@dataclass
class Attempt:
    """One run of a case. `progress` is 1 for a pass, and above 0 for a conversation that began well."""

    turns: list[ScoredTurn]
    progress: float
    given: str = ""
    expected: str = ""
    actual: str = ""
    is_error: bool = False
    expected_rows: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.progress == 1

    @property
    def calls(self) -> int:
        return sum(turn.outcome.usage.requests for turn in self.turns)


class Case(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def label(self) -> str:
        """Alike for cases that expect the same."""

    async def run(self, interpreter: Interpreter) -> Attempt: ...


@dataclass(frozen=True, eq=False)
class Conversation:
    test: tests.Case

    @property
    def name(self) -> str:
        return self.test.name

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(step.message or "" for step in self.test.steps)

    @property
    def label(self) -> str:
        last = self.test.steps[-1].expectations
        return repr([each.rule.source if isinstance(each, tests.ExpectRule) else each[1] for each in last])

    async def run(self, interpreter: Interpreter) -> Attempt:
        result = await run_case(interpreter, self.test)
        turns = [ScoredTurn(*pair) for pair in zip(self.inputs, result.outcomes, strict=False)]
        if result.passed:
            return Attempt(turns, 1)
        first = result.failures[0]
        is_error = any(step.address == first.address for step in self.test.steps[len(turns) :])
        failed_at = len(turns) - (not is_error)
        expectations = self.test.steps[failed_at].expectations
        return Attempt(
            turns,
            max(failed_at - 1, 0) / len(self.test.steps) / 2,
            first.message or "",
            " and ".join(failure.expected for failure in result.failures),
            first.actual,
            is_error,
            [each.node for each in expectations if isinstance(each, tests.ExpectNode) and each.node],
        )


@dataclass(frozen=True, eq=False)
class TableRow:
    name: str
    call: str
    wanted: Wanted
    match: Match
    rule: str = ""

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(map(as_text, self.wanted.arguments.values()))

    @property
    def label(self) -> str:
        return self.wanted.shown

    async def run(self, interpreter: Interpreter) -> Attempt:
        given = "; ".join(f"{name}: {as_text(value)}" for name, value in self.wanted.arguments.items())
        expected = "; ".join(filter(None, (self.wanted.shown, self.rule)))
        turns = []
        try:
            with separate_samples():
                outcome = await replace(interpreter, tools=interpreter.tools.afresh()).call(
                    self.call, (), self.wanted.arguments
                )
            turns.append(ScoredTurn(given, outcome))
            passed = await self.match(outcome.result, self.wanted)
        except (RunError, CellFault) as error:
            reason = f"the rule failed: {error.message}" if isinstance(error, CellFault) else str(error)
            return Attempt(turns, 0, given, expected, reason, is_error=True)
        return Attempt(turns, float(passed), given, expected, as_text(outcome.result))


def split(cases: Sequence[Case], passes: Sequence[bool], rng: random.Random) -> tuple[list[Case], list[Case]]:
    """The half to search on and the half to hold out.

    Failures, and each expected value, are dealt out evenly, beginning with the search. Cases with the same
    inputs stay together, or the search would see what is held out.
    """
    alike: dict[tuple[str, ...], list[Case]] = {}
    for case in cases:
        alike.setdefault(tuple(map(plain, case.inputs)), []).append(case)
    groups, passed = list(alike.values()), dict(zip(cases, passes, strict=True))
    rng.shuffle(groups)
    rank = {label: rng.random() for label in dict.fromkeys(case.label for case in cases)}
    groups.sort(key=lambda group: (all(passed[case] for case in group), rank[group[0].label]))
    return [*chain(*groups[::2])], [*chain(*groups[1::2])]
