"""Writes out a sheet as one conversation has changed it."""

from pathlib import Path

from autograms_sheet.authoring import places
from autograms_sheet.authoring.grids import kept_tabs, plain_tabs, put
from autograms_sheet.authoring.workbook import write_sheet
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError


def save_edited(graph: Graph, out: Path) -> None:
    if out.suffix.lower() != ".xlsx" or out.exists():
        raise AutogramsError("Name a workbook that does not exist yet, such as changed.xlsx.")
    tabs = plain_tabs(graph)
    for address, paths in places.relinked_imports(graph, out.absolute().parent).items():
        put(tabs[address.tab], address.row, address.column, paths)
    write_sheet(
        tabs, out, hidden=[tab.name for tab in graph.book.tabs if tab.hidden], kept=kept_tabs(graph, tabs)
    )
