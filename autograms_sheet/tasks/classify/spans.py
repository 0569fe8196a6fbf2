"""From the words that the reader points at to a value, which the field's own parser reads."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from autograms_sheet.language.parsers.reader import Unreadable
from autograms_sheet.tasks.protocol import Field
from autograms_sheet.understanding import reader

# What was not asked for can be asked later, so it takes more to believe it. A correction is confirmed.
LEAST_CHANCE = {"asked": 0.4, "ahead": 0.8, "earlier": 0.5}
_PLAUSIBLE = 0.3
_WORDS_AROUND = 3
_WORD = re.compile(r"\S+")
_AROUND_A_VALUE = ' \n\t.,;:!?"“”'


class Found(NamedTuple):
    """`value` may be the Unreadable that says what is wrong with the words."""

    value: Any
    chance: float
    start: int = 0
    end: int = 0

    def overlaps(self, other: "Found") -> bool:
        return self.start < other.end and other.start < self.end

    def meaning(self, meant: "Found | None") -> "Found | None":
        """These words, with what a second look makes of them."""
        return meant and self._replace(value=meant.value, chance=meant.chance * self.chance)


def if_likely(field: Field, found: Found | None) -> Found | None:
    return found if found and found.chance >= LEAST_CHANCE[field.role] else None


def _whole_words(message: str, span: reader.Span) -> tuple[int, int]:
    """Widened so as not to cut "A-1234" or "O'Neil" in two, and without the punctuation around it."""
    start, end = span.start, span.end
    start += len(message[start:end]) - len(message[start:end].lstrip())
    if before := re.search(r"[\w@][\w@.'’+/-]*\Z", message[max(0, start - 80) : start]):
        start -= len(before[0])
    if after := re.match(r"(?:[@./:-]?\w)+", message[end : end + 80]):
        end += len(after[0]) if message[end - 1 : end].strip(_AROUND_A_VALUE) else 0
    return start, start + len(message[start:end].rstrip(_AROUND_A_VALUE))


def _windows(message: str, start: int, end: int) -> Iterator[str]:
    """The words with their neighbours, longest first: "6:45" may go on "in the evening"."""
    lead = max(0, start - 60)
    starts = [word.start() + lead for word in _WORD.finditer(message[lead:start])][-_WORDS_AROUND:]
    ends = [word.end() + end for word in _WORD.finditer(message[end : end + 60])][:_WORDS_AROUND]
    windows = {message[a:b].rstrip(_AROUND_A_VALUE) for a in (*starts, start) for b in (end, *ends)}
    yield from sorted(windows, key=lambda window: (-len(window), window))


def _parsed(field: Field, message: str, start: int, end: int) -> Any:
    words = message[start:end]
    if field.parser is None or field.kind in ("text", "yes/no"):
        return words
    # "Billed twice" and "just me" count something only as the answer to a question.
    if field.role != "asked" and field.kind in ("number", "integer") and field.parser.is_implied(words):
        return None
    for window in _windows(message, start, end) if field.kind in ("date", "time") else [words]:
        try:
            return field.parser.find(window, message)
        except Unreadable as unreadable:
            if unreadable.reason != field.parser.hint:
                return unreadable
    return Unreadable(field.parser.hint)


def likeliest(field: Field, message: str, spans: Sequence[reader.Span]) -> Found | None:
    """Spans that read as one value, such as "Friday" and "on Friday", add up."""
    by_value: dict[str, Found] = {}
    for span in spans:
        start, end = _whole_words(message, span)
        if start < end and (value := _parsed(field, message, start, end)) is not None:
            first = by_value.setdefault(repr(value), Found(value, 0, start, end))
            by_value[repr(value)] = first._replace(chance=first.chance + span.chance)
    best = max(by_value.values(), key=lambda found: found.chance, default=None)
    if best and field.kind in ("text", "list", "yes/no"):
        # Where a text ends is often a toss-up. That is no doubt that it is there, and a word too many does
        # less harm than one too few.
        overlapping = [each for each in by_value.values() if each.overlaps(best)]
        plausible = [each for each in overlapping if each.chance >= _PLAUSIBLE * best.chance]
        longest = max(plausible, key=lambda each: each.end - each.start)
        return longest._replace(chance=sum(each.chance for each in overlapping))
    return best
