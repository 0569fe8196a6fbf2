"""Holds conversations with a sheet and no model: to write its tests, and to see which ones a change broke."""

from collections.abc import AsyncIterator, Collection, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NoReturn

from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import State
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.llm.protocol import OnText, Usage
from autograms_sheet.problems import RunError
from autograms_sheet.simulation.answers import answers_at, interjecting
from autograms_sheet.simulation.fakes import NONE_OF_THESE, Answer, StandIn, StandInModels, StandInTools
from autograms_sheet.simulation.sample_values import SOME_TEXT
from autograms_sheet.simulation.value_uses import ClueFinder
from autograms_sheet.tasks.protocol import Option, Question, Understanding, Writing, Written
from autograms_sheet.tasks.scripted import stated
from autograms_sheet.testing.cases import Case, ExpectNode
from autograms_sheet.testing.coverage import ways_taken
from autograms_sheet.testing.recording import rows_of_test
from autograms_sheet.testing.runner import run_case
from autograms_sheet.testing.turns import take_turn

Way = tuple[str, int | str]
Test = list[dict[str, str]]

_CONVERSATIONS, _TURNS_EACH, _TURNS_IN_ALL, _ANSWERS_A_ROW = 40, 60, 3000, 16
_SOMETHING_ELSE = "My neighbour plays the tuba"


class _Unknowable(Exception):
    """The turn depends on a value that only a real model, search or tool could give."""


class _Reader(StandIn):
    """Takes the condition that a message repeats or, in a `case`, the one that leads where it expects."""

    def __init__(self, graph: Graph, clues: ClueFinder) -> None:
        super().__init__(graph, clues, Random(0))
        self.graph, self.answer = graph, Answer("")
        self.case: Case | None = None
        self._goals: set[str | None] = set()

    def for_turn(self, number: int) -> "_Reader":
        for step in self.case.steps[number : number + 1] if self.case else ():
            self.answer = Answer(step.message or "")
            self._goals = {each.node for each in step.expectations if isinstance(each, ExpectNode)}
        return self

    def search(self, *_: object) -> NoReturn:
        raise _Unknowable

    outside_result = search

    def give(self, *values: Any, is_told: bool = True) -> NoReturn:
        raise _Unknowable

    async def write(self, task: Writing, on_text: OnText | None = None) -> Written:
        if task.schema:
            raise _Unknowable
        return Written("(the model's words)", Usage())

    def _leads_to_goal(self, row: str) -> bool:
        rows = [row]
        for node in (self.graph.nodes[each] for each in rows if each in self.graph.nodes):
            rows += [] if node.action.waits else [each for each in node.successors() if each not in rows]
        return not self._goals.isdisjoint(rows)

    def _is_meant(self, option: Option) -> bool:
        return self.answer.message in (option.condition, *option.examples) or self._leads_to_goal(option.row)

    async def understand(self, question: Question) -> Understanding:
        meant = (index for index, option in enumerate(question.options) if self._is_meant(option))
        choice = next(meant, None) if question.settled is None else question.settled
        if choice is None and not question.allow_none:
            raise _Unknowable
        values = {field.name: self.answer.value for field in question.fields if field.role == "asked"}
        return stated(choice, values)


@dataclass(eq=False)
class _Move:
    message: str | None
    outcome: Outcome
    ways: list[Way]
    onward: "list[_Move] | None" = None

    @property
    def place(self) -> Hashable:
        state = self.outcome.state
        return state.waiting_at, *(len(frame.repeat.results) for frame in state.frames if frame.repeat)

    @property
    def interjects(self) -> bool:
        return any(key == "interjection" for _, key in self.ways)

    @property
    def branches(self) -> list[int]:
        return [key for _, key in self.ways if isinstance(key, int)]


class Rehearsal:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._clues = graph, ClueFinder(graph)
        self._reader = _Reader(graph, self._clues)
        models, tools = StandInModels(graph, self._reader), StandInTools(self._reader)
        self._interpreter = Interpreter(graph, models, tools=tools)
        self._turns = 0

    async def ways_of(self, case: Case) -> set[Way] | None:
        """The ways that the test takes. None if it fails, or if that cannot be told without a model."""
        self._reader.case = case
        with suppress(_Unknowable):
            result = await run_case(self._interpreter, case)
            return set(ways_taken(result.events)) if result.passed else None
        return None

    async def _move(self, after: _Move | None, answer: Answer) -> _Move | None:
        self._reader.case, self._reader.answer = None, answer
        self._turns += 1
        interpreter = replace(self._interpreter, tools=self._interpreter.tools.afresh())
        with suppress(_Unknowable, RunError):
            outcome = await take_turn(interpreter, after.outcome.state if after else None, answer.message)
            if not any(self._graph.nodes[row].tools for row, _ in ways_taken(outcome.events)):
                return _Move(answer.message if after else None, outcome, list(ways_taken(outcome.events)))
        return None

    def _answers(self, move: _Move) -> Iterator[Answer]:
        turn = TurnContext(self._graph, self._interpreter.models, move.outcome.state, None)
        # Where a rule leads to the same row, its message is the more natural.
        ruled = {branch.target.label for branch in turn.node.branches if branch.rule}
        needless = {branch.condition for branch in turn.node.branches if branch.target.label in ruled}
        is_open = turn.node.type is None
        for answer in answers_at(turn, self._clues)[:_ANSWERS_A_ROW]:
            if answer.condition == NONE_OF_THESE or (is_open and answer.message == SOME_TEXT):
                yield Answer(_SOMETHING_ELSE)
            elif answer.condition not in needless and any(map(str.isalnum, answer.message)):
                yield answer
        following: list[Node] = [self._graph.nodes[row] for row in turn.node.successors()]
        for node in following if len(following) == 1 and following[0].action.name == "transition" else ():
            words = (branch for branch in node.branches if branch.kind is BranchKind.WORDS)
            yield from (Answer((*branch.examples, branch.condition)[0]) for branch in words)
        yield from map(interjecting, self._graph.interjections)

    async def _onward(self, move: _Move) -> list[_Move]:
        if move.onward is None and not move.outcome.state.done and self._turns < _TURNS_IN_ALL:
            moves = [await self._move(move, answer) for answer in self._answers(move)]
            move.onward = [each for each in moves if each]
        return move.onward or []

    async def _conversation(self, opening: _Move, number: int, covered: set[Way]) -> list[_Move]:
        """The first keeps to the last branches and the second to the first. The rest seek new ones."""
        moves, seen, chance = [opening], set(covered), Random(number)
        while len(moves) < _TURNS_EACH:
            onward, places = await self._onward(moves[-1]), {move.place for move in moves}
            new = [move for move in onward if not seen.issuperset(move.ways)]
            ahead = [move for move in onward if move.place not in places and not move.interjects]
            choices = (ahead or new) if number < 2 else (new or ahead)
            if not choices:
                break
            in_order = sorted(choices, key=lambda move: move.branches, reverse=number == 0)
            moves.append(in_order[0] if number < 2 else chance.choice(choices))
            seen.update(moves[-1].ways)
        return moves

    async def places(self) -> AsyncIterator[tuple[list[str], State]]:
        """Each row at which a conversation can wait, nearest first, with the messages that lead there."""
        opening = await self._move(None, Answer(""))
        ways: list[tuple[list[str], _Move]] = [([], opening)] if opening else []
        seen = {move.place for _, move in ways}
        for messages, move in ways:
            yield messages, move.outcome.state
            for onward in await self._onward(move):
                if onward.place not in seen:
                    seen.add(onward.place)
                    ways.append(([*messages, onward.message or ""], onward))

    async def tests(self, covered: Collection[Way] = (), rows: Collection[str] | None = None) -> list[Test]:
        """Conversations that between them take each way not yet `covered`, or each such way of `rows`."""
        opening, seen, tests = await self._move(None, Answer("")), set(covered), []
        if opening is None:
            return []
        for number in range(_CONVERSATIONS):
            moves = await self._conversation(opening, number, seen)
            new = [way for move in moves for way in move.ways if way not in seen]
            if any(rows is None or row in rows for row, _ in new):
                seen.update(new)
                tests.append(self._as_test(moves, new))
        return tests

    def _as_test(self, moves: list[_Move], new: list[Way]) -> Test:
        """It is named after the first thing that only it says, and expects each row that speaks."""

        def speaking(ways: list[Way]) -> list[str]:
            nodes = (self._graph.nodes[row] for row, key in ways if key == "member")
            named = (node for node in nodes if "name" in node.cells and node.text)
            return list(dict.fromkeys(node.id for node in named))

        test = rows_of_test([(move.message, move.outcome) for move in moves])
        for cells, move in zip(test, moves, strict=True):
            cells["expect node"] = "\n".join(speaking(move.ways)) or cells["expect node"]
        is_first = not set(new).isdisjoint(moves[0].ways)
        test[0]["test"] = "main path" if is_first else next(iter(speaking(new)), f"past {new[0][0]}")
        return test
