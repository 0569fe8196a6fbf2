"""The graph. Only the builder writes to these objects; everything else reads them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from autograms_sheet.graph.actions import Action
from autograms_sheet.problems import Address, fold

if TYPE_CHECKING:
    from autograms_sheet.graph.settings import Settings
    from autograms_sheet.graph.targets import Directory
    from autograms_sheet.language.code import Call, Code, Loop
    from autograms_sheet.language.tables import Table
    from autograms_sheet.language.text import Text
    from autograms_sheet.language.types import TypeSpec
    from autograms_sheet.sheets.cells import Book


class TargetKind(StrEnum):
    NODE = "node"
    END = "end"
    RESUME = "resume"
    RETURN = "return"
    VARIABLE = "variable"  # $name
    FIRST_THAT_HOLDS = "x.*"
    FIRST_NOT_VISITED = "x.n"
    UNKNOWN = "unknown"  # only in a graph that has errors


@dataclass(slots=True)
class Target:
    """Where a branch leads. `nodes` are the ids it can enter: one, a pattern's members, or none."""

    kind: TargetKind
    written: str
    nodes: tuple[str, ...] = ()
    result: Code | None = None

    @property
    def label(self) -> str:
        """The row's id, or else the keyword or pattern."""
        if self.kind is TargetKind.NODE:
            return self.nodes[0]
        return self.kind.value if self.kind in (TargetKind.END, TargetKind.RESUME) else self.written


class BranchKind(StrEnum):
    ALWAYS = "always"
    RULE = "rule"
    WORDS = "words"
    OTHERWISE = "otherwise"


@dataclass(slots=True)
class Branch:
    """`address` is the transitions cell, and `condition_address` the conditions cell."""

    target: Target
    kind: BranchKind
    address: Address
    condition_address: Address
    condition: str = ""
    rule: Code | None = None
    examples: tuple[str, ...] = ()
    # For a simulated user: what to say to take this branch, and how often.
    user_instruction: str = ""
    probability: float | None = None


@dataclass(slots=True)
class Interjection:
    """A `plain_jump` is AutoGRAMS 0.1's kind: open calls stay open and nothing resumes."""

    condition: str
    examples: tuple[str, ...] = ()
    plain_jump: bool = False
    user_instruction: str = ""
    probability: float | None = None


@dataclass(slots=True)
class Node:
    """One row with an action.

    `id` is the name; `price()` for a callable row; `greet+1` for the first unnamed row below `greet`; and
    `library/price()` for an imported one. `cells` holds the row's text by column name, blanks left out.
    """

    id: str
    action: Action
    tab: str
    row: int
    cells: Mapping[str, str]
    columns: Mapping[str, int]
    branches: tuple[Branch, ...] = ()
    parameters: tuple[str, ...] | None = None
    text: Text | None = None
    code: Code | None = None
    call: Call | None = None
    callee: str | None = None
    for_each: Loop | None = None
    output_variable: str | None = None
    save_as: str | None = None
    type: TypeSpec | None = None
    question: Text | None = None
    interjection: Interjection | None = None
    on_error: Target | None = None
    guard: Code | None = None
    temperature: float | None = None
    always_closest: bool = False
    exchanges_shown: int = 1
    namespace: str = ""

    @property
    def name(self) -> str:
        """The id, without the sheet that it was imported from."""
        return self.id[len(self.namespace) + 1 :] if self.namespace else self.id

    def address(self, column: str = "name") -> Address:
        return Address(self.tab, self.row, self.columns.get(column) or self.columns["action"])

    def targets(self) -> Iterator[Target]:
        for branch in self.branches:
            yield branch.target
        if self.on_error:
            yield self.on_error

    def successors(self) -> Iterator[str]:
        """The rows that can come next in the same function."""
        for target in self.targets():
            yield from target.nodes

    def callees(self) -> Iterator[str]:
        if self.callee:
            yield self.callee


@dataclass(frozen=True)
class Namespace:
    """What the rows of one sheet can name. Tables are keyed by each spelling that a cell uses."""

    directory: Directory
    tables: Mapping[str, Table]
    imports: tuple[str, ...] = ()

    @cached_property
    def table_rows(self) -> Mapping[str, object]:
        return {name: table.rows for name, table in self.tables.items()}


@dataclass(frozen=True, eq=False)
class Graph:
    """`nodes` is in sheet order. The agent's own namespace is "". Only a graph with errors lacks a `start`."""

    title: str
    nodes: Mapping[str, Node]
    start: str | None
    settings: Settings
    book: Book
    namespaces: Mapping[str, Namespace]
    interjections: tuple[Node, ...] = ()
    system_prompt: Text | None = None

    def reachable(self, roots: Iterable[str], *, into_calls: bool = False) -> set[str]:
        found = set(roots)
        pending = list(found)
        while pending:
            node = self.nodes[pending.pop()]
            for other in (*node.successors(), *(node.callees() if into_calls else ())):
                if other not in found:
                    found.add(other)
                    pending.append(other)
        return found

    @cached_property
    def main_flow(self) -> set[str]:
        """The rows reached from the start with no call and no interjection."""
        return self.reachable([self.start] if self.start else [])

    def find_callable(self, name: str, namespace: str = "") -> list[Node]:
        """The sheet's own callable row of that name; else those of its imports, where `library.f` picks one."""
        own = self.namespaces[namespace]
        if node := own.directory.find(f"{name}()"):
            return [node]
        found = []
        for imported in own.imports:
            library, dot, rest = name.partition(".")
            local_name = rest if dot and fold(library) == fold(imported) else name
            found.append(self.namespaces[imported].directory.find(f"{local_name}()"))
        return [node for node in found if node]
