"""A model that replays a file, for exact tests."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autograms_sheet.llm.protocol import OnText, Usage
from autograms_sheet.problems import ModelError, fold
from autograms_sheet.tasks.acting import read_move
from autograms_sheet.tasks.protocol import Acted, Acting, Question, Understanding, Writing, Written

_ONE_REQUEST = Usage(requests=1)
_SHAPE = '{"turns": [{"decisions": [...], "generations": [...]}]}'


class ScriptError(ModelError):
    """The script does not fit the conversation."""


def read_script(path: Path) -> list[Mapping[str, Any]]:
    try:
        script = json.loads(path.read_bytes())
    except OSError as error:
        raise ModelError(f'The script "{path}" cannot be opened: {error.strerror}.') from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f'The script "{path}" is not JSON: {error}.') from None
    turns = script.get("turns", []) if isinstance(script, dict) else None
    if not isinstance(turns, list) or not all(
        isinstance(turn, dict)
        and all(isinstance(turn.get(key, []), list) for key in ("decisions", "generations"))
        for turn in turns
    ):
        raise ModelError(f'The script "{path}" must look like {_SHAPE}.')
    return turns


def _by_condition(question: Question, answer: Any) -> list[int | None]:
    """A Python agent's branches have no names to spell, so a script may give the answer itself."""
    answer = ("yes" if answer else "no") if isinstance(answer, bool) else answer
    return [
        index
        for index, option in enumerate(question.options)
        if not option.is_interjection and (answer == index or fold(str(answer)) == fold(option.condition))
    ]


def stated(choice: int | None, values: Mapping[str, Any]) -> Understanding:
    """What a message is said to mean. Nothing is guessed, so each value is certain."""
    return Understanding(choice, "script", values=values, value_confidence=dict.fromkeys(values, 1.0))


class ScriptedModel:
    name = "script"
    language_model = None
    reads_messages = False
    answers_in_order = True

    def __init__(self, turns: Sequence[Mapping[str, Any]], number: int = 0) -> None:
        self._turns = turns
        self._number = number
        turn = turns[number] if number < len(turns) else {}
        self._decisions = deque(turn.get("decisions", ()))
        self._generations = deque(turn.get("generations", ()))

    def for_turn(self, number: int) -> "ScriptedModel":
        return ScriptedModel(self._turns, number)

    def _next(self, queue: deque[Any], what: str) -> Any:
        if not queue:
            raise ScriptError(
                f"The script has run out of {what} in turn {self._number} (the opening turn is 0)."
            )
        return queue.popleft()

    async def write(self, task: Writing, on_text: OnText | None = None) -> Written:
        value = self._next(self._generations, "generations")
        if not task.schema and not isinstance(value, str):
            value = json.dumps(value, ensure_ascii=False)
        if on_text:
            on_text(value)
        return Written(value, _ONE_REQUEST)

    async def act(self, task: Acting) -> Acted:
        move = read_move(self._next(self._generations, "generations"))
        return Acted([], move, _ONE_REQUEST) if isinstance(move, str) else Acted([move], "", _ONE_REQUEST)

    def _named(self, question: Question) -> list[int | None]:
        """The choices that the next decision names. An exact spelling wins, and then a row's own branch."""
        if not self._decisions:
            return []
        offered: list[tuple[int | None, tuple[str, ...]]] = [
            (index, (option.target, option.row)) for index, option in enumerate(question.options)
        ]
        has_branches = not all(option.is_interjection for option in question.options)
        if has_branches and question.allow_none:
            offered.append((None, (question.none_target or "", question.none_row, "none", "otherwise")))
        decision = "none" if self._decisions[0] is None else str(self._decisions[0])
        return (
            [choice for choice, names in offered if decision in names]
            or [choice for choice, names in offered if fold(decision) in map(fold, filter(None, names))]
            or _by_condition(question, self._decisions[0])
        )

    def _values(self, question: Question, is_decided: bool) -> dict[str, Any]:
        """An object gives values by name; anything else answers what was asked. Free text is optional."""
        if question.fields and self._generations and isinstance(self._generations[0], dict):
            return dict(self._generations.popleft())
        asked = next((each for each in question.fields if each.role == "asked"), None)
        upcoming = self._generations[0] if self._generations else None
        is_quote = (
            isinstance(upcoming, str)
            and bool(question.exchange)
            and upcoming in question.exchange[-1].content
        )
        if not asked or (asked.is_free_text and not is_quote) or (is_decided and not self._generations):
            return {}
        return {asked.name: self._next(self._generations, "generations")}

    async def understand(self, question: Question) -> Understanding:
        named = self._named(question)
        if named:
            self._decisions.popleft()
        elif self._generations and not (self._decisions or question.fields or question.settled is not None):
            named = _by_condition(question, self._generations[0])
            if named:
                self._generations.popleft()
        choice = named[0] if named else question.settled
        if choice is not None and question.options[choice].is_interjection:
            return Understanding(choice, "script", _ONE_REQUEST)
        values = self._values(question, bool(named))
        branches = [option.target for option in question.options if not option.is_interjection]
        is_undecided = bool(branches) and not named and choice is None
        if is_undecided and not values:
            decision = self._next(self._decisions, "decisions")
            offered = ", ".join([*branches, *filter(None, [question.none_target])])
            raise ScriptError(f'The script decides on "{decision}", but the choices here are: {offered}.')
        needs_model = question.settled is None and bool(question.options or values)
        values |= {
            each.name: question.exchange[-1].content
            for each in question.fields
            if each.role == "asked" and each.is_free_text and not values
        }
        usage = _ONE_REQUEST if needs_model else Usage()
        return replace(stated(choice, values), usage=usage, is_undecided=is_undecided)

    async def read_ahead(self, task: Question | Writing) -> None:
        """A script has nothing to prepare."""

    async def close(self) -> None:
        """A script holds nothing open."""
