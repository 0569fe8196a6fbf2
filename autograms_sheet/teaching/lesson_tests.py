"""A test for each lesson: made-up messages that lead to its row, and then the lesson itself.

Each is held here first, with no model. The visitor's other messages are never used, as nobody has agreed to
them.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import NamedTuple, NoReturn

from autograms_sheet.design.rehearsal import Rehearsal
from autograms_sheet.engine.events import Decided, Entered, Event
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.engine.state import State
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import RunError
from autograms_sheet.simulation.fakes import Answer, StandIn, StandInModels, StandInTools
from autograms_sheet.simulation.value_uses import ClueFinder
from autograms_sheet.tasks.classify.wording import exact_match, users_message
from autograms_sheet.tasks.protocol import Question, Understanding
from autograms_sheet.tasks.scripted import stated
from autograms_sheet.teaching.lessons import Meaning
from autograms_sheet.testing.turns import take_turn


class Taught(NamedTuple):
    """`row` is where the visitor said it."""

    row: str
    meaning: Meaning
    text: str


class LessonTest(NamedTuple):
    """The last of the messages leads to the row that is `expected`."""

    messages: list[str]
    expected: str


class _Literal(StandIn):
    """Takes an option only if the message repeats its example, which every model does too."""

    def outside_result(self) -> NoReturn:
        raise RunError("A test that the author did not write must not call an outside tool.")

    async def understand(self, question: Question) -> Understanding:
        message = users_message(question)
        if (same := exact_match(question, message) if message else None) is not None:
            return stated(same, {})
        return stated(None, {}) if question.allow_none else await super().understand(question)


def _reached(events: Sequence[Event], taught: Taught) -> str | None:
    """The first row to be entered once the lesson has been followed. None if it was not."""
    part = taught.meaning.part
    for index, event in enumerate(events):
        if isinstance(event, Decided) and event.branch == part.branch:
            is_aside = taught.meaning.is_interjection
            if (event.to if is_aside else event.node.id) == part.node:
                return next((each.node.id for each in events[index:] if isinstance(each, Entered)), "end")
    return None


class _Rehearsal:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._model = graph, _Literal(graph, ClueFinder(graph), Random(0))
        models, tools = StandInModels(graph, self._model), StandInTools(self._model)
        self._interpreter = Interpreter(graph, models, tools=tools)

    async def expected(self, state: State, taught: Taught) -> str | None:
        nodes, waiting_at = self._graph.nodes, state.waiting_at
        if waiting_at is None or not (
            taught.row == waiting_at
            or taught.row in self._graph.reached_without_waiting(nodes[waiting_at].successors(True))
        ):
            return None
        self._model.begin(Answer(taught.text), state.visible_variables(), ())
        interpreter = replace(self._interpreter, tools=self._interpreter.tools.afresh())
        with suppress(RunError):
            outcome = await take_turn(interpreter, state, taught.text, self._model.watch)
            return _reached(outcome.events, taught)
        return None


async def tests_for(graph: Graph, lessons: Sequence[Taught]) -> dict[int, LessonTest]:
    """By the lesson's index. `graph` has the examples already. A lesson that nothing leads to has none."""
    rehearsal, found = _Rehearsal(graph), dict[int, LessonTest]()
    # In the Tests tab, a message in brackets stands for a file, a link or a wait.
    left = {n: each for n, each in enumerate(lessons) if each.text[0] + each.text[-1] != "()"}
    async for messages, state in Rehearsal(graph).places():
        for index, taught in list(left.items()):
            if expected := await rehearsal.expected(state, taught):
                found[index] = LessonTest([*messages, left.pop(index).text], expected)
            # The server has visitors too.
            await asyncio.sleep(0)
        if not left:
            break
    return found
