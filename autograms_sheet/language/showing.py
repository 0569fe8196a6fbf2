"""Says a value as a person would write it, in the sheet's locale."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime, time, timedelta
from typing import Any

from autograms_sheet.language.data import as_text
from autograms_sheet.language.values import Money, Shown
from autograms_sheet.sheets.xlsx.digits import general

# Babel has no words for yes and no. These are model-translated; other languages get the English.
_YES_NO = dict(
    pair.split(":")
    for pair in """
    ar:نعم/لا bg:да/не bn:হ্যাঁ/না ca:sí/no cs:ano/ne cy:ie/na da:ja/nej de:ja/nein el:ναι/όχι en:yes/no es:sí/no
    et:jah/ei fa:بله/خیر fi:kyllä/ei fr:oui/non he:כן/לא hi:हाँ/नहीं hr:da/ne hu:igen/nem id:ya/tidak it:sì/no
    ja:はい/いいえ ko:예/아니요 lt:taip/ne lv:jā/nē ms:ya/tidak nb:ja/nei nl:ja/nee no:ja/nei pl:tak/nie
    pt:sim/não ro:da/nu ru:да/нет sk:áno/nie sl:da/ne sv:ja/nej sw:ndiyo/hapana th:ใช่/ไม่ใช่ tr:evet/hayır
    uk:так/ні ur:ہاں/نہیں vi:có/không zh:是/否
    """.split()  # noqa: SIM905
)
_LONGEST_ITEM = 60
_SECONDS_IN = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


_as_shown: ContextVar[Callable[[Any], Any]] = ContextVar("as shown", default=lambda value: value)


@contextmanager
def showing(change: Callable[[Any], Any]) -> Iterator[None]:
    """Within it, a value goes through `change` as it is put into a text, but not as it is compared."""
    token = _as_shown.set(change)
    try:
        yield
    finally:
        _as_shown.reset(token)


def as_shown(value: Any) -> Any:
    return _as_shown.get()(value)


def show(value: Any, locale: str = "") -> str:
    """`locale` is a checked one, such as "de-DE". Dates stay in the one order that cannot be misread."""
    if isinstance(value, str):
        return value
    locale = locale.replace("-", "_") or "en"
    match value:
        case None:
            return ""
        case bool():
            return _YES_NO.get(locale.partition("_")[0], _YES_NO["en"]).split("/")[not value]
        case Shown(text=text) if text:
            return text
        case date() | time() | timedelta() if hasattr(value, "text"):
            return str(value.text)
        case Money():
            return show_money(value, locale)
        case float() if math.isfinite(value):
            return in_locale(general(value), locale)
        case datetime():
            return value.isoformat(" ", "seconds" if value.second else "minutes")
        case timedelta(seconds=0, microseconds=0):
            # As in a spreadsheet, and so that "{{ leaving - arriving }} nights" reads well.
            return str(value.days)
        case timedelta():
            return _span(value, locale)
        case Mapping():
            cells = ((show(name, locale), _inside(cell, locale)) for name, cell in value.items())
            return ", ".join(f"{name}: {cell}" for name, cell in cells if cell)
        case set() | frozenset():
            return _listed(sorted(value, key=lambda item: (isinstance(item, str), _order(item))), locale)
        case list() | tuple():
            return _listed(value, locale)
    return as_text(value)


def _inside(value: Any, locale: str) -> str:
    text = show(value, locale)
    is_nested = isinstance(value, Mapping | list | tuple) and re.search("[,:\n]", text)
    return f"({text})".replace("\n", "; ") if is_nested else text


def _order(item: Any) -> tuple[float, str]:
    return (item, "") if isinstance(item, int | float) else (0, as_text(item))


def in_locale(digits: str, locale: str) -> str:
    """Gives a number that is written as 1,234.5 the locale's own marks."""
    if locale in ("", "en") or digits.isdecimal():
        return digits
    from babel.numbers import get_decimal_symbol, get_group_symbol

    locale = locale.replace("-", "_")
    return digits.translate({ord("."): get_decimal_symbol(locale), ord(","): get_group_symbol(locale)})


def show_money(money: Money, locale: str, *, with_sign: bool = True) -> str:
    from babel import Locale
    from babel.numbers import format_currency, format_decimal, get_currency_precision

    locale = locale.replace("-", "_") or "en"
    places = get_currency_precision(money.currency)
    rounded = round(money, places)
    # A price of a fraction of a penny is not nothing.
    amount = rounded.amount if rounded or not money else round(money, 6).amount
    if with_sign and money.currency:
        return format_currency(amount, money.currency, locale=locale, decimal_quantization=False)
    whole = str(Locale.parse(locale).decimal_formats[None].pattern).partition(".")[0]
    return format_decimal(amount, f"{whole}.{'0' * places}".rstrip("."), locale, decimal_quantization=False)


def _listed(items: Any, locale: str) -> str:
    """Items that a comma would not tell apart, such as the rows of a table, get a line each."""
    texts = [text for item in items if (text := show(item, locale))]
    if any("\n" in text for text in texts):
        return "\n\n".join(texts)
    is_long = any(len(text) > _LONGEST_ITEM or ", " in text for text in texts)
    if is_long or any(isinstance(item, Mapping | list | tuple) for item in items):
        return "\n".join(texts)
    if len(texts) < 2:
        return "".join(texts)
    from babel.lists import format_list

    # Plain "en" is American to Babel, with a comma before "and".
    locale = "en_001" if locale == "en" else locale
    # Babel takes time by the square of a list's length, and the middle of a list is all alike.
    if len(texts) > 4:
        separator = format_list(["", "\0", "\1", ""], locale=locale).partition("\0")[2].partition("\1")[0]
        texts = [texts[0], separator.join(texts[1:-1]), texts[-1]]
    return format_list(texts, locale=locale)


def _span(span: timedelta, locale: str) -> str:
    from babel.units import format_unit

    parts, left = [], round(abs(span.total_seconds()))
    for unit, seconds in _SECONDS_IN.items():
        count, left = divmod(left, seconds)
        if count:
            parts.append(format_unit(count, f"duration-{unit}", locale=locale))
    return "-" * (span.days < 0) + " ".join(parts or "0")
