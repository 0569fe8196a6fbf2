"""What the engine calls back, where its own answer would not be Excel's.

A value is a number, text, a bool, None, an error (a dict) or a list of rows.
"""

import re
from collections.abc import Callable
from typing import Any

from autograms_sheet.sheets.xlsx.digits import general


def fifteen_digits(value: Any) -> Any:
    return (
        float(f"{value:.15g}")
        if type(value) is float and not (value.is_integer() and abs(value) < 1e15)
        else value
    )


def number_as_text(value: Any) -> Any:
    return general(value) if type(value) is float else value


def literal(value: Any, is_criterion: float) -> Any:
    if not isinstance(value, str):
        return fifteen_digits(value)
    return "=" * bool(is_criterion and value.lstrip().startswith(("<", ">", "="))) + re.sub(
        r"[*?~]", r"~\g<0>", value
    )


def minus(left: Any, right: Any) -> Any:
    if isinstance(left, dict) or isinstance(right, dict):
        return left if isinstance(left, dict) else right
    return 0.0 if abs(left - right) < abs(left) * 1e-15 else left - right


def _on_each(mend: Callable[..., Any]) -> Callable[..., Any]:
    def mended(value: Any, *rest: Any) -> Any:
        if type(value) is list:
            return [[mend(each, *rest) for each in row] for row in value]
        return mend(value, *rest)

    return mended


MENDED: dict[str, Callable[..., Any]] = {
    "DIGITS": _on_each(fifteen_digits),
    "LITERAL": _on_each(literal),
    "MINUS": minus,
    "WORDS": _on_each(number_as_text),
}
