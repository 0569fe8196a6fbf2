"""A model plays the user, is told which way to go, and the agent's routing is compared with that."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from autograms_sheet.engine.events import Decided, Event
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.engine.routing import branches_of_kind
from autograms_sheet.engine.state import State
from autograms_sheet.graph.model import Branch, BranchKind, Graph, Interjection, Node, Target
from autograms_sheet.llm.cache import separate_samples
from autograms_sheet.llm.protocol import Message, Request
from autograms_sheet.problems import ModelError, Problem, RunError
from autograms_sheet.simulation.findings import Judge, Line, Simulation
from autograms_sheet.tasks.protocol import Model, Writing
from autograms_sheet.testing.turns import SOME_FILE, UNTIL_TIMER, take_turn
from autograms_sheet.util.resources import render_template

_STOP = "<end>"
_INTERJECTION_CHANCE = 0.15
_LINES_SHOWN = 8
_MESSAGE_TOKENS = 80
_TEMPERATURE = 0.7


class Aim(NamedTuple):
    """What the user is told to do. `branch` is None for an interjection, which `node` then is."""

    node: Node
    branch: int | None
    way: Branch | Interjection
    kind: str = "words"
    avoid: Sequence[str] = ()


def _deciding_row(graph: Graph, node: Node) -> Node:
    """A row that waits may leave the choice to a decide row straight after it."""
    match node.branches:
        case [Branch(Target(nodes=[row]), user_instruction="")]:
            after = graph.nodes[row]
            if after.action.name == "transition" and branches_of_kind(after, BranchKind.WORDS):
                return after
    return node


def _branch_aims(node: Node) -> list[Aim]:
    words = [branch.condition for branch in node.branches if branch.kind is BranchKind.WORDS]
    rules = [b.condition for b in node.branches if b.rule and node.save_as in b.rule.reads]

    def kind(branch: Branch) -> str:
        if branch.kind is BranchKind.WORDS:
            return "words"
        if branch.kind is BranchKind.OTHERWISE and (words or rules):
            return "none" if words else "no rule"
        return "rule" if branch.condition in rules else "answer"

    return [Aim(node, index, each, kind(each), words or rules) for index, each in enumerate(node.branches)]


def _disagreement(aim: Aim, message: str, events: Sequence[Event]) -> Problem | None:
    """Rules are exact, so only what the classifier chose is questioned."""
    for event in (each for each in events if isinstance(each, Decided)):
        is_interjection = event.reason.startswith("interjection")
        if not is_interjection and aim.branch is not None and event.node is not aim.node:
            continue
        if is_interjection:
            agrees = aim.branch is None and event.to == aim.node.id
        else:
            by_rule = event.branch is not None and event.node.branches[event.branch].rule is not None
            is_judged = aim.kind in ("words", "none") and not (by_rule and aim.branch is not None)
            agrees = not is_judged or (aim.branch is not None and event.branch == aim.branch)
        if agrees:
            return None
        goal, address = (
            (aim.way.target.label, aim.way.condition_address)
            if isinstance(aim.way, Branch)
            else (aim.node.name, aim.node.interjection_address)
        )
        told = (
            f'to aim for "{goal}" ({aim.way.condition})'
            if aim.kind in ("words", "none")
            else "just to answer"
        )
        text = (
            f'The simulated user was told {told}, and said "{message}". The agent went to "{event.to}"'
            f"{f' ({event.reason})' if event.reason else ''}. If the user kept to the task, reword the "
            "conditions, or add this message under examples."
        )
        return Problem("warning", "routing-disagreed", text, address)
    return None


class _Player:
    def __init__(self, interpreter: Interpreter, user: Model, seed: int) -> None:
        self.interpreter, self.user, self.chance = interpreter, user, Random(seed)
        self.found, self.judge = Simulation(interpreter.graph), Judge(interpreter.graph)
        self.times_aimed: Counter[tuple[str, int | None]] = Counter()

    def _least_tried(self, aims: Sequence[Aim]) -> Aim:
        return min(aims, key=lambda aim: (self.times_aimed[aim.node.id, aim.branch], self.chance.random()))

    def _choose_aim(self, graph: Graph, node: Node) -> Aim | None:
        interjections = [
            Aim(each, None, each.interjection) for each in graph.interjections if each.interjection
        ]
        draw = self.chance.random()
        for aim in interjections:
            if (draw := draw - (aim.way.probability or 0)) < 0:
                return aim
        unweighted = [aim for aim in interjections if aim.way.probability is None]
        if unweighted and self.chance.random() < _INTERJECTION_CHANCE:
            return self._least_tried(unweighted)
        aims = _branch_aims(_deciding_row(graph, node))
        if any(weights := [aim.way.probability or 0 for aim in aims]):
            return self.chance.choices(aims, weights)[0]
        return self._least_tried(aims) if aims else None

    async def _speak(self, state: State, lines: Sequence[Line], aim: Aim | None) -> str:
        node = self.interpreter.graph_of(state).nodes[state.waiting_at or ""]
        is_silent = aim and isinstance(aim.way, Branch) and aim.way.kind is BranchKind.NO_REPLY
        if state.timer and (is_silent or (node.is_wait and not (aim and aim.branch is None))):
            return UNTIL_TIMER
        if node.takes_file and not (aim and aim.kind == "words"):
            return SOME_FILE
        role = render_template(
            "prompts/simulated_user_role.j2", prompt=list(filter(None, state.frames[-1].user_prompt))
        )
        task = render_template("prompts/simulated_user.j2", lines=lines[-_LINES_SHOWN:], aim=aim)
        role, task = role.strip(), task.strip()
        if self.user.language_model:
            request = Request([Message("system", role), Message("user", task)], _MESSAGE_TOKENS, _TEMPERATURE)
            text = (await self.user.language_model.complete(request)).text
        else:
            text = (await self.user.for_turn(state.turns).write(Writing("reply", role, (), task))).value
        return text.strip().partition("\n")[0].removeprefix("User:").strip(' "“”') or text

    async def converse(self, most_turns: int) -> None:
        interpreter = replace(self.interpreter, tools=self.interpreter.tools.afresh())
        lines: list[Line] = []
        state, aim, message = None, None, ""
        for turn in range(most_turns + 1):
            events: list[Event] = []
            self.found.turns += 1
            try:
                state = (await take_turn(interpreter, state, message, events.append)).state
            except ModelError:
                raise
            except RunError as error:
                if not self.judge.uses_a_tools_result(error):
                    self.found.add(Problem("error", "crash", error.message, error.address), lines)
                return
            finally:
                self.found.coverage.add(events)
            lines += [Line("assistant", state.reply)] if state.reply else []
            if aim and message != UNTIL_TIMER and (problem := _disagreement(aim, message, events)):
                self.found.add(problem, lines)
            if state.done or turn == most_turns:
                return
            graph = interpreter.graph_of(state)
            node = graph.nodes[state.waiting_at or ""]
            if aim := self._choose_aim(graph, node) if node.action.waits else None:
                self.times_aimed[aim.node.id, aim.branch] += 1
            if aim and _STOP in aim.way.user_instruction:
                return
            if _STOP in (message := await self._speak(state, lines, aim)):
                return
            lines.append(Line("user", message))


async def play(
    interpreter: Interpreter,
    user: Model,
    *,
    conversations: int = 5,
    seed: int = 0,
    most_turns: int = 12,
    on_conversation: Callable[[], None] = lambda: None,
) -> Simulation:
    """A model that cannot be reached is raised, as that says nothing about the sheet."""
    player = _Player(interpreter, user, seed)
    with separate_samples():
        for _ in range(conversations):
            await player.converse(most_turns)
            on_conversation()
    return player.found
