"""Writes tabs of text as a workbook that is pleasant to edit in Excel and Google Sheets."""

import io
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.help_tab import fill_help, is_help_tab
from autograms_sheet.authoring.layout import GREY, Page
from autograms_sheet.graph.actions import SPELLINGS
from autograms_sheet.graph.columns import HINTS
from autograms_sheet.graph.headers import Header
from autograms_sheet.graph.parse.rows import find_flow_header
from autograms_sheet.graph.settings import SETTINGS
from autograms_sheet.language.types import TYPE_NAMES, TYPE_OPENINGS
from autograms_sheet.problems import Problems, column_letters, fold
from autograms_sheet.sheets import stored
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.limits import LAST_ROW, refusal
from autograms_sheet.sheets.write import (
    Grid,
    blank_workbook,
    legal_tab_names,
    replace_files,
    save_workbook,
    set_text,
    write_tabs,
)
from autograms_sheet.sheets.xlsx.graft import graft
from autograms_sheet.sheets.xlsx.package import Package
from autograms_sheet.sheets.xlsx.stored import StoredXlsx

_BAND = "FFEEF3FB"
_SPARE_ROWS = 500
# Excel calls a workbook corrupt if a drop-down's list or a hint is longer.
_LONGEST_LIST = _LONGEST_HINT = 255
_FLOW_WIDTHS = {
    "instruction": 48,
    "transitions": 20,
    "conditions": 30,
    "examples": 30,
    "help": 34,
    "invalid message": 34,
    "notes": 42,
}
_OTHER_FLOW_WIDTH = 22
_LEGACY_HINT = "A column from AutoGRAMS 0.1. It works as it did there."
_TAB_HINTS = {
    "settings": {
        "setting": "Pick a setting from the list.",
        "value": "What to set it to. A blank leaves the default.",
    },
    "tests": {
        "test": "A name for this conversation. Leave it blank to continue the one above.",
        "user": "What the user says. Leave it blank on a test's first row to check the opening message.",
        "expect node": "The name of a row that this turn must pass through.",
        "expect reply": "Text that the reply must contain.",
        "expect": "A rule that must be true after this turn, such as guests = 4.",
    },
}


def write_sheet(
    tabs: Mapping[str, Grid], path: Path, *, hidden: Collection[str] = (), kept: Sequence[Tab] = ()
) -> None:
    """Writes a styled .xlsx with a Help tab, or else plain CSV as `write_tabs` does.

    Every cell keeps its address. A file already at `path` is replaced. With `kept`, it is a copy of
    the workbook that those tabs are in, where they stay as they are.
    """
    tabs = {name: grid for name, grid in tabs.items() if not is_help_tab(Tab.of(name, grid[:1]))}
    if kept and isinstance(source := kept[0].workbook, StoredXlsx):
        if path.suffix.lower() != ".xlsx":
            raise refusal("cannot-write", "Only an .xlsx workbook can hold this agent's calculator.")
        replace_files({path: workbook_with(source.package, tabs, [tab.name for tab in kept])})
    elif path.suffix.lower() == ".xlsx" and tabs:
        save_workbook(styled_workbook(tabs, hidden), path)
    else:
        write_tabs(tabs, path)


def workbook_with(
    original: Package,
    tabs: Mapping[str, Grid],
    kept: Collection[str],
    names: Iterable[stored.DefinedName] = (),
) -> bytes:
    """A copy of a workbook with these tabs and Help written afresh. Those in `kept` stay as they are."""
    workbook, buffer = styled_workbook({**tabs, **dict.fromkeys(kept, ())}), io.BytesIO()
    workbook.save(buffer)
    return graft(original, buffer.getvalue(), set(workbook.sheetnames) - set(kept), names)


def styled_workbook(tabs: Mapping[str, Grid], hidden: Collection[str] = ()) -> Workbook:
    """One worksheet for each tab, in order, and then Help."""
    workbook = blank_workbook(tabs)
    sheets = workbook.worksheets
    help_sheet = workbook.create_sheet(legal_tab_names([*workbook.sheetnames, "Help"])[-1])
    fill_help(help_sheet)
    for sheet, (name, grid) in zip(sheets, tabs.items(), strict=True):
        if header := find_flow_header(Tab.of(name, grid), Problems()):
            _fill_flow(sheet, grid, header, help_sheet)
        else:
            _fill_table(sheet, grid, help_sheet)
        if name in hidden and sheet is not sheets[0]:
            sheet.sheet_state = "hidden"
    return workbook


def _add_hint(page: Page, column: int, title: str, hint: str) -> None:
    """Shown when the header is selected. A comment would be in the way of the author's own."""
    note = DataValidation(showInputMessage=True, promptTitle=title[:32], prompt=hint[:_LONGEST_HINT])
    note.add(f"{column_letters(column)}{page.header}")
    page.sheet.add_data_validation(note)


def _list_source(name: str, options: list[str], lists: Worksheet) -> str:
    """The options themselves, or where they are too long for that, a hidden column that holds them."""
    if len(quoted := '"' + ",".join(options) + '"') <= _LONGEST_LIST:
        return quoted
    workbook = lists.parent
    assert isinstance(workbook, Workbook)
    if name not in workbook.defined_names:
        letters = column_letters(lists.max_column + 1)
        for row, option in enumerate(options, start=2):
            set_text(lists[f"{letters}{row}"], option)
        lists.column_dimensions[letters].hidden = True
        cells = f"'{lists.title}'!${letters}$2:${letters}${len(options) + 1}"
        workbook.defined_names[name] = DefinedName(name, attr_text=cells)
    return name


def _add_drop_down(page: Page, column: int, name: str, options: Iterable[str], lists: Worksheet) -> None:
    """Other text may still be typed, such as "one of: tea, coffee": `validate` judges it."""
    source = _list_source(f"{name}_list", list(options), lists)
    choices = DataValidation(type="list", formula1=source, allow_blank=True, showErrorMessage=False)
    letters, last = column_letters(column), min(len(page.grid) + _SPARE_ROWS, LAST_ROW)
    choices.add(f"{letters}{page.header + 1}:{letters}{last}")
    page.sheet.add_data_validation(choices)


def _fill_flow(sheet: Worksheet, grid: Grid, header: Header, lists: Worksheet) -> None:
    columns = header.columns
    widest = {column: _FLOW_WIDTHS.get(name, _OTHER_FLOW_WIDTH) for name, column in columns.items()}
    page = Page(sheet, grid, header.row, widest)
    page.write_top(frozen_columns=int(columns.get("name") == 1))
    name_column, notes_column = columns.get("name", columns["action"]), columns.get("notes")
    steps = 0
    for number, row in page.body():
        cells = page.padded(row)
        # A step and its branch rows share one band of colour.
        is_step = bool(cells[name_column - 1] or cells[columns["action"] - 1])
        steps += is_step
        for column, text in enumerate(cells, start=1):
            page.write(
                number,
                column,
                text,
                bold=column == columns.get("name"),
                colour=GREY if column == notes_column else "FF000000",
                fill="FFFFFFFF" if steps % 2 else _BAND,
                line_above=is_step,
            )
    page.fit_heights()
    for name, column in columns.items():
        _add_hint(page, column, name, HINTS.get(name, _LEGACY_HINT))
    _add_drop_down(page, columns["action"], "action", SPELLINGS, lists)
    if "type" in columns:
        _add_drop_down(page, columns["type"], "type", [*TYPE_NAMES, *TYPE_OPENINGS], lists)
    if "optional" in columns:
        _add_drop_down(page, columns["optional"], "optional", ["yes", "no"], lists)


def _fill_table(sheet: Worksheet, grid: Grid, lists: Worksheet) -> None:
    filled = [sum(map(bool, row)) for row in grid[:20]]
    header = next((n for n, count in enumerate(filled, 1) if count and count * 2 > max(filled)), 0)
    page = Page(sheet, grid, header)
    page.write_top()
    headings = [fold(text) for text in page.padded(grid[header - 1] if header else [])]
    hints = _TAB_HINTS.get(fold(sheet.title), {})
    for number, row in page.body():
        starts_test = "test" in hints and bool(row[0])
        for column, text in enumerate(page.padded(row), start=1):
            if text or starts_test:
                colour = GREY if headings[column - 1] == "notes" else "FF000000"
                page.write(number, column, text, colour=colour, line_above=starts_test, as_number=True)
    page.fit_heights()
    for column, heading in enumerate(headings, start=1):
        if heading in hints:
            _add_hint(page, column, heading, hints[heading])
        if heading == "setting" and heading in hints:
            _add_drop_down(page, column, "setting", SETTINGS, lists)
