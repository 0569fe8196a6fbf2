"""What a channel tells its caller about a turn."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import State
from autograms_sheet.graph.model import BranchKind
from autograms_sheet.language.data import as_json, copy_data
from autograms_sheet.problems import RunError, fold

Json = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    """What one turn did. `reply` is None if the agent said nothing."""

    reply: str | None
    visited: list[str]
    variables: dict[str, Any]
    done: bool
    model_calls: int
    with_person: bool
    # The choices on offer, when the agent has asked what was meant.
    buttons: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON: dates and times are ISO text."""
        fields = vars(self) | {"variables": as_json(self.variables)}
        return {name: value for name, value in fields.items() if value or name != "buttons"}


def turn_of(outcome: Outcome) -> Turn:
    variables = copy_data(outcome.state.public_variables())
    return Turn(
        outcome.state.reply,
        outcome.visited,
        variables,
        outcome.state.done,
        outcome.usage.requests,
        outcome.state.with_person,
        list(outcome.state.doubt.labels) if outcome.state.doubt else [],
    )


def buttons_for(interpreter: Interpreter, state: State) -> list[str]:
    if state.waiting_at is None or state.with_person:
        return []
    with suppress(RunError):
        state = interpreter.up_to_date(state)
        if state.doubt:
            return list(state.doubt.labels)
        if state.pause:
            return ["Yes", "No"]
        node = interpreter.graph_of(state).nodes.get(state.waiting_at or "")
        skip = ["Skip"] if node and node.is_optional else []
        if node and node.type:
            return [*interpreter.begin_turn(state).reader(node).buttons, *skip]
        if node and {fold(b.condition) for b in node.branches if b.kind is BranchKind.WORDS} == {"yes", "no"}:
            return ["Yes", "No", *skip]
        return skip
    return []
