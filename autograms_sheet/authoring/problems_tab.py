"""The Problems tab of an annotated copy."""

from collections.abc import Mapping, Sequence

from openpyxl.worksheet.hyperlink import Hyperlink
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.layout import Page, font
from autograms_sheet.problems import Problem
from autograms_sheet.sheets.cells import Tab

# Marks are recognised by these colours and this header in copies that people already have.
COLOURS = {"error": "FFFFC6CD", "warning": "FFFFEA9B"}
_HEADER = ["severity", "cell", "problem and fix", "problem code"]
LONGEST_MESSAGE = 2000


def is_problems_tab(tab: Tab) -> bool:
    return next((list(row.cells[: len(_HEADER)]) for row in tab.rows()), []) == _HEADER


def fill_problems(sheet: Worksheet, problems: Sequence[Problem], titles: Mapping[str, str]) -> None:
    """`titles` gives each tab's title in this workbook. Tabs of an imported sheet have none, and no link."""
    rows = [[p.severity, str(p.address or ""), p.message[:LONGEST_MESSAGE], p.code] for p in problems]
    page = Page(sheet, [_HEADER, *(rows or [["", "", "No problems were found."]])], 1, {2: 30, 3: 100})
    page.write_top()
    for number, row in page.body():
        for column, text in enumerate(row, start=1):
            page.write(number, column, text, fill=COLOURS.get(text, "") if column == 1 else "")
    for number, problem in enumerate(problems, start=2):
        if problem.address and problem.address.tab in titles:
            cell, title = sheet[f"B{number}"], titles[problem.address.tab].replace("'", "''")
            cell.hyperlink = Hyperlink(cell.coordinate, location=f"'{title}'!{problem.address.cell}")
            cell.font = font(colour="FF0563C1", link=True)
    page.fit_heights()
