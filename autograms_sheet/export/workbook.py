"""Writes an export's tables. Numbers, dates and yes/no keep their types, and text never becomes a formula."""

import json
import math
from copy import copy
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.layout import NAVY, font, solid
from autograms_sheet.export.tables import Tables
from autograms_sheet.language.data import as_json, as_text
from autograms_sheet.problems import AutogramsError, column_letters
from autograms_sheet.runtime.loading import check_source
from autograms_sheet.sheets.limits import LAST_ROW
from autograms_sheet.sheets.text import escape_xml
from autograms_sheet.sheets.write import MAX_CELL_CHARACTERS, legal_tab_names, set_text

_FORMATS = {datetime: "yyyy-mm-dd hh:mm", date: "yyyy-mm-dd", time: "hh:mm"}
_NARROWEST, _WIDEST, _MEASURED_ROWS = 10, 70, 500
_LINE_POINTS, _TALLEST_ROW = 15, 240
# Excel keeps 15 digits of a number.
_LARGEST_EXACT = 10**15
_CUT = " … (cut short: a cell holds no more)"


def check_replaceable(path: Path) -> None:
    """An export may replace an earlier one, but a slip of the hand must not cost an author their agent."""
    if path.is_file() and (graph := check_source(path)[0]) and graph.nodes:
        raise AutogramsError(f'"{path}" is an agent, so it was not replaced. Choose another name.')


def _stays_typed(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < _LARGEST_EXACT
    if isinstance(value, float):
        return math.isfinite(value)
    return (
        type(value) in _FORMATS
        and not getattr(value, "tzinfo", None)
        and getattr(value, "year", 1900) >= 1900
    )


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | set | frozenset | dict):
        plain = as_json(value)
        is_flat = isinstance(plain, list) and not any(isinstance(item, list | dict) for item in plain)
        value = ", ".join(map(str, plain)) if is_flat else json.dumps(plain, ensure_ascii=False)
    text = "" if value is None else as_text(value)
    kept, fitted = len(text), text
    while (size := len(escape_xml(fitted).encode("utf-16-le")) // 2) > MAX_CELL_CHARACTERS:
        kept = kept * MAX_CELL_CHARACTERS // size - len(_CUT)
        fitted = text[:kept] + _CUT
    return fitted


def _fill(sheet: Worksheet, table: pd.DataFrame) -> None:
    rows = [[str(name) for name in table.columns], *table.itertuples(index=False, name=None)]
    widths = [
        min(max(_NARROWEST, *(len(_text(value)) + 4 for value in column)), _WIDEST)
        for column in zip(*rows[:_MEASURED_ROWS], strict=True)
    ]
    corner = sheet["A1"]
    corner.alignment = Alignment(wrap_text=True, vertical="top", horizontal="left")
    style = copy(corner._style)
    for number, row in enumerate(rows, start=1):
        lines = 1
        for column, value in enumerate(row, start=1):
            if value is None:
                continue
            cell = sheet.cell(number, column)
            assert isinstance(cell, Cell)
            # Far quicker than assigning the alignment, which openpyxl hashes each time.
            cell._style = copy(style)  # type: ignore[attr-defined]
            if _stays_typed(value):
                cell.value = value
                if type(value) in _FORMATS:
                    cell.number_format = _FORMATS[type(value)]
            else:
                set_text(cell, text := _text(value))
                lines = max(lines, sum(len(line) // widths[column - 1] + 1 for line in text.split("\n")))
        if lines > 1:
            sheet.row_dimensions[number].height = min(lines * _LINE_POINTS, _TALLEST_ROW)
    for column, width in enumerate(widths, start=1):
        sheet.column_dimensions[column_letters(column)].width = width
        heading = sheet.cell(1, column)
        heading.font, heading.fill = font(bold=True, colour="FFFFFFFF"), solid(NAVY)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions


def workbook_of(tables: Tables) -> Workbook:
    """A table with more rows than a tab holds goes on in the next."""
    parts = [
        (name, table.iloc[start : start + LAST_ROW - 1])
        for name, table in tables
        for start in range(0, max(len(table), 1), LAST_ROW - 1)
    ]
    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    for title, (_, part) in zip(legal_tab_names(name for name, _ in parts), parts, strict=True):
        _fill(workbook.create_sheet(title), part)
    return workbook
