"""Finds rows by name, and reads what a transition leads to."""

import re
from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from string import ascii_lowercase

from autograms_sheet.graph.model import Node, Target, TargetKind
from autograms_sheet.graph.parse.nodes import split_callable
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import looks_like_formula, read_expression
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import closest, fold

_KEYWORDS = {"end": TargetKind.END, "quit": TargetKind.END, "resume": TargetKind.RESUME}
_RETURN = re.compile(r"return\b(?![.\w])\s*(.*)", re.IGNORECASE | re.DOTALL)
# Suggestions compare a name with every other, so a huge broken sheet gets only this many comparisons.
_COMPARISONS = 1_000_000


class UnknownTarget(CellFault):
    def __init__(self, message: str, suggestion: Node | None = None) -> None:
        super().__init__(message, "unknown-target")
        self.suggestion = suggestion


class Directory:
    """The named rows of one sheet. An exact spelling wins; else letter case and spacing do not count."""

    def __init__(self, nodes: Iterable[Node], names: Names) -> None:
        self.names = names
        self._exact = {node.name: node for node in nodes if "name" in node.cells}
        self._folded: dict[str, list[Node]] = {}
        for name, node in self._exact.items():
            self._folded.setdefault(fold(name), []).append(node)
        self._comparisons = 0

    def is_unique(self, name: str) -> bool:
        return name in self._exact or len(self._folded.get(fold(name), ())) == 1

    def find(self, name: str) -> Node | None:
        if node := self._exact.get(name):
            return node
        matches = self._folded.get(fold(name), [])
        if len(matches) > 1:
            options = " or ".join(f'"{node.name}" (row {node.row})' for node in matches)
            raise CellFault(f'"{name}" could mean {options}. Spell it exactly.', "ambiguous-name")
        return matches[0] if matches else None

    def suggest(self, name: str, *, callable_only: bool = False) -> Node | None:
        self._comparisons += len(self._exact)
        if self._comparisons > _COMPARISONS:
            return None
        names = (key for key, node in self._exact.items() if node.parameters is not None or not callable_only)
        return self._exact.get(closest(name, names) or "")

    def _members(self, written: str, suffixes: Iterable[object]) -> tuple[str, ...]:
        stem = written[:-2]
        found: Iterator[Node | None] = (self.find(f"{stem}.{suffix}") for suffix in suffixes)
        members = tuple(node.id for node in takewhile(bool, found) if node)
        if len(members) < 2:
            first, second = ("a", "b") if written.endswith("*") else (1, 2)
            raise UnknownTarget(
                f'"{written}" needs rows named "{stem}.{first}" and "{stem}.{second}". Add them.'
            )
        return members

    def find_target(self, written: str) -> Target | None:
        """A row, a pattern or the end: all that a variable may name."""
        if node := self.find(written):
            return Target(TargetKind.NODE, written, (node.id,))
        if written.endswith(".*"):
            return Target(TargetKind.FIRST_THAT_HOLDS, written, self._members(written, ascii_lowercase))
        if written.lower().endswith(".n"):
            return Target(TargetKind.FIRST_NOT_VISITED, written, self._members(written, count(1)))
        return Target(TargetKind.END, written) if _KEYWORDS.get(fold(written)) is TargetKind.END else None

    def read_target(self, written: str, next_row: Node | None) -> Target:
        if written and (target := self.find_target(written)):
            return target
        word = fold(written)
        if word in ("", "next"):
            return (
                Target(TargetKind.NODE, written, (next_row.id,))
                if next_row
                else Target(TargetKind.END, written)
            )
        if word in _KEYWORDS:
            return Target(_KEYWORDS[word], written)
        if match := _RETURN.fullmatch(written):
            result = read_expression(match[1], self.names) if match[1] else None
            return Target(TargetKind.RETURN, written, result=result)
        if re.fullmatch(r"\$[^\W\d]\w*", written):
            return Target(TargetKind.VARIABLE, written)
        if node := self.find(f"{written}()") or self.find(split_callable(written)[0]):
            if written in (node.name, node.name[:-2], node.cells["name"]) or "(" not in written:
                return Target(TargetKind.NODE, written, (node.id,))
            raise UnknownTarget(
                f'A transition cannot pass arguments. Put "{written}" in a row with the action call.', node
            )
        raise self._unknown(written)

    def _unknown(self, written: str) -> UnknownTarget:
        node = self.suggest(written)
        if node:
            fix = f'Did you mean "{node.name}" (row {node.row})?'
        elif keyword := closest(written, ("next", "end", "resume", "return")):
            fix = f'Did you mean "{keyword}"?'
        elif "(" in written and looks_like_formula(written):
            fix = "A formula cannot choose the row. Give each a branch, with its rule under conditions."
        else:
            fix = "Add a row with that name, or write end."
        return UnknownTarget(f'There is no row named "{written}". {fix}', node)
