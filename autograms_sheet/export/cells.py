"""Makes values fit for cells. Numbers, dates and yes/no keep their types, and no text is lost."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from autograms_sheet.language.data import as_json, as_text
from autograms_sheet.language.values import Money, Shown, plain
from autograms_sheet.sheets.xlsx.formats import show_number

Column = tuple[str, Sequence[Any]]

# Excel keeps 15 digits of a number.
_LARGEST_EXACT = 10**15
# No character takes more room than its escape, such as _x0007_.
_WIDEST_CHARACTER = 7
_CUT = " … (cut short: it goes on in a later column)"


class Formatted(NamedTuple):
    number: float
    code: str

    def __str__(self) -> str:
        """As wide as the cell shows it."""
        return show_number(str(self.number), self.code)[0]


@lru_cache(maxsize=256)
def _money_format(currency: str) -> str:
    from babel.numbers import get_currency_precision, get_currency_symbol

    sign = get_currency_symbol(currency, "en") if currency else ""
    prefix = sign and f'"{sign}{" " * sign.isalpha()}"'
    return f"{prefix}#,##0.{'0' * get_currency_precision(currency)}".rstrip(".")


def _format_of(number: Shown) -> str:
    if isinstance(number, Money):
        return _money_format(number.currency)
    is_percent = number.text.endswith("%")
    # The cell's text is in its own locale, but the last mark before other than three digits is the decimal.
    decimals = re.search(r"[.,](\d{1,2}|\d{4,15})\D*$", number.text)
    if not (is_percent or decimals):
        return "General"
    return f"0.{'0' * len(decimals[1] if decimals else '')}".rstrip(".") + "%" * is_percent


def cell_value(value: Any) -> Any:
    """The value itself if a workbook can hold it exactly, and else its text."""
    match value:
        case str() | None:
            return value
        case Shown() if abs(value) < _LARGEST_EXACT:
            return Formatted(plain(value), _format_of(value))
        case int() if abs(value) < _LARGEST_EXACT:
            return value
        case float() if math.isfinite(value):
            return value
        case datetime(tzinfo=zone) | time(tzinfo=zone) if zone:
            return as_text(value)
        case date(year=year) if year >= 1900:
            return plain(value)
        case time():
            return plain(value)
        case list() | tuple() | set() | frozenset() | dict():
            data = as_json(value)
            is_flat = isinstance(data, list) and not any(isinstance(item, list | dict) for item in data)
            if is_flat:
                # An item's place may be its meaning, so a blank keeps it and a comma does not shift it.
                items = ["" if item is None else str(item) for item in data]
                for separator in (", ", "; "):
                    if len(items) < 2 or not any(separator[0] in item for item in items):
                        return separator.join(items)
            return json.dumps(data, ensure_ascii=False)
    return as_text(value)


def _pieces(value: Any, room: int, size: Callable[[str], int]) -> Iterator[Any]:
    while isinstance(value, str) and size(value[: room + 1]) > room:
        kept = most = room - len(_CUT)
        while (used := size(value[:kept])) > most:
            kept = kept * most // used
        yield value[:kept] + _CUT
        value = value[kept:]
    yield value


def continued(columns: Iterable[Column], room: int, size: Callable[[str], int] = len) -> list[Column]:
    """The columns, and then those in which any text that is too long for one cell goes on."""
    own: list[Column] = []
    later: list[Column] = []
    surely_fits = room // _WIDEST_CHARACTER
    for heading, values in columns:
        if any(isinstance(value, str) and len(value) > surely_fits for value in values):
            values, *rest = zip_longest(*(_pieces(value, room, size) for value in values))
            later += [(f"{heading} (part {number})", part) for number, part in enumerate(rest, start=2)]
        own.append((heading, values))
    return own + later
