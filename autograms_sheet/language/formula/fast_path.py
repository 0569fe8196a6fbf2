"""Works out the simplest formulas in this process, because a trip to the engine costs 100 times as much.

Only sums, logic and the usual functions of plain values are taken. Whatever else a formula holds, and what
fails here, goes to the engine, which also words the error.
"""

import math
import operator
from collections.abc import Callable, Mapping
from datetime import date, time
from functools import lru_cache
from typing import Any

from autograms_sheet.language import clock
from autograms_sheet.language.formula.mends import fifteen_digits, minus
from autograms_sheet.language.formula.parse import Formula
from autograms_sheet.language.formula.serials import MARCH_1900, to_cell
from autograms_sheet.language.formula.tree import Call, Constant, Name, Tree
from autograms_sheet.language.values import NUMBER_TYPES, WITH_TEXT, plain, tidy

NOT_SIMPLE: Any = object()

Step = Callable[[Mapping[str, Any]], Any]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITIES = {"=": operator.eq, "<>": operator.ne}
_SUMS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_PLAIN = frozenset({str, bool, type(None)})
_LARGE = 10**15
_EPOCH = date(1899, 12, 30).toordinal()


class _NotSimple(Exception):
    pass


def _number(value: Any) -> Any:
    if (type(value) is int or type(value) is float) and -_LARGE < value < _LARGE:
        return value
    raise _NotSimple


def _truth(value: Any) -> bool:
    if type(value) is bool:
        return value
    raise _NotSimple


def _text(value: Any) -> str:
    if type(value) is str:
        return value
    raise _NotSimple


def _count(value: Any) -> int:
    if type(value) is int and value >= 0:
        return value
    raise _NotSimple


def _round(number: Any, places: Any) -> float:
    scaled = abs(_number(number)) * 10.0 ** _count(places)
    # Python differs from Excel only at a half, or very near one.
    if abs(scaled % 1 - 0.5) < 1e-4 or scaled > 1e9:
        raise _NotSimple
    return round(number, places)  # type: ignore[no-any-return]


def _letters(value: Any) -> str:
    """Outside plain ASCII, capitals, spaces and lengths have rules of their own."""
    if type(value) is str and value.isascii() and value.isprintable():
        return value
    raise _NotSimple


def _if(test: Any, *outcomes: Any) -> Any:
    # Even the part that is not taken may give the result its kind, as in IF(is_free, 0, price).
    if any(type(each) not in (str, bool, int, float) for each in outcomes):
        raise _NotSimple
    return outcomes[not _truth(test)]


def _mid(text: Any, start: Any, count: Any) -> str:
    first = _count(_count(start) - 1)
    return _letters(text)[first : first + _count(count)]


def _whole(number: Any) -> int:
    return math.floor(float(fifteen_digits(_number(number))))


def _day(serial: Any) -> date:
    if _count(serial) < MARCH_1900:
        raise _NotSimple
    return date.fromordinal(serial + _EPOCH)


def _serial(day: date) -> int:
    return _count(day.toordinal() - _EPOCH - MARCH_1900) + MARCH_1900


def _weekday(serial: Any, kind: Any = 1) -> int:
    return (_day(serial).weekday() + {1: 1, 2: 0}[_count(kind)]) % 7 + 1


_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("&", 2): lambda one, other: _text(one) + (str(_number(other)) if type(other) is int else _text(other)),
    ("ABS", 1): lambda number: abs(_number(number)),
    ("EXACT", 2): lambda one, other: _text(one) == _text(other),
    ("INT", 1): _whole,
    ("LEFT", 1): lambda text: _letters(text)[:1],
    ("LEFT", 2): lambda text, count: _text(text)[: _count(count)],
    ("LEN", 1): lambda text: len(_text(text)),
    ("LOWER", 1): lambda text: _text(text).lower(),
    ("MAX", 2): lambda one, other: max(_number(one), _number(other)),
    ("MID", 3): _mid,
    ("MIN", 2): lambda one, other: min(_number(one), _number(other)),
    ("MOD", 2): lambda number, divisor: _count(number) % _count(divisor),
    ("NOT", 1): lambda test: not _truth(test),
    ("RIGHT", 1): lambda text: _letters(text)[-1:],
    ("RIGHT", 2): lambda text, count: _letters(text)[max(len(text) - _count(count), 0) :],
    ("ROUND", 2): _round,
    ("TRIM", 1): lambda text: " ".join(_letters(text).split()),
    ("UPPER", 1): lambda text: _letters(text).upper(),
}
# These take a date, and give a plain number.
_OF_DATES: dict[tuple[str, int], Callable[..., Any]] = {
    ("DAY", 1): lambda serial: _day(serial).day,
    ("MONTH", 1): lambda serial: _day(serial).month,
    ("WEEKDAY", 1): _weekday,
    ("WEEKDAY", 2): _weekday,
    ("YEAR", 1): lambda serial: _day(serial).year,
}
# Where only a number counts, as in a comparison, these stand for theirs. Elsewhere a result keeps its kind.
_Bare = Mapping[type, Callable[[Any], Any]]
_DATES: _Bare = {date: _serial, WITH_TEXT[date]: _serial, time: to_cell, WITH_TEXT[time]: to_cell}
_DATES_AND_AMOUNTS: _Bare = {**_DATES, **dict.fromkeys(NUMBER_TYPES, plain)}


def _comparison(sign: str, first: Step, second: Step) -> Step:
    compare, is_equality = (_ORDERS | _EQUALITIES)[sign], sign in _EQUALITIES

    def step(names: Mapping[str, Any]) -> Any:
        left, right = first(names), second(names)
        if isinstance(left, int | float) and isinstance(right, int | float):
            if (type(left) is bool) == (type(right) is bool) and -_LARGE < left < _LARGE > abs(right):
                if isinstance(left, int) and isinstance(right, int):
                    return compare(left, right)
                return compare(fifteen_digits(float(left)), fifteen_digits(float(right)))
        elif is_equality and type(right) is str and (type(left) is str or left is None):
            return compare((left or "").lower(), right.lower())
        raise _NotSimple

    return step


def _call(function: Callable[..., Any], steps: list[Step]) -> Step:
    match steps:
        case [first]:
            return lambda names: function(first(names))
        case [first, second]:
            return lambda names: function(first(names), second(names))
    first, second, third = steps
    return lambda names: function(first(names), second(names), third(names))


def _step(tree: Tree, bare: _Bare | None = None, *, is_last: bool = False) -> Step:
    match tree:
        case Constant(value) if value is not None:
            constant = int(value) if isinstance(value, float) and value.is_integer() else value
            return lambda _: constant
        case Name(name, ()) if bare:
            return lambda names: bare[type(v)](v) if type(v := names[name]) in bare else v
        case Name(name, ()):
            return operator.itemgetter(name)
        case Call("TODAY", ()) if bare:
            return lambda _: _serial(clock.today())
        case Call("DATE" | "TIME" as name, (Constant(float(a)), Constant(float(b)), Constant(float(c)))) if (
            bare
        ):
            fixed = (
                _serial(date(int(a), int(b), int(c)))
                if name == "DATE"
                else to_cell(time(int(a), int(b), int(c)))
            )
            return lambda _: fixed
        case Call(sign, sides) if sign in _ORDERS or sign in _EQUALITIES:
            return _comparison(sign, *(_step(side, _DATES_AND_AMOUNTS, is_last=True) for side in sides))
        case Call(sign, (left, right)) if sign in _SUMS:
            # Amounts that are added may be in two currencies, which is an error.
            inner = bare and (_DATES if sign in "+-" else bare)
            work = minus if is_last and sign == "-" else _SUMS[sign]
            first, second = _step(left, inner), _step(right, inner)
            return lambda names: _number(work(_number(first(names)), _number(second(names))))
        case Call("AND" | "OR" as name, arguments) if arguments:
            join, steps = all if name == "AND" else any, list(map(_step, arguments))
            return lambda names: join([_truth(step(names)) for step in steps])
        case Call(name, arguments) if (key := (name, len(arguments))) in _FUNCTIONS:
            return _call(_FUNCTIONS[key], list(map(_step, arguments)))
        case Call(name, arguments) if (key := (name, len(arguments))) in _OF_DATES:
            return _call(_OF_DATES[key], [_step(each, _DATES) for each in arguments])
        case Call("IF", (_, _, _) as arguments):
            return _call(_if, list(map(_step, arguments)))
        case Call("ISNUMBER", (Call("SEARCH", (Constant(str(word)), within)),)) if word.isalnum():
            first, sought = _step(within), word.lower()
            return lambda names: sought in _text(first(names)).lower()
        case Call("ISBLANK", (Name(name, ()),)):
            return lambda names: _plain(names[name]) is None
    raise _NotSimple


def _plain(value: Any) -> Any:
    return value if type(value) in _PLAIN else tidy(_number(value))


@lru_cache(maxsize=65536)
def _program(formula: Formula) -> Step | None:
    try:
        return _step(formula.tree, is_last=True)
    except (_NotSimple, ValueError, OverflowError):
        return None


def evaluate_simple(formula: Formula, variables: Mapping[str, Any]) -> Any:
    """The result, or NOT_SIMPLE if `evaluate_formula` is needed."""
    if (program := _program(formula)) is None:
        return NOT_SIMPLE
    try:
        value = program(variables)
        return value if type(value) is bool else _plain(value)
    except (_NotSimple, KeyError, ArithmeticError, ValueError):
        return NOT_SIMPLE
