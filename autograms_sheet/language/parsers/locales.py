"""How a locale writes numbers and dates. Libraries are loaded only when an answer depends on them."""

import re
from functools import cache, cached_property

from autograms_sheet.language.parsers.glossary import TIMES, meanings
from autograms_sheet.language.parsers.number_words import NumberWords, number_words
from autograms_sheet.language.parsers.vocabulary import ENGLISH, VOCABULARIES, Vocabulary

PARTS_OF_DAY = ("morning", "afternoon", "evening", "night")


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
        return re.compile(rf"^(?:{phrases})[ ,，、،]+|[ ,，、،.!]+(?:{phrases})$")

    @cached_property
    def decimal_mark(self) -> str | None:
        if not self._is_known:
            return "." if self.locale else None
        from babel.numbers import get_decimal_symbol

        return "," if get_decimal_symbol(self.locale) == "," else "."

    @cached_property
    def date_order(self) -> str:
        """Such as "dMy", or empty if it is not known."""
        if not self._is_known:
            return ""
        from babel.dates import get_date_format

        return "".join(sorted("dMy", key=get_date_format("short", self.locale).pattern.index))

    @cached_property
    def day_first(self) -> bool | None:
        if not self.date_order.startswith("y"):
            return self.date_order.startswith("d") if self.date_order else None
        from babel import Locale

        # Swedes write 2027-04-03, but also 3/4. Canadians and South Africans write both 3/4 and 4/3.
        pattern = Locale.parse(self.locale).datetime_skeletons["Md"].pattern
        return None if self.region in ("CA", "ZA") and self.language == "en" else pattern.startswith("d")

    @cached_property
    def has_24_hour_clock(self) -> bool:
        """Timetables in these languages use it, but a person's "7:30" is as likely to be the evening."""
        if self.language in ("en", "es", "zh"):
            return False
        from babel.dates import get_time_format

        return "H" in get_time_format("short", self.locale).pattern

    @cached_property
    def time_words(self) -> dict[str, str]:
        """The locale's own words for telling the time, and what each means."""
        if self.language == "en":
            return {}
        from babel import Locale

        periods = Locale.parse(self.locale).day_periods["format"]
        names = {name: period for width in ("abbreviated", "wide") for period, name in periods[width].items()}
        words = {
            name.lower(): period.upper() if period in ("noon", "midnight") else period.rstrip("12")
            for name, period in names.items()
        }
        # CLDR files the French "du matin" under night too, and has no afternoon in Spanish.
        words |= {"fr": {"du matin": "morning"}, "es": {"de la tarde": "afternoon"}}.get(self.language, {})
        return words | meanings(TIMES, self.language)

    @cached_property
    def number_words(self) -> NumberWords:
        return number_words(self.language, self.words.conjunctions)

    def with_digits(self, text: str, *, ordinals: bool = True) -> str:
        """Turns "twenty-one" into "21" and "third" into "3rd"."""
        if not re.search(r"[^\W\d]{2}|[^\W\da-zA-Z]", text):
            return text
        return self.number_words.with_digits(text, lambda: self.decimal_mark or ".", ordinals=ordinals)


@cache
def conventions_for(locale: str) -> Conventions:
    return Conventions(locale)
