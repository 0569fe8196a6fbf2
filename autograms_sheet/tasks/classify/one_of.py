"""Which of a "one of" question's options a message means, where the words alone leave doubt."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from autograms_sheet.language.data import as_text
from autograms_sheet.language.parsers.choices import just_one_of
from autograms_sheet.language.parsers.reader import Reader, Unreadable
from autograms_sheet.tasks.classify.spans import LEAST_CHANCE, Found, if_likely
from autograms_sheet.tasks.classify.wording import is_negative, plain
from autograms_sheet.tasks.protocol import Field
from autograms_sheet.understanding import reader

_WORTH_A_SECOND_LOOK = 0.2
_LONGEST_READ = 300
_MOST_OPTIONS_READ = 12
_SURE_OF_OPTION = 0.8


def _chances(asked: str, message: str, options: Sequence[str]) -> list[float]:
    """Of each option, against the others and against none."""
    return [*map(float, reader.softmax(np.array([*reader.fits(asked, message, options), 0.0]))[:-1])]


def in_other_words(field: Field, asked: str, message: str) -> Found | None:
    """For "the loo", where the options are kitchen and bathroom."""
    options = [str(option) for option in field.schema.get("items", field.schema).get("enum", ())]
    if not 0 < len(options) <= _MOST_OPTIONS_READ or any(re.search(r"\d", option) for option in options):
        return None
    chances = _chances(asked, message, options)
    best = max(chances)
    return Found(options[chances.index(best)], best) if best >= _SURE_OF_OPTION else None


def _unless_several(field: Field, parser: Reader, found: Found, asked: str, message: str) -> Found:
    """ "Videos and the forum" is two options, where "the forum, not videos" is one."""
    options = field.schema["enum"][:_MOST_OPTIONS_READ]
    named = [option for option in options if parser.is_grounded(option, message[:_LONGEST_READ])]
    if len(named) < 2:
        return found
    meant = [option for option, fit in zip(named, reader.fits(asked, message, named), strict=True) if fit > 0]
    return found._replace(value=just_one_of(meant)) if meant[1:] else found


def option_given(field: Field, parser: Reader, found: Found | None, asked: str, message: str) -> Found | None:
    """`found` is what the parser made of the likeliest words."""
    is_named = found and not isinstance(found.value, Unreadable)
    if found and is_named and field.role == "ahead" and found.chance >= _WORTH_A_SECOND_LOOK:
        # Words that name an option leave only the doubt of whether it is wanted.
        (wanted,) = _chances(asked, message, [message[found.start : found.end]])
        found = found._replace(chance=max(found.chance, wanted))
    is_asked = field.role == "asked"
    if not (found := if_likely(field, found)):
        return in_other_words(field, asked, message) if is_asked else None
    if is_named:
        return _unless_several(field, parser, found, asked, message) if is_asked else found
    if found.value.reason != parser.hint:
        return found
    meant = found.meaning(in_other_words(field, asked if is_asked else field.question, message))
    return meant or (found if is_asked else None)


def option_in_passing(field: Field, parser: Reader, message: str) -> Found | None:
    """Another of an earlier question's options, which the network has missed, is worth asking about."""
    for word in re.finditer(r"[^\W\d]{3,}", message[:_LONGEST_READ]) if parser.buttons else ():
        with suppress(Unreadable):
            option = as_text(parser.find(word[0], message))
            if option != field.current and not is_negative(plain(message[: word.start()])):
                return Found(option, LEAST_CHANCE["earlier"], *word.span())
    return None
