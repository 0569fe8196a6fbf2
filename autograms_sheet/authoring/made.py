"""Saves an agent that was made in Python."""

from pathlib import Path

from autograms_sheet.authoring.grids import fit_one_file, plain_tabs
from autograms_sheet.authoring.workbook import write_sheet
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Problems
from autograms_sheet.runtime.loading import Origin, load_graph
from autograms_sheet.util.progress import announce


def save_made(source: Origin, out: Path) -> tuple[Graph, Problems]:
    """Nothing is written if the agent has an error."""
    graph, warnings = load_graph(source)
    tabs = plain_tabs(graph)
    notes = fit_one_file(tabs, out)
    write_sheet(tabs, out)
    for note in notes:
        announce(note)
    return graph, warnings
