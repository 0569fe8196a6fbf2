"""Python's operators as a spreadsheet user means them.

Below the imports, this source also runs in the sandbox, so that both give the same results. It may use only
what Monty has. An error whose message ends in a full stop is shown to the author as it is.
"""

import math
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from autograms_sheet.language.values import tidy


def _number_in(text: str) -> Any:
    """None unless it is the same number in every locale, which 1.200 is not."""
    text = text.strip()
    whole, point, decimals = text.removeprefix("-").partition(".")
    if not (whole + decimals).isdecimal() or not text.isascii() or len(text) > 40:
        return None
    if len(decimals) == 3 and 0 < len(whole) < 4 and whole != "0":
        return None
    return tidy(float(text)) if point else int(text)


def _is_quantity(text: str) -> bool:
    """Digits that begin with a zero are a code."""
    return _number_in(text) is not None and not (text[:1] == "0" and text[1:2].isdecimal())


def _operand(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _is_quantity(value):
        return _number_in(value)
    raise TypeError(
        f'A number is needed, but "{value[:60]}" is text. Correct the cell that it comes from, or give '
        "the row that saves it the type number. To join or repeat it as text, put it in str( )."
    )


def _days(moment: Any, value: Any) -> Any:
    is_days = isinstance(moment, (date, timedelta)) and isinstance(value, (int, float))
    return timedelta(days=value) if is_days else value


def _sum_of(result: Any, a: Any, b: Any) -> Any:
    return tidy(result, max(abs(a), abs(b))) if type(result) is float else result


def add(a: Any, b: Any) -> Any:
    if type(a) is int and type(b) is int:
        return a + b
    if isinstance(a, str) and isinstance(b, str):
        if _is_quantity(a) and _is_quantity(b):
            raise TypeError(
                f'"{a}" and "{b}" are text, so + could add them or join them. To add, give the rows that '
                "save them the type number. To join, write str(a) + str(b)."
            )
        return a + b
    if isinstance(a, date) and isinstance(b, time) and not isinstance(a, datetime):
        return datetime(a.year, a.month, a.day, b.hour, b.minute, b.second)
    a, b = _days(b, _operand(a)), _days(a, _operand(b))
    return _sum_of(a + b, a, b)


def add_to(a: Any, b: Any) -> Any:
    if type(a).__name__ in ("list", "deque"):
        a.extend(b)
        return a
    return add(a, b)


def sub(a: Any, b: Any) -> Any:
    if type(a) is int and type(b) is int:
        return a - b
    a, b = _operand(a), _days(a, _operand(b))
    return _sum_of(a - b, a, b)


def sub_from(a: Any, b: Any) -> Any:
    if not isinstance(a, set):
        return sub(a, b)
    for item in list(b):
        a.discard(item)
    return a


def mul(a: Any, b: Any) -> Any:
    if type(a) is int and type(b) is int:
        return a * b
    if isinstance(a, (int, float)) and isinstance(b, (int, float)):
        return tidy(a * b)
    for each in (a, b):
        # Only stars, dashes and the like are repeated.
        if isinstance(each, str) and each and not any(letter.isalnum() for letter in each):
            return a * b
    # Nights times a price is a price. Added to a date, a number is days again.
    a, b = [each.days if isinstance(each, timedelta) and not each % timedelta(1) else each for each in (a, b)]
    return tidy(_operand(a) * _operand(b))


def div(a: Any, b: Any) -> Any:
    return tidy(_operand(a) / _operand(b))


def _are_fractional(a: Any, b: Any) -> bool:
    return (isinstance(a, float) or isinstance(b, float)) and abs(a) < 1e15 and abs(b) < 1e15


def floordiv(a: Any, b: Any) -> Any:
    a, b = _operand(a), _operand(b)
    return math.floor(tidy(float(a) / float(b))) if _are_fractional(a, b) else a // b


def mod(a: Any, b: Any) -> Any:
    if (type(a) is int and type(b) is int) or (isinstance(a, str) and "%" in a):
        return a % b
    a, b = _operand(a), _operand(b)
    return sub(a, mul(b, floordiv(a, b))) if _are_fractional(a, b) or hasattr(a, "currency") else a % b


def power(a: Any, b: Any) -> Any:
    return tidy(_operand(a) ** _operand(b))


def total(items: Any, start: Any = 0) -> Any:
    """Blanks are passed over, as SUM does."""
    for item in items:
        if item is not None:
            start = add(start, item)
    return start


def rounded(number: Any, ndigits: Any = None) -> Any:
    """Halves go away from zero."""
    number = _operand(number)
    if type(number) not in (int, float) and hasattr(number, "currency"):
        return round(number, ndigits)
    if not isinstance(number, (int, float)) or not abs(number) < 1e15 or abs(ndigits or 0) > 12:
        return round(number, ndigits)
    step = Decimal(f"1e{-(ndigits or 0)}")
    return tidy(float(Decimal(f"{float(number):.15g}").quantize(step, rounding=ROUND_HALF_UP)))


def _as_amount(text: str) -> Any:
    """Text as a cell shows a number, such as £1,200.50 or 15%. Other text stays as it is."""
    digits = text.strip().lstrip("£$€¥₹").rstrip("€%").strip()
    groups = digits.partition(".")[0].split(",")
    if all(len(group) == 3 for group in groups[1:]) and ("." in digits or text[:1] in "£$¥"):
        digits = digits.replace(",", "")
    number = _number_in(digits)
    if number is not None:
        return tidy(number / 100) if text.strip().endswith("%") else number
    if digits[-4:-3] in (",", ".") and (digits[:-4] + digits[-3:]).isdecimal():
        raise TypeError(
            f'The text "{text[:60]}" cannot be compared with a number, as it is not the same number in every '
            "country. Give the row that saves it the type number."
        )
    return text


def _read_as(text: str, other: Any) -> Any:
    """The text as a value of the other's type, if it spells one."""
    word = text.strip().lower()
    if other is None:
        return text or None
    if isinstance(other, bool):
        return {"yes": True, "true": True, "no": False, "false": False}.get(word, text)
    if isinstance(other, (int, float)):
        return _as_amount(text)
    if not isinstance(other, (date, time)):
        return text
    try:
        if isinstance(other, time) and ":" in word:
            return time.fromisoformat(word if word[2:3] == ":" else "0" + word)
        if isinstance(other, date):
            return datetime.fromisoformat(text.strip())
    except ValueError:
        pass
    has_hour = isinstance(other, time) and word[:1].isdecimal() and word[-2:] in ("am", "pm")
    if has_hour or len([digit for digit in word if digit.isdecimal()]) > 2:
        kind, spelling = ("time", "19:30") if isinstance(other, time) else ("date", "2027-03-04")
        raise TypeError(
            f'The text "{text[:60]}" cannot be compared with a {kind}. Write it as "{spelling}" is written, '
            f"or give the row that saves it the type {kind}."
        )
    return text


def _like(a: Any, b: Any) -> Any:
    """What `a` counts as beside `b`."""
    if isinstance(a, str):
        return a if isinstance(b, str) else _read_as(a, b)
    if isinstance(a, timedelta) and isinstance(b, (int, float)):
        return a.total_seconds() / 86400
    if isinstance(a, date) and isinstance(b, datetime) and not isinstance(a, datetime):
        return datetime(a.year, a.month, a.day)
    return a


def compare(a: Any, sign: str, b: Any) -> Any:
    if isinstance(a, (int, float)) and isinstance(b, (int, float)):
        if (
            a != b
            and (isinstance(a, float) or isinstance(b, float))
            and -1e15 < a < 1e15
            and -1e15 < b < 1e15
        ):
            is_near = abs(a - b) < abs(a) * 1e-14
            a, b = (float(f"{a:.15g}"), float(f"{b:.15g}")) if is_near else (a, b)
    elif type(a) is not type(b):
        a = _like(a, b)
        b = _like(b, a)
        a = _like(a, b)
    if sign == "==":
        return a == b
    if sign == "!=":
        return a != b
    if isinstance(a, str) and isinstance(b, str) and _is_quantity(a) and _is_quantity(b):
        a, b = _number_in(a), _number_in(b)
    text, other = (a, b) if isinstance(a, str) else (b, a)
    if isinstance(text, str) and isinstance(other, (int, float, date, time)):
        kind = "date" if isinstance(other, date) else "time" if isinstance(other, time) else "number"
        raise TypeError(
            f'The text "{text[:60]}" cannot be compared with a {kind}. Correct the cell that it comes from, '
            f"or give the row that saves it the type {kind}."
        )
    return a < b if sign == "<" else a <= b if sign == "<=" else a > b if sign == ">" else a >= b


def _has_word(text: str, word: str) -> bool:
    """A lone letter, or a word with capitals, must stand alone: "US" is not in "because"."""
    text, folded = text.casefold(), word.casefold()
    if len(word) > 1 and word == word.lower():
        return folded in text
    at = text.find(folded)
    while at >= 0:
        end = at + len(folded)
        is_stem = len(word) > 3 and word[1:] == word[1:].lower()
        if not text[max(at - 1, 0) : at].isalnum() and (is_stem or not text[end : end + 1].isalnum()):
            return True
        at = text.find(folded, at + 1)
    return False


def within(item: Any, items: Any) -> bool:
    if isinstance(items, str):
        return item in items or _has_word(items, item)
    if item in items:
        return True
    if isinstance(items, (set, frozenset, dict)):
        # One item shows what they are like, so that a big set is not searched for nothing.
        samples = [next(iter(items))] if items else []
    elif isinstance(items, (list, tuple)):
        samples = [*items[:3], *items[-3:]]
    elif isinstance(items, range):
        return isinstance(item, str) and isinstance(_number_in(item), int) and _number_in(item) in items
    else:
        return False
    if all(isinstance(each, str) == isinstance(item, str) for each in samples):
        other = _number_in(item) if isinstance(item, str) else None
        return other is not None and other in items
    return any(compare(item, "==", each) for each in items)


def get(items: Any, key: Any, default: Any = None) -> Any:
    if isinstance(items, dict) and key not in items and within(key, items):
        key = next(iter([each for each in items if compare(key, "==", each)]))
    return items.get(key, default)


def spelt(reply: Any, words: Any) -> Any:
    """The reply, with its start spelt as the longest of these words that it begins with in any case."""
    for word in sorted(words, key=len, reverse=True):
        if isinstance(reply, str) and reply[: len(word)].lower() == word.lower():
            return word + reply[len(word) :]
    return reply


def column(rows: Any, name: str) -> Any:
    """`row.name`, whatever the header's case and spaces, or that cell of each row in `Table.name`."""
    if isinstance(rows, list):
        return [row[name] if isinstance(row, dict) and name in row else column(row, name) for row in rows]
    for header in [name, *rows] if isinstance(rows, dict) else []:
        if header in rows and str(header).replace(" ", "_").casefold() == name.casefold():
            return rows[header]
    raise KeyError(name)


def attribute(owner: Any, name: str, otherwise: Any) -> Any:
    return column(owner, name) if isinstance(owner, (dict, list)) else otherwise(owner)
