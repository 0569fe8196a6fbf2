"""Tells which row of an edited flow is which row of an earlier version.

What a row says, and the variable that it saves, count for most. Its name and its neighbours only decide
between rows that could be the same, since names get swapped and reused. A row in doubt is left unmatched.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from autograms_sheet.graph.versions import QUESTION, FlowVersion, RowFacts

# An old row's id, and the id that it has now.
Matches = Mapping[str, str]
_Key = Callable[[RowFacts], Hashable]
_Pairs = Iterator[tuple[RowFacts, RowFacts]]

_SIMILAR = 60
_CLEAR_LEAD = 10
_MOST_COMPARED = 2500
_MATCHINGS_KEPT = 256
_WORD = re.compile(r"[^\W_]+")
_NAME = re.compile(r"\w+")
_INSERTED = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\$\w+")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _likeness(old: RowFacts, new: RowFacts) -> float:
    from rapidfuzz import fuzz

    return fuzz.token_set_ratio(" ".join(_words(old.text)), " ".join(_words(new.text))) if old.text else 0


def _is_respelt(old: str, new: str) -> bool:
    """ "Hieght" may become "Height", but "Height" not "Weight", nor "Room 101" "Room 102"."""
    from rapidfuzz.distance import OSA

    before, after = _words(old), _words(new)
    return len(before) == len(after) and all(
        a == b or (a[0] == b[0] and (a + b).isalpha() and len(a + b) > 6 and OSA.distance(a, b) == 1)
        for a, b in zip(before, after, strict=True)
    )


def _speaks_of(row: RowFacts, variable: str) -> bool:
    named = {word for word in _words(variable) if len(word) > 2} - {"answer", "reply", "response", "choice"}
    return not named.isdisjoint(_words(_INSERTED.sub(" ", row.text)))


def changes_subject(old: RowFacts, new: RowFacts) -> bool:
    """As from "Height?" saved as height to "Weight?" saved as weight."""
    was_left = _speaks_of(old, old.save_as) and not _speaks_of(new, old.save_as)
    return was_left and _speaks_of(new, new.save_as) and not _speaks_of(old, new.save_as)


def _own_variable(row: RowFacts) -> str:
    """A Python agent's temporaries are numbered afresh at each edit."""
    return "" if row.save_as.startswith("_") else row.save_as


def is_same_question(old: RowFacts, new: RowFacts) -> bool:
    """Whether an answer to what the old row said is an answer to the new one."""
    if old.text == new.text or not (old.is_decisive or new.is_decisive):
        return True
    before, after = _own_variable(old), _own_variable(new)
    if before and after and before != after:
        return _is_respelt(old.text, new.text) and not changes_subject(old, new)
    if before and before == after and not (old.shares_variable or new.shares_variable):
        # "Height?" may become "How tall is it?", since the variable says what the row is about.
        is_described = _speaks_of(old, before) or _speaks_of(new, before)
        if is_described and (new.type != "yes/no" or _speaks_of(new, before)):
            return True
    return _likeness(old, new) >= _SIMILAR


def _could_be(old: RowFacts, new: RowFacts) -> bool:
    """For rows in the same place. Whether a question must be asked again is another matter."""
    return old.kind != QUESTION or _own_variable(old) == _own_variable(new) or is_same_question(old, new)


def with_renamed(row: RowFacts, renamed: Mapping[str, str]) -> RowFacts:
    """The row as it would read, had only these variables been renamed in it."""

    def rename(code: str) -> str:
        return _NAME.sub(lambda name: renamed.get(name[0], name[0]), code)

    if not renamed:
        return row
    is_code = row.kind in ("set", "python_function", "tool", "call", "parallel", "search")
    text = rename(row.text) if is_code else _INSERTED.sub(lambda found: rename(found[0]), row.text)
    return row._replace(text=text)


def variables_kept(old: RowFacts, new: RowFacts) -> dict[str, str]:
    """What each variable that the old row set is called in the new one, where that can be told."""
    kept = {name: name for name in old.variables if name in new.variables}
    if old.save_as and new.save_as:
        kept[old.save_as] = new.save_as
    gone, added = ([n for n in a.sets if n not in b.sets] for a, b in ((old, new), (new, old)))
    if gone and len(gone) == len(added):
        renamed = dict(zip(gone, added, strict=True))
        # "a = 1" turned into "b = 2" is no renaming.
        if old.function == old.id or _is_respelt(with_renamed(old, renamed).text, new.text):
            kept |= renamed
    return kept


def _grouped(rows: Iterable[RowFacts], key: _Key) -> dict[Hashable, list[RowFacts]]:
    groups = defaultdict(list)
    for row in rows:
        if (found := key(row)) is not None:
            groups[found].append(row)
    return groups


def _most_alike(olds: Sequence[RowFacts], news: Sequence[RowFacts]) -> _Pairs:
    """The pairs in which each row is clearly the other's best."""
    from rapidfuzz import fuzz

    if len(olds) * len(news) > _MOST_COMPARED:
        return
    scores = [[fuzz.ratio(old.text, new.text) for new in news] for old in olds]
    for index, row in enumerate(scores):
        best = row.index(max(row))
        rivals = [*row[:best], *row[best + 1 :], *(each[best] for each in scores if each is not row)]
        if row[best] >= max(_SIMILAR, max(rivals, default=0) + _CLEAR_LEAD):
            yield olds[index], news[best]


def _by_content(row: RowFacts) -> Hashable:
    return row.kind, row.text, row.save_as


def _by_text(row: RowFacts) -> Hashable:
    return (row.kind, row.text) if row.text else None


def _by_variable(row: RowFacts) -> Hashable:
    return (row.kind, row.save_as) if _own_variable(row) else None


def _by_kind(row: RowFacts) -> Hashable:
    return row.kind


class _Matcher:
    def __init__(self, old: FlowVersion, new: FlowVersion) -> None:
        self.old, self.new = old, new
        self.olds, self.news = old.in_order, new.in_order
        self.matches: dict[str, str] = {}

    def _take(self, pairs: Iterable[tuple[RowFacts, RowFacts]]) -> None:
        found = {old.id: new.id for old, new in pairs}
        taken = set(found.values())
        self.matches |= found
        self.olds = [row for row in self.olds if row.id not in found]
        self.news = [row for row in self.news if row.id not in taken]

    def _groups(self, old_key: _Key, new_key: _Key) -> Iterator[tuple[list[RowFacts], list[RowFacts]]]:
        news = _grouped(self.news, new_key)
        return ((olds, news[key]) for key, olds in _grouped(self.olds, old_key).items() if key in news)

    def _unique(self, key: _Key, is_shared: Callable[[RowFacts], bool]) -> _Pairs:
        """Rows that nothing else in either version could be taken for, wherever they have moved."""
        for olds, news in self._groups(key, key):
            if len(olds) == len(news) == 1 and not (is_shared(olds[0]) or is_shared(news[0])):
                yield olds[0], news[0]

    def _beside(self, key: _Key, direction: int) -> _Pairs:
        """Rows that have the same matched row before them, or after them."""

        def by_neighbour(version: FlowVersion, known: Matches) -> _Key:
            nearest, last = {}, ""
            for row in version.in_order[::direction]:
                nearest[row.id] = last = known.get(row.id, last)
            return lambda row: (found := key(row)) and (nearest[row.id], found)

        same = {row: row for row in self.matches.values()}
        for olds, news in self._groups(by_neighbour(self.old, self.matches), by_neighbour(self.new, same)):
            alike = list(_most_alike(olds, news)) if key is _by_kind else []
            yield from alike or (zip(olds, news, strict=True) if len(olds) == len(news) else ())

    def _named_alike(self, key: _Key) -> _Pairs:
        def by_name(row: RowFacts) -> Hashable:
            return (row.name, found) if row.name and (found := key(row)) else None

        for (old,), (new,) in self._groups(by_name, by_name):
            if key is not _by_kind or old.kind != QUESTION or is_same_question(old, new):
                yield old, new

    def _by_vote(self, key: _Key) -> _Pairs:
        """The row before, the row after and the name have a vote each. A tie matches nothing."""
        proposed = (*self._beside(key, 1), *self._beside(key, -1), *self._named_alike(key))
        votes = Counter(pair for pair in proposed if _could_be(*pair))
        rivals = defaultdict(list)
        for pair, count in votes.items():
            for side, row in enumerate(pair):
                rivals[side, row.id].append(count)
        for (old, new), count in votes.items():
            if sum(other >= count for other in (*rivals[0, old.id], *rivals[1, new.id])) == 2:
                yield old, new

    def _follow_renamed_variables(self) -> None:
        pairs = ((self.old.rows[old], self.new.rows[new]) for old, new in self.matches.items())
        renamed = {
            a: b for old, new in pairs if old != new for a, b in variables_kept(old, new).items() if a != b
        }
        self.olds = [with_renamed(self.old.rows[row.id], renamed) for row in self.olds]

    def run(self) -> Matches:
        def has_twin(row: RowFacts) -> bool:
            return row.shares_text and (row.shares_variable or not _own_variable(row))

        for _ in range(2):
            self._take(self._unique(_by_content, has_twin))
            self._follow_renamed_variables()
            self._take(self._unique(_by_text, lambda row: row.shares_text))
        by_variable = self._unique(_by_variable, lambda row: row.shares_variable)
        self._take(pair for pair in by_variable if is_same_question(*pair))
        # Rows that are matched are neighbours for the rest, so the surest evidence is tried twice.
        for key in (_by_content, _by_content, _by_text, _by_variable, _by_kind, _by_content, _by_kind):
            if self.olds and self.news:
                self._take(self._by_vote(key))
        return self.matches


# By digests, so that it keeps no old version alive.
_MATCHED: dict[Hashable, Matches] = {}


def _match_directly(old: FlowVersion, new: FlowVersion) -> Matches:
    key = old.digest, new.digest, old.is_excerpt and tuple(old.in_order)
    if (matches := _MATCHED.get(key)) is None:
        if len(_MATCHED) >= _MATCHINGS_KEPT:
            _MATCHED.clear()
        matches = _MATCHED[key] = _Matcher(old, new).run()
    return matches


def _through_each_save(old: FlowVersion, new: FlowVersion, rows: Iterable[str]) -> Matches:
    trail, version = {row: row for row in rows}, old
    while trail and version.digest != new.digest:
        later = version.later or new
        step = _match_directly(version, later)
        trail, version = {row: step[now] for row, now in trail.items() if now in step}, later
    return trail


def match_rows(old: FlowVersion, new: FlowVersion) -> Matches:
    """A row that has changed beyond recognition may still be followed through the versions in between."""
    if old.digest == new.digest:
        return {row: row for row in old.rows}
    matches = _match_directly(old, new)
    if old.later is None or old.later.digest == new.digest or len(matches) in (len(old.rows), len(new.rows)):
        return matches
    taken = set(matches.values())
    followed = _through_each_save(old, new, old.rows.keys() - matches.keys())
    return {
        row: now
        for row, now in followed.items()
        if now not in taken and not changes_subject(old.rows[row], new.rows[now])
    } | dict(matches)
