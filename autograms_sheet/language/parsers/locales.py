"""How a locale writes numbers and dates. Libraries are loaded only when an answer depends on them."""

import re
from functools import cache, cached_property

from autograms_sheet.language.parsers.vocabulary import ENGLISH, VOCABULARIES, Vocabulary

_NUMBER_WORD_LANGUAGES = {"da", "de", "en", "es", "fr", "it", "nl", "pt"}


class Conventions:
    """English is understood whatever the locale."""

    def __init__(self, locale: str) -> None:
        self.locale = locale.replace("-", "_")
        self.language = self.locale.partition("_")[0] or "en"
        self.region = next((part for part in self.locale.split("_")[1:] if len(part) == 2), None)
        # Plain "en" does not say whether the writer is British or American.
        self._is_known = self.locale not in ("", "en")
        own = VOCABULARIES.get(self.language, ENGLISH)
        self.words = Vocabulary(*(english | other for english, other in zip(ENGLISH, own, strict=True)))

    @cached_property
    def courtesies(self) -> re.Pattern[str]:
        phrases = "|".join(map(re.escape, sorted(self.words.courtesies, key=len, reverse=True)))
        return re.compile(rf"^(?:{phrases})[ ,]+|[ ,.!]+(?:{phrases})$")

    @cached_property
    def decimal_mark(self) -> str | None:
        if not self._is_known:
            return "." if self.locale else None
        from babel.numbers import get_decimal_symbol

        return "," if get_decimal_symbol(self.locale) == "," else "."

    @cached_property
    def day_first(self) -> bool | None:
        if not self._is_known:
            return None
        from babel.dates import get_date_format

        pattern = get_date_format("short", self.locale).pattern
        return pattern.index("d") < pattern.index("M")

    @cached_property
    def has_24_hour_clock(self) -> bool:
        """British timetables use it, but a Briton's "7:30" is as likely to be the evening."""
        if self.language == "en":
            return False
        from babel.dates import get_time_format

        return "H" in get_time_format("short", self.locale).pattern

    def with_digits(self, text: str) -> str:
        """Turns "twenty-one" into "21" and "third" into "3rd"."""
        if not re.search(r"[^\W\d]{2}", text):
            return text
        from text_to_num import alpha2digit  # type: ignore[import-untyped]

        text = text.encode("utf-8", "replace").decode("utf-8")  # the library refuses half an emoji
        for language in dict.fromkeys((self.language, "en")):
            if language in _NUMBER_WORD_LANGUAGES:
                text = alpha2digit(text, language, 0)
        return text


@cache
def conventions_for(locale: str) -> Conventions:
    return Conventions(locale)
