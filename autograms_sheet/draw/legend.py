"""The key to a picture: only what the picture uses."""

from dataclasses import dataclass, replace

from autograms_sheet.draw import styles
from autograms_sheet.draw.diagram import Arrow, Box
from autograms_sheet.draw.overlay import Emphasis
from autograms_sheet.draw.styles import ArrowKind, BoxStyle, Shape, Stroke

_EMPHASES = {Emphasis.TAKEN: "taken", Emphasis.FADED: "not taken", Emphasis.MISSED: "never taken"}


@dataclass
class Legend:
    boxes: list[BoxStyle]
    strokes: list[Stroke]


def legend_of(boxes: list[Box], arrows: list[Arrow]) -> Legend:
    shapes = sorted({box.style for box in boxes if box.style.meaning}, key=_order)
    kinds = {arrow.kind for arrow in arrows}
    emphases = {box.emphasis for box in boxes} | {arrow.emphasis for arrow in arrows}
    strokes = [stroke for kind, stroke in styles.STROKES.items() if kind in kinds and stroke.meaning]
    strokes += [
        replace(styles.STROKES[ArrowKind.ALWAYS].under(emphasis), meaning=meaning)
        for emphasis, meaning in _EMPHASES.items()
        if emphasis in emphases
    ]
    return Legend(shapes, strokes)


def _order(style: BoxStyle) -> tuple[int, str]:
    return list(Shape).index(style.shape), style.meaning
