"""What a picture shows, whatever its format: boxes, arrows and groups, with no positions yet."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from autograms_sheet.draw import looks
from autograms_sheet.draw.groups import Group, group_nodes
from autograms_sheet.draw.looks import Look, Stroke, Type, Way
from autograms_sheet.draw.overlay import Emphasis, Overlay
from autograms_sheet.graph.model import Graph, Node, Target, TargetKind
from autograms_sheet.problems import Address

_PATTERNS = {
    TargetKind.FIRST_THAT_HOLDS: "first that holds",
    TargetKind.FIRST_NOT_VISITED: "first not yet visited",
    TargetKind.VARIABLE: "the row it names",
}


class Phrase(NamedTuple):
    """Text to be wrapped, and shortened if it needs more than `most_lines`."""

    text: str
    type: Type
    address: Address | None = None
    most_lines: int = 4


@dataclass(eq=False)
class Box:
    """A row, or a mark such as Start. `home` is the id of the row that it is, or is drawn beside."""

    look: Look
    phrases: list[Phrase]
    home: str
    node: Node | None = None
    emphasis: Emphasis = Emphasis.PLAIN
    count: int = 0
    jumps_to: str | None = None


@dataclass(eq=False)
class Arrow:
    tail: Box
    head: Box
    way: Way
    label: Phrase | None = None
    emphasis: Emphasis = Emphasis.PLAIN
    count: int = 0

    @property
    def stroke(self) -> Stroke:
        return looks.STROKES[self.way].under(self.emphasis)


@dataclass
class Diagram:
    """`groups` gives each row's groups, outermost first."""

    title: Phrase
    caption: str
    groups: dict[str, tuple[Group, ...]]
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)


def display_name(node: Node) -> str:
    return node.cells.get("name") or f"row {node.row}"


def _phrases(node: Node, look: Look) -> Iterator[Phrase]:
    body, detail = looks.BODY.coloured(look.ink), looks.DETAIL.coloured(look.accent)
    yield Phrase(display_name(node), looks.NAME.coloured(look.ink), node.address(), 6)
    yield Phrase(
        node.cells["action"] + " · waits" * node.action.waits + " · optional" * node.is_optional, detail
    )
    if instruction := node.cells.get("instruction"):
        yield Phrase(instruction, body, node.address("instruction"), 3)
    elif node.action.name == "review":
        yield Phrase("every answer so far", Type(body.size, look.ink, italic=True))
    for column in ("question", "transition question"):
        if column in node.cells:
            yield Phrase(node.cells[column], Type(body.size, look.ink, italic=True), node.address(column), 2)
    if node.for_each:
        yield Phrase(f"for each {node.cells['for each']}", detail, node.address("for each"), 2)
    if node.save_as:
        kind = f" ({node.cells['type']})" if node.type and "type" in node.cells else ""
        yield Phrase(f"saves {node.save_as}{kind}", detail, node.address("save as"), 2)


class _Builder:
    def __init__(self, graph: Graph, overlay: Overlay | None) -> None:
        self.graph = graph
        self.overlay = overlay
        title = Phrase(graph.title, looks.TITLE, graph.settings.addresses.get("title"), 2)
        self.diagram = Diagram(title, overlay.caption if overlay else "", group_nodes(graph))
        self.rows = {node.id: self._row(node) for node in graph.nodes.values()}
        self.hubs: dict[tuple[str, str], Box] = {}
        self.returns: dict[str, list[Box]] = {}

    def _emphasis(self, taken: bool | None) -> Emphasis:
        return self.overlay.emphasis(taken) if self.overlay else Emphasis.PLAIN

    def _visits(self, node_id: str) -> int:
        return self.overlay.visits.get(node_id, 0) if self.overlay else 0

    def _row(self, node: Node) -> Box:
        visits = self._visits(node.id)
        look, emphasis = looks.look_of(node.action.family), self._emphasis(visits > 0)
        box = Box(look, list(_phrases(node, look.under(emphasis))), node.id, node, emphasis, visits)
        self.diagram.boxes.append(box)
        return box

    def _mark(self, look: Look, text: str, home: str, taken: bool | None, at: Address | None = None) -> Box:
        # A mark fades with its arrow, but only rows and arrows are highlighted.
        emphasis = Emphasis.FADED if self._emphasis(taken) is Emphasis.FADED else Emphasis.PLAIN
        phrase = Phrase(text, looks.MARK.coloured(look.under(emphasis).ink), at)
        box = Box(look, [phrase], home, emphasis=emphasis)
        self.diagram.boxes.append(box)
        return box

    def _arrow(
        self, tail: Box, head: Box, way: Way, taken: bool | None, text: str = "", at: Address | None = None
    ) -> Arrow:
        arrow = Arrow(tail, head, way, emphasis=self._emphasis(taken))
        arrow.label = Phrase(text, arrow.stroke.type, at, 8) if text else None
        self.diagram.arrows.append(arrow)
        return arrow

    def _hub(self, node: Node, target: Target, at: Address) -> Box:
        """The one mark for a pattern or a variable, with an arrow to each row that it may stand for."""
        key = (node.namespace, target.written)
        if key not in self.hubs:
            home = target.nodes[0] if target.nodes else node.id
            used = any(map(self._visits, target.nodes or [node.id]))
            hub = self.hubs[key] = self._mark(looks.KEYWORD, target.written, home, used, at)
            hub.phrases.append(Phrase(_PATTERNS[target.kind], Type(10.5, looks.MUTED)))
            for position, member in enumerate(target.nodes, start=1):
                self._member(hub, target, self.graph.nodes[member], position)
        return self.hubs[key]

    def _member(self, hub: Box, target: Target, member: Node, position: int) -> None:
        box, taken = self.rows[member.id], self._visits(member.id) > 0
        if target.kind is TargetKind.FIRST_NOT_VISITED:
            self._arrow(hub, box, Way.POSSIBLE, taken, str(position))
        elif target.kind is TargetKind.VARIABLE:
            self._arrow(hub, box, Way.POSSIBLE, taken)
        elif member.guard:
            column = "boolean condition"
            self._arrow(hub, box, Way.RULE, taken, member.cells[column], member.address(column))
        elif position == len(target.nodes):
            self._arrow(hub, box, Way.OTHERWISE, taken, "otherwise")
        else:
            self._arrow(hub, box, Way.ALWAYS, taken)

    def _head(self, node: Node, target: Target, taken: bool | None, at: Address) -> Box:
        if target.kind is TargetKind.NODE:
            return self.rows[target.nodes[0]]
        if target.kind in _PATTERNS:
            return self._hub(node, target, at)
        if target.kind is TargetKind.END:
            return self._mark(looks.END, "End", node.id, taken)
        mark = self._mark(looks.KEYWORD, target.label, node.id, taken, at)
        if target.kind is TargetKind.RETURN:
            self.returns.setdefault(node.id, []).append(mark)
        return mark

    def _connect(self, node: Node) -> None:
        box, visited = self.rows[node.id], self._visits(node.id) > 0
        if node.interjection:
            column = "interjection" if "interjection" in node.cells else "condition interjection"
            mark = self._mark(looks.ANY_TIME, "At any time", node.id, visited)
            self._arrow(
                mark, box, Way.INTERJECTION, visited, node.interjection.condition, node.address(column)
            )
        for index, branch in enumerate(node.branches):
            count = self.overlay.branches.get((node.id, index), 0) if self.overlay else 0
            head = self._head(node, branch.target, count > 0, branch.address)
            way = Way[branch.kind.name]
            text = {Way.ALWAYS: "", Way.OTHERWISE: "otherwise"}.get(way, branch.condition)
            self._arrow(box, head, way, count > 0, text, branch.condition_address).count = count
        if node.on_error:
            # Failures are not counted, so all that is known is when one cannot have happened.
            failed = None if visited and all(map(self._visits, node.on_error.nodes)) else False
            head = self._head(node, node.on_error, failed, node.address("on error"))
            self._arrow(box, head, Way.ERROR, failed, "on error")
        for callee in dict.fromkeys(node.callees()):
            self._arrow(box, self.rows[callee], Way.CALL, visited and self._visits(callee) > 0, "calls")

    def _connect_inputs(self, node: Node) -> None:
        """An input leaves from its function's return mark, if it has just one."""
        box, positions, at = self.rows[node.id], itertools.count(), node.address("inputs")
        for edge in node.inputs:
            exits = [
                mark for row in self.graph.reachable([edge.source]) for mark in self.returns.get(row, ())
            ]
            tail = exits[0] if len(exits) == 1 else self.rows[edge.source]
            if edge.is_on:
                text = f"inputs[{next(positions)}]" + "?" * edge.is_optional
                self._arrow(tail, box, Way.INPUT, self._visits(node.id) > 0, text, at)
            else:
                self._arrow(tail, box, Way.INPUT_OFF, None, "off", at)

    def build(self) -> Diagram:
        if start := self.graph.start:
            taken = self._visits(start) > 0
            self._arrow(self._mark(looks.START, "Start", start, taken), self.rows[start], Way.ALWAYS, taken)
            # Graphviz breaks loops in the order it meets boxes, so this keeps the start on top.
            self.diagram.boxes.insert(0, self.diagram.boxes.pop())
        for node in self.graph.nodes.values():
            self._connect(node)
        for node in self.graph.nodes.values():
            self._connect_inputs(node)
        return self.diagram


def build_diagram(graph: Graph, overlay: Overlay | None) -> Diagram:
    return _Builder(graph, overlay).build()
