"""Yes or no."""

import re

from autograms_sheet.language.values.reader import NOT_PLAIN, NotPlain, Reader


class YesNoReader(Reader):
    description = "true for yes, false for no"
    hint = "Please answer yes or no."
    buttons = ("Yes", "No")
    _json_type = "boolean"

    def _read(self, message: str) -> bool | NotPlain:
        words = self._conventions.words
        parts = {part.strip() for part in re.split(r"[,.!]+", self._bare(message))}
        if parts <= words.yes:
            return True
        return False if parts <= words.no else NOT_PLAIN

    def _convert(self, raw: object) -> bool | NotPlain:
        return raw if isinstance(raw, bool) else NOT_PLAIN

    def is_grounded(self, value: object, message: str) -> bool:
        return True
