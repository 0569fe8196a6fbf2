"""What the engine calls back, where its own answer would not be Excel's.

A value is a number, text, a bool, None, an error (a dict) or a list of rows.
"""

import random
import re
from collections.abc import Callable
from typing import Any

from autograms_sheet.language.columns import typed_column
from autograms_sheet.language.formula.errors import error_cell
from autograms_sheet.language.formula.serials import to_cell
from autograms_sheet.sheets.cells import MarkKind
from autograms_sheet.sheets.xlsx.digits import general
from autograms_sheet.sheets.xlsx.formats import show_number, show_text

_STEPS = "LET(unit,IF(step,ABS(step),1),steps,_DIGITS(number/unit),unit*"
_INTEREST = "IF(due,IF(per=1,0,IPMT(rate,per,periods,now,later,1)/(1+rate)),IPMT(rate,per,periods,now,later))"
# The functions that the engine gets wrong, each with a formula that gets it right. It names the arguments,
# of which one that is left out is 0, or else passes on {all}.
EQUIVALENTS = {
    # In binary, 4.35 holds 0.05 not quite 87 times.
    "CEILING": (
        "number step",
        "IF(step=0,number*0,step*CEILING(_DIGITS(number/step),1)+IF(number>0,0*SQRT(step),0))",
    ),
    "FLOOR": ("number step", "IF(number=0,0,step*INT(_DIGITS(number/step))+IF(number>0,0*SQRT(step),0))"),
    "CEILING.MATH": ("number step away", f"{_STEPS}IF(away,ROUNDUP(steps,0),-INT(-steps)))"),
    "FLOOR.MATH": ("number step inward", f"{_STEPS}IF(inward,TRUNC(steps),INT(steps)))"),
    "MROUND": ("number step", "IF(step=0,number*0,step*MROUND(_DIGITS(number/step),1))"),
    "COLUMNS": ("cells", "_SIZE(cells,1)"),
    "DATEVALUE": ("read", "INT(VALUE(read))"),
    "IPMT": ("rate per periods now later due", _INTEREST),
    "PPMT": ("rate per periods now later due", f"PMT(rate,periods,now,later,due)-{_INTEREST}"),
    "REPLACE": (
        "old start count new",
        "IF(count<0,#VALUE!,LEFT(old,start-1)&new&MID(old,INT(start)+count,32767))",
    ),
    **{name: ("", f"_{name}({{all}})") for name in ("LOWER", "PROPER", "UPPER")},
    "ROWS": ("cells", "_SIZE(cells,0)"),
    "RAND": ("", "_RAND()"),
    "RANDBETWEEN": ("low high", "IF(low>high,#NUM!,-INT(-low)+INT(_RAND()*(INT(high)+INT(-low)+1)))"),
    "TEXT": ("number code", "_TEXT(number,code)"),
    "TEXTAFTER": ("", "_CUT(1,{all})"),
    "TEXTBEFORE": ("", "_CUT(0,{all})"),
    "UNIQUE": ("cells across once", "_UNIQUE(cells,across,once)"),
}


def fifteen_digits(value: Any) -> Any:
    # Writing a number out is slow, and a calculator does this thousands of times. Most are whole pence.
    if type(value) is not float or (-1e12 < value < 1e12 and round(value * 100) / 100 == value):
        return value
    return float(f"{value:.15g}")


def number_as_text(value: Any) -> Any:
    return general(value) if type(value) is float else value


def literal(value: Any, is_criterion: float) -> Any:
    if not isinstance(value, str):
        return fifteen_digits(value)
    return "=" * bool(is_criterion and value.lstrip().startswith(("<", ">", "="))) + re.sub(
        r"[*?~]", r"~\g<0>", value
    )


def sought(value: Any) -> Any:
    """A blank is not found, so an answer that was skipped does not match someone else's row."""
    return error_cell("#N/A") if value is None else fifteen_digits(value)


def minus(left: Any, right: Any) -> Any:
    if isinstance(left, dict) or isinstance(right, dict):
        return left if isinstance(left, dict) else right
    return 0.0 if abs(left - right) < abs(left) * 1e-15 else left - right


def read(value: Any, locale: str) -> Any:
    """Text as the number or the date that it would be in a table. The engine tries what is left."""
    if not isinstance(value, str) or not value.strip():
        return value
    (found,), doubt = typed_column([value.strip()], locale)
    if isinstance(found, str | bool):
        return error_cell("#VALUE!") if doubt else value
    return to_cell(found)


def as_typed(text: str, locale: str) -> float | str:
    """What the text would be if it were typed into a cell that is meant for a number."""
    digits = text.strip()
    number = float(digits) if digits.isdecimal() and len(digits) < 16 else read(text, locale)
    return number if isinstance(number, float) else text


def formatted(value: Any, code: Any) -> Any:
    if isinstance(value, dict) or isinstance(code, dict):
        return value if isinstance(value, dict) else code
    if isinstance(value, bool):
        return str(value).upper()
    if not (code := str(code or "")).strip() or isinstance(value, str):
        return (
            value.replace(value.strip(), show_text(value.strip(), code)) if isinstance(value, str) else code
        )
    text, mark = show_number(repr(value or 0), code.strip())
    if re.search("[dy]", re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", code.lower())) and not (
        mark and mark.kind is MarkKind.DATE
    ):
        return error_cell("#VALUE!")
    return code.replace(code.strip(), text)


def folded(value: Any) -> Any:
    return value.lower() if type(value) is str else fifteen_digits(value)


def unique(rows: Any, by_column: Any, exactly_once: Any) -> Any:
    if not isinstance(rows, list):
        return rows
    alike: dict[str, list[Any]] = {}
    for row in zip(*rows, strict=True) if by_column else rows:
        alike.setdefault(repr(list(map(folded, row))), []).append(row)
    kept = [list(each[0]) for each in alike.values() if not (exactly_once and each[1:])]
    if not kept:
        return error_cell("#CALC!")
    return list(map(list, zip(*kept, strict=True))) if by_column else kept


def cut(
    is_after: float,
    text: Any,
    marks: Any,
    which: Any = 1,
    any_case: Any = 0,
    at_end: Any = 0,
    *otherwise: Any,
) -> Any:
    marks = [each for row in marks for each in row] if isinstance(marks, list) else [marks]
    if failed := next((each for each in (text, *marks, which) if isinstance(each, dict)), None):
        return failed
    text, which = text or "", int(which or 1)
    pattern = "|".join(re.escape(str(number_as_text(mark or ""))) for mark in marks)
    spans = [found.span() for found in re.finditer(pattern, text, re.IGNORECASE if any_case else 0)]
    if at_end:
        spans = [*spans, (len(text),) * 2] if which > 0 else [(0, 0), *spans]
    if abs(which) > len(spans):
        return otherwise[0] if otherwise else error_cell("#N/A")
    start, end = spans[which - (which > 0)]
    return text[end:] if is_after else text[:start]


def size(rows: Any, across: float) -> Any:
    return (
        len(rows[0] if across else rows) if isinstance(rows, list) else rows if isinstance(rows, dict) else 1
    )


def _in_case(change: Callable[[str], str]) -> Callable[[Any], Any]:
    """The engine knows the capitals of English alone."""

    def mend(value: Any) -> Any:
        text = str(value).upper() if isinstance(value, bool) else number_as_text(value) or ""
        return change(text) if isinstance(text, str) else text

    return mend


def _on_each(mend: Callable[..., Any]) -> Callable[..., Any]:
    def mended(value: Any, *rest: Any) -> Any:
        if type(value) is not list:
            return mend(value, *rest)
        return [[mend(each, *rest) for each in row] for row in value]

    def of_one(value: Any) -> Any:
        return mended(value) if type(value) is list else mend(value)

    return of_one if mend.__code__.co_argcount == 1 else mended


MENDED: dict[str, Callable[..., Any]] = {
    "CUT": cut,
    "RAND": random.random,
    "DIGITS": _on_each(fifteen_digits),
    "LITERAL": _on_each(literal),
    "FOLDED": _on_each(folded),
    "LOWER": _on_each(_in_case(str.lower)),
    "PROPER": _on_each(_in_case(str.title)),
    "UPPER": _on_each(_in_case(lambda text: "ß".join(part.upper() for part in text.split("ß")))),
    "MINUS": minus,
    "READ": _on_each(read),
    "SOUGHT": _on_each(sought),
    "SIZE": size,
    "TEXT": formatted,
    "UNIQUE": unique,
    "WORDS": _on_each(number_as_text),
}
