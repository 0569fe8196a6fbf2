"""Gives the author the changes: in a marked copy of their workbook, or as cells to paste."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.copies import Markup, Remark, marked_copy
from autograms_sheet.authoring.layout import NAVY, font, make_room, solid
from autograms_sheet.graph.build import build_graph
from autograms_sheet.optimize.report import CHANGED
from autograms_sheet.problems import Address, counted, fold
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.read import workbook_bytes
from autograms_sheet.sheets.write import set_text
from autograms_sheet.teaching.changes import Changes

_COLUMN_WIDTH = 40
# A spreadsheet reads what is pasted as if it were typed, so anything else might be a formula or a date.
_SURELY_TEXT = re.compile(r"(?!(?:true|false)\Z)[^\W\d_]\D*", re.IGNORECASE)


class Step(NamedTuple):
    """`shown` is the cells as they will read. `pasted` is the same for the clipboard."""

    instruction: str
    shown: list[list[str]] = []  # noqa: RUF012
    pasted: str = ""


def _fill_tests(cells: Mapping[Address, str], sheet: Worksheet, _titles: Mapping[str, str]) -> None:
    for address, text in cells.items():
        set_text(cell := sheet[address.cell], text)
        sheet.column_dimensions[cell.column_letter].width = _COLUMN_WIDTH
        make_room(sheet, cell)
        if address.row == 1:
            cell.font, cell.fill = font(bold=True, colour="FFFFFFFF"), solid(NAVY)
    sheet.freeze_panes = "A2"


def workbook_with(changes: Changes, source: str) -> tuple[bytes, list[str]]:
    """The copy, and notes on anything that it lacks."""
    graph, adds_tab = changes.graph, changes.adds_tests_tab

    def is_blank_tests_tab(tab: Tab) -> bool:
        return adds_tab and fold(tab.name) == "tests"

    remarks = [
        *(
            Remark(at, CHANGED, f"It was:\n{old}" if old else "It was empty.")
            for at, old in changes.was.items()
        ),
        *(Remark(at, CHANGED, "Added for a lesson.") for at in changes.tests if at.row > 1),
    ]
    fill_tests = partial(_fill_tests, changes.tests)
    markup = Markup("[autograms-sheet lessons]", (CHANGED,), remarks, "", fill_tests, is_blank_tests_tab)
    markup = replace(
        markup, tab="Tests" * adds_tab, new_text=changes.flow | ({} if adds_tab else changes.tests)
    )
    original = workbook_bytes(source)
    if changes.new_rows:
        graph = build_graph(changes.new_rows.opened(graph.book), graph.host)[0]
        original = original and changes.new_rows.opened_workbook(original)
    return marked_copy(source, original, graph, markup)


def _paste(corner: Address, grid: list[list[str]]) -> Step:
    guarded = [[t if not t or _SURELY_TEXT.fullmatch(t) else f"'{t}" for t in row] for row in grid]
    csv.writer(pasted := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(guarded)
    return Step(f"Paste into {corner}.", grid, pasted.getvalue().removesuffix("\n"))


def steps_to_paste(changes: Changes) -> list[Step]:
    """To be followed in order, since new rows move the cells below them."""
    steps = [
        Step(f"On the tab {tab}, insert {counted(number, 'row')} below row {row}.")
        for tab, row, number in changes.new_rows.from_the_bottom()
    ]
    steps += [_paste(at, [[text]]) if text else Step(f"Clear {at}.") for at, text in changes.flow.items()]
    if not (tests := changes.tests):
        return steps
    if changes.adds_tests_tab:
        steps.append(Step("Add a tab named Tests, unless there is an empty one."))
    else:
        top = min(at.row for at, text in tests.items() if text.startswith("lesson: "))
        steps += [_paste(at, [[text]]) for at, text in tests.items() if at.row < top]
        tests = {at: text for at, text in tests.items() if at.row >= top}
    first, last = min(tests), max(tests)
    columns = range(1, max(at.column for at in tests) + 1)
    grid = [
        [tests.get(Address(first.tab, row, column), "") for column in columns]
        for row in range(first.row, last.row + 1)
    ]
    return [*steps, _paste(first._replace(column=1), grid)]
