"""Infers the type of a table's column from its texts, in the same way for every source."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time
from typing import NamedTuple

from autograms_sheet.language.parsers.date_words import MONTHS
from autograms_sheet.language.parsers.dates import spoken_date
from autograms_sheet.language.parsers.locales import conventions_for
from autograms_sheet.language.parsers.numbers import numeral_readings

# Identifiers, not quantities: a leading zero or plus, more digits than Excel keeps, a phone number's groups.
_CODE = re.compile(r"0\d[\d -]*|\+\d[\d ()-]*|\d{16,}|\(?\d{3}\)?[ -]\d{3}[ -]\d{3,4}")
_AMOUNT = re.compile(r"(-?)[$€£¥₹]? ?(-?[\d.][\d.,' ]*?) ?([$€£¥₹%]?)")
_CURRENCY = re.compile("[$€£¥₹]")
_SCIENTIFIC = re.compile(r"-?\d(?:\.\d+)?[eE][-+]\d\d?")
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[t ]00:00(?::00)?)?")
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})|(\d\d?)/(\d\d?)/(\d\d)")
_NAMED_DATE = re.compile(r"(?:(\d\d?)[ -]([a-z]+)|([a-z]+) (\d\d?)),?[ -](\d{4})")
_TIME = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d))?|(?= ?[ap]m))(?: ?([ap])m)?")
_MONTH_NUMBERS = {name: number for number, month in enumerate(MONTHS, 1) for name in (month, month[:3])}


class Stored(str):
    """A workbook's own value for a cell, which no locale affects. A text column keeps what was `shown`."""

    shown: str

    @classmethod
    def of(cls, value: str, shown: str) -> "Stored":
        stored = cls(value)
        stored.shown = shown
        return stored


class Doubt(NamedTuple):
    """A warning about the cell at `position` in the column."""

    position: int
    code: str
    message: str


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


# Each reader gives a text's value under either of two conventions, or None where it has none.
_Readings = tuple[object, object]
_NEITHER = (None, None)


def _plain(text: str) -> str:
    """Text that was pasted from a web page or a document often has spaces that do not break."""
    return text.lower().replace("\u00a0", " ").replace("\u202f", " ")


def _boolean(text: str) -> _Readings:
    value = {"true": True, "false": False}.get(text.lower())
    return value, value


def _number(text: str) -> _Readings:
    """With a decimal point, and with a decimal comma."""
    if is_code(text):
        return _NEITHER
    if text.isdecimal():
        return int(text), int(text)
    if _SCIENTIFIC.fullmatch(text):
        return float(text), float(text)
    amount = _AMOUNT.fullmatch(_plain(text)) if len(text) < 50 else None
    if not amount or re.match(r"-?0\d", amount[2]):
        return _NEITHER
    readings = numeral_readings(amount[1] + amount[2])
    if amount[3] == "%":
        readings = {mark: float(f"{value:.15f}e-2") for mark, value in readings.items()}
    return readings.get("."), readings.get("." if isinstance(text, Stored) else ",")


def _existing(year: str, month: str | int, day: str) -> date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None


def _date(text: str) -> _Readings:
    """With the day first, and with the month first."""
    if numeric := _NUMERIC_DATE.fullmatch(text):
        first, second, year = filter(None, numeric.groups())
        return _existing(year, second, first), _existing(year, first, second)
    value = None
    if iso := _ISO_DATE.fullmatch(_plain(text)):
        value = _existing(*iso.groups())
    elif named := _NAMED_DATE.fullmatch(_plain(text)):
        value = _existing(named[5], _MONTH_NUMBERS.get(named[2] or named[3], 0), named[1] or named[4])
    return value, value


def _time(text: str) -> _Readings:
    if not (match := _TIME.fullmatch(_plain(text))):
        return _NEITHER
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    if hour > (12 if match[4] else 23) or max(minute, second) > 59:
        return _NEITHER
    value = time(hour % 12 + (12 if match[4] == "p" else 0) if match[4] else hour, minute, second)
    return value, value


_READERS: Mapping[str, Callable[[str], _Readings]] = {
    "numbers": _number,
    "TRUE or FALSE": _boolean,
    "dates": _date,
    "times": _time,
}


def typed_column(texts: Sequence[str], locale: str) -> tuple[list[object], Doubt | None]:
    """The texts as numbers, booleans, dates or times if all of them are such; otherwise as they are."""
    doubt = None
    filled = sum(map(bool, texts))
    for kind, read in _READERS.items() if filled else ():
        # Giving up at a few strays keeps a long column of prose cheap.
        readings, strays = _read_all(texts, read, most_strays=min(max(1, filled // 10), 100))
        if not strays and kind == "numbers" and len(set(_CURRENCY.findall("".join(texts)))) > 1:
            break
        if not strays:
            values, doubt = _settle(kind, texts, readings, locale)
            if values is not None:
                return values, doubt
            break
        typed = len(readings) - readings.count(_NEITHER)
        if (
            len(readings) == len(texts)
            and typed > len(strays)
            and not any(is_code(texts[at]) for at in strays)
        ):
            message = (
                f'"{texts[strays[0]]}" is in a column of {kind}, so the whole column is read as text. '
                "Correct it or leave it blank."
            )
            doubt = Doubt(strays[0], "table-mixed-column", message)
            break
    return [text.shown if isinstance(text, Stored) else text for text in texts], doubt


def _read_all(
    texts: Sequence[str], read: Callable[[str], _Readings], most_strays: int
) -> tuple[list[_Readings], list[int]]:
    readings: list[_Readings] = []
    strays = []
    known: dict[tuple[str, type], _Readings] = {}
    for position, text in enumerate(texts):
        key = (text, type(text))
        if key not in known:
            known[key] = read(text) if text else _NEITHER
        if text and known[key] == _NEITHER:
            strays.append(position)
            if len(strays) > most_strays:
                break
        readings.append(known[key])
    return readings, strays


def _settle(
    kind: str, texts: Sequence[str], readings: list[_Readings], locale: str
) -> tuple[list[object] | None, Doubt | None]:
    """Picks one convention for the whole column: the only one that fits, else the locale's."""
    first, second = ([pair[side] for pair in readings] for side in (0, 1))
    if first == second:
        return first, None
    misfits = [
        next((at for at, value in enumerate(values) if value is None and texts[at]), None)
        for values in (first, second)
    ]
    if misfits[0] is not None and misfits[1] is not None:
        earlier, later = sorted((misfits[0], misfits[1]))
        message = (
            f'"{texts[later]}" is not written the same way as "{texts[earlier]}" above it, '
            f"so the whole column is read as text. Write all its {kind} one way."
        )
        return None, Doubt(later, "table-mixed-column", message)
    if misfits[1] is not None:
        return first, None

    conventions = conventions_for(locale)
    at = next(at for at, pair in enumerate(readings) if pair[0] != pair[1])
    if kind == "dates":
        if misfits[0] is not None or conventions.day_first is not None:
            return (first if misfits[0] is None and conventions.day_first else second), None
        one, other = (spoken_date(day) for day in readings[at] if isinstance(day, date))
        message = (
            f'"{texts[at]}" could be {one} or {other}, so the whole column is read as text. '
            f'Set "locale" in Settings (en-GB for day first, en-US for month first), or write {first[at]}.'
        )
        return None, Doubt(at, "table-ambiguous-date", message)

    if conventions.decimal_mark == ",":
        # A workbook gives its plain numbers with a point in every locale, but never with a comma or a last 0.
        if any(re.search(r",|\..*0$", text) for text in texts if not isinstance(text, Stored)):
            return second, None
        message = (
            f'"{texts[at]}" is read as {second[at]}, since the locale marks decimals with a comma. '
            "If it is a decimal, show this column with four decimal places; if not, with no separator."
        )
        return second, Doubt(at, "table-ambiguous-number", message)
    advice = 'If commas mark decimals here, set "locale" in Settings, for example to de-DE.'
    if misfits[0] is not None:
        message = (
            f'"{texts[misfits[0]]}" seems to have a decimal comma, so the whole column is read as text. '
        )
        return None, Doubt(misfits[0], "table-ambiguous-number", message + advice)
    if conventions.decimal_mark is None and all(("," in text or not text) for text in texts):
        message = (
            f'"{texts[at]}" is read as {first[at]}, but could be {second[at]}. Set "locale" in Settings, '
        )
        return first, Doubt(at, "table-ambiguous-number", message + "for example to en-US or de-DE.")
    return first, None
