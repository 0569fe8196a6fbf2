"""The table that goes into a batch: each row's arguments, and its cells as they were."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from autograms_sheet.language.data import as_text
from autograms_sheet.language.tables import Table, read_table
from autograms_sheet.language.values import Money
from autograms_sheet.problems import Address, Problem, Problems, SheetError, closest
from autograms_sheet.sheets.cells import Book, MarkKind, Row, Tab

# These stop a data table from loading. Here they spoil one row at most.
_LEFT_TO_THE_ROW = {"excel-error", "formula-no-value", "table-missing-header"}
_FAULTS = {
    MarkKind.ERROR: "this cell shows an error. Correct its formula, or type the value.",
    MarkKind.NO_VALUE: "this formula has no stored result. Open the file in Excel and save it.",
}


@dataclass(frozen=True)
class Inputs:
    """Both frames are indexed by row number, and have every column. `faults` is keyed by position."""

    name: str
    shown: pd.DataFrame
    typed: pd.DataFrame
    arguments: list[dict[str, Any]]
    faults: dict[int, str]
    warnings: list[Problem]


class Columns(NamedTuple):
    """The columns that a table must have, and those that are read if it has them."""

    by: str
    required: Sequence[str] = ()
    optional: Sequence[str] = ()


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _filled_rows(tab: Tab) -> list[Row]:
    return [
        row
        for row in tab.rows()
        if any(row.cells) or any(mark.kind is MarkKind.NO_VALUE for mark in row.marks.values())
    ]


def _missing_column(table: Table, header: Row, wanted: Columns, parameter: str) -> Problem:
    spare = set(table.columns) - {table.column(each) for each in wanted.required}
    near = closest(parameter, spare)
    fix = f'Rename "{near}" if that is it.' if near else f"Its columns are: {', '.join(table.columns)}."
    message = f'{wanted.by} needs a column named "{parameter}", and this table has none. {fix}'
    column = header.cells.index(near) if near in header.cells else len(header.cells)
    return Problem("error", "missing-column", message, Address(table.name, header.number, column + 1))


def _typed(values: Sequence[Any], shown: Sequence[str], body: Sequence[Row], index: int) -> Sequence[Any]:
    """Numbers and dates stay such where a workbook stored them so, or where they would read the same."""
    is_faithful = all(
        not text
        or index in row.marks
        or isinstance(value, Money)
        or as_text(value).lower() in (text.lower(), f"{text}.0")
        for value, text, row in zip(values, shown, body, strict=True)
    )
    if is_faithful:
        return [text if value in (None, "") else value for value, text in zip(values, shown, strict=True)]
    return shown


def _read_tab(name: str, tab: Tab, wanted: Columns, locale: str) -> Inputs:
    rows, problems = _filled_rows(tab), Problems()
    table = read_table(Tab(tab.name, lambda: rows), problems, locale=locale)
    if errors := [each for each in problems.errors if each.code not in _LEFT_TO_THE_ROW]:
        raise SheetError(errors)
    numbers = set(table.row_numbers)
    header, *body = (row for row in rows if row.number in numbers)
    columns = {parameter: table.column(parameter) or "" for parameter in wanted.required}
    if missing := [parameter for parameter, column in columns.items() if not column]:
        raise SheetError([_missing_column(table, header, wanted, each) for each in missing])
    columns |= {each: column for each in wanted.optional if (column := table.column(each))}

    headings = [_cell(header, index) for index in range(max(len(row.cells) for row in (header, *body)))]
    shown, typed, used = {}, {}, []
    for index, heading in enumerate(" ".join(each.split()) for each in headings):
        texts = [_cell(row, index) for row in body]
        if heading or any(texts):
            values = [row[heading] for row in table.rows] if heading in table.columns else texts
            shown[index], typed[index] = texts, _typed(values, texts, body, index)
        if heading in columns.values():
            used.append(index)

    def frame(cells: dict[int, Any]) -> pd.DataFrame:
        numbered = pd.DataFrame(cells, index=[row.number for row in body], dtype=object)
        return numbered.set_axis([headings[index] for index in cells], axis="columns")

    return Inputs(
        f"{name}/{tab.name}",
        frame(shown),
        frame(typed),
        [{parameter: row[column] for parameter, column in columns.items()} for row in table.rows],
        {
            position: f"{Address(tab.name, row.number, index + 1)}: {_FAULTS[mark.kind]}"
            for position, row in enumerate(body)
            for index, mark in row.marks.items()
            if index in used and mark.kind in _FAULTS
        },
        [
            each
            for each in problems
            if each.code == "table-totals-row"
            or (each.code not in _LEFT_TO_THE_ROW and each.address and each.address.column - 1 in used)
        ],
    )


def read_inputs(book: Book, wanted: Columns, locale: str = "") -> Inputs:
    """From the first tab that has each column."""
    tabs = [tab for tab in book.tabs if not tab.hidden] or book.tabs
    refusals = []
    for tab in tabs:
        try:
            inputs = _read_tab(book.name, tab, wanted, locale)
        except SheetError as error:
            refusals.append(error)
            continue
        inputs.warnings.extend(book.warnings)
        if len(tabs) > 1:
            message = (
                f'{book.name} has several tabs. "{tab.name}" is the first that fits, and is the one used.'
            )
            inputs.warnings.append(Problem("warning", "several-tabs", message))
        return inputs
    raise refusals[0]
