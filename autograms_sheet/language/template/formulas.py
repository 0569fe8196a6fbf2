"""Excel formulas inside `{{ }}`, `{% if %}`, `{% for %}` and `{% set %}`. Each becomes a call in Jinja."""

import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jinja2 import TemplateSyntaxError, Undefined, nodes

from autograms_sheet.language.expressions.choosing import excels_part, is_function
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import functions_called, looks_like_formula, read_expression
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.normalize import split_outside_brackets, to_jinja
from autograms_sheet.language.python.code import Code, parse_expression
from autograms_sheet.language.python.formulas import as_list, work_out
from autograms_sheet.language.template.jinja_sandbox import ENVIRONMENT, Skipped
from autograms_sheet.language.template.parts import Block, Part, Tag

CALL = "_formula_value"

_OPENING = r"\{\{-?|\{%-?\s*(?:(?P<rule>if|elif)\b|(?P<loop>for)\s[\w\s,]+?\sin\b|set\s+\w+\s*=)"
_TAG = re.compile(rf"(?P<open>{_OPENING})(?P<inside>.*?)(?P<close>-?(?:\}}\}}|%\}}))", re.DOTALL)
_OWN_NAMES = re.compile(r"\{%-?\s*(?:for\s([\w\s,()]+?)\sin\b|set\s([\w\s,]+))")
_ONLY_SHOWN = re.compile(r"[\w.]+")


def _jinja_can_run(source: str, names: Names) -> bool:
    try:
        tree = ENVIRONMENT.parse(f"{{{{ {to_jinja(source)} }}}}")
    except TemplateSyntaxError:
        return False
    called = {call.node.name for call in tree.find_all(nodes.Call) if isinstance(call.node, nodes.Name)}
    if any(name not in ENVIRONMENT.globals and name not in names.functions for name in called):
        return False
    with suppress(CellFault):
        # Jinja has a true and a false of its own.
        return not excels_part(parse_expression(re.sub(r"\b(?:true|false)\b", "0", source)), names)
    return True


class Formulas:
    """Those of one text, in `found`. `own` are the names that the text itself gives to things."""

    def __init__(self, source: str, names: Names) -> None:
        self.own = own = re.findall(r"\w+", " ".join(map("".join, _OWN_NAMES.findall(source))))
        variables: Any = ChainMap(dict.fromkeys([*own, "loop"] if own else []), names.variables)  # type: ignore[arg-type]
        self._names = replace(names, variables=variables)
        self.found: list[Code] = []
        self.tables: set[str] = set()
        self._loops: set[int] = set()
        self._given: list[list[str]] = []

    def as_calls(self, parts: list[Part]) -> list[Part]:
        return [
            Block(self.as_calls(part.parts)) if isinstance(part, Block) else self._tag(part) for part in parts
        ]

    def _read(self, source: str) -> Code | None:
        if _ONLY_SHOWN.fullmatch(source) or _jinja_can_run(source, self._names):
            return None
        try:
            code = read_expression(source, self._names, formula_first=True)
        except CellFault:
            if looks_like_formula(source) or any(map(is_function, functions_called(source))):
                raise
            return None
        return code if code.formula else None

    def _tag(self, part: Part) -> Part:
        if not isinstance(part, Tag) or not (tag := _TAG.fullmatch(part.source)) or "endraw" in part.source:
            return part
        source, *filters = split_outside_brackets(tag["inside"].strip(), "|")
        if not (code := self._read(source)):
            return part
        tables = {
            name for name in code.reads if name not in self._names.variables and self._names.is_table(name)
        }
        given = sorted(name for name in code.reads - tables if name.isidentifier())
        self.tables |= code.reads - {*given}
        self._given.append(given)
        self._loops |= {len(self.found)} if tag["loop"] else set()
        self.found.append(replace(code, is_rule=bool(tag["rule"]) and not filters))
        call = f"{CALL}({', '.join([str(len(self.found) - 1), *given])})"
        return Tag(f"{tag['open']} {' | '.join([call, *filters])} {tag['close']}")

    def value(self, rows: dict[str, Any], number: int, *values: Any) -> Any:
        variables = {
            name: None if isinstance(value, Skipped) else value
            for name, value in zip(self._given[number], values, strict=True)
            if isinstance(value, Skipped) or not isinstance(value, Undefined)
        }
        result = work_out(self.found[number], variables, rows)
        return as_list(result) if number in self._loops else result
