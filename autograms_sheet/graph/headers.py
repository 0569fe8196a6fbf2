"""Finds a tab's header row, below any title rows, and which column is where."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.translations import split_header
from autograms_sheet.problems import Address, Problems, closest, column_letters, fold
from autograms_sheet.sheets.cells import MarkKind, Row, Tab
from autograms_sheet.sheets.text import ERROR_TEXTS

T = TypeVar("T")

_TITLE_ROWS = 50
_NEARLY = 0.8


@dataclass(frozen=True)
class Header:
    """`columns` counts from 1. `others` are the author's own columns."""

    tab: Tab
    row: int
    columns: Mapping[str, int]
    others: Collection[int]

    def address(self, row: int, column: str) -> Address:
        return Address(self.tab.name, row, self.columns.get(column) or min(self.columns.values()))

    def rows(self, problems: Problems) -> Iterator[tuple[Row, dict[str, str]]]:
        """Each row below the header, with the text of its known columns. Blank cells are left out."""
        name_at = {column - 1: name for name, column in self.columns.items()}
        accounted_for = {column - 1 for column in self.others}
        for row in self.tab.rows():
            if row.number <= self.row:
                continue
            cells = {}
            for index, text in enumerate(row.cells):
                if text and index in name_at:
                    cells[name_at[index]] = text
                elif text and index not in accounted_for:
                    accounted_for.add(index)
                    problems.warning(
                        "no-header",
                        Address(self.tab.name, row.number, index + 1),
                        f"Column {column_letters(index + 1)} has text but no header, so it is ignored. "
                        "Give it a header, or move the text. In a CSV file, a cell with a comma needs quotes "
                        "around it.",
                    )
            yield row, cells

    def records(self, key: str, problems: Problems) -> Iterator["Record"]:
        """The rows that can be read, and are not switched off by a # in the column `key`."""
        for row, cells in self.rows(problems):
            name = cells.get(key, "")
            is_off = name.startswith("#") and name not in ERROR_TEXTS
            if not is_off and not self.report_broken_cells(row, cells, problems):
                yield Record(self, row.number, cells)

    def report_broken_cells(self, row: Row, cells: dict[str, str], problems: Problems) -> bool:
        """Reports Excel errors and formulas with no value, and takes them out of `cells`."""
        found = False
        for name, column in self.columns.items():
            mark = row.marks.get(column - 1)
            if name == "notes" or not mark or mark.kind not in (MarkKind.ERROR, MarkKind.NO_VALUE):
                continue
            found, address, shown = True, self.address(row.number, name), cells.pop(name, "")
            if mark.kind is MarkKind.ERROR:
                problems.error(
                    "excel-error",
                    address,
                    f"This cell shows the spreadsheet error {shown or mark.value}. Correct its formula. "
                    "If it is meant as text that starts with =, + or -, type an apostrophe (') before it.",
                )
            else:
                problems.error(
                    "formula-no-value",
                    address,
                    f"The formula {mark.value} has no saved result. Open the file in Excel or LibreOffice "
                    "and save it again. If it is meant as text, type an apostrophe (') before it.",
                )
        return found


@dataclass(slots=True)
class Record:
    """A row below a header. `cells` holds its text by column name, blanks left out."""

    header: Header
    number: int
    cells: dict[str, str]

    def address(self, column: str) -> Address:
        return self.header.address(self.number, column)

    def read(
        self, column: str, parse: Callable[[str], T], problems: Problems, code: str = "bad-value"
    ) -> T | None:
        """None if the cell is blank, or faulty and reported. `code` is for a ValueError."""
        try:
            return parse(self.cells[column]) if column in self.cells else None
        except CellFault as fault:
            problems.error(fault.code, self.address(column), fault.message)
        except ValueError as error:
            problems.error(code, self.address(column), str(error))
        return None


def first_rows(tab: Tab) -> list[Row]:
    return list(islice(tab.rows(), _TITLE_ROWS))


def find_header_row(rows: list[Row], known: Mapping[str, str], needed: set[str]) -> Row | None:
    return next((row for row in rows if needed <= {known.get(fold(text)) for text in row.cells}), None)


def nearly_known(text: str, known: Mapping[str, str]) -> str | None:
    match = closest(text, known, _NEARLY) if 0 < len(text) < 40 else None
    return known[match] if match else None


def _is_translation(header: str, known: Mapping[str, str]) -> bool:
    column, language = split_header(header)
    return bool(language) and fold(column) in known


def read_header(tab: Tab, row: Row, known: Mapping[str, str], problems: Problems) -> Header:
    """`known` maps each accepted spelling, folded, to the column's name."""
    columns: dict[str, int] = {}
    others = []
    for column, text in enumerate(row.cells, start=1):
        name, address = known.get(fold(text)), Address(tab.name, row.number, column)
        if name and name not in columns:
            columns[name] = column
        elif text:
            others.append(column)
            if name and name != "notes":
                first = Address(tab.name, row.number, columns[name]).cell
                problems.error(
                    "duplicate-header",
                    address,
                    f'There are two "{name}" columns, at {first} and {address.cell}. Rename or remove one.',
                )
            elif not name and not _is_translation(text, known) and (meant := nearly_known(text, known)):
                problems.warning(
                    "unknown-header",
                    address,
                    f'The column "{text}" is ignored. Did you mean "{meant}"? If so, rename it.',
                )
    return Header(tab, row.number, columns, others)
