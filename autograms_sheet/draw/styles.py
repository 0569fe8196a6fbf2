"""Shapes, colours and type. Hues follow Okabe and Ito's colour-blind safe set, and never work alone."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from autograms_sheet.draw.overlay import Emphasis
from autograms_sheet.graph.actions import Family

INK = "#1c2430"
MUTED = "#566070"
PAPER = "#ffffff"
GROUP_FILL = "#f7f8fa"
GROUP_LINE = "#ccd2db"
HIGHLIGHTS = {Emphasis.TAKEN: "#0058c4", Emphasis.MISSED: "#c8102e"}
BOX_TEXT_WIDTH = 215
_FADED_LINE = "#c3c8d0"
_FADED_INK = "#858d99"


class Shape(Enum):
    """The value is the nearest shape in Graphviz, and the brackets of the nearest in Mermaid."""

    ROUNDED = ("box", "(", ")")
    BUBBLE = ("tab", ">", "]")
    SLANTED = ("parallelogram", "[/", "/]")
    CLOUD = ("ellipse", "[(", ")]")
    HEXAGON = ("hexagon", "{{", "}}")
    SQUARE = ("box", "[", "]")
    BARRED = ("component", "[[", "]]")
    NOTE = ("note", "[", "]")
    PILL = ("box", "([", "])")
    CHEVRON = ("cds", "[\\", "\\]")
    TRAPEZIUM = ("trapezium", "[/", "\\]")
    HOURGLASS = ("invtrapezium", "[\\", "/]")
    OCTAGON = ("octagon", "[\\", "/]")


@dataclass(frozen=True)
class TextStyle:
    size: float
    colour: str = INK
    bold: bool = False
    italic: bool = False

    @property
    def leading(self) -> float:
        return self.size * 1.3

    def coloured(self, colour: str) -> "TextStyle":
        return replace(self, colour=colour)


@dataclass(frozen=True)
class BoxStyle:
    """Of a box. `meaning` is its entry in the legend, if it needs one."""

    shape: Shape
    fill: str
    line: str
    ink: str = INK
    accent: str = MUTED
    meaning: str = ""
    width: float = 1.4

    def under(self, emphasis: Emphasis) -> "BoxStyle":
        if emphasis is Emphasis.FADED:
            return replace(self, fill=PAPER, line=_FADED_LINE, ink=_FADED_INK, accent=_FADED_INK)
        return replace(self, line=HIGHLIGHTS[emphasis], width=3.2) if emphasis in HIGHLIGHTS else self


_FAMILIES = {
    "EXACT": BoxStyle(Shape.ROUNDED, "#dff1fc", "#3d9bd1", accent="#17628f"),
    "WRITTEN": BoxStyle(Shape.BUBBLE, "#fdebc8", "#d99400", accent="#825600"),
    "ASK": BoxStyle(Shape.SLANTED, "#d5f2e7", "#009e73", accent="#006449"),
    "THOUGHT": BoxStyle(Shape.CLOUD, "#f8e4ef", "#c2659a", accent="#8c3566"),
    "DECISION": BoxStyle(Shape.HEXAGON, "#fcf8c9", "#ab9f10", accent="#6b6300"),
    "CODE": BoxStyle(Shape.SQUARE, "#eceef1", "#6b7480", accent="#49515c"),
    "CALL": BoxStyle(Shape.BARRED, "#d3e0f5", "#0062a3", accent="#00508a"),
    "PROMPT": BoxStyle(Shape.NOTE, "#f4efe4", "#97855c", accent="#665731"),
    "END": BoxStyle(Shape.PILL, "#2f3a4a", "#2f3a4a", ink=PAPER, accent="#cdd5e0"),
    "TOOL": BoxStyle(Shape.CHEVRON, "#fbdfcb", "#d55e00", accent="#8f3f00"),
    "HANDOFF": BoxStyle(Shape.TRAPEZIUM, "#e6e0f7", "#6f56b8", accent="#503a94"),
    "WAIT": BoxStyle(Shape.HOURGLASS, "#e9f3d3", "#6f9420", accent="#48630f"),
}
_OTHER_FAMILY = BoxStyle(Shape.OCTAGON, "#e0f1f2", "#3f8a90", accent="#245f64")

START = BoxStyle(Shape.PILL, "#007a59", "#007a59", ink=PAPER)
END = BoxStyle(Shape.PILL, "#2f3a4a", "#2f3a4a", ink=PAPER)
KEYWORD = BoxStyle(Shape.PILL, PAPER, MUTED, width=1.1)
ANY_TIME = BoxStyle(Shape.PILL, PAPER, "#a8487f", ink="#8c3566", width=1.1)
JUMP = BoxStyle(Shape.CHEVRON, PAPER, "#8a93a0", ink=MUTED, width=1.0, meaning="goes on at that row")

TITLE = TextStyle(22, bold=True)
CAPTION = TextStyle(13, MUTED)
HEADING = TextStyle(13, MUTED, bold=True)
NAME = TextStyle(14, bold=True)
BODY = TextStyle(12)
DETAIL = TextStyle(10.5, bold=True)
MARK = TextStyle(12, bold=True)
LEGEND = TextStyle(11.5, MUTED)


def style_of(family: Family) -> BoxStyle:
    return replace(_FAMILIES.get(family.name, _OTHER_FAMILY), meaning=family.value)


class ArrowKind(Enum):
    """Why an arrow is followed. An input carries a result, and the flow does not follow it."""

    ALWAYS = auto()
    RULE = auto()
    WORDS = auto()
    OTHERWISE = auto()
    NO_REPLY = auto()
    ERROR = auto()
    INTERJECTION = auto()
    CALL = auto()
    POSSIBLE = auto()
    INPUT = auto()
    INPUT_OFF = auto()


@dataclass(frozen=True)
class Stroke:
    """Of an arrow. A `boxed` label sits in a frame."""

    colour: str
    label: TextStyle
    meaning: str = ""
    width: float = 1.4
    dashes: str = ""
    boxed: bool = False

    def under(self, emphasis: Emphasis) -> "Stroke":
        if emphasis is Emphasis.FADED:
            return replace(self, colour=_FADED_LINE, label=self.label.coloured(_FADED_INK), width=1.2)
        if colour := HIGHLIGHTS.get(emphasis):
            return replace(self, colour=colour, label=self.label.coloured(colour), width=3.2)
        return self


STROKES = {
    ArrowKind.ALWAYS: Stroke("#66707e", TextStyle(11.5, MUTED)),
    ArrowKind.RULE: Stroke(INK, TextStyle(11.5, bold=True), "rule", width=2.0, boxed=True),
    ArrowKind.WORDS: Stroke("#0072b2", TextStyle(12, "#00609a", italic=True), "words, judged by the model"),
    ArrowKind.OTHERWISE: Stroke("#7d8693", TextStyle(11.5, MUTED), "otherwise", dashes="6 4"),
    ArrowKind.NO_REPLY: Stroke(
        "#6f9420", TextStyle(11.5, "#48630f"), "no reply in time", dashes="3 3", width=2.2
    ),
    ArrowKind.ERROR: Stroke("#d55e00", TextStyle(11.5, "#a84a00"), "on error", dashes="9 3 2 3"),
    ArrowKind.INTERJECTION: Stroke(
        "#a8487f", TextStyle(12, "#8c3566", italic=True), "interjection", dashes="12 4"
    ),
    ArrowKind.CALL: Stroke(
        "#00508a", TextStyle(11.5, "#00508a"), "calls, then comes back", width=1.8, dashes="2 4"
    ),
    ArrowKind.POSSIBLE: Stroke("#7d8693", TextStyle(11.5, MUTED), "may lead to", dashes="2 3"),
    ArrowKind.INPUT: Stroke("#009e73", TextStyle(11.5, "#006449"), "hands over its result", width=2.8),
    ArrowKind.INPUT_OFF: Stroke(
        "#009e73", TextStyle(11.5, "#006449"), "input that is off", width=1.1, dashes="4 6"
    ),
}
