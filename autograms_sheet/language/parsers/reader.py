"""What the readers of all types have in common."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from enum import Enum, auto
from typing import Any, Final

from autograms_sheet.language.parsers.characters import visible
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.uploads import Upload

# Anything longer is prose, and is kept away from the parsers.
LONGEST_PLAIN = 300


class NotPlain(Enum):
    NOT_PLAIN = auto()


NOT_PLAIN: Final = NotPlain.NOT_PLAIN


class Unreadable(Exception):
    """An answer that is invalid or ambiguous. `reason` is said to the person before asking again.

    With a `guess`, the reason is a question, and a yes to it stands for that plain answer.
    """

    def __init__(self, reason: str, guess: str = "") -> None:
        super().__init__(reason)
        self.reason, self.guess = reason, guess


def lowered(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", visible(text)).replace("’", "'").lower().split())


def _is_in_word(character: str, *, mark: bool = False) -> bool:
    """From Thai on, most scripts have no spaces, and only a mark shows that a word goes on."""
    kind = unicodedata.category(character)[0] if character else ""
    is_spaced = character < "\u0e00" or "\u1e00" <= character < "\u2000"
    return kind in ("L", "N", "M") if is_spaced else mark and kind == "M" and character < "\ufe00"


def appears(phrase: str, message: str) -> bool:
    """Whether the phrase is in the message, and not as part of a longer word."""
    phrase, message = lowered(phrase), lowered(message)
    places = re.finditer(f"(?={re.escape(phrase)})", message) if phrase and phrase in message else ()
    return any(
        not _is_in_word(message[at - 1 : at]) and not _is_in_word(message[at + len(phrase) :][:1], mark=True)
        for at in (place.start() for place in places)
    )


class Reader(ABC):
    """Reads one type. `description` and `schema` are for the model, `hint` and `buttons` for the person."""

    description: str
    hint: str
    buttons: Sequence[str] = ()
    _json_type = "string"
    # What a model that copies the user's words often copies along with the value.
    _copied_along: re.Pattern[str] | None = None

    def __init__(self, conventions: Conventions, now: datetime) -> None:
        self._conventions = conventions
        self._now = now

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": self._json_type}

    @property
    def details(self) -> dict[str, Any]:
        """What a client needs, beside the type's name, to show a control for it."""
        return {"options": list(self.buttons)} if self.buttons else {}

    def read_plain(self, message: str) -> object | NotPlain:
        """The value, if the whole message is one. Raises Unreadable for a plain but faulty attempt."""
        message = visible(message).strip()
        return self._read(message) if 0 < len(message) <= LONGEST_PLAIN else NOT_PLAIN

    def check(self, raw: object) -> object:
        """Converts what a model or a script gave, or raises Unreadable."""
        if self._copied_along and isinstance(raw, str) and len(raw) <= LONGEST_PLAIN:
            raw = self._copied_along.sub("", raw.strip())
        value = self.read_plain(raw) if isinstance(raw, str) else self._convert(raw)
        if value is NOT_PLAIN:
            raise Unreadable(self.hint)
        return value

    def check_upload(self, upload: Upload) -> None:
        """Raises Unreadable unless the file is an answer."""
        raise Unreadable(self.hint)

    def by_position(self, message: str) -> object | NotPlain:
        """For a message such as "the second one", where there are options to count."""
        return NOT_PLAIN

    def find(self, words: str, message: str) -> object:
        """The value in the words that the trained reader picked from a message, or raises Unreadable."""
        return self.check(words)

    def as_said(self, value: object, message: str) -> object:
        """A value that a language model took from a message, or Unreadable if the words leave doubt."""
        return value

    def guess_in(self, message: str) -> str:
        """A plain answer to ask about, for a message in which the reader was sure of none."""
        return ""

    def is_implied(self, words: str) -> bool:
        """Whether the words only suggest a value, as "twice" does 2."""
        return False

    def might_be_in(self, message: str) -> bool:
        """A cheap test that errs towards yes. Types that any sentence could hold say no."""
        return False

    @abstractmethod
    def is_grounded(self, value: object, message: str) -> bool:
        """Whether the message supports a checked value."""

    @abstractmethod
    def _read(self, message: str) -> object | NotPlain: ...

    def _convert(self, raw: object) -> object | NotPlain:
        return NOT_PLAIN

    def _bare(self, message: str) -> str:
        """In lower case, without courtesies or a full stop. A question mark shows doubt, so it stays."""
        text = lowered(message).lstrip('¡"“').rstrip(' .!。！।"”')
        for _ in range(2):
            text = self._conventions.courtesies.sub("", text).rstrip(" .!,")
        return text
