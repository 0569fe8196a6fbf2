"""Works out a row's formula against the variables and tables."""

from functools import partial
from typing import Any

from autograms_sheet.language.data import FORMATTED, weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.errors import FormulaError
from autograms_sheet.language.formula.fast_path import NOT_SIMPLE, evaluate_simple
from autograms_sheet.language.formula.narrowing import narrow
from autograms_sheet.language.formula.operands import Operand, Scope, bind
from autograms_sheet.language.formula.parse import Formula
from autograms_sheet.language.formula.process import worker
from autograms_sheet.language.formula.serials import from_cell
from autograms_sheet.language.formula.shapes import Shape, shape_of
from autograms_sheet.language.formula.translate import Translator
from autograms_sheet.language.formula.tree import Call, Constant, Tree, walk
from autograms_sheet.util.chance import seed_for

# Parts of tables that are larger stay in the engine from one formula to the next.
_FEW_ROWS = 50
# More rows than these are not searched for how a result was shown.
_MOST_LOOKS = 1000


def evaluate_formula(formula: Formula, scope: Scope) -> Any:
    if not scope.now and (value := evaluate_simple(formula, scope.variables)) is not NOT_SIMPLE:
        return value
    formula.check()
    tree = narrow(bind(formula.tree, scope), work_out := partial(_work_out, scope.locale))
    cells, shape = work_out(tree), shape_of(tree, {})
    if isinstance(tree, Call) and tree.name == "FILTER" and tree.arguments[2:] == (Constant(cells),):
        shape = Shape()
    result = _result(cells, shape, _as_shown(tree) if any(map(_has_look, shape.likes)) else {})
    weigh(result)
    return result


def holds(result: Any) -> bool:
    """Whether a rule with this result is true. As for Excel's IF, other text is neither true nor false."""
    if isinstance(result, list) and len(result) == 1:
        return holds(result[0])
    if isinstance(result, list | dict):
        raise CellFault("This rule gives a list, not TRUE or FALSE. Put it inside OR( ) or AND( ).")
    if isinstance(result, str) and result:
        if result.upper() not in ("TRUE", "FALSE"):
            raise CellFault(
                f'This rule gives the text "{result[:40]}", not TRUE or FALSE. Compare it with =.'
            )
        return result.upper() == "TRUE"
    return bool(result)


def _work_out(locale: str, tree: Tree) -> Any:
    operands = {id(part): part for part in walk(tree) if isinstance(part, Operand)}.values()
    with worker() as engine:
        passing: list[list[Any]] = []
        for operand in operands:
            if operand.table and not operand.is_part and len(operand.rows) > _FEW_ROWS:
                key = (id(operand.rows), operand.columns, len(operand.heading))
                size = operand.height * len(operand.columns)
                operand.sheet = engine.keep(key, operand.rows, size, "keep_cells", operand.cells)
                operand.top = 1
            else:
                operand.sheet, operand.top = "given", len(passing) + 1
                passing += operand.cells() or [[None]]
        if "_RAND(" in (text := Translator(locale).whole(tree).text):
            engine.ask("seed", seed_for("formula"))
        return engine.ask("work_out", text, passing)


def _has_look(value: Any) -> bool:
    return type(value) in FORMATTED


def _as_shown(tree: Tree) -> dict[Any, Any]:
    """A cell that is looked up keeps its look, such as 15%."""
    few = (part for part in walk(tree) if isinstance(part, Operand) and len(part.rows) <= _MOST_LOOKS)
    cells = (row[column] for part in few for row in part.rows for column in part.columns)
    return {(cell, getattr(cell, "currency", None)): cell for cell in cells if _has_look(cell)}


def _result(cells: Any, shape: Shape, shown: dict[Any, Any]) -> Any:
    def value(cell: Any, like: Any) -> Any:
        found = from_cell(cell, like)
        is_shown = _has_look(like) and type(cell) is float
        return shown.get((found, getattr(like, "currency", None)), found) if is_shown else found

    grid = cells if isinstance(cells, list) else [[cells]]
    if not (width := len(grid[0]) if grid else 0):
        raise FormulaError("Calc")
    is_even = width == len(shape.likes)
    likes = shape.likes if is_even else (shape.likes[0] if len(shape.likes) == 1 else None,) * width
    rows: list[Any] = [list(map(value, row, likes)) for row in grid]
    if is_even and shape.headers:
        rows = [dict(zip(shape.headers, row, strict=True)) for row in rows]
    elif width == 1 or len(rows) == 1:
        rows = [each for row in rows for each in row]
    return rows if len(rows) > 1 or shape.is_list else rows[0]
