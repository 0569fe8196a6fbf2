"""Puts the title, the panels and the legend on one page, as SVG."""

from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup, escape

from autograms_sheet.draw import fonts, styles
from autograms_sheet.draw.diagram import Diagram, Phrase
from autograms_sheet.draw.layout import PlacedArrow, lay_out
from autograms_sheet.draw.legend import Legend, legend_of
from autograms_sheet.draw.outlines import Outline, xy
from autograms_sheet.draw.panels import split_into_panels
from autograms_sheet.draw.shaping import Font
from autograms_sheet.draw.styles import BoxStyle, Stroke
from autograms_sheet.draw.typesetting import Block, Typesetter, writable
from autograms_sheet.problems import AutogramsError, Problem
from autograms_sheet.util.resources import render_template

_MOST_ROWS = 2_000
_MOST_ARROWS = 6_000
_MOST_ARROWS_FROM_A_ROW = 300
_MARGIN = 28
_NARROWEST = 600
_KEY_WIDTH = 40
_KEY_HEIGHT = 26


@dataclass
class Picture:
    """`fonts` are those that its text was measured with."""

    svg: str
    size: complex
    fonts: list[Font]
    problems: list[Problem]


class _Key(NamedTuple):
    at: complex
    text: Block
    style: BoxStyle | Stroke


def _keys(legend: Legend, typesetter: Typesetter, width: float) -> list[_Key]:
    keys = []
    at = 0j
    entries: list[BoxStyle | Stroke] = [*legend.boxes, *legend.strokes]
    for index, entry in enumerate(entries):
        text = typesetter.block([Phrase(entry.meaning, styles.LEGEND)], width)
        if at.real and (at.real + _KEY_WIDTH + text.width > width or index == len(legend.boxes)):
            at = (at.imag + _KEY_HEIGHT) * 1j
        keys.append(_Key(at, text, entry))
        at += _KEY_WIDTH + text.width + 22
    return keys


def _curve(arrow: PlacedArrow) -> str:
    start, *rest = map(xy, arrow.curve)
    return f"M{start}C{' '.join(rest)}"


def _arrowhead(base: complex, tip: complex, line_width: float) -> str:
    heading = (tip - base) / abs(tip - base) if tip != base else 1j
    wing = heading * 1j * (3 + line_width * 0.7)
    back = base - heading
    return f"M{xy(tip)}L{xy(back + wing)}L{xy(back - wing)}Z"


def _attribute(text: str) -> Markup:
    """A parser turns a bare line break or tab in an attribute into a space."""
    return Markup(str(escape(writable(text))).translate({9: "&#9;", 10: "&#10;", 13: "&#13;"}))


def _check_size(diagram: Diagram) -> None:
    limits = [
        (_MOST_ROWS, "rows, and this sheet", len(diagram.groups), None),
        (_MOST_ARROWS, "arrows, and this sheet", len(diagram.arrows), None),
        *(
            (_MOST_ARROWS_FROM_A_ROW, "arrows from one row, and this", arrows, box.phrases[0].address)
            for box, arrows in Counter(arrow.tail for arrow in diagram.arrows).most_common(1)
        ),
    ]
    for most, what, found, address in limits:
        if found > most:
            raise AutogramsError(
                f"A picture holds {most:,} {what} has {found:,}. "
                "Save it as .dot or .mmd, which have no limit.",
                address,
            )


def paint(diagram: Diagram, *, for_png: bool = False) -> Picture:
    """`for_png` traces the scripts that resvg would garble."""
    _check_size(diagram)
    typesetter = Typesetter()
    panels = split_into_panels(diagram)
    placed, body = lay_out(panels, typesetter)
    width = max(body.real, _NARROWEST)
    heading = typesetter.block([diagram.title, diagram.caption], width - 20)
    legend = legend_of([box for panel in panels for box in panel.boxes], diagram.arrows)
    keys = _keys(legend, typesetter, width)
    body_top = _MARGIN + heading.height + 18
    legend_top = body_top + body.imag + 24
    size = complex(round(width + 2 * _MARGIN), round(legend_top + keys[-1].at.imag + 24 + _MARGIN))
    own = {style: fonts.own_font(*style) for style in typesetter.letters}
    svg = render_template(
        "graph/picture.svg",
        title=diagram.title.text,
        for_png=for_png,
        size=size,
        margin=_MARGIN,
        heading=heading,
        panels=placed,
        body=complex(_MARGIN + (width - body.real) / 2, body_top),
        legend_top=legend_top,
        keys=keys,
        key_width=_KEY_WIDTH,
        key_outline=lambda style: Outline(style.shape, 28 + 16j),
        family=fonts.FAMILY,
        faces={
            style: b64encode(font.subset("".join(typesetter.letters[style]) + "×0123456789")).decode("ascii")
            for style, font in own.items()
        },
        styles=styles,
        xy=xy,
        curve=_curve,
        arrowhead=_arrowhead,
        attribute=_attribute,
        writable=writable,
    )
    used = sorted({*own.values(), *typesetter.borrowed})
    return Picture(svg, size, used, typesetter.problems())
