"""A cell of a column that must stay secret: the user has to know it."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime

from autograms_sheet.language.data import as_text
from autograms_sheet.language.parsers.dates import DateReader
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.option_words import unaccented
from autograms_sheet.language.parsers.reader import LONGEST_PLAIN, NOT_PLAIN, Reader, Unreadable, lowered
from autograms_sheet.language.values import Shown
from autograms_sheet.phrases import lazy_phrase

CellsWith = Callable[[Hashable], Sequence[object]]

_IGNORED = re.compile(r"[\s\-\u2010-\u2015\u2212()#]")
_AROUND = "\"'“”‘’.,;:!?。、，"
_WORDS_OF_A_CELL = 8
# More than this beside a match, and the message is a list of guesses.
_OTHER_CODES, _OTHER_WORDS = 4, 8
_WITHDRAWN = re.compile(r"(?:\bnot|n't|instead of|rather than)$")


def _key(text: str) -> str:
    if text.isascii():
        return _IGNORED.sub("", text.lower()).strip(_AROUND)
    text = _IGNORED.sub("", unaccented(lowered(unicodedata.normalize("NFKC", text))).casefold())
    return re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text).strip(_AROUND)


def _as_number(key: str) -> tuple[str] | None:
    """Apart from the keys of text, so that "007" is found before 7."""
    is_number = key.isdecimal() or ("," in key and re.fullmatch(r"\d{1,3}(?:,\d{3})+", key))
    return (key.replace(",", "").lstrip("0"),) if is_number else None


def keys_of(cell: object) -> list[Hashable]:
    """What a cell is filed under."""
    spellings = ["" if cell is None else as_text(cell), cell.text if isinstance(cell, Shown) else ""]
    keys = [key for text in spellings if text and (key := _key(text))]
    return [*keys, *filter(None, map(_as_number, keys))]


def _shape(key: str) -> str:
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d", "9", key))


class LookupReader(Reader):
    """Every failure has the same words, so that none tells what the column holds."""

    description = "text, exactly as the user gave it"
    hint = lazy_phrase("Sorry, I cannot find that. Please check it, and send it on its own.")

    def __init__(self, conventions: Conventions, now: datetime, cells_with: CellsWith) -> None:
        super().__init__(conventions, now)
        self._cells_with = cells_with

    def _cell(self, text: str, *, is_alone: bool) -> object:
        """A bare "7" finds "007" only on its own: a sentence may count other things."""
        key = _key(text)
        cells = self._cells_with(key) if key else ()
        if not cells and (number := _as_number(key)):
            cells = [each for each in self._cells_with(number) if is_alone or len(as_text(each)) <= len(key)]
        typed = [cell for cell in cells if as_text(cell) == text.strip(_AROUND)] or [
            cell for cell in cells if lowered(as_text(cell)) == lowered(text.strip(_AROUND))
        ]
        # "1-23" and "12-3" are two cells, where "LS1 4AB" and "ls14ab" are one.
        if typed or len({tuple(re.findall(r"\d+", as_text(cell))) for cell in cells}) == 1:
            return (typed or cells)[0]
        return NOT_PLAIN

    def _alone(self, message: str) -> object:
        for text in (message, self._bare(message), self._conventions.with_digits(self._bare(message))):
            if (cell := self._cell(text, is_alone=True)) is not NOT_PLAIN:
                return cell
        with suppress(Unreadable):
            dates = DateReader(self._conventions, self._now)
            if re.search(r"\d{4}", message) and isinstance(day := dates.read_plain(message), date):
                return next((cell for cell in self._cells_with(_key(str(day))) if cell == day), NOT_PLAIN)
        return NOT_PLAIN

    def _read(self, message: str) -> object:
        cell = self._alone(message)
        if cell is NOT_PLAIN and all(re.search(r"\d", word) for word in self._bare(message).split()):
            raise Unreadable(self.hint)
        return cell

    def _convert(self, raw: object) -> object:
        return self._alone(as_text(raw)) if isinstance(raw, int | float | date) else NOT_PLAIN

    def _is_common(self, word: str) -> bool:
        vocabulary, bare = self._conventions.words, lowered(word).strip(_AROUND)
        return not bare or bare in vocabulary.not_values or bare in vocabulary.fillers

    def _runs(self, words: Sequence[str]) -> Iterator[range]:
        """Each run of words that the user puts forward, the longest first."""
        for length in range(_WORDS_OF_A_CELL, 0, -1):
            for start in range(len(words) - length + 1):
                before, after = lowered(" ".join(words[:start][-2:])), words[start + length :][:1]
                is_old = before.endswith("from") and after == ["to"]
                is_common = all(map(self._is_common, words[start : start + length]))
                if not (is_old or is_common or _WITHDRAWN.search(before)):
                    yield range(start, start + length)

    def in_sentence(self, message: str) -> object:
        """The one cell that a message gives. With rivals beside it, it might be a lucky guess."""
        words = (
            re.sub(r"(?<=[,;:])(?!\d{3}\b)", " ", message).split() if len(message) <= LONGEST_PLAIN else []
        )
        texts = {run: " ".join(words[run.start : run.stop]) for run in self._runs(words)}
        hits: dict[range, object] = {}
        for run, text in texts.items():
            is_inside = any(run.start >= other.start and run.stop <= other.stop for other in hits)
            if not is_inside and (cell := self._cell(text, is_alone=False)) is not NOT_PLAIN:
                hits[run] = cell
        if len(set(hits.values())) != 1:
            return NOT_PLAIN
        (first, cell), used = next(iter(hits.items())), {index for run in hits for index in run}
        others = [word for at, word in enumerate(words) if at not in used and not self._is_common(word)]
        if not re.search(r"\d", shape := _shape(_key(texts[first]))):
            return cell if len(others) <= _OTHER_WORDS else NOT_PLAIN
        has_rival = any(used.isdisjoint(run) and _shape(_key(text)) == shape for run, text in texts.items())
        codes = [word for word in others if re.search(r"\d", word)]
        return NOT_PLAIN if has_rival or len(codes) > _OTHER_CODES else cell

    def find(self, words: str, message: str) -> object:
        if (cell := self.in_sentence(message)) is NOT_PLAIN:
            raise Unreadable(self.hint)
        return cell

    def as_said(self, value: object, message: str) -> object:
        return self.find(message, message)

    def might_be_in(self, message: str) -> bool:
        return bool(re.search(r"\d", message)) or self.in_sentence(message) is not NOT_PLAIN

    def is_grounded(self, value: object, message: str) -> bool:
        return self.in_sentence(message) == value
