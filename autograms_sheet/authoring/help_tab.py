"""The Help tab of a written workbook."""

from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.layout import NAVY, Page
from autograms_sheet.graph.actions import ACTIONS
from autograms_sheet.language.types import TYPE_NAMES
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.util.resources import render_template

# This is how the tab is recognised in workbooks that people already have, so it must not change.
_HEADER = ["Help", "How to write an agent. The agent does not read this tab."]


def is_help_tab(tab: Tab) -> bool:
    return next((list(row.cells) for row in tab.rows()), []) == _HEADER


def fill_help(sheet: Worksheet) -> None:
    text = render_template("workbook_help.txt", actions=ACTIONS.values(), types=TYPE_NAMES)
    page = Page(sheet, [_HEADER, *(line.split(" | ") for line in text.splitlines())], 1, {2: 105})
    page.write_top()
    for number, row in page.body():
        for column, cell in enumerate(page.padded(row), start=1):
            if len(row) == 1:
                page.write(number, column, cell, bold=True, colour=NAVY, fill="FFDDE5F3")
            else:
                page.write(number, column, cell, bold=column == 1)
    page.fit_heights()
    sheet.sheet_view.showGridLines = False
