"""Walks an agent with no model, trying every answer and decision that could change where it goes."""

import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from random import Random
from typing import Any
from urllib.parse import urlencode

from autograms_sheet.engine.events import Entered, Event, OnEvent
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.state import Link
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.data_flow import deciding_code, working_code
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.settings import CONTACT
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.python.fast_path import quick_program
from autograms_sheet.problems import Problem, RunError
from autograms_sheet.simulation.answers import answers_at, interjecting, sorted_by_validity
from autograms_sheet.simulation.dead_ends import DeadEnds, Onward
from autograms_sheet.simulation.fakes import Answer, MadeToFail, StandIn, StandInModels, StandInTools
from autograms_sheet.simulation.findings import Judge, Line, Simulation, rows_going_round
from autograms_sheet.simulation.form_filling import FormFiller
from autograms_sheet.simulation.frontier import Frontier, Place
from autograms_sheet.simulation.sample_values import guess_anything, guess_values
from autograms_sheet.simulation.value_uses import ClueFinder
from autograms_sheet.testing.coverage import ways_taken
from autograms_sheet.testing.turns import take_turn

# Work is counted in rows entered, and not in seconds, so that a run can be repeated exactly.
_WORK, _WORK_A_BRANCH, _WORK_A_TURN, _WORK_IN_SANDBOX = 25_000, 100, 10, 50
_WORK_IN_ENGINE = 5
_WORK_ON_FORMS = 100_000
_MIXES_AN_ANSWER = 24
_TRIES_WITH_CHANCE = 12
_INTERJECTIONS_ANYWHERE, _INTERJECTIONS_AT_NEW_ROWS = 40, 200
_ROUNDS_OF_A_KNOWN_LOOP = 100
_WORK_A_RANDOM_WALK = 300
_ARGUMENT_LISTS = 40
_NOTES_A_TURN = 12


class _Abandoned(Exception):
    """Stops a turn that could show nothing new, or for which no time is left."""


def _work_of(code: Code) -> int:
    if code.steps:
        return max(_work_of(step) for _, step in code.steps)
    if code.formula:
        return _WORK_IN_ENGINE if code.formula.functions - {"AND", "OR", "NOT", "IF", "ISBLANK"} else 1
    return 1 if quick_program(code) else _WORK_IN_SANDBOX


class _Walker:
    def __init__(self, graph: Graph, seed: int, seconds: float, allow_self_modify: bool) -> None:
        self.graph, self.chance, self.deadline = graph, Random(seed), time.monotonic() + seconds
        self.clues = ClueFinder(graph)
        self.stand_in = StandIn(graph, self.clues, self.chance)
        models, tools = StandInModels(graph, self.stand_in), StandInTools(self.stand_in)
        self.interpreter = Interpreter(graph, models, allow_self_modify, tools)
        self.found, self.judge = Simulation(graph), Judge(graph)
        self.coverage = self.found.coverage
        self.frontier = Frontier(graph, self.clues.matters)
        self.onward: dict[str, Onward] = {}
        self.events: list[Event] = []
        self.work = 0
        self.work_allowed = _WORK + _WORK_A_BRANCH * sum(1 + len(n.branches) for n in graph.nodes.values())
        self.picks_planned: set[tuple[str, int]] = set()
        self.tries: Counter[Hashable] = Counter()
        self.looping: set[str] = set()
        # Where each row with a "valid if" was first met, and the rows at which some answer was valid.
        self.checked: dict[str, tuple[Node, Place]] = {}
        self.satisfied: set[str] = set()
        codes = [(n.id, code) for n in graph.nodes.values() for code in (*working_code(n), *deciding_code(n))]
        self.with_chance = {row for row, code in codes if "random" in code.uses}
        self.work_at = dict(sorted((row, _work_of(code)) for row, code in codes))

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    @property
    def is_spent(self) -> bool:
        return self.work > self.work_allowed or self.is_late

    async def _watched(self, turn: Callable[[OnEvent], Awaitable[Outcome]]) -> Outcome | RunError | None:
        """None if the turn was given up, or ended in a failure that was staged."""
        rounds: Counter[str] = Counter()

        def watch(event: Event) -> None:
            self.events.append(event)
            self.stand_in.watch(event)
            if isinstance(event, Entered):
                self.work += self.work_at.get(event.node.id, 1)
                rounds[event.node.id] += event.node.id in self.looping
                if rounds[event.node.id] > _ROUNDS_OF_A_KNOWN_LOOP or self.is_late:
                    raise _Abandoned

        self.events, self.work = [], self.work + _WORK_A_TURN
        self.found.turns += 1
        try:
            return await turn(watch)
        except (_Abandoned, MadeToFail):
            return None
        except RunError as error:
            if isinstance(error, LimitReached):
                self.looping |= {node.id for node in rows_going_round(self.events)}
                self.work_allowed += self.graph.settings.max_steps
            return error
        finally:
            self.coverage.add(self.events)

    def _apart(self, place: Place) -> Interpreter:
        """Sees the table rows that were written on the way to this place, and no others."""
        if not self.graph.uses_tools:
            return self.interpreter
        tools = place.tools or self.interpreter.tools
        return replace(self.interpreter, tools=tools.apart())

    async def attempt(self, place: Place, answer: Answer, plan: Sequence[int] | None) -> Place | None:
        """The place that one turn leads to; None if it fails."""
        state = place.state
        self.stand_in.begin(answer, state.visible_variables() if state else {}, plan)
        interpreter = self._apart(place)
        link = Link(dict(answer.value)) if answer.value and not state else None
        if link and self.graph.uses_contact:
            link.contact = link.values.pop(CONTACT)
        result = await self._watched(lambda watch: take_turn(interpreter, state, answer.message, watch, link))
        largest = max(abs(answer.value) if type(answer.value) in (int, float) else 0, place.largest_answer)
        lines = [Line("user", answer.message)] if state else []
        lines += [Line("note", f"the link is ?{urlencode(answer.value)}")] if link else []
        lines += [Line("note", note) for note in self.stand_in.notes[:_NOTES_A_TURN]]
        if isinstance(result, Outcome):
            lines += [Line("assistant", reply)] if (reply := result.state.reply) else []
            return Place(result.state, place, lines, place.depth + 1, largest, interpreter.tools)
        if result:
            problem = self.judge.problem(result, self.events, self.stand_in.variables, largest)
            self.report(problem, [*place.conversation(), *lines])
        return None

    def report(self, problem: Problem, conversation: Sequence[Line]) -> None:
        if problem.severity == "error" or not self.judge.uses_a_tools_result(problem):
            self.found.add(problem, conversation)

    async def _try_answer(self, place: Place, answer: Answer, onward: Onward) -> None:
        """Takes the turn with each mix of choices in it or, if they are too many, with each choice."""
        plans: deque[tuple[int, ...]] = deque([()])
        planned = repeats = 0
        while plans and not self.is_spent:
            plan, ways_before = plans.popleft(), len(self.coverage.taken)
            reached = await self.attempt(place, answer, plan)
            onward.ways.update(ways := set(ways_taken(self.events)))
            # Rows that the agent wrote are in no cell, so no dead end is pinned on them.
            onward.is_open |= bool(reached and reached.state and reached.state.edits)
            if reached and reached.state and not reached.state.done:
                onward.places.add(self.frontier.add(reached, len(self.coverage.taken) > ways_before))
            else:
                onward.is_open = True
            if any(row in self.with_chance for row, _ in ways):
                onward.is_open = True
                plans += [plan] if (repeats := repeats + 1) < _TRIES_WITH_CHANCE else []
            picks = self.stand_in.picks
            chosen = tuple(pick.chosen for pick in picks)
            for position in range(len(plan), len(picks)):
                point, taken, options = picks[position]
                for other in (each for each in range(options) if each != taken):
                    planned += 1
                    if planned < _MIXES_AN_ANSWER or (point, other) not in self.picks_planned:
                        self.picks_planned.add((point, other))
                        plans.append((*chosen[:position], other))
                    else:
                        onward.is_open = True
        onward.is_open |= bool(plans)

    async def answers(self, place: Place) -> list[Answer]:
        assert place.state
        graph = self.interpreter.graph_of(place.state)
        turn = TurnContext(graph, self.interpreter.models, place.state, None, place.tools)
        answers = answers_at(turn, self.clues)
        if not turn.node.valid_if or turn.doubt:
            return answers
        valid, invalid = await sorted_by_validity(turn, answers)
        if not valid:
            answers = answers_at(turn, self.clues, tries_harder=True)
            valid = (await sorted_by_validity(turn, answers))[0][:2]
        self.work += len(answers)
        self.checked.setdefault(turn.node.id, (turn.node, place))
        self.satisfied |= {turn.node.id} if valid else set()
        return [*valid, *invalid]

    def _interjections_due(self, row: str) -> Iterator[Node]:
        self.tries[row] += 1
        for node in self.graph.interjections:
            most = _INTERJECTIONS_AT_NEW_ROWS if self.tries[row] == 1 else _INTERJECTIONS_ANYWHERE
            if self.tries["interjection", node.id] < most:
                self.tries["interjection", node.id] += 1
                self.work_allowed += _WORK_A_TURN
                yield node

    def _openings(self) -> Iterator[Answer]:
        """With no link, and with each guess at a variable that only a link or a channel fills in."""
        yield Answer("")
        start, tables = self.graph.nodes[self.graph.start or ""], self.graph.namespaces[""].table_rows
        asked = {node.save_as for node in self.graph.nodes.values() if node.is_answered}
        given = dict.fromkeys((*self.graph.settings.from_link, *self.graph.settings.remember))
        names = [name for name in given if name not in asked] + [CONTACT] * self.graph.uses_contact
        guesses = [guess_values(None, self.clues.about_names(start, {name}), tables) for name in names]
        for values in islice(product(*guesses), _ARGUMENT_LISTS) if names else ():
            yield Answer("", value=dict(zip(names, values, strict=True)))

    async def explore(self) -> None:
        for opening in self._openings():
            await self._try_answer(Place(), opening, Onward())
        for key, place in self.frontier:
            if self.is_spent:
                break
            self.onward[key] = onward = Onward()
            for answer in await self.answers(place):
                await self._try_answer(place, answer, onward)
            for node in self._interjections_due(place.row):
                if self.is_spent and self.tries["interjection", node.id] == 1:
                    # The first row's answers can use up all the work, and each is still owed one try.
                    await self.attempt(place, interjecting(node), ())
                await self._try_answer(place, interjecting(node), Onward())

    async def fill_in(self) -> None:
        """It has an allowance of its own, so that exploring has as much as on any other sheet."""
        allowed, self.work_allowed = self.work_allowed, _WORK_ON_FORMS
        await FormFiller(self).run()
        self.work_allowed = allowed + self.work

    async def wander(self) -> None:
        """One random conversation, which may meet a mix of answers that exploring had no time for."""
        place = await self.attempt(Place(), Answer(""), None)
        limit = self.work + _WORK_A_RANDOM_WALK
        while place and place.state and not place.state.done and self.work < limit:
            interjects = self.graph.interjections and self.chance.random() < 0.1
            answers = (
                list(map(interjecting, self.graph.interjections)) if interjects else await self.answers(place)
            )
            place = await self.attempt(place, self.chance.choice(answers), None)

    async def _call(self, node: Node, arguments: Sequence[Any]) -> Outcome | RunError | None:
        self.stand_in.begin(Answer(""), dict(zip(node.parameters or (), arguments, strict=True)), None)
        return await self._watched(lambda watch: self._apart(Place()).call(node.id, arguments, {}, watch))

    async def call_from_outside(self, node: Node) -> None:
        """Nothing tells what a function is given, so a failure counts only if no arguments work."""
        tables = self.graph.namespaces[""].table_rows
        guesses = [guess_anything(self.clues.about_names(node, {p}), tables) for p in node.parameters or ()]
        mixes = [*islice(product(*guesses), _ARGUMENT_LISTS // 2)]
        mixes += [tuple(map(self.chance.choice, guesses)) for _ in range(_ARGUMENT_LISTS - len(mixes))]
        limit = self.work + _WORK // 2
        results = [await self._call(node, arguments) for arguments in mixes if self.work < limit]
        if isinstance(error := results[0], RunError) and not any(isinstance(r, Outcome) for r in results):
            message = f'{error.message} "{node.name}" failed with all the arguments that were made up for it.'
            call = Line("note", f"{node.name[:-2]}({', '.join(map(repr, mixes[0]))}) is called")
            self.report(Problem("warning", "crash", message, error.address), [call])


def _waits(graph: Graph, node: Node) -> bool:
    rows = map(graph.nodes.__getitem__, graph.reachable([node.id], into_calls=True))
    return any(row.action.waits or row.confirms for row in rows)


async def walk(
    graph: Graph,
    *,
    conversations: int = 20,
    seed: int = 0,
    seconds: float = 45,
    allow_self_modify: bool = False,
) -> Simulation:
    """Explores in order, and then holds `conversations` at random. No model or outside tool is used."""
    walker = _Walker(graph, seed, seconds, allow_self_modify)
    start = graph.nodes[graph.start or ""]
    if start.parameters is None or (not start.parameters and _waits(graph, start)):
        if any(node.form_rules for node in graph.nodes.values()):
            await walker.fill_in()
        await walker.explore()
        for _ in range(conversations):
            if not walker.is_late:
                await walker.wander()
    called = graph.reachable([graph.start or "", *(node.id for node in graph.interjections)], into_calls=True)
    # The stand-in for a model with a goal answers at once, so its tools are tried on their own.
    called -= {each for node in graph.nodes.values() if node.allowance for each in node.tool_callees}
    for node in walker.coverage.missed_rows:
        is_for_outside = node.parameters is not None and (node.id not in called or node is start)
        if is_for_outside and not walker.coverage.taken[node.id, "member"] and not _waits(graph, node):
            await walker.call_from_outside(node)
    stuck = {row: met for row, met in walker.checked.items() if row not in walker.satisfied}
    for node, place in stuck.values():
        message = "No made-up answer met this rule. Check that a real one can, with a test."
        walker.report(Problem("warning", "dead-end", message, node.address("valid if")), place.conversation())
    # Going round at such a row needs no second report.
    onward = {
        key: each for key, each in walker.onward.items() if walker.frontier.places[key].row not in stuck
    }
    for finding in DeadEnds(graph, walker.coverage).among(walker.frontier.places, onward):
        walker.report(*finding)
    walker.found.is_cut_short = walker.is_late
    return walker.found
