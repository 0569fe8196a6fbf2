"""Saves a graph in the format that a file's name asks for."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from autograms_sheet.draw.diagram import Diagram, build_diagram
from autograms_sheet.draw.overlay import Overlay
from autograms_sheet.draw.page import write_page
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError, Problem

if TYPE_CHECKING:
    from autograms_sheet.draw.picture import Picture

SUFFIXES = (".png", ".svg", ".pdf", ".html", ".dot", ".mmd")
_MOST_ROWS = 2_000
_MOST_ARROWS = 6_000
_MOST_ARROWS_FROM_A_ROW = 300
_PNG_MOST_PIXELS = 50_000_000
_PNG_LONGEST_SIDE = 16_000
_MERMAID_MOST_ARROWS = 500
_MERMAID_MOST_LETTERS = 50_000


def _paint(graph: Graph, overlay: Overlay | None, *, for_png: bool = False) -> "Picture":
    from autograms_sheet.draw.picture import paint

    instead = "Save it as .dot or .mmd, which have no limit."
    if len(graph.nodes) > _MOST_ROWS:
        raise AutogramsError(
            f"A picture holds {_MOST_ROWS:,} rows, and this sheet has {len(graph.nodes):,}. {instead}"
        )
    diagram = build_diagram(graph, overlay)
    if len(diagram.arrows) > _MOST_ARROWS:
        raise AutogramsError(
            f"A picture holds {_MOST_ARROWS:,} arrows, and this sheet has {len(diagram.arrows):,}. {instead}"
        )
    for box, arrows in Counter(arrow.tail for arrow in diagram.arrows).most_common(1):
        if arrows > _MOST_ARROWS_FROM_A_ROW:
            raise AutogramsError(
                f"A picture holds {_MOST_ARROWS_FROM_A_ROW} arrows from one row, and this has {arrows:,}. "
                f"{instead}",
                box.phrases[0].address,
            )
    return paint(diagram, for_png=for_png)


def _png(picture: "Picture") -> bytes:
    from resvg_py import svg_to_bytes

    width, height = picture.size.real, picture.size.imag
    zoom = min(2, _PNG_LONGEST_SIDE / max(width, height), (_PNG_MOST_PIXELS / (width * height)) ** 0.5)
    if zoom < 0.8:
        raise AutogramsError(
            f"This picture is {width:,.0f} by {height:,.0f} pixels, too large for a PNG that can be read. "
            "Save it as .html, .svg or .pdf."
        )
    return svg_to_bytes(
        picture.svg,
        zoom=zoom,
        skip_system_fonts=True,
        font_files=sorted({str(font.path) for font in picture.fonts}),
    )


def _mermaid(diagram: Diagram) -> tuple[bytes, list[Problem]]:
    from autograms_sheet.draw.sources import write_mermaid

    source = write_mermaid(diagram)
    too_large = len(diagram.arrows) > _MERMAID_MOST_ARROWS or len(source) > _MERMAID_MOST_LETTERS
    message = (
        f"Mermaid shows {_MERMAID_MOST_ARROWS} arrows and {_MERMAID_MOST_LETTERS:,} characters unless its "
        f"maxEdges and maxTextSize are raised, and this has {len(diagram.arrows):,} and {len(source):,}. "
        "Try .html instead."
    )
    return source.encode("utf-8"), [Problem("warning", "large-picture", message)] if too_large else []


def _render(graph: Graph, suffix: str, overlay: Overlay | None) -> tuple[bytes, list[Problem]]:
    if suffix == ".mmd":
        return _mermaid(build_diagram(graph, overlay))
    if suffix == ".dot":
        from autograms_sheet.draw.sources import write_dot

        return write_dot(build_diagram(graph, overlay)).encode("utf-8"), []
    picture = _paint(graph, overlay, for_png=suffix == ".png")
    if suffix == ".png":
        return _png(picture), picture.problems
    if suffix == ".pdf":
        from autograms_sheet.draw.pdf.page import write_pdf

        return write_pdf(picture, graph.title), picture.problems
    text = write_page(graph, picture.svg) if suffix == ".html" else picture.svg
    return text.encode("utf-8"), picture.problems


def render_svg(graph: Graph, overlay: Overlay | None = None) -> str:
    """One `svg` element, fit to put in a page. Each row is a group with `data-node` set to its id."""
    return _paint(graph, overlay).svg


def draw(graph: Graph, path: str | Path, overlay: Overlay | None = None) -> list[Problem]:
    """Saves a picture, and returns warnings such as a missing font."""
    from autograms_sheet.sheets.write import replace_files

    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise AutogramsError(f'"{path.name}" must end in one of {", ".join(SUFFIXES)}.')
    data, problems = _render(graph, path.suffix.lower(), overlay)
    replace_files({path: data})
    return problems
