"""Numbers that are more than their digits. Each is a real `int` (if whole) or `float`, so sums, comparisons,
JSON and workbooks take it as one, and `str()` gives its plain digits.

- `Shown(0.15, "15%")` remembers how its cell shows it. A sum gives a plain number.
- `Money("12.50", "GBP")` is an amount, exact to 15 digits: `.amount` is its `Decimal`. Adding, subtracting,
  scaling and rounding are done in decimal, and give `Money`. `Money(12.5, "GBP", "£12.5")` came from a cell.
- `plain(value)` is the bare number, for a library that looks at exact types.
- `tidy(number)` takes the binary noise off a result: 13.049999999999999 is 13.05, and 20.0 is 20.

`showing.show(value, locale)` says any value to a person. `data.as_text` and `data.as_json` write it for a
program, with no locale and no currency sign. Where `graph.settings.python_values` is true (0.1's columns,
Python agents), code and text keep Python's ways.
"""

import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from autograms_sheet.language.faults import CellFault

if TYPE_CHECKING:
    _Number = float
else:
    _Number = object

_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)
SIGNS = {"£": "GBP", "€": "EUR", "$": "USD", "¥": "JPY", "₹": "INR", "₩": "KRW", "₪": "ILS", "₫": "VND"}
SIGNS |= {"₦": "NGN", "₱": "PHP", "₺": "TRY", "₴": "UAH", "₽": "RUB", "฿": "THB", "R$": "BRL", "zł": "PLN"}
SIGNS |= {"US$": "USD", "CA$": "CAD", "A$": "AUD", "NZ$": "NZD", "HK$": "HKD", "Kč": "CZK", "円": "JPY"}


def tidy(number: Any, scale: float = 0.0) -> Any:
    """Moves a float to a short decimal that is within rounding error, so a third keeps all its digits.

    The error of a difference goes by the `scale` of what was subtracted. Other values are left alone.
    """
    if type(number) is not float or not abs(number) < 1e15:
        return number
    # Most numbers are plainly short already.
    if round(number * 1e4) / 1e4 != number and scale < 1e15:
        scale = max(scale, abs(number))
        short = round(number, max(13 - math.floor(math.log10(scale)), 0))
        if abs(short - number) <= scale * 4.5e-16:
            number = short
    return int(number) if number == int(number) else number


def plain(value: Any) -> Any:
    if isinstance(value, Shown):
        return int(value) if isinstance(value, int) else float(value)
    return with_text(value, "") if type(value) in MOMENT_TYPES else value


def exact(number: float | Decimal) -> Decimal:
    """The decimal that a number stands for: 0.1, and not 0.1000000000000000055."""
    return Decimal(repr(float(number))) if isinstance(number, float) else Decimal(number)


class Shown(_Number):
    text: str

    def __new__(cls, number: float, text: str) -> Self:
        return cls._of(number, _ShownInt, _ShownFloat, text=text)  # type: ignore[no-any-return]

    @staticmethod
    def _of(number: float, whole: Any, fractional: Any, **details: str) -> Any:
        number = tidy(number if type(number) is float else plain(number))
        made: Any = (
            int.__new__(whole, number) if isinstance(number, int) else float.__new__(fractional, number)
        )
        for name, detail in details.items():
            setattr(made, name, detail)
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return Shown, (plain(self), self.text)


def _sum(work: Callable[[Decimal, Decimal], Decimal], *, adds: bool, flipped: bool = False) -> Any:
    def method(self: "Money", other: Any) -> Any:
        if not isinstance(other, int | float | Decimal):
            return NotImplemented
        currency = other.currency if isinstance(other, Money) else ""
        if adds and self.currency and currency not in ("", self.currency):
            raise CellFault(
                f"An amount in {self.currency} and one in {currency} cannot be combined. "
                "Convert one of them first, such as: float(price) * rate"
            )
        left, right = (exact(other), self.amount) if flipped else (self.amount, exact(other))
        if work is _divide and not right:
            raise ZeroDivisionError("division by zero")
        result = work(left, right)
        # A ratio of two amounts, or a number of things per pound, is no amount.
        if not adds and (isinstance(other, Money) or (flipped and work is _divide)):
            return tidy(float(result))
        return Money(result, self.currency or currency)

    return method


_divide = _EXACT.divide


class Money(Shown):
    """`currency` is an ISO code, or blank if nothing says which. `text` is blank unless a cell showed it."""

    currency: str

    def __new__(cls, amount: float | Decimal | str, currency: str = "", text: str = "") -> Self:
        number = amount if isinstance(amount, int) else float(amount)
        return cls._of(number, _MoneyInt, _MoneyFloat, currency=currency, text=text)  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return Money, (plain(self), self.currency, self.text)

    @property
    def amount(self) -> Decimal:
        return exact(plain(self))

    __add__ = __radd__ = _sum(_EXACT.add, adds=True)
    __sub__ = _sum(_EXACT.subtract, adds=True)
    __rsub__ = _sum(_EXACT.subtract, adds=True, flipped=True)
    __mul__ = __rmul__ = _sum(_EXACT.multiply, adds=False)
    __truediv__ = _sum(_divide, adds=False)
    __rtruediv__ = _sum(_divide, adds=False, flipped=True)

    def __neg__(self) -> "Money":
        return Money(-plain(self), self.currency)

    def __abs__(self) -> "Money":
        return Money(abs(plain(self)), self.currency)

    def __round__(self, places: Any = None) -> Any:
        """Half a penny goes away from zero."""
        step = Decimal(1).scaleb(-min(max(places or 0, -20), 20))
        return Money(self.amount.quantize(step, context=_EXACT), self.currency)


class _ShownInt(Shown, int): ...  # type: ignore[misc]


class _ShownFloat(Shown, float): ...


class _MoneyInt(Money, int): ...  # type: ignore[misc]


class _MoneyFloat(Money, float): ...


def with_text(moment: Any, text: str) -> Any:
    """A date or a time that is said as its cell shows it. What is worked out from it has no `text`."""
    kind: Any = next(kind for kind in WITH_TEXT if isinstance(moment, kind))
    made = (WITH_TEXT[kind] if text else kind)(*kind.__reduce__(moment)[1])
    if text:
        made.text = text
    return made


class _WithText:
    def __reduce_ex__(self, _: Any) -> tuple[Any, ...]:
        return with_text, (with_text(self, ""), getattr(self, "text", ""))

    def __repr__(self) -> str:
        return repr(with_text(self, ""))


WITH_TEXT: dict[type, Any] = {
    kind: type(kind.__name__, (_WithText, kind), {}) for kind in (datetime, date, time, timedelta)
}
MOMENT_TYPES = frozenset(WITH_TEXT.values())
NUMBER_TYPES = frozenset({_ShownInt, _ShownFloat, _MoneyInt, _MoneyFloat})


@lru_cache(maxsize=256)
def currency_of(sign: str, locale: str = "") -> str:
    """The ISO code that a sign such as "$", "kr" or "EUR" means in a locale; blank if it means none.

    No sign at all means the currency of the locale's country.
    """
    if sign in SIGNS and (not locale or sign not in ("$", "£", "¥")):
        return SIGNS[sign]
    from babel import Locale, numbers

    place = Locale.parse(locale.replace("-", "_") or "en")
    own = next(iter(numbers.get_territory_currencies(place.territory or "ZZ")), "")
    symbol = numbers.get_currency_symbol(own, place).replace("￥", "¥") if own else ""
    if not sign or sign.rstrip(".") == symbol.rstrip("."):
        return own
    return SIGNS.get(sign) or (sign if numbers.is_currency(sign) else "")
