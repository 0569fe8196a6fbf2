"""The graph. Only the builder writes to these objects; everything else reads them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from autograms_sheet.graph.actions import Action, Family
from autograms_sheet.graph.translations import LANGUAGE, Translation
from autograms_sheet.language.uploads import UPLOAD_TYPES
from autograms_sheet.phrases.languages import Languages
from autograms_sheet.problems import Address, fold

if TYPE_CHECKING:
    from autograms_sheet.graph.settings import Settings
    from autograms_sheet.graph.tools import Allowance, Tool
    from autograms_sheet.language.formula.calculator.results import Calculator
    from autograms_sheet.language.lengths import Length
    from autograms_sheet.language.python.code import Call, Code, Loop
    from autograms_sheet.language.tables import Table
    from autograms_sheet.language.template.text import Text
    from autograms_sheet.language.types import TypeSpec
    from autograms_sheet.sheets.cells import Book


def walk(roots: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    """The roots, and all that they lead to."""
    found = set(roots)
    pending = list(found)
    while pending:
        for other in following(pending.pop()):
            if other not in found:
                found.add(other)
                pending.append(other)
    return found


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
    NO_REPLY = "no reply"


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
class Input:
    """A data edge from another callable row. An optimiser may switch an optional one on or off."""

    source: str
    is_optional: bool = False
    is_on: bool = True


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
    parallel_calls: tuple[Call, ...] = ()
    parallel_callees: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    tool_callees: tuple[str, ...] = ()
    allowance: Allowance | None = None
    confirms: bool = False
    inputs: tuple[Input, ...] = ()
    for_each: Loop | None = None
    output_variable: str | None = None
    save_as: str | None = None
    type: TypeSpec | None = None
    is_optional: bool = False
    help: Text | None = None
    only_if: Code | None = None
    valid_if: Code | None = None
    invalid_message: Text | None = None
    # The row's timeout, or how long a wait row waits if it has no `code` for that.
    length: Length | None = None
    # The variables that a review row lists.
    reviewed: tuple[str, ...] = ()
    question: Text | None = None
    interjection: Interjection | None = None
    on_error: Target | None = None
    guard: Code | None = None
    temperature: float | None = None
    always_closest: bool = False
    changes_rows: bool = False
    exchanges_shown: int = 1
    namespace: str = ""

    @property
    def name(self) -> str:
        """The id, without the sheet that it was imported from."""
        return self.id[len(self.namespace) + 1 :] if self.namespace else self.id

    @property
    def takes_file(self) -> bool:
        return self.type is not None and self.type.kind in UPLOAD_TYPES

    @property
    def is_answered(self) -> bool:
        """Whether the row saves an answer of the user's, which a review may read back."""
        is_asked = self.action.waits and self.action.name not in ("review", "handoff", "wait")
        return bool(self.save_as) and is_asked

    @property
    def is_wait(self) -> bool:
        return self.action.family is Family.WAIT

    @property
    def has_timeout(self) -> bool:
        return "timeout" in self.cells and self.action.waits and not self.is_wait

    @property
    def no_reply(self) -> int | None:
        """The index of the branch that is taken when the timeout passes."""
        return next((at for at, each in enumerate(self.branches) if each.kind is BranchKind.NO_REPLY), None)

    @property
    def answer_branches(self) -> list[Branch]:
        """Those that a message can take."""
        return [each for each in self.branches if each.kind is not BranchKind.NO_REPLY]

    @property
    def results(self) -> set[str]:
        """The variables that take the row's result, or the user's answer."""
        return {name for name in (self.save_as, self.output_variable) if name}

    @property
    def writes(self) -> frozenset[str]:
        """The variables that the row's code sets."""
        return self.code.writes if self.code else frozenset()

    @property
    def form_rules(self) -> dict[str, Code]:
        """By column."""
        rules = {"only if": self.only_if, "valid if": self.valid_if}
        return {column: rule for column, rule in rules.items() if rule}

    @property
    def may_be_empty(self) -> set[str]:
        """The variables that are None if the row is skipped, passed or not answered in time."""
        if self.only_if:
            return self.results | self.writes
        return {self.save_as} if self.save_as and (self.is_optional or self.has_timeout) else set()

    def address(self, column: str = "name") -> Address:
        return Address(self.tab, self.row, self.columns.get(column) or self.columns["action"])

    @property
    def interjection_address(self) -> Address:
        return self.address("interjection" if "interjection" in self.cells else "condition interjection")

    def targets(self) -> Iterator[Target]:
        for branch in self.branches:
            yield branch.target
        if self.on_error:
            yield self.on_error

    def leads_to(self, *kinds: TargetKind) -> bool:
        return any(target.kind in kinds for target in self.targets())

    def successors(self, into_calls: bool = False) -> Iterator[str]:
        """The rows that can come next: in the same function, unless `into_calls`."""
        for target in self.targets():
            yield from target.nodes
        if into_calls:
            yield from self.callees()

    def callees(self) -> Iterator[str]:
        if self.callee:
            yield self.callee
        yield from self.parallel_callees
        yield from self.tool_callees


class RowFinder(Protocol):
    """The named rows of one sheet."""

    def is_unique(self, name: str) -> bool: ...

    def find(self, name: str) -> Node | None: ...

    def suggest(self, name: str, *, callable_only: bool = False) -> Node | None: ...

    def find_target(self, written: str) -> Target | None: ...

    def read_target(self, written: str, next_row: Node | None) -> Target: ...


@dataclass(frozen=True)
class Namespace:
    """What the rows of one sheet can name. Tables are keyed by each spelling that a cell uses."""

    directory: RowFinder
    tables: Mapping[str, Table]
    imports: tuple[str, ...] = ()
    tools: dict[str, Tool] = field(default_factory=dict)

    @cached_property
    def table_rows(self) -> Mapping[str, object]:
        return {name: table.rows for name, table in self.tables.items()}


@dataclass(frozen=True, eq=False)
class Graph:
    """`nodes` is in sheet order.

    The agent's own namespace is "". Only a graph with errors lacks a `start`. Each namespace has
    one of the `calculators`.
    """

    title: str
    nodes: Mapping[str, Node]
    start: str | None
    settings: Settings
    book: Book
    namespaces: Mapping[str, Namespace]
    interjections: tuple[Node, ...] = ()
    system_prompt: Text | None = None
    imported_files: tuple[Path, ...] = ()
    imported_books: tuple[Book, ...] = ()
    # A Python agent's own functions and imports, which its cells may use.
    host: Mapping[str, object] = field(default_factory=dict)
    calculators: Mapping[str, Calculator] = field(default_factory=dict)
    has_built_in_replies: bool = False
    # Whether a cell reads the sender's address.
    uses_contact: bool = False
    # The full path or the link that it was read from, with "::" and the root function of a Python agent.
    source: str = ""
    languages: Languages = field(default_factory=Languages)
    # One for each language that can be spoken.
    translations: Mapping[str, Translation] = field(default_factory=lambda: {"en": Translation()})

    def reachable(self, roots: Iterable[str], *, into_calls: bool = False) -> set[str]:
        return walk(roots, lambda row: self.nodes[row].successors(into_calls))

    @cached_property
    def callable_rows(self) -> list[str]:
        return [node.id for node in self.nodes.values() if node.parameters is not None]

    @cached_property
    def main_flow(self) -> set[str]:
        """The rows reached from the start with no call and no interjection."""
        return self.reachable([self.start] if self.start else [])

    def leading_to(self, goals: Iterable[str], *, through_calls: bool = False) -> set[str]:
        sources: dict[str, list[str]] = {}
        for node in self.nodes.values():
            for other in node.successors(through_calls):
                sources.setdefault(other, []).append(node.id)
        return walk(goals, lambda row: sources.get(row, ()))

    @cached_property
    def can_resume(self) -> set[str]:
        """The rows from which the flow may yet come to a `resume`."""
        last_rows = (n.id for n in self.nodes.values() if n.leads_to(TargetKind.RESUME, TargetKind.VARIABLE))
        return self.leading_to(last_rows, through_calls=True)

    @cached_property
    def numbered_steps(self) -> set[str]:
        """The rows that an `x.n` could name: the only ones whose visits a conversation must remember."""
        return {name for name in self.nodes if "." in name and name.rpartition(".")[2].isdigit()}

    @cached_property
    def uses_tools(self) -> bool:
        return any(node.tools for node in self.nodes.values())

    @cached_property
    def has_tables(self) -> bool:
        return any(namespace.tables for namespace in self.namespaces.values())

    @cached_property
    def writes_rows(self) -> bool:
        for node in self.nodes.values():
            own = self.namespaces[node.namespace]
            builtins = {own.tools[name].builtin if name in own.tools else name for name in node.tools}
            if own.tables and builtins & {"append_row", "update_row"}:
                return True
        return False

    @cached_property
    def has_questions(self) -> bool:
        return any(node.action.family is Family.ASK for node in self.nodes.values())

    @cached_property
    def has_timers(self) -> bool:
        return any(node.is_wait or node.has_timeout for node in self.nodes.values())

    @cached_property
    def has_review(self) -> bool:
        return any(node.action.name == "review" for node in self.nodes.values())

    @cached_property
    def can_go_back(self) -> bool:
        """Whether a user can ever return to an earlier answer, so that answers are worth keeping."""
        waiting = sum(node.action.waits for node in self.nodes.values())
        return self.has_questions or (self.has_built_in_replies and waiting > 1)

    def reached_without_waiting(self, roots: Iterable[str]) -> set[str]:
        """The rows that can run from these on, calls included, before the user is next asked anything."""
        nodes = self.nodes
        found = walk(roots, lambda row: () if nodes[row].action.waits else nodes[row].successors(True))
        return {row for row in found if not nodes[row].action.waits}

    @property
    def filled_by_link(self) -> tuple[str, ...]:
        is_open = self.languages.others or self.languages.spare
        return tuple(dict.fromkeys((*self.settings.from_link, *([LANGUAGE] if is_open else []))))

    @cached_property
    def worked_out(self) -> set[str]:
        """What a correction works out afresh: the variables that rows outside interjections may change."""
        names: set[str | None] = {*self.settings.from_link, *self.settings.remember}
        for node in map(self.nodes.__getitem__, self.reachable([*self.main_flow, *self.callable_rows])):
            names |= {node.output_variable, None if node.action.waits else node.save_as}
            for code in filter(None, (node.code, node.call.arguments if node.call else None)):
                names |= code.writes | code.reads
        return {name for name in names if name}

    def find_callable(self, name: str, namespace: str = "") -> list[Node]:
        """The sheet's own callable row of that name, else those of its imports. `library.f` picks one."""
        own = self.namespaces[namespace]
        if node := own.directory.find(f"{name}()"):
            return [node]
        found = []
        for imported in own.imports:
            library, dot, rest = name.partition(".")
            local_name = rest if dot and fold(library) == fold(imported) else name
            found.append(self.namespaces[imported].directory.find(f"{local_name}()"))
        return [node for node in found if node]
