"""A diagram as DOT or Mermaid source, for other tools to lay out."""

import html
import re
from collections.abc import Iterator
from itertools import count

from autograms_sheet.draw import looks
from autograms_sheet.draw.diagram import Arrow, Box, Diagram, Phrase
from autograms_sheet.draw.groups import Nest, nest
from autograms_sheet.draw.layout import BOX_TEXT_WIDTH, label_of
from autograms_sheet.draw.legend import legend_of
from autograms_sheet.draw.lettering import Lettering, writable
from autograms_sheet.draw.looks import Look, Shape, Stroke

# Names and conditions stay on one line unless they are very long, so that they can be searched for.
_UNWRAPPED = 600
# What Mermaid would read as its own syntax, HTML, Markdown, maths or an icon.
_MERMAID_SYNTAX = re.compile(
    r"""["#&<>`|\\$*~%]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|^[-+=]|(?<=\d)[.)](?= |$)|:(?=\S)"""
)
_MERMAID_NAMES = {'"': "quot", "&": "amp", "<": "lt", ">": "gt"}


class _Writer:
    def __init__(self, diagram: Diagram) -> None:
        self.diagram = diagram
        self.ids = {box: f"n{number}" for number, box in enumerate(diagram.boxes)}
        self.root = nest((box, diagram.groups[box.home]) for box in diagram.boxes)
        self.numbers = count()
        self._lettering = Lettering()

    def lines(self, phrases: list[Phrase], width: float = _UNWRAPPED) -> list[str]:
        return [line.text for line in self._lettering.block(phrases, width).lines]

    def box_lines(self, box: Box) -> list[str]:
        name, *rest = box.phrases
        return (
            self.lines([name]) + self.lines(rest, BOX_TEXT_WIDTH) + ([f"×{box.count}"] if box.count else [])
        )

    @property
    def heading(self) -> list[str]:
        return self.lines([self.diagram.title, Phrase(self.diagram.caption, looks.CAPTION)], 2 * _UNWRAPPED)


def _dot_text(*lines: str) -> str:
    # Graphviz reads entities even in a plain label.
    escaped = (writable(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(re.sub(r"&(?=#?\w+;)", "&amp;", line) for line in escaped) + '"'


def _dot_look(look: Look) -> str:
    style = "filled,rounded" if look.shape in (Shape.ROUNDED, Shape.PILL) else "filled"
    return (
        f'shape={look.shape.value[0]}, style="{style}", fillcolor="{look.fill}", color="{look.line}", '
        f'fontcolor="{look.ink}", penwidth={look.width}'
    )


def _dot_stroke(stroke: Stroke) -> str:
    style = "dotted" if stroke.dashes.startswith("2 ") else "dashed" if stroke.dashes else "solid"
    font = "Helvetica" + ("-Bold" if stroke.type.bold else "-Oblique" if stroke.type.italic else "")
    return (
        f'style={style}, color="{stroke.colour}", penwidth={stroke.width}, fontname="{font}", '
        f'fontcolor="{stroke.type.colour}"'
    )


class _Dot(_Writer):
    def _level(self, level: Nest[Box], indent: str) -> Iterator[str]:
        for box in level.members:
            label = _dot_text(*self.box_lines(box))
            yield f"{indent}{self.ids[box]} [label={label}, {_dot_look(box.look.under(box.emphasis))}];"
        for group, inner in level.inner.items():
            yield from self._frame(group.heading, indent)
            yield from self._level(inner, f"{indent}  ")
            yield f"{indent}}}"

    def _frame(self, heading: str, indent: str) -> Iterator[str]:
        yield f"{indent}subgraph cluster_{next(self.numbers)} {{"
        yield f'{indent}  graph [label={_dot_text(heading)}, fontsize=13, color="{looks.GROUP_LINE}"];'

    def _legend(self) -> Iterator[str]:
        legend = legend_of(self.diagram.boxes, self.diagram.arrows)
        yield from self._frame("Key", "  ")
        keys = [f"label={_dot_text(look.meaning)}, {_dot_look(look)}" for look in legend.looks]
        yield from (f"    key{number} [{key}];" for number, key in enumerate(keys))
        for number in range(1, len(keys)):
            yield f"    key{number - 1} -> key{number} [style=invis];"
        for number, stroke in enumerate(legend.strokes, start=len(keys)):
            yield f"    key{number} [shape=point, style=invis];"
            label = _dot_text(stroke.meaning)
            yield f"    key{number - 1} -> key{number} [label={label}, {_dot_stroke(stroke)}];"
        yield "  }"

    def write(self) -> Iterator[str]:
        yield "digraph {"
        yield f'  graph [label={_dot_text(*self.heading)}, labelloc=t, fontname="Helvetica", fontsize=22];'
        yield '  node [fontname="Helvetica", fontsize=12];'
        yield "  edge [fontsize=11];"
        yield from self._level(self.root, "  ")
        for arrow in self.diagram.arrows:
            label = _dot_text(*self.lines(label_of(arrow)))
            tail, head = self.ids[arrow.tail], self.ids[arrow.head]
            yield f"  {tail} -> {head} [label={label}, {_dot_stroke(arrow.stroke)}];"
        yield from self._legend()
        yield "}"


def _mermaid_text(*lines: str) -> str:
    def entity(match: re.Match[str]) -> str:
        return f"#{_MERMAID_NAMES.get(match[0], ord(match[0]))};"

    return '"' + ("<br>".join(_MERMAID_SYNTAX.sub(entity, writable(line)) for line in lines) or " ") + '"'


class _Mermaid(_Writer):
    def _level(self, level: Nest[Box], indent: str) -> Iterator[str]:
        for box in level.members:
            _, opening, closing = box.look.shape.value
            yield f"{indent}{self.ids[box]}{opening}{_mermaid_text(*self.box_lines(box))}{closing}"
        for group, inner in level.inner.items():
            name = f"group{next(self.numbers)}"
            yield f"{indent}subgraph {name} [{_mermaid_text(' '.join(group.heading.split()))}]"
            yield from self._level(inner, f"{indent}  ")
            yield f"{indent}end"
            yield f"{indent}style {name} fill:{looks.GROUP_FILL},stroke:{looks.GROUP_LINE}"

    def _arrow(self, arrow: Arrow) -> str:
        line = "==>" if arrow.stroke.boxed else "-.->" if arrow.stroke.dashes else "-->"
        label = f"|{_mermaid_text(*lines)}|" if (lines := self.lines(label_of(arrow))) else ""
        return f"  {self.ids[arrow.tail]} {line}{label} {self.ids[arrow.head]}"

    def _styles(self) -> Iterator[str]:
        by_look: dict[Look, list[str]] = {}
        for box, name in self.ids.items():
            by_look.setdefault(box.look.under(box.emphasis), []).append(name)
        for number, (look, names) in enumerate(by_look.items()):
            colours = f"fill:{look.fill},stroke:{look.line},color:{look.ink}"
            yield f"  classDef look{number} {colours},stroke-width:{look.width}px"
            yield f"  class {','.join(names)} look{number}"
        by_stroke: dict[Stroke, list[str]] = {}
        for number, arrow in enumerate(self.diagram.arrows):
            by_stroke.setdefault(arrow.stroke, []).append(str(number))
        for stroke, numbers in by_stroke.items():
            yield f"  linkStyle {','.join(numbers)} stroke:{stroke.colour},stroke-width:{stroke.width}px"

    def write(self) -> Iterator[str]:
        # The title is YAML, whose escapes keep it from Mermaid's parser, and is then read as HTML.
        heading = html.escape(" · ".join(self.heading), quote=False)
        title = re.sub(r"""["\\%&#]""", lambda match: f"\\x{ord(match[0]):02x}", heading)
        yield from ("---", f'title: "{title}"', "---", "flowchart TD")
        yield from self._level(self.root, "  ")
        yield from map(self._arrow, self.diagram.arrows)
        yield from self._styles()


def write_dot(diagram: Diagram) -> str:
    return "\n".join(_Dot(diagram).write()) + "\n"


def write_mermaid(diagram: Diagram) -> str:
    return "\n".join(_Mermaid(diagram).write()) + "\n"
