"""Infers the type of a table's column from its texts, in the same way for every source."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, time
from typing import Any, NamedTuple

from autograms_sheet.language.showing import in_locale, show
from autograms_sheet.language.values import SIGNS, Money, Shown, currency_of, with_text
from autograms_sheet.sheets.xlsx.dates import MONTHS

# Identifiers, not quantities: a leading zero or plus, more digits than Excel keeps, a phone number's groups.
_CODE = re.compile(r"0\d[\d -]*|\+\d[\d ()-]*|\d{16,}|\(?\d{3}\)?[ -]\d{3}[ -]\d{3,4}")
_CODES = "USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|ZAR|BRL|MXN|SGD|HKD|AED"
_SIGN = "|".join([*map(re.escape, sorted(SIGNS, key=len, reverse=True)), r"\bkr\b\.?", rf"\b(?:{_CODES})\b"])
_CURRENCY = re.compile(_SIGN)
_AMOUNT = re.compile(rf"(-?)(?:{_SIGN})? ?(-?[\d.][\d.,' ]*?) ?({_SIGN}|%|)")
# Accountants put what is owed in brackets.
_OWED = re.compile(rf"((?:{_SIGN})? ?)\((?=.*[^\d)])(.+)\)")
_DIGITS = re.compile(r"\d(?:[\d.,]*\d)?")
_MOST_STRAYS = 20
_SCIENTIFIC = re.compile(r"-?\d(?:\.\d+)?[eE][-+]\d\d?")
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[t ]00:00(?::00)?)?")
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})|(\d\d?)/(\d\d?)/(\d\d)")
_NAMED_DATE = re.compile(r"(?:(\d\d?)[ -]([a-z]+)|([a-z]+) (\d\d?)),?[ -](\d{4})")
_TIME = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d))?|(?= ?[ap]m))(?: ?([ap])m)?")
_MONTH_NUMBERS = {name.lower(): at for at, month in enumerate(MONTHS, 1) for name in (month, month[:3])}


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


def currency_sign(text: str) -> str:
    """Ready to stand before digits."""
    sign = _CURRENCY.search(text)
    return sign[0] + " " * sign[0][-1].isalpha() if sign else ""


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
    from autograms_sheet.language.parsers.numbers import numeral_readings

    if is_code(text):
        return _NEITHER
    if text.isdecimal():
        return int(text), int(text)
    if _SCIENTIFIC.fullmatch(text):
        return float(text), float(text)
    if len(text) >= 50:
        return _NEITHER
    spaced = text.replace("\u00a0", " ").replace("\u202f", " ").replace("−", "-")
    owed = _OWED.fullmatch(spaced) if spaced.endswith(")") else None
    amount = _AMOUNT.fullmatch(f"-{owed[1]}{owed[2]}" if owed else spaced)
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


def _shown(text: str) -> str:
    return text.shown if isinstance(text, Stored) else text


def as_shown(number: Any, text: str, locale: str) -> object:
    shown = _shown(text)
    if shown == text and (isinstance(text, Stored) or text == str(number)):
        return number
    sign = _CURRENCY.search(shown)
    if isinstance(text, Stored):
        # A workbook's formats have a point and a comma, for which Excel shows the reader's own marks.
        shown = _DIGITS.sub(lambda digits: in_locale(digits[0], locale), shown)
    if not _DIGITS.search(shown) and (sign or shown in ("", "-")):
        shown = ""  # The dash of an account's zero says nothing in a sentence.
    if sign and (currency := currency_of(sign[0], locale)):
        return Money(number, currency, shown)
    return Shown(number, shown) if shown and shown != show(number, locale) else number


def _numbers_as_shown(values: list[object], texts: Sequence[str], locale: str) -> list[object]:
    known: dict[tuple[object, str], object] = {}
    for at, (value, text) in enumerate(zip(values, texts, strict=True)):
        if value is not None and (type(text) is Stored or not text.isdecimal()):
            if (key := (value, _shown(text))) not in known:
                known[key] = as_shown(value, text, locale)
            values[at] = known[key]
    return values


def _moments_as_shown(values: list[object], texts: Sequence[str]) -> list[object]:
    cells = list(zip(values, map(_shown, texts), strict=True))
    known = {
        (value, text): with_text(value, text)
        for value, text in set(cells)
        if value is not None and text != show(value) and not text.startswith(str(value))
    }
    return [known.get(cell, cell[0]) for cell in cells]


def typed_column(texts: Sequence[str], locale: str) -> tuple[list[object], Doubt | None]:
    """The texts as numbers, booleans, dates or times if they are such, but for stray words like "tbc"."""
    doubt = None
    distinct, is_mixed = dict.fromkeys(filter(None, texts)), len(set(map(type, filter(None, texts)))) > 1
    for kind, read in _READERS.items():
        known, strays = _read_all(distinct, read)
        if len(strays) > _MOST_STRAYS or len(strays) == len(distinct):
            continue
        typed = ["" if text in strays else text for text in texts] if strays else texts
        signs = _CURRENCY.findall(" ".join(typed)) if kind == "numbers" else []
        if len(set(signs)) > 1 or any(map(is_code, strays)):
            break
        if strays:
            is_mostly_typed = 2 * sum(map(bool, typed)) > sum(map(bool, texts))
            is_priced = kind == "numbers" and _CURRENCY.search(" ".join(map(_shown, typed)))
            if not (is_mostly_typed or is_priced):
                continue
            # Among names such as 101 and A3, 101 is a name too.
            is_text = not is_priced and any(map(_DIGITS.search, strays))
            outcome = "the whole column is" if is_text else "it alone is"
            message = (
                f'"{(first := next(iter(strays)))}" is in a column of {kind}, so {outcome} read as text. '
                "Correct it or leave it blank."
            )
            doubt = Doubt(texts.index(first), "table-mixed-column", message)
            if is_text:
                break
        known[""] = _NEITHER
        # A workbook's own number is equal, as a key, to the same digits typed as text.
        readings = [
            read(text) if "." in text and kind == "numbers" and is_mixed else known[text] for text in typed
        ]
        values, unsettled = _settle(kind, typed, readings, locale)
        doubt = unsettled or doubt
        if values is None:
            break
        if kind == "numbers":
            values = _numbers_as_shown(values, typed, locale)
        elif kind in ("dates", "times"):
            values = _moments_as_shown(values, typed)
        if strays:
            values = [_shown(t) if t in strays else value for t, value in zip(texts, values, strict=True)]
        return values, doubt
    return list(map(_shown, texts)), doubt


def _read_all(
    texts: Iterable[str], read: Callable[[str], _Readings]
) -> tuple[dict[str, _Readings], dict[str, None]]:
    """Giving up at a few strays keeps a long column of prose cheap."""
    known, strays = {}, dict[str, None]()
    for text in texts:
        known[text] = read(text)
        if known[text] == _NEITHER:
            strays[text] = None
            if len(strays) > _MOST_STRAYS:
                break
    return known, strays


def _settle(
    kind: str, texts: Sequence[str], readings: list[_Readings], locale: str
) -> tuple[list[object] | None, Doubt | None]:
    """Picks one convention for the whole column: the only one that fits, else the locale's."""
    from autograms_sheet.language.parsers.dates import spoken_date
    from autograms_sheet.language.parsers.locales import conventions_for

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
