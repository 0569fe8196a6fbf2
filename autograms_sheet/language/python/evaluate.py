"""Runs a cell's code or formula against the variables: at once if it is simple, else in the sandbox."""

import ast
import asyncio
import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from unicodedata import category

from autograms_sheet.language.data import as_text, copy_data
from autograms_sheet.language.faults import no_value_yet
from autograms_sheet.language.formula import NOT_SIMPLE, evaluate_simple, holds
from autograms_sheet.language.python.code import TEXT_PREFIX, Code, variable_of
from autograms_sheet.language.python.fast_path import Outcome, quick_program
from autograms_sheet.language.python.formulas import work_out
from autograms_sheet.language.python.sandbox import read_literal, run_in_sandbox
from autograms_sheet.language.python.sheet_values import OPERATORS, with_sheet_values
from autograms_sheet.language.showing import show

# It has a word and a space, and is not JSON.
_SENTENCE = re.compile(r"(?!\s*[{\[]).*?(?:[^\W\d_]{2}:? | [^\W\d_]{2})", re.DOTALL)


@lru_cache(maxsize=4096)
def _in_sentences(code: Code) -> dict[str, tuple[str, str]]:
    """The words before and after each `$name` that is in quotes once, among words, as in an email's text."""
    places: dict[str, list[tuple[str, str] | None]] = {}
    for text in ast.walk(ast.Module(list(code.statements), [])):
        parts = text.values if isinstance(text, ast.JoinedStr) else []
        words = ["", *(str(part.value) if isinstance(part, ast.Constant) else "" for part in parts), ""]
        is_sentence = _SENTENCE.match("".join(words))
        for part, before, after in zip(parts, words, words[2:], strict=False):
            if isinstance(part, ast.FormattedValue) and isinstance(part.value, ast.Name):
                places.setdefault(part.value.id, []).append((before, after) if is_sentence else None)
    return {alias: found[0] for alias, found in places.items() if found[0] and len(found) == 1}


def _said(value: Any, before: str, after: str, locale: str) -> str:
    """A link takes bare digits, and a sign that the author has typed is not doubled."""
    if "://" in before.rpartition(" ")[2]:
        return as_text(value)
    text = show(value, locale)
    signs = [
        mark for mark in before.rstrip()[-1:] + after.lstrip()[:1] if mark == "%" or category(mark) == "Sc"
    ]
    return text.replace(signs[0], "").strip() if signs and isinstance(value, int | float) else text


def _inserted(
    code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any], locale: str = ""
) -> dict[str, Any]:
    """The value of each `$name`. Text is data: at most it is read as the literal that it spells."""
    values = {}
    for alias in code.inserts:
        name = variable_of(alias)
        if name not in variables and name not in tables:
            raise no_value_yet(name)
        value = variables[name] if name in variables else copy_data(tables[name])
        if alias.startswith(TEXT_PREFIX):
            place = _in_sentences(code).get(alias) if OPERATORS in code.reads else None
            value = _said(value, *place, locale) if place else as_text(value)
        elif isinstance(value, str):
            with suppress(ValueError):
                value = read_literal(value)
        values[alias] = value
    return values


def evaluate_quickly(code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any]) -> Outcome | None:
    """The outcome, or None if `evaluate_in_sandbox` is needed. Then nothing has been changed."""
    if code.formula:
        value = evaluate_simple(code.formula, variables)
        return None if value is NOT_SIMPLE else (holds(value) if code.is_rule else value, {})
    if code.steps:
        return None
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


def blank_at_first(code: Code, name: str | None, variables: Mapping[str, Any]) -> dict[str, None]:
    """`tries = tries + 1` counts from nothing, as it would from an empty cell."""
    return {name: None} if code.formula and name in code.reads and name not in variables else {}


async def _take_steps(
    code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any], locale: str
) -> Outcome:
    known: dict[str, Any] = {}
    for name, step in code.steps:
        names = ChainMap(known, blank_at_first(step, name, variables), variables)  # type: ignore[arg-type]
        step = with_sheet_values(step) if OPERATORS in code.reads else step
        outcome = evaluate_quickly(step, names, tables) or await evaluate_in_sandbox(
            step, names, tables, locale
        )
        known[name] = outcome[0]
    return outcome[0], {name: value for name, value in known.items() if name in code.writes}


async def evaluate_in_sandbox(
    code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any], locale: str = ""
) -> Outcome:
    if code.steps:
        return await _take_steps(code, variables, tables, locale)
    if code.formula:
        return await asyncio.to_thread(work_out, code, variables, tables), {}
    given = {name: variables[name] for name in code.reads if name in variables}
    used_tables = {name: tables[name] for name in code.reads if name in tables and name not in given}
    return await asyncio.to_thread(
        run_in_sandbox, code, given | _inserted(code, variables, tables, locale), used_tables
    )
