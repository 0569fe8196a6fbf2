"""The table tools: finding, adding and changing rows."""

import asyncio
import re
import time as clock
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, time
from typing import Any

from autograms_sheet.graph.model import Graph
from autograms_sheet.language.clock import now
from autograms_sheet.language.data import as_text, copy_data
from autograms_sheet.language.tables import MAX_ROWS
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.language.values import Money, Shown, plain
from autograms_sheet.problems import did_you_mean, fold
from autograms_sheet.tools.failures import ToolFailed
from autograms_sheet.tools.tables.log import Change, Row, comparable
from autograms_sheet.tools.tables.shared import Hold, SharedRows, own_name
from autograms_sheet.tools.tables.view import View

# Longer than a dead server's hold takes to lapse.
SECONDS_TO_WAIT = 8.0
_KINDS = {bool: "yes/no", int: "number", float: "number", date: "date", time: "time"}
_WORD = re.compile(r"[^\W\d_]{3,}")
_LONGEST_NAME = 40
_MOST_NAMED_ROWS = 3


class _Unsettled(ToolFailed):
    """Whether a row matches depends on a turn that is still under way."""


def _fits(row: Row | None, where: Row, *, by_words: bool = False) -> bool:
    def fits(cell: str, text: str) -> bool:
        return set(text.split()) <= set(cell.split()) if by_words and text else cell == text

    return row is not None and all(fits(comparable(row[name]), comparable(v)) for name, v in where.items())


def _matching(view: View, where: Row) -> Sequence[int]:
    columns = tuple(sorted(where))

    def key(row: Row) -> tuple[str, ...]:
        return tuple(comparable(row[column]) for column in columns)

    return view.index(("equal", columns), lambda row: [key(row)]).get(key(where), ())


def _spellings(value: Any) -> list[str]:
    text = comparable(value)
    shown = [value.text.casefold()] if isinstance(value, Shown) and value.text else []
    return [*shown, text.lstrip("0")] if text.isdecimal() else shown or [text] * isinstance(value, str)


def _spelt_otherwise(view: View, column: str, value: Any) -> list[Any]:
    """The cells that are this value but for noughts in front, or that are shown as this text."""
    index = view.index(("spelt", column), lambda row: _spellings(row[column]))
    return [view.row(slot)[column] for key in _spellings(value) for slot in index.get(key, ())[:20]]


def _with_word(view: View, column: str, word: str) -> Sequence[int]:
    return view.index(("words", column), lambda row: comparable(row[column]).split()).get(word, ())


def _matching_words(view: View, where: Row) -> Sequence[int]:
    found = [_with_word(view, name, word) for name, v in where.items() for word in comparable(v).split()]
    return [slot for slot in min(found, key=len, default=()) if _fits(view.row(slot), where, by_words=True)]


def _names_in(row: Row) -> list[str]:
    cells = (cell for cell in row.values() if isinstance(cell, str) and len(cell) <= _LONGEST_NAME)
    return [word for cell in cells for word in _WORD.findall(cell) if word[0].isupper()]


class Tables:
    """The tables of one sheet, or only those that are `allowed`, with what has been written to them."""

    def __init__(
        self, shared: SharedRows, hold: Hold, graph: Graph, namespace: str, allowed: Collection[str] | None
    ) -> None:
        self._shared, self._hold, self._graph, self._namespace = shared, hold, graph, namespace
        self.locale = graph.settings.locale
        self._all = {own_name(table.name): table for table in graph.namespaces[namespace].tables.values()}
        self.headers = {name: self._all[name].columns for name in (self._all if allowed is None else allowed)}

    def _view(self, name: str) -> View:
        found = (
            name if name in self.headers else next((n for n in self.headers if fold(n) == fold(name)), None)
        )
        if found is None:
            hint = (
                did_you_mean(name, self.headers) or f" The tables are: {', '.join(self.headers) or 'none'}."
            )
            raise ToolFailed(f'There is no table "{name[:80]}".{hint}')
        return self._shared.view(self._graph, self._namespace, self._all[found])

    def choices(self, table: str, column: str) -> list[Any]:
        return self._shared.view(self._graph, self._namespace, self._all[table]).distinct(column)

    def _as_in_column(self, view: View, column: str, value: Any) -> Any:
        """Text such as "4 pm" becomes a time in a column of times."""
        from autograms_sheet.language.columns import is_code
        from autograms_sheet.language.parsers.by_type import reader_for
        from autograms_sheet.language.parsers.reader import Unreadable

        sample = view.sample(column)
        if isinstance(value, str) and not is_code(value) and (kind := _KINDS.get(type(plain(sample)))):
            if found := _spelt_otherwise(view, column, value):
                return found[0]
            with suppress(Unreadable):
                value = reader_for(TypeSpec(kind), locale=self.locale, now=now()).check(value)
        is_amount = isinstance(sample, Money) and type(value) in (int, float)
        return Money(value, sample.currency) if is_amount else value

    def _sought(self, view: View, given: Mapping[Any, Any]) -> Row:
        """The number 123 finds the text "00123", and the other way round."""
        cells = self._cells(view, given)
        for column, value in cells.items():
            if value in (None, "") or _matching(view, {column: value}):
                continue
            sample, is_text = view.sample(column), isinstance(value, str)
            if isinstance(sample, str) != is_text and (found := _spelt_otherwise(view, column, value)):
                if len(set(map(comparable, found))) > 1:
                    raise ToolFailed(
                        f'The number {value} could be the text "{found[0]}" or "{found[-1]}" in "{column}". '
                        "Give the row that saves it the type text."
                    )
                cells[column] = found[0]
            elif is_text != isinstance(sample, str) and sample is not None:
                text, other = (value, sample) if is_text else (sample, value)
                if isinstance(other, date | time) and any(map(str.isdigit, text)):
                    raise ToolFailed(
                        f'In "{column}", the text "{text[:60]}" cannot be compared with a '
                        f'{type(other).__name__}. Write it as {as_text(other)} is written, or set "locale".'
                    )
        return cells

    def _cells(self, view: View, given: Mapping[Any, Any]) -> Row:
        table, cells = view.table, {}
        for name, value in given.items():
            if (column := table.column(str(name))) is None:
                raise ToolFailed(
                    f'The table "{table.name}" has no column "{name}". It has: {", ".join(table.columns)}.'
                )
            cells[column] = self._as_in_column(view, column, value)
        return cells

    async def find_rows(self, table: str, where: Row, *, loosely: bool = False) -> list[Row]:
        """`loosely`, part of a cell will do if no whole one matches: a model often has only a first name."""
        await self._shared.catch_up(self._graph)
        view = self._view(table)
        cells = self._sought(view, where)
        found = _matching(view, cells) or (_matching_words(view, cells) if loosely else ())
        return [copy_data(view.row(slot)) for slot in found]

    async def rows_named_in(self, text: str) -> dict[str, list[Row]]:
        """By table, the few rows in which a short cell shares a capitalised word with the text."""
        names = {word for word in _WORD.findall(text) if word[0].isupper()}
        await self._shared.catch_up(self._graph)
        found = {}
        for table in self.headers if names else ():
            view = self._view(table)
            index = view.index("names", _names_in)
            slots = {slot for name in names for slot in index.get(name, ())[: _MOST_NAMED_ROWS + 1]}
            if 0 < len(slots) <= _MOST_NAMED_ROWS:
                found[table] = [copy_data(view.row(slot)) for slot in sorted(slots)]
        return found

    async def append_row(self, table: str, values: Row) -> Row:
        view = self._view(table)
        if not values:
            raise ToolFailed("It is given no values to add.")

        def plan() -> Change:
            if len(view.rows) >= MAX_ROWS:
                raise ToolFailed(f'The table "{table}" is full: it can have {MAX_ROWS:,} rows.')
            position = self._shared.length
            return view.change(len(view.table.rows) + position, self._cells(view, values), added_at=position)

        return dict(copy_data((await self._shared.write(self._graph, view, self._hold, plan)).row))

    def _pick(self, view: View, where: Row, values: Row, loosely: bool) -> int:
        """The first row that matches, whichever way the turns that are under way end."""
        found, by_words = _matching(view, where), False
        if not found and loosely and len(partly := _matching_words(view, where)) == 1:
            found, by_words = partly, True
        unsaved = self._shared.held_by_others(view, self._hold)

        def matched_before(slot: int) -> bool:
            return _fits(view.row_without(slot, unsaved), where, by_words=by_words)

        open_slots = (slot for slot in found if not self._is_on_hold(view, slot, values))
        if (slot := next(filter(matched_before, open_slots), None)) is not None:
            return slot
        sought = ", ".join(f"{name} {as_text(v) if comparable(v) else 'blank'}" for name, v in where.items())
        if any(matched_before(slot) != (slot in found) for slot in unsaved.values()):
            raise _Unsettled(
                f'Another conversation is changing the row of "{view.table.name}" with {sought}.'
            )
        if found:
            raise ToolFailed(
                f'The row of "{view.table.name}" with {sought} is on hold, as the table was edited.'
            )
        raise ToolFailed(f'No row of "{view.table.name}" has {sought}.')

    def _is_on_hold(self, view: View, slot: int, values: Row) -> bool:
        return view.is_on_hold(slot) or self._shared.is_outdated(view, slot, values)

    async def update_row(self, table: str, where: Row, values: Row, *, loosely: bool = False) -> Row:
        view = self._view(table)
        if not where or not values:
            raise ToolFailed("It needs both where, to pick a row, and the values to set.")
        changed: Row = {}

        def plan() -> Change:
            cells = self._cells(view, values)
            slot = self._pick(view, self._sought(view, where), cells, loosely)
            changed.update(view.row(slot) | cells)
            return view.change(slot, cells)

        deadline, pause = clock.monotonic() + SECONDS_TO_WAIT, 0.005
        while True:
            try:
                await self._shared.write(self._graph, view, self._hold, plan)
                return dict(copy_data(changed))
            except _Unsettled as unsettled:
                if clock.monotonic() > deadline:
                    raise ToolFailed(unsettled.message) from None
            await asyncio.sleep(pause := min(2 * pause, 0.2))
