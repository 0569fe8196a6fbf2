"""Works out a cell's formula, where some of its variables may have no value yet."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from autograms_sheet.language.faults import no_value_yet
from autograms_sheet.language.formula import Formula, FormulaError, Scope, evaluate_formula, holds
from autograms_sheet.language.formula.answers import as_answered
from autograms_sheet.language.formula.tree import (
    Area,
    Call,
    Column,
    Constant,
    Error,
    Name,
    Tree,
    changed,
    walk,
)
from autograms_sheet.language.python.code import Code

if TYPE_CHECKING:
    from autograms_sheet.language.formula.calculator.results import Calculator

_CHOOSING = frozenset({"IF", "IFS", "SWITCH", "CHOOSE", "IFERROR"})


def _tested(part: Tree) -> str | None:
    match part:
        case Call("ISBLANK", (Name(name, ()),)) | Call("=" | "<>", (Name(name, ()), Constant(""))):
            return name
    return None


@lru_cache(maxsize=4096)
def tested_for_blank(formula: Formula) -> frozenset[str]:
    """The `x` of `ISBLANK(x)`, `x = ""` and `x <> ""`. Such a variable is blank until it is set."""
    return frozenset(filter(None, map(_tested, walk(formula.tree))))


def as_list(result: Any) -> list[Any]:
    """To go through. A formula may give a list of one as the item itself, and "" for none."""
    return result if isinstance(result, list) else [] if result in (None, "") else [result]


def work_out(code: Code, variables: Mapping[str, Any], rows: Mapping[str, Any]) -> Any:
    """`rows` are those of each table, as they now are."""
    scope = Scope(variables, code.tables or {}, rows)
    result = _with_calculator(code, code.calculator, scope) if code.calculator else _result(code, scope)
    return holds(result) if code.is_rule else result


def _with_calculator(code: Code, calculator: "Calculator", scope: Scope) -> Any:
    """A result that cannot be worked out is an error, which IF may pass over and IFERROR may catch."""
    assert code.formula
    values, faults = calculator.values(code.formula.names, scope)
    errors = {name: Error(getattr(fault, "error", "#NULL!")) for name, fault in faults.items()}

    def cells(area: Area) -> list[list[Any]]:
        return calculator.work_out([area], scope).cells(area)

    if errors:
        tree = changed(
            code.formula.tree, lambda part: errors.get(part.name, part) if isinstance(part, Name) else part
        )
        code = replace(code, formula=replace(code.formula, tree=tree))
    variables = ChainMap(values, scope.variables) if values else scope.variables  # type: ignore[arg-type]
    try:
        return _result(code, scope._replace(variables=variables, cells=cells, locale=calculator.locale))
    except FormulaError as error:
        raise next((faults[name] for name in errors if errors[name].text == error.error), error) from None


def _result(code: Code, scope: Scope) -> Any:
    """A variable with no value, or no row, may stand in a part of an IF that is not taken."""
    formula, known = code.formula, scope.variables
    assert formula
    blanks = tested_for_blank(formula) - scope.tables.keys()
    given = {name: known.get(name) for name in code.reads if name in known or name in blanks}
    scope = scope._replace(variables=given)
    if not blanks and all(name in given or name in scope.tables for name in code.reads):
        return evaluate_formula(as_answered(formula, scope), scope)
    # A row is one thing, blank or not. So is a list, where a rule asks nothing else.
    whole = (
        formula.tree.arguments[0]
        if isinstance(formula.tree, Call) and formula.tree.name == "NOT"
        else formula.tree
    )
    missing: list[str] = []

    def settled(part: Tree) -> Tree:
        match part:
            case Call(sign) if name := _tested(part):
                value = given.get(name)
                if isinstance(value, dict) or (isinstance(value, list) and code.is_rule and part == whole):
                    return Constant(bool(value) == (sign == "<>"))
            case Name(name, column) | Column(name, column) if name in code.reads and name not in scope.tables:
                if name not in given or (column and given[name] in (None, "")):
                    missing.append(name)
                    return Error("#NAME?")
        return part

    formula = replace(formula, tree=changed(formula.tree, settled))
    if not missing:
        return evaluate_formula(as_answered(formula, scope), scope)
    if formula.functions & _CHOOSING:
        try:
            return evaluate_formula(as_answered(formula, scope), scope)
        except FormulaError as error:
            if error.error != "#NAME?":
                raise
    raise no_value_yet(missing[0])
