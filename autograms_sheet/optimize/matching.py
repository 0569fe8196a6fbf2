"""The ways of telling whether a callable row's result is the expected one."""

import json
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from autograms_sheet.language.data import as_text
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import read_rule
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.evaluate import evaluate_in_sandbox, evaluate_quickly
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.llm.protocol import LanguageModel, Message, Request
from autograms_sheet.problems import AutogramsError, did_you_mean, fold
from autograms_sheet.tasks.classify.wording import plain
from autograms_sheet.util.resources import render_template

_NUMBER = re.compile(r"(?<![\w.])[-−]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


class Wanted(NamedTuple):
    """A row of the table. `shown` is the expected value as its cell shows it."""

    arguments: Mapping[str, Any]
    expected: Any
    shown: str


Match = Callable[[Any, Wanted], Awaitable[bool]]


def _comparable(value: Any) -> str:
    text = plain(as_text(value))
    if _PLAIN_NUMBER.fullmatch(text) and "." in text:
        return text.rstrip("0").rstrip(".")
    return {"true": "yes", "false": "no"}.get(text, text)


async def is_exact(result: Any, wanted: Wanted) -> bool:
    return result is not None and _comparable(result) in map(_comparable, (wanted.expected, wanted.shown))


def last_number(value: Any) -> float | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        with suppress(OverflowError):
            return float(value)
    found = _NUMBER.findall(as_text(value))
    return float(found[-1].replace(",", "").replace("−", "-")) if found else None


async def is_same_number(result: Any, wanted: Wanted) -> bool:
    given, expected = last_number(result), last_number(wanted.expected)
    return given is not None and expected is not None and math.isclose(given, expected, abs_tol=1e-9)


def by_rule(source: str, names: set[str]) -> Match:
    """`names` are the variables that the rule may use."""
    try:
        rule = read_rule(source, Names(dict.fromkeys(names), {fold(name): name for name in names}))
    except CellFault as fault:
        raise AutogramsError(f"The --rule cannot be read. {fault.message}") from None
    for name in sorted(rule.reads - names - HELPERS):
        hint = did_you_mean(name, names) or f" It can use: {', '.join(sorted(names))}."
        raise AutogramsError(f'The --rule uses "{name}", which is unknown.{hint}')

    async def holds(result: Any, wanted: Wanted) -> bool:
        variables = {**wanted.arguments, "expected": wanted.expected, "result": result}
        return bool(
            (evaluate_quickly(rule, variables, {}) or await evaluate_in_sandbox(rule, variables, {}))[0]
        )

    return holds


def _quoted(value: Any) -> str:
    return json.dumps(as_text(value), ensure_ascii=False)


def by_judge(judge: LanguageModel) -> Match:
    async def agrees(result: Any, wanted: Wanted) -> bool:
        if await is_exact(result, wanted):
            return True
        given = {name: _quoted(value) for name, value in wanted.arguments.items()}
        prompt = render_template(
            "prompts/optimize_judge.j2", given=given, expected=_quoted(wanted.shown), result=_quoted(result)
        )
        request = Request([Message("user", prompt.strip())], 8, temperature=0, choices=("Yes", "No"))
        return bool(re.match(r"\W*yes\b", (await judge.complete(request)).text, re.IGNORECASE))

    return agrees
