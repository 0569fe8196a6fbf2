"""Reaches the far ends of a form, where trying every mix of answers in order would take too long.

It fills the form in once. Then, for each rule that has come out only one way, it changes just the
answers that the rule depends on.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from random import Random
from typing import NamedTuple, Protocol

from autograms_sheet.engine.events import Event
from autograms_sheet.graph.data_flow import deciding_code, working_code
from autograms_sheet.graph.model import Graph, Node, walk
from autograms_sheet.simulation.fakes import Answer
from autograms_sheet.simulation.frontier import Place
from autograms_sheet.testing.coverage import Coverage, Way, ways_taken

_TRIES_A_ROUND, _ROUNDS = 12, 8
_TURNS_A_ROW = 3


class Walker(Protocol):
    graph: Graph
    chance: Random
    coverage: Coverage
    events: list[Event]

    @property
    def is_spent(self) -> bool: ...

    async def attempt(self, place: Place, answer: Answer, plan: Sequence[int] | None) -> Place | None: ...

    async def answers(self, place: Place) -> list[Answer]: ...


class Step(NamedTuple):
    place: Place
    answer: Answer


class FormFiller:
    def __init__(self, walker: Walker) -> None:
        self._walker, self._nodes = walker, walker.graph.nodes
        # For each row, a conversation as far as the turn that came to it.
        self._trails: dict[str, list[Step]] = {}
        self._setters: dict[str, list[str]] = defaultdict(list)
        for node in self._nodes.values():
            for name in node.results | node.writes:
                self._setters[name].append(node.id)

    def _rows_behind(self, node: Node) -> set[str]:
        """The rows whose answers can change how this row's rules come out."""

        def sources(row: str) -> list[str]:
            codes = (*working_code(self._nodes[row]), *deciding_code(self._nodes[row]))
            return [each for code in codes for name in code.reads for each in self._setters.get(name, ())]

        return walk([node.id], sources)

    async def _go_on(
        self,
        steps: list[Step],
        place: Place | None,
        kept: dict[str, Answer],
        fresh: Collection[str],
        goal: str,
    ) -> list[Step] | None:
        """The conversation as far as the goal, if it comes there. It goes further only after news."""
        walker, found, known = self._walker, None, len(self._walker.coverage.taken)
        asked: set[str] = set()
        while place and len(steps) <= _TURNS_A_ROW * len(self._nodes) and not walker.is_spent:
            if place.state is None:
                answer = Answer("")
            elif place.state.done or (found and len(walker.coverage.taken) == known):
                break
            elif place.row in fresh or place.row in asked:
                answer = walker.chance.choice(await walker.answers(place))
            else:
                answer = kept.get(place.row) or (await walker.answers(place))[0]
            asked.add(place.row)
            steps, place = [*steps, Step(place, answer)], await walker.attempt(place, answer, ())
            rows = {row for row, _ in ways_taken(walker.events)}
            self._trails |= dict.fromkeys(rows - self._trails.keys(), steps)
            found = found or (steps if goal in rows and (place is None or place.row != goal) else None)
        return found

    async def _seek(self, way: Way) -> None:
        behind, chance = self._rows_behind(self._nodes[way.node]), self._walker.chance

        def turns_behind(trail: list[Step]) -> list[int]:
            return [at for at, step in enumerate(trail) if step.place.row in behind]

        for _ in range(_TRIES_A_ROUND):
            trail = self._trails[way.node]
            if self._walker.coverage.taken[way.node, way.key] or not (turns := turns_behind(trail)):
                return
            changed = chance.sample(turns, chance.choice((1, chance.randint(1, len(turns)))))
            kept = {step.place.row: step.answer for step in trail}
            first, fresh = min(changed), {trail[at].place.row for at in changed}
            new = await self._go_on(trail[:first], trail[first].place, kept, fresh, way.node)
            # A rule is likelier to hold once the questions that it reads have been asked at all.
            if new and len({new[at].place.row for at in turns_behind(new)}) >= len(behind & kept.keys()):
                self._trails[way.node] = new

    async def run(self) -> None:
        await self._go_on([], Place(), {}, (), "")
        for _ in range(_ROUNDS):
            for way in self._walker.coverage.missed:
                if way.node in self._trails and not self._walker.is_spent:
                    await self._seek(way)
