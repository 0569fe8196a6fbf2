"""Runs a cell that uses a Python agent's own functions or imports. That file is trusted, as is its code."""

import ast
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType
from typing import Any

from autograms_sheet.language.code import Code
from autograms_sheet.language.data import weigh
from autograms_sheet.language.sandbox import explain

_VALUE = "_value_"


@lru_cache(maxsize=4096)
def _compiled(code: Code) -> CodeType:
    body = list(code.statements)
    if isinstance(body[-1], ast.Expr):
        body[-1] = ast.Assign([ast.Name(_VALUE, ast.Store())], body[-1].value)
    elif isinstance(body[-1], ast.Assign) and isinstance(last := body[-1].targets[0], ast.Name):
        body.append(ast.Assign([ast.Name(_VALUE, ast.Store())], ast.Name(last.id, ast.Load())))
    return compile(ast.fix_missing_locations(ast.Module(body, [])), "<cell>", "exec")


def run_on_host(
    code: Code, variables: Mapping[str, Any], host: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    names = {name: source[name] for source in (host, variables) for name in code.reads if name in source}
    try:
        exec(_compiled(code), names)
    except Exception as error:  # The author's own code can raise anything.
        raise explain(error) from error
    assigned = {name: names[name] for name in code.writes if name in names}
    weigh((assigned, [variables[name] for name in code.reads if name in variables]))
    return names.get(_VALUE), assigned
