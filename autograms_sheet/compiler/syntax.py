"""Small questions about syntax trees, and short ways to build them."""

import ast
import copy
import math
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any, TypeVar

N = TypeVar("N", bound=ast.AST)

# A call that becomes a row has its function's name prefixed, with a mark that no Python name can have.
STEP = "@"
FUNCTION = "*"

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
CHANGING_METHODS = frozenset(
    "add append clear discard extend insert pop popitem remove reverse setdefault sort update".split()  # noqa: SIM905
)


def called(node: ast.AST, mark: str) -> str:
    """The name of the step or the compiled function that `node` calls, if it calls one."""
    match node:
        case ast.Call(ast.Name(id=name)) if name.startswith(mark):
            return name[1:]
    return ""


def is_row_call(node: ast.AST) -> bool:
    return bool(called(node, STEP) or called(node, FUNCTION))


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))


def found_in(nodes: Iterable[ast.AST], kind: type[N]) -> list[N]:
    return [node for node in walk(nodes) if isinstance(node, kind)]


def calls_in(nodes: Iterable[ast.AST], mark: str) -> set[str]:
    return {name for node in walk(nodes) if (name := called(node, mark))}


def has_rows(*nodes: ast.AST) -> bool:
    """Whether there is a call in here that needs a row of its own."""
    return any(map(is_row_call, walk(nodes)))


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in found_in(nodes, ast.Name)}


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that these statements make local to their function."""
    names: set[str] = set()
    for node in nodes:
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
                names.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AsyncFunctionDef(name=name):
                names.add(name)
            case ast.alias():
                names.add((node.asname or node.name).partition(".")[0])
            case ast.comprehension():
                names |= bound_names([node.iter, *node.ifs])
            case ast.Lambda():
                pass
            case _:
                names |= {node.name} if isinstance(node, ast.ExceptHandler) and node.name else set()
                names |= bound_names(ast.iter_child_nodes(node))
    return names


def is_changing_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in CHANGING_METHODS


def has_walrus(node: ast.AST) -> bool:
    return not isinstance(node, ast.Lambda) and bool(found_in([node], ast.NamedExpr))


def changed_in_place(nodes: Iterable[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in walk(nodes):
        match node:
            case (
                ast.Call(ast.Attribute(owner))
                | ast.Subscript(owner, ctx=ast.Store() | ast.Del())
                | ast.AugAssign(owner)
            ) if is_changing_call(node) or not isinstance(node, ast.Call):
                while isinstance(owner, ast.Subscript):
                    owner = owner.value
                names |= {owner.id} if isinstance(owner, ast.Name) else set()
    return names


def replaced(node: ast.expr, replacements: dict[int, ast.expr]) -> ast.expr:
    """A copy, with other nodes in place of those that have these ids."""
    return copy.deepcopy(node, dict(replacements))


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(load(name), list(arguments), [])


def statements(template: str, **parts: ast.expr | str) -> list[ast.stmt]:
    """Parses the template, with each of its names in `parts` replaced by another name or an expression."""

    class Fill(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            part = parts.get(node.id, node)
            return ast.Name(part, node.ctx) if isinstance(part, str) else part

    tree = ast.parse(template)
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr):
            node.lineno, node.end_lineno = 0, 0
    return list(Fill().visit(tree).body)


def expression(template: str, **parts: ast.expr | str) -> ast.expr:
    (only,) = statements(template, **parts)
    assert isinstance(only, ast.Expr)
    return only.value


def literal(value: Any) -> ast.expr:
    """Code that makes the value. Raises ValueError unless it is plain data."""
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return call("float", ast.Constant(str(value)))
    if kind in (type(None), bool, int, float, str, bytes):
        return expression(repr(value))
    if kind in (date, timedelta) or (kind in (datetime, time) and not value.tzinfo):
        return expression(repr(value).removeprefix("datetime."))
    if kind is dict:
        return ast.Dict([literal(key) for key in value], [literal(item) for item in value.values()])
    if kind in (list, tuple):
        return (ast.List if kind is list else ast.Tuple)([literal(item) for item in value], ast.Load())
    if kind in (set, frozenset):
        return call(kind.__name__, literal(sorted(value, key=repr)))
    raise ValueError(f"{kind.__name__} is not plain data")
