"""What a channel tells its caller about a turn."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from autograms_sheet.engine.dialogue.built_in import can_go_back
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import State
from autograms_sheet.graph.model import BranchKind
from autograms_sheet.language.data import as_json, copy_data
from autograms_sheet.language.uploads import UPLOAD_TYPES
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
    # The choices on offer, when the agent has asked what was meant, for a rating, or for several options.
    buttons: Sequence[str] = ()
    # The type of answer that the agent waits for, so that a client can show a control that fits.
    asks: Json | None = None
    # The document, page and quote of each passage that the reply draws on.
    sources: list[Json] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON: dates and times are ISO text."""
        fields = vars(self) | {"variables": as_json(self.variables)}
        return {name: value for name, value in fields.items() if value or name not in ("buttons", "asks")}


def turn_of(outcome: Outcome, interpreter: Interpreter) -> Turn:
    asks = asked_for(interpreter, outcome.state)
    has_buttons = outcome.state.doubt or (asks and (asks["type"] == "several of" or "min" in asks))
    variables = copy_data(outcome.state.public_variables())
    return Turn(
        outcome.state.reply,
        outcome.visited,
        variables,
        outcome.state.done,
        outcome.usage.requests,
        outcome.state.with_person,
        buttons_for(interpreter, outcome.state) if has_buttons else [],
        asks,
        outcome.state.sources,
    )


def asked_for(interpreter: Interpreter, state: State) -> Json | None:
    """None unless the conversation waits for a typed answer. A lookup passes for text."""
    if state.waiting_at is None or state.with_person:
        return None
    with suppress(RunError):
        state = interpreter.up_to_date(state)
        node = interpreter.graph_of(state).nodes.get(state.waiting_at or "")
        if state.doubt or state.pause or not (node and (spec := node.type)):
            return None
        asks: Json = {"type": "text" if spec.kind == "lookup" else spec.kind}
        if spec.limits:
            asks["min"], asks["max"] = spec.limits
        elif spec.has_options or spec.kind == "money" or node.takes_file:
            asks |= interpreter.begin_turn(state).reader(node).details
        return asks | ({"optional": True} if node.is_optional else {})
    return None


def asks_for_file(interpreter: Interpreter, state: State) -> bool:
    return (asked_for(interpreter, state) or {}).get("type") in UPLOAD_TYPES


def offers_back(interpreter: Interpreter, state: State) -> bool:
    if not (state.waiting_at and state.frames[-1].answers) or state.with_person or state.doubt or state.pause:
        return False
    with suppress(RunError):
        turn = interpreter.begin_turn(state)
        return can_go_back(turn, turn.node)
    return False


def buttons_for(interpreter: Interpreter, state: State) -> list[str]:
    if state.waiting_at is None or state.with_person:
        return []
    with suppress(RunError):
        state = interpreter.up_to_date(state)
        phrase = interpreter.graph.languages.phrases(state.language)
        yes_no = [phrase("Yes"), phrase("No")]
        if state.doubt:
            return yes_no if state.doubt.is_yes_or_no else list(state.doubt.labels)
        if state.pause:
            return yes_no
        node = interpreter.graph_of(state).nodes.get(state.waiting_at or "")
        skip = [phrase("Skip")] if node and node.is_optional else []
        if node and node.type:
            return [*interpreter.begin_turn(state).reader(node).buttons, *skip]
        words = {fold(b.condition) for b in node.branches if b.kind is BranchKind.WORDS} if node else None
        return [*yes_no, *skip] if words in ({"yes", "no"}, {*map(fold, yes_no)}) else skip
    return []


def language_of(interpreter: Interpreter, state: State) -> Json:
    phrases = interpreter.graph.languages.phrases(state.language)
    return {"language": phrases.language, "direction": phrases.direction}
