"""Saves a graph in the format that a file's name asks for."""

from pathlib import Path

from autograms_sheet.draw.diagram import build_diagram
from autograms_sheet.draw.overlay import Overlay
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError, Problem

SUFFIXES = (".png", ".svg", ".pdf", ".html", ".dot", ".mmd")


def _render(graph: Graph, suffix: str, overlay: Overlay | None) -> tuple[bytes, list[Problem]]:
    # Imported here, so that commands that draw nothing load no fonts or renderers.
    from autograms_sheet.draw import dot, mermaid, page, png
    from autograms_sheet.draw.pdf.page import write_pdf
    from autograms_sheet.draw.picture import paint

    diagram = build_diagram(graph, overlay)
    if suffix == ".dot":
        return dot.write_dot(diagram).encode(), []
    if suffix == ".mmd":
        source = mermaid.write_mermaid(diagram)
        return source.encode(), mermaid.size_warnings(diagram, source)
    picture = paint(diagram, for_png=suffix == ".png")
    if suffix == ".png":
        return png.write_png(picture), picture.problems
    if suffix == ".pdf":
        return write_pdf(picture, graph.title), picture.problems
    text = page.write_page(graph, picture.svg) if suffix == ".html" else picture.svg
    return text.encode(), picture.problems


def render_svg(graph: Graph, overlay: Overlay | None = None) -> str:
    """One `svg` element, fit to put in a page. Each row is a group with `data-node` set to its id."""
    from autograms_sheet.draw.picture import paint

    return paint(build_diagram(graph, overlay)).svg


def draw(graph: Graph, path: str | Path, overlay: Overlay | None = None) -> list[Problem]:
    """Saves a picture, and returns warnings such as a missing font."""
    from autograms_sheet.sheets.write import replace_files

    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise AutogramsError(f'"{path.name}" must end in one of {", ".join(SUFFIXES)}.')
    data, problems = _render(graph, path.suffix.lower(), overlay)
    replace_files({path: data})
    return problems
