"""The cells in which two saves of a tab differ. A row or column that has only moved along is no change."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from autograms_sheet.problems import Address
from autograms_sheet.sheets.cells import MarkKind, Tab

# In a longer stretch of changed rows, they are paired in order.
_MOST_SEARCHED = 50


class Line(NamedTuple):
    number: int
    cells: tuple[str, ...]


class CellChange(NamedTuple):
    """The `address` is in the later save, unless the cell's row or column `is_removed`."""

    address: Address
    header: str
    before: str
    after: str
    is_removed: bool = False


def lines_of(tab: Tab | None) -> list[Line]:
    """A cell with a formula is its formula, so that being worked out afresh does not change it."""
    if tab is None:
        return []
    stored = tab.workbook.cells(tab.name) if tab.workbook and tab.workbook.has_formulas(tab.name) else {}
    lines = []
    for row in tab.rows():
        cells = list(row.cells)
        for index, mark in row.marks.items():
            if mark.kind in (MarkKind.NUMBER, MarkKind.DATE) and index < len(cells):
                cells[index] += f" ({mark.value})" if mark.value != cells[index] else ""
        for index in range(len(cells)) if stored else ():
            if (cell := stored.get((row.number, index + 1))) and cell.formula:
                cells[index] = "=" + cell.formula.removeprefix("=")
        while cells and not cells[-1]:
            cells.pop()
        lines.append(Line(row.number, tuple(cells)))
    return lines


def digest_of(tab: Tab) -> str:
    """Of all that could matter to an agent, and of nothing else, such as colours or the cursor."""
    found = hashlib.sha256()
    for row in tab.rows():
        found.update(
            ascii((row.number, list(row.cells), [each.value for each in row.marks.values()])).encode()
        )
    if tab.workbook and tab.workbook.has_formulas(tab.name):
        formulas = [
            (place, cell.formula) for place, cell in tab.workbook.cells(tab.name).items() if cell.formula
        ]
        found.update(ascii(formulas).encode())
    return found.hexdigest()[:16]


def _columns(before: Sequence[Line], after: Sequence[Line]) -> list[tuple[int | None, int | None]]:
    """Each column's index in both. They go by their headers, and else by their places."""
    old, new = (
        [*lines[0].cells, *[""] * (max(len(each.cells) for each in lines) - len(lines[0].cells))]
        if lines
        else []
        for lines in (before, after)
    )
    pairs = {at: old.index(name) for at, name in enumerate(new) if old.count(name) == new.count(name) == 1}
    pairs |= {at: at for at in range(min(len(old), len(new))) if at not in pairs and at not in pairs.values()}
    removed = [(at, None) for at in range(len(old)) if at not in pairs.values()]
    return [*((pairs.get(at), at) for at in range(len(new))), *removed]


def _in_order(lines: Sequence[Line], columns: Sequence[int | None]) -> list[tuple[str, ...]]:
    return [
        tuple("" if at is None or at >= len(each.cells) else each.cells[at] for at in columns)
        for each in lines
    ]


def _paired(
    old: Sequence[tuple[str, ...]], new: Sequence[tuple[str, ...]], was: range, now: range
) -> Iterable[tuple[int | None, int | None]]:
    """A row that has half of its cells as they were is that row, edited."""
    left, pairs = list(was), {}
    for at in now if max(len(was), len(now)) <= _MOST_SEARCHED else ():
        shared = {each: sum(a == b != "" for a, b in zip(old[each], new[at], strict=True)) for each in left}
        best = max(left, key=shared.__getitem__, default=None)
        if best is not None and 2 * shared[best] >= sum(map(bool, new[at])):
            left.remove(best)
            pairs[at] = best
    if not pairs:
        return zip_longest(was, now)
    return [*((pairs.get(at), at) for at in now), *((each, None) for each in left)]


def changed_cells(name: str, one: Tab | None, other: Tab | None) -> Iterator[CellChange]:
    before, after = lines_of(one), lines_of(other)
    columns = _columns(before, after)
    old, new = (
        _in_order(before, [each[0] for each in columns]),
        _in_order(after, [each[1] for each in columns]),
    )
    blank = ("",) * len(columns)
    headers = [now or was for was, now in zip((old or [blank])[0], (new or [blank])[0], strict=True)]
    for kind, first, end, first_now, end_now in SequenceMatcher(None, old, new).get_opcodes():
        rows = () if kind == "equal" else _paired(old, new, range(first, end), range(first_now, end_now))
        for was, now in rows:
            texts = zip(blank if was is None else old[was], blank if now is None else new[now], strict=True)
            for (column, column_now), header, (text, text_now) in zip(columns, headers, texts, strict=True):
                if text == text_now:
                    continue
                if now is not None and column_now is not None:
                    yield CellChange(Address(name, after[now].number, column_now + 1), header, text, text_now)
                elif was is not None and column is not None:
                    yield CellChange(Address(name, before[was].number, column + 1), header, text, "", True)
