"""Numbers, in digits or words."""

import math
import re
from contextlib import suppress
from decimal import Decimal

from autograms_sheet.language.parsers.characters import folded
from autograms_sheet.language.parsers.fractions import fraction_value
from autograms_sheet.language.parsers.reader import (
    LONGEST_PLAIN,
    NOT_PLAIN,
    Reader,
    Unreadable,
    lowered,
)
from autograms_sheet.phrases import lazy_phrase, phrase
from autograms_sheet.phrases.formats import do_you_mean

# Keyed by decimal mark. Thousands come in threes, or in twos and a three as in India.
_NOTATIONS = {
    ".": re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|(?=\.))(?:\.\d+)?"),
    ",": re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?"),
}
_CURRENCY = "[$£¥\u20a0-\u20c0]"
_AMOUNT = re.compile(
    rf"(?:just |only |exactly )?(-|negative )?(?:r\$|rs\.?|{_CURRENCY})? ?([-+]?[.,]?\d[\d.,' ]*?)"
    rf" ?(?:(k)|{_CURRENCY}|dollars?|euros?|[个位人元块岁円])?"
)
_NUMERAL = re.compile(r"\.?\d{1,30}(?:[.,']\d{1,30}){0,8}")
_SPACED_NUMERAL = re.compile(r"\d{1,3}(?: \d{3}){1,8}(?:[.,]\d{1,30})?")
_SCALED = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?(k|m|thousand|grand|million|billion|dozen)\b")
_SCALES = {
    "k": 1000,
    "thousand": 1000,
    "grand": 1000,
    "m": 10**6,
    "million": 10**6,
    "billion": 10**9,
    "dozen": 12,
}
_IMPLIED = {
    # "No pets" counts them; "no thanks" and "no I can't" do not.
    r"none|nobody|no one|nil|no(?= [a-z])(?! (?:thanks?|worries|idea|sorry|not|i|we|it|that)\b)": 0,
    r"half": 0.5,
    r"(?:just|only) me|myself|alone|solo|single|on my own|once": 1,
    r"couple|pair|both|twice|me and my|and (?:i|me)": 2,
    r"half a dozen": 6,
    r"dozen": 12,
}
_NOT_JUST_ONE = re.compile(r"\b(?:and|plus|with|or|each|half|minus|under|over|than|couple)\b|[+&]")
_PER_CENT = re.compile(r"(?<!\{)[%％٪](?!\})|per ?cent(?:age)?\b", re.IGNORECASE)
_LONGEST_NUMERAL = 40


def numeral_readings(numeral: str) -> dict[str, int | float]:
    """What the digits mean, for each decimal mark under which they mean anything."""
    readings: dict[str, int | float] = {}
    if len(numeral) <= _LONGEST_NUMERAL:
        for mark, notation in _NOTATIONS.items():
            if notation.fullmatch(numeral):
                exact = Decimal(re.sub(rf"[^-\d{mark}]", "", numeral).replace(",", "."))
                readings[mark] = int(exact) if exact == int(exact) else float(exact)
    return readings


def asks_for_percent(question: str) -> bool:
    """ "Rate, in %?" does. "How many, at 10% off?" only quotes one."""
    return any(not re.search(r"[\d}] ?$", question[: each.start()]) for each in _PER_CENT.finditer(question))


class NumberReader(Reader):
    description = "a number"
    hint = lazy_phrase("Please give a number.")
    _json_type = "number"
    # Unless the question asks for a percentage, 6% may mean 6 or 0.06.
    is_percent = False

    def _read(self, message: str) -> object:
        message = _PER_CENT.sub("", message) if self.is_percent else message
        typed = text = self._typed(self._bare(message))
        if not _AMOUNT.fullmatch(typed) and any(map(str.isalnum, typed)):
            if (value := fraction_value(typed, self._conventions)) is not None:
                return self._convert(float(value))
            if re.search(r"\d ?cents?\b", typed):  # coins, though "cent" is also the French for 100
                return NOT_PLAIN
            text = self._conventions.with_digits(re.sub(r"^a (?=hundred|thousand|[mb]illion)", "one ", typed))
            if text != typed and re.search(r"\d,? \d" if "," not in typed else r"\d[ ,]+\d", text):
                return NOT_PLAIN  # "two three hundred" is two numbers
            minus = "|".join(map(re.escape, self._conventions.number_words.minus))
            text = re.sub(rf"^(?:{minus}) ?", "-", text)
        amount = _AMOUNT.fullmatch(text)
        if not amount or not (readings := numeral_readings(("-" if amount[1] else "") + amount[2])):
            return NOT_PLAIN
        if amount[3]:
            return self._convert(float(Decimal(str(NumberReader._choose(self, amount[2], readings))) * 1000))
        return self._convert(self._choose(amount[2], readings))

    def _typed(self, text: str) -> str:
        """Arabic has marks of its own for thousands and decimals. A list's commas are neither."""
        text = folded(re.sub("[،、]", ", ", text)).replace("٬", "'")
        return text.replace("٫", self._conventions.decimal_mark or ".") if "٫" in text else text

    def _choose(self, numeral: str, readings: dict[str, int | float]) -> int | float:
        values = set(readings.values())
        if len(values) == 1 and "." in readings:
            return readings["."]
        mark = self._conventions.decimal_mark
        if len(values) == 1:
            if mark != "," and "." not in numeral:  # "4,5" may be two numbers
                raise Unreadable(
                    phrase(
                        "Please give one number, with a point for decimals, like {example}.",
                        example=readings[","],
                    )
                )
            return readings[","]
        # Few write 1.2 as "1.200". Spanish has a decimal comma in Spain, and a point in Mexico.
        if (mark is None and re.fullmatch(r".*\.\d\d0", numeral)) or self._conventions.locale == "es":
            raise Unreadable(do_you_mean(str(readings[","]), str(readings["."])))
        return readings[mark or "."]

    def _convert(self, raw: object) -> object:
        if isinstance(raw, float) and math.isfinite(raw):
            return int(raw) if raw.is_integer() else raw
        return raw if isinstance(raw, int) and not isinstance(raw, bool) else NOT_PLAIN

    def find(self, words: str, message: str) -> object:
        """One number with its unit or hedge, as in "about 5 years". A sum or a range is asked for again."""
        text, said = (
            self._conventions.with_digits(lowered(each[:LONGEST_PLAIN])) for each in (words, message)
        )
        if re.search(rf"\b{re.escape(text)} ?(?:or|to|-) ?\d|\d ?(?:or|-) ?{re.escape(text)}\b", said):
            raise Unreadable(self.hint)
        if (value := self.read_plain(words)) is not NOT_PLAIN:
            return value
        if len(scaled := _SCALED.findall(text)) == 1 and len(_NUMERAL.findall(text)) == 1:
            return self.check(float(Decimal(scaled[0][0]) * _SCALES[scaled[0][1]]))
        if half := re.fullmatch(r"\D*(\d{1,9}) and a half\D*", text):
            return self.check(int(half[1]) + 0.5)
        numerals = [word for word in text.split() if re.search(r"\d", word)]
        if len(numbers := self.mentioned(words)) != 1 or _NOT_JUST_ONE.search(text if numerals else ""):
            raise Unreadable(self.hint)
        return self.check(numerals[0] if numerals else numbers.pop())

    def guess_in(self, message: str) -> str:
        """The one number in it. "Please give a number" would be a poor reply to that."""
        said = message.replace("?", " ")
        numerals = [word.strip(".,;:!()") for word in said.split() if re.search(r"\d", word)]
        with suppress(Unreadable):
            if len(numerals) == 1 and self.find(said.strip(" .!"), said) == self.check(numerals[0]):
                return numerals[0]
        return ""

    def is_implied(self, words: str) -> bool:
        return not re.search(r"\d", self._conventions.with_digits(lowered(words)))

    def might_be_in(self, message: str) -> bool:
        return bool(re.search(r"\d", message) or self.mentioned(message))

    def is_grounded(self, value: object, message: str) -> bool:
        if not isinstance(value, int | float):
            return False
        if value < 0 and not re.search(r"[-−]\W?\.?\d|minus|negative|below", message.lower()):
            return False
        return abs(value) in self.mentioned(message)

    def mentioned(self, message: str) -> set[int | float]:
        """The sizes of the numbers in a sentence."""
        text = self._typed(lowered(message))
        found = {number for words, number in _IMPLIED.items() if re.search(rf"\b(?:{words})\b", text)}
        if len(text) <= LONGEST_PLAIN and (value := fraction_value(text, self._conventions)) is not None:
            return {abs(float(value))}
        for form in {text, self._conventions.with_digits(text)}:
            for numeral in {*_NUMERAL.findall(form), *_SPACED_NUMERAL.findall(form)}:
                readings = numeral_readings(numeral)
                if len(set(readings.values())) > 1:
                    found.add(readings[self._conventions.decimal_mark or "."])
                else:
                    found.update(readings.values() or map(int, re.findall(r"\d+", numeral)))
            found.update(float(Decimal(digits) * _SCALES[scale]) for digits, scale in _SCALED.findall(form))
            found.update(int(whole) + 0.5 for whole in re.findall(r"(\d{1,9}) and a half", form))
        return found


class IntegerReader(NumberReader):
    description = "a whole number"
    hint = lazy_phrase("Please give a whole number.")
    _json_type = "integer"

    def _choose(self, numeral: str, readings: dict[str, int | float]) -> int | float:
        if all(isinstance(value, float) for value in readings.values()):
            raise Unreadable(self.hint)
        return super()._choose(numeral, readings)

    def _convert(self, raw: object) -> object:
        number = super()._convert(raw)
        if isinstance(number, float):
            raise Unreadable(self.hint)
        return number
