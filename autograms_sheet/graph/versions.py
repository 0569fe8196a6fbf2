"""A version of the flow: just enough about each row to know it again after the sheet has been edited."""

import copy
import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import Graph, Node

QUESTION = "question"
_LONGEST_TEXT = 1000
_ROWS_KEPT_WHOLE = 25
_NEIGHBOURS = 3
_SETTERS_KEPT = 3


class RowFacts(NamedTuple):
    """`function` is the callable row that this one belongs to, if any.

    `sets` are its variables other than `save_as`, and `tools` a digest of the tools that it can call.
    """

    id: str
    kind: str
    name: str = ""
    text: str = ""
    save_as: str = ""
    type: str = ""
    following: tuple[str, ...] = ()
    function: str = ""
    sets: tuple[str, ...] = ()
    tools: str = ""
    # Whether a message here does more than lead on to the next row.
    is_decisive: bool = False
    shares_text: bool = False
    shares_variable: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.save_as, *self.sets) if self.save_as else self.sets

    @property
    def is_waiting(self) -> bool:
        return self.kind in (QUESTION, "review", "handoff", "wait")

    def to_list(self) -> list[Any]:
        fields = list(self)
        while not fields[-1]:
            fields.pop()
        return fields


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode("ascii")).hexdigest()[:16]


class FlowVersion:
    """`rows` are in the order in which they run, the start first. An excerpt has only some of them.

    `later` is the version that took this one's place, if that is known.
    """

    def __init__(self, digest: str, rows: Iterable[RowFacts], *, is_excerpt: bool = False) -> None:
        self.digest, self.is_excerpt = digest, is_excerpt
        self.rows = {row.id: row for row in rows}
        self.later: FlowVersion | None = None

    def followed_by(self, later: "FlowVersion | None") -> "FlowVersion":
        version = copy.copy(self)
        version.later = later
        return version

    @cached_property
    def places(self) -> dict[str, int]:
        return {row: place for place, row in enumerate(self.rows)}

    @cached_property
    def in_order(self) -> list[RowFacts]:
        return list(self.rows.values())

    @cached_property
    def sources(self) -> dict[str, list[RowFacts]]:
        """The rows that lead to each row."""
        return self._index("following")

    @cached_property
    def setters(self) -> dict[str, list[RowFacts]]:
        """The rows that set each variable."""
        return self._index("variables")

    def _index(self, field: str) -> dict[str, list[RowFacts]]:
        found = defaultdict(list)
        for row in self.in_order:
            for key in dict.fromkeys(getattr(row, field)):
                found[key].append(row)
        return dict(found)

    def excerpt(self, stops: Collection[str], others: Iterable[str], variables: Iterable[str]) -> list[Any]:
        """As JSON: the rows that a conversation is stopped at, or knows of, with their surroundings."""
        wanted = [self.rows[row] for row in (*stops, *others) if row in self.rows]
        wanted += [row for name in variables for row in self.setters.get(name, ())[:_SETTERS_KEPT]]
        places = set(range(len(self.rows))) if len(self.rows) <= _ROWS_KEPT_WHOLE else {0}
        for row in wanted:
            place, reach = self.places[row.id], _NEIGHBOURS if row.id in stops else 1
            places.update(range(max(0, place - reach), min(len(self.rows), place + reach + 1)))
            if row.id in stops:
                linked = (*row.following, *(each.id for each in self.sources.get(row.id, ())[:_NEIGHBOURS]))
                places.update(self.places[each] for each in (*linked, row.function) if each in self.rows)
        return [self.in_order[place].to_list() for place in sorted(places)]

    def to_json(self) -> list[Any]:
        return [row.to_list() for row in self.in_order]

    @classmethod
    def from_json(cls, digest: str, rows: Iterable[Any], *, is_excerpt: bool = False) -> "FlowVersion":
        """Raises TypeError if the rows are damaged."""
        return cls(digest, map(_read_row, rows), is_excerpt=is_excerpt)


_TYPES = [type(each) for each in RowFacts("", "")]


def _read_row(saved: list[Any]) -> RowFacts:
    fields: list[Any] = [tuple(each) if isinstance(each, list) else each for each in saved]
    row = RowFacts(*fields)
    if list(map(type, row)) != _TYPES or not all(type(each) is str for each in (*row.following, *row.sets)):
        raise TypeError("not a row")
    return row


def _kind(node: Node) -> str:
    """A row may change its action within a kind, as from chat_exact to ask, and still be the same row."""
    if node.action.waits and node.action.name not in ("handoff", "review", "wait"):
        return QUESTION
    if node.action.name in ("say", "tell"):
        return "say"
    return "call" if node.action.family is Family.CALL and node.call else node.action.name


def _in_running_order(graph: Graph) -> Iterator[tuple[Node, str]]:
    """Each row with its function. Loops apart, a row comes before those that it leads to."""
    seen: set[str] = set()
    first = [graph.start] if graph.start else []
    for root in (*first, *graph.callable_rows, *graph.nodes):
        finished, pending = [], [(root, False)]
        while pending:
            row, is_finished = pending.pop()
            if is_finished:
                finished.append(row)
            elif row not in seen:
                seen.add(row)
                pending += [(row, True), *((each, False) for each in graph.nodes[row].successors())]
        function = root if graph.nodes[root].parameters is not None and root != graph.start else ""
        yield from ((graph.nodes[row], function) for row in reversed(finished))


def _tools(graph: Graph, node: Node) -> str:
    known = graph.namespaces[node.namespace].tools
    tools = [known[name] for name in node.tools if name in known]
    targets = [
        (each.kind, each.target, each.web, each.file and each.file.name, each.command) for each in tools
    ]
    return _digest([node.tools, targets]) if node.tools else ""


def _facts(graph: Graph, node: Node, function: str) -> RowFacts:
    text = node.cells.get("instruction", "")
    return RowFacts(
        node.id,
        _kind(node),
        node.id if "name" in node.cells else "",
        text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + _digest(text),
        node.save_as or "",
        node.type.kind if node.type else "",
        tuple(each for branch in node.branches for each in branch.target.nodes),
        function,
        tuple(filter(None, (*(node.parameters or ()), node.output_variable, *sorted(node.writes)))),
        _tools(graph, node),
        node.action.waits and bool(node.action.name != "chat" or node.save_as or node.branches[1:]),
    )


_VERSIONS: WeakKeyDictionary[Graph, FlowVersion] = WeakKeyDictionary()


def version_of(graph: Graph) -> FlowVersion:
    if (version := _VERSIONS.get(graph)) is None:
        rows = [_facts(graph, node, function) for node, function in _in_running_order(graph)]
        texts = Counter((row.kind, row.text) for row in rows)
        variables = Counter((row.kind, row.save_as) for row in rows)
        rows = [
            row._replace(
                shares_text=texts[row.kind, row.text] > 1,
                shares_variable=bool(row.save_as) and variables[row.kind, row.save_as] > 1,
            )
            for row in rows
        ]
        version = _VERSIONS.setdefault(graph, FlowVersion(_digest(rows), rows))
    return version


def _aligned(before: Sequence[str], after: Sequence[str]) -> set[tuple[int, int]]:
    from rapidfuzz.distance import Indel

    blocks = Indel.opcodes(before, after).as_matching_blocks()
    return {(block.a + step, block.b + step) for block in blocks for step in range(block.size)}


def version_from_outline(outline: Sequence[tuple[str, str]], graph: Graph) -> FlowVersion:
    """A store of format 1 has only each row's id and action, in sheet order.

    A row is taken to be one of this graph's if it has its name, or lines up with it from both ends.
    """

    def shape(row: str, action: str) -> str:
        return action if re.search(r"\+\d+$", row) else f"{action} {row}"

    nodes, now = list(graph.nodes.values()), version_of(graph).rows
    before, after = [shape(*row) for row in outline], [shape(node.id, node.action.name) for node in nodes]
    backwards = {(len(before) - 1 - a, len(after) - 1 - b) for a, b in _aligned(before[::-1], after[::-1])}
    found = {row: row for row, action in outline if row in now and shape(row, action) != action}
    found |= {outline[a][0]: nodes[b].id for a, b in _aligned(before, after) & backwards}
    rows = [
        now[found[row]]._replace(id=row, following=()) if row in found else RowFacts(row, "unknown")
        for row, _ in outline
    ]
    return FlowVersion(_digest(rows), rows)
