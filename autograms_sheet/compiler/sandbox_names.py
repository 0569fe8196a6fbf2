"""The imports that a sheet can do without, because the sandbox has the same things."""

import ast
import builtins
import datetime
import sys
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


def sandbox_spelling(value: Any) -> ast.expr | None:
    """What a cell calls a function or a class that the file imports, if the sandbox has it."""
    if value is builtins.print or getattr(value, "__wrapped__", None) is builtins.print:
        return load("print")
    if isinstance(value, type) and value in (
        datetime.date,
        datetime.datetime,
        datetime.time,
        datetime.timedelta,
    ):
        return load(value.__name__)
    if not callable(value) or isinstance(value, ModuleType):
        return None
    name = getattr(value, "__name__", "")
    for module in MODULES:
        if getattr(sys.modules.get(module), name, None) is value and _sandbox_has(f"{module}.{name}"):
            return expression(f"{module}.{name}")
    return None


def attribute_spelling(owner: Any, attribute: str) -> ast.expr | None:
    """The same for a value such as math.pi or re.IGNORECASE."""
    is_known = isinstance(owner, ModuleType) and owner.__name__ in MODULES
    dotted = f"{owner.__name__}.{attribute}" if is_known else ""
    return expression(dotted) if dotted and _sandbox_has(dotted) else None
