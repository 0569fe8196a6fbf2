"""Data tables: a tab's header and rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from autograms_sheet.language.columns import Stored, is_code, typed_column
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.totals import labelled_totals
from autograms_sheet.problems import Address, Problems, did_you_mean, fold
from autograms_sheet.sheets.cells import MarkKind, Row, Tab

MAX_ROWS = 200_000
_HEADER_SEARCH_ROWS = 20


@dataclass(frozen=True, eq=False)
class Table:
    """`row_numbers` has the header's number in the tab, and then each row's."""

    name: str
    columns: tuple[str, ...]
    rows: list[dict[str, object]]
    row_numbers: Sequence[int] = ()
    column_numbers: Sequence[int] = ()

    def address(self, position: int | None, column: str) -> Address:
        """With no position, that of the header."""
        row = self.row_numbers[0 if position is None else position + 1]
        return Address(self.name, row, self.column_numbers[self.columns.index(column)])

    def column(self, name: str) -> str | None:
        """The column's name as its header spells it."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if fold(column) == fold(name)), None)

    def check_column(self, name: str) -> None:
        if not self.column(name):
            hint = did_you_mean(name, self.columns) or f" It has: {', '.join(self.columns)}."
            raise CellFault(f'The table "{self.name}" has no column "{name}".{hint}', "unknown-column")


def read_table(tab: Tab, problems: Problems, *, locale: str = "") -> Table:
    rows: Iterator[Row] = (row for row in tab.rows() if any(row.cells) or _holds_formula(row))
    top = list(islice(rows, _HEADER_SEARCH_ROWS))
    if not top:
        message = f'the table "{tab.name}" is empty. Put the names of its columns in the first row.'
        problems.error("table-empty", Address(tab.name, 1, 1), message)
        return Table(tab.name, (), [])
    start = _header_position(top)
    body = list(islice(chain(top[start + 1 :], rows), MAX_ROWS + 1))
    if len(body) > MAX_ROWS:
        message = f"a table can have at most {MAX_ROWS:,} rows. Remove some, or split it between tabs."
        problems.error("table-too-big", Address(tab.name, body[-1].number, 1), message)
        body = []

    body = [row for row in body if not row.is_total]
    names = _column_names(tab.name, top[start], body, problems)
    columns = _columns(tab.name, names, body, found := Problems(), locale)
    if totals := labelled_totals(columns):
        position, index = min(totals.items())
        more = f" So are {len(totals) - 1:,} more like it." if len(totals) > 1 else ""
        message = (
            f'this row is taken for a total, and left out of the table.{more} If it is a real "'
            f'{columns[index][position]}", add a word to its name; if not, you can delete it.'
        )
        address = Address(tab.name, body[position].number, [*names][index] + 1)
        body = [row for at, row in enumerate(body) if at not in totals]
        columns = _columns(tab.name, names, body, found := Problems(), locale)
        problems.warning("table-totals-row", address, message)
    problems.extend(found)
    headers = tuple(names.values())
    records = [dict(zip(headers, row, strict=True)) for row in zip(*columns, strict=True)]
    numbers = [row.number for row in (top[start], *body)]
    return Table(tab.name, headers, records, numbers, [index + 1 for index in names])


def _columns(
    tab: str, indexes: Iterable[int], body: list[Row], problems: Problems, locale: str
) -> list[list[object]]:
    columns = []
    for index in indexes:
        values, doubt = typed_column(_texts(tab, index, body, problems), locale)
        if doubt:
            problems.warning(doubt.code, Address(tab, body[doubt.position].number, index + 1), doubt.message)
        columns.append(values)
    return columns


def _holds_formula(row: Row) -> bool:
    return any(mark.kind is MarkKind.NO_VALUE for mark in row.marks.values())


def _header_position(top: list[Row]) -> int:
    """A title is a lone cell, or a much narrower row with a gap under it."""
    widths = [sum(map(bool, row.cells)) for row in top]
    for position, (row, width) in enumerate(zip(top[:-1], widths, strict=False)):
        below = sorted(widths[position + 1 :])
        has_gap = top[position + 1].number > row.number + 1
        is_lone = width == 1 and (
            below[len(below) // 2] > 1 or (has_gap and position == 0 and len(below) > 1)
        )
        if not is_lone and not (has_gap and width * 2 <= below[-1]):
            return position
    return len(top) - 1


def _column_names(tab: str, header: Row, body: list[Row], problems: Problems) -> dict[int, str]:
    names: dict[int, str] = {}
    seen: dict[str, Address] = {}
    for index in range(max(len(row.cells) for row in (header, *body))):
        address = Address(tab, header.number, index + 1)
        name = " ".join(_texts(tab, index, [header], problems)[0].split())
        if not name:
            if any(index < len(row.cells) and row.cells[index] for row in body):
                message = "this column has values but no name, so it is left out. Type a name here."
                problems.warning("table-missing-header", address, message)
        elif fold(name) in seen:
            message = (
                f'there is already a column named "{name}", in {seen[fold(name)].cell}. Rename one of them.'
            )
            problems.error("table-duplicate-header", address, message)
        else:
            names[index] = name
            seen[fold(name)] = address
    return names


def _texts(tab: str, index: int, rows: list[Row], problems: Problems) -> list[str]:
    texts: list[str] = []
    faults: dict[MarkKind, list[Row]] = {MarkKind.ERROR: [], MarkKind.NO_VALUE: []}
    for row in rows:
        text = row.cells[index] if index < len(row.cells) else ""
        if mark := row.marks.get(index):
            if mark.kind in faults:
                faults[mark.kind].append(row)
                text = ""
            elif mark.kind is MarkKind.MERGED:
                text = texts[-1] if texts else mark.value
            elif mark.kind is MarkKind.DATE or not is_code(text):
                text = Stored.of(mark.value, shown=text)
        texts.append(text)
    for kind, faulty in faults.items():
        if faulty:
            _report(kind, tab, index, faulty, problems)
    return texts


def _report(kind: MarkKind, tab: str, index: int, rows: list[Row], problems: Problems) -> None:
    """One problem a column, since a formula is usually filled all the way down."""
    address = Address(tab, rows[0].number, index + 1)
    more = f" The same goes for {len(rows) - 1:,} more below it." if len(rows) > 1 else ""
    if kind is MarkKind.ERROR:
        message = f"this cell shows the error {rows[0].cells[index]}. Correct its formula, or type the value."
        problems.error("excel-error", address, message + more)
    else:
        message = "this formula has no stored result. Open the file in Excel and save it, or type the value."
        problems.error("formula-no-value", address, message + more)
