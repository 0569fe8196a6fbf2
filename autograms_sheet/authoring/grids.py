"""A book as plain text that reads the same without its merged cells and number formats."""

from collections.abc import Mapping
from pathlib import Path

from autograms_sheet.authoring.help_tab import is_help_tab
from autograms_sheet.authoring.problems_tab import is_problems_tab
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.parse.rows import find_flow_header, read_steps
from autograms_sheet.graph.parse.sheet import SPECIAL_TABS
from autograms_sheet.graph.settings import NO_BUILT_IN_REPLIES, PYTHON_VALUES, SETTINGS_HEADER, setting_row
from autograms_sheet.language.columns import currency_sign, typed_column
from autograms_sheet.language.tables import read_table
from autograms_sheet.problems import Problems, fold
from autograms_sheet.sheets.cells import Book, MarkKind, Row, Tab
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.read import CSV_SUFFIXES

Cells = list[list[str]]


def own_tabs(book: Book) -> list[Tab]:
    """The tabs that hold something of the author's."""
    return [tab for tab in book.tabs if any(tab.rows()) and not is_help_tab(tab) and not is_problems_tab(tab)]


def put(grid: Cells, row: int, column: int, text: str) -> None:
    """Rows and columns count from 1."""
    grid.extend([] for _ in range(row - len(grid)))
    grid[row - 1].extend([""] * (column - len(grid[row - 1])))
    grid[row - 1][column - 1] = text


def add_setting(tabs: dict[str, Cells], name: str, value: str) -> None:
    """Below the others, on a new Settings tab if there is none."""
    title = next((title for title in tabs if fold(title) == "settings"), "Settings")
    grid = tabs.setdefault(title, [list(SETTINGS_HEADER)])
    grid.append(setting_row(Tab.of(title, grid), name, value))


def fit_one_file(tabs: dict[str, Cells], out: Path) -> list[str]:
    """Drops a Settings tab that only keeps to Python's ways, if it alone bars a CSV file. Gives notes."""
    settings = {tuple(row) for row in tabs.get("Settings", ())} - {SETTINGS_HEADER}
    is_lone_flow = len(tabs) == 2 and out.suffix.lower() in CSV_SUFFIXES and not out.is_dir()
    if not (is_lone_flow and settings and settings <= {NO_BUILT_IN_REPLIES, PYTHON_VALUES}):
        return []
    del tabs["Settings"]
    [(name, grid)] = tabs.items()
    header = find_flow_header(Tab.of(name, grid), Problems())
    if PYTHON_VALUES in settings and header and PYTHON_VALUES[0] not in header.columns:
        put(grid, header.row, max(map(len, grid)) + 1, PYTHON_VALUES[0])
    return [
        'A CSV file has no Settings tab, so this copy has the built-in replies, such as "go back", which the '
        "source has not. To keep them off, write a workbook or a folder."
    ] * (NO_BUILT_IN_REPLIES in settings)


def plain_tabs(graph: Graph) -> dict[str, Cells]:
    """Every cell keeps its address."""
    tabs = {tab.name: _plain(tab, graph.settings.locale) for tab in own_tabs(graph.book)}
    for table in graph.namespaces[""].tables.values():
        # Without its formula, a total could pass for data.
        tab = graph.book.tab(table.name)
        if tab and (totals := {row.number for row in tab.rows() if row.is_total}):
            for number in totals - set(table.row_numbers):
                tabs[tab.name][number - 1] = []
    return tabs


def kept_tabs(graph: Graph, tabs: Mapping[str, Cells]) -> list[Tab]:
    """If the agent has a calculator, the tabs that a copy with these `tabs` must take from its workbook."""
    read = graph.calculators[""].tabs_read
    own = {node.tab for node in graph.nodes.values()}
    kept = []
    for tab in own_tabs(graph.book) if read else ():
        if tab.workbook and tab.name not in own and fold(tab.name) not in map(fold, SPECIAL_TABS):
            if tabs.get(tab.name) == _plain(tab, graph.settings.locale):
                kept.append(tab)
            elif tab.name in read:
                message = f'"{tab.name}" is part of a calculator, so it can be changed only in Excel.'
                raise refusal("cannot-write", message)
    return kept


def _plain(tab: Tab, locale: str) -> Cells:
    rows = list(tab.rows())
    grid: Cells = [[] for _ in range(max(row.number for row in rows))]
    for row in rows:
        grid[row.number - 1] = list(row.cells)
        for index, mark in row.marks.items():
            if mark.kind is MarkKind.NO_VALUE:
                put(grid, row.number, index + 1, mark.value)
    if not any(row.marks for row in rows):
        return grid
    tab = Tab(tab.name, lambda: rows)
    if header := find_flow_header(tab, Problems()):
        for step in read_steps(header, Problems()):
            for record in (step, *step.branch_rows):
                for column, text in record.cells.items():
                    put(grid, record.number, header.columns[column], text)
    elif fold(tab.name) not in map(fold, SPECIAL_TABS):
        _keep_table_values(tab, [row for row in rows if any(grid[row.number - 1])], grid, locale)
    return grid


def _spellings(rows: list[Row], index: int) -> list[list[str]]:
    """A column as it is shown, as it is stored, and as it is stored but with decimal commas."""
    triples: list[tuple[str, str, str]] = []
    for row in rows:
        shown, mark = row.cells[index] if index < len(row.cells) else "", row.marks.get(index)
        if mark and mark.kind is MarkKind.MERGED:
            triples.append(triples[-1] if triples else (mark.value,) * 3)
        elif mark and mark.kind in (MarkKind.DATE, MarkKind.NUMBER):
            comma = "," if mark.kind is MarkKind.NUMBER else "."
            sign = currency_sign(shown) if mark.kind is MarkKind.NUMBER else ""
            triples.append((shown, sign + mark.value, sign + mark.value.replace(".", comma)))
        else:
            triples.append((mark.value if mark else shown,) * 3)
    return [list(texts) for texts in zip(*triples, strict=True)]


def _keep_table_values(tab: Tab, rows: list[Row], grid: Cells, locale: str) -> None:
    """A column stays as it is shown, unless that would round a number or leave a date in doubt."""
    table = read_table(tab, Problems(), locale=locale)
    if not table.rows:
        return
    numbers = set(table.row_numbers)
    header, *body = (row for row in rows if row.number in numbers)
    marked = {index for row in body for index in row.marks}
    for index, (shown, stored, _) in enumerate(
        [texts[0] for texts in _spellings([header], index)] for index in range(len(header.cells))
    ):
        name = table.column(shown) or table.column(stored)
        if name and not table.column(shown):
            put(grid, header.number, index + 1, name)
        if not name or index not in marked:
            continue
        wanted = repr([row[name] for row in table.rows])
        spellings = _spellings(body, index)
        readings = [typed_column(texts, locale) for texts in spellings]
        faults = [(repr(values) != wanted, doubt is not None) for values, doubt in readings]
        for row, text in zip(body, spellings[faults.index(min(faults))], strict=True):
            if text:
                put(grid, row.number, index + 1, text)
