"""What a simulation finds, and how sure it can be that the sheet is at fault."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from autograms_sheet.engine.actions.self_modify import NotAllowed
from autograms_sheet.engine.events import Entered, Event, ModelUsed
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.graph.data_flow import (
    USERS_WORDS,
    deciding_code,
    influenced,
    is_outside_work,
    is_written_by_model,
)
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.problems import Address, Problem, RunError
from autograms_sheet.testing.coverage import Coverage

_LOOP_EVENTS = 600
_MADE_UP = "This came from a made-up value, so check whether a real one could do the same."


class Line(NamedTuple):
    """A note says what the model, a search or a tool was taken to do."""

    role: Literal["user", "assistant", "note"]
    content: str


class Finding(NamedTuple):
    problem: Problem
    conversation: Sequence[Line]

    def to_dict(self) -> dict[str, Any]:
        return {**self.problem.to_dict(), "conversation": [line._asdict() for line in self.conversation]}

    @property
    def rank(self) -> tuple[bool, int]:
        """The surest comes first, and then the shortest."""
        return self.problem.severity != "error", sum(each.role == "user" for each in self.conversation)


class Simulation:
    """`is_cut_short` means that time ran out, so another run may get further or less far."""

    def __init__(self, graph: Graph) -> None:
        self.coverage, self.turns, self.is_cut_short = Coverage(graph), 0, False
        self._best: dict[tuple[str, Address | None], Finding] = {}

    def add(self, problem: Problem, conversation: Sequence[Line]) -> None:
        """Keeps one finding for each fault."""
        new, key = Finding(problem, tuple(conversation)), (problem.code, problem.address)
        self._best[key] = min(self._best.get(key, new), new, key=lambda finding: finding.rank)

    @property
    def findings(self) -> list[Finding]:
        return sorted(
            self._best.values(), key=lambda each: (each.problem.severity, each.problem.address or ())
        )


def has_few_values(node: Node) -> bool:
    return node.type is not None and node.type.kind in ("yes/no", "one of")


def _gives_a_guess(node: Node) -> bool:
    """A thought's instruction may rule out what was guessed. But a user can give extract any number."""
    is_users_value = node.action.name == "extract" and node.type and node.type.kind not in ("text", "list")
    return is_outside_work(node) or (
        is_written_by_model(node) and not has_few_values(node) and not is_users_value
    )


def rows_going_round(events: Sequence[Event]) -> list[Node]:
    entered = [event.node for event in events[-_LOOP_EVENTS:] if isinstance(event, Entered)]
    times = Counter(node.id for node in entered)
    return list({node.id: node for node in entered if times[node.id] > 1}.values())


class Judge:
    """A failure is an error unless a value that was only guessed had a part in it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def _guessed(self) -> set[str]:
        nodes = self._graph.nodes
        free = (
            n for n in nodes.values() if n.action.waits and (not n.type or n.type.kind in ("text", "list"))
        )
        names = {*USERS_WORDS, "_last_variable_output", "error", *(node.save_as or "" for node in free)}
        # Whatever is searched for, the results are the table's own rows.
        return influenced(
            {id: n for id, n in nodes.items() if n.action.name != "search"}, names, _gives_a_guess
        )

    @cached_property
    def _from_tools(self) -> set[str]:
        return influenced(self._graph.nodes, (), is_outside_work)

    def _saved_by(self, action: str) -> set[str]:
        return {name for n in self._graph.nodes.values() if n.action.name == action for name in n.results}

    @cached_property
    def _words_by_cell(self) -> Mapping[Address | None, set[str]]:
        found: dict[Address | None, set[str]] = {}
        for node in self._graph.nodes.values():
            cells = [(node.address(column), text) for column, text in node.cells.items()]
            cells += [(branch.address, branch.target.written) for branch in node.branches]
            cells += [(branch.condition_address, branch.condition) for branch in node.branches]
            for address, text in cells:
                found.setdefault(address, set()).update(re.findall(r"\w+", text))
        return found

    def _names_in(self, error: RunError | Problem) -> set[str]:
        return self._words_by_cell.get(error.address, set())

    def uses_a_tools_result(self, error: RunError | Problem) -> bool:
        """Its shape is unknown, so some of the guesses at it are bound to be wrong."""
        return not self._names_in(error).isdisjoint(self._from_tools)

    def _is_doubtful(self, error: RunError, variables: Mapping[str, Any]) -> bool:
        names = self._names_in(error)
        empty = {name for name in names if name in variables and variables[name] is None}
        skippable = {name for node in self._graph.nodes.values() for name in node.may_be_empty}
        if "has no value yet" in error.message or empty & (self._saved_by("extract") | skippable):
            return False
        return bool(names & self._guessed or empty & self._saved_by("ask"))

    def _loop(self, error: RunError, events: Sequence[Event], largest_answer: float) -> Problem:
        rows = rows_going_round(events)
        reads = {name for node in rows for code in deciding_code(node) for name in code.reads}
        is_doubtful = (
            any(isinstance(event, ModelUsed) and event.purpose == "understanding" for event in events[-50:])
            or not reads.isdisjoint(self._guessed)
            or largest_answer * (len(rows) + 1) > self._graph.settings.max_steps
        )
        # The same cell each time, wherever the count happened to run out.
        last = max(rows, key=lambda node: (any(deciding_code(node)), node.tab, node.row), default=None)
        address = last.address("conditions" if any(deciding_code(last)) else "transitions") if last else None
        problem = Problem("error", "endless-loop", error.message, address or error.address)
        return _doubted(problem) if is_doubtful else problem

    def problem(
        self, error: RunError, events: Sequence[Event], variables: Mapping[str, Any], largest_answer: float
    ) -> Problem:
        if isinstance(error, LimitReached) and not isinstance(error, NotAllowed):
            return self._loop(error, events, largest_answer)
        problem = Problem("error", "crash", error.message, error.address)
        is_doubtful = not isinstance(error, NotAllowed) and self._is_doubtful(error, variables)
        return _doubted(problem) if is_doubtful else problem


def _doubted(problem: Problem) -> Problem:
    return replace(problem, severity="warning", message=f"{problem.message} {_MADE_UP}")
