"""Which of a "several of" question's options a sentence chooses."""

from autograms_sheet.language.parsers.reader import appears
from autograms_sheet.language.parsers.several import SeveralReader
from autograms_sheet.tasks.classify.one_of import in_other_words
from autograms_sheet.tasks.classify.spans import LEAST_CHANCE, Found, if_likely
from autograms_sheet.tasks.protocol import Field
from autograms_sheet.understanding import reader

_CLEAR_FIT = 1.0
_MOST_READ = 12


def options_given(
    field: Field, parser: SeveralReader, found: Found | None, asked: str, message: str
) -> Found | None:
    """`found` is what the parser made of the likeliest words, which may be only some of the options."""
    place = (found.start, found.end) if found else (0, 0)
    # "I hate tea" has the form of "I fancy tea", and only the network can tell them apart.
    named = parser.mentioned(message)
    spelt = [each for each in named if appears(each, message)][:_MOST_READ]
    fits = dict(zip(spelt, reader.fits(asked, message, spelt), strict=True)) if spelt else {}
    if (listed := parser.listed_in(message)) and all(fits.get(each, 0) >= _CLEAR_FIT for each in listed):
        return Found(listed, 1, *place)
    meant = [each for each in named if fits.get(each, 0) >= 0]
    if not named and (other := in_other_words(field, asked, message)):
        meant = [other.value]
    return Found(parser.confirming(meant), 1) if meant else None


def options_changed(
    field: Field, parser: SeveralReader, found: Found | None, message: str, wants_text: bool
) -> Found | None:
    """A comment may name an option, as in "the tea was too cold", and change nothing."""
    is_hinted = not wants_text and parser.hints_at_change(message)
    found = Found(None, LEAST_CHANCE["earlier"]) if is_hinted else if_likely(field, found)
    change = parser.change_to(field.current, message) if found else None
    return found._replace(value=change) if found and change else None
