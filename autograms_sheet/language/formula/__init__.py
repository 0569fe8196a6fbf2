"""Excel formulas, worked out by the formualizer engine.

    formula = parse_formula('XLOOKUP(postcode; Tenants[postcode]; Tenants[name]; "")')
    formula.check()
    value = evaluate_simple(formula, variables)
    if value is NOT_SIMPLE:
        value = await asyncio.to_thread(evaluate_formula, formula, Scope(variables, tables, rows, now))

- `parse_formula` takes the text with or without its `=`, or raises `FormulaSyntaxError`. It knows no names or
  functions, so much Python parses too: see a `Formula`'s `names`, `functions`, `operators`, `tables`,
  `columns` and `areas`. `check()` raises unless every function is in `FUNCTIONS`, with the right number of
  arguments. `REFUSED` has Excel's functions that are known and not allowed.
- Names match whatever their letter case. The `Tab` of `Tab[column]` may be a variable that holds rows.
- `evaluate_simple` takes a microsecond. `evaluate_formula` does everything, and blocks while another process
  works under limits of time and memory. An Excel error is raised as `FormulaError`. All are `CellFault`s.
- A result is text, a number, Money, a bool, a date, a time, a moment, a span, None, a table's row (a dict)
  or a list of those. `holds` says whether a result makes a rule true.
"""

from autograms_sheet.language.formula.errors import FormulaError
from autograms_sheet.language.formula.evaluate import evaluate_formula, holds
from autograms_sheet.language.formula.fast_path import NOT_SIMPLE, evaluate_simple
from autograms_sheet.language.formula.functions import FUNCTIONS, REFUSED
from autograms_sheet.language.formula.operands import Scope
from autograms_sheet.language.formula.parse import Formula, parse_formula
from autograms_sheet.language.formula.syntax import FormulaSyntaxError

__all__ = [
    "FUNCTIONS",
    "NOT_SIMPLE",
    "REFUSED",
    "Formula",
    "FormulaError",
    "FormulaSyntaxError",
    "Scope",
    "evaluate_formula",
    "evaluate_simple",
    "holds",
    "parse_formula",
]
