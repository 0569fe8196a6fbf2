"""The language and the calendar that a date format names, as in `[$-411]ggge` or `[$-107041E]d mmmm yyyy`."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from locale import windows_locale
from typing import NamedTuple

_CODE = re.compile(
    r"\[\$[^-\]]*-(?:([0-9a-f]{1,8})|([a-z]{2,3}-[\w-]+)(?:,([0-9a-f]{1,4}))?)\]", re.IGNORECASE
)
# By the numbers that Windows gives them. All the others are Gregorian with other words.
_CALENDARS = {
    3: "ja",
    4: "zh",
    5: "ko",
    7: "th",
    **dict.fromkeys((6, 8, 0x0E, 0x11, 0x12, 0x13, 0x17), "lunar"),
}
_YEARS_AHEAD = {"zh": -1911, "ko": 2333, "th": 543}
_JAPANESE_ERAS = [
    (date(2019, 5, 1), "R", "令和"),
    (date(1989, 1, 8), "H", "平成"),
    (date(1926, 12, 25), "S", "昭和"),
    (date(1912, 7, 30), "T", "大正"),
    (date(1868, 1, 1), "M", "明治"),
]


class Calendar(NamedTuple):
    """`kind` is blank for the Gregorian one, "lunar", or the language whose own count of years it has."""

    locale: str = ""
    kind: str = ""

    def year(self, day: date, letter: str) -> int:
        """For a code of `y`, `e` (in the era) or `b` (Buddhist)."""
        own = "ja" if self.locale[:2] == "ja" else "zh" if self.locale == "zh_TW" else ""
        kind = "th" if letter == "b" else self.kind or (own if letter == "e" else "")
        return day.year + (1 - _era(day)[0].year if kind == "ja" else _YEARS_AHEAD.get(kind, 0))

    def era(self, day: date, width: int) -> str:
        if self.locale == "zh_TW":
            return "中華民國" if width > 2 else "民國"
        _, letter, name = _era(day)
        return (letter, name[0], name)[min(width, 3) - 1] if "ja" in (self.locale[:2], self.kind) else ""

    def name(self, moment: datetime, pattern: str) -> str:
        """A month, a weekday or a half of the day, by Unicode's pattern for it."""
        from babel.dates import format_datetime

        return format_datetime(moment, pattern, locale=self.locale)


def _era(day: date) -> tuple[date, str, str]:
    return next(era for era in _JAPANESE_ERAS if day >= era[0])


@lru_cache(maxsize=512)
def calendar_of(tokens: tuple[str, ...]) -> Calendar:
    locale = kind = ""
    for code in filter(None, map(_CODE.fullmatch, tokens)):
        number = int(code[1] or f"{code[3] or 0}0000", 16)
        locale = (
            code[2].partition("-x-")[0].replace("-", "_")
            if code[2]
            else windows_locale.get(number & 0xFFFF, "")
        )
        kind = _CALENDARS.get(number >> 16 & 0x7F, "")
    if {"b2", "B2"} & set(tokens):
        kind = "lunar"
    if not locale and any(token.lower() in ("g", "gg", "ggg", "r", "rr", "aaa", "aaaa") for token in tokens):
        locale = "ja"
    if locale and not locale.startswith("en"):
        from babel import Locale, UnknownLocaleError

        with suppress(ValueError, UnknownLocaleError):
            Locale.parse(locale)
            return Calendar(locale, kind)
    return Calendar("", kind)
