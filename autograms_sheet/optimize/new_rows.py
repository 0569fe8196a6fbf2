"""Rows that are added below a row, so that each of its branches can have an examples cell."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from openpyxl import load_workbook
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.constants import MAX_ROW

from autograms_sheet.problems import Address
from autograms_sheet.sheets.cells import Book
from autograms_sheet.sheets.text import tidy, unescape_xml

# Until the copy is written, a new row has a number beyond any real one. So no row that is known by its
# number changes its name during a search.
_BEYOND = 1 << 40


def below(row: int, distance: int) -> int:
    return row + distance * _BEYOND


def reading_order(row: int) -> tuple[int, int]:
    """The author's row, and how far below it this one is added."""
    return row % _BEYOND, row // _BEYOND


class NewRows:
    """The rows that some changed cells call for."""

    def __init__(self, cells: Iterable[Address]) -> None:
        self._under: dict[str, list[int]] = {}
        for tab, row in {(at.tab, at.row) for at in cells if at.row >= _BEYOND}:
            self._under.setdefault(tab, []).append(reading_order(row)[0])

    def __len__(self) -> int:
        return sum(map(len, self._under.values()))

    def _number(self, tab: str, row: int) -> int:
        own, distance = reading_order(row)
        return own + distance + sum(each < own for each in self._under.get(tab, ()))

    def in_copy(self, address: Address) -> Address:
        return address._replace(row=self._number(address.tab, address.row))

    def opened(self, book: Book) -> Book:
        """The book with a blank row for each new one."""
        tabs = list(book.tabs)
        for index, tab in enumerate(tabs):
            if tab.name in self._under:
                rows = [row._replace(number=self._number(tab.name, row.number)) for row in tab.rows()]
                tabs[index] = replace(tab, rows=rows.__iter__)
        return replace(book, tabs=tabs)

    def open_workbook(self, file: Path) -> None:
        """Does the same in a file. One that is left as it is no longer matches, and is copied as text."""
        try:
            workbook = load_workbook(file, rich_text=True)
        except Exception:  # openpyxl has no error of its own for a workbook that it cannot follow.
            return
        # A formula would go on pointing at the rows' old places.
        if any(cell.data_type == "f" for sheet in workbook.worksheets for cell in sheet._cells.values()):
            return
        for sheet in workbook.worksheets:
            for row in sorted(self._under.get(tidy(unescape_xml(sheet.title)), ()), reverse=True):
                _insert_below(sheet, row)
        workbook.save(file)


def _insert_below(sheet: Worksheet, row: int) -> None:
    """openpyxl moves the cells, but not what refers to them."""
    sheet.insert_rows(row + 1)
    for number in sorted((each for each in sheet.row_dimensions if each > row), reverse=True):
        sheet.row_dimensions[number + 1] = sheet.row_dimensions.pop(number)
        sheet.row_dimensions[number + 1].index = number + 1
    for cell in sheet._cells.values():
        if cell.hyperlink:
            cell.hyperlink.ref = cell.coordinate
    checked = (area for each in sheet.data_validations.dataValidation for area in each.sqref.ranges)
    for area in (*sheet.merged_cells.ranges, *checked):
        if row < area.max_row < MAX_ROW:
            area.min_row, area.max_row = area.min_row + (area.min_row > row), area.max_row + 1
