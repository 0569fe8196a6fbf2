"""A diagram as a Mermaid flowchart."""

import html
import re
from collections.abc import Iterator

from autograms_sheet.draw import styles
from autograms_sheet.draw.diagram import Box, Diagram
from autograms_sheet.draw.groups import GroupEnd, GroupStart
from autograms_sheet.draw.sources import Source
from autograms_sheet.draw.styles import BoxStyle, Stroke
from autograms_sheet.draw.typesetting import writable
from autograms_sheet.problems import Problem

_MOST_ARROWS = 500
_MOST_LETTERS = 50_000
# What Mermaid would read as its own syntax, HTML, Markdown, maths or an icon.
_SYNTAX = re.compile(
    r"""["#&<>`|\\$*~%]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|^[-+=]|(?<=\d)[.)](?= |$)|:(?=\S)"""
)
_ENTITY_NAMES = {'"': "quot", "&": "amp", "<": "lt", ">": "gt"}


def _quoted(*lines: str) -> str:
    def entity(match: re.Match[str]) -> str:
        return f"#{_ENTITY_NAMES.get(match[0], ord(match[0]))};"

    return '"' + ("<br>".join(_SYNTAX.sub(entity, writable(line)) for line in lines) or " ") + '"'


def _statements(diagram: Diagram, source: Source) -> Iterator[str]:
    for indent, item in source.indented:
        match item:
            case GroupStart(number, group):
                yield f"{indent}subgraph group{number} [{_quoted(' '.join(group.heading.split()))}]"
            case GroupEnd(number):
                yield f"{indent}end"
                yield f"{indent}style group{number} fill:{styles.GROUP_FILL},stroke:{styles.GROUP_LINE}"
            case Box():
                _, opening, closing = item.style.shape.value
                yield f"{indent}{source.ids[item]}{opening}{_quoted(*source.box_lines(item))}{closing}"
    for arrow in diagram.arrows:
        line = "==>" if arrow.stroke.boxed else "-.->" if arrow.stroke.dashes else "-->"
        label = f"|{_quoted(*lines)}|" if (lines := source.lines(arrow.phrases)) else ""
        yield f"  {source.ids[arrow.tail]} {line}{label} {source.ids[arrow.head]}"


def _styles(diagram: Diagram, source: Source) -> Iterator[str]:
    by_style: dict[BoxStyle, list[str]] = {}
    for box, name in source.ids.items():
        by_style.setdefault(box.emphasized, []).append(name)
    for number, (style, names) in enumerate(by_style.items()):
        colours = f"fill:{style.fill},stroke:{style.line},color:{style.ink}"
        yield f"  classDef look{number} {colours},stroke-width:{style.width}px"
        yield f"  class {','.join(names)} look{number}"
    by_stroke: dict[Stroke, list[str]] = {}
    for number, arrow in enumerate(diagram.arrows):
        by_stroke.setdefault(arrow.stroke, []).append(str(number))
    for stroke, numbers in by_stroke.items():
        yield f"  linkStyle {','.join(numbers)} stroke:{stroke.colour},stroke-width:{stroke.width}px"


def write_mermaid(diagram: Diagram) -> str:
    source = Source(diagram)
    # The title is YAML, whose escapes keep it from Mermaid's parser, and is then read as HTML.
    heading = html.escape(" · ".join(source.heading), quote=False)
    title = re.sub(r"""["\\%&#]""", lambda match: f"\\x{ord(match[0]):02x}", heading)
    head = ("---", f'title: "{title}"', "---", "flowchart TD")
    return "\n".join([*head, *_statements(diagram, source), *_styles(diagram, source)]) + "\n"


def size_warnings(diagram: Diagram, flowchart: str) -> list[Problem]:
    if len(diagram.arrows) <= _MOST_ARROWS and len(flowchart) <= _MOST_LETTERS:
        return []
    message = (
        f"Mermaid shows {_MOST_ARROWS} arrows and {_MOST_LETTERS:,} characters unless its maxEdges and "
        f"maxTextSize are raised, and this has {len(diagram.arrows):,} and {len(flowchart):,}. "
        "Try .html instead."
    )
    return [Problem("warning", "large-picture", message)]
