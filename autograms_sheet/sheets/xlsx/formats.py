"""A stored value and its number format to the text that a spreadsheet shows."""

import operator
import re
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

from autograms_sheet.sheets.cells import Mark, MarkKind
from autograms_sheet.sheets.xlsx.dates import is_date_format, serial_of, show_date
from autograms_sheet.sheets.xlsx.digits import general, literal, show_digits

# Excel stores these by id alone. It shows 14, 22 and the Asian dates in the reader's regional style,
# which the file does not record, so they get the one order that cannot be misread.
BUILT_IN_FORMATS = {
    **{str(id_): "yyyy-mm-dd" for id_ in (14, *range(27, 32), 36, *range(50, 59), 71, 72, 73, 74, 81)},
    **{str(id_): "h:mm:ss" for id_ in (21, 33, 35, 76)},
    **{str(id_): "h:mm" for id_ in (20, 32, 34, 75)},
    **{str(id_): "#,##0;(#,##0)" for id_ in (5, 6, 37, 38, 41, 42)},
    **{str(id_): "#,##0.00;(#,##0.00)" for id_ in (7, 8, 39, 40, 43, 44)},
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "9": "0%",
    "10": "0.00%",
    "11": "0.00E+00",
    "12": "# ?/?",
    "13": "# ??/??",
    "15": "d-mmm-yy",
    "16": "d-mmm",
    "17": "mmm-yy",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "22": "yyyy-mm-dd h:mm",
    "45": "mm:ss",
    "46": "[h]:mm:ss",
    "47": "mm:ss.0",
    "48": "##0.0E+0",
}
# Thai Excel has its own numbers for the same.
_THAI = {59: 1, 60: 2, 61: 3, 62: 4, 67: 9, 68: 10, 69: 12, 70: 13, 77: 22, 78: 45, 79: 46, 80: 47}
BUILT_IN_FORMATS |= {str(id_): BUILT_IN_FORMATS[str(same)] for id_, same in _THAI.items()}

_LONGEST_CODE = 255
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|上午/下午|(?<=[0#?.])e[+-]|^b[12]|aaa+'
    + "".join(f"|{letter}+" for letter in "ymdhsgerbวดปชนท")
    + "|.",
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?[0-9]+(?:\.[0-9]+)?)\]")
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}


class _Section(NamedTuple):
    tokens: list[str]
    condition: tuple[str, float] | None
    is_date: bool


@lru_cache(maxsize=512)
def _sections(code: str) -> list[_Section]:
    """The parts between semicolons: by default for positive numbers, negative ones, zero and text."""
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(code if 0 < len(code) <= _LONGEST_CODE else "General"):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    sections = []
    for tokens in groups:
        test = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        condition = (test[1], float(test[2])) if test else None
        sections.append(_Section(tokens, condition, is_date_format(tokens)))
    return sections


def _section_for(value: float, code: str) -> tuple[_Section, bool]:
    """The section that applies, and whether a minus sign is still to be added."""
    sections = [section for section in _sections(code)[:3] if "@" not in section.tokens] or _sections("")
    defaults = [(">", 0.0), ("<", 0.0)] if len(sections) == 3 else [(">=", 0.0)]
    for index, section in enumerate(sections):
        if condition := section.condition or (defaults[index] if index < len(sections) - 1 else None):
            if _COMPARE[condition[0]](value, condition[1]):
                return section, value < 0 and not (condition[0] in ("<", "<=", "=") and condition[1] <= 0)
        else:
            return section, value < 0 and (index == 0 or sections[0].condition not in (None, (">=", 0.0)))
    return _sections("")[0], value < 0


def show_number(stored: str, code: str, from_1904: bool = False) -> tuple[str, Mark | None]:
    value = float(stored)
    if not isfinite(value):
        return "#NUM!", Mark(MarkKind.ERROR, "#NUM!")
    plain = general(value)
    if code == "General":
        # The mark says that the point is a decimal point, whatever the sheet's locale.
        return plain, Mark(MarkKind.NUMBER, plain) if "." in plain else None
    section, needs_sign = _section_for(value, code)
    if section.is_date:
        shown = show_date(value, section.tokens, from_1904)
        return (shown[0], Mark(MarkKind.DATE, shown[1])) if shown else (plain, None)
    text = show_digits(abs(Decimal(plain)), section.tokens, needs_sign).strip()
    return text, None if text == plain and "." not in plain else Mark(MarkKind.NUMBER, plain)


def show_iso_date(stored: str, code: str) -> tuple[str, Mark | None]:
    """Strict workbooks store dates as ISO text instead of a count of days."""
    try:
        moment = time.fromisoformat(stored) if ":" in stored[:4] else datetime.fromisoformat(stored)
    except ValueError:
        return stored, None
    shown = show_number(str(serial_of(moment)), code)
    return shown if shown[1] and shown[1].kind is MarkKind.DATE else (stored, Mark(MarkKind.DATE, stored))


def show_text(text: str, code: str) -> str:
    """A format such as `"Room "@` adds to text as well."""
    tokens = _sections(code)[-1].tokens
    if not text or tokens.count("@") != 1:
        return text
    return "".join(text if token == "@" else literal(token) for token in tokens).strip()
