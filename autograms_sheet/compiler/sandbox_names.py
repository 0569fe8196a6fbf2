"""The imports that a sheet can do without, because the sandbox has the same things."""

import ast
import builtins
import sys
from datetime import date, datetime, time, timedelta
from functools import cache
from types import ModuleType
from typing import Any

from autograms_sheet.compiler.syntax import expression, load
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import parse_statements
from autograms_sheet.language.python.helpers import PRELUDES
from autograms_sheet.language.python.sandbox import run_in_sandbox

MODULES = tuple(name for name, prelude in PRELUDES.items() if prelude == f"import {name}")


@cache
def _sandbox_has(dotted: str) -> bool:
    try:
        run_in_sandbox(parse_statements(f"{dotted}\nNone"), {}, {})
    except CellFault:
        return False
    return True


def sandbox_spelling(value: Any, owner: Any, attribute: str) -> ast.expr | None:
    """What a cell calls it, if the sandbox has it. A value such as math.pi is known only by its `owner`."""
    if value is builtins.print or getattr(value, "__wrapped__", None) is builtins.print:
        return load("print")
    if isinstance(value, type) and value in (date, datetime, time, timedelta):
        return load(value.__name__)
    name = getattr(value, "__name__", "") if callable(value) else ""
    spellings = [
        f"{each}.{name}" for each in MODULES if name and getattr(sys.modules.get(each), name, None) is value
    ]
    if isinstance(owner, ModuleType) and owner.__name__ in MODULES:
        spellings.append(f"{owner.__name__}.{attribute}")
    return next(map(expression, filter(_sandbox_has, spellings)), None)
