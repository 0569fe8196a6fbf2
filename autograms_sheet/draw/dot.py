"""A diagram in DOT, for Graphviz."""

import re
from collections.abc import Iterator

from autograms_sheet.draw import styles
from autograms_sheet.draw.diagram import Box, Diagram
from autograms_sheet.draw.groups import GroupEnd, GroupStart
from autograms_sheet.draw.legend import Legend, legend_of
from autograms_sheet.draw.sources import Source
from autograms_sheet.draw.styles import BoxStyle, Shape, Stroke
from autograms_sheet.draw.typesetting import writable


def _quoted(*lines: str) -> str:
    # Graphviz reads entities even in a plain label.
    escaped = (writable(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(re.sub(r"&(?=#?\w+;)", "&amp;", line) for line in escaped) + '"'


def _box_attributes(style: BoxStyle) -> str:
    fill = "filled,rounded" if style.shape in (Shape.ROUNDED, Shape.PILL) else "filled"
    return (
        f'shape={style.shape.value[0]}, style="{fill}", fillcolor="{style.fill}", color="{style.line}", '
        f'fontcolor="{style.ink}", penwidth={style.width}'
    )


def _arrow_attributes(stroke: Stroke) -> str:
    style = "dotted" if stroke.dashes.startswith("2 ") else "dashed" if stroke.dashes else "solid"
    font = "Helvetica" + ("-Bold" if stroke.label.bold else "-Oblique" if stroke.label.italic else "")
    return (
        f'style={style}, color="{stroke.colour}", penwidth={stroke.width}, fontname="{font}", '
        f'fontcolor="{stroke.label.colour}"'
    )


def _frame(name: int | str, heading: str, indent: str) -> Iterator[str]:
    yield f"{indent}subgraph cluster_{name} {{"
    yield f'{indent}  graph [label={_quoted(heading)}, fontsize=13, color="{styles.GROUP_LINE}"];'


def _legend(legend: Legend) -> Iterator[str]:
    yield from _frame("key", "Key", "  ")
    for number, style in enumerate(legend.boxes):
        yield f"    key{number} [label={_quoted(style.meaning)}, {_box_attributes(style)}];"
    for number in range(1, len(legend.boxes)):
        yield f"    key{number - 1} -> key{number} [style=invis];"
    for number, stroke in enumerate(legend.strokes, start=len(legend.boxes)):
        yield f"    key{number} [shape=point, style=invis];"
        label = _quoted(stroke.meaning)
        yield f"    key{number - 1} -> key{number} [label={label}, {_arrow_attributes(stroke)}];"
    yield "  }"


def _statements(diagram: Diagram) -> Iterator[str]:
    source = Source(diagram)
    yield f'  graph [label={_quoted(*source.heading)}, labelloc=t, fontname="Helvetica", fontsize=22];'
    yield '  node [fontname="Helvetica", fontsize=12];'
    yield "  edge [fontsize=11];"
    for indent, item in source.indented:
        match item:
            case GroupStart(number, group):
                yield from _frame(number, group.heading, indent)
            case GroupEnd():
                yield f"{indent}}}"
            case Box():
                label = _quoted(*source.box_lines(item))
                yield f"{indent}{source.ids[item]} [label={label}, {_box_attributes(item.emphasized)}];"
    for arrow in diagram.arrows:
        label = _quoted(*source.lines(arrow.phrases))
        tail, head = source.ids[arrow.tail], source.ids[arrow.head]
        yield f"  {tail} -> {head} [label={label}, {_arrow_attributes(arrow.stroke)}];"
    yield from _legend(legend_of(diagram.boxes, diagram.arrows))


def write_dot(diagram: Diagram) -> str:
    return "\n".join(["digraph {", *_statements(diagram), "}\n"])
