"""What one turn may spend: steps, time for code, and memory. Calls that run at once share it."""

import ast
from collections import Counter
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import Any, Protocol
from weakref import ref

from autograms_sheet.engine.events import Entered, Event, Saved
from autograms_sheet.graph.model import Node
from autograms_sheet.language.data import MAX_WEIGHT
from autograms_sheet.language.python.code import Code
from autograms_sheet.problems import RunError

MAX_SIZE = 2 * MAX_WEIGHT
# A loop of cells that each stay just inside their own time limit would otherwise run for hours.
_CODE_SECONDS_A_STEP = 0.006
_MADE_BETWEEN_COUNTS = MAX_SIZE // 10
# Values no larger than this are not worth telling apart: the limit on steps bounds them.
_SMALL = 200
_ITEM = 10
_NUMBERS = frozenset({type(None), bool, int, float})


class LimitReached(RunError):
    """The turn as a whole has gone too far, so no on error cell may keep it going."""


class Holder(Protocol):
    def held(self) -> list[Any]: ...


def size_of(value: Any, enough: int = MAX_SIZE) -> int:
    """Roughly its characters, counted until there are `enough`. What is shared counts once."""
    size, pending, seen = 0, [value], set()
    while pending and size <= enough:
        item = pending.pop()
        if isinstance(item, str | bytes) and len(item) <= _SMALL:
            size += len(item)
        elif type(item) not in _NUMBERS and id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, str | bytes):
                size += len(item)
                continue
            parts = _parts(item)
            size += _ITEM * len(parts)
            if size <= enough and not _NUMBERS.issuperset(map(type, parts)):
                pending += parts
    return size


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, dict):
        return (*value, *value.values())
    return [getattr(value, each.name, None) for each in fields(value)] if is_dataclass(value) else ()


@lru_cache(maxsize=65536)
def makes_copies(code: Code) -> bool:
    """Whether code on the fast path can give a large new value. Most only counts, or passes values on."""
    for part in (part for statement in code.statements for part in ast.walk(statement)):
        match part:
            case ast.BinOp(right=ast.Constant(int())) | ast.AugAssign(value=ast.Constant(int())):
                pass
            case ast.BinOp(op=ast.Add()) | ast.AugAssign(op=ast.Add()) | ast.Slice():
                return True
            case ast.Attribute(attr="lower" | "upper" | "strip"):
                return True
    return False


class Spent:
    """Size has two parts. Texts and events stay for the whole turn, so they are added up.

    Variables come and go, so those still held are counted, whenever enough new values have been made.
    """

    def __init__(self, turn: Holder, max_steps: int, events: list[Event]) -> None:
        self.steps = 0
        self.code_seconds = 0.0
        # How many calls can be running at once just now.
        self.workers = 1
        self.forks: set[Holder] = set()
        # Weak, so that a finished turn is freed at once.
        self._turn = ref(turn)
        self._max_steps, self._events = max_steps, events
        self._kept = self._held = self._made = self._events_counted = 0

    def add_step(self, node: Node) -> None:
        self.steps += 1
        if self.steps > self._max_steps:
            recent = [event.node.name for event in self._events[-2000:] if isinstance(event, Entered)]
            names = ", ".join(f'"{name}"' for name, _ in Counter(recent[-200:]).most_common(8))
            raise LimitReached(
                f"The agent ran {self._max_steps:,} rows without waiting for the user, going round {names}. "
                'Check that this loop can end. If it needs more steps, raise "max steps" under Settings.',
                node.address("transitions"),
            )

    def add_code_time(self, node: Node, seconds: float) -> None:
        self.code_seconds += seconds
        if self.code_seconds > max(self._max_steps, 10_000) * _CODE_SECONDS_A_STEP:
            message = "This turn's code has run for too long in all. Check for a loop that does not end."
            raise LimitReached(message, node.address("instruction"))

    def add_kept(self, node: Node, size: int) -> None:
        """For what stays until the turn ends."""
        self._kept += size
        if self._kept + self._held > MAX_SIZE:
            self._count(node)

    def add_made(self, node: Node, size: int) -> None:
        """For a new value, which a variable may come to hold."""
        self._made += size
        if self._made > _MADE_BETWEEN_COUNTS:
            self._count(node)

    def _count(self, node: Node) -> None:
        # The events would otherwise hold every value that a variable has ever had.
        for index in range(self._events_counted, len(self._events)):
            if isinstance(event := self._events[index], Saved) and size_of(event.value, _SMALL) > _SMALL:
                self._events[index] = Saved(event.name, _abridged(event.value))
        self._events_counted, self._made = len(self._events), 0
        self._held = size_of([holder.held() for holder in (self._turn(), *self.forks) if holder])
        if self._kept + self._held > MAX_SIZE:
            raise LimitReached(
                f'This turn has grown too large, at the row "{node.name}": what it says, thinks and saves '
                f"is over {MAX_SIZE:,} characters in all. Check for a loop that does not end, or make the "
                "texts and lists shorter.",
                node.address("instruction"),
            )


def _abridged(value: Any) -> str:
    return f"{value[:_SMALL]}…" if isinstance(value, str) else f"(a large {type(value).__name__})"
