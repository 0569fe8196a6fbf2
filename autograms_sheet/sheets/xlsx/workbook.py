"""Workbooks to rows.

The XML is read directly. openpyxl needs one pass for values and another for formulas, has no merged cells
when it streams, cannot open Strict workbooks, and takes longer to import than a small sheet takes to check.
"""

import re
from collections.abc import Iterator
from functools import cache, partial
from threading import Lock
from typing import NamedTuple
from xml.etree.ElementTree import Element

from autograms_sheet.problems import column_number
from autograms_sheet.sheets.cells import Mark, MarkKind, Row, Tab
from autograms_sheet.sheets.limits import LAST_COLUMN, LAST_ROW, not_a_workbook, within_limits
from autograms_sheet.sheets.text import ERROR_TEXTS, tidy, unescape_xml
from autograms_sheet.sheets.xlsx.formats import BUILT_IN_FORMATS, show_iso_date, show_number, show_text
from autograms_sheet.sheets.xlsx.package import Package, children, local_name
from autograms_sheet.sheets.xlsx.stored import StoredXlsx

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']\s*(?:/>|><)""")
_TOTAL = re.compile(
    r"\+?(?:SUM\(|SUBTOTAL\(\d+, ?|(?:_xlfn\.)?AGGREGATE\(\d+, ?\d, ?)\$?([A-Z]{1,3})\$?\d+:\$?\1\$?(\d+)\)",
    re.IGNORECASE,
)
_TRUE = ("1", "true")


class _Merge(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int


def read_workbook(data: bytes, name: str) -> list[Tab]:
    """The tabs that hold cells. Hidden ones come last, so that none is taken for the first."""
    package = Package(data, name)
    main = package.main_part()
    if not main.endswith(".xml") or local_name(root := package.tree(main)) != "workbook":
        raise not_a_workbook(name)
    reader = _Reader(package, root, dict(package.links(main).values()))
    stored, tabs = StoredXlsx(package, root, reader.formats, reader.from_1904), []
    for sheet, part in package.worksheets():
        title = tidy(unescape_xml(sheet.get("name", "")))
        is_hidden = sheet.get("state", "visible") != "visible"
        tabs.append(Tab(title, partial(reader.rows, title, part), is_hidden, stored))
    return sorted(tabs, key=lambda tab: tab.hidden)


@cache
def _column_index(letters: str) -> int:
    number = column_number(letters)
    if not letters.isalpha() or not 0 < number <= LAST_COLUMN:
        raise ValueError(letters)
    return number - 1


def _text_of(string: Element) -> str:
    """Plain or rich text, without the phonetic hints that Japanese Excel stores beside it."""
    if len(string) == 1 and string[0].tag.endswith("}t"):
        return tidy(unescape_xml(string[0].text or ""))
    pieces = children(string, "t") + children(string, "r", "t")
    return tidy(unescape_xml("".join(piece.text or "" for piece in pieces)))


class _Reader:
    def __init__(self, package: Package, workbook: Element, parts: dict[str, str]) -> None:
        self._package = package
        self.from_1904 = any(each.get("date1904") in _TRUE for each in children(workbook, "workbookPr"))
        self._never_calculated = any(e.get("fullCalcOnLoad") in _TRUE for e in children(workbook, "calcPr"))
        self.formats = self._read_formats(parts.get("styles", ""))
        self._strings: list[str] = []
        self._unread_strings = package.stream(parts.get("sharedStrings", ""))
        self._strings_lock = Lock()
        self._merges: dict[str, list[_Merge]] = {}

    def _read_formats(self, part: str) -> dict[str, str]:
        """The number format of each cell style."""
        if part not in self._package:
            return {}
        styles = self._package.tree(part)
        codes = BUILT_IN_FORMATS | {
            each.get("numFmtId", ""): each.get("formatCode", "")
            for each in children(styles, "numFmts", "numFmt")
        }
        return {
            str(index): codes.get(style.get("numFmtId", ""), "General")
            for index, style in enumerate(children(styles, "cellXfs", "xf"))
        }

    def _shared_string(self, index: int) -> str:
        if index >= len(self._strings):
            with self._strings_lock:
                while (
                    index >= len(self._strings) and (string := next(self._unread_strings, None)) is not None
                ):
                    self._strings.append(_text_of(string))
        return self._strings[index]

    def _merges_in(self, part: str) -> list[_Merge]:
        """Merges are listed after the last row. Searching the bytes finds them without parsing the rows."""
        if part not in self._merges:
            found: set[_Merge] = set()
            window = b""
            for chunk in self._package.chunks(part):
                window = window[-100:] + chunk
                for left, top, right, bottom in _MERGE.findall(window):
                    found.add(
                        _Merge(int(top), int(bottom), *(_column_index(c.decode()) for c in (left, right)))
                    )
            self._merges[part] = sorted(found, reverse=True)
        return self._merges[part]

    def _totals_rows(self, part: str) -> set[int]:
        """Those of the tab's Excel tables."""
        links = self._package.links(part).values()
        tables = (
            self._package.tree(path) for kind, path in links if kind == "table" and path in self._package
        )
        ends = (each.get("ref", "") for each in tables if each.get("totalsRowCount", "0") != "0")
        return {int(re.sub(r".*\D", "", end)) for end in ends}

    def rows(self, tab: str, part: str) -> Iterator[Row]:
        try:
            yield from within_limits(tab, self._rows(part))
        except (ValueError, IndexError):
            raise self._package.damaged() from None

    def _rows(self, part: str) -> Iterator[Row]:
        ahead = list(self._merges_in(part))
        merged: dict[_Merge, str] = {}
        number, totals = 0, self._totals_rows(part)
        for count, row in enumerate(self._package.stream(part, "sheetData"), start=1):
            if count > LAST_ROW:
                raise self._package.damaged()
            number = int(row.get("r") or number + 1)
            cells, marks = self._cells(row)
            if not cells:
                continue
            while ahead and ahead[-1].top <= number:
                merge = ahead.pop()
                merged[merge] = cells[merge.left] if merge.top == number and merge.left < len(cells) else ""
            if merged:
                merged = {merge: text for merge, text in merged.items() if merge.bottom >= number}
                if not _apply_merges(merged, number, cells, marks):
                    continue
            yield Row(number, cells, marks, number in totals or _adds_up_its_column(row, number))

    def _cells(self, row: Element) -> tuple[list[str], dict[int, Mark]]:
        cells: list[str] = []
        marks: dict[int, Mark] = {}
        column = -1
        for cell in row:
            reference = cell.get("r")
            column = _column_index(reference.rstrip("0123456789")) if reference else column + 1
            if not len(cell):
                continue
            text, mark = self._cell(cell)
            if mark:
                marks[column] = mark
            elif not text:
                continue
            if column == len(cells):
                cells.append(text)
            else:
                cells.extend([""] * (column + 1 - len(cells)))
                cells[column] = text
        return cells, marks

    def _cell(self, cell: Element) -> tuple[str, Mark | None]:
        kind = cell.get("t", "n")
        code = self.formats.get(cell.get("s", "0"), "General")
        stored = formula = None
        for child in cell:
            if child.tag.endswith("}v"):
                stored = child.text or ""
            elif child.tag.endswith("}f"):
                formula = child.text or ""
            elif child.tag.endswith("}is"):
                return _text_cell(_text_of(child), code)
        if formula is not None:
            # Programs that cannot calculate store nothing, or a zero and a request to calculate on opening.
            placeholder = self._never_calculated and kind == "n" and stored == "0"
            if stored is None or (not stored and kind != "str") or placeholder:
                return "", Mark(MarkKind.NO_VALUE, f"={formula}")
        if not stored:
            return "", None
        if kind == "s":
            return _text_cell(self._shared_string(int(stored)), code)
        if kind == "n":
            return show_number(stored, code, self.from_1904)
        if kind == "d":
            return show_iso_date(stored, code)
        if kind == "b":
            return "TRUE" if stored in _TRUE else "FALSE", None
        if kind == "e":
            return stored, Mark(MarkKind.ERROR, stored)
        return _text_cell(tidy(unescape_xml(stored)), code)


def _adds_up_its_column(row: Element, number: int) -> bool:
    for cell in row:
        if len(cell) > 1 and (total := _TOTAL.fullmatch(cell[0].text or "")):
            column = cell.get("r", "").rstrip("0123456789")
            if total[1].upper() == column and int(total[2]) < number:
                return True
    return False


def _text_cell(text: str, code: str) -> tuple[str, Mark | None]:
    if text in ERROR_TEXTS:
        # An error that was pasted as text is as much a mistake as a live one.
        return text, Mark(MarkKind.ERROR, text)
    return text if code in ("General", "@") else show_text(text, code), None


def _apply_merges(merged: dict[_Merge, str], number: int, cells: list[str], marks: dict[int, Mark]) -> bool:
    """Blanks what the merges cover, which LibreOffice keeps unseen. False if nothing is left to show."""
    for merge in merged:
        for column in range(merge.left + (merge.top == number), min(merge.right + 1, len(cells))):
            cells[column] = ""
            marks.pop(column, None)
    if not marks and not any(cells):
        return False
    for merge, text in merged.items():
        if merge.top < number and text:
            cells.extend([""] * (merge.left + 1 - len(cells)))
            marks[merge.left] = Mark(MarkKind.MERGED, text)
    return True
