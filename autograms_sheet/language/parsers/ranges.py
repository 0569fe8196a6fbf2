"""A whole number between two limits, such as a rating."""

import re
from datetime import datetime

from autograms_sheet.language.parsers.choices import MOST_BUTTONS
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.numbers import IntegerReader
from autograms_sheet.language.parsers.reader import LONGEST_PLAIN, Unreadable
from autograms_sheet.phrases import phrase


class RangeReader(IntegerReader):
    """The schema has no limits: a model that is held to them would turn a 7 into a 5."""

    def __init__(self, conventions: Conventions, now: datetime, low: int, high: int) -> None:
        super().__init__(conventions, now)
        self._low, self._high = low, high
        self.description = f"a whole number from {low} to {high}"
        self.hint = phrase("Please give a whole number from {low} to {high}.", low=low, high=high)
        self.buttons = tuple(map(str, range(low, high + 1))) if high - low < MOST_BUTTONS else ()

    def _without_scale(self, text: str) -> str:
        """ "4 out of 5" is a 4, but "4 out of 10" is on another scale."""
        text = self._conventions.with_digits(text[:LONGEST_PLAIN].lower())
        scale = re.search(r"(?<=\d)(?: stars?)? ?(?:/|out of) ?(\d{1,9})\b", text)
        if scale and int(scale[1]) != self._high:
            raise Unreadable(self.hint)
        return text.replace(scale[0], "") if scale else text

    def _read(self, message: str) -> object:
        if re.fullmatch("(?:[★⭐]\ufe0f? ?)+☆*", message):
            return self._convert(len(re.findall("[★⭐]", message)))
        rating = re.fullmatch(r"(?:an? )?(\d+)(?: stars?)?", self._without_scale(self._bare(message)))
        return super()._read(rating[1] if rating else message)

    def _convert(self, raw: object) -> object:
        number = super()._convert(raw)
        if isinstance(number, int) and not self._low <= number <= self._high:
            raise Unreadable(self.hint)
        return number

    def find(self, words: str, message: str) -> object:
        return super().find(self._without_scale(words), self._without_scale(message))

    def as_said(self, value: object, message: str) -> object:
        said = self._without_scale(message)
        if re.search(r"\d", said) and not self.is_grounded(value, said):
            raise Unreadable(self.hint)
        return value
