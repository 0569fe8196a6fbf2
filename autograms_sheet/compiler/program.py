"""The functions of an agent and the names they share, and what has been refused so far."""

import ast
import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any

from autograms_sheet.compiler.cell_text import numbered
from autograms_sheet.compiler.fleeting import fleeting_globals
from autograms_sheet.compiler.syntax import (
    FUNCTION,
    STEP,
    calls_in,
    found_in,
)
from autograms_sheet.problems import Problem, SheetError
from autograms_sheet.util.reach import reachable

# The names that the compiler's own rows use, which no local variable may hide.
_RESERVED = frozenset({"bool", "format", "isinstance", "len", "list", "repr", "str"})


def place(file: str, first: int, last: int = 0) -> str:
    return f"{file}, lines {first}-{last}" if last > first else f"{file}, line {first}"


@dataclass(frozen=True)
class Source:
    """`text` is the whole file's."""

    file: str
    definition: ast.FunctionDef
    text: str

    @cached_property
    def fleeting(self) -> frozenset[str]:
        return fleeting_globals(self.text)


def first_line(definition: ast.stmt | ast.expr) -> int:
    """As a code object gives it: that of the first decorator, if there is one."""
    return min(each.lineno for each in (definition, *getattr(definition, "decorator_list", ())))


def first_line_of(function: FunctionType) -> str:
    return place(Path(function.__code__.co_filename).name, function.__code__.co_firstlineno)


def read_source(function: FunctionType) -> Source | None:
    """A tree of its own for the caller to change. None for a lambda, or a function with no file."""
    code = function.__code__
    with suppress(OSError, SyntaxError):
        text = "".join(inspect.findsource(function)[0])
        for node in found_in([ast.parse(text)], ast.FunctionDef):
            if (node.name, first_line(node)) == (code.co_name, code.co_firstlineno):
                return Source(Path(code.co_filename).name, node, text)
    return None


@dataclass(eq=False)
class Function:
    """A function that becomes rows. `spellings` holds the locals that had to be renamed."""

    name: str
    file: str
    line: int
    scope: str
    signature: inspect.Signature
    body: list[ast.stmt]
    defaults: dict[str, ast.expr] = field(default_factory=dict)
    local_uses: list[ast.Name | ast.ExceptHandler] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)

    @property
    def needs_arguments(self) -> bool:
        return not self.defaults.keys() >= self.signature.parameters.keys()

    def spelling(self, local: str) -> str:
        return self.spellings.get(local, local)


@dataclass(frozen=True)
class Outside:
    """Something from the file, such as a constant, an import or an ordinary function."""

    look_up: Callable[[], Any]
    is_changing: bool = False
    # The globals or the cell that holds it.
    owner: object = None

    def is_same_as(self, other: "Outside") -> bool:
        may_part = (self.is_changing or other.is_changing) and self.owner is not other.owner
        return self.look_up() is other.look_up() and not may_part


class Program:
    """`for_sheet` says that the rows must run without the file."""

    def __init__(self, *, for_sheet: bool, deciding_model: str | None = None) -> None:
        self.for_sheet, self.deciding_model = for_sheet, deciding_model
        self.functions: dict[str, Function] = {}
        self.outside: dict[str, Outside] = {}
        self.reserved = set(_RESERVED)
        self.taken: set[str] = set()
        self._refusals: set[tuple[tuple[str, int], str, str]] = set()

    def refuse(self, file: str, line: int, message: str, code: str = "unsupported-python") -> None:
        self._refusals.add(((file, line), message, code))

    def has_refused(self, file: str, first: int, last: int) -> bool:
        return any(other == file and first <= line <= last for (other, line), *_ in self._refusals)

    def raise_refusals(self) -> None:
        if self._refusals:
            raise SheetError(
                [Problem("error", code, f"{place(*at)}: {text}") for at, text, code in sorted(self._refusals)]
            )

    def fresh_name(self, wanted: str) -> str:
        name = numbered(wanted, lambda each: each in self.taken or each in self.reserved, "")
        self.taken.add(name)
        return name

    def provide(self, helper: Any) -> str:
        """The name by which cells reach one of the compiler's own functions or classes."""
        name = next((name for name, each in self.outside.items() if each.look_up() is helper), None)
        if name is None:
            self.outside[name := self.fresh_name(f"_{helper.__name__.lstrip('_')}")] = Outside(lambda: helper)
        return name

    def reached_from(self, names: Iterable[str]) -> set[str]:
        """These functions, and all that they call."""
        return reachable(names, lambda name: calls_in(self.functions[name].body, FUNCTION))

    def bodies_from(self, *names: str) -> list[ast.stmt]:
        return [statement for each in self.reached_from(names) for statement in self.functions[each].body]

    def steps_from(self, name: str) -> set[str]:
        return calls_in(self.bodies_from(name), STEP)

    @cached_property
    def called_in_try(self) -> set[str]:
        return self.reached_from(calls_in(found_in(self.bodies_from(*self.functions), ast.Try), FUNCTION))
