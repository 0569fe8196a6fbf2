"""Finds formulas that Excel's grammar allows, but that can only fail or never mean what they seem to."""

import re

from autograms_sheet.language.expressions.names import Kind, Names
from autograms_sheet.language.expressions.translate import quoted
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import FormulaSyntaxError
from autograms_sheet.language.formula.tree import Area, Call, Column, Constant, Name, Tree, walk

_COMPARING = ("=", "<>", "<", "<=", ">", ">=")
_GIVING = {
    **dict.fromkeys(
        "& CONCAT CONCATENATE LEFT LOWER MID PROPER RIGHT SUBSTITUTE TEXT TEXTJOIN TRIM UPPER".split(),  # noqa: SIM905
        Kind.TEXT,
    ),
    **dict.fromkeys(("DATE", "TIME", "TODAY", "NOW"), Kind.MOMENT),
}


def _kind(tree: Tree, names: Names) -> Kind | None:
    match tree:
        case Constant(str(text)) if text:
            return Kind.TEXT
        case Constant(float()):
            return Kind.NUMBER
        case Name(name, ()):
            return names.variables.get(name)
        case Call(name):
            return _GIVING.get(name)
    return None


def _text_beside_number(text: Tree, other: Kind) -> CellFault:
    match text:
        case Constant(str(written)) if other is Kind.NUMBER:
            what, fix = quoted(written), "Write a number with no quotes."
        case Constant(str(written)):
            what, fix = quoted(written), "Write a date as DATE(2026, 12, 31), and a time as TIME(17, 30, 0)."
        case Name(name):
            kind = "number" if other is Kind.NUMBER else "date or time"
            what, fix = (
                name,
                f"Give the row that saves it the type {kind}, or compare it with text in quotes.",
            )
        case _:
            what, fix = "One side", "Put it inside VALUE( ), or put the other side in quotes."
    cause = "is text, which Excel counts as more than any number, date or time, and never equal to one"
    return CellFault(f"{what} {cause}. {fix}", "text-for-number")


def refuse_doomed(tree: Tree, names: Names) -> None:
    for part in walk(tree):
        match part:
            case Call(sign, (Call(inner, (_, middle)), _)) if sign in _COMPARING and inner in _COMPARING:
                if sign not in ("=", "<>") or getattr(middle, "name", "") == "&":
                    raise FormulaSyntaxError("it compares twice in a row. Put each test in AND( ).")
            case Call("AND" | "OR" as name, (Call(sign), *others)) if sign in _COMPARING:
                if any(_kind(each, Names()) for each in others if isinstance(each, Constant)):
                    message = f'Each part of {name} needs its own test, as in {name}(size = "S", size = "M").'
                    raise CellFault(message, "formula-error")
            case Call(sign, (left, right)) if sign in _COMPARING:
                for one, other in ((left, right), (right, left)):
                    kind = _kind(other, names)
                    if _kind(one, names) is Kind.TEXT and kind in (Kind.NUMBER, Kind.MOMENT):
                        raise _text_beside_number(one, kind)
            case Call("VLOOKUP", (_, Area(left=left, right=right), Constant(float(number)), *_)) if (
                left and number > right - left + 1
            ):
                message = f"VLOOKUP asks for column {number:g}, and its range has only {right - left + 1}."
                raise CellFault(f"{message} Widen the range, or correct the number.", "formula-error")
            case Call(":", (Constant(), _)):
                raise FormulaSyntaxError("a time is written as TIME(17, 30, 0).")
            case Call("/", (_, Constant(0))):
                raise CellFault("This formula divides by zero. Correct the number.", "formula-error")
            case Call("+" | "-" | "*" | "/" | "^" as sign, operands):
                for each in operands:
                    if (
                        isinstance(each, Constant)
                        and isinstance(each.value, str)
                        and not re.search(r"\d", each.value)
                    ):
                        message = (
                            f"{sign} needs numbers, and {quoted(each.value)} is text. To join text, use &."
                        )
                        raise CellFault(message, "formula-error")


def refuse_as_rule(tree: Tree, names: Names) -> None:
    """A rule must give one TRUE or FALSE."""
    match tree:
        case Call("IF", (_, *outcomes)):
            for outcome in outcomes:
                refuse_as_rule(outcome, names)
            return
        case Call(sign, (Column(table, column), _) | (_, Column(table, column))) if (
            sign in _COMPARING and table not in names.variables
        ):
            gives = f"an answer for each row. Put it inside OR( ), or use COUNTIF({table}[{column}], …) > 0."
        case Constant(str(text)) if text.upper() in ("TRUE", "FALSE"):
            return
        case Constant() | Call() if _kind(tree, names) is Kind.TEXT:
            gives = 'text. Write a test, such as age >= 18 or size = "large".'
        case _:
            return
    raise CellFault(f"A rule must give TRUE or FALSE, and this one gives {gives}", "formula-error")
