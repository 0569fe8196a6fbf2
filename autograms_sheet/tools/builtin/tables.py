"""The table tools: finding, adding and changing rows."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from autograms_sheet.graph.model import Graph
from autograms_sheet.language.data import as_text, copy_data
from autograms_sheet.language.tables import MAX_ROWS, Table
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.problems import did_you_mean, fold
from autograms_sheet.tools.failures import ToolFailed
from autograms_sheet.tools.written_rows import Change, MemoryRowLog, Overlay, Row, RowLog, comparable

_KINDS = {bool: "yes/no", int: "number", float: "number", date: "date", time: "time"}
_WORD = re.compile(r"[^\W\d_]{3,}")
_LONGEST_NAME = 40
_MOST_NAMED_ROWS = 3


def _own_name(table: Table) -> str:
    return table.name.rpartition("]")[2] if table.name.startswith("[") else table.name


class SharedRows:
    """This process's copy of one agent's log, and of the tables that it makes."""

    def __init__(self, log: RowLog) -> None:
        self.agent, self._log = "", log
        self.changes: list[Change] = []
        self._overlays: dict[str, list[Overlay]] = {}

    def as_of(self, position: int) -> "SharedRows":
        apart = SharedRows(MemoryRowLog(self.changes[:position]))
        apart.changes = self.changes[:position]
        return apart

    async def refresh(self) -> None:
        known = len(self.changes)
        newer = await self._log.since(self.agent, known)
        self.changes += newer[len(self.changes) - known :]

    def overlay(self, table: Table, namespace: str) -> Overlay:
        name = f"{namespace}/{_own_name(table)}" if namespace else table.name
        versions = self._overlays.setdefault(name, [])
        overlay = next((each for each in versions if each.table is table), None)
        if overlay is None:
            # After a reload, turns that are under way still use the version before.
            versions[:] = [overlay := Overlay(table, name), *versions[:1]]
        overlay.catch_up(self.changes)
        return overlay

    async def write(self, plan: Callable[[], Change]) -> Row:
        """Plans the change afresh whenever someone else has written first."""
        while True:
            await self.refresh()
            position, change = len(self.changes), plan()
            if await self._log.add(self.agent, position, change):
                self.changes += [change] if len(self.changes) == position else []
                return dict(copy_data(change.row))


class Tables:
    """The tables of one sheet, or only those that are `allowed`, with what has been written to them."""

    def __init__(
        self, shared: SharedRows, graph: Graph, namespace: str, allowed: Collection[str] | None = None
    ) -> None:
        self._shared, self._namespace = shared, namespace
        self.locale = graph.settings.locale
        self._all = {_own_name(table): table for table in graph.namespaces[namespace].tables.values()}
        self.headers = {name: self._all[name].columns for name in (self._all if allowed is None else allowed)}

    def _overlay(self, name: str) -> Overlay:
        found = (
            name if name in self.headers else next((n for n in self.headers if fold(n) == fold(name)), None)
        )
        if found is None:
            hint = (
                did_you_mean(name, self.headers) or f" The tables are: {', '.join(self.headers) or 'none'}."
            )
            raise ToolFailed(f'There is no table "{name[:80]}".{hint}')
        return self._shared.overlay(self._all[found], self._namespace)

    def column(self, table: str, column: str) -> list[Any]:
        overlay = self._shared.overlay(self._all[table], self._namespace)
        return [row[overlay.table.column(column) or column] for row in overlay.rows]

    def _as_in_column(self, overlay: Overlay, column: str, value: Any) -> Any:
        """Text such as "4 pm" becomes a time in a column of times."""
        from autograms_sheet.language.columns import is_code
        from autograms_sheet.language.parsers import Unreadable, reader_for

        if isinstance(value, str) and not is_code(value):
            sample = next((row[column] for row in overlay.rows if row[column] not in (None, "")), None)
            if kind := _KINDS.get(type(sample)):
                with suppress(Unreadable):
                    return reader_for(TypeSpec(kind), locale=self.locale, now=datetime.now()).check(value)
        return value

    def _cells(self, overlay: Overlay, given: Mapping[Any, Any]) -> Row:
        table, cells = overlay.table, {}
        for name, value in given.items():
            if (column := table.column(str(name))) is None:
                raise ToolFailed(
                    f'The table "{table.name}" has no column "{name}". It has: {", ".join(table.columns)}.'
                )
            cells[column] = self._as_in_column(overlay, column, value)
        return cells

    def _matching(self, overlay: Overlay, where: Row, *, by_words: bool = False) -> list[int]:
        wanted = [(column, comparable(value)) for column, value in where.items()]

        def fits(cell: Any, text: str) -> bool:
            if by_words and text:
                return set(text.split()) <= set(comparable(cell).split())
            return comparable(cell) == text

        rows = enumerate(overlay.rows)
        return [position for position, row in rows if all(fits(row[column], text) for column, text in wanted)]

    async def find_rows(self, table: str, where: Row, *, loosely: bool = False) -> list[Row]:
        """`loosely`, part of a cell will do if no whole one matches: a model often has only a first name."""
        await self._shared.refresh()
        overlay = self._overlay(table)
        cells = self._cells(overlay, where)
        found = self._matching(overlay, cells) or self._matching(overlay, cells, by_words=loosely)
        return [copy_data(overlay.rows[position]) for position in found]

    async def rows_named_in(self, text: str) -> dict[str, list[Row]]:
        """By table, the few rows in which a short cell shares a capitalised word with the text."""
        names = {word for word in _WORD.findall(text) if word[0].isupper()}

        def is_named(cell: Any) -> bool:
            is_a_name = isinstance(cell, str) and len(cell) <= _LONGEST_NAME
            return is_a_name and not names.isdisjoint(_WORD.findall(cell))

        await self._shared.refresh()
        found = {}
        for table in self.headers if names else ():
            rows = [row for row in self._overlay(table).rows if any(map(is_named, row.values()))]
            if 0 < len(rows) <= _MOST_NAMED_ROWS:
                found[table] = copy_data(rows)
        return found

    async def append_row(self, table: str, values: Row) -> Row:
        def plan() -> Change:
            overlay = self._overlay(table)
            if not values:
                raise ToolFailed("It is given no values to add.")
            if len(overlay.rows) >= MAX_ROWS:
                raise ToolFailed(f'The table "{table}" is full: it can have {MAX_ROWS:,} rows.')
            return overlay.adding(self._cells(overlay, values), len(self._shared.changes))

        return await self._shared.write(plan)

    async def update_row(self, table: str, where: Row, values: Row, *, loosely: bool = False) -> Row:
        def plan() -> Change:
            overlay = self._overlay(table)
            if not where or not values:
                raise ToolFailed("It needs both where, to pick a row, and the values to set.")
            cells = self._cells(overlay, where)
            found = self._matching(overlay, cells)
            if not found and loosely and len(partly := self._matching(overlay, cells, by_words=True)) == 1:
                found = partly
            if not found:
                sought = ", ".join(
                    f"{name} {as_text(v) if comparable(v) else 'blank'}" for name, v in cells.items()
                )
                raise ToolFailed(f'No row of "{overlay.table.name}" has {sought}.')
            return overlay.changing(found[0], self._cells(overlay, values), cells)

        return await self._shared.write(plan)
