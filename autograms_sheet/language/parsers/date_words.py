"""Puts a date in any supported language into the few English words that the date patterns know."""

import re
from functools import cache

from autograms_sheet.language.parsers.locales import Conventions

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_ENGLISH = {
    **{name[:3]: name for name in MONTHS + WEEKDAYS},
    **{"sept": "september", "tues": "tuesday", "weds": "wednesday", "thur": "thursday", "thurs": "thursday"},
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), "in 0 day"),
    **dict.fromkeys(("tomorrow", "tommorow", "tomorow", "tommorrow", "tmrw"), "in 1 day"),
    "day after tomorrow": "in 2 day",
    "yesterday": "1 day ago",
    "day before yesterday": "2 day ago",
    "a day": "1 day",
    "a week": "1 week",
    "a fortnight": "2 week",
    "days": "day",
    "weeks": "week",
    "this coming": "next",
}


def _library_words(language: str) -> dict[str, str]:
    from dateparser.languages.loader import default_loader

    try:
        info = default_loader.get_locale(language).info
    except ValueError:
        return {}
    words = {word: month for month in MONTHS for word in info.get(month, ())}
    # Short forms such as the German "so" and "mit" are everyday words too.
    for name in (*WEEKDAYS, "day", "week"):
        words |= {word: name for word in info.get(name, ()) if len(word) > 3 or word > "\u3000"}
    for meaning, names in info.get("relative-type", {}).items():
        if " day" in meaning:
            words |= dict.fromkeys(names, meaning)
    words |= dict.fromkeys(info.get("in", ()), "in")
    return {word.lower(): meaning for word, meaning in words.items()}


@cache
def _dictionary(conventions: Conventions) -> tuple[dict[str, str], re.Pattern[str]]:
    words = _ENGLISH | dict.fromkeys(conventions.words.next, "next")
    if conventions.language != "en":
        words |= _library_words(conventions.language)
    words |= {word: "" for word in conventions.words.fillers - {"in", "a", "an"} if words.get(word) != "in"}
    alternatives = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return words, re.compile(rf"(?<![^\W\d])(?:{alternatives})(?![^\W\d])\.?")


def in_date_words(text: str, conventions: Conventions) -> str:
    """ "Fri, the third of Mar." becomes "friday 3th march"."""
    text = re.sub(r"(\d{1,4})年(?=\d)", r"\1-", text)
    text = re.sub(
        r"(?<![\d-])(\d\d?)月(\d\d?)[日号]", lambda day: f"{day[2]} {MONTHS[(int(day[1]) - 1) % 12]}", text
    )
    text = re.sub(r"(\d)月(\d\d?)[日号]", r"\1-\2", text)
    words, pattern = _dictionary(conventions)
    text = pattern.sub(lambda word: f" {words[word[0] if word[0] in words else word[0][:-1]]} ", text)
    text = re.sub(r"(?<=\d)(?:st|nd|rd|er|\.?º)\b", "th", conventions.with_digits(text))
    text = re.sub(r",|(?<=\d)\.(?!\d)|(?<=\d)[-/](?=[a-z ])|(?<=[a-z ])[-/](?=\d)", " ", text)
    return " ".join(text.split())
