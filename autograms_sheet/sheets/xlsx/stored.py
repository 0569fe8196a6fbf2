"""Reads the formulas, defined names and Excel tables of an .xlsx workbook."""

import re
from collections.abc import Mapping
from datetime import datetime, time
from functools import cached_property
from xml.etree.ElementTree import Element

from autograms_sheet.problems import column_number
from autograms_sheet.sheets.limits import LAST_ROW
from autograms_sheet.sheets.stored import Box, DefinedName, ExcelTable, StoredCell
from autograms_sheet.sheets.text import tidy, unescape_xml
from autograms_sheet.sheets.xlsx.dates import serial_of
from autograms_sheet.sheets.xlsx.formats import show_number
from autograms_sheet.sheets.xlsx.package import Package, children

_CORNER = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)")
_FORMULA = re.compile(rb"[<:]f[\s>]")
_DAYS_TO_1904 = 1462


def box_of(reference: str) -> Box:
    corners = [(int(row), column_number(letters)) for letters, row in _CORNER.findall(reference)]
    return Box(*corners[0], *corners[-1])


def _text_of(string: Element) -> str:
    pieces = children(string, "t") + children(string, "r", "t")
    return unescape_xml("".join(piece.text or "" for piece in pieces))


class StoredXlsx:
    """Nothing is read until it is asked for. `formats` has the number format of each cell style."""

    def __init__(self, package: Package, root: Element, formats: Mapping[str, str], from_1904: bool) -> None:
        self.package, self._root, self._formats, self._from_1904 = package, root, formats, from_1904

    @cached_property
    def _parts(self) -> dict[str, str]:
        return {title_of(sheet): part for sheet, part in self.package.worksheets()}

    @cached_property
    def _strings(self) -> list[str]:
        part = dict(self.package.links(self.package.main_part()).values()).get("sharedStrings", "")
        return [_text_of(string) for string in self.package.stream(part)]

    @cached_property
    def names(self) -> list[DefinedName]:
        tabs = {str(at): title_of(sheet) for at, sheet in enumerate(children(self._root, "sheets", "sheet"))}
        return [
            DefinedName(name, each.text or "", tabs.get(each.get("localSheetId", ""), ""))
            for each in children(self._root, "definedNames", "definedName")
            if not (name := each.get("name", "_xl")).startswith("_xl")
        ]

    @cached_property
    def tables(self) -> list[ExcelTable]:
        try:
            return [
                _table(tab, self.package.tree(path))
                for tab, part in self._parts.items()
                for kind, path in self.package.links(part).values()
                if kind == "table"
            ]
        except (ValueError, IndexError):
            raise self.package.damaged() from None

    def has_formulas(self, tab: str) -> bool:
        """Searching the bytes is far quicker than parsing them."""
        window = b""
        chunks = self.package.chunks(self._parts[tab]) if tab in self._parts else ()
        return any(_FORMULA.search(window := window[-20:] + chunk) for chunk in chunks)

    def cells(self, tab: str) -> dict[tuple[int, int], StoredCell]:
        cells: dict[tuple[int, int], StoredCell] = {}
        shared: dict[str, tuple[str, int, int]] = {}
        row = 0
        try:
            for count, line in enumerate(self.package.stream(self._parts[tab], "sheetData")):
                row, column = int(line.get("r") or row + 1), 0
                if max(count, row) > LAST_ROW:
                    raise ValueError(row)
                for cell in line:
                    column = column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                    found = self._value(cell)
                    for formula in children(cell, "f"):
                        found = _with_formula(found, formula, row, column, shared, "cm" in cell.attrib)
                    if found != _BLANK:
                        cells[row, column] = found
        except (ValueError, IndexError, KeyError):
            raise self.package.damaged() from None
        return cells

    def _value(self, cell: Element) -> StoredCell:
        kind, code = cell.get("t", "n"), self._formats.get(cell.get("s", "0"), "General")
        if inline := children(cell, "is"):
            return StoredCell(_text_of(inline[0]), code)
        if not (stored := next((each.text for each in children(cell, "v")), None)):
            return StoredCell(None, code)
        if kind == "n":
            is_day = self._from_1904 and re.match(r"\d+-", getattr(show_number(stored, code)[1], "value", ""))
            return StoredCell(float(stored) + _DAYS_TO_1904 * bool(is_day), code)
        if kind == "d":
            return StoredCell(
                serial_of(
                    time.fromisoformat(stored) if ":" in stored[:4] else datetime.fromisoformat(stored)
                ),
                code,
            )
        if kind == "b":
            return StoredCell(stored in ("1", "true"), code)
        return StoredCell(
            self._strings[int(stored)] if kind == "s" else unescape_xml(stored), code, kind == "e"
        )


_BLANK = StoredCell(None)


def title_of(sheet: Element) -> str:
    return tidy(unescape_xml(sheet.get("name", "")))


def _table(tab: str, table: Element) -> ExcelTable:
    columns = tuple(
        unescape_xml(each.get("name", "")) for each in children(table, "tableColumns", "tableColumn")
    )
    counts = int(table.get("headerRowCount", 1)), int(table.get("totalsRowCount", 0))
    return ExcelTable(table.get("displayName", ""), tab, box_of(table.get("ref", "")), columns, *counts)


def _with_formula(
    cell: StoredCell,
    formula: Element,
    row: int,
    column: int,
    shared: dict[str, tuple[str, int, int]],
    spills: bool,
) -> StoredCell:
    kind, text = formula.get("t"), unescape_xml(formula.text or "")
    if kind == "shared":
        if text:
            shared[formula.get("si", "")] = text, row, column
        text, first_row, first_column = shared[formula.get("si", "")]
        return cell._replace(formula=text, shift=(row - first_row, column - first_column))
    if not kind or kind == "normal":
        # LibreOffice saves a typed TRUE as a formula.
        return (
            cell._replace(value=text == "TRUE()")
            if text in ("TRUE()", "FALSE()")
            else cell._replace(formula=text)
        )
    if kind in ("array", "dataTable"):
        # Excel shows a what-if table as the function TABLE, and stores no formula for it.
        return cell._replace(formula=text or "TABLE()", fills=box_of(formula.get("ref", "")), spills=spills)
    return cell._replace(formula=text)
