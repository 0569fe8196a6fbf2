"""Values to the plain numbers that Excel works with, and back."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from math import isfinite
from typing import Any

from autograms_sheet.language.data import as_text
from autograms_sheet.language.formula.errors import FormulaError
from autograms_sheet.language.values import Money, tidy
from autograms_sheet.sheets.xlsx.dates import serial_of

_EPOCH = datetime(1899, 12, 30)
_DAY = timedelta(days=1)
# Excel counts a 29 February 1900 that never was.
MARCH_1900 = 61


def to_cell(value: Any) -> float | str | bool | None:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float | Decimal):
        # A longer whole number is a code, such as a card's, and would lose its last digits.
        if isinstance(value, int) and abs(value) >= 2**53:
            return str(value)
        if not isfinite(value):
            raise FormulaError("Num")
        return float(value)
    if isinstance(value, timedelta):
        return value / _DAY
    if isinstance(value, time):
        return serial_of(value)
    if isinstance(value, date):
        serial = serial_of(value if isinstance(value, datetime) else datetime.combine(value, time()))
        return serial - (1 < serial < MARCH_1900)
    return as_text(value).encode("utf-8", "replace").decode()


def from_cell(cell: Any, like: Any = None) -> Any:
    """A number becomes a value of the same kind as `like`."""
    if isinstance(cell, dict):
        raise FormulaError(cell["kind"])
    if type(cell) not in (int, float):
        return cell
    if not isfinite(cell):
        raise FormulaError("Num")
    if isinstance(like, Money):
        return Money(cell, like.currency)
    try:
        if isinstance(like, timedelta):
            return timedelta(seconds=round(cell * 86400))
        if isinstance(like, time):
            return (_EPOCH + timedelta(seconds=round(cell % 1 * 86400))).time()
        if isinstance(like, date) and cell:
            moment = _EPOCH + timedelta(days=0 < cell < MARCH_1900 - 1, seconds=round(cell * 86400))
            return moment if isinstance(like, datetime) or moment.time() != time() else moment.date()
    except OverflowError:
        raise FormulaError("Num") from None
    return tidy(cell)
