"""What a picture shows, whatever its format: boxes, arrows and groups, with no positions yet."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from autograms_sheet.draw import styles
from autograms_sheet.draw.groups import Group, group_nodes
from autograms_sheet.draw.overlay import Emphasis, Overlay
from autograms_sheet.draw.styles import ArrowKind, BoxStyle, Stroke, TextStyle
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
    style: TextStyle
    address: Address | None = None
    most_lines: int = 4


@dataclass(eq=False)
class Box:
    """A row, or a mark such as Start. `home` is the id of the row that it is, or is drawn beside."""

    style: BoxStyle
    phrases: list[Phrase]
    home: str
    node: Node | None = None
    emphasis: Emphasis = Emphasis.PLAIN
    count: int = 0
    jumps_to: str | None = None

    @property
    def emphasized(self) -> BoxStyle:
        return self.style.under(self.emphasis)


@dataclass(eq=False)
class Arrow:
    tail: Box
    head: Box
    kind: ArrowKind
    label: Phrase | None = None
    emphasis: Emphasis = Emphasis.PLAIN
    count: int = 0

    @property
    def stroke(self) -> Stroke:
        return styles.STROKES[self.kind].under(self.emphasis)

    @property
    def phrases(self) -> list[Phrase]:
        """Its label, and how often it was taken."""
        count = (
            Phrase(f"×{self.count}", styles.DETAIL.coloured(self.stroke.label.colour)) if self.count else None
        )
        return [phrase for phrase in (self.label, count) if phrase]


@dataclass
class Diagram:
    """`groups` gives each row's groups, outermost first."""

    title: Phrase
    caption: Phrase
    groups: dict[str, tuple[Group, ...]]
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)


def display_name(node: Node) -> str:
    return node.cells.get("name") or f"row {node.row}"


def mark(style: BoxStyle, text: str, home: str, beside: Emphasis, at: Address | None = None) -> Box:
    """A mark fades with the arrow `beside` it, but only rows and arrows are highlighted."""
    emphasis = beside if beside is Emphasis.FADED else Emphasis.PLAIN
    phrase = Phrase(text, styles.MARK.coloured(style.under(emphasis).ink), at)
    return Box(style, [phrase], home, emphasis=emphasis)


def _phrases(node: Node, style: BoxStyle) -> Iterator[Phrase]:
    body, detail = styles.BODY.coloured(style.ink), styles.DETAIL.coloured(style.accent)
    italic = replace(body, italic=True)
    yield Phrase(display_name(node), styles.NAME.coloured(style.ink), node.address(), 6)
    waits = " · waits" * (node.action.waits and not node.is_wait)
    yield Phrase(node.cells["action"] + waits + " · optional" * node.is_optional, detail)
    if node.only_if:
        yield Phrase(f"only if {node.cells['only if']}", detail, node.address("only if"), 2)
    if instruction := node.cells.get("instruction"):
        yield Phrase(instruction, body, node.address("instruction"), 3)
    elif node.action.name == "review":
        yield Phrase("every answer so far", italic)
    for column in ("question", "transition question"):
        if column in node.cells:
            yield Phrase(node.cells[column], italic, node.address(column), 2)
    if node.for_each:
        yield Phrase(f"for each {node.cells['for each']}", detail, node.address("for each"), 2)
    if node.save_as:
        kind = f" ({node.cells['type']})" if node.type and "type" in node.cells else ""
        yield Phrase(f"saves {node.save_as}{kind}", detail, node.address("save as"), 2)
    if node.valid_if:
        yield Phrase(f"valid if {node.cells['valid if']}", detail, node.address("valid if"), 2)


class _Builder:
    def __init__(self, graph: Graph, overlay: Overlay | None) -> None:
        self.graph = graph
        self.overlay = overlay
        title = Phrase(graph.title, styles.TITLE, graph.settings.addresses.get("title"), 2)
        caption = Phrase(overlay.caption if overlay else "", styles.CAPTION)
        self.diagram = Diagram(title, caption, group_nodes(graph))
        self.rows = {node.id: self._row(node) for node in graph.nodes.values()}
        self.hubs: dict[tuple[str, str], Box] = {}
        self.returns: dict[str, list[Box]] = {}

    def _emphasis(self, taken: bool | None) -> Emphasis:
        return self.overlay.emphasis(taken) if self.overlay else Emphasis.PLAIN

    def _visits(self, node_id: str) -> int:
        return self.overlay.visits.get(node_id, 0) if self.overlay else 0

    def _row(self, node: Node) -> Box:
        visits = self._visits(node.id)
        style, emphasis = styles.style_of(node.action.family), self._emphasis(visits > 0)
        box = Box(style, list(_phrases(node, style.under(emphasis))), node.id, node, emphasis, visits)
        self.diagram.boxes.append(box)
        return box

    def _mark(
        self, style: BoxStyle, text: str, home: str, taken: bool | None, at: Address | None = None
    ) -> Box:
        box = mark(style, text, home, self._emphasis(taken), at)
        self.diagram.boxes.append(box)
        return box

    def _arrow(
        self,
        tail: Box,
        head: Box,
        kind: ArrowKind,
        taken: bool | None,
        text: str = "",
        at: Address | None = None,
    ) -> Arrow:
        arrow = Arrow(tail, head, kind, emphasis=self._emphasis(taken))
        arrow.label = Phrase(text, arrow.stroke.label, at, 8) if text else None
        self.diagram.arrows.append(arrow)
        return arrow

    def _hub(self, node: Node, target: Target, at: Address) -> Box:
        """The one mark for a pattern or a variable, with an arrow to each row that it may stand for."""
        key = (node.namespace, target.written)
        if key not in self.hubs:
            home = target.nodes[0] if target.nodes else node.id
            used = any(map(self._visits, target.nodes or [node.id]))
            hub = self.hubs[key] = self._mark(styles.KEYWORD, target.written, home, used, at)
            hub.phrases.append(Phrase(_PATTERNS[target.kind], TextStyle(10.5, styles.MUTED)))
            for position, member in enumerate(target.nodes, start=1):
                self._member(hub, target, self.graph.nodes[member], position)
        return self.hubs[key]

    def _member(self, hub: Box, target: Target, member: Node, position: int) -> None:
        box, taken = self.rows[member.id], self._visits(member.id) > 0
        if target.kind is TargetKind.FIRST_NOT_VISITED:
            self._arrow(hub, box, ArrowKind.POSSIBLE, taken, str(position))
        elif target.kind is TargetKind.VARIABLE:
            self._arrow(hub, box, ArrowKind.POSSIBLE, taken)
        elif member.guard:
            column = "boolean condition"
            self._arrow(hub, box, ArrowKind.RULE, taken, member.cells[column], member.address(column))
        elif position == len(target.nodes):
            self._arrow(hub, box, ArrowKind.OTHERWISE, taken, "otherwise")
        else:
            self._arrow(hub, box, ArrowKind.ALWAYS, taken)

    def _head(self, node: Node, target: Target, taken: bool | None, at: Address) -> Box:
        if target.kind is TargetKind.NODE:
            return self.rows[target.nodes[0]]
        if target.kind in _PATTERNS:
            return self._hub(node, target, at)
        if target.kind is TargetKind.END:
            return self._mark(styles.END, "End", node.id, taken)
        keyword = self._mark(styles.KEYWORD, target.label, node.id, taken, at)
        if target.kind is TargetKind.RETURN:
            self.returns.setdefault(node.id, []).append(keyword)
        return keyword

    def _connect(self, node: Node) -> None:
        box, visited = self.rows[node.id], self._visits(node.id) > 0
        if node.interjection:
            any_time = self._mark(styles.ANY_TIME, "At any time", node.id, visited)
            self._arrow(
                any_time,
                box,
                ArrowKind.INTERJECTION,
                visited,
                node.interjection.condition,
                node.interjection_address,
            )
        for index, branch in enumerate(node.branches):
            count = self.overlay.branches.get((node.id, index), 0) if self.overlay else 0
            head = self._head(node, branch.target, count > 0, branch.address)
            kind = ArrowKind[branch.kind.name]
            always = "if passed" if node.action.name == "end" else ""
            text = {ArrowKind.ALWAYS: always, ArrowKind.OTHERWISE: "otherwise"}.get(kind, branch.condition)
            text += f" in {node.cells['timeout']}" if kind is ArrowKind.NO_REPLY else ""
            self._arrow(box, head, kind, count > 0, text, branch.condition_address).count = count
        if node.on_error:
            # Failures are not counted, so all that is known is when one cannot have happened.
            failed = None if visited and all(map(self._visits, node.on_error.nodes)) else False
            head = self._head(node, node.on_error, failed, node.address("on error"))
            self._arrow(box, head, ArrowKind.ERROR, failed, "on error")
        for callee in dict.fromkeys(node.callees()):
            self._arrow(box, self.rows[callee], ArrowKind.CALL, visited and self._visits(callee) > 0, "calls")

    def _connect_inputs(self, node: Node) -> None:
        """An input leaves from its function's return mark, if it has just one."""
        box, positions, at = self.rows[node.id], itertools.count(), node.address("inputs")
        for edge in node.inputs:
            exits = [
                each for row in self.graph.reachable([edge.source]) for each in self.returns.get(row, ())
            ]
            tail = exits[0] if len(exits) == 1 else self.rows[edge.source]
            if edge.is_on:
                text = f"inputs[{next(positions)}]" + "?" * edge.is_optional
                self._arrow(tail, box, ArrowKind.INPUT, self._visits(node.id) > 0, text, at)
            else:
                self._arrow(tail, box, ArrowKind.INPUT_OFF, None, "off", at)

    def build(self) -> Diagram:
        if start := self.graph.start:
            taken = self._visits(start) > 0
            self._arrow(
                self._mark(styles.START, "Start", start, taken), self.rows[start], ArrowKind.ALWAYS, taken
            )
            # Graphviz breaks loops in the order it meets boxes, so this keeps the start on top.
            self.diagram.boxes.insert(0, self.diagram.boxes.pop())
        for node in self.graph.nodes.values():
            self._connect(node)
        for node in self.graph.nodes.values():
            self._connect_inputs(node)
        return self.diagram


def build_diagram(graph: Graph, overlay: Overlay | None) -> Diagram:
    return _Builder(graph, overlay).build()
