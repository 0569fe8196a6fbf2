"""Works out the days that a request names, since a model cannot count from today to Tuesday."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from typing import cast

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*"
_DAY = re.compile(
    r"\b(?:(?:the day after )?tomorrow|(?:the day before )?yesterday|in \w+ (?:day|week|month|year)s?"
    r"|(?:(?:next|last|this) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day(?: (?:next|last|this) week)?)\b"
    # "Tuesday 5 May" says which day it is.
    rf"(?!,? (?:the )?\d+(?:st|nd|rd|th)\b|,? \d+ {_MONTH}|,? {_MONTH} \d|,? \d+[-/]\d)",
    re.IGNORECASE,
)


def named_days(text: str, today: date) -> dict[str, date]:
    """The model is given only these: from a list of the whole week, a small one picks a neighbour."""
    from autograms_sheet.language.parsers.by_type import reader_for
    from autograms_sheet.language.parsers.reader import Unreadable
    from autograms_sheet.language.types import TypeSpec

    days: dict[str, date] = {}
    for words in _DAY.findall(text):
        with suppress(Unreadable):
            reader = reader_for(TypeSpec("date"), now=datetime.combine(today, time()))
            days[words] = cast(date, reader.check(words))
    return days
