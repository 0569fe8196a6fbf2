"""Words the values in one text, each to suit what stands around it."""

import re
from bisect import bisect
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from autograms_sheet.language.data import as_text
from autograms_sheet.language.showing import as_shown, show
from autograms_sheet.language.template.markup import Own, Span
from autograms_sheet.language.values import Money, Shown, tidy

_LINK = re.compile(r"(?:://|mailto:|tel:)[^\s)>\]\"']*\Z")
_AROUND_DIGITS = re.compile(r"-?(\D*?)-?\d.*?(\D*)", re.DOTALL)
_DIGITS = r"-?\d(?:[\d.,'’\xa0\u202f]{0,40}\d)?"
_CURRENCY = r"[$¢-¥฿\u20a0-\u20bf]|\b(?:USD|EUR|GBP|INR|CAD|AUD|CHF|JPY)\b"
_CURRENCY_WORD = r"(?i:pounds?|dollars?|euros?|rupees?|pence|cents?|yen)\b"


class Wording:
    """With no `locale`, not even a blank one, values are written as Python writes them."""

    def __init__(self, locale: str | None, supplied: list[Span] | None = None) -> None:
        self.locale = locale
        self._supplied = [] if supplied is None else supplied
        self._last_word = ""
        self._marked: dict[tuple[str, str, bool], None] = {}

    def __call__(self, value: Any) -> str:
        if self.locale is None:
            return as_text(value)
        if isinstance(value, str):
            return value
        if _LINK.search(self._last_word):
            # A link is read by a program.
            items = value if isinstance(value, list | tuple) else [value]
            return ",".join("" if item is None else as_text(tidy(item)) for item in items)
        text = show(value, self.locale)
        if isinstance(value, Shown) and (parts := _AROUND_DIGITS.fullmatch(text)) and any(parts.groups()):
            self._marked[parts[1], parts[2], isinstance(value, Money)] = None
        return text

    def shown(self, value: Any) -> Any:
        """For a value on its way out, and not one that is still being worked on. A link keeps its own."""
        return value if _LINK.search(self._last_word) else as_shown(value)

    def joined(self, pieces: Iterable[str]) -> str:
        """The pieces must be made as they are asked for. A sign that the author typed is not doubled."""
        written, length = [], 0
        for piece in pieces:
            written.append(piece)
            if piece and not isinstance(piece, Own):
                self._supplied.append((length, length + len(piece)))
            length += len(piece)
            self._last_word = (self._last_word + piece[-2000:]).rpartition(" ")[2][-2000:]
        text = "".join(written)
        for marks in list(self._marked)[:20]:
            for doubled in _doubled(*marks):
                text = self._undoubled(doubled, text)
        return text

    def _undoubled(self, doubled: re.Pattern[str], text: str) -> str:
        # The matches' ends, and how much shorter the text is by each.
        ends, lost = [0], [0]

        def single(found: re.Match[str]) -> str:
            kept = found.expand(r"\g<before>\g<minus>\g<digits>\g<after>")
            ends.append(found.end("digits"))
            lost.append(lost[-1] + len(found[0]) - len(kept))
            return kept

        text = doubled.sub(single, text)
        self._supplied[:] = [
            (start - lost[bisect(ends, start) - 1], end - lost[bisect(ends, end) - 1])
            for start, end in self._supplied
        ]
        return text


@lru_cache(maxsize=256)
def _doubled(prefix: str, suffix: str, is_money: bool) -> list[re.Pattern[str]]:
    own = re.escape(prefix.strip() or suffix.strip())
    sign = f"{own}|{_CURRENCY}" if is_money else own
    word = f"|{_CURRENCY_WORD}" * is_money
    shown = rf"(?P<minus>-?){re.escape(prefix)}(?P<digits>{_DIGITS}){re.escape(suffix)}"
    # A sign that has a number on its other side belongs to that one.
    return [
        re.compile(rf"(?<!\d)(?<!\d\s)(?P<before>(?:{sign}) ?){shown}(?P<after>)"),
        re.compile(rf"(?P<before>)(?<!\d){shown}(?P<after> ?(?:{sign}{word}))(?! ?-?\d|\w)"),
    ]
