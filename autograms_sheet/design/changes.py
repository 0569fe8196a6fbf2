"""Lists the cells in which two sets of tabs differ, allowing for rows that were added or removed."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from autograms_sheet.problems import Address
from autograms_sheet.sheets.write import Grid

_Row = tuple[str, ...]


class Change(NamedTuple):
    """The address is in the copy or, for a row that `is_removed`, in the source."""

    address: Address
    before: str
    after: str
    is_removed: bool = False

    def __str__(self) -> str:
        before, after = (text.replace("\n", " ⏎ ") for text in (self.before, self.after))
        if self.is_removed:
            return f'{self.address} of the source: removed "{before}"'
        return f'{self.address}: "{before}" → "{after}"' if before else f'{self.address}: added "{after}"'

    def to_dict(self) -> dict[str, str | bool]:
        place = {"tab": self.address.tab, "cell": self.address.cell}
        return {**place, "before": self.before, "after": self.after, "removed": self.is_removed}


def _trimmed(row: Sequence[str]) -> _Row:
    return tuple(row[: max((index + 1 for index, text in enumerate(row) if text), default=0)])


def _likeness(one: _Row, other: _Row) -> float:
    pairs = [(a, b) for a, b in zip_longest(one, other, fillvalue="") if a or b]
    return sum(SequenceMatcher(None, a[:200], b[:200]).ratio() for a, b in pairs) / max(len(pairs), 1)


def _paired(old: list[_Row], new: list[_Row]) -> Iterator[tuple[int | None, int | None]]:
    """Which of the rows that differ are one row before and after."""
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        while tag != "equal" and (i < i_end or j < j_end):
            surplus = (j_end - j) - (i_end - i)
            if surplus > 0 and (
                i == i_end or max(range(j, j + surplus + 1), key=lambda k: _likeness(old[i], new[k])) != j
            ):
                yield None, j
                j += 1
            elif surplus < 0 and (
                j == j_end or max(range(i, i - surplus + 1), key=lambda k: _likeness(old[k], new[j])) != i
            ):
                yield i, None
                i += 1
            else:
                yield i, j
                i, j = i + 1, j + 1


def list_changes(before: Mapping[str, Grid], after: Mapping[str, Grid]) -> list[Change]:
    changes = []
    for tab, grid in after.items():
        if grid == before.get(tab):
            continue
        old, new = list(map(_trimmed, before.get(tab, []))), list(map(_trimmed, grid))
        for i, j in _paired(old, new):
            cells = zip_longest(() if i is None else old[i], () if j is None else new[j], fillvalue="")
            row = 1 + ((i or 0) if j is None else j)
            changes += [
                Change(Address(tab, row, column), was, now, j is None)
                for column, (was, now) in enumerate(cells, start=1)
                if was != now
            ]
    return changes
