"""Saves an agent that was made in Python."""

from pathlib import Path

from autograms_sheet.authoring.grids import plain_tabs
from autograms_sheet.authoring.workbook import write_sheet
from autograms_sheet.graph.model import Graph
from autograms_sheet.loading import Origin, load_graph
from autograms_sheet.problems import Problems


def save_made(source: Origin, out: Path) -> tuple[Graph, Problems]:
    """Nothing is written if the agent has an error."""
    graph, warnings = load_graph(source)
    write_sheet(plain_tabs(graph), out)
    return graph, warnings
