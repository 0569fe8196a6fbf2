"""Rewrites a cell's code to use the operators of `operators.py`."""

import ast
import builtins
import copy
import inspect
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python import operators
from autograms_sheet.language.python.code import Code, variable_of
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.language.values import tidy

# Among a code's `reads`, this says that it has been rewritten.
OPERATORS = "_operators_"
SIGNS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
SUMS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "power",
}  # fmt: skip
_IN_PLACE: dict[type, str] = {ast.Add: "add_to", ast.Sub: "sub_from"}
_FUNCTIONS = {"sum": "total", "round": "rounded"}
REPLIES = ("user_reply", "_last_user_reply")


def are_words(values: Iterable[object]) -> bool:
    """A password such as "OpenSesame" or "k9" is not one, and must be typed exactly."""
    return all(
        isinstance(text, str)
        and text in (text.lower(), text.upper(), text.title(), text.capitalize())
        and re.fullmatch(r"[^\d_]+", text)
        for text in values
    )


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(f"_{name}_", ast.Load()), list(arguments), [])


def _is_pure(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Call | ast.NamedExpr | ast.Compare) for part in ast.walk(node))


def _scales_a_span(node: ast.BinOp) -> bool:
    called = [getattr(side.func, "id", "") for side in (node.left, node.right) if isinstance(side, ast.Call)]
    return isinstance(node.op, ast.Mult) and "timedelta" in called


def _as_spelt(reply: ast.expr, words: ast.expr) -> ast.expr:
    """The user's own message is compared with words in any letter case."""
    listed = words.elts if isinstance(words, ast.List | ast.Tuple | ast.Set) else [words]
    match reply:
        case ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name), "strip")):
            if variable_of(name) in REPLIES and are_words(getattr(each, "value", None) for each in listed):
                return _call("spelt", reply, ast.Tuple(listed, ast.Load()))
    return reply


def _counters(code: Code) -> set[str]:
    """The names that only ever count through a range, in a loop or a comprehension."""
    nodes = list(ast.walk(ast.Module(list(code.statements), [])))
    counting = [
        node.target
        for node in nodes
        if isinstance(node, ast.For | ast.comprehension) and ast.unparse(node.iter).startswith("range(")
    ]
    stored = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    others = {node.id for node in stored if node not in counting} | {getattr(n, "arg", "") for n in nodes}
    return {node.id for node in stored} - others - (code.reads - code.writes)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, code: Code) -> None:
        self._own = code.writes | {
            getattr(node, "name", "") for statement in code.statements for node in ast.walk(statement)
        }
        # Variables that begin as empty text are there to have text added to them.
        self._texts: set[str] = set()
        self._counters = _counters(code)
        self._methods: set[int] = set()

    def _is_text(self, node: ast.expr) -> bool:
        """Whether the author has spelt out that it is text, or a list."""
        match node:
            case ast.Constant(str()) | ast.JoinedStr() | ast.Call(ast.Name("str" | "chr" | "format")):
                return True
            case ast.Subscript(slice=ast.Slice()) | ast.Call(ast.Attribute(attr="join" | "format" | "zfill")):
                return True
            case ast.BinOp(left, ast.Add() | ast.Mult(), right):
                return self._is_text(right) or self._is_text(left)
        return isinstance(node, ast.Name) and node.id in self._texts

    def _is_whole(self, node: ast.expr) -> bool:
        """Python's own operators are right for whole numbers, and several times as quick in the sandbox."""
        match node:
            case ast.Constant(int()) | ast.Call(ast.Name("len" | "int")):
                return True
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv() | ast.Mod(), right):
                return self._is_whole(right) and self._is_whole(left)
        return isinstance(node, ast.Name) and node.id in self._counters

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.value, ast.Constant) and node.value.value == "":
            self._texts |= {target.id for target in node.targets if isinstance(target, ast.Name)}
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) not in SUMS or self._is_text(node) or self._is_whole(node) or _scales_a_span(node):
            return node
        return _call(SUMS[type(node.op)], node.left, node.right)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        node.value = self.visit(node.value)
        is_text = self._is_text(ast.BinOp(node.target, node.op, node.value))
        if type(node.op) not in SUMS or is_text or not _is_pure(node.target):
            return node
        name = _IN_PLACE.get(type(node.op)) or SUMS[type(node.op)]
        old = copy.copy(node.target)
        old.ctx = ast.Load()
        return ast.copy_location(ast.Assign([node.target], _call(name, old, node.value)), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        is_repeatable = all(map(_is_pure, node.comparators[:-1]))
        self.generic_visit(node)
        if not is_repeatable or all(map(self._is_whole, (node.left, *node.comparators))):
            return node
        tests = [*map(self._test, [node.left, *node.comparators], node.ops, node.comparators)]
        return tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), tests)

    def _test(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> ast.expr:
        if isinstance(op, ast.Eq | ast.NotEq):
            left, right = _as_spelt(left, right), _as_spelt(right, left)
        if type(op) in SIGNS:
            return _call("compare", left, ast.Constant(SIGNS[type(op)]), right)
        if isinstance(op, ast.In | ast.NotIn):
            test = _call("within", left if isinstance(right, ast.Constant) else _as_spelt(left, right), right)
            return test if isinstance(op, ast.In) else ast.UnaryOp(ast.Not(), test)
        return ast.Compare(left, [op], [right])

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.value = self.visit(node.value)
        is_module = isinstance(node.value, ast.Name) and node.value.id in HELPERS
        if is_module or id(node) in self._methods or not isinstance(node.ctx, ast.Load):
            return node
        owner = ast.arguments([], [ast.arg("owner")], None, [], [], None, [])
        otherwise = ast.Lambda(owner, ast.Attribute(ast.Name("owner", ast.Load()), node.attr, ast.Load()))
        return _call("attribute", node.value, ast.Constant(node.attr), otherwise)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self._methods.add(id(node.func))
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("sum"), [ast.GeneratorExp(item)]) if self._is_whole(item):
                pass
            case ast.Call(ast.Name(name)) if name in _FUNCTIONS and name not in self._own:
                node.func = _call(_FUNCTIONS[name]).func
            case ast.Call(ast.Attribute(owner, "get"), [key, *rest], []) if not isinstance(key, ast.Constant):
                return _call("get", owner, key, *rest)
            case ast.Call(ast.Attribute(attr="startswith") as method, [words]):
                method.value = _as_spelt(method.value, words)
        return node


@lru_cache(maxsize=65536)
def with_sheet_values(code: Code) -> Code:
    if code.formula:
        return code
    try:
        tree = _Rewriter(code).visit(ast.Module(copy.deepcopy(list(code.statements)), []))
    except RecursionError:
        raise CellFault("This code is too deeply nested. Split it over several rows.") from None
    return replace(code, statements=tuple(tree.body), reads=code.reads | {OPERATORS})


@cache
def _definitions() -> dict[str, ast.FunctionDef]:
    source = inspect.getsource(operators) + inspect.getsource(tidy)
    return {each.name: each for each in ast.parse(source).body if isinstance(each, ast.FunctionDef)}


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def prelude(code: Code) -> str:
    """The operators that the code uses, for the sandbox. A scope hides them from the sheet's variables."""
    known = _definitions()
    used = sorted(_names_in(code.statements) & {f"_{name}_" for name in known})
    needed = [name[1:-1] for name in used]
    for name in needed:
        needed += sorted(_names_in([known[name]]) & known.keys() - {*needed})
    if not used:
        return ""
    body = [known[name] for name in needed]
    taken = ", ".join(f"{name}={name}" for name in sorted(_names_in(body) & vars(builtins).keys()))
    lines = [
        "import math",
        "from datetime import date, datetime, time, timedelta",
        "from decimal import ROUND_HALF_UP, Decimal",
        *"\n".join(map(ast.unparse, body)).splitlines(),
        f"return {', '.join(needed[: len(used)])},",
    ]
    return "\n    ".join([f"def {OPERATORS}({taken}):", *lines]) + f"\n{', '.join(used)}, = {OPERATORS}()"
