"""Places boxes and routes arrows. Graphviz has no fonts, so it is given sizes, never a cell's text."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

from autograms_sheet.draw import styles
from autograms_sheet.draw.diagram import Arrow, Box, Phrase
from autograms_sheet.draw.groups import Group, GroupEnd, GroupStart, nested
from autograms_sheet.draw.outlines import Outline, size_around
from autograms_sheet.draw.panels import Panel
from autograms_sheet.draw.styles import ArrowKind
from autograms_sheet.draw.typesetting import Block, Typesetter

_WORDS_WIDTH = 150
_RULE_WIDTH = 220
_SLIDE = 16 / 9


@dataclass
class PlacedBox:
    box: Box
    text: Block
    outline: Outline
    centre: complex = 0j


@dataclass
class PlacedArrow:
    """`curve` is a start, then three points for each cubic piece. The arrowhead goes on to `tip`."""

    arrow: Arrow
    text: Block
    curve: tuple[complex, ...] = ()
    tip: complex = 0j
    label_centre: complex = 0j


@dataclass
class Frame:
    heading: Block
    depth: int
    corner: complex = 0j
    size: complex = 0j


@dataclass
class PlacedPanel:
    boxes: list[PlacedBox]
    arrows: list[PlacedArrow]
    frames: list[Frame]
    size: complex = 0j
    corner: complex = 0j


def _spacer(width: float, height: float) -> str:
    """A label of this size. This Graphviz has no HTML labels, but takes a letter of Courier 5 as 3 by 6."""
    lines = ["x" * ceil(width / 3), *["x"] * (ceil(height / 6) - 1)]
    return 'fontname=Courier fontsize=5 label="' + "\\n".join(lines) + '"'


def _run_graphviz(source: str) -> Any:
    from autograms_sheet.draw.graphviz import run_graphviz

    return run_graphviz(source)


class _Layout:
    def __init__(self, panel: Panel, typesetter: Typesetter) -> None:
        self.typesetter = typesetter
        self.numbers = {box: number for number, box in enumerate(panel.boxes)}
        arrows = [
            PlacedArrow(
                arrow, typesetter.block(arrow.phrases, _RULE_WIDTH if arrow.stroke.boxed else _WORDS_WIDTH)
            )
            for arrow in panel.arrows
        ]
        self.placed = PlacedPanel([self._measure(box) for box in panel.boxes], arrows, [])
        outermost = {groups[:1] for groups in panel.boxes.values()}
        self.is_one_group = len(outermost) == 1 and () not in outermost
        statements = [*self._boxes(), *self._frames(panel.boxes), *self._arrows()]
        self.statements = "\n".join(statements)

    def _measure(self, box: Box) -> PlacedBox:
        text = self.typesetter.block(box.phrases, styles.BOX_TEXT_WIDTH)
        size = size_around(box.style.shape, max(text.width, 70 if box.node else 24), text.height)
        return PlacedBox(box, text, Outline(box.style.shape, size))

    def _boxes(self) -> Iterator[str]:
        for number, placed in enumerate(self.placed.boxes):
            inches = placed.outline.size / 72
            yield f"n{number} [width={inches.real:.3f} height={inches.imag:.3f}]"

    def _frames(self, boxes: dict[Box, tuple[Group, ...]]) -> Iterator[str]:
        for depth, item in nested(boxes):
            match item:
                case GroupStart(number, group):
                    heading = self.typesetter.block(
                        [Phrase(group.heading, styles.HEADING, group.address, 2)], 380
                    )
                    self.placed.frames.append(Frame(heading, depth))
                    yield f"subgraph cluster{number} {{"
                    yield f"margin=16 {_spacer(heading.width + 12, heading.height - 4)}"
                case GroupEnd():
                    yield "}"
                case Box():
                    yield f"n{self.numbers[item]}"

    def _arrows(self) -> Iterator[str]:
        for number, placed in enumerate(self.placed.arrows):
            arrow, text = placed.arrow, placed.text
            label = (
                f" {_spacer(text.width + (26 if arrow.stroke.boxed else 14), text.height + 6)}"
                if text.lines
                else ""
            )
            weight = {ArrowKind.ALWAYS: 4, ArrowKind.CALL: 1, ArrowKind.ERROR: 1}.get(arrow.kind, 2)
            tail, head = self.numbers[arrow.tail], self.numbers[arrow.head]
            yield f"n{tail} -> n{head} [id={number} weight={weight}{label}]"

    def arrange(self, direction: str) -> Any:
        return _run_graphviz(
            f"digraph {{ rankdir={direction} nodesep=0.3 ranksep=0.42 nslimit=20 nslimit1=20\n"
            f'node [shape=box fixedsize=true label=""]\n{self.statements}\n}}'
        )

    def read(self, result: Any) -> PlacedPanel:
        placed = self.placed
        placed.size = _size(result)

        def point(text: str) -> complex:
            x, y = map(float, text.split(",")[-2:])
            return complex(x, placed.size.imag - y)

        for item in result["objects"]:
            if item["name"].startswith("cluster"):
                left, bottom, right, top = map(float, item["bb"].split(","))
                frame = placed.frames[int(item["name"].removeprefix("cluster"))]
                frame.corner, frame.size = (
                    complex(left, placed.size.imag - top),
                    complex(right - left, top - bottom),
                )
            else:
                placed.boxes[int(item["name"][1:])].centre = point(item["pos"])
        if self.is_one_group:
            # Graphviz lets arrows and labels stray outside a frame.
            placed.frames[0].corner, placed.frames[0].size = 0j, placed.size
        for edge in result.get("edges", ()):
            arrow = placed.arrows[int(edge["id"])]
            tail, head = (placed.boxes[self.numbers[box]] for box in (arrow.arrow.tail, arrow.arrow.head))
            if "pos" in edge:
                tip, *curve = map(point, edge["pos"].split(";")[0].split())
            else:
                tip, curve = _straight(tail, head)
            start = _touch(tail, curve[0], curve[0] - curve[1])
            arrow.tip = _touch(head, tip, tip - curve[-1])
            arrow.curve = (start, *curve[1:-1], curve[-1] + arrow.tip - tip)
            arrow.label_centre = point(edge["lp"]) if "lp" in edge else (start + tip) / 2
        return placed


def _straight(tail: PlacedBox, head: PlacedBox) -> tuple[complex, list[complex]]:
    """For the rare arrow that Graphviz fails to route."""
    span = head.centre - tail.centre or 1j
    points = [tail.centre + span * step / 200 for step in range(201)]
    tip = next(point for point in points if head.outline.holds(point - head.centre))
    base = tip - span / abs(span) * 10
    return tip, [tail.centre, tail.centre, base, base]


def _touch(box: PlacedBox, point: complex, heading: complex) -> complex:
    return box.centre + box.outline.reach(point - box.centre, heading / abs(heading)) if heading else point


def _size(result: Any) -> complex:
    return complex(*map(float, result["bb"].split(",")[2:]))


def _room_on_a_slide(size: complex) -> float:
    return max(size.real / _SLIDE, size.imag)


def _pack(panels: list[PlacedPanel], width: float) -> complex:
    """Sets panels in rows, in reading order; a short one goes under the last if it fits."""
    gap = 16
    x = top = right = bottom = 0.0
    last = None
    for panel in panels:
        below = last.corner + (last.size.imag + gap) * 1j if last else 0j
        fits_below = last and below.imag + panel.size.imag <= bottom and below.real + panel.size.real <= width
        if not fits_below and x and x + panel.size.real > width:
            x, top = 0, bottom + gap
        panel.corner = below if fits_below else complex(x, top)
        end = panel.corner + panel.size
        x, right, bottom, last = max(x, end.real + gap), max(right, end.real), max(bottom, end.imag), panel
    return complex(right, bottom)


def lay_out(panels: list[Panel], typesetter: Typesetter) -> tuple[list[PlacedPanel], complex]:
    """The panels in place, and the size of them all."""
    placed = []
    for panel in panels:
        layout = _Layout(panel, typesetter)
        result = layout.arrange("TB")
        if len(panels) == 1:
            across = layout.arrange("LR")
            # Downwards is how the sheet reads, so across must be clearly better.
            if _room_on_a_slide(_size(across)) * 1.15 < _room_on_a_slide(_size(result)):
                result = across
        placed.append(layout.read(result))
    side = sum(panel.size.real * panel.size.imag for panel in placed) ** 0.5
    width = min(
        (side * tenths / 10 for tenths in range(8, 30)), key=lambda w: _room_on_a_slide(_pack(placed, w))
    )
    return placed, _pack(placed, width)
