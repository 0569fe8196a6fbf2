"""Works out the simplest formulas in this process, because a trip to the engine costs 100 times as much.

Only sums, logic and a few functions of plain values are taken. Whatever else a formula holds, and whatever
fails here, goes to the engine, which also words the error.
"""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from autograms_sheet.language.formula.mends import fifteen_digits, minus
from autograms_sheet.language.formula.parse import Formula
from autograms_sheet.language.formula.tree import Call, Constant, Name, Tree
from autograms_sheet.language.values import tidy

NOT_SIMPLE: Any = object()

Step = Callable[[Mapping[str, Any]], Any]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITIES = {"=": operator.eq, "<>": operator.ne}
_SUMS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_PLAIN = frozenset({str, bool, type(None)})
_LARGE = 10**15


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


_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("ABS", 1): lambda number: abs(_number(number)),
    ("LEFT", 2): lambda text, count: _text(text)[: _count(count)],
    ("LEN", 1): lambda text: len(_text(text)),
    ("LOWER", 1): lambda text: _text(text).lower(),
    ("MAX", 2): lambda one, other: max(_number(one), _number(other)),
    ("MIN", 2): lambda one, other: min(_number(one), _number(other)),
    ("MOD", 2): lambda number, divisor: _count(number) % _count(divisor),
    ("ROUND", 2): _round,
}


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


def _step(tree: Tree, *, is_last: bool = False) -> Step:
    match tree:
        case Constant(value) if value is not None:
            constant = int(value) if isinstance(value, float) and value.is_integer() else value
            return lambda _: constant
        case Name(name, ()):
            return operator.itemgetter(name)
        case Call(sign, (left, right)) if sign in _ORDERS or sign in _EQUALITIES:
            return _comparison(sign, _step(left, is_last=True), _step(right, is_last=True))
        case Call(sign, (left, right)) if sign in _SUMS:
            work, first, second = minus if is_last and sign == "-" else _SUMS[sign], _step(left), _step(right)
            return lambda names: _number(work(_number(first(names)), _number(second(names))))
        case Call("AND" | "OR" as name, arguments) if arguments:
            join, steps = all if name == "AND" else any, list(map(_step, arguments))
            return lambda names: join([_truth(step(names)) for step in steps])
        case Call(name, (only,)) if (name, 1) in _FUNCTIONS:
            function, first = _FUNCTIONS[name, 1], _step(only)
            return lambda names: function(first(names))
        case Call(name, (left, right)) if (name, 2) in _FUNCTIONS:
            function, first, second = _FUNCTIONS[name, 2], _step(left), _step(right)
            return lambda names: function(first(names), second(names))
        case Call("ISNUMBER", (Call("SEARCH", (Constant(str(word)), within)),)) if word.isalnum():
            first, sought = _step(within), word.lower()
            return lambda names: sought in _text(first(names)).lower()
        case Call("NOT", (argument,)):
            first = _step(argument)
            return lambda names: not _truth(first(names))
        case Call("ISBLANK", (Name(name, ()),)):
            return lambda names: _plain(names[name]) is None
    raise _NotSimple


def _plain(value: Any) -> Any:
    return value if type(value) in _PLAIN else tidy(_number(value))


@lru_cache(maxsize=65536)
def _program(formula: Formula) -> Step | None:
    try:
        return _step(formula.tree, is_last=True)
    except _NotSimple:
        return None


def evaluate_simple(formula: Formula, variables: Mapping[str, Any]) -> Any:
    """The result, or NOT_SIMPLE if `evaluate_formula` is needed."""
    if (program := _program(formula)) is None:
        return NOT_SIMPLE
    try:
        value = program(variables)
        return value if type(value) is bool else _plain(value)
    except (_NotSimple, KeyError, ArithmeticError):
        return NOT_SIMPLE
