"""The graph. Only the builder writes to these objects; everything else reads them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from autograms_sheet.graph.actions import Action
from autograms_sheet.problems import Address

if TYPE_CHECKING:
    from autograms_sheet.graph.settings import Settings
    from autograms_sheet.language.code import Call, Code, Loop
    from autograms_sheet.language.tables import Table
    from autograms_sheet.language.text import Text
    from autograms_sheet.language.types import TypeSpec


class TargetKind(StrEnum):
    NODE = "node"
    END = "end"
    RESUME = "resume"
    RETURN = "return"
    VARIABLE = "variable"  # $name
    FIRST_THAT_HOLDS = "x.*"
    FIRST_NOT_VISITED = "x.n"


@dataclass(slots=True)
class Target:
    """Where a branch leads. `nodes` are the ids it can enter: one, a pattern's members, or none."""

    kind: TargetKind
    written: str
    nodes: tuple[str, ...] = ()
    result: Code | None = None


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


@dataclass(frozen=True)
class Graph:
    """`nodes` is in sheet order. A sheet that holds only callable rows has no `start`."""

    title: str
    nodes: Mapping[str, Node]
    start: str | None
    settings: Settings
    tables: Mapping[str, Table] = field(default_factory=dict)
    interjections: tuple[Node, ...] = ()
