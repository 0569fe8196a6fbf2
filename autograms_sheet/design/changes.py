"""Lists the cells in which two sets of tabs differ, allowing for rows that were added or removed."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from autograms_sheet.problems import Address
from autograms_sheet.sheets.write import Grid

_Row = tuple[str, ...]
_NEARBY = 30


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
    return sum(ratio(a, b) for a, b in pairs) / max(len(pairs), 1)


def _paired(old: list[_Row], new: list[_Row]) -> Iterator[tuple[int | None, int | None]]:
    """Which of the rows that differ are one row before and after: those with no better match nearby."""
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        while tag != "equal" and i < i_end and j < j_end:
            lower_in_new = max((_likeness(old[i], row) for row in new[j + 1 : j_end][:_NEARBY]), default=0)
            lower_in_old = max((_likeness(row, new[j]) for row in old[i + 1 : i_end][:_NEARBY]), default=0)
            is_same = _likeness(old[i], new[j]) >= max(lower_in_new, lower_in_old)
            was, now = is_same or lower_in_old > lower_in_new, is_same or lower_in_old <= lower_in_new
            yield i if was else None, j if now else None
            i, j = i + was, j + now
        if tag != "equal":
            yield from ((each, None) for each in range(i, i_end))
            yield from ((None, each) for each in range(j, j_end))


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
