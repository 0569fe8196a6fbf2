"""Lists, dates and times inside a phrase, as the conversation's language writes them."""

import re
from collections.abc import Sequence
from datetime import date, time
from typing import TYPE_CHECKING, Literal

from autograms_sheet.phrases.catalogue import babel_locale, base_of, current, phrase

if TYPE_CHECKING:
    from babel import Locale


def abroad() -> "Locale | None":
    """None where the phrases are in English, as they are for a language that nobody has worded."""
    phrases = current()
    return (
        babel_locale(phrases.language) if phrases.by_english and base_of(phrases.language) != "en" else None
    )


def listed(items: Sequence[str], word: Literal["and", "or"] = "and") -> str:
    if len(items) < 2 or not (locale := abroad()):
        return f" {word} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
    from babel.lists import format_list

    return format_list(items, "or" if word == "or" else "standard", locale)


def do_you_mean(*guesses: str) -> str:
    return phrase("Do you mean {options}?", options=listed(guesses, "or"))


def written_date(day: date, locale: "Locale", *, year: bool = True) -> str:
    """With the month's name, so that it cannot be misread."""
    from babel.dates import format_date, format_skeleton

    return format_date(day, "long", locale) if year else format_skeleton("MMMMd", day, locale=locale)


def written_time(moment: time, locale: "Locale") -> str:
    from babel.dates import format_time

    # Nobody can type the narrow space that CLDR puts before "PM".
    return re.sub(r"\s", " ", format_time(moment, "medium" if moment.second else "short", locale=locale))
