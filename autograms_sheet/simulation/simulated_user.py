"""A model plays the user, is told which way to go, and the agent's routing is compared with that."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from autograms_sheet.engine.events import Decided, Event
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.engine.state import State
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.llm.cache import separate_samples
from autograms_sheet.llm.protocol import Message, Request
from autograms_sheet.problems import Address, ModelError, Problem, RunError
from autograms_sheet.simulation.findings import Findings, Judge, Line, Simulation
from autograms_sheet.tasks.protocol import Model, Writing
from autograms_sheet.testing.coverage import Coverage
from autograms_sheet.testing.turns import take_turn
from autograms_sheet.util.resources import render_template

_STOP = "<end>"
_INTERJECTION_CHANCE = 0.15
_LINES_SHOWN = 8
_MESSAGE_TOKENS = 80
_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Aim:
    """What the user is told to do. `branch` is None for an interjection, which `node` then is."""

    node: Node
    branch: int | None
    kind: str
    condition: str
    instruction: str
    address: Address
    probability: float | None
    avoid: Sequence[str] = ()


def _deciding_row(graph: Graph, node: Node) -> Node:
    """A row that waits may leave the choice to a decide row straight after it."""
    branch = node.branches[0] if len(node.branches) == 1 else None
    if branch and not branch.user_instruction and len(branch.target.nodes) == 1:
        after = graph.nodes[branch.target.nodes[0]]
        if after.action.name == "transition" and any(
            each.kind is BranchKind.WORDS for each in after.branches
        ):
            return after
    return node


def _branch_aims(node: Node) -> list[Aim]:
    words = [branch.condition for branch in node.branches if branch.kind is BranchKind.WORDS]
    rules = {b.condition: node.save_as in b.rule.reads for b in node.branches if b.rule}
    aims = []
    for index, branch in enumerate(node.branches):
        kind = "answer"
        if branch.kind is BranchKind.WORDS:
            kind = "words"
        elif branch.kind is BranchKind.OTHERWISE and (words or any(rules.values())):
            kind = "none" if words else "no rule"
        elif rules.get(branch.condition):
            kind = "rule"
        avoid = words or [rule for rule, is_about_answer in rules.items() if is_about_answer]
        aims.append(
            Aim(
                node,
                index,
                kind,
                branch.condition,
                branch.user_instruction,
                branch.condition_address,
                branch.probability,
                avoid,
            )
        )
    return aims


def _interjection_aims(graph: Graph) -> list[Aim]:
    return [
        Aim(
            node,
            None,
            "words",
            each.condition,
            each.user_instruction,
            node.address("interjection" if "interjection" in node.cells else "condition interjection"),
            each.probability,
        )
        for node in graph.interjections
        if (each := node.interjection)
    ]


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
        goal = aim.node.name if aim.branch is None else aim.node.branches[aim.branch].target.label
        told = f'to aim for "{goal}" ({aim.condition})' if aim.kind in ("words", "none") else "just to answer"
        text = (
            f'The simulated user was told {told}, and said "{message}". The agent went to "{event.to}"'
            f"{f' ({event.reason})' if event.reason else ''}. If the user kept to the task, reword the "
            "conditions, or add this message under examples."
        )
        return Problem("warning", "routing-disagreed", text, aim.address)
    return None


class _Player:
    def __init__(self, interpreter: Interpreter, user: Model, seed: int) -> None:
        self.interpreter, self.graph, self.user, self.chance = (
            interpreter,
            interpreter.graph,
            user,
            Random(seed),
        )
        self.coverage, self.findings = Coverage(self.graph), Findings()
        self.times_aimed: Counter[tuple[str, int | None]] = Counter()
        self.turns = 0

    def _least_tried(self, aims: Sequence[Aim]) -> Aim:
        return min(aims, key=lambda aim: (self.times_aimed[aim.node.id, aim.branch], self.chance.random()))

    def _choose_aim(self, graph: Graph, node: Node) -> Aim | None:
        interjections = _interjection_aims(graph)
        draw = self.chance.random()
        for aim in interjections:
            if (draw := draw - (aim.probability or 0)) < 0:
                return aim
        unweighted = [aim for aim in interjections if aim.probability is None]
        if unweighted and self.chance.random() < _INTERJECTION_CHANCE:
            return self._least_tried(unweighted)
        aims = _branch_aims(_deciding_row(graph, node))
        if any(weights := [aim.probability or 0 for aim in aims]):
            return self.chance.choices(aims, weights)[0]
        return self._least_tried(aims) if aims else None

    async def _speak(self, state: State, lines: Sequence[Line], aim: Aim | None) -> str:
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
            self.turns += 1
            try:
                state = (await take_turn(interpreter, state, message, events.append)).state
            except ModelError:
                raise
            except RunError as error:
                # What a tool gives is only made up here, so a failure that it has a part in shows nothing.
                doubt = Problem("warning", "crash", error.message, error.address)
                if not Judge(self.graph).is_about_a_tools_result(doubt):
                    self.findings.add(replace(doubt, severity="error"), lines)
                return
            finally:
                self.coverage.add(events)
            lines += [Line("assistant", state.reply)] if state.reply else []
            if aim and (problem := _disagreement(aim, message, events)):
                self.findings.add(problem, list(lines))
            if state.done or turn == most_turns:
                return
            graph = interpreter.graph_of(state)
            node = graph.nodes[state.waiting_at or ""]
            if aim := self._choose_aim(graph, node) if node.action.waits else None:
                self.times_aimed[aim.node.id, aim.branch] += 1
            if (aim and _STOP in aim.instruction) or _STOP in (
                message := await self._speak(state, lines, aim)
            ):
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
    return Simulation(list(player.findings), player.coverage, player.turns)
