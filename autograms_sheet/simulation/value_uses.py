"""Finds what a sheet does with a value: the constants, variables and tables that it meets."""

import ast
import re
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any

from autograms_sheet.graph.data_flow import USERS_WORDS, deciding_code, working_code
from autograms_sheet.graph.model import Graph, Node, TargetKind
from autograms_sheet.language.python.code import Code

_ROWS_AHEAD = 80
_DISTANT_USES = 20
_VALUES_FROM_ONE_NAME = 12
_SOON_REPLACED = {*USERS_WORDS, "_last_variable_output"}
_MEASURING = {"LEN", "ROWS", "COUNT", "COUNTA"}
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_ONLY_SHOWN = re.compile(r"\{\{\s*\w+\s*\}\}")


@dataclass
class Clues:
    """`names` are the other variables and tables in the same cells. `keys` are what they look up."""

    constants: list[Any] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    is_used: bool = False
    is_measured: bool = False

    def add(self, code: Code, own: set[str]) -> None:
        self.is_used = True
        self.is_measured |= "len" in code.reads or any(each.functions & _MEASURING for each in code.formulas)
        self.names += sorted(code.reads - own)
        keys: list[ast.expr] = []
        # A part comes before those inside it.
        for part in (part for statement in code.statements for part in ast.walk(statement)):
            match part:
                case ast.Subscript(slice=key_part) | ast.Call(ast.Attribute(attr="get"), [key_part, *_]):
                    keys.append(key_part)
                case ast.Constant(str(key)) if part in keys:
                    self.keys.append(key)
                case ast.Constant(int() | float() | str() as value):
                    self.constants.append(value)
                case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                    self.constants.append(-number)
                case ast.Call(ast.Name("date" | "time" as kind), arguments):
                    with suppress(ValueError, TypeError, OverflowError):
                        numbers = [ast.literal_eval(argument) for argument in arguments]
                        self.constants.append(date(*numbers) if kind == "date" else time(*numbers))

    def values(self, known: Mapping[str, Any]) -> list[Any]:
        """The constants, and what the other names hold at this moment."""
        found = list(self.constants)
        for name in dict.fromkeys(self.names):
            found += self._scalars(known.get(name), depth=3)
        return found

    def _scalars(self, value: Any, depth: int) -> list[Any]:
        if isinstance(value, dict):
            looked_up = [value[key] for key in dict.fromkeys(self.keys) if key in value]
            parts = looked_up or [*value, *value.values()]
        elif isinstance(value, list | tuple | set | frozenset):
            parts = sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)
        else:
            return [] if value is None else [value]
        inner = [
            each for part in parts[:_VALUES_FROM_ONE_NAME] if depth for each in self._scalars(part, depth - 1)
        ]
        return [*inner, len(value)] if self.is_measured else inner


def _tags(node: Node) -> list[str]:
    """The Jinja in a row's text that does more than show a variable."""
    tags = _TAG.findall(node.text.source) if node.text and node.text.jinja else []
    return [tag for tag in tags if not _ONLY_SHOWN.fullmatch(tag)]


def _names_worked_with(node: Node) -> set[str]:
    names = {name for code in (*working_code(node), *deciding_code(node)) for name in code.reads}
    names |= {target.written[1:] for target in node.targets() if target.kind is TargetKind.VARIABLE}
    names |= {word for tag in _tags(node) for word in re.findall(r"\w+", tag)}
    names |= node.type.formula.reads if node.type and node.type.formula else set()
    return names | {part.variable for part in (node.type, node.call) if part and part.variable}


class ClueFinder:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._found: dict[str, Clues] = {}
        self._users: dict[str, list[Node]] = {}
        self._callers = [node for node in graph.nodes.values() if any(node.callees())]
        for node in graph.nodes.values():
            for name in _names_worked_with(node):
                self._users.setdefault(name, []).append(node)

    def matters(self, variable: str) -> bool:
        """Whether its value, and not just its being set, can change what happens."""
        return variable in self._users

    def _rows_from(self, node: Node, stops: Callable[[Node], bool]) -> dict[str, Node]:
        nodes, seen, pending = self._graph.nodes, {node.id: node}, deque([node])
        while pending and len(seen) < _ROWS_AHEAD:
            row = pending.popleft()
            following = [*row.callees(), *row.successors()]
            if row.leads_to(TargetKind.RETURN):
                following += [caller.id for caller in self._callers[:_DISTANT_USES]]
            for other in following:
                if other not in seen and other in nodes and not stops(nodes[other]):
                    seen[other] = nodes[other]
                    pending.append(nodes[other])
        return seen

    def _note_uses(self, row: Node, carriers: set[str], clues: Clues) -> None:
        """Adds to `carriers` the variables that the row works out from them."""
        nodes = self._graph.nodes
        for code in working_code(row):
            if not code.reads.isdisjoint(carriers):
                carriers |= code.writes | row.results
                callees = filter(None, map(nodes.get, row.callees()))
                carriers |= {name for callee in callees for name in callee.parameters or ()}
                carriers |= {row.for_each.variable} if row.for_each else set()
                clues.add(code, carriers)
        for code in deciding_code(row):
            if not code.reads.isdisjoint(carriers):
                clues.add(code, carriers)
        for tag in _tags(row):
            if not carriers.isdisjoint(re.findall(r"\w+", tag)):
                clues.is_used = True
                clues.keys += map("".join, re.findall(r"""\.([^\W\d]\w*)\b(?!\()|\[['"](.+?)['"]\]""", tag))
        for target in row.targets():
            if target.kind is TargetKind.VARIABLE and target.written[1:] in carriers:
                named = (
                    each.name for each in nodes.values() if "name" in each.cells and each.parameters is None
                )
                clues.constants += target.nodes or list(named)[:_ROWS_AHEAD]
                clues.is_used = True

    def about_names(self, node: Node, names: set[str]) -> Clues:
        """Nearest first, so that a name used all over a big sheet gets the constants that matter here."""
        clues, carriers = Clues(), set(names)
        this_turn = self._rows_from(node, lambda row: row.action.waits)
        nearby = this_turn | self._rows_from(node, lambda row: row.save_as in names)
        is_inside_call = node.id not in self._graph.main_flow
        for row in nearby.values():
            carriers -= set() if row.id in this_turn else _SOON_REPLACED
            carriers |= row.results if is_inside_call and any(row.callees()) else set()
            self._note_uses(row, carriers, clues)
        carriers -= _SOON_REPLACED
        for name in sorted(carriers):
            for row in self._users.get(name, [])[:_DISTANT_USES]:
                # Unless the search was cut short, the rest of the main flow never sees this value.
                may_see_it = name not in names or len(nearby) >= _ROWS_AHEAD or is_inside_call
                may_see_it |= row.id not in self._graph.main_flow
                if may_see_it and row.id not in nearby and row.save_as not in names:
                    nearby[row.id] = row
                    self._note_uses(row, carriers, clues)
        return clues

    def about(self, node: Node) -> Clues:
        """For the user's answer at a row that waits, and else for the row's own result."""
        if node.id not in self._found:
            names = {*USERS_WORDS, node.save_as or ""} if node.action.waits else node.results
            self._found[node.id] = self.about_names(node, names | {"_last_variable_output"})
        return self._found[node.id]
