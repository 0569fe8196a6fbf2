"""The places that a walk has reached, and which of them to go on from next."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle
from typing import Any

from autograms_sheet.engine.actions.self_modify import edited_graph
from autograms_sheet.engine.state import Frame, State
from autograms_sheet.graph.model import Graph
from autograms_sheet.simulation.findings import Line
from autograms_sheet.tools.toolbox import Toolbox

_VALUES_A_VARIABLE = 8
_CALLS_TOLD_APART = 3


@dataclass(frozen=True)
class Place:
    """A moment in a conversation. `lines` are its latest turn. Before the opening turn there is no state."""

    state: State | None = None
    before: "Place | None" = None
    lines: Sequence[Line] = ()
    depth: int = 0
    largest_answer: float = 0
    tools: Toolbox | None = None

    @property
    def row(self) -> str:
        return (self.state and self.state.waiting_at) or ""

    def conversation(self) -> list[Line]:
        turns, place = [self.lines], self
        while place.before:
            place = place.before
            turns.append(place.lines)
        return [line for lines in reversed(turns) for line in lines]


class Frontier:
    """New rows come first. Then new values share the time with all the rest, nearest the start first."""

    def __init__(self, graph: Graph, matters: Callable[[str], bool]) -> None:
        self._graph, self._matters = graph, matters
        self.places: dict[str, Place] = {}
        self._queues: tuple[list[tuple[int, int, str]], ...] = ([], [], [])
        self._order, self._shares = count(), cycle((1, 1, 2))
        self._seen: set[Hashable] = set()
        self._variety: Counter[Hashable] = Counter()
        self._ranges: dict[Hashable, tuple[int, int]] = {}

    def _values(self, frame: Frame) -> Iterator[tuple[str, Any]]:
        for name, value in frame.variables.items():
            yield name, value if value is None or self._matters(name) else ""
        if frame.repeat:
            yield " repeat", len(frame.repeat.results)
            yield " results", frame.repeat.results

    def _situation(self, state: State) -> Hashable:
        node = edited_graph(self._graph, state.edits).nodes[state.waiting_at or ""]
        tries = state.failed_tries if node.on_error else 0
        callers = tuple(frame.caller for frame in state.frames[-_CALLS_TOLD_APART:])
        interrupted = tuple((each.interjection, each.row) for each in state.interruptions[-1:])
        doubt = (state.doubt.kind, *state.doubt.labels) if state.doubt else ()
        # After going back, later rows are passed where at first they were asked.
        to_pass = tuple(state.answers_to_pass)
        return state.waiting_at, tries, callers, interrupted, tuple(state.visited_steps), doubt, to_pass

    def key(self, state: State) -> str:
        """The same for two states that will behave alike."""
        frames = [(frame.caller, sorted(self._values(frame))) for frame in state.frames]
        text = ascii((self._situation(state), frames, len(state.interruptions), state.globals))
        return hashlib.blake2b(text.encode("ascii"), digest_size=12).hexdigest()

    def _is_new(self, kind: Hashable, value: Hashable, most: int) -> bool:
        if self._variety[kind] >= most or (kind, value) in self._seen:
            return False
        self._variety[kind] += 1
        self._seen.add((kind, value))
        return True

    def _counts_further(self, kind: Hashable, value: Any) -> bool:
        number = len(value) if isinstance(value, list) else value
        if type(number) is not int:
            return False
        low, high = self._ranges.get(kind, (number, number))
        self._ranges[kind] = min(low, number), max(high, number)
        return not low <= number <= high

    def _queue_for(self, state: State, took_new_branch: bool) -> int:
        row = state.waiting_at
        values = [pair for frame in state.frames[-_CALLS_TOLD_APART:] for pair in self._values(frame)]
        news = [
            self._is_new((row, ""), hash(tuple(n for n, v in values if v is not None)), _VALUES_A_VARIABLE)
        ]
        for name, value in values:
            if value != "":
                news.append(self._is_new((row, name), hash(repr(value)), _VALUES_A_VARIABLE))
                news.append(self._counts_further((row, name), value))
        if self._is_new(row, self._situation(state), 4 * _VALUES_A_VARIABLE) or took_new_branch:
            return 0
        return 1 if any(news) else 2

    def add(self, place: Place, took_new_branch: bool) -> str:
        assert place.state
        key = self.key(place.state)
        if key not in self.places or place.depth < self.places[key].depth:
            # A shorter way to a known place is followed up too, as it shows each fault sooner.
            queue = 1 if key in self.places else self._queue_for(place.state, took_new_branch)
            self.places[key] = place
            heapq.heappush(self._queues[queue], (place.depth, next(self._order), key))
        return key

    def __iter__(self) -> Iterator[tuple[str, Place]]:
        while any(self._queues):
            queue = self._queues[0] or self._queues[next(self._shares)]
            if queue:
                depth, _, key = heapq.heappop(queue)
                if depth == self.places[key].depth:
                    yield key, self.places[key]
