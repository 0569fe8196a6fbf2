"""Notes what a turn is told by models, tools and a Python agent's own code, so that it can be replayed."""

import hashlib
import json
import math
import time
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

from autograms_sheet.engine.events import Entered, Event
from autograms_sheet.engine.state_json import dump_value
from autograms_sheet.graph.model import Node
from autograms_sheet.graph.tools import Tool
from autograms_sheet.knowledge.sources import Source
from autograms_sheet.language.clock import real_time, stop_at, stopped_at
from autograms_sheet.language.data import as_json
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.python.helpers import BUILTINS
from autograms_sheet.language.python.host import why_not_data
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import ModelError, RunError
from autograms_sheet.tasks.answering import Grounded
from autograms_sheet.tasks.protocol import Acted, Move, Question, Understanding, Writing, Written
from autograms_sheet.tools.failures import InDoubt, ToolFailed
from autograms_sheet.util.chance import CHANCE, Chance

T = TypeVar("T")

# In characters. A store must grow with what is said, not with what tools fetch.
LARGEST_RESULT = 2_000
_RESULTS_A_TURN = 10_000
_MODEL_TEXT_A_TURN = 100_000
_NOTES_A_TURN = 500
FAILURES: dict[str, type[RunError | CellFault]] = {
    "doubt": InDoubt,
    "tool": ToolFailed,
    "model": ModelError,
    "run": RunError,
    "cell": CellFault,
}


def _same(value: Any) -> Any:
    return value


class Kind(NamedTuple):
    """A kind of outside answer: how it becomes plain data, and back. With no `pack`, it is not kept.

    `gist` is the part of what was asked that the answer rests on. One that `is_harmless` can be asked
    for afresh in a replay, when the edited sheet asks something else.
    """

    letter: str
    gist: Callable[[Any], Any] = _same
    pack: Callable[[Any], Any] | None = _same
    unpack: Callable[[Any], Any] = _same
    is_capped: bool = False
    is_harmless: bool = False


def _rounded(chance: float | None) -> float | None:
    """Down, so that it stays on its side of every threshold."""
    return None if chance is None else math.floor(round(chance * 1000, 9)) / 1000


def _pack_understanding(found: Understanding) -> list[Any]:
    sureness = {name: _rounded(chance) for name, chance in found.value_confidence.items()}
    fields: list[Any] = [found.choice, found.method, _rounded(found.confidence), found.act, [*found.likely]]
    faults = {name: vars(each) for name, each in found.values.items() if isinstance(each, Exception)}
    values = {name: each for name, each in found.values.items() if name not in faults}
    fields += [values, sureness, faults, found.unusable, found.is_undecided]
    while fields[-1] in (None, [], {}) or fields[-1] is False:
        fields.pop()
    return fields


def _unpack_understanding(saved: list[Any]) -> Understanding:
    names = "choice method confidence act likely values value_confidence faults unusable is_undecided"
    fields = dict(zip(names.split(), saved, strict=False))
    if faults := fields.pop("faults", None):
        from autograms_sheet.language.parsers.reader import Unreadable

        fields["values"] |= {name: Unreadable(each["reason"], each["guess"]) for name, each in faults.items()}
    return Understanding(**fields)


def _gist_of_question(question: Question) -> list[Any]:
    """All that a model's reading rests on. The names of rows are no part of that."""
    worded = (*question.options, *question.later)
    return [
        [[each.condition, each.examples, each.is_interjection, each.translation] for each in worded],
        [[e.role, e.name, e.question, e.description, e.schema, e.current] for e in question.fields],
        [each.content for each in question.exchange],
        [question.question, question.preamble, question.allow_none, question.settled, question.allows_talk],
    ]


def _gist_of_writing(task: Writing) -> list[Any]:
    """A reply that is asked for in other words still does for a replay. A thought may decide the way."""
    return [] if task.purpose == "reply" else [task.instruction, task.schema]


def _gist_of_call(call: tuple[Tool, Any]) -> list[Any]:
    return [call[0].target, call[0].web, call[1]]


READING = Kind("r", _gist_of_question, _pack_understanding, _unpack_understanding, is_harmless=True)
WRITING = Kind("w", _gist_of_writing, lambda written: written.value, lambda value: Written(value, Usage()))
ACTING = Kind(
    "a",
    lambda task: [task.goal, [each.call for each in task.steps]],
    lambda acted: [[[each.tool, each.arguments] for each in acted.moves], acted.answer, asdict(acted.usage)],
    lambda saved: Acted([Move(*each) for each in saved[0]], saved[1], Usage(**saved[2])),
)
ANSWERING = Kind(
    "d",
    _same,
    lambda found: found and [found.text, [list(each) for each in found.sources], found.heading],
    lambda saved: saved and Grounded(saved[0], tuple(Source(*each) for each in saved[1]), saved[2]),
    is_harmless=True,
)
CALL = Kind("c", _gist_of_call, is_capped=True)
# A replay has its own copy of the tables, as they were then.
TABLE_WRITE = Kind("t", _gist_of_call, is_capped=True, is_harmless=True)
TABLE_READ = Kind("l", _gist_of_call, None, is_harmless=True)
OWN_CODE = Kind("h", is_capped=True)


class Note(NamedTuple):
    """`key` stands for what was asked, and the answer came so many `milliseconds` into the turn.

    `rows` is how long the log of table writes was then. `answer` is JSON, and blank if it was not kept. For
    a `failure`, it is the message.
    """

    letter: str
    row: str
    key: str
    milliseconds: int
    rows: int
    answer: str
    failure: str = ""


def key_of(asked: Any) -> str:
    try:
        text = json.dumps(as_json(asked), sort_keys=True)
    except (ValueError, RecursionError):  # A number too long to write out, say.
        text = ""
    return urlsafe_b64encode(hashlib.sha256(text.encode("ascii")).digest()[:6]).decode("ascii")


def path_of(events: Iterable[Event]) -> list[str]:
    """The rows that were entered, each once, so that a long loop takes no more room than a short one."""
    return list(dict.fromkeys(event.node.id for event in events if isinstance(event, Entered)))


class Recorder:
    """For one turn. `rows` is how long the log of table writes was when it `began`.

    The clock stands still but for the waits for answers, so that a replay can read the very same times.
    """

    def __init__(self, began: float | None = None, seed: str = "") -> None:
        self.began = began or math.ceil(real_time() * 1000) / 1000
        self._started = time.monotonic()
        self.chance = Chance(seed)
        self.notes: list[Note] = []
        # Its TurnContext, once it has begun. That class imports this module.
        self.turn: Any = None
        self.rows = 0
        self._room = {True: _RESULTS_A_TURN, False: _MODEL_TEXT_A_TURN}

    @contextmanager
    def running(self) -> Iterator[None]:
        recorder, chance = _RECORDER.set(self), CHANCE.set(self.chance)
        try:
            with stopped_at(self.began):
                yield
        finally:
            _RECORDER.reset(recorder)
            CHANCE.reset(chance)

    def _rows_now(self) -> int:
        return int(self.turn.tools.toolbox.rows.length) if self.turn else 0

    def _move_clock(self, milliseconds: int) -> None:
        stop_at(self.began + milliseconds / 1000)

    def begin(self, turn: Any) -> None:
        self.turn = turn
        self.rows = self._rows_now()

    def _kept(self, kind: Kind, answer: Any) -> str:
        if kind.pack is None or (kind is OWN_CODE and why_not_data(answer)):
            return ""
        try:
            text = dump_value(kind.pack(answer))
        except (ValueError, TypeError, RecursionError):  # The turn must not fail for its record's sake.
            return ""
        room = self._room[kind.is_capped]
        if len(text) > (min(LARGEST_RESULT, room) if kind.is_capped else room):
            return ""
        self._room[kind.is_capped] -= len(text)
        return text

    async def answer(self, kind: Kind, node: Node, asked: Any, work: Callable[[], Awaitable[T]]) -> T:
        if len(self.notes) >= _NOTES_A_TURN:
            return await work()
        key = key_of(kind.gist(asked))

        def note(answer: str, failure: str = "") -> None:
            self._move_clock(milliseconds := int((time.monotonic() - self._started) * 1000))
            self.notes.append(
                Note(kind.letter, node.id, key, milliseconds, self._rows_now(), answer, failure)
            )

        try:
            answer = await work()
        except (RunError, CellFault) as error:
            failure = next(name for name, each in FAILURES.items() if isinstance(error, each))
            note(dump_value(error.message[:LARGEST_RESULT]), failure)
            raise
        note(self._kept(kind, answer))
        return answer


_RECORDER: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


def begin_recording(turn: Any) -> None:
    if recorder := _RECORDER.get():
        recorder.begin(turn)


def recorded(kind: Kind, node: Node, asked: Any, work: Callable[[], Awaitable[T]]) -> Awaitable[T]:
    """What `work` gives or, in a replay, what it gave when the same was `asked`."""
    recorder = _RECORDER.get()
    return recorder.answer(kind, node, asked, work) if recorder else work()


def _stays_inside(code: Code, variables: Mapping[str, Any], host: Mapping[str, object]) -> bool:
    known = (
        name not in host and (name in variables or name in BUILTINS) for name in code.reads - code.writes
    )
    return all(known) and "import" not in code.source and "__" not in code.source


async def own_code_outcome(
    node: Node,
    code: Code,
    variables: Mapping[str, Any],
    host: Mapping[str, object],
    work: Callable[[], Awaitable[tuple[Any, dict[str, Any]]]],
) -> tuple[Any, dict[str, Any]]:
    """A Python agent's own functions may do anything, so they count as tools."""
    if _RECORDER.get() is None or _stays_inside(code, variables, host):
        return await work()
    given = {name: variables[name] for name in sorted(code.reads) if name in variables}
    changeable = {name: value for name, value in given.items() if type(value) in (list, dict, set)}
    before = {name: repr(value) for name, value in changeable.items()}

    async def with_changes() -> list[Any]:
        outcome = await work()
        return [*outcome, {name: each for name, each in changeable.items() if repr(each) != before[name]}]

    plain = {name: value for name, value in given.items() if not why_not_data(value)}
    value, assigned, changed = await recorded(OWN_CODE, node, [code.source, plain], with_changes)
    for name, now in changed.items():
        if (old := changeable[name]) is not now:
            old.clear()
            (old.extend if isinstance(old, list) else old.update)(now)
    return value, assigned
