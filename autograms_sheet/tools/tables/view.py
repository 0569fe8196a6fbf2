"""One table as the agent sees it: the author's rows, with what has been written to them."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

from autograms_sheet.language.data import as_text
from autograms_sheet.problems import Problem
from autograms_sheet.tools.tables.log import Change, Row, Version, comparable
from autograms_sheet.tools.tables.versions import Tab
from autograms_sheet.tools.tables.written import Written

T = TypeVar("T")
KeysOf = Callable[[Row], Iterable[Hashable]]

ON_HOLD = "on hold"
_INDEXES_KEPT = 16
_MOST_LISTED = 8
_MOST_ALIKE = 100


def _listed(items: Sequence[object], last: str) -> str:
    words = [str(item) for item in items[:_MOST_LISTED]]
    words += [f"{len(items) - _MOST_LISTED:,} more"] if len(items) > _MOST_LISTED else []
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if words[1:] else words[0]


def _in_words(cells: Mapping[str, Any]) -> str:
    return _listed([f'{name} "{as_text(value)[:60]}"' for name, value in cells.items()], "and")


class View:
    """A row is found by its slot: its position if it is the author's, and a later number if it was added.

    `rows` is changed in place, but a row never is. Until the table is written to it has no `version`.
    """

    def __init__(self, tab: Tab) -> None:
        self.tab, self.table = tab, tab.table
        self.version: Version | None = None
        self.written = Written()
        self._reset()

    def _reset(self) -> None:
        self.rows: list[Row] = list(self.table.rows) if self.version else self.table.rows
        self._added: list[int] = []
        self._held: dict[int, Row] = {}
        self._indexes: dict[Hashable, tuple[KeysOf, dict[Hashable, list[int]]]] = {}
        self._derived: dict[str, tuple[Hashable, Any]] = {}
        self._snapshot: list[Row] | None = None
        self._seen = 0

    def follow(self, version: Version, written: Written) -> None:
        self.version, self.written = version, written
        self._slots = version.positions
        self._column_ids = dict(zip(self.table.columns, version.columns, strict=True))
        self._headers = dict(zip(version.columns, self.table.columns, strict=True))
        self._reset()
        self.catch_up()

    def _position(self, slot: int) -> int:
        authored = len(self.table.rows)
        return slot if slot < authored else authored + bisect_left(self._added, slot)

    def row(self, slot: int) -> Row:
        return self.rows[self._position(slot)]

    def slot_of(self, row_id: str) -> int | None:
        return len(self.table.rows) + int(row_id) if row_id[0] == "+" else self._slots.get(row_id)

    def id_of(self, slot: int) -> str:
        assert self.version
        return self.version.ids[slot] if slot < len(self.table.rows) else f"+{slot - len(self.table.rows)}"

    def _cells(self, slot: int) -> dict[str, str]:
        assert self.version
        is_authored = slot < len(self.table.rows)
        return dict(zip(self.version.columns, self.tab.rows[slot], strict=True)) if is_authored else {}

    def _authored(self, slot: int) -> Row:
        return self.table.rows[slot] if slot < len(self.table.rows) else dict.fromkeys(self.table.columns, "")

    def row_without(self, slot: int, positions: Container[int] = ()) -> Row | None:
        """As it would be without those changes. None if one of them added it."""
        assert self.version
        row_id = self.id_of(slot)
        if row_id[0] == "+" and not self.written.stands(int(row_id), positions):
            return None
        shown = self.written.shown(row_id, self._cells(slot), self.version.copied.get(row_id, {}), positions)
        values = {self._headers[each]: write.value for each, write in shown.items() if each in self._headers}
        return self._authored(slot) | values | self._held.get(slot, {})

    def _show(self, slot: int) -> None:
        position, new = self._position(slot), self.row_without(slot)
        among_added = position - len(self.table.rows)
        is_there = among_added < 0 or self._added[among_added : among_added + 1] == [slot]
        for keys_of, index in self._indexes.values():
            for key in set(keys_of(self.rows[position])) if is_there else ():
                del index[key][bisect_left(index[key], slot)]
                if not index[key]:
                    del index[key]
            for key in set(keys_of(new)) if new else ():
                insort(index[key], slot)
        for column in list(self._derived):
            if not (is_there and new and new[column] is self.rows[position][column]):
                del self._derived[column]
        self.rows[position : position + is_there] = [new] if new else []
        if among_added >= 0:
            self._added[among_added : among_added + is_there] = [slot] if new else []
        self._snapshot = None

    def _booking(self, row_id: str, cells: Mapping[str, str]) -> Row:
        assert self.version
        return self.written.booking(row_id, cells, self.version.copied.get(row_id, {}))

    def _rows_in_doubt(self) -> Iterator[tuple[str, Row, list[int]]]:
        """Each booking whose row cannot be told, with the slots that it might have."""
        assert self.version
        for row_id, options in self.version.doubts.items():
            if options and (booking := self._booking(row_id, self.version.gone[row_id])):
                yield row_id, booking, [self._slots[each] for each in options]

    def _columns_in_doubt(self) -> Iterator[tuple[str, int]]:
        """Each column that cannot be told, with each slot that has a booking in it."""
        assert self.version
        for column in self.version.column_doubts:
            for row_id in self.written.rows:
                if (slot := self._slots.get(row_id)) is not None and column in self._booking(row_id, {}):
                    yield column, slot

    def _holds(self) -> dict[int, Row]:
        """What the rows that might be booked show, so that no rule takes them for free."""
        assert self.version
        held: dict[int, Row] = defaultdict(dict)
        for _, booking, slots in self._rows_in_doubt():
            for slot in slots:
                held[slot] |= {
                    header: ON_HOLD if isinstance(self.table.rows[slot][header], str) else value
                    for column, value in booking.items()
                    if (header := self._headers.get(column))
                }
        for column, slot in self._columns_in_doubt():
            headers = (self._headers[each] for each in self.version.column_doubts[column])
            held[slot] |= {each: ON_HOLD for each in headers if not comparable(self.table.rows[slot][each])}
        return dict(held)

    def catch_up(self) -> None:
        if self.version is None or self._seen == len(self.written.touched):
            return
        row_ids, self._seen = set(self.written.touched[self._seen :]), len(self.written.touched)
        slots = {slot for slot in map(self.slot_of, row_ids) if slot is not None}
        if self.version.column_doubts or self.version.doubts.keys() & row_ids:
            slots |= self._held.keys()
            self._held = self._holds()
            slots |= self._held.keys()
        for slot in sorted(slots):
            self._show(slot)

    def is_on_hold(self, slot: int) -> bool:
        return slot in self._held

    def index(self, name: Hashable, keys_of: KeysOf) -> Mapping[Hashable, Sequence[int]]:
        """The slots that have each key, in order. It is built once for its `name`, and then kept up."""
        if (found := self._indexes.pop(name, None)) is None:
            found = keys_of, defaultdict(list)
            for slot, row in zip([*range(len(self.table.rows)), *self._added], self.rows, strict=True):
                for key in set(keys_of(row)):
                    found[1][key].append(slot)
        self._indexes[name] = found
        if len(self._indexes) > _INDEXES_KEPT:
            del self._indexes[next(iter(self._indexes))]
        return found[1]

    def sample(self, column: str) -> Any:
        """The first value in a column, passing over a word such as "tbc" among the author's numbers."""
        are_text = self.index(
            ("filled", column), lambda row: [isinstance(row[column], str)] * (row[column] not in (None, ""))
        )
        firsts = {is_text: slots[0] for is_text, slots in are_text.items() if slots}
        is_typed = firsts.get(False, len(self.table.rows)) < len(self.table.rows)
        return self.row(firsts[False] if is_typed else min(firsts.values()))[column] if firsts else None

    def distinct(self, column: str) -> list[Any]:
        """A column's values, each once, in the order in which they first come."""
        column = self.table.column(column) or column
        index = self.index(("text", column), lambda row: [repr(row[column])])
        values = (self.row(slot)[column] for slot in sorted(slots[0] for slots in index.values()))
        return [value for value in values if value not in (None, "")]

    def derived(self, column: str, name: Hashable, make: Callable[[], T]) -> T:
        """What `make` works out from a column. It is kept until the column, or its `name`, changes."""
        column = self.table.column(column) or column
        if column not in self._derived or self._derived[column][0] != name:
            self._derived[column] = name, make()
        return cast(T, self._derived[column][1])

    def cells_with(
        self, column: str, keys_of: Callable[[Any], Iterable[Hashable]], key: Hashable
    ) -> list[Any]:
        """A column's first few values that are filed under a key."""
        column = self.table.column(column) or column
        slots = self.index((keys_of, column), lambda row: keys_of(row[column])).get(key, ())
        return [self.row(slot)[column] for slot in slots[:_MOST_ALIKE]]

    def snapshot(self) -> list[Row]:
        """The rows in a list that never changes, and is the same one for as long as they are."""
        if self._snapshot is None:
            self._snapshot = list(self.rows) if self.version else self.rows
        return self._snapshot

    def column_ids(self, headers: Iterable[str]) -> list[str]:
        return [self._column_ids[header] for header in headers]

    def change(self, slot: int, values: Row, *, added_at: int | None = None) -> Change:
        assert self.version
        authored, columns = self._authored(slot), self.column_ids(values)
        return Change(
            self.version.table,
            dict(zip(columns, values.values(), strict=True)),
            authored | values,
            added_at,
            {column: authored[header] for column, header in zip(columns, values, strict=True)},
            row_id=self.id_of(slot),
        )

    def problems(self) -> Iterator[Problem]:
        if not (version := self.version):
            return

        def by_header(values: Row) -> Row:
            return {version.headers.get(column, column): value for column, value in values.items()}

        for row_id, booking, slots in self._rows_in_doubt():
            was = version.written.get(row_id) or self.written.changes[self.written.last_position(row_id)].row
            was = {
                name: value
                for name, value in was.items()
                if comparable(value) and name not in by_header(booking)
            }
            header = next((self._headers[each] for each in booking if each in self._headers), None)
            cells = [self.table.address(slot, header or self.table.columns[0]) for slot in slots]
            yield Problem(
                "warning",
                "row-in-doubt",
                f"The agent wrote {_in_words(by_header(booking))} in the row that had "
                f"{_in_words(was) if was else 'no other value'}. Since your edit, that could be row "
                f"{_listed([cell.row for cell in cells], 'or')}, so the agent books nobody there. Type "
                "what it wrote into the right row, and save. If the row is gone, put it back as it was: you "
                "can delete it in a later save.",
                cells[0],
            )
        for column in dict(self._columns_in_doubt()):
            headers = [self._headers[each] for each in version.column_doubts[column]]
            yield Problem(
                "warning",
                "column-in-doubt",
                f'The agent has written in the column "{version.headers[column]}". Since your edit, that '
                f"could be {_listed(headers, 'or')}, so the rows that it wrote in are on hold. Give the "
                "column its old name, and save. You can then rename it in a save of its own.",
                self.table.address(None, headers[0]),
            )
        for row_id, column in version.overwritten:
            slot, writes = self._slots[row_id], self.written.rows.get(row_id, {}).get(column)
            if writes and column not in self.written.shown(row_id, self._cells(slot), {}):
                yield Problem(
                    "warning",
                    "write-replaced",
                    f"The agent had written {_in_words(by_header({column: writes[-1].value}))} in this row, "
                    "and what you typed takes its place. If you did not mean that, put the cell back.",
                    self.table.address(slot, self._headers[column]),
                )
