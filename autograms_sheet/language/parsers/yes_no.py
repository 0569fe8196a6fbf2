"""Yes or no."""

import re
from datetime import datetime

from autograms_sheet.language.parsers.characters import folded
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.reader import NOT_PLAIN, NotPlain, Reader, lowered
from autograms_sheet.phrases import lazy_phrase, phrase

_SUBJECT = "(?:i|we|it|he|she|they|there|that)"
_HELPER = "(?:am|are|is|was|were|do|does|did|have|has|can|will|would)"
# English echoes the question's verb: "yes I am", "no, we don't".
_YES_ECHO = re.compile(rf"(?<=\w)[, ]+{_SUBJECT} {_HELPER}$")
_NO_ECHO = re.compile(
    rf"(?<=\w)[, ]+{_SUBJECT}(?: {_HELPER}(?: not|n't)|'(?:m|re|s) not| can't| cannot| won't)$"
)


class YesNoReader(Reader):
    description = "true for yes, false for no"
    hint = lazy_phrase("Please answer yes or no.")
    _json_type = "boolean"

    def __init__(self, conventions: Conventions, now: datetime) -> None:
        super().__init__(conventions, now)
        self.buttons = (phrase("Yes"), phrase("No"))

    def _read(self, message: str) -> bool | NotPlain:
        if lowered(message) in (buttons := [*map(lowered, self.buttons)]):
            return lowered(message) == buttons[0]
        words, bare = self._conventions.words, folded(self._bare(message)).rstrip(".!")
        for answer, spellings, echo in ((True, words.yes, _YES_ECHO), (False, words.no, _NO_ECHO)):
            parts = {part.strip(" ¡") for part in re.split(r"[,.!]+", echo.sub("", bare))}
            if parts <= set(map(folded, spellings)):
                return answer
        return NOT_PLAIN

    def _convert(self, raw: object) -> bool | NotPlain:
        return raw if isinstance(raw, bool) else NOT_PLAIN

    def is_grounded(self, value: object, message: str) -> bool:
        return True
