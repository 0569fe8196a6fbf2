"""The names that a sheet's cells may use: its variables and its tables."""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import Node
from autograms_sheet.language.expressions.names import Kind, Names, kind_of
from autograms_sheet.language.formula.calculator.results import Calculator
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.language.python.raised import RAISED
from autograms_sheet.problems import closest, fold
from autograms_sheet.sheets.cells import Tab

ALWAYS_SET = frozenset({"user_reply", "_last_user_reply", "_last_variable_output"})
_NEVER_YES_NO = (ast.List, ast.Dict, ast.Set, ast.Tuple, ast.JoinedStr, ast.ListComp, ast.DictComp)
_KINDS = {
    **dict.fromkeys(("text", "email", "phone"), Kind.TEXT),
    **dict.fromkeys(("number", "integer", "money"), Kind.NUMBER),
    **dict.fromkeys(("date", "time"), Kind.MOMENT),
    **dict.fromkeys(("list", "several of"), Kind.COLLECTION),
    "yes/no": Kind.YES_NO,
}
_COMPARISONS = 1_000_000


def own_name(tab: Tab) -> str:
    """The tab's name without the "[file]" that an imported one has in front."""
    return tab.name.rpartition("]")[2] if tab.name.startswith("[") else tab.name


def _surely_not_yes_no(code: Code) -> Iterator[str]:
    for statement in code.statements:
        match statement:
            case ast.Assign([ast.Name(id=name)], ast.Constant(value)):
                yield from [] if value is None or isinstance(value, bool) else [name]
            case ast.Assign([ast.Name(id=name)], value) if isinstance(value, _NEVER_YES_NO):
                yield name
            case ast.Assign([ast.Name(id=name)], ast.BinOp(op=op)) | ast.AugAssign(ast.Name(id=name), op):
                yield from [] if isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor) else [name]


def _kinds_given(node: Node) -> Iterator[tuple[str, Kind | None]]:
    if node.save_as and node.action.waits:
        yield node.save_as, _KINDS.get(node.type.kind) if node.type else None if node.is_wait else Kind.TEXT
    known = {node.save_as} if node.action.waits else set()
    for statement in node.code.statements if node.code else ():
        match statement:
            case ast.Assign([ast.Name(name)], value):
                known.add(name)
                yield name, kind_of(value, {})
    loop = [node.for_each.variable] if node.for_each else []
    # An assignment that is nested in other code may give the same variable anything.
    is_plain = not node.code or all(isinstance(each, ast.Assign | ast.Expr) for each in node.code.statements)
    others = {*node.results, *node.writes} - (known if is_plain else set())
    yield from ((name, None) for name in (*others, *loop, *(node.parameters or ())))


class Variables:
    """Every variable that some row sets. A function sees its caller's, so imported sheets share them."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.names = set(ALWAYS_SET)
        self.can_be_yes_no: set[str] = set()
        self.computed: set[str] = set()
        self.kinds: dict[str, Kind | None] = {"user_reply": Kind.TEXT}
        for node in nodes:
            self._add(node)

    def _add(self, node: Node) -> None:
        for name, kind in _kinds_given(node):
            self.kinds[name] = kind if self.kinds.get(name, kind) is kind else None
        results = node.results | node.writes
        anything = {*(node.parameters or ()), *([node.for_each.variable] if node.for_each else ())}
        if node.is_wait:
            self.can_be_yes_no |= results
        elif node.code:
            self.can_be_yes_no |= results - set(_surely_not_yes_no(node.code))
        elif (node.type and node.type.kind == "yes/no") or node.action.family in (Family.CALL, Family.TOOL):
            self.can_be_yes_no |= results
        if node.action.family is Family.CODE or node.action.name == "tool":
            self.computed |= results
        self.can_be_yes_no |= anything
        self.names |= {"inputs"} if "inputs" in node.cells else set()
        self.names |= results | anything | ({"error", RAISED} if "on error" in node.cells else set())


def is_free(name: str, variables: Variables, tabs: Iterable[Tab], calculators: Iterable[Calculator]) -> bool:
    """Whether the sheet has no variable, table or defined name that is called that."""
    defined = (each for calculator in calculators for each in calculator.names)
    return name not in map(fold, (*variables.names, *map(own_name, tabs), *defined))


class Vocabulary:
    """The names that one sheet knows. It notes each table that a cell uses, by the spelling used."""

    def __init__(
        self,
        variables: Variables,
        data_tabs: Sequence[Tab],
        host: Collection[str] = (),
        *,
        is_python: bool = False,
        calculator: Calculator | None = None,
    ) -> None:
        if calculator and calculator.names:
            # A sheet's defined names are its own, unlike its variables.
            variables = copy(variables)
            variables.names = variables.names | calculator.names
            variables.can_be_yes_no = variables.can_be_yes_no | calculator.names
        self.variables = variables
        self._tabs = {spell(own_name(tab)): tab for spell in (fold, str) for tab in data_tabs}
        self.tables_used: dict[str, Tab] = {}
        self._comparisons = 0
        self.names = Names(
            {name: variables.kinds.get(name) for name in variables.names},
            {fold(name): name for name in sorted(variables.names)},
            lambda name: self.tab(name) is not None,
            host,
            is_python,
            calculator=calculator,
        )

    def tab(self, name: str) -> Tab | None:
        return self._tabs.get(name) or self._tabs.get(fold(name))

    def is_sheets_own(self, name: str) -> bool:
        return name in self.variables.names or (name not in HELPERS and self.tab(name) is not None)

    def unknown(self, code: Code) -> list[str]:
        in_formulas = {name for formula in code.formulas for name in formula.names}
        return sorted(name for name in code.reads - (HELPERS - in_formulas) if not self.is_sheets_own(name))

    def note_tables(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.variables.names and name not in HELPERS and (tab := self.tab(name)):
                self.tables_used[name] = tab

    def suggest(self, name: str, *, in_code: bool = False, cutoff: float = 0.7) -> str | None:
        self._comparisons += len(self.variables.names)
        if self._comparisons > _COMPARISONS:
            return None
        own = [*sorted(self.variables.names), *self.table_spellings()]
        helpers = [*sorted(HELPERS), "True", "False", "None"] if in_code else []
        return closest(name, own, cutoff) or closest(name, helpers, 0.85)

    def table_spellings(self) -> list[str]:
        return sorted({own_name(tab).replace(" ", "_") for tab in self._tabs.values()})
