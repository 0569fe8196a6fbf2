"""The key to a picture: only what the picture uses."""

from dataclasses import dataclass, replace

from autograms_sheet.draw import looks
from autograms_sheet.draw.diagram import Arrow, Box
from autograms_sheet.draw.looks import Look, Shape, Stroke, Way
from autograms_sheet.draw.overlay import Emphasis

_EMPHASES = {Emphasis.TAKEN: "taken", Emphasis.FADED: "not taken", Emphasis.MISSED: "never taken"}


@dataclass
class Legend:
    looks: list[Look]
    strokes: list[Stroke]


def legend_of(boxes: list[Box], arrows: list[Arrow]) -> Legend:
    shapes = sorted({box.look for box in boxes if box.look.meaning}, key=_order)
    ways = {arrow.way for arrow in arrows}
    emphases = {box.emphasis for box in boxes} | {arrow.emphasis for arrow in arrows}
    strokes = [stroke for way, stroke in looks.STROKES.items() if way in ways and stroke.meaning]
    strokes += [
        replace(looks.STROKES[Way.ALWAYS].under(emphasis), meaning=meaning)
        for emphasis, meaning in _EMPHASES.items()
        if emphasis in emphases
    ]
    return Legend(shapes, strokes)


def _order(look: Look) -> tuple[int, str]:
    return list(Shape).index(look.shape), look.meaning
