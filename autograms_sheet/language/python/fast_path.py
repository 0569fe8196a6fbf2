"""Runs the simplest code in this process, because a trip to the sandbox costs a hundred times as much.

Only syntax that cannot take long, grow a value much or reach anything is accepted. Whatever else a cell
holds, and whatever fails here, goes to the sandbox, which also words the error.
"""

import ast
import math
import warnings
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from autograms_sheet.language.data import SCALARS
from autograms_sheet.language.python import operators
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.language.python.sheet_values import OPERATORS
from autograms_sheet.language.values import tidy

Outcome = tuple[Any, dict[str, Any]]
Program = Callable[[Mapping[str, Any]], Outcome]

_SMALL_INTEGER = 2**64
_SHORT = 100_000


class _NotSimple(Exception):
    pass


def _small(value: Any) -> Any:
    if isinstance(value, float) or (isinstance(value, int) and -_SMALL_INTEGER < value < _SMALL_INTEGER):
        return value
    raise _NotSimple


def _add(left: Any, right: Any) -> Any:
    if type(left) is str and len(left) + len(right) < _SHORT:
        return left + right
    return _small(left) + _small(right)


def _append(items: Any, item: Any) -> None:
    if type(item) not in SCALARS or len(items) > _SHORT or (type(item) in (str, bytes) and len(item) > 100):
        raise _NotSimple
    items.append(item)


def _cell(row: Any, name: str) -> Any:
    if type(row) is not dict:
        raise _NotSimple
    return operators.column(row, name)


def _on_small(operator: Callable[..., Any], *, joins: bool = False) -> Callable[..., Any]:
    def run(left: Any, right: Any) -> Any:
        if type(left) is type(right) is str and joins and len(left) + len(right) < _SHORT:
            return operator(left, right)
        return operator(_small(left), _small(right))

    return run


def _rounded(number: Any, places: Any = None) -> Any:
    if abs(places or 0) > 20:
        raise _NotSimple
    return operators.rounded(_small(number), places)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (len, abs, min, max, int, float, bool)},
    **{f"_{name}_": _on_small(getattr(operators, name)) for name in ("sub", "mul", "div", "floordiv", "mod")},
    **dict.fromkeys(("_add_", "_add_to_"), _on_small(operators.add, joins=True)),
    "_sub_from_": _on_small(operators.sub),
    "_rounded_": _rounded,
    "_compare_": operators.compare,
    "_get_": operators.get,
    "_spelt_": operators.spelt,
    "_within_": operators.within,
}
_METHODS = {"lower", "upper", "strip", "startswith", "endswith", "isdigit", "get", "weekday", "floor", "ceil"}
_ATTRIBUTES = {"year", "month", "day", "hour", "minute", "days"}
# The guards have names that no cell can spell, so no variable can hide them.
_GLOBALS = {
    "__builtins__": {},
    "math": math,
    "?small": _small,
    "?add": _add,
    "?append": _append,
    "?cell": _cell,
} | _FUNCTIONS


def _guard(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _is_constant(node: ast.AST) -> bool:
    allowed = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load)
    return all(isinstance(inner, allowed) for inner in ast.walk(node))


def _simple(node: ast.expr) -> ast.expr:
    match node:
        case ast.Name(id=name) if name not in HELPERS:
            return node
        case ast.Constant() | ast.List() | ast.Tuple() | ast.Dict() if _is_constant(node):
            return node
        case ast.BinOp(left, ast.Add(), right):
            return _guard("?add", _simple(left), _simple(right))
        case ast.BinOp(left, ast.Sub() | ast.Mult() | ast.Div() | ast.FloorDiv() | ast.Mod() as op, right):
            return ast.BinOp(_guard("?small", _simple(left)), op, _guard("?small", _simple(right)))
        case ast.UnaryOp(op, operand):
            return ast.UnaryOp(op, _simple(operand))
        case ast.BoolOp(op, values):
            return ast.BoolOp(op, [_simple(value) for value in values])
        case ast.Compare(left, ops, others):
            return ast.Compare(_simple(left), ops, [_simple(other) for other in others])
        case ast.IfExp(test, body, orelse):
            return ast.IfExp(_simple(test), _simple(body), _simple(orelse))
        case ast.Subscript(value, index):
            return ast.Subscript(_simple(value), _simple(index), ast.Load())
        case ast.Slice(lower, upper, step):
            return ast.Slice(*(_simple(part) if part else None for part in (lower, upper, step)))
        case ast.Attribute(value, attribute) if attribute in _ATTRIBUTES:
            return ast.Attribute(_simple(value), attribute, ast.Load())
        case ast.Call(ast.Name("_attribute_"), [owner, ast.Constant(str(name)), _]):
            if name in _ATTRIBUTES:
                return _simple(ast.Attribute(owner, name))
            return _guard("?cell", _simple(owner), ast.Constant(name))
        case ast.Call(ast.Name(id=name) as function, arguments, []) if name in _FUNCTIONS:
            return ast.Call(function, [_simple(argument) for argument in arguments], [])
        case ast.Call(ast.Attribute(owner, method), arguments, []) if method in _METHODS:
            owner = owner if isinstance(owner, ast.Name) and owner.id == "math" else _simple(owner)
            return ast.Call(ast.Attribute(owner, method, ast.Load()), [_simple(a) for a in arguments], [])
    raise _NotSimple


def _lone_statement(statement: ast.stmt) -> tuple[str, ast.expr]:
    """What is allowed only alone in a cell: a later failure could not undo an append."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("list"), "append"), [ast.Name() as items, item], [])):
            return "", _guard("?append", items, _simple(item))
        case ast.Expr(ast.Call(ast.Attribute(ast.Name() as items, "append"), [item], [])):
            return "", _guard("?append", items, _simple(item))
        case ast.Expr(ast.Tuple([ast.List(positional), ast.Dict(words, values)])):  # a call's arguments
            by_name = ast.Dict([word and _simple(word) for word in words], [_simple(v) for v in values])
            listed = ast.List([_simple(argument) for argument in positional], ast.Load())
            return "", ast.Tuple([listed, by_name], ast.Load())
    return _statement(statement)


def _statement(statement: ast.stmt) -> tuple[str, ast.expr]:
    match statement:
        case ast.Expr(value):
            return "", _simple(value)
        case ast.Assign([ast.Name(id=name)], value):
            return name, _simple(value)
        case ast.AugAssign(ast.Name(id=name), op, value):
            return name, _simple(ast.BinOp(ast.Name(name, ast.Load()), op, value))
    raise _NotSimple


@lru_cache(maxsize=65536)
def quick_program(code: Code) -> Program | None:
    translate = _lone_statement if len(code.statements) == 1 else _statement
    try:
        with warnings.catch_warnings(action="ignore"):
            steps = [
                (name, compile(ast.fix_missing_locations(ast.Expression(value)), "<cell>", "eval"))
                for name, value in map(translate, code.statements)
            ]
    except (_NotSimple, RecursionError, SyntaxError):
        return None

    is_tidied = OPERATORS in code.reads

    def run(names: Mapping[str, Any]) -> Outcome:
        assigned: dict[str, Any] = {}
        visible = ChainMap(assigned, names) if len(steps) > 1 else names  # type: ignore[arg-type]
        value = None
        for name, step in steps:
            value = eval(step, _GLOBALS, visible)
            if is_tidied and type(value) is float:
                value = tidy(value)
            if name:
                assigned[name] = value
        return value, assigned

    return run
