"""Writes tables of any length to a workbook, in steady memory. Text never becomes a formula.

openpyxl makes the package, the styles and the headings. The other rows are written here, to temporary files:
its own streaming writer is several times slower, and must be told every column before the first row.
"""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from datetime import date, datetime, time
from functools import cache, lru_cache
from io import BytesIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.layout import NAVY, font, solid
from autograms_sheet.export.cells import Formatted, cell_value, continued
from autograms_sheet.export.summary import Summary
from autograms_sheet.export.summary_tab import write_summary
from autograms_sheet.language.data import as_text
from autograms_sheet.problems import AutogramsError, column_letters
from autograms_sheet.runtime.loading import check_source
from autograms_sheet.sheets.limits import LAST_COLUMN, LAST_ROW
from autograms_sheet.sheets.text import escape_xml
from autograms_sheet.sheets.write import MAX_CELL_CHARACTERS, legal_tab_names, set_text

# A tab's name, and then whatever tells it from another table of that name.
Title = tuple[str, ...]
# A title may come many times. Its frames are joined, and each may bring new columns.
Tables = Iterable[tuple[Title, pd.DataFrame]]

_FORMATS = {datetime: "yyyy-mm-dd hh:mm", date: "yyyy-mm-dd", time: "hh:mm"}
_WRAPPED = Alignment(wrap_text=True, vertical="top", horizontal="left")
_NARROWEST, _WIDEST, _MEASURED_ROWS = 10, 70, 499
_LINE_POINTS, _TALLEST_ROW = 15, 240
# Unless such text is marked as quoted, Excel runs it as soon as someone edits the cell.
_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_SPECIAL = re.compile("[&<>\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_x")


def check_replaceable(path: Path) -> None:
    """An export may replace an earlier one, but a slip of the hand must not cost an author their agent."""
    if path.is_file() and (graph := check_source(path)[0]) and graph.nodes:
        raise AutogramsError(f'"{path}" is an agent, so it was not replaced. Choose another name.')


def _stored_length(text: str) -> int:
    return len(escape_xml(text).encode("utf-16-le")) // 2


def _heights(columns: Iterable[Sequence[Any]], widths: Iterable[int]) -> dict[int, int]:
    """By position, those of the rows that take more than a line."""
    heights: dict[int, int] = {}
    for values, width in zip(columns, widths, strict=True):
        for index, value in enumerate(values):
            if isinstance(value, str) and (len(value) >= width or "\n" in value):
                lines = sum(len(line) // width + 1 for line in value.split("\n"))
                heights[index] = max(heights.get(index, 0), min(lines * _LINE_POINTS, _TALLEST_ROW))
    return heights


class _Styles(NamedTuple):
    """Indexes into the workbook's styles."""

    plain: int
    quoted: int
    by_type: dict[type, int]
    with_format: Callable[[str], int]

    @classmethod
    def added_to(cls, sheet: Worksheet) -> "_Styles":
        def add(number_format: str = "General", *, is_quoted: bool = False) -> int:
            cell = Cell(sheet, 1, 1)
            cell.alignment, cell.number_format, cell.quotePrefix = _WRAPPED, number_format, is_quoted
            return cell.style_id

        return cls(
            add(), add(is_quoted=True), {kind: add(each) for kind, each in _FORMATS.items()}, cache(add)
        )

    def cell(self, value: Any) -> str:
        """The XML that follows a cell's address."""
        if isinstance(value, str):
            style = self.quoted if value.startswith(_FORMULA_STARTS) else self.plain
            text = escape(escape_xml(value)) if _SPECIAL.search(value) else value
            return value and f's="{style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
        if isinstance(value, bool):
            return f's="{self.plain}" t="b"><v>{value:d}</v></c>'
        if isinstance(value, Formatted):
            return f's="{self.with_format(value.code)}"><v>{value.number}</v></c>'
        if type(value) in self.by_type:
            serial = to_excel(value)  # type: ignore[no-untyped-call]
            return f's="{self.by_type[type(value)]}"><v>{serial}</v></c>'
        return "" if value is None else f's="{self.plain}"><v>{value}</v></c>'


class _Table:
    """`parts` holds the rows of each tab: a table with more rows than a tab holds goes on in the next."""

    def __init__(self, name: str, styles: _Styles, files: ExitStack) -> None:
        self.name, self._styles, self._files = name, styles, files
        self.parts = [files.enter_context(TemporaryFile())]  # noqa: SIM115
        self._length = 0
        self._widths: dict[tuple[str, int], int] = {}

    def add(self, frame: pd.DataFrame) -> None:
        typed = ((str(name), [*map(cell_value, column.tolist())]) for name, column in frame.items())
        repeats: Counter[str] = Counter()
        columns = {}
        for heading, values in continued(typed, MAX_CELL_CHARACTERS, _stored_length):
            repeats[heading] += 1
            columns[key := (heading, repeats[heading])] = values
            # A row's height follows from the widths, so a column keeps the width that it first gets.
            if key not in self._widths:
                longest = max(len(as_text(each)) for each in (heading, *values[:_MEASURED_ROWS]))
                self._widths[key] = min(max(longest + 4, _NARROWEST), _WIDEST)
        if len(self._widths) > LAST_COLUMN:
            raise AutogramsError(f'"{self.name}" has more columns than the {LAST_COLUMN:,} that a tab holds.')
        self._write([columns.get(key, [None] * len(frame)) for key in self._widths])

    def _write(self, columns: Sequence[Sequence[Any]]) -> None:
        places = [divmod(self._length + n, LAST_ROW - 1) for n in range(max(map(len, columns), default=0))]
        numbers = [str(position + 2) for _, position in places]
        # Most values are repeats. With `typed`, True is not taken for 1.
        cell = lru_cache(maxsize=None, typed=True)(self._styles.cell)
        cells = [
            [
                rest and f'<c r="{letters}{n}" {rest}'
                for n, rest in zip(numbers, map(cell, values), strict=True)
            ]
            for letters, values in zip(map(column_letters, count(1)), columns, strict=False)
        ]
        heights = _heights(columns, self._widths.values())
        for index, ((part, _), *row) in enumerate(zip(places, *cells, strict=True)):
            if part == len(self.parts):
                self.parts.append(self._files.enter_context(TemporaryFile()))  # noqa: SIM115
            height = f' ht="{heights[index]}" customHeight="1"' if index in heights else ""
            self.parts[part].write(f'<row r="{numbers[index]}"{height}>{"".join(row)}</row>'.encode())
        self._length += len(places)

    def lay_out(self, sheet: Worksheet, part: int) -> None:
        for column, ((heading, _), width) in enumerate(self._widths.items(), start=1):
            cell = sheet.cell(1, column)
            assert isinstance(cell, Cell)
            cell.font, cell.fill, cell.alignment = font(bold=True, colour="FFFFFFFF"), solid(NAVY), _WRAPPED
            set_text(cell, heading)
            sheet.column_dimensions[cell.column_letter].width = width
        headings = ([heading] for heading, _ in self._widths)
        sheet.row_dimensions[1].height = _heights(headings, self._widths.values()).get(0)
        last_row = min(self._length - part * (LAST_ROW - 1) + 1, LAST_ROW)
        sheet.freeze_panes = "A2"
        sheet.auto_filter.ref = f"A1:{column_letters(max(len(self._widths), 1))}{last_row}"


def _join(workbook: Workbook, bodies: Sequence[IO[bytes]], file: IO[bytes], mark: str) -> None:
    """Saves the workbook with each tab's rows put in below its headings."""
    workbook.save(headings := BytesIO())
    tabs = {sheet.path[1:]: (sheet, body) for sheet, body in zip(workbook.worksheets, bodies, strict=False)}
    with ZipFile(headings) as source, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as package:
        package.comment = mark.encode("ascii")
        for name in source.namelist():
            if name not in tabs:
                package.writestr(name, source.read(name))
                continue
            sheet, body = tabs[name]
            extent = f'<dimension ref="{sheet.auto_filter.ref}"'.encode()
            xml = re.sub(rb'<dimension ref="[^"]*"', extent, source.read(name))
            top, end_tag, bottom = xml.partition(b"</sheetData>")
            with package.open(name, "w", force_zip64=len(xml) + body.tell() > ZIP64_LIMIT) as entry:
                entry.write(top)
                body.seek(0)
                shutil.copyfileobj(body, entry)
                entry.write(end_tag + bottom)


def _write_workbook(
    frames: Tables, summary: Summary | None, mark: str, file: IO[bytes], spools: ExitStack
) -> None:
    workbook, tables = Workbook(), {}
    styles = _Styles.added_to(workbook.worksheets[0])
    workbook.remove(workbook.worksheets[0])
    for key, frame in frames:
        if key not in tables:
            tables[key] = _Table(key[0], styles, spools)
        tables[key].add(frame)
        if summary and key == ("Conversations",):
            summary.add(frame)
    tabs = [(table, part) for table in tables.values() for part in range(len(table.parts))]
    for title, (table, part) in zip(legal_tab_names(table.name for table, _ in tabs), tabs, strict=True):
        table.lay_out(workbook.create_sheet(title), part)
    if summary:
        write_summary(summary, workbook.create_sheet(legal_tab_names([*workbook.sheetnames, "Summary"])[-1]))
    _join(workbook, [table.parts[part] for table, part in tabs], file, mark)


def temporary_workbook(frames: Tables, summary: Summary | None = None, mark: str = "") -> IO[bytes]:
    """A file to be read from its start. Closing it deletes it. `mark` is the archive's comment."""
    try:
        with ExitStack() as spools, ExitStack() as on_failure:
            file = on_failure.enter_context(TemporaryFile())
            _write_workbook(frames, summary, mark, file, spools)
            file.seek(0)
            on_failure.pop_all()
            return file
    except OSError as error:
        message = (
            f'The workbook cannot be put together in "{gettempdir()}": {error.strerror}. Make room there.'
        )
        raise AutogramsError(message) from None
