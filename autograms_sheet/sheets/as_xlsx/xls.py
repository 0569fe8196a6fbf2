"""Excel 97-2003 files. xlrd gives the values, formats and merges; it passes over the formulas."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd
from xlrd.compdoc import CompDoc, CompDocError
from xlrd.formatting import std_format_strings
from xlrd.formula import FormulaError

from autograms_sheet.sheets.as_xlsx.tokens import SHARED, Fields, Formulas, error_value
from autograms_sheet.sheets.as_xlsx.writer import Cell, Writer, cell_range
from autograms_sheet.sheets.limits import not_a_workbook, password_protected
from autograms_sheet.sheets.xlsx.formats import BUILT_IN_FORMATS

_FORMULA, _END, _SPANS, _BOOK_NAME, _PASSWORD = 0x06, 0x0A, 0x17, 0x23, 0x2F
_TAB, _BOOK, _ARRAY, _SHARED_FORMULA, _BEGIN = 0x85, 0x1AE, 0x221, 0x4BC, 0x809
_THIS_BOOK, _ADD_IN = b"\x01\x04", b"\x01\x3a"
_EXCEL_97 = 80
_FIRST_RECORD = b"\x09\x08\x10\x00\x00\x06"
# How xlrd fails on a damaged file.
FAULTS = (xlrd.XLRDError, CompDocError, FormulaError, AssertionError, AttributeError, TypeError)


class _Chain(dict[int, int]):
    """Gives each sector's successor once. xlrd would follow a damaged chain in a circle for ever."""

    def __getitem__(self, sector: int) -> int:
        return self.pop(sector)


def _stream(data: bytes, name: str) -> bytes:
    if "EncryptedPackage".encode("utf-16-le") in data and _FIRST_RECORD not in data:
        raise password_protected(name)
    container = CompDoc(data, logfile=io.StringIO())
    container.SSAT = _Chain(enumerate(container.SSAT))
    if stream := container.get_named_stream("Workbook") or container.get_named_stream("Book"):
        return bytes(stream)
    raise not_a_workbook(name)


def _records(stream: bytes, start: int) -> Iterator[tuple[int, Fields]]:
    """Those of the workbook or of one tab, without those of the charts within it."""
    fields, depth = Fields(stream, start), 0
    while fields.at < len(stream):
        kind, body = fields.one("H"), fields.block("H")
        depth += (kind == _BEGIN) - (kind == _END)
        if depth == 0:
            return
        if depth == 1:
            yield kind, Fields(body)


def _read_links(stream: bytes, book: Any) -> tuple[Formulas, dict[str, int]]:
    """With the place in the stream where each tab begins."""
    formulas = Formulas(is_xls=True, names=[each.name for each in book.name_obj_list])
    starts, add_in = {}, list[str]()
    for kind, fields in _records(stream, 0):
        if kind == _TAB:
            start = fields.one("I2x")
            formulas.tabs.append(fields.text("B", has_width=True))
            starts[formulas.tabs[-1]] = start
        elif kind == _BOOK:
            add_in = []
            formulas.books.append({_THIS_BOOK: None, _ADD_IN: add_in}.get(fields.data[2:], []))
        elif kind == _BOOK_NAME:
            add_in.append(Fields(fields.data, 6).text("B", has_width=True))
        elif kind == _SPANS:
            count = min(fields.one("H"), len(fields.data) // 6)
            formulas.spans += [fields.take("Hhh") for _ in range(count)]
    return formulas, starts


def _read_formulas(stream: bytes, start: int, formulas: Formulas) -> dict[tuple[int, int], tuple[str, str]]:
    """Each formula and its spill, by row and column."""
    found: dict[tuple[int, int], tuple[str, str]] = {}
    followers, shared = {}, {}
    place = (0, 0)
    for kind, fields in _records(stream, start):
        if kind == _FORMULA:
            place = fields.take("HH16x")
            tokens = fields.block("H")
            if tokens[0] == SHARED:
                followers[place] = Fields(tokens, 1).take("HH")
            else:
                found[place] = formulas.text(tokens, fields.data[fields.at :]), ""
        elif kind in (_SHARED_FORMULA, _ARRAY):
            spill = cell_range(*fields.take("HHBB6x" if kind == _ARRAY else "HHBB2x"))
            shared[place] = fields.block("H"), fields.data[fields.at :], spill if kind == _ARRAY else ""
    for place, first in followers.items():
        tokens, arrays, spill = shared.get(first, (b"", b"", ""))
        if place == first or not spill:
            found[place] = formulas.text(tokens, arrays, *place), spill
    return found


def _format_of(book: Any, style: Any) -> str:
    number = style.format_key
    code = book.format_map[number].format_str if number in book.format_map else None
    is_built_in = code in (None, std_format_strings.get(number))
    return BUILT_IN_FORMATS.get(str(number), code or "General") if is_built_in else str(code)


def _rows(
    sheet: Any, formats: list[str], formulas: dict[tuple[int, int], tuple[str, str]]
) -> Iterator[tuple[int, dict[int, Cell]]]:
    for row in range(sheet.nrows):
        cells = {}
        for column, (kind, value) in enumerate(zip(sheet.row_types(row), sheet.row_values(row), strict=True)):
            if kind != xlrd.XL_CELL_EMPTY:
                if kind in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
                    value = bool(value) if kind == xlrd.XL_CELL_BOOLEAN else error_value(value)
                code = formats[sheet.cell_xf_index(row, column)]
                value = None if kind == xlrd.XL_CELL_BLANK else value
                cells[column] = Cell(value, code, *formulas.get((row, column), ()))
        yield row, cells


def copy_xls(data: bytes, name: str, writer: Writer) -> None:
    stream = _stream(data, name)
    if any(kind == _PASSWORD for kind, _ in _records(stream, 0)):
        raise password_protected(name)
    book = xlrd.open_workbook(
        file_contents=stream, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    )
    if book.biff_version < _EXCEL_97:
        raise not_a_workbook(name, "in the format of Excel 95 or earlier")
    writer.from_1904 = bool(book.datemode)
    formats = [_format_of(book, style) for style in book.xf_list]
    formulas, starts = _read_links(stream, book)
    for index in range(book.nsheets):
        sheet = book.sheet_by_index(index)
        merges = [cell_range(top, end - 1, left, edge - 1) for top, end, left, edge in sheet.merged_cells]
        rows = _rows(sheet, formats, _read_formulas(stream, starts[sheet.name], formulas))
        writer.add_tab(sheet.name, bool(sheet.visibility), rows, merges)
        book.unload_sheet(index)
    for each in book.name_obj_list:
        tokens, arrays = (
            each.raw_formula[: each.basic_formula_len],
            each.raw_formula[each.basic_formula_len :],
        )
        # A name with no formula is one that a cell uses and nothing defines: a variable of the sheet.
        if tokens and not (each.builtin or each.macro or each.name.startswith("_xl")) and each.scope >= -1:
            writer.add_name(each.name, formulas.text(tokens, arrays), None if each.scope < 0 else each.scope)
