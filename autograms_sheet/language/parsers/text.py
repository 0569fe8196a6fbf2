"""Free text, and lists of it."""

import json
import math
import re
from typing import Any

from autograms_sheet.language.parsers.characters import ascii_digits
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.numbers import numeral_readings
from autograms_sheet.language.parsers.reader import NOT_PLAIN, NotPlain, Reader, Unreadable, appears, lowered
from autograms_sheet.phrases import lazy_phrase, phrase

_MOST_PLAIN_WORDS = 3
# Chinese and Japanese have no spaces to count, so a run longer than a name is taken for a sentence.
_UNSPACED_SENTENCE = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{5}")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)])\s+")
# Digits with commas and no spaces, with any currency before them and any word after.
_FIGURES = r"(?P<currency>[$£¥\u20a0-\u20c0] ?)?(?<![\w.:/-])(?P<digits>\d[\d.]*+(?:,\d[\d.]*+)++)(?![:/-])"
_SEPARATOR = re.compile(rf"{_FIGURES}(?= ?(?P<unit>[^\s,;，、،؛]*))|[,;，、،؛；]")
# Arabic and Chinese join "and" to the words, where it looks like one of their letters.
_JOINED_AND = re.compile(r"\S (?=و\S)|\w[和与及]\w")


def _is_just_a_value(text: str, conventions: Conventions) -> bool:
    words = [word.strip('.,!:;"()') for word in lowered(text).split()]
    return (
        len(words) <= _MOST_PLAIN_WORDS
        and any(character.isalnum() for character in text)
        and not re.search(r"[?？؟¿\n]|, ", text)
        and not _UNSPACED_SENTENCE.search(text)
        and conventions.words.not_values.isdisjoint(words)
        and {"a", "an", "the"}.isdisjoint(words[1:-1])  # "book a table" is a request
    )


def _as_text(raw: object) -> str:
    if isinstance(raw, bool) or (isinstance(raw, float) and not math.isfinite(raw)):
        return ""
    return str(raw).strip() if isinstance(raw, str | int | float) else ""


class TextReader(Reader):
    description = "text, in the user's own words"
    hint = lazy_phrase("Sorry, I didn't catch that.")

    def _read(self, message: str) -> str | NotPlain:
        return message if _is_just_a_value(message, self._conventions) else NOT_PLAIN

    def check(self, raw: object) -> str:
        if text := _as_text(raw):
            return text
        raise Unreadable(self.hint)

    def is_grounded(self, value: object, message: str) -> bool:
        return appears(str(value).strip(" .!"), message)


class ListReader(Reader):
    description = "a list of items, in the user's own words"
    hint = lazy_phrase("Please list the items, with commas between them.")

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string"}}

    def _read(self, message: str) -> list[str] | NotPlain:
        items = self._split(message.rstrip(".!。！।"))
        if items and "\n" not in message and _JOINED_AND.search(items[-1]):
            return NOT_PLAIN
        # Without a comma, "fish and chips" may be one thing or two.
        if len(items) == 1 and self._conventions.words.conjunctions & set(lowered(items[0]).split()):
            return NOT_PLAIN
        return (
            items if items and all(_is_just_a_value(item, self._conventions) for item in items) else NOT_PLAIN
        )

    def _split(self, text: str) -> list[str]:
        if "\n" in text:
            items = [_BULLET.sub("", line).strip(" ,;") for line in text.splitlines()]
        else:
            is_spaced = bool(re.search(r", |[;，、،؛；]", text))
            items = _SEPARATOR.sub(lambda found: self._parted(found, is_spaced), text).split("\n")
            if len(items) > 1:
                conjunctions = "|".join(self._conventions.words.conjunctions)
                items[-1:] = re.split(
                    rf"(?:^| )(?:{conjunctions}) ", items[-1], maxsplit=1, flags=re.IGNORECASE
                )
        return [item.strip() for item in items if item.strip()]

    def _parted(self, found: re.Match[str], is_spaced: bool) -> str:
        """A line break for each comma that parts items, as in "101,102" but not in "1,000 nails"."""
        if not found["digits"]:
            return "\n"
        digits = ascii_digits(found["digits"])
        readings, groups = numeral_readings(digits), digits.split(",")
        has_unit = bool(found["unit"]) and found["unit"].lower() not in self._conventions.words.conjunctions
        is_amount = (
            found["currency"] or (has_unit and len(groups) == 2) or ("." in readings and ",0" in digits)
        )
        if digits.startswith("00") or (not readings and ",000" not in digits):
            return found[0].replace(",", "\n")
        if readings and (is_amount or "." in digits):
            return found[0]
        is_series = {len(group) for group in groups} == {3} and not (is_spaced and len(groups) == 2)
        if readings and (is_series or not ("." in readings or self._conventions.decimal_mark == ",")):
            return found[0].replace(",", "\n")
        if readings and is_spaced:
            return found[0]
        raise Unreadable(
            phrase(
                "Is {digits} one number? Please put a space after each comma that parts two items, "
                "or put each item on its own line.",
                digits=found["digits"],
            )
        )

    def check(self, raw: object) -> list[str]:
        if isinstance(raw, str):
            try:
                raw = json.loads(raw) if raw.lstrip().startswith("[") else self._split(raw) or None
            except (ValueError, RecursionError):
                raise Unreadable(self.hint) from None
        if isinstance(raw, list | tuple) and all(isinstance(item, str) or _as_text(item) for item in raw):
            return [text for text in map(_as_text, raw) if text]
        raise Unreadable(self.hint)

    def find(self, words: str, message: str) -> list[str]:
        """With no commas, "and" parts the items."""
        if len(items := self.check(words)) > 1:
            return items
        conjunctions = "|".join(self._conventions.words.conjunctions)
        return self.check(re.split(rf" (?:{conjunctions}) ", words, flags=re.IGNORECASE))

    def is_grounded(self, value: object, message: str) -> bool:
        return isinstance(value, list) and bool(value) and all(appears(str(item), message) for item in value)
