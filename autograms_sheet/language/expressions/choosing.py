"""Text that both Python and Excel can read is Python, unless Python could only fail on it."""

import ast
import re
from collections.abc import Iterator

from autograms_sheet.language.expressions.names import Kind, Names, kind_of
from autograms_sheet.language.expressions.translate import as_formula
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import FUNCTIONS, REFUSED
from autograms_sheet.language.normalize import respell
from autograms_sheet.language.python.code import Code

_MAY_BE_EXCELS = re.compile(r"[(\[&]|true|false", re.IGNORECASE)


def is_function(name: str) -> bool:
    return name.upper() in FUNCTIONS or name.upper() in REFUSED


def _parts(code: Code) -> Iterator[ast.AST]:
    return (part for statement in code.statements for part in ast.walk(statement))


def _is_table(name: str, names: Names) -> bool:
    return name not in names.variables and names.is_table(name)


def _is_excels(part: ast.AST, code: Code, names: Names) -> bool:
    match part:
        case ast.Call(ast.Name(name)) if name in code.reads and not names.is_callable(name):
            return is_function(name) or name.isupper()
        case ast.Call(ast.Name("sum" | "min" | "max"), [ast.Subscript(ast.Name(table), ast.Name())]):
            return _is_table(table, names)
        case ast.Call(ast.Name("sum"), [first, _, *rest], []):
            return bool(rest) or kind_of(first, names.variables) is Kind.NUMBER
        case ast.Call(ast.Name("len" | "min" | "max" | "sum"), [only], []):
            return kind_of(only, names.variables) is Kind.NUMBER and not names.is_python
        case ast.Name(name) if name in code.reads:
            return name.upper() in ("TRUE", "FALSE") and name not in names.variables
        case ast.Subscript(ast.Name(owner), ast.Name(key)) if {owner, key} <= code.reads - code.writes:
            if key not in names.variables:
                return names.is_own(owner) and key not in names.functions
            return _is_table(owner, names) and names.variables[key] not in (None, Kind.NUMBER)
        case ast.BinOp(left, ast.BitAnd(), right):
            kinds = {kind_of(left, names.variables), kind_of(right, names.variables)}
            return not kinds.isdisjoint((Kind.TEXT, Kind.MOMENT))
    return False


def excels_part(code: Code, names: Names) -> ast.AST | None:
    """What Python could only fail on, and Excel has: `ISBLANK(x)`, `TRUE`, `Rooms[name]`, `"REP-" & n`."""
    if not _MAY_BE_EXCELS.search(code.source):
        return None
    return next((part for part in _parts(code) if _is_excels(part, code, names)), None)


def refuse_two_meanings(code: Code, names: Names) -> None:
    """Between numbers, Python's ^ and & work on binary digits."""
    for part in () if names.is_python or not ("^" in code.source or "&" in code.source) else _parts(code):
        match part:
            case ast.Compare(comparators=[ast.BinOp(op=ast.BitAnd()), _, *_]):
                raise CellFault(f"& does not join tests. Write: {respell(ast.unparse(part), is_rule=True)}")
            case ast.BinOp(left, ast.BitXor() | ast.BitAnd() as op, right):
                kinds = {kind_of(left, names.variables), kind_of(right, names.variables)}
            case _:
                continue
        # In a longer piece of Python, two unknown values are most likely sets.
        is_meant = kinds == {None} and not as_formula(code.expression)
        if is_meant or not kinds.isdisjoint((Kind.COLLECTION, Kind.YES_NO)):
            continue
        both = f"{ast.unparse(left)}, {ast.unparse(right)}"
        if isinstance(op, ast.BitXor):
            excels = f"a power, write POWER({both}) in a formula, or ** for ^ in Python"
        else:
            excels = f"joined text, write CONCAT({both})"
        pythons = f"operator.{'xor' if isinstance(op, ast.BitXor) else 'and_'}({both})"
        raise CellFault(
            f"{ast.unparse(part)} means one thing in Excel and another in Python. For {excels}. For "
            f"Python's, which works on binary digits or sets, write {pythons}.",
            "two-meanings",
        )
