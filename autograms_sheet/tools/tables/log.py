"""The log of one agent's writes to its tables. Of two writers only one gets each position."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from autograms_sheet.language.data import as_text
from autograms_sheet.problems import Conflict, fold
from autograms_sheet.tools.tables.matching import Cells

Row = dict[str, Any]


def comparable(value: Any) -> str:
    """Blanks are alike, as are 5 and 5.0, and letter case does not count."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else as_text(value).strip().casefold()


@lru_cache(maxsize=4096)
def respellings(cell: str) -> tuple[str, ...]:
    """A comparable cell, and then the numbers or dates that it reads as once its column is no longer text."""
    from autograms_sheet.language.columns import typed_column

    values = (typed_column([cell.upper()], locale)[0][0] for locale in ("en-GB", "en-US", "de-DE"))
    return cell, *(comparable(value) for value in values if not isinstance(value, str))


class Change(NamedTuple):
    """`values` were written to the row `row_id`, over `origin`, which is what the sheet had in those cells.

    Tables and columns go by the names that they first had. `row` is for the export, by its headers then.
    An added row has the position that added it, `added_at`. A change that `undoes` another has no values.
    Only format 1 has `nth` and `keys`, in place of a `row_id`.
    """

    table: str
    values: Row
    row: Row
    added_at: int | None = None
    origin: Row | None = None
    nth: int = 0
    keys: Sequence[str] = ()
    row_id: str = ""
    undoes: int | None = None


@dataclass(frozen=True)
class Version:
    """A table as its author last saved it, with an id for each row and column. Only the newest is kept."""

    table: str
    name: str
    digest: str
    # The book's other tabs, none of which can be this one renamed.
    beside: list[str]
    columns: list[str]
    # The latest header of every column that it has had.
    headers: dict[str, str]
    ids: list[str]
    rows: Sequence[Cells]
    ids_used: int = 0
    # Rows that it no longer has, in case they come back.
    gone: dict[str, dict[str, str]] = field(default_factory=dict)
    # The rows that a gone row might be. They are listed only if it has been written to.
    doubts: dict[str, list[str]] = field(default_factory=dict)
    # The columns that a gone column might be.
    column_doubts: dict[str, list[str]] = field(default_factory=dict)
    # By row and column, the position of the last write that the author has typed into the sheet.
    copied: dict[str, dict[str, int]] = field(default_factory=dict)
    # The rows and columns in which this save typed something else over a write.
    overwritten: list[tuple[str, str]] = field(default_factory=list)
    # What the sheet last had for the rows that are written to, for the export.
    written: dict[str, Row] = field(default_factory=dict)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {row_id: position for position, row_id in enumerate(self.ids)}


def written_row(changes: Iterable[Change], version: Version | None, row_id: str) -> Row:
    """A row as the sheet last had it, with all that was written to it, under the latest headers."""
    row: Row = {}
    values: Row = {}
    for change in changes:
        row = change.row
        values |= {fold(column): value for column, value in change.values.items()}
    row = version.written.get(row_id, row) if version else row
    columns = version.headers if version else {}
    ids = {fold(header): column for column, header in columns.items()}
    headers = {ids.get(fold(header), fold(header)): header for header in row} | columns
    cells = {ids.get(fold(header), fold(header)): value for header, value in row.items()} | values
    return {headers.get(column, column): value for column, value in cells.items()}


class Entry(NamedTuple):
    """A change has a `hold` until its turn is saved. One that was dropped leaves no `item`."""

    position: int
    item: Change | Version | None
    hold: str | None = None


class RowLog(Protocol):
    async def read(self, position: int, held: Collection[int], label: str) -> list[Entry]:
        """Those from `position` on, and those that were `held`. First it drops the holds of dead servers.

        Another server's hold with that `label` is this turn's own last try, and is dropped at once.
        """

    async def add(self, entry: Entry, replacing: int | None = None) -> bool:
        """False if another writer has taken its position."""

    def keep(self, transaction: Any, hold: str, positions: Collection[int], undone: Collection[int]) -> None:
        """Makes held changes stand, in place of those `undone`. Raises `lapsed()` if one has been dropped."""

    async def drop(self, hold: str, positions: Collection[int]) -> None:
        """Never fails: a hold that cannot be dropped lapses."""

    def release(self, hold: str) -> None:
        """Once it has been kept."""

    async def atomically(self, work: Callable[[Any], None]) -> None:
        """Runs `work` with a transaction of its own."""


def lapsed() -> Conflict:
    return Conflict(
        "This turn was held up for so long that its changes to a table were dropped, so it was not saved. "
        "Send the message again."
    )


class MemoryRowLog:
    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self._entries = list(entries)

    async def read(self, position: int, held: Collection[int], label: str) -> list[Entry]:
        return [self._entries[each] for each in held] + self._entries[position:]

    async def add(self, entry: Entry, replacing: int | None = None) -> bool:
        if entry.position != len(self._entries):
            return False
        self._entries.append(entry)
        self._empty(() if replacing is None else [replacing])
        return True

    def _empty(self, positions: Collection[int]) -> None:
        for position in positions:
            self._entries[position] = Entry(position, None)

    def keep(self, transaction: Any, hold: str, positions: Collection[int], undone: Collection[int]) -> None:
        if any(self._entries[position].hold != hold for position in positions):
            raise lapsed()
        for position in positions:
            self._entries[position] = self._entries[position]._replace(hold=None)
        self._empty(undone)

    async def drop(self, hold: str, positions: Collection[int]) -> None:
        self._empty(
            [each.position for p in positions for each in self._entries[p : p + 1] if each.hold == hold]
        )

    def release(self, hold: str) -> None:
        pass

    async def atomically(self, work: Callable[[Any], None]) -> None:
        work(None)
