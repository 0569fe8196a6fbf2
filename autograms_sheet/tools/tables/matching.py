"""Tells which rows of an edited table are which of the rows that it had before."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

Cells = tuple[str, ...]

_NEARLY = 0.75
# About how many pairs of changed rows are compared. Past that, only rows that share a rare value are.
_PAIRS = 100_000
_FEWEST_COMPARED = 8
_WORD = re.compile(r"[^\W_]+")


@dataclass
class Match:
    """`same` gives an old row's new position. `maybe` gives the rows that one of the others might be."""

    same: dict[int, int] = field(default_factory=dict)
    maybe: dict[int, list[int]] = field(default_factory=dict)


class _Pair(NamedTuple):
    """`agreement` has a figure for each column: 1 for the same value, a little less for nearly, or else 0."""

    agreement: tuple[float, ...]
    differences: int
    is_in_place: bool
    shares_rare_value: bool


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """All of its words, and those that label a thing: "Room 2" is no misspelling of "Room 3"."""
    words = frozenset(_WORD.findall(text))
    return words, frozenset(word for word in words if len(word) < 3 or not word.isalpha())


def is_nearly(old: str, new: str) -> bool:
    """One could be a correction of the other: by a slip of the keys, by a word, or by being spelt out."""
    from rapidfuzz.distance import OSA

    (old_words, old_labels), (new_words, new_labels) = _words(old), _words(new)
    if old_words == old_labels or new_words == new_labels:
        return False
    if old_words <= new_words or new_words <= old_words:
        return True
    slips = max(1, max(len(old), len(new)) // 5)
    return old_labels == new_labels and (
        old.startswith(new) or new.startswith(old) or OSA.distance(old, new, score_cutoff=slips) <= slips
    )


def _grouped(rows: Sequence[Cells], positions: Iterable[int]) -> dict[Cells, list[int]]:
    groups = defaultdict(list)
    for position in positions:
        groups[rows[position]].append(position)
    return groups


def _gaps(length: int, anchors: Mapping[int, int]) -> dict[int, tuple[int, int]]:
    """For each row that is no anchor, the anchors above and below it."""
    gaps: dict[int, tuple[int, int]] = {}
    above, between = -1, list[int]()
    for position in range(length + 1):
        if position < length and position not in anchors:
            between.append(position)
            continue
        below = anchors.get(position, -1)
        gaps |= dict.fromkeys(between, (above, below))
        above, between = below, []
    return gaps


def _clues(row: Cells) -> list[tuple[int, str | Cells]]:
    """Each value, and the rest of the row without it."""
    values = [(column, value) for column, value in enumerate(row) if value]
    return [*values, *((column, row[:column] + row[column + 1 :]) for column in range(len(row)))]


class _Matcher:
    """Unchanged rows are paired first. As anchors, they then tell where the others stand."""

    def __init__(
        self, old: Sequence[Cells], new: Sequence[Cells], written: Container[int], is_whole: bool
    ) -> None:
        self.old, self.new, self.written, self.is_whole = old, new, written, is_whole
        old_groups, new_groups = _grouped(old, range(len(old))), _grouped(new, range(len(new)))
        self.same = {
            positions[0]: new_groups[cells][0]
            for cells, positions in old_groups.items()
            if len(positions) == 1 == len(new_groups.get(cells, ()))
        }
        self.is_sorted = is_whole and list(self.same.values()) != sorted(self.same.values())
        self.old_gaps = _gaps(len(old), {position: position for position in self.same})
        self.new_gaps = _gaps(len(new), {now: before for before, now in self.same.items()})
        self.in_line = self._in_line() if is_whole else {}
        self._new_in_line = set(self.in_line.values())
        self.counts = [Counter(column) for column in zip(*(old if is_whole else new), strict=True)]
        self.name_column = next(
            (
                column
                for column, counts in enumerate(self.counts)
                if max(counts.values()) == 1 and all(any(map(str.isalpha, value)) for value in counts)
            ),
            None,
        )

    def _in_line(self) -> dict[int, int]:
        """Where a gap has as many rows as before, the row that stands in each old one's place."""
        rows: dict[tuple[int, int], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, gaps in enumerate((self.old_gaps, self.new_gaps)):
            for position, gap in gaps.items():
                rows[gap][side].append(position)
        alike = (sides for sides in rows.values() if len(sides[0]) == len(sides[1]))
        return {before: now for sides in alike for before, now in zip(*sides, strict=True)}

    def _left(self) -> tuple[list[int], list[int]]:
        taken = set(self.same.values())
        return [o for o in self.old_gaps if o not in self.same], [n for n in self.new_gaps if n not in taken]

    def _pair_equals(self) -> None:
        """Of rows that read alike, those that are written to are the last to count as deleted."""
        old_counts, new_counts = Counter(self.old), Counter(self.new)
        for before, now in self.in_line.items():
            cells = self.old[before]
            if cells == self.new[now] and old_counts[cells] != new_counts[cells]:
                self.same[before] = now
        old_left, new_left = self._left()
        new_groups = _grouped(self.new, new_left)
        for cells, positions in _grouped(self.old, old_left).items():
            found = new_groups.get(cells, [])
            kept = sorted(positions, key=lambda position: position not in self.written)[: len(found)]
            self.same.update(zip(sorted(kept), found, strict=False))

    def _compared(self, before: int, now: int) -> _Pair:
        agreement, differences, is_rare = [], 0, False
        for was, value, counts in zip(self.old[before], self.new[now], self.counts, strict=True):
            if was == value:
                agreement.append(float(bool(was)))
            else:
                # A value that another row had is no correction of this one's.
                is_fresh = not (self.is_whole and value in counts)
                agreement.append(_NEARLY * (is_fresh and is_nearly(was, value)))
                differences += not agreement[-1]
            is_rare |= bool(agreement[-1]) and counts[was if self.is_whole else value] == 1
        is_in_place = self.is_whole and self.old_gaps[before] == self.new_gaps[now]
        return _Pair(tuple(agreement), differences, is_in_place, is_rare)

    def _is_possible(self, pair: _Pair) -> bool:
        is_near = pair.differences <= max(1, sum(pair.agreement)) or pair.shares_rare_value
        return is_near or pair.is_in_place or self.is_sorted

    def _name(self, pair: _Pair) -> float:
        return 0 if self.name_column is None else pair.agreement[self.name_column]

    def _is_convincing(self, pair: _Pair) -> bool:
        is_mostly_alike = sum(pair.agreement) >= max(pair.differences, _NEARLY) or not pair.differences
        is_placed = pair.is_in_place or self.is_sorted or pair.shares_rare_value
        # A name that is only alike is not enough for a row that has moved, and has nothing else in common.
        name = self._name(pair)
        is_named = name == 1 or (
            name and (pair.is_in_place or not pair.differences or sum(pair.agreement) > 1)
        )
        return bool(is_named) or (is_mostly_alike and is_placed)

    def _beats(self, pair: _Pair, rival: _Pair) -> bool:
        leads = [ours - theirs for ours, theirs in zip(pair.agreement, rival.agreement, strict=True)]
        ahead, behind = sum(lead for lead in leads if lead > 0), -sum(lead for lead in leads if lead < 0)
        is_out_of_place = rival.is_in_place and not pair.is_in_place and not self.is_sorted
        is_out_of_place &= rival.shares_rare_value or not (self._name(pair) and pair.shares_rare_value)
        if behind and (is_out_of_place or (self._name(rival) and not self._name(pair))):
            return False
        return ahead > 0 and ahead >= 2 * behind

    def _pairs(self) -> tuple[dict[int, dict[int, _Pair]], set[int]]:
        """The rows that each changed row might be, and the rows that had too many of them to compare."""
        old_left, new_left = self._left()
        most = max(_FEWEST_COMPARED, _PAIRS // max(1, len(old_left)))
        by_clue = defaultdict(list)
        for now in new_left if len(new_left) > most and old_left else ():
            for clue in _clues(self.new[now]):
                by_clue[clue].append(now)
        pairs, crowded = {}, set()
        for before in old_left:
            compared: Iterable[int] = new_left
            if by_clue:
                found = [by_clue.get(clue, ()) for clue in _clues(self.old[before])]
                compared = sorted({now for rows in found if len(rows) <= most for now in rows})
                crowded.add(before)
            pairs[before] = {
                now: pair for now in compared if self._is_possible(pair := self._compared(before, now))
            }
        return pairs, crowded

    def _keeps_its_place(self, before: int, now: int, rival_before: int, rival_now: int) -> bool:
        """Several rows were corrected alike where they stood, among rows that stayed as they were."""
        has_anchors = len(self.old_gaps) < len(self.old) and not self.is_sorted
        is_rival_placed = rival_before in self.in_line and rival_now in self._new_in_line
        return has_anchors and self.in_line.get(before) == now and is_rival_placed

    def run(self) -> Match:
        self._pair_equals()
        pairs, crowded = self._pairs()
        claims: dict[int, set[int]] = defaultdict(set)
        for before, options in pairs.items():
            for now in options:
                claims[now].add(before)

        def is_clear(before: int, now: int) -> bool:
            pair = pairs[before][now]
            rivals = [(before, each) for each in pairs[before]] + [(each, now) for each in claims[now]]
            return self._is_convincing(pair) and all(
                self._beats(pair, rival := pairs[o][n])
                or (pair.agreement == rival.agreement and self._keeps_its_place(before, now, o, n))
                for o, n in rivals
                if (o, n) != (before, now)
            )

        def best(before: int) -> int:
            options = pairs[before]
            return max(
                options, key=lambda now: (sum(options[now].agreement), self.in_line.get(before) == now)
            )

        # Each pair that is settled may leave another without a rival.
        while clear := [(o, n) for o in pairs if pairs[o] and is_clear(o, n := best(o))]:
            for before, now in clear:
                if now in pairs[before]:
                    self.same[before] = now
                    for other in pairs.pop(before):
                        claims[other].discard(before)
                    for other in claims.pop(now):
                        del pairs[other][now]
        uncompared = self._left()[1]
        maybe = {o: uncompared if o in crowded else list(options) for o, options in pairs.items()}
        return Match(self.same, {before: rows for before, rows in maybe.items() if rows})


def match_rows(
    old: Sequence[Cells], new: Sequence[Cells], written: Container[int] = (), *, is_whole: bool = True
) -> Match:
    """Both have the same columns. Unless `is_whole`, `old` is only some of the rows, in no order."""
    return _Matcher(old, new, written, is_whole).run()
