"""The rows that an agent has written: a log of changes, laid over the author's tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from autograms_sheet.language.data import as_text
from autograms_sheet.language.tables import Table
from autograms_sheet.problems import fold

Row = dict[str, Any]


class Change(NamedTuple):
    """`values` were written to a row, which then read as `row`.

    An added row is known by `added_at`, the position in the log that added it. An author's row is known by
    what the sheet held for it, `origin`; by which of its equals it was, `nth`; and by the columns that it
    was picked by, `keys`.
    """

    table: str
    values: Row
    row: Row
    added_at: int | None = None
    origin: Row | None = None
    nth: int = 0
    keys: Sequence[str] = ()


class RowLog(Protocol):
    async def since(self, agent: str, position: int) -> list[Change]: ...

    async def add(self, agent: str, position: int, change: Change) -> bool:
        """False if another writer has taken that position. This is what makes a write atomic."""


class MemoryRowLog:
    """Holds the changes of one agent."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self._changes = list(changes)

    async def since(self, agent: str, position: int) -> list[Change]:
        return self._changes[position:]

    async def add(self, agent: str, position: int, change: Change) -> bool:
        is_next = len(self._changes) == position
        self._changes += [change] if is_next else []
        return is_next


def comparable(value: Any) -> str:
    """Blanks are alike, as are 5 and 5.0, and letter case does not count."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else as_text(value).strip().casefold()


def identity(change: Change) -> str:
    """The same for all the changes to one row of a table."""
    return ascii((change.added_at, change.nth, *map(comparable, (change.origin or {}).values())))


class Overlay:
    """One table with the changes applied. `rows` is replaced, never altered, so that readers can keep it."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.rows: list[Row] = table.rows
        self._applied = 0
        self._added: dict[int, int] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[int]]] = {}

    def _in_our_columns(self, values: Mapping[str, Any]) -> Row:
        return {column: value for name, value in values.items() if (column := self.table.column(name))}

    def _equals(self, values: Row) -> list[int]:
        """The positions of the author's rows that have these values."""
        columns = tuple(values)
        if columns not in self._indexes:
            index = self._indexes[columns] = {}
            for position, row in enumerate(self.table.rows):
                index.setdefault(tuple(comparable(row[name]) for name in columns), []).append(position)
        return self._indexes[columns].get(tuple(map(comparable, values.values())), []) if values else []

    def _locate(self, change: Change, origin: Row) -> int | None:
        if equals := self._equals(origin):
            return equals[change.nth] if change.nth < len(equals) else None
        keys = [column for column in map(self.table.column, change.keys) if column]
        picked = self._equals({name: origin[name] for name in keys})
        return picked[0] if len(picked) == 1 and len(keys) == len(change.keys) else None

    def _apply(self, rows: list[Row], change: Change) -> None:
        values = self._in_our_columns(change.values)
        if change.added_at is not None:
            position = self._added.setdefault(change.added_at, len(rows))
            if position == len(rows):
                rows.append(dict.fromkeys(self.table.columns, ""))
            rows[position] = rows[position] | values
            return
        origin = self._in_our_columns(change.origin or {})
        if (found := self._locate(change, origin)) is not None:
            # A cell that the author has edited since holds the newer word.
            authored = self.table.rows[found]
            unedited = (name for name in values if comparable(authored[name]) == comparable(origin.get(name)))
            rows[found] = rows[found] | {name: values[name] for name in unedited}

    def catch_up(self, log: Sequence[Change]) -> None:
        if self._applied == len(log):
            return
        own = [change for change in log[self._applied :] if fold(change.table) == fold(self.name)]
        self._applied = len(log)
        if own:
            rows = list(self.rows)
            for change in own:
                self._apply(rows, change)
            self.rows = rows

    def adding(self, values: Row, log_position: int) -> Change:
        return Change(self.name, values, dict.fromkeys(self.table.columns, "") | values, log_position)

    def changing(self, position: int, values: Row, where: Row) -> Change:
        row = self.rows[position] | values
        if position >= len(self.table.rows):
            return Change(self.name, values, row, list(self._added)[position - len(self.table.rows)])
        origin = self.table.rows[position]
        keys = [name for name in where if name not in values]
        if len(self._equals({name: origin[name] for name in keys})) > 1:
            keys = []
        return Change(self.name, values, row, None, origin, self._equals(origin).index(position), keys)
