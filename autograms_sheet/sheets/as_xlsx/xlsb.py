"""Excel's binary workbooks: the parts of an .xlsx, each as a series of numbered records ([MS-XLSB])."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from autograms_sheet.sheets.as_xlsx.tokens import SHARED, Fields, Formulas, error_value
from autograms_sheet.sheets.as_xlsx.writer import Cell, Writer, cell_range
from autograms_sheet.sheets.xlsx.formats import BUILT_IN_FORMATS
from autograms_sheet.sheets.xlsx.package import Package

_ROW, _STRING, _NAME, _FORMAT, _STYLE, _PROPERTIES, _TAB, _MERGE = 0, 19, 39, 44, 47, 153, 156, 176
_THIS_BOOK, _OTHER_BOOKS, _ADD_IN_NAME, _SPANS = (357, 358), (355, 667), 361, 362
_ARRAY, _SHARED_FORMULA, _CELL_STYLES = 426, 427, 617
_BLANK, _SMALL_NUMBER, _ERROR, _BOOLEAN, _NUMBER, _TEXT, _SHARED_TEXT = range(1, 8)
_FORMULAS = {8: _TEXT, 9: _NUMBER, 10: _BOOLEAN, 11: _ERROR}
_NEXT_CELLS = range(12, 19)  # as 1 to 7, with no column of their own
_RICH_TEXT = 62
_WHOLE_BOOK = 0xFFFFFFFF
_MACRO_OR_BUILT_IN = 0x28


def _records(package: Package, part: str) -> Iterator[tuple[int, Fields]]:
    data = b"".join(package.chunks(part)) if part else b""
    at = 0
    while at < len(data):
        header = []
        for _ in ("kind", "size"):
            number = 0
            for shift in (0, 7, 14, 21):
                number |= (data[at] & 0x7F) << shift
                at += 1
                if data[at - 1] < 0x80:
                    break
            header.append(number)
        kind, size = header
        if (at := at + size) > len(data):
            raise package.damaged()
        yield kind, Fields(data[at - size : at])


def _read_formats(package: Package, part: str) -> list[str]:
    codes, formats = dict(BUILT_IN_FORMATS), list[str]()
    for kind, fields in _records(package, part):
        if kind == _FORMAT:
            number = fields.one("H")
            codes[str(number)] = fields.text()
        elif kind == _CELL_STYLES:
            formats.clear()
        elif kind == _STYLE:
            formats.append(codes.get(str(fields.one("2xH")), "General"))
    return formats or ["General"]


def _value(kind: int, fields: Fields, strings: list[str]) -> str | float | bool | None:
    if kind == _BLANK:
        return None
    if kind == _SMALL_NUMBER:
        packed = fields.one("i")
        number = packed >> 2 if packed & 2 else struct.unpack("<d", struct.pack("<4xi", packed & ~3))[0]
        return float(number / 100 if packed & 1 else number)
    if kind in (_ERROR, _BOOLEAN):
        return error_value(fields.one("B")) if kind == _ERROR else bool(fields.one("B"))
    if kind in (_TEXT, _RICH_TEXT):
        fields.at += kind == _RICH_TEXT
        return fields.text()
    return float(fields.one("d")) if kind == _NUMBER else strings[int(fields.one("I"))]


def _rows(
    records: Iterator[tuple[int, Fields]],
    strings: list[str],
    formats: list[str],
    formulas: Formulas,
    merges: list[str],
) -> Iterator[tuple[int, dict[int, Cell]]]:
    row, column, cells = 0, -1, dict[int, Cell]()
    shared: dict[tuple[int, int], tuple[bytes, bytes] | None] = {}
    for kind, fields in records:
        if kind == _ROW:
            yield row, cells
            row, column, cells = fields.one("I"), -1, {}
        elif kind < _STRING or kind == _RICH_TEXT:
            column, kind = (column + 1, kind - 11) if kind in _NEXT_CELLS else (fields.one("I"), kind)
            code = formats[fields.one("I") & 0xFFFFFF]
            value, formula = _value(_FORMULAS.get(kind, kind), fields, strings), ""
            if kind in _FORMULAS:
                fields.at += 2
                tokens, extra = fields.block("I"), fields.block("I")
                if tokens[:1] != bytes([SHARED]):
                    formula = formulas.text(tokens, extra)
                elif first := shared.get((Fields(tokens, 1).one("I"), Fields(extra).one("I")), (b"", b"")):
                    formula = formulas.text(*first, row, column)
            cells[column] = Cell(value, code, formula)
        elif kind in (_ARRAY, _SHARED_FORMULA):
            spill = cell_range(*fields.take("4Ix" if kind == _ARRAY else "4I"))
            stored = fields.block("I"), fields.block("I")
            shared[row, column] = None if kind == _ARRAY else stored
            formula = formulas.text(*stored, row, column)
            cells[column] = cells[column]._replace(formula=formula, spill=spill if kind == _ARRAY else "")
        elif kind == _MERGE:
            merges.append(cell_range(*fields.take("4I")))
    yield row, cells


def copy_xlsb(package: Package, writer: Writer) -> None:
    main = package.main_part()
    links = package.links(main)
    parts = dict(links.values())
    formulas = Formulas(is_xls=False)
    tabs, names, add_in = [], [], list[str]()
    for kind, fields in _records(package, main):
        if kind == _PROPERTIES:
            writer.from_1904 = bool(fields.one("I") & 1)
        elif kind == _TAB:
            state, link = fields.one("I4x"), ""
            # A tab of macros has no part.
            with suppress(struct.error):
                link = fields.text()
            formulas.tabs.append(fields.text())
            tabs.append((bool(state), *(links[link] if link else ("", ""))))
        elif kind in (*_THIS_BOOK, *_OTHER_BOOKS):
            formulas.books.append(None if kind in _THIS_BOOK else (add_in := []))
        elif kind == _ADD_IN_NAME:
            add_in.append(fields.text())
        elif kind == _SPANS:
            formulas.spans = [fields.take("Iii") for _ in range(fields.one("I"))]
        elif kind == _NAME:
            flags, scope = fields.take("IxI")
            formulas.names.append(name := fields.text())
            tokens = fields.block("I")
            if tokens and not flags & _MACRO_OR_BUILT_IN and not name.startswith("_xl"):
                names.append((name, tokens, scope))
    strings = [
        Fields(fields.data, 1).text()
        for kind, fields in _records(package, parts.get("sharedStrings", ""))
        if kind == _STRING
    ]
    formats = _read_formats(package, parts.get("styles", ""))
    written: dict[int, int | None] = {_WHOLE_BOOK: None}
    for index, (hidden, kind_of_tab, part) in enumerate(tabs):
        if kind_of_tab == "worksheet":
            merges: list[str] = []
            rows = _rows(_records(package, part), strings, formats, formulas, merges)
            writer.add_tab(formulas.tabs[index], hidden, rows, merges)
            written[index] = len(written) - 1
    for name, tokens, scope in names:
        if scope in written:
            writer.add_name(name, formulas.text(tokens), written[scope])
