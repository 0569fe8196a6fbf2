"""Works out the simplest formulas in this process, because a trip to the engine costs 100 times as much.

Only comparisons, sums and logic on plain values are taken. Whatever else a formula holds, and whatever fails
here, goes to the engine, which also words the error.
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
