"""Puts a date in any supported language into the few English words that the date patterns know."""

import re
import runpy
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from autograms_sheet.language.parsers.characters import folded, translator
from autograms_sheet.language.parsers.glossary import DAYS, meanings
from autograms_sheet.language.parsers.locales import PARTS_OF_DAY, Conventions

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_MONTH = "|".join(MONTHS)
_HAN_NUMBER = re.compile("(?<![周期拜])[〇零一二三四五六七八九十]{1,4}(?=[年月日号號])")
_BEFORE_TRANSLATING = [
    (r"(\d{2,4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日号號일]?", r" \1-\2-\3 "),
    (r"(?<!\d)(\d\d?) ?[月월] ?(\d\d?) ?[日号號일]?", r" \2th month\1 "),
    (r"^(?:(?:el|le|il|am|den|dia) (\d\d?)|(\d\d?)[号號])$", r"\1\2th"),
    (r"^([a-z]{3,9})([-/])(\d\d?)\2(\d\d|\d{4})$", r"\3-\1-\4"),
    # "1 Jan 20" has a year, but "3 March 10" may have an hour.
    (r"(?<=\d)( (?:de )?[a-z]{5,},?) (1\d|2[0-3])$", r"\1 | \2"),
]
_AFTER_TRANSLATING = [
    (r"(?<=\d)(?:st|nd|rd|er|ro|e|ste|de| th|\.?[º°])(?!\w)", "th"),
    # A ~ stands for a small word. In "5 May at 10", it shows that 10 is not the year.
    (rf"(\d|\dth|{_MONTH})[ ,.]*~[ ~]{{0,6}}(?=\d\d?\b(?![-/.]\d|\.? ?~? ?(?:{_MONTH})))", r"\1 | "),
    (r"~|,|(?<=\d)\.(?!\d)|(?<=[\d ])[-/.](?= ?[a-z])|(?<=[a-z])( ?)[-/](?=\d)", " "),
    (r" +", " "),
    (r"\bweek (next|last)\b(?! week)", r"\1 week"),
    (rf"^ ?day (?=\d\d?(?:th)? (?:{_MONTH})|{'|'.join(WEEKDAYS)})", ""),
]


def _library_words(language: str) -> dict[str, str]:
    """Only dateparser's data is run, since importing the package takes a quarter of a second."""
    spec = find_spec("dateparser")
    path = Path(str(spec and spec.origin)).parent / "data" / "date_translation_data" / f"{language}.py"
    info = runpy.run_path(str(path))["info"] if path.exists() else {}
    # Short forms such as the German "so" and "mit" are everyday words too.
    shortest = dict.fromkeys(WEEKDAYS, 4) | dict.fromkeys(("day", "week", "month", "year"), 2)
    words = {
        word: name
        for name in (*shortest, *MONTHS, "in", "ago")
        for word in info.get(name, ())
        if len(word) >= shortest.get(name, 1) or (word > "\u3000" and (len(word) > 1 or name not in WEEKDAYS))
    }
    relative = info.get("relative-type", {})
    for meaning, names in relative.items():
        if " day" in meaning:
            words |= dict.fromkeys(names, meaning.replace("0 day ago", "in 0 day"))
    # Hindi has one word for yesterday and tomorrow.
    words |= dict.fromkeys({*relative.get("in 1 day", ())} & {*relative.get("1 day ago", ())}, "EITHER 1")
    return {folded(word.lower()): meaning for word, meaning in words.items()}


def _month_names(locale: str) -> dict[str, str]:
    """Some regions have names of their own, such as Austria and the Levant."""
    from babel.dates import get_month_names

    return {folded(name.lower()): MONTHS[at - 1] for at, name in get_month_names(locale=locale).items()}


@cache
def _translator(conventions: Conventions) -> Callable[[str], str]:
    words = {name[:3]: name for name in MONTHS + WEEKDAYS} | meanings(DAYS, "en")
    words |= dict.fromkeys(map(folded, conventions.words.fillers - {"in", "a", "an"}), "~")
    if conventions.language != "en":
        words |= dict.fromkeys(map(folded, conventions.words.fillers & {"a", "à"}), "~")
        words |= {word: "" for word in ("de", "del") if word in conventions.words.fillers}
        words |= {word: part for word, part in conventions.time_words.items() if part in PARTS_OF_DAY}
        words |= _month_names("ar_SY" if conventions.language == "ar" else conventions.locale)
        words |= _library_words(conventions.language) | meanings(DAYS, conventions.language)
    return translator(words)


def in_date_words(text: str, conventions: Conventions, *, numbers_first: bool = False) -> str:
    """ "Fri, the third of Mar." becomes "friday 3th march"."""
    text = _HAN_NUMBER.sub(lambda number: conventions.with_digits(number[0]).replace(" ", ""), folded(text))
    if conventions.language in ("es", "fr", "it"):  # where a month never comes first
        text = re.sub(r"^mar\b\.?", "tuesday", text)
    for pattern, replacement in _BEFORE_TRANSLATING:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"month(0?[1-9]|1[0-2]) ", lambda month: f"{MONTHS[int(month[1]) - 1]} ", text)
    text = _translator(conventions)(conventions.with_digits(text) if numbers_first else text)
    # A month's name and a day are not number words, and need no library.
    if re.search(rf"\b(?!(?:{_MONTH}|{'|'.join(WEEKDAYS)}|in|day|next)\b)[^\W\d]", text):
        text = conventions.with_digits(text)
    for pattern, replacement in _AFTER_TRANSLATING:
        text = re.sub(pattern, replacement, text)
    return text.strip()
