"""Which of a "several of" question's options a sentence chooses."""

from autograms_sheet.language.parsers.several import SeveralReader
from autograms_sheet.tasks.classify.one_of import in_other_words
from autograms_sheet.tasks.classify.spans import LEAST_CHANCE, Found
from autograms_sheet.tasks.protocol import Field
from autograms_sheet.understanding import reader

_CLEAR_FIT = 2.0


def options_given(
    field: Field, parser: SeveralReader, found: Found | None, asked: str, message: str
) -> Found | None:
    """`found` is what the parser made of the likeliest words, which may be only some of the options."""
    if field.role == "ahead":
        return found
    place = (found.start, found.end) if found else (0, 0)
    if field.role == "earlier":
        change = parser.change_to(field.current, message)
        return Found(change, LEAST_CHANCE["earlier"], *place) if change else None
    # "I hate tea" has the form of "I fancy tea", and only the network can tell them apart.
    listed = parser.listed_in(message)
    if listed and min(reader.fits(asked, message, listed)) >= _CLEAR_FIT:
        return Found(listed, 1, *place)
    if not (guess := parser.guess(message)).guess and (meant := in_other_words(field, asked, message)):
        guess = parser.confirming([meant.value])
    return Found(guess, 1) if guess.guess else None
