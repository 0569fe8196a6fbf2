"""Rows that are added below a row, so that each of its branches can have an examples cell."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from io import BytesIO

from openpyxl import load_workbook
from openpyxl.formatting.formatting import ConditionalFormattingList
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.constants import MAX_ROW

from autograms_sheet.authoring.saved_results import restore_results
from autograms_sheet.problems import Address
from autograms_sheet.sheets.cells import Book
from autograms_sheet.sheets.text import tidy, unescape_xml

# Until the copy is written, a new row has a number beyond any real one. So no row that is known by its
# number changes its name during a search.
_BEYOND = 1 << 40
# Text in quotes, and a table's columns, are matched only to be passed over.
_REFERENCE = re.compile(
    r"""
    "[^"]*" | \[[^]]*\](?![\w.]+!)
    | (?<![\w.$]) (?:(?P<tab>'(?:[^']|'')+' | (?:\[\d+\])?[\w.]+)!)?
      (?P<cells>\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)? | \$?\d+:\$?\d+) (?![\w.(!\[])
    | '(?:[^']|'')+'
    """,
    re.VERBOSE,
)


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

    def from_the_bottom(self) -> list[tuple[str, int, int]]:
        """Each tab and row of the author's, with how many go below it. In this order none moves the next."""
        places = Counter((tab, row) for tab, rows in self._under.items() for row in rows)
        return [(*place, number) for place, number in sorted(places.items(), reverse=True)]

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

    def moved(self, formula: str, tab: str) -> str:
        """A formula or a range on `tab`, as it must read to name the same cells in the copy."""

        def move(found: re.Match[str]) -> str:
            named = found["tab"].strip("'").replace("''", "'") if found["tab"] else tab
            own = next((each for each in self._under if each.casefold() == _name(named).casefold()), "")
            cells = re.sub(
                r"\d+", lambda row: str(min(self._number(own, int(row[0])), MAX_ROW)), found["cells"]
            )
            return found[0].removesuffix(found["cells"]) + cells

        return _REFERENCE.sub(lambda found: move(found) if found["cells"] else found[0], formula)

    def opened_workbook(self, original: bytes) -> bytes:
        """Does the same in a file. One that is left as it is no longer matches, and is copied as text."""
        try:
            workbook = load_workbook(BytesIO(original), rich_text=True)
        except Exception:  # openpyxl has no error of its own for a workbook that it cannot follow.
            return original
        for name in workbook.defined_names.values():
            name.value = self.moved(name.value, "")
        for sheet in workbook.worksheets:
            for row in sorted(self._under.get(_name(sheet.title), ()), reverse=True):
                sheet.insert_rows(row + 1)
            self._follow_cells(sheet)
        workbook.save(saved := BytesIO())
        return restore_results(original, saved.getvalue(), self.moved)

    def _follow_cells(self, sheet: Worksheet) -> None:
        """openpyxl moves the cells, but not what refers to them."""

        def follow(owner: object, *fields: str) -> None:
            for field in fields:
                if text := getattr(owner, field, None):
                    setattr(owner, field, self.moved(str(text), sheet.title))

        for cell in sheet._cells.values():
            if isinstance(cell.value, ArrayFormula):
                follow(cell.value, "text", "ref")
            elif cell.data_type == "f" and isinstance(cell.value, str):
                follow(cell, "value")
            follow(cell.hyperlink, "ref", "location")
        filters = [sheet.auto_filter, *(table.autoFilter for table in sheet.tables.values())]
        for each in (*sheet.data_validations.dataValidation, *sheet.tables.values(), *filters):
            follow(each, "sqref", "ref", "formula1", "formula2")
        for name in sheet.defined_names.values():
            follow(name, "value")
        formats, sheet.conditional_formatting = sheet.conditional_formatting, ConditionalFormattingList()
        for area in formats:
            for rule in area.rules:
                rule.formula = [self.moved(each, sheet.title) for each in rule.formula]
                sheet.conditional_formatting.add(self.moved(str(area.sqref), sheet.title), rule)
        number = partial(self._number, _name(sheet.title))
        for merged in sheet.merged_cells.ranges:
            merged.min_row, merged.max_row = number(merged.min_row), number(merged.max_row)
        for row in sorted(sheet.row_dimensions, reverse=True):
            sheet.row_dimensions[number(row)] = sheet.row_dimensions.pop(row)
            sheet.row_dimensions[number(row)].index = number(row)


def _name(title: str) -> str:
    return tidy(unescape_xml(title))
