"""Reads the Python in a cell, and finds which names it uses and sets. Nothing here runs it."""

import ast
import keyword
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from autograms_sheet.language.data import weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.normalize import DOLLAR_PREFIX, respell, syntax_fault, to_python

if TYPE_CHECKING:
    from autograms_sheet.language.formula import Formula
    from autograms_sheet.language.formula.calculator.results import Calculator
    from autograms_sheet.language.tables import Table

# `$name` inside quotes becomes this prefix and the name.
TEXT_PREFIX = "_text_of_"

_DOLLAR_IN_TEXT = re.compile(r"\\(\$)|\$([^\W\d]\w*)")
# Python reads 1,500 as the two numbers 1 and 500.
_THOUSANDS = re.compile(r"""^\s*\w+\s*[-+*/]?=[^\n(\[{'"#]*?(?<![\w.])(\d{1,3}(?:,\d{3})+)\b""", re.MULTILINE)
_AS_HELPERS = {"TODAY": "today", "NOW": "now", "RAND": "random", "RANDBETWEEN": "random"}
_SCOPES = (ast.Lambda, ast.FunctionDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_REFUSED: dict[type[ast.AST], str] = {
    **dict.fromkeys(
        (ast.Import, ast.ImportFrom),
        "Cells cannot import. math, random, re, json, statistics and dates are there already: remove "
        "this line.",
    ),
    **dict.fromkeys(
        (ast.ClassDef, ast.AsyncFunctionDef, ast.Await, ast.Yield, ast.YieldFrom, ast.With, ast.Global),
        "Cells cannot use class, async, yield, with or global. Use plain statements.",
    ),
}


@dataclass(frozen=True, eq=False, slots=True)
class Code:
    """`reads` are variable, table and helper names. `inserts` are those written as `$name`, by alias.

    With a `formula` or `steps`, those are run, and the statements only outline them. Each step's result is
    known to the later ones by the name beside it. The result of one that `is_rule` must be a yes or a no.
    `tables` and `calculator` are those of the formula's sheet.
    """

    source: str
    statements: tuple[ast.stmt, ...]
    reads: frozenset[str]
    writes: frozenset[str]
    inserts: tuple[str, ...]
    formula: "Formula | None" = None
    tables: "Mapping[str, Table] | None" = None
    steps: tuple[tuple[str, "Code"], ...] = ()
    is_rule: bool = False
    calculator: "Calculator | None" = None

    @property
    def expression(self) -> ast.expr | None:
        only = self.statements[0] if len(self.statements) == 1 else None
        return only.value if isinstance(only, ast.Expr) else None

    @property
    def uses(self) -> frozenset[str]:
        """`reads`, and what Python would read in place of a formula's clock and dice."""
        called = (name for formula in self.formulas for name in formula.functions)
        return self.reads | {_AS_HELPERS[name] for name in called if name in _AS_HELPERS}

    @property
    def formulas(self) -> "list[Formula]":
        return [code.formula for code in (self, *(step for _, step in self.steps)) if code.formula]


@dataclass(frozen=True, slots=True)
class Call:
    """`arguments` works out to (positional list, keyword dict). For `$v`, `variable` is "v"."""

    name: str
    arguments: Code
    positional: int
    keywords: tuple[str, ...]
    variable: str = ""

    @property
    def written(self) -> tuple[list[ast.expr], dict[str, ast.expr]]:
        both = self.arguments.expression
        assert isinstance(both, ast.Tuple)
        positional, by_name = both.elts
        assert isinstance(positional, ast.List) and isinstance(by_name, ast.Dict)
        return positional.elts, dict(zip(self.keywords, by_name.values, strict=True))


@dataclass(frozen=True, slots=True)
class Loop:
    variable: str
    items: Code


def is_variable_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def variable_of(alias: str) -> str:
    return alias.removeprefix(DOLLAR_PREFIX).removeprefix(TEXT_PREFIX)


class _InsertIntoText(ast.NodeTransformer):
    """Turns "Hi $name" into an f-string, so that the value is inserted after parsing and stays text."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, str) or not _DOLLAR_IN_TEXT.search(node.value):
            return node
        parts: list[ast.expr] = []
        position = 0
        for match in _DOLLAR_IN_TEXT.finditer(node.value):
            # An escaped dollar sign keeps its backslash, because it may be part of a regular expression.
            if match[2]:
                parts.append(ast.Constant(node.value[position : match.start()]))
                parts.append(ast.FormattedValue(ast.Name(TEXT_PREFIX + match[2], ast.Load()), -1, None))
                position = match.end()
            elif re.match(r"[^\W\d]", node.value[match.end() :]):
                parts.append(ast.Constant(node.value[position : match.start()] + "$"))
                position = match.end()
        return ast.JoinedStr([*parts, ast.Constant(node.value[position:])])

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        parts = [self.visit(part) for part in node.values]
        return ast.JoinedStr([p for part in parts for p in getattr(part, "values", [part])])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return node if isinstance(node.ctx, ast.Load) else ast.Name(variable_of(node.id), node.ctx)


def _names(nodes: Iterable[ast.AST]) -> tuple[set[str], set[str]]:
    """The names that are read from outside, and those that are set, leaving out inner scopes' own."""
    reads: set[str] = set()
    writes: set[str] = set()
    own: set[str] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            (reads if isinstance(node.ctx, ast.Load) else writes).add(node.id)
            if isinstance(node.ctx, ast.Del):
                raise CellFault(f"A variable cannot be deleted. Write: {node.id} = None", "not-allowed")
        elif isinstance(node, ast.Constant):
            if node.value is ...:
                raise CellFault("Three dots are not code. Fill in the rest, or put text in quotes.")
            weigh(node.value)
        elif isinstance(node, _SCOPES):
            inner_reads, inner_writes = _names(ast.iter_child_nodes(node))
            reads |= inner_reads - inner_writes
            if isinstance(node, ast.FunctionDef):
                own.add(node.name)
        else:
            _refuse_if_unfit(node)
            if isinstance(node, ast.arg):
                writes.add(node.arg)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                reads.add(node.target.id)
            elif isinstance(node, ast.ExceptHandler) and node.name:
                own.add(node.name)
            elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
                own |= _names(node.targets)[1]
            pending += ast.iter_child_nodes(node)
    return reads - own, writes - own


def _refuse_if_unfit(node: ast.AST) -> None:
    if reason := _REFUSED.get(type(node)):
        raise CellFault(reason, "not-allowed")
    if isinstance(node, ast.Set) and isinstance(inner := node.elts[0], ast.Set):
        raise CellFault(f"{{{{ }}}} is for text. In code, leave it out. Write: {ast.unparse(inner.elts[0])}")
    if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
        raise CellFault(f'Cells cannot use "{node.attr}", which is private to Python.', "not-allowed")


def _parse(source: str) -> list[ast.stmt]:
    python = to_python(textwrap.dedent(source) if "\n" in source else source.strip())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(python)
    except (RecursionError, MemoryError, ValueError) as error:
        raise SyntaxError("it is too deeply nested, or holds a control character") from error
    return _InsertIntoText().visit(tree).body if "$" in source else tree.body


def _parse_expression(source: str) -> list[ast.stmt]:
    statements = _parse(source)
    if len(statements) != 1 or not isinstance(statements[0], ast.Expr):
        raise SyntaxError("it must be one rule or calculation, not a statement")
    return statements


def _code(source: str, statements: list[ast.stmt]) -> Code:
    reads, writes = _names(statements)
    inserts = tuple(name for name in reads if variable_of(name) != name) if "$" in source else ()
    if inserts:
        reads = {variable_of(name) for name in reads}
    return Code(source, tuple(statements), frozenset(reads), frozenset(writes), inserts)


def _read(source: str, parse: Callable[[str], list[ast.stmt]]) -> Code:
    try:
        return _code(source, parse(source))
    except RecursionError:
        raise CellFault("This code is too deeply nested. Split it over several rows.") from None
    except SyntaxError as error:
        fixed: str | None = respell(source, is_rule=parse is _parse_expression)
        try:
            parse(fixed or "")
        except (SyntaxError, RecursionError):
            fixed = None
        raise syntax_fault(source, error, fixed) from None


def _refuse_jumps(nodes: Iterable[ast.AST], *, in_loop: bool = False) -> None:
    for node in nodes:
        if isinstance(node, ast.Return):
            raise CellFault('"return" belongs in the transitions cell. Move it there.')
        if isinstance(node, ast.Break | ast.Continue) and not in_loop:
            raise CellFault(
                f'"{ast.unparse(node)}" works only inside a loop in the same cell. To go to another row, '
                "name it in the transitions cell."
            )
        if not isinstance(node, ast.expr | ast.FunctionDef):
            is_loop = isinstance(node, ast.For | ast.While)
            _refuse_jumps(ast.iter_child_nodes(node), in_loop=in_loop or is_loop)


@lru_cache(maxsize=4096)
def parse_statements(source: str) -> Code:
    code = _read(source, _parse)
    _refuse_jumps(code.statements)
    if any(isinstance(getattr(each, "value", None), ast.Tuple) for each in code.statements) and (
        number := _THOUSANDS.search(source)
    ):
        raise CellFault(f"A number in code has no commas. Write: {number[1].replace(',', '')}")
    return code


@lru_cache(maxsize=4096)
def parse_expression(source: str) -> Code:
    return _read(source, _parse_expression)


def parse_call(source: str) -> Call:
    """Reads `price(3, nights=n)`. The name may have spaces, and the brackets may be left out."""
    source = source.strip()
    if dynamic := re.fullmatch(r"\$([^\W\d]\w*)", source):
        return Call("", parse_expression("[], {}"), 0, (), dynamic[1])
    name, bracket, rest = source.partition("(")
    call = parse_expression("f(" + (rest if bracket else ")")).expression
    if not (name.strip() and isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise CellFault("This must be one call and nothing else, such as: price(3). Calculate in a set row.")
    keywords = tuple(argument.arg or "" for argument in call.keywords)
    if "" in keywords or any(isinstance(argument, ast.Starred) for argument in call.args):
        raise CellFault("Arguments cannot be unpacked with * or **. List them one by one.")
    by_name = ast.Dict([ast.Constant(word) for word in keywords], [each.value for each in call.keywords])
    arguments = ast.Expr(ast.Tuple([ast.List(call.args, ast.Load()), by_name], ast.Load()))
    return Call(name.strip(), _code(source, [arguments]), len(call.args), keywords)
