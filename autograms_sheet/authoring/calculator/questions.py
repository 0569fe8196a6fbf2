"""The rows that ask for one of a calculator's inputs."""

import re
from contextlib import suppress
from datetime import date, time

from autograms_sheet.authoring.calculator.fields import Field
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.calculator.grid import places_in
from autograms_sheet.language.formula.calculator.looks import as_formatted
from autograms_sheet.language.formula.calculator.references import Range, References
from autograms_sheet.language.formula.syntax import read_stored
from autograms_sheet.language.showing import show
from autograms_sheet.language.values import Money
from autograms_sheet.sheets.stored import StoredCell
from autograms_sheet.sheets.xlsx.validations import Validation

Row = dict[str, str]

_MOST_OPTIONS = 200
_LIMITS = {
    "between": ("AND({0} >= {1}, {0} <= {2})", "from {1} to {2}"),
    "notBetween": ("OR({0} < {1}, {0} > {2})", "below {1} or above {2}"),
    "greaterThan": ("{0} > {1}", "above {1}"),
    "greaterThanOrEqual": ("{0} >= {1}", "of {1} or more"),
    "lessThan": ("{0} < {1}", "below {1}"),
    "lessThanOrEqual": ("{0} <= {1}", "of {1} or less"),
}


def as_literal(label: str) -> str:
    """A label is said as it is, even if it has what a cell would take for a variable."""
    return f"{{% raw %}}{label}{{% endraw %}}" if re.search(r"\$[^\W\d]|\{[{%#]|\[\[|^=", label) else label


def _options(source: str, field: Field, references: References) -> list[str]:
    if source.startswith('"'):
        return [option.strip() for option in source[1:-1].replace('""', '"').split(",") if option.strip()]
    with suppress(CellFault):
        if isinstance(cells := references.resolve(read_stored(source, field.cell[0].title)), Range):
            last = min(cells.box.bottom, max(row for row, _ in cells.grid.cells or [(1, 1)]))
            stored = (cells.grid[place] for place in places_in(cells.box._replace(bottom=last)))
            return [
                show(as_formatted(each.value, each.format, "", for_text=False))
                for each in stored
                if each.value not in (None, "") and not each.is_error
            ]
    return []


def _type_of(cell: StoredCell, allowed: str) -> str:
    if isinstance(cell.value, str | bool) or cell.format == "@":
        return "yes/no" if isinstance(cell.value, bool) else "text"
    value = as_formatted(cell.value or 1.0, cell.format, "", for_text=False)
    if isinstance(value, Money):
        return f"money: {value.currency}"
    if isinstance(value, date | time) or allowed in ("date", "time"):
        return "time" if isinstance(value, time) or allowed == "time" else "date"
    return "integer" if allowed == "whole" or cell.format in ("0", "#,##0") else "number"


def rows_for(field: Field, validation: Validation | None, references: References) -> list[Row]:
    cell, kind = field.cell[0][field.cell[1]], validation.kind if validation else ""
    question = as_literal(field.label) + "?" * (not field.label.endswith(("?", ".")))
    row = {
        "name": f"ask {field.variable}",
        "action": "ask",
        "instruction": question,
        "save as": field.variable,
    }
    row |= {"type": _type_of(cell, kind), "help": as_literal(validation.prompt) if validation else ""}
    if validation and kind == "list" and row["type"] != "yes/no":
        options = list(dict.fromkeys(_options(validation.formulas[0], field, references)))
        if 1 < len(options) <= _MOST_OPTIONS:
            separator = "\n" if any(re.search("[,;]", option) for option in options) else ", "
            return [row | {"type": f"one of: {separator.join(options)}"}]
    # Someone who is asked for a rate says 5, and the cell must get 0.05.
    is_percent = "%" in cell.format and row["type"] in ("number", "integer")
    if is_percent:
        row |= {
            "instruction": f"{question} (in per cent)",
            "save as": f"{field.variable}_percent",
            "type": "number",
        }
    if validation and kind in ("whole", "decimal") and validation.operator in _LIMITS:
        with suppress(ValueError, IndexError):
            limits = [f"{float(each) * (100 if is_percent else 1):.15g}" for each in validation.formulas]
            rule, words = (each.format(row["save as"], *limits) for each in _LIMITS[validation.operator])
            message = as_literal(validation.error) if validation.error and not is_percent else ""
            row |= {"valid if": rule, "invalid message": message or f"Please give a number {words}."}
    if is_percent:
        return [row, {"action": "set", "instruction": f"{row['save as']} / 100", "save as": field.variable}]
    return [row]
