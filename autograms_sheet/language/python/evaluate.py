"""Runs a cell's code against the variables: at once if it is simple, else in the sandbox."""

import asyncio
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from autograms_sheet.language.data import as_text, copy_data
from autograms_sheet.language.faults import no_value_yet
from autograms_sheet.language.python.code import TEXT_PREFIX, Code, variable_of
from autograms_sheet.language.python.fast_path import Outcome, quick_program
from autograms_sheet.language.python.sandbox import read_literal, run_in_sandbox


def _inserted(code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each `$name`. Text is data: at most it is read as the literal that it spells."""
    values = {}
    for alias in code.inserts:
        name = variable_of(alias)
        if name not in variables and name not in tables:
            raise no_value_yet(name)
        value = variables[name] if name in variables else copy_data(tables[name])
        if alias.startswith(TEXT_PREFIX):
            value = as_text(value)
        elif isinstance(value, str):
            with suppress(ValueError):
                value = read_literal(value)
        values[alias] = value
    return values


def evaluate_quickly(code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any]) -> Outcome | None:
    """The outcome, or None if `evaluate_in_sandbox` is needed. Then nothing has been changed."""
    program = quick_program(code)
    if program is None:
        return None
    uses_tables = tables and not code.reads.isdisjoint(tables)
    if uses_tables and "append" in code.source:
        return None
    if uses_tables or code.inserts:
        variables = ChainMap(_inserted(code, variables, tables), variables, tables)  # type: ignore[arg-type]
    try:
        outcome = program(variables)
    except Exception:
        return None
    if not uses_tables:
        return outcome
    # Tables are shared by every conversation, so no variable may point into one.
    own = {
        id(variables[name]): variables[name]
        for name in code.reads
        if name in variables and name not in tables
    }
    return copy_data(outcome, own)  # type: ignore[no-any-return]


async def evaluate_in_sandbox(code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any]) -> Outcome:
    given = {name: variables[name] for name in code.reads if name in variables}
    used_tables = {name: tables[name] for name in code.reads if name in tables and name not in given}
    return await asyncio.to_thread(
        run_in_sandbox, code, given | _inserted(code, variables, tables), used_tables
    )
