"""The changes to one table, filed by row and column."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from autograms_sheet.problems import fold
from autograms_sheet.tools.tables.log import Change, Row, comparable, respellings


class Write(NamedTuple):
    """`over` is what the sheet had in the cell, made comparable."""

    position: int
    value: Any
    over: str

    def is_over(self, cell: str) -> bool:
        return cell == self.over or cell in respellings(self.over)


class Written:
    """`touched` lists the row of each change as it comes or goes, for views to catch up with."""

    def __init__(self) -> None:
        self.changes: dict[int, Change] = {}
        self.rows: dict[str, dict[str, list[Write]]] = {}
        self.touched: list[str] = []
        self._undone_by: dict[int, int] = {}

    def add(self, position: int, change: Change) -> None:
        self.changes[position] = change
        self.touched.append(change.row_id)
        if change.undoes is not None:
            self._undone_by[change.undoes] = position
        origin = {fold(column): value for column, value in (change.origin or {}).items()}
        for column, value in change.values.items():
            write = Write(position, value, comparable(origin.get(fold(column))))
            self.rows.setdefault(change.row_id, {}).setdefault(fold(column), []).append(write)

    def remove(self, position: int) -> None:
        change = self.changes.pop(position)
        self.touched.append(change.row_id)
        if change.undoes is not None:
            del self._undone_by[change.undoes]
        for column in change.values:
            writes = self.rows[change.row_id][fold(column)]
            writes[:] = [write for write in writes if write.position != position]

    def stands(self, position: int, without: Container[int] = ()) -> bool:
        """`without` holds the positions of changes that are to be left out of account."""
        is_undone = position in self._undone_by and self._undone_by[position] not in without
        return position in self.changes and position not in without and not is_undone

    def last_position(self, row_id: str) -> int:
        columns = self.rows.get(row_id, {}).values()
        standing = (
            next((w.position for w in reversed(each) if self.stands(w.position)), -1) for each in columns
        )
        return max(standing, default=-1)

    def shown(
        self,
        row_id: str,
        cells: Mapping[str, str],
        copied: Mapping[str, int],
        without: Container[int] = (),
    ) -> dict[str, Write]:
        """The write that shows in each cell of a row for which the sheet has `cells`.

        A cell that the author has edited since holds the newer word.
        """
        found = {}
        for column, writes in self.rows.get(row_id, {}).items():
            for write in reversed(writes):
                if write.position <= copied.get(column, -1):
                    break
                if self.stands(write.position, without) and write.is_over(cells.get(column, write.over)):
                    found[column] = write
                    break
        return found

    def booking(self, row_id: str, cells: Mapping[str, str], copied: Mapping[str, int]) -> Row:
        """The values that make the row differ from what the sheet has."""
        shown = self.shown(row_id, cells, copied).items()
        return {column: write.value for column, write in shown if comparable(write.value) != write.over}

    def copy(self) -> "Written":
        twin = Written()
        for position, change in self.changes.items():
            twin.add(position, change)
        return twin
