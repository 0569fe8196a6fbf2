"""Compares the rows that a turn went through with those that it goes through now."""

from collections.abc import Callable, Mapping, Sequence

from autograms_sheet.graph.row_matching import match_rows
from autograms_sheet.graph.versions import FlowVersion, RowFacts

# In place of a row, once the conversation is over.
END = ""
_GONE = "\0"


def _without_detours(
    path: Sequence[str], came_from: str, rows: Mapping[str, RowFacts], is_extra: Callable[[str], bool]
) -> list[str]:
    """A row that only one version has, and that everyone on that way merely passes, is no other way."""

    def is_straight(row: str) -> bool:
        return row in rows and len(rows[row].following) == 1

    def is_detour(previous: str, row: str) -> bool:
        is_passed = is_extra(row) and is_straight(row) and not (rows[row].is_waiting or rows[row].tools)
        return is_passed and (not previous or is_straight(previous))

    return [
        row for previous, row in zip((came_from, *path), path, strict=False) if not is_detour(previous, row)
    ]


class Paths:
    """Between the version that a turn ran in, if that is known, and the one that it is replayed in."""

    def __init__(self, old: FlowVersion | None, new: FlowVersion) -> None:
        self._old, self._new = old or new, new
        self._now = match_rows(self._old, new)
        self._before = {now: row for row, now in self._now.items()}

    def now(self, row: str) -> str:
        """A row that the agent added to itself is in neither version."""
        return self._now.get(row) or (_GONE + row if row in self._old.rows else row)

    def is_new(self, row: str) -> bool:
        return row in self._new.rows and row not in self._before

    def is_rewired(self, came_from: str, path: Sequence[str], change: tuple[str, str]) -> bool:
        """Whether it now goes to a new row, or no row that it has been at leads to the old one."""
        rows = self._new.rows
        return self.is_new(change[1]) or not any(
            change[0] in rows[each].following for each in (came_from, *path) if each in rows
        )

    def difference(
        self, came_from: str, before: Sequence[str], after: Sequence[str], *, is_whole: bool
    ) -> tuple[str, str] | None:
        """The first row of each that the other does not have there. A whole path ends where it stops."""
        if [self.now(row) for row in before] == after:
            return None
        if self._old is not self._new:
            was_at = self._before.get(came_from, came_from)
            before = _without_detours(before, was_at, self._old.rows, lambda row: row not in self._now)
            before = [self.now(row) for row in before]
            after = _without_detours(after, came_from, self._new.rows, self.is_new)
        # Calls that run at once come in any order.
        if is_whole and set(before) == set(after) and before[-1:] == after[-1:]:
            return None
        if not is_whole and set(after) <= set(before):
            return None
        pairs = zip((*before, END), (*after, END), strict=False)
        return next(((one, other) for one, other in pairs if one != other), None)


def name_before(row: str) -> str:
    return row.removeprefix(_GONE)
