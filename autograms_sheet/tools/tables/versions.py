"""Follows a table through an edit: which tab it is now, and which columns and rows are which."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from autograms_sheet.language.tables import Table
from autograms_sheet.problems import fold
from autograms_sheet.tools.tables.log import Version, comparable, respellings
from autograms_sheet.tools.tables.matching import Cells, Match, match_rows
from autograms_sheet.tools.tables.written import Written

# Of the deleted rows that nobody has written to. A server that is behind may yet write to one.
_GONE_KEPT = 1000
_SIMILAR_HEADER = 55


@dataclass(frozen=True, eq=False)
class Tab:
    """A table in its sheet. `beside` names the other tabs, and `calls` is the text of the tool rows."""

    table: Table
    name: str
    beside: list[str]
    calls: str

    @cached_property
    def rows(self) -> list[Cells]:
        return [tuple(map(comparable, row.values())) for row in self.table.rows]

    @cached_property
    def digest(self) -> str:
        whole = ascii((self.name, self.beside, self.table.columns, self.rows))
        return hashlib.sha256(whole.encode("ascii")).hexdigest()[:32]


def _share(old: Collection[str], new: Collection[str]) -> float:
    return sum(value in new for value in old) / len(old) if old else 0


def _values(rows: Iterable[Cells]) -> set[str]:
    return {value for row in rows for value in row if value}


def tab_of(version: Version, tabs: Sequence[Tab]) -> Tab | None:
    """The one of that name, unless a new tab is plainly that table renamed."""
    from rapidfuzz import fuzz

    name = fold(version.name)
    namesake = next((tab for tab in tabs if fold(tab.name) == name), None)
    new = [tab for tab in tabs if tab is not namesake and fold(tab.name) not in version.beside]
    # A tab that is still in the book has only been put out of use. Format 1 does not say which tabs are new.
    if not new or (not namesake and name in new[0].beside) or (namesake and not version.digest):
        return namesake
    values, headers = _values(version.rows), [fold(version.headers[each]) for each in version.columns]

    def likeness(tab: Tab) -> float:
        of_headers = _share(headers, list(map(fold, tab.table.columns)))
        of_values = _share(values, _values(tab.rows)) if values else of_headers
        return of_values if namesake or not version.digest else (of_values + of_headers) / 2

    best = max(new, key=lambda tab: (likeness(tab), fold(tab.name) in tab.calls, fuzz.ratio(name, tab.name)))
    if namesake:
        return best if likeness(namesake) <= 0.5 and likeness(best) > likeness(namesake) + 0.25 else namesake
    return best if likeness(best) >= 0.5 else None


def _columns(old: Version, tab: Tab) -> tuple[list[str], dict[str, list[str]]]:
    """The id of each column, and the columns that one which has gone might be."""
    from rapidfuzz import fuzz

    headers = list(map(fold, tab.table.columns))
    by_header = {fold(old.headers[column]): column for column in (*old.headers, *old.columns)}
    ids = {at: by_header[header] for at, header in enumerate(headers) if header in by_header}

    def left() -> tuple[list[int], list[int]]:
        missing = [at for at, column in enumerate(old.columns) if column not in ids.values()]
        return missing, [at for at in range(len(headers)) if at not in ids]

    missing, fresh = left()
    was = {at: {row[at] for row in old.rows} - {""} for at in missing}
    now = {at: {row[at] for row in tab.rows} - {""} for at in fresh}

    def by_values(before: int, at: int) -> bool:
        return _share(was[before], now[at]) >= 0.5

    def by_header_text(before: int, at: int) -> bool:
        return fuzz.partial_ratio(fold(old.headers[old.columns[before]]), headers[at]) >= _SIMILAR_HEADER

    def by_blanks(before: int, at: int) -> bool:
        return bool(was[before]) == bool(now[at])

    def by_use(before: int, at: int) -> bool:
        return by_blanks(before, at) and headers[at] in tab.calls

    def by_use_and_header(before: int, at: int) -> bool:
        return by_use(before, at) and by_header_text(before, at)

    def by_place(before: int, at: int) -> bool:
        return before == at and len(headers) == len(old.columns) and by_blanks(before, at)

    for fits in (by_values, by_use_and_header, by_use, by_place, by_blanks, lambda before, at: True):
        missing, fresh = left()
        pairs = [(before, at) for before in missing for at in fresh if fits(before, at)]
        for before, at in pairs:
            if sum(before == each[0] or at == each[1] for each in pairs) == 1:
                ids[at] = old.columns[before]
    missing, fresh = left()
    for at in fresh:
        spellings = (f"{headers[at]} {number}" if number else headers[at] for number in count())
        ids[at] = next(each for each in spellings if each not in old.headers and each not in ids.values())
    doubts = old.column_doubts | {old.columns[before]: [ids[at] for at in fresh] for before in missing}
    doubts = {gone: [each for each in options if each in ids.values()] for gone, options in doubts.items()}
    columns = [ids[at] for at in range(len(headers))]
    return columns, {gone: options for gone, options in doubts.items() if options and gone not in columns}


def _respelt(cell: str, column: Collection[str]) -> str:
    return cell if cell in column else next((each for each in respellings(cell) if each in column), cell)


class _Edit:
    def __init__(self, old: Version, tab: Tab, written: Written) -> None:
        self.old, self.tab, self.written = old, tab, written
        self.columns, self.column_doubts = _columns(old, tab)
        self.ids: dict[int, str] = {}
        self.gone = dict(old.gone)

    def _was(self, row_id: str) -> Mapping[str, str]:
        if row_id in self.old.gone:
            return self.old.gone[row_id]
        return dict(zip(self.old.columns, self.old.rows[self.old.positions[row_id]], strict=True))

    def _now(self, position: int) -> dict[str, str]:
        return dict(zip(self.columns, self.tab.rows[position], strict=True))

    def _booking(self, row_id: str) -> dict[str, str]:
        values = self.written.booking(row_id, self._was(row_id), self.old.copied.get(row_id, {}))
        return {column: comparable(value) for column, value in values.items()}

    def _bring_back(self, row_ids: Iterable[str], positions: Collection[int]) -> None:
        """Gone rows that are there again, just as they were."""
        indexes: dict[tuple[int, ...], dict[Cells, list[int]]] = {}
        for row_id in row_ids:
            was = self.gone[row_id]
            shared = tuple(at for at, column in enumerate(self.columns) if column in was)
            if shared not in indexes:
                indexes[shared] = defaultdict(list)
                for position in positions:
                    indexes[shared][tuple(self.tab.rows[position][at] for at in shared)].append(position)
            equals = indexes[shared].get(tuple(was[self.columns[at]] for at in shared), ())
            if shared and (found := [position for position in equals if position not in self.ids]):
                self.ids[found[0]] = row_id
                del self.gone[row_id]

    def _match(self) -> Match:
        old, shared = self.old, [column for column in self.columns if column in self.old.columns]
        old_at, new_at = list(map(old.columns.index, shared)), list(map(self.columns.index, shared))
        before = [tuple(row[at] for at in old_at) for row in old.rows]
        now = [tuple(row[at] for at in new_at) for row in self.tab.rows]
        if not old.digest and now:
            # Format 1 kept a whole column as text if it had one stray word.
            present = [set(column) for column in zip(*now, strict=True)]
            before = [tuple(map(_respelt, row, present)) for row in before]
        written = {self.old.positions[each] for each in self.written.rows if each in self.old.positions}
        match = match_rows(before, now, written, is_whole=bool(old.digest))
        # A row that has a booking and comes back is itself, however much it looks like another one edited.
        unchanged = {at for was_at, at in match.same.items() if before[was_at] == now[at]}
        booked = [row_id for row_id in self.gone if row_id in self.written.rows]
        self._bring_back(booked, [at for at in range(len(now)) if at not in unchanged])
        if not self.ids:
            return match
        others = [at for at in range(len(now)) if at not in self.ids]
        match = match_rows(before, [now[at] for at in others], written)
        return Match(
            {was_at: others[at] for was_at, at in match.same.items()},
            {was_at: [others[at] for at in options] for was_at, options in match.maybe.items()},
        )

    def _doubts(self, match: Match) -> dict[str, list[int]]:
        """The positions that each gone row might have, if it was in doubt before or is now."""
        doubts = {self.old.ids[before]: options for before, options in match.maybe.items()}
        for row_id, options in self.old.doubts.items():
            were_at = [self.old.positions[each] for each in options]
            now = [[match.same[at]] if at in match.same else match.maybe.get(at, []) for at in were_at]
            if row_id in self.gone and (any(now) or not options):
                doubts[row_id] = sorted({position for positions in now for position in positions})
        return doubts

    def _settle(self, doubts: dict[str, list[int]]) -> None:
        """The author says which row a booking belongs to by typing it in there."""
        settled = set()
        for row_id in [each for each in doubts if each in self.written.rows]:
            booking = self._booking(row_id).items()
            options = [at for at in doubts[row_id] if at not in settled] if booking else []
            if typed := [at for at in options if booking <= self._now(at).items()]:
                self.ids[typed[0]] = row_id
                settled.add(typed[0])
                del doubts[row_id], self.gone[row_id]
        for row_id, options in list(doubts.items()) if settled else ():
            doubts[row_id] = [at for at in options if at not in settled]
            if options and not doubts[row_id]:
                del doubts[row_id]

    def _with_writes(self, new: Version) -> Version:
        """Notes the written cells that the author has now typed in."""
        copied, overwritten = {row_id: dict(cells) for row_id, cells in self.old.copied.items()}, []
        written = dict(self.old.written)
        for position, row_id in enumerate(new.ids):
            if row_id not in self.written.rows:
                continue
            written[row_id], now = self.tab.table.rows[position], self._now(position)
            for column, write in self.written.shown(
                row_id, self._was(row_id), copied.get(row_id, {})
            ).items():
                if write.is_over(typed := now.get(column, write.over)) or write.over == comparable(
                    write.value
                ):
                    continue
                if typed == comparable(write.value):
                    copied.setdefault(row_id, {})[column] = write.position
                else:
                    overwritten.append((row_id, column))
        return replace(new, copied=copied, overwritten=overwritten, written=written)

    def version(self) -> Version:
        old, tab, match = self.old, self.tab, self._match()
        self.ids |= {now: old.ids[before] for before, now in match.same.items()}
        self._bring_back(list(self.gone), [at for at in range(len(tab.rows)) if at not in self.ids])
        self.gone |= {each: dict(self._was(each)) for at, each in enumerate(old.ids) if at not in match.same}
        doubts = self._doubts(match)
        self._settle(doubts)
        numbers = count(old.ids_used)
        ids = [self.ids.get(position) or str(next(numbers)) for position in range(len(tab.rows))]
        unwritten = [each for each in self.gone if each not in self.written.rows]
        for row_id in unwritten[:-_GONE_KEPT]:
            del self.gone[row_id]
        listed = {
            row_id: [ids[at] for at in options] if row_id in self.written.rows else []
            for row_id, options in doubts.items()
            if row_id in self.gone
        }
        headers = old.headers | dict(zip(self.columns, tab.table.columns, strict=True))
        rows = (ids, tab.rows, next(numbers), self.gone, listed, self.column_doubts)
        return self._with_writes(
            Version(old.table, tab.name, tab.digest, tab.beside, self.columns, headers, *rows)
        )


def next_version(old: Version, tab: Tab, written: Written) -> Version:
    return _Edit(old, tab, written).version()


def first_version(table: str, tab: Tab) -> Version:
    headers = {fold(header): header for header in tab.table.columns}
    ids = list(map(str, range(len(tab.rows))))
    return Version(table, tab.name, tab.digest, tab.beside, list(headers), headers, ids, tab.rows, len(ids))
