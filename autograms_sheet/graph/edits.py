"""An agent's changes to its own rows, and the sheet as it reads with them."""

import ast
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache

from autograms_sheet.graph.columns import HINTS, column_named, flow_grid
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.settings import NO_BUILT_IN_REPLIES, PYTHON_VALUES, SETTINGS_HEADER, setting_row
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import Code
from autograms_sheet.problems import did_you_mean, fold
from autograms_sheet.sheets.cells import Book, Row, Tab

# A row's new cells by its id; None for a removed row. A blank clears a cell.
Edits = Mapping[str, Mapping[str, str] | None]

METHODS = ("add_node", "update_node", "remove_node")
REQUESTS = "_requests_"
ADDED_TAB = "Added rows"
# The model column could name a file to read, or a model to download.
EDITABLE = tuple(column for column in HINTS if column != "model")


def editable_column(keyword: str) -> str:
    column = column_named(keyword)
    if column not in EDITABLE:
        hint = did_you_mean(keyword, EDITABLE) or f" It can set: {', '.join(EDITABLE)}."
        raise CellFault(f'An agent cannot set "{keyword}" on a row.{hint}', "bad-arguments")
    return column


class _CollectRequests(ast.NodeTransformer):
    """Makes `self.add_node(...)` only note the request. The engine checks it once the cell has run."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Attribute(ast.Name("self"), method) if method in METHODS:
                columns = [each.arg and ast.Constant(editable_column(each.arg)) for each in node.keywords]
                cells = ast.Dict(columns, [self.visit(each.value) for each in node.keywords])  # type: ignore[arg-type]
                names = ast.List([self.visit(argument) for argument in node.args], ast.Load())
                request = ast.Tuple([ast.Constant(method), names, cells], ast.Load())
                return ast.Call(
                    ast.Attribute(ast.Name(REQUESTS, ast.Load()), "append", ast.Load()), [request], []
                )
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == "self":
            raise CellFault(
                f"self can only be used as {', '.join(f'self.{m}(...)' for m in METHODS)}.", "not-allowed"
            )
        return node


@lru_cache(maxsize=256)
def with_requests_collected(code: Code) -> Code:
    statements = tuple(_CollectRequests().visit(deepcopy(statement)) for statement in code.statements)
    return replace(code, statements=statements, reads=code.reads - {"self"} | {REQUESTS})


def with_cells(row: Row, changes: Mapping[int, str]) -> Row:
    cells = [*row.cells, *[""] * (max(changes, default=0) - len(row.cells))]
    for column, text in changes.items():
        cells[column - 1] = text
    return Row(
        row.number, cells, {index: mark for index, mark in row.marks.items() if index + 1 not in changes}
    )


def _edited_rows(tab: Tab, nodes: list[Node], edits: Edits) -> Iterator[Row]:
    rows, at_row = list(tab.rows()), {node.row: node for node in nodes}
    columns = dict(nodes[0].columns)
    wanted = dict.fromkeys(
        column for node in nodes for column in edits.get(node.id) or () if column not in columns
    )
    added = dict(enumerate(wanted, start=1 + max(len(row.cells) for row in rows)))
    columns |= {name: column for column, name in added.items()}
    action_at = columns["action"] - 1
    drops_branch_rows = False
    for row in rows:
        node = at_row.get(row.number)
        if node is None:
            is_header = column_named(row.cells[action_at] if action_at < len(row.cells) else "") == "action"
            if is_header or not drops_branch_rows:
                yield with_cells(row, added) if is_header else row
            continue
        cells = edits.get(node.id, {})
        drops_branch_rows = cells is None or "transitions" in cells or "conditions" in cells
        if cells is not None:
            yield with_cells(row, {columns[name]: text for name, text in cells.items()})


def implied_settings(graph: Graph) -> list[tuple[str, str]]:
    """What AutoGRAMS 0.1's columns stand for, to be written out once a tab gains one of ours."""
    holds = {NO_BUILT_IN_REPLIES: not graph.has_built_in_replies, PYTHON_VALUES: graph.settings.python_values}
    return [each for each in holds if holds[each] and each[0] not in graph.settings.addresses]


def _with_setting(tabs: list[Tab], name: str, value: str) -> list[Tab]:
    old = next((tab for tab in tabs if fold(tab.name) == "settings"), None)
    tab = old or Tab.of("Settings", [SETTINGS_HEADER])
    rows = list(tab.rows())
    rows.append(Row(rows[-1].number + 1 if rows else 1, setting_row(tab, name, value)))
    return [*(each for each in tabs if each is not old), replace(tab, rows=rows.__iter__)]


def edited_book(graph: Graph, edits: Edits) -> Book:
    """Rows that the sheet has are changed where they are. New ones get a tab of their own."""
    tabs = []
    for tab in graph.book.tabs:
        nodes = [node for node in graph.nodes.values() if node.tab == tab.name]
        if any(node.id in edits for node in nodes):
            tab = replace(tab, rows=list(_edited_rows(tab, nodes, edits)).__iter__)
        tabs.append(tab)
    if new := [cells for row, cells in edits.items() if cells and row not in graph.nodes]:
        name = ADDED_TAB
        while graph.book.tab(name):
            name += "+"
        tabs.append(Tab.of(name, flow_grid(new)))
    for setting in implied_settings(graph):
        tabs = _with_setting(tabs, *setting)
    return replace(graph.book, tabs=tabs)
