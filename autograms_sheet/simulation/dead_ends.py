"""Finds where a conversation goes round for good, and tells a mistake from a chat that is meant to go on."""

import ast
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.data_flow import (
    CHANCE_AND_CLOCK,
    USERS_WORDS,
    deciding_code,
    influenced,
    is_outside_work,
    is_written_by_model,
    working_code,
)
from autograms_sheet.graph.model import Branch, BranchKind, Graph, Node, TargetKind
from autograms_sheet.problems import Problem
from autograms_sheet.simulation.findings import has_few_values
from autograms_sheet.testing.coverage import Coverage

K = TypeVar("K", bound=Hashable)

_COMPARING = (
    ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.unaryop, ast.Constant, ast.Name,
    ast.Load,
)  # fmt: skip
_NAMES_SHOWN = 6


@dataclass
class Onward:
    """Where a place's answers led, and by which rows and branches. An end or a crash makes it open."""

    places: dict[Hashable, None] = field(default_factory=dict)
    ways: set[tuple[str, int | str]] = field(default_factory=set)
    is_open: bool = False


def _reach(roots: Iterable[K], edges: Mapping[K, Iterable[K]]) -> dict[K, None]:
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        for other in edges.get(pending.pop(), ()):
            if other not in found:
                found[other] = None
                pending.append(other)
    return found


def closed_circles(onward: Mapping[Hashable, Onward]) -> Iterator[list[Hashable]]:
    """Groups of places that lead only to each other. A place that was not explored counts as a way out."""
    forward = {place: each.places for place, each in onward.items()}
    backward: dict[Hashable, list[Hashable]] = {}
    for place, others in forward.items():
        for other in others:
            backward.setdefault(other, []).append(place)
    ways_out = [place for place in (*onward, *backward) if place not in onward or onward[place].is_open]
    settled = _reach(ways_out, backward)
    for place in onward:
        while place not in settled:
            ahead, behind = _reach([place], forward), _reach([place], backward)
            if beyond := [other for other in ahead if other not in behind]:
                place = beyond[-1]
            else:
                settled |= behind
                yield list(ahead)


def _compares_only(node: Node) -> bool:
    parts = (part for code in deciding_code(node) if code.expression for part in ast.walk(code.expression))
    return all(isinstance(part, _COMPARING) for part in parts)


class DeadEnds:
    def __init__(self, graph: Graph, coverage: Coverage) -> None:
        self._graph, self._coverage = graph, coverage
        ends = [
            node.id
            for node in graph.nodes.values()
            if node.action.name == "end" or any(target.kind is TargetKind.END for target in node.targets())
        ]
        self._can_end = graph.leading_to(ends, through_calls=True)

    def _is_meant_as_exit(self, node: Node, index: int, rows: Mapping[str, Node]) -> bool:
        target = node.branches[index].target
        if target.nodes and all(each in rows for each in target.nodes):
            return False
        ends = target.kind is TargetKind.END or not self._can_end.isdisjoint(target.nodes)
        return ends or not self._coverage.taken[node.id, index]

    def _tried_everything(self, node: Node, rows: Mapping[str, Node]) -> bool:
        """Whether no other answer could have changed how the row's rules come out."""
        reads = {name for code in deciding_code(node) for name in code.reads}
        open_rows = [row for row in rows.values() if row.action.waits and not has_few_values(row)]
        numbers = {row.save_as for row in open_rows if row.type and row.type.kind in ("integer", "number")}
        worked_out = {name for row in rows.values() for code in working_code(row) for name in code.writes}
        if len(reads) == 1 and reads <= numbers - worked_out and _compares_only(node):
            return True
        free = {*USERS_WORDS, *CHANCE_AND_CLOCK, *self._graph.host, *(row.save_as or "" for row in open_rows)}
        # An interjection may be what sets the variable.
        for row in map(
            self._graph.nodes.__getitem__, self._graph.reachable(n.id for n in self._graph.interjections)
        ):
            if row.id not in self._graph.main_flow:
                free |= row.results | (row.code.writes if row.code else set())
        return reads.isdisjoint(
            influenced(rows, free, lambda row: is_outside_work(row) or is_written_by_model(row))
        )

    def _blocked_exit(self, node: Node, branch: Branch, rows: Mapping[str, Node], is_exact: bool) -> Problem:
        way_out = f'the branch to "{branch.target.label}" ({branch.condition or "otherwise"})'
        stuck = f"The conversation goes round {_listed(rows.values())}"
        if is_exact and self._tried_everything(node, rows):
            message = (
                f"{stuck} for ever: whatever the user says, {way_out} is never taken. Check this row's "
                "rules, and that some row on the way round changes what they test."
            )
            return Problem("error", "dead-end", message, branch.condition_address)
        message = f"{stuck}, and no made-up answer took {way_out}. Check that a real one can, with a test."
        return Problem("warning", "dead-end", message, branch.condition_address)

    def judge(self, ways: set[tuple[str, int | str]], *, is_exact: bool) -> Problem | None:
        """`ways` are all that a closed circle takes. `is_exact` if even its variables go round."""
        nodes = sorted(
            (self._graph.nodes[row] for row in {row for row, _ in ways}), key=lambda n: (n.tab, n.row)
        )
        rows = {node.id: node for node in nodes}
        for node in nodes:
            for index, branch in enumerate(node.branches):
                is_blocked = branch.kind is not BranchKind.ALWAYS and (node.id, index) not in ways
                if is_blocked and self._is_meant_as_exit(node, index, rows):
                    return self._blocked_exit(node, branch, rows, is_exact)
        is_a_chat = any(node.action.family in (Family.WRITTEN, Family.HANDOFF) for node in nodes)
        can_be_stopped = any(node.id in self._can_end for node in self._graph.interjections)
        is_a_service = any(len(node.branches) > 1 or node.call for node in nodes)
        if is_a_chat or can_be_stopped or is_a_service or not self._can_end or not nodes:
            return None
        message = (
            f"Once here, the agent repeats {_listed(nodes)} for ever, whatever the user says, though other "
            "paths end. If that is not meant, write end here, or add a branch that leads on."
        )
        return Problem("warning", "dead-end", message, nodes[-1].address("transitions"))


def _listed(nodes: Iterable[Node]) -> str:
    names = [f'"{node.name}"' for node in nodes]
    return ", ".join(names[:_NAMES_SHOWN]) + (", …" if names[_NAMES_SHOWN:] else "")
