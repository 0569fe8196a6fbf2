"""One tab's cells, and the formulas among them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from autograms_sheet.language.columns import Stored, typed_column
from autograms_sheet.language.formula.calculator.google import is_spilled_into, with_spills
from autograms_sheet.language.formula.serials import to_cell
from autograms_sheet.sheets.cells import MarkKind, Tab
from autograms_sheet.sheets.stored import Box, StoredCell

Place = tuple[int, int]

_BLANK = StoredCell(None)
_LARGEST_ARRAY = 100_000


class Places:
    """A set of cells that is quick to search by area."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._rows: dict[int, list[int]] = defaultdict(list)
        for row, column in sorted(places):
            self._rows[column].append(row)
        self._columns = sorted(self._rows)

    def within(self, box: Box) -> Iterator[Place]:
        """Each that is still here when its turn comes."""
        for column in self._columns[
            bisect_left(self._columns, box.left) : bisect_right(self._columns, box.right)
        ]:
            rows, row = self._rows[column], box.top - 1
            while (at := bisect_right(rows, row)) < len(rows) and (row := rows[at]) <= box.bottom:
                yield row, column

    def remove(self, place: Place) -> None:
        rows = self._rows[place[1]]
        del rows[bisect_left(rows, place[0])]


class Grid:
    """`makers` has each cell that a formula fills, with that formula's own cell."""

    def __init__(self, tab: Tab, sheet: str, locale: str) -> None:
        self.name, self.title, self.sheet = tab.name, tab.title, sheet
        cells = tab.workbook.cells(tab.title) if tab.workbook else _as_shown(tab, locale)
        self.cells = with_spills(cells)
        self.makers = {
            place: place for place, cell in self.cells.items() if cell.formula and not is_spilled_into(cell)
        }
        for place in list(self.makers):
            box = self.cells[place].fills
            if box and (box.bottom - box.top + 1) * (box.right - box.left + 1) <= _LARGEST_ARRAY:
                self.makers |= dict.fromkeys(places_in(box), place)
        self.worked_out = Places(self.makers)

    def __getitem__(self, place: Place) -> StoredCell:
        return self.cells.get(place, _BLANK)


def places_in(box: Box) -> Iterator[Place]:
    return product(range(box.top, box.bottom + 1), range(box.left, box.right + 1))


def _as_shown(tab: Tab, locale: str) -> dict[Place, StoredCell]:
    """Other kinds of file give only what their cells show."""
    cells = {}
    for row in tab.rows():
        for index, text in enumerate(row.cells):
            mark = row.marks.get(index)
            is_stored = mark and mark.kind in (MarkKind.DATE, MarkKind.NUMBER)
            value = typed_column([Stored.of(mark.value, text) if mark and is_stored else text], locale)[0][0]
            if text:
                is_error = bool(mark and mark.kind is MarkKind.ERROR)
                cells[row.number, index + 1] = StoredCell(to_cell(value), _format_of(value), is_error)
    return cells


def _format_of(value: object) -> str:
    return {"date": "yyyy-mm-dd", "time": "hh:mm", "datetime": "yyyy-mm-dd hh:mm"}.get(
        type(value).__name__, "General"
    )
