"""Arithmetic. The sum may come from a user or a model, so it is read, and never run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from autograms_sheet.tools.failures import ToolFailed

_LONGEST = 2000
_MOST_BITS = 4000
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", **dict.fromkeys("$€£¥")})
_PERCENT = re.compile(r"(\d*\.?\d+)\s*%(\s*of\b)?(?(2)|(?!\s*[\d(]))")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?![\d,])")


def _power(base: Any, exponent: Any) -> Any:
    size = max(base.numerator.bit_length(), base.denominator.bit_length())
    return base**exponent if size * abs(exponent) <= _MOST_BITS else math.pow(base, exponent)


def _round(number: Fraction, places: Fraction = Fraction(0)) -> Any:
    """Halves go up, as in a spreadsheet."""
    scale = _power(Fraction(10), places)
    return math.floor(abs(number) * scale + Fraction(1, 2)) / scale * (-1 if number < 0 else 1)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: _power,
    ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs, "min": min, "max": max, "round": _round,
    **{name: getattr(math, name) for name in ("sqrt", "floor", "ceil", "log", "exp", "sin", "cos", "tan")},
}  # fmt: skip


def _value(part: ast.expr) -> Fraction:
    match part:
        case ast.Constant(number) if type(number) in (int, float):
            result = Fraction(repr(number))
        case ast.Name("pi" | "e" as name):
            result = Fraction(getattr(math, name))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*map(_value, arguments))
        case _:
            raise SyntaxError
    exact = Fraction(result)
    return (
        exact if (exact.numerator * exact.denominator).bit_length() <= _MOST_BITS else Fraction(float(exact))
    )


def calculate(expression: object) -> int | float:
    """Exact where it can be, so 0.1 + 0.2 is 0.3."""
    written = str(expression)
    text = written.translate(_SIGNS).strip().strip("=").strip().lower()
    if not re.search(r"[a-z]\(", text):
        text = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)
    text = _PERCENT.sub(lambda percent: f"({percent[1]}/100){'*' if percent[2] else ''}", text)
    try:
        if len(text) > _LONGEST or "\\" in text:
            raise SyntaxError
        result = _value(ast.parse(text, mode="eval").body)
        return result.numerator if result.denominator == 1 else float(result)
    except ZeroDivisionError:
        raise ToolFailed(f'"{written[:80]}" divides by zero.') from None
    except OverflowError:
        raise ToolFailed(f'"{written[:80]}" is too large to work out.') from None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ToolFailed(
            f'"{written[:80]}" is not arithmetic. Use numbers, brackets and + - * / ^.'
        ) from None
