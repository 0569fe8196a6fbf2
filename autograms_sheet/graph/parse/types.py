"""Reads a `type` cell, whose options may come from a formula."""

import re
from collections.abc import Collection
from dataclasses import replace

from autograms_sheet.language.expressions.choosing import is_function
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import is_sheets_formula, read_formula
from autograms_sheet.language.formula.tree import Column
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.language.types import TypeSpec, parse_type
from autograms_sheet.problems import fold

_CHOICE = re.compile(r"((?:one|several)[\s_-]*of\b\s*:?)\s*(?:\{\{(.*)\}\}|(.*))", re.IGNORECASE | re.DOTALL)
_FORMULA_START = re.compile(
    r"=?\s*(?:(?P<function>[A-Za-z][\w.]+)\(|(?P<owner>\w+|'[^']+')(?P<sign>[\[.]|!(?=\$?[A-Z]+\$?\d*:)))"
)


def _is_formula(text: str, names: Names) -> bool:
    """The options may just be "Text(SMS), Email"."""
    if text.startswith("=") and is_sheets_formula(text, names):
        return True
    start = _FORMULA_START.match(text)
    if not start or len(split_outside_brackets(text, ",;\n")) > 1:
        return False
    if function := start["function"]:
        return text.endswith(")") and (function.isupper() or is_function(function))
    is_row = start["owner"] in names.variables and not names.is_table(start["owner"])
    return is_row if start["sign"] == "." else True


def read_type(cell: str, tab_names: Collection[str], names: Names | None) -> TypeSpec:
    choice = _CHOICE.fullmatch(f"one of: {cell}" if cell.startswith("=") else cell)
    if not choice or not _is_formula(source := (choice[2] or choice[3] or "").strip(), names or Names()):
        return parse_type(cell, tab_names)
    code = read_formula(source, names)
    match code.formula and code.formula.tree:
        case Column(table, first, last, ()) if (
            first and first == last and fold(table) in map(fold, tab_names)
        ):
            return parse_type(f"{choice[1]} {table}.{first}", tab_names)
    return replace(parse_type(f"{choice[1]} $list", ()), variable="", formula=code)
