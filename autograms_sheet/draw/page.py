"""The picture as one web page, with each row's cells a click away."""

from autograms_sheet.draw.diagram import display_name
from autograms_sheet.graph.columns import column_named
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.problems import Address
from autograms_sheet.util.resources import render_template

_Cell = tuple[str, Address, str]


def _authors_cells(graph: Graph) -> dict[tuple[str, int], list[_Cell]]:
    """What is in the author's own columns, which the graph does not keep, by tab and row."""
    found: dict[tuple[str, int], list[_Cell]] = {}
    columns = {node.tab: node.columns for node in graph.nodes.values() if not node.namespace}
    for tab in graph.book.tabs:
        headers: dict[int, str] = {}
        for row in tab.rows() if tab.name in columns else ():
            cells = dict(enumerate(row.cells, start=1))
            if headers:
                found[tab.name, row.number] = [
                    (headers.get(column, ""), Address(tab.name, row.number, column), text)
                    for column, text in cells.items()
                    if text and column not in columns[tab.name].values()
                ]
            elif column_named(cells.get(columns[tab.name]["action"], "")) == "action":
                headers = cells
    return found


def _describe(node: Node, authors_cells: list[_Cell]) -> dict[str, object]:
    cells = [(column, node.address(column), text) for column, text in node.cells.items()] + authors_cells
    return {
        "id": node.id,
        "name": display_name(node),
        "tab": node.tab,
        "row": node.row,
        "cells": [(column, at.cell, text) for column, at, text in sorted(cells, key=lambda cell: cell[1])],
        "branches": [
            {
                "cell": branch.address.cell,
                "kind": branch.kind,
                "condition": branch.condition,
                "examples": branch.examples,
                "to": branch.target.label,
                "opens": next(iter(branch.target.nodes), None),
            }
            for branch in node.branches
        ],
    }


def write_page(graph: Graph, svg: str) -> str:
    extra = _authors_cells(graph)
    rows = [_describe(node, extra.get((node.tab, node.row), [])) for node in graph.nodes.values()]
    return render_template("graph/page.html", title=graph.title, svg=svg, rows=rows)
