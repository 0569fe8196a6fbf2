"""Finds where a conversation goes round for good, and tells a mistake from a chat that is meant to go on."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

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
from autograms_sheet.simulation.findings import Finding, has_few_values
from autograms_sheet.simulation.frontier import Place
from autograms_sheet.testing.coverage import Coverage
from autograms_sheet.util.reach import reachable

_COMPARING = (
    ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.unaryop, ast.Constant, ast.Name,
    ast.Load,
)  # fmt: skip
_NAMES_SHOWN = 6


@dataclass
class Onward:
    """Where a place's answers led, and by which rows and branches. An end or a crash makes it open."""

    places: set[str] = field(default_factory=set)
    ways: set[tuple[str, int | str]] = field(default_factory=set)
    is_open: bool = False


def _closed_circles(onward: Mapping[str, Onward]) -> Iterator[list[str]]:
    """Groups of places that lead only to each other. A place that was not explored counts as a way out."""
    backward: dict[str, list[str]] = defaultdict(list)
    for place, each in onward.items():
        for other in each.places:
            backward[other].append(place)
    ways_out = [place for place in (*onward, *backward) if place not in onward or onward[place].is_open]
    settled = reachable(ways_out, backward.__getitem__)
    order = {place: number for number, place in enumerate(onward)}.__getitem__
    for place in onward:
        while place not in settled:
            ahead = reachable([place], lambda at: onward[at].places)
            behind = reachable([place], backward.__getitem__)
            if beyond := ahead - behind:
                place = max(beyond, key=order)
            else:
                settled |= behind
                yield sorted(ahead, key=order)


def _compares_only(node: Node) -> bool:
    parts = (part for code in deciding_code(node) if code.expression for part in ast.walk(code.expression))
    return all(isinstance(part, _COMPARING) for part in parts)


class DeadEnds:
    def __init__(self, graph: Graph, coverage: Coverage) -> None:
        self._graph, self._coverage = graph, coverage
        ends = [n.id for n in graph.nodes.values() if n.action.name == "end" or n.leads_to(TargetKind.END)]
        self._can_end = graph.leading_to(ends, through_calls=True)

    def _is_meant_as_exit(self, node: Node, index: int, rows: Mapping[str, Node]) -> bool:
        target = node.branches[index].target
        if target.nodes and all(each in rows for each in target.nodes):
            return False
        ends = target.kind is TargetKind.END or not self._can_end.isdisjoint(target.nodes)
        return ends or not self._coverage.taken[node.id, index]

    def _tried_everything(self, node: Node, rows: Mapping[str, Node]) -> bool:
        """Whether no other answer could have changed how the row's rules come out."""
        reads = {name for code in deciding_code(node) for name in code.uses}
        open_rows = [row for row in rows.values() if row.action.waits and not has_few_values(row)]
        numbers = {row.save_as for row in open_rows if row.type and row.type.kind in ("integer", "number")}
        worked_out = {name for row in rows.values() for code in working_code(row) for name in code.writes}
        if len(reads) == 1 and reads <= numbers - worked_out and _compares_only(node):
            return True
        free = {*USERS_WORDS, *CHANCE_AND_CLOCK, *self._graph.host, *(row.save_as or "" for row in open_rows)}
        # An interjection may be what sets the variable.
        for row in self._graph.reachable(n.id for n in self._graph.interjections) - self._graph.main_flow:
            free |= self._graph.nodes[row].results | self._graph.nodes[row].writes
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

    def _judge(self, ways: set[tuple[str, int | str]], is_exact: bool) -> Problem | None:
        """`ways` are all that a closed circle takes. `is_exact` if even its variables go round."""
        visited = (self._graph.nodes[row] for row, _ in ways)
        rows = {node.id: node for node in sorted(visited, key=lambda node: (node.tab, node.row))}
        nodes = list(rows.values())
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

    def among(self, places: Mapping[str, Place], onward: Mapping[str, Onward]) -> Iterator[Finding]:
        # A counter makes every round a new place, so circles are also sought among the rows alone.
        row_of = {key: place.row for key, place in places.items()}
        by_row: dict[str, Onward] = {}
        for key, each in onward.items():
            merged = by_row.setdefault(row_of[key], Onward())
            merged.places.update(map(row_of.__getitem__, each.places))
            merged.ways |= each.ways
            merged.is_open |= each.is_open
        nearest = {place.row: place for place in sorted(places.values(), key=lambda place: -place.depth)}
        for edges, place_of in ((onward, places), (by_row, nearest)):
            for circle in _closed_circles(edges):
                if problem := self._judge({way for at in circle for way in edges[at].ways}, edges is onward):
                    first = min((place_of[at] for at in circle), key=lambda place: place.depth)
                    yield Finding(problem, first.conversation())


def _listed(nodes: Iterable[Node]) -> str:
    names = [f'"{node.name}"' for node in nodes]
    return ", ".join(names[:_NAMES_SHOWN]) + (", …" if names[_NAMES_SHOWN:] else "")
