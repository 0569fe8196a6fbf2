"""Runs test cases, and says what was expected beside what happened."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from autograms_sheet.engine.events import Decided, Entered, Event
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.language.clock import telling_time
from autograms_sheet.language.data import as_text
from autograms_sheet.language.lengths import moving_of_clock
from autograms_sheet.llm.cache import separate_samples
from autograms_sheet.problems import Address, RunError
from autograms_sheet.testing.cases import Case, CaseTurn, Expectation, ExpectNode, ExpectReply, ExpectRule
from autograms_sheet.testing.turns import take_turn

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_ROWS_SHOWN = 12
_LONGEST_VALUE = 200


class Failure(NamedTuple):
    """`message` is what the user said in the turn that failed; None in the opening turn."""

    address: Address
    message: str | None
    expected: str
    actual: str

    def to_dict(self) -> dict[str, str | None]:
        place = {"tab": self.address.tab, "cell": self.address.cell}
        return {**place, "user": self.message, "expected": self.expected, "actual": self.actual}

    def lines(self) -> Iterator[str]:
        yield f"{self.address}, " + (f'after "{self.message}"' if self.message else "in the opening turn")
        yield f"  expected: {self.expected}"
        yield f"  actual:   {self.actual}"


@dataclass
class CaseResult:
    """`outcomes` pair with the case's steps. They stop at the first turn that fails."""

    case: Case
    outcomes: list[Outcome] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def events(self) -> list[Event]:
        return [event for outcome in self.outcomes for event in outcome.events]

    @property
    def model_calls(self) -> int:
        return sum(outcome.usage.requests for outcome in self.outcomes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.case.name,
            "tab": self.case.address.tab,
            "cell": self.case.address.cell,
            "passed": self.passed,
            "failures": [failure.to_dict() for failure in self.failures],
        }


def _comparable(text: str) -> str:
    return " ".join(text.translate(_STRAIGHT_QUOTES).casefold().split())


def _path_taken(outcome: Outcome) -> str:
    rows = list(dict.fromkeys(outcome.visited))
    path = " → ".join([*rows[:_ROWS_SHOWN], *(["…"] if rows[_ROWS_SHOWN:] else [])])
    reason = next(
        (event.reason for event in outcome.events if isinstance(event, Decided) and event.reason), ""
    )
    return (f"went to {path}" if rows else "went to no row") + (f" ({reason})" if reason else "")


def _shown(value: Any) -> str:
    text = f'"{value}"' if isinstance(value, str) else as_text(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


async def _broken_rule(interpreter: Interpreter, outcome: Outcome, expected: ExpectRule) -> str | None:
    state = outcome.state
    turn = TurnContext(interpreter.graph, interpreter.models, state, None, interpreter.tools)
    # While a function waits for the user, a test may still ask about the variables outside it.
    variables = {"reply": state.reply or "", **state.frames[0].variables, **turn.variables}
    start = interpreter.graph.nodes[interpreter.graph.start or ""]
    try:
        with telling_time(turn.clock):
            if await turn.evaluate(start, expected.rule, expected.address, {**expected.tables, **variables}):
                return None
    except RunError as error:
        return error.message
    names = sorted(expected.rule.reads & variables.keys())
    return ", ".join(f"{name} is {_shown(variables[name])}" for name in names) or "the rule does not hold"


async def _unmet(interpreter: Interpreter, outcome: Outcome, expected: Expectation) -> tuple[str, str] | None:
    """What was expected and what happened, if they differ."""
    if isinstance(expected, ExpectNode):
        if expected.node is None:
            return None if outcome.state.done else ("the end of the conversation", _path_taken(outcome))
        if any(isinstance(event, Entered) and event.node.id == expected.node for event in outcome.events):
            return None
        return f"to go to {expected.node}", _path_taken(outcome)
    if isinstance(expected, ExpectReply):
        reply = outcome.state.reply or ""
        if _comparable(expected.text) in _comparable(reply):
            return None
        return f'a reply with "{expected.text}"', f'"{" ".join(reply.split())}"' if reply else "no reply"
    actual = await _broken_rule(interpreter, outcome, expected)
    return (expected.rule.source, actual) if actual else None


async def _failures(interpreter: Interpreter, step: CaseTurn, outcomes: list[Outcome]) -> list[Failure]:
    """Takes the turn, and adds its outcome."""
    state = outcomes[-1].state if outcomes else None
    if state and state.done and moving_of_clock(step.message or "") is None:
        return [Failure(step.address, step.message, "a reply", "the conversation had ended")]
    try:
        outcomes.append(await take_turn(interpreter, state, step.message or "", link=step.link))
    except RunError as error:
        return [Failure(step.address, step.message, "a reply", f"the turn failed: {error}")]
    return [
        Failure(expected.address, step.message, *difference)
        for expected in step.expectations
        if (difference := await _unmet(interpreter, outcomes[-1], expected))
    ]


async def run_case(interpreter: Interpreter, case: Case) -> CaseResult:
    """Holds the conversation afresh, with the sheet's own table rows. A failed turn fails the case."""
    interpreter = replace(interpreter, tools=interpreter.tools.afresh())
    result, started = CaseResult(case), time.perf_counter()
    with separate_samples():
        for step in case.steps:
            result.failures = await _failures(interpreter, step, result.outcomes)
            if result.failures:
                break
    result.seconds = time.perf_counter() - started
    return result
