"""A cell that starts with =, in a workbook. Excel's result stands, unless the formula is the agent's own."""

import re
from collections.abc import Mapping
from dataclasses import replace

from autograms_sheet.graph.actions import Takes, find_action
from autograms_sheet.graph.columns import column_named
from autograms_sheet.graph.edits import with_cells
from autograms_sheet.graph.headers import first_rows
from autograms_sheet.graph.parse.rows import find_flow_header
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.translate import quoted
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import parse_formula
from autograms_sheet.problems import Address, Problems, closest, column_letters, column_number, fold
from autograms_sheet.sheets.cells import Row, Tab
from autograms_sheet.sheets.stored import StoredCell

Cells = Mapping[tuple[int, int], StoredCell]

_PIECE = re.compile(
    r""""(?:[^"]|"")*"|'(?:[^']|'')*'|(?P<table>[\w.]+)(?=\[)|\[(?:[^\[\]]|\[[^\[\]]*\])*\]"""
    r"|(?P<prefix>_xlfn\.SINGLE(?=\()|_xl(?:fn|ws|pm|udf)\.|@)"
    r"|(?<![\w.$])(?P<cell>(?P<left>\$?[A-Za-z]{1,3})(?P<top>\$?\d{1,7}))(?![\w.(!\[])"
)
# Google Sheets keeps a formula that Excel could not open as text, beside its result.
_FROM_GOOGLE = re.compile(r'IFERROR\(__xludf\.DUMMYFUNCTION\("((?:[^"]|""|"&")*)"\),.*\)', re.DOTALL)
_CHANGING = frozenset({"TODAY", "NOW", "RAND", "RANDBETWEEN"})
# These hold names and notes, and nothing that the agent works out.
_NEVER_FORMULAS = ("name", "action", "save as", "notes", "examples", "interjection", "test", "user")


def _literal(value: object) -> str:
    return quoted(value) if isinstance(value, str) else '""' if value is None else f"{value!r}".upper()


class _Respeller:
    """Spells a stored formula as an author would in a row. `doubtful` are variables that are also cells."""

    def __init__(self, tab: Tab, cells: Cells, names: Names, header_row: int) -> None:
        assert tab.workbook
        self._cells, self._names, self._header_row = cells, names, header_row
        self._tabs = {fold(each.name): each.tab for each in tab.workbook.tables}
        self.doubtful: list[str] = []

    def _piece(self, piece: re.Match[str], shift: tuple[int, int]) -> str:
        if table := piece["table"]:
            is_renamed = fold(table) in self._tabs and not self._names.is_own(table)
            return self._tabs[fold(table)].replace(" ", "_") if is_renamed else table
        if not piece["cell"]:
            return "" if piece["prefix"] else piece[0]
        left, top = piece["left"], piece["top"]
        row = int(top.lstrip("$")) + (0 if "$" in top else shift[0])
        column = column_number(left.lstrip("$")) + (0 if "$" in left else shift[1])
        written = re.sub("[A-Za-z]+", column_letters(column), left) + re.sub(r"\d+", str(row), top)
        before, after = piece.string[: piece.start()][-1:], piece.string[piece.end() :][:1]
        if before in ("!", ":") or after == ":":
            return written
        value = self._cells.get((row, column), StoredCell(None)).value
        if (name := self._names.spelling(written)) not in self._names.variables:
            return _literal(value)
        self.doubtful += [name] if value is not None and row > self._header_row else []
        return name

    def text(self, cell: StoredCell) -> str:
        self.doubtful = []
        google = _FROM_GOOGLE.fullmatch(cell.formula)
        stored = google[1].replace('"&"', "").replace('""', '"') if google else cell.formula
        return "=" + _PIECE.sub(lambda piece: self._piece(piece, cell.shift), stored)


def _is_agents_own(text: str, cell: StoredCell, is_worked_out: bool, names: Names) -> bool:
    """`is_worked_out` says that the agent would work this cell out, were it written with no =."""
    has_failed = cell.is_error or cell.value in (None, "#NAME?")
    try:
        formula = parse_formula(text)
    except CellFault:
        return False
    if any(names.spelling(name) in names.variables for name in formula.names | formula.tables):
        return True
    if isinstance(cell.value, str) and not has_failed and not is_worked_out:
        return False
    is_misspelt = has_failed and any(closest(name, names.variables, 0.8) for name in formula.names)
    return is_misspelt or is_worked_out or bool(formula.functions & _CHANGING and has_failed)


def _says(action: str) -> bool:
    found = find_action(action)
    return found is not None and found.takes is Takes.TEXT


def _quoted_variable(formula: str, names: Names) -> str | None:
    texts = (piece[0][1:-1] for piece in _PIECE.finditer(formula) if piece[0].startswith('"'))
    return next(
        (text for text in texts if text.isidentifier() and names.spelling(text) in names.variables), None
    )


def formulas_below(tab: Tab) -> int | None:
    """The header row of a flow, Settings or Tests tab that has formulas."""
    header = find_flow_header(tab, Problems())
    needed = {"settings": "value", "tests": "expect"}.get(fold(tab.title), "")
    if not (header or needed) or not (tab.workbook and tab.workbook.has_formulas(tab.title)):
        return None
    if header:
        return header.row
    return next((row.number for row in first_rows(tab) if needed in map(fold, row.cells)), None)


def with_own_formulas(tab: Tab, header_row: int, names: Names, problems: Problems, *, is_xls: bool) -> Tab:
    """The tab, with each formula of the agent's own as text."""
    assert tab.workbook
    cells, rows = tab.workbook.cells(tab.title), {row.number: row for row in tab.rows()}
    headers = {at: column_named(text) or fold(text) for at, text in enumerate(rows[header_row].cells, 1)}
    actions = next((at for at, name in headers.items() if name == "action"), 0)
    respeller = _Respeller(tab, cells, names, header_row)
    # Once a row saves into a named cell, what Excel has stored for the other names is out of date.
    defined = [each.name for each in tab.workbook.names]
    results = dict.fromkeys(
        defined if any(names.spelling(name) in names.variables for name in defined) else ()
    )
    with_results = replace(names, variables={**results, **names.variables})
    for (number, column), cell in cells.items():
        header = headers.get(column, "notes")
        if not cell.formula or number <= header_row or header in _NEVER_FORMULAS:
            continue
        if is_xls and (name := _quoted_variable(cell.formula, names)):
            problems.error(
                "two-meanings",
                Address(tab.name, number, column),
                f'This formula has the text "{name}", which is how LibreOffice saves the variable {name} '
                "in an .xls file. Save the sheet as .xlsx or .ods, and check the formula. Or retype it with "
                "no = in front.",
            )
        action = fold(str(cells.get((number, actions), StoredCell(None)).value))
        # A rule may also be put together as text, as in ="guests > " & Limits!B2.
        is_rule = header in ("conditions", "only if", "valid if", "expect")
        is_worked_out = (header == "instruction" and action in ("set", "wait")) or (
            is_rule and (cell.is_error or not isinstance(cell.value, str | float))
        )
        text = respeller.text(cell)
        is_said = header in ("help", "invalid message") or (header == "instruction" and _says(action))
        if not _is_agents_own(text, cell, is_worked_out, with_results if is_said else names):
            continue
        for name in respeller.doubtful:
            fixed = re.sub(r"(\D+)", r"$\1$", name.upper())
            problems.error(
                "two-meanings",
                Address(tab.name, number, column),
                f"{name} is a variable, and also a cell of this tab. For the variable, leave out the = at "
                f"the start. For the cell, write {fixed}.",
            )
        rows[number] = with_cells(rows.get(number, Row(number, ())), {column: text})
        # What is stored must not be read again over later edits to the text.
        tab = replace(tab, rows=lambda: map(rows.__getitem__, sorted(rows)), workbook=None)
    return tab
