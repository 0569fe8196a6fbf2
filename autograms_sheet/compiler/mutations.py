"""Reads from functions' code what they change, following each value back through aliases, calls and returns.

A variable is named by `key_of`. ".x" stands for every attribute x, and "x()" for what any def x returns.
"""

import ast
import builtins
import copy
import inspect
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

from autograms_sheet.compiler.program import first_line, first_line_of, place
from autograms_sheet.compiler.steps import SCOPE_ATTRIBUTE, STEPS
from autograms_sheet.compiler.syntax import CHANGING_METHODS, bound_names, found_in, load, names_in

ITEM, ANY_NAME, ANY_CLASS = "[]", "*", "<class>"
# What is given to, and by, a function that is called by way of a variable.
_ANY_ARGUMENT, _ANY_RESULT = "<argument>", "<result>"
_LONGEST_PATH = 6

MUTATING_METHODS = CHANGING_METHODS | {
    *("appendleft", "extendleft", "popleft", "rotate", "move_to_end", "subtract", "fill", "write", "put"),
    *("put_nowait", "difference_update", "intersection_update", "symmetric_difference_update"),
    *("__setitem__", "__delitem__", "__iadd__", "__ior__", "__next__"),
}
_CHANGE_THEIR_ARGUMENT = {
    *(
        "heappush",
        "heappop",
        "heapify",
        "heapreplace",
        "heappushpop",
        "insort",
        "insort_left",
        "insort_right",
    ),
    *("shuffle", "setitem", "delitem", "next"),
}
_SET_ANY_NAME = {"setattr", "delattr", "__setattr__", "vars"}
REFLECTION = {"globals", "eval", "exec", "modules", "import_module", "__import__", "__globals__"}
_GIVE_AN_ITEM = {"get", "setdefault", "pop", "popleft", "choice", "next", "min", "max"}
_GIVE_THE_ITEMS = {
    *(
        "list",
        "tuple",
        "set",
        "dict",
        "sorted",
        "reversed",
        "iter",
        "filter",
        "copy",
        "values",
        "sample",
        "choices",
    ),
}
_GIVE_PAIRS = {"zip", "enumerate", "items", "popitem"}
_ONLY_READ = {
    *(name for each in (builtins, str, list, dict, set, math, statistics) for name in dir(each)),
    *(
        *STEPS,
        *MUTATING_METHODS,
        *_GIVE_AN_ITEM,
        *_GIVE_THE_ITEMS,
        "silent_thought",
        "deepcopy",
        "dumps",
        "dump",
    ),
    *("get_close_matches", "extractOne", "Counter", "pprint", "pformat"),
} - {"map", "getattr"}
# What a client is given to send.
_SENT = {"headers", "params", "json", "data", "cookies", "tools"}

Steps = tuple[str, ...]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class How(Enum):
    SET = auto()  # the last step of the path is assigned or deleted; with no path, the variable is
    METHOD = auto()  # as by append
    LENT = auto()  # given to code that cannot be read here, which might change any part of it


class Mutation(NamedTuple):
    """`path` leads from a variable, by attributes and ITEMs, to what is changed."""

    path: Steps
    how: How


def key_of(function: FunctionType, name: str) -> str:
    code = function.__code__
    if name in (*code.co_cellvars, *code.co_freevars):
        return f"<closure>.{name}"
    return f"{id(code)}.{name}" if name in code.co_varnames else name


def self_key(class_name: str) -> str:
    return f"<self>.{class_name}"


@lru_cache(maxsize=16)
def _definitions(text: str) -> list[Definition]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, Definition)]


def _read(function: FunctionType) -> list[Definition]:
    """Copies, with each variable's key for its name. Several lambdas may share a line."""
    code = function.__code__
    try:
        nodes = _definitions("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return []
    own = (code.co_name, code.co_firstlineno)
    found = [
        copy.deepcopy(each) for each in nodes if (getattr(each, "name", "<lambda>"), first_line(each)) == own
    ]
    for name in found_in(found, ast.Name):
        name.id = key_of(function, name.id)
    return found


def _item_of(node: ast.expr) -> ast.expr:
    return ast.Subscript(node, ast.Constant(0))


def _items_of(node: ast.expr) -> ast.expr:
    return ast.Subscript(node, ast.Slice())


def _callee(node: ast.Call) -> str:
    return getattr(node.func, "id", "") or getattr(node.func, "attr", "")


def _arguments(node: ast.Call) -> list[ast.expr]:
    return [*node.args, *(each.value for each in node.keywords if each.arg not in _SENT)]


class Mutations:
    """`found` holds each variable's mutations, with a line for each.

    `made_once` are the globals that are set only if they have no value yet, and from no argument.
    `opaque` are the functions that may change anything in their module, each with the line that shows it.
    """

    def __init__(self, functions: Iterable[FunctionType]) -> None:
        self.found: defaultdict[str, dict[Mutation, str]] = defaultdict(dict)
        self.made_once: dict[str, set[str]] = {}
        self.opaque: dict[FunctionType, str] = {}
        self.assigned: list[tuple[FunctionType, str, ast.expr, str]] = []
        self._sources: defaultdict[str, list[ast.expr]] = defaultdict(list)
        self._pending: list[tuple[ast.expr, Mutation, str]] = []
        self._named: defaultdict[str, list[tuple[FunctionType, Definition]]] = defaultdict(list)
        for function in functions:
            code, nodes = function.__code__, _read(function)
            self._named[code.co_name] += [(function, node) for node in nodes]
            # The methods that a dataclass is given have no source, and change nothing that is shared.
            if not nodes and not code.co_name.startswith("__"):
                self.opaque[function] = first_line_of(function)
        read = [pair for pairs in self._named.values() for pair in pairs]
        self._called = {_callee(each) for each in found_in((node for _, node in read), ast.Call)} | {
            "__init__"
        }
        for function, definition in read:
            self._scan(function, definition)
        while self._pending:
            node, mutation, where = self._pending.pop(0)
            for key, each in self._origins(node, mutation):
                if each not in self.found[key]:
                    self.found[key][each] = where
                    is_rebinding = each == Mutation((), How.SET)
                    self._pending += (
                        [] if is_rebinding else [(source, each, where) for source in self._sources[key]]
                    )

    def _origins(self, node: ast.expr, mutation: Mutation) -> Iterator[tuple[str, Mutation]]:
        """What this mutation of the expression's value is, as a mutation of variables."""
        path, how = mutation
        if len(path) > _LONGEST_PATH:
            path, how = path[:2], How.LENT
        # A new list can be changed freely, but what is in it may be shared.
        reaches_items = len(path) > (how is How.SET) or how is How.LENT
        onward: list[tuple[ast.expr | None, Steps]] = []
        match node:
            case ast.Name(id=name):
                yield name, Mutation(path, how)
            case ast.Attribute(_, "__class__") | ast.Call(ast.Name("type"), [_]):
                yield ANY_CLASS, Mutation(path, how)
            case ast.Attribute(owner, "__dict__"):
                onward = [(owner, (ANY_NAME, *path[1:]))]
                how = How.SET if how is How.METHOD and not path else how
            case ast.Attribute(owner, attribute):
                yield f".{attribute}", Mutation(path, how)
                onward = [(owner, (attribute, *path))]
            case ast.Subscript(owner, ast.Slice()):
                onward = [(owner, path or (ITEM,))] if reaches_items else []
            case ast.Subscript(owner) | ast.Starred(owner):
                onward = [(owner, (ITEM, *path))]
            case ast.BinOp(left, _, right):
                onward = [(_items_of(left), path), (_items_of(right), path)]
            case ast.Dict(keys, values) if reaches_items:
                onward = [(v if k else _item_of(v), path[1:]) for k, v in zip(keys, values, strict=True)]
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) if reaches_items:
                onward = [(item, path[1:]) for item in items]
            case ast.ListComp(item) | ast.SetComp(item) | ast.GeneratorExp(item) | ast.DictComp(_, item):
                onward = [(item, path[1:])] if reaches_items else []
            case ast.BoolOp(_, values):
                onward = [(value, path) for value in values]
            case ast.IfExp(_, one, other):
                onward = [(one, path), (other, path)]
            case ast.NamedExpr(_, value) | ast.Await(value):
                onward = [(value, path)]
            case ast.Call():
                onward = [(each, path) for each in self._results(node)]
                if self._is_indirect(node):
                    yield _ANY_RESULT, Mutation(path, How.LENT if how is not How.SET else how)
        for inner, its_path in onward:
            yield from self._origins(inner, Mutation(its_path, how)) if inner else ()

    def _is_indirect(self, node: ast.Call) -> bool:
        name = _callee(node)
        return not (isinstance(node.func, ast.Attribute) or name in self._named or name in _ONLY_READ)

    def _results(self, node: ast.Call) -> Iterator[ast.expr]:
        name = _callee(node)
        operands = [*node.args, *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
        if name in self._named:
            yield load(f"{name}()")
        if name in _GIVE_AN_ITEM:
            yield from (*map(_item_of, operands), *node.args[1:])
        elif name in _GIVE_THE_ITEMS:
            yield from (*map(_items_of, operands), ast.List([each.value for each in node.keywords]))
        elif name in _GIVE_PAIRS:
            yield ast.List([ast.Tuple([*map(_item_of, operands)])])

    def _flow(self, target: ast.expr | None, value: ast.expr) -> None:
        match target:
            case ast.Name(id=name):
                self._sources[name].append(value)
            case ast.Attribute(_, attribute):
                self._sources[f".{attribute}"].append(value)
            case ast.Subscript(owner):
                self._flow(owner, ast.List([value]))
            case ast.Starred(inner):
                self._flow(inner, ast.List([value]))
            case ast.Tuple(items) | ast.List(items):
                is_paired = isinstance(value, ast.Tuple) and len(value.elts) == len(items)
                for index, item in enumerate(items):
                    self._flow(item, value.elts[index] if is_paired else _item_of(value))  # type: ignore[attr-defined]

    def _scan(self, function: FunctionType, definition: Definition) -> None:
        code, file = function.__code__, Path(function.__code__.co_filename).name
        result = load(f"{code.co_name}()")
        if getattr(definition, "decorator_list", []):  # It may be a property.
            self._flow(load(f".{code.co_name}"), result)
        owner = code.co_qualname.rpartition(".")[0].rpartition(".")[2]
        if (
            code.co_argcount
            and owner not in ("", "<locals>")
            and code.co_name not in ("__init__", "__post_init__")
        ):
            is_of_class = code.co_varnames[0] == "cls" or "classmethod" in names_in(
                getattr(definition, "decorator_list", [])
            )
            first = load(key_of(function, code.co_varnames[0]))
            self._flow(first, load(ANY_CLASS if is_of_class else self_key(owner)))
        if code.co_name not in self._called:
            for parameter in found_in([definition.args], ast.arg):
                self._flow(load(key_of(function, parameter.arg)), load(_ANY_ARGUMENT))
        outer = {
            key_of(function, name)
            for node in ast.walk(definition)
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }
        for node in ast.walk(definition):
            where = place(file, getattr(node, "lineno", definition.lineno))
            self._pending += [
                (changed, Mutation(path, how), where) for changed, path, how in self._changes(node, outer)
            ]
            match node:
                case ast.Name(id=name) | ast.Attribute(attr=name) if name in REFLECTION:
                    if isinstance(node, ast.Name) or name not in dir(builtins):
                        self.opaque.setdefault(function, where)
                case ast.Assign(targets, value):
                    for target in targets:
                        self._flow(target, value)
                    self.assigned += [(function, name, value, where) for name in names_in(targets) & outer]
                case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                    self._flow(target, value)
                case ast.AugAssign(target, _, value):
                    self._flow(target, _items_of(value))
                case ast.For(target, value) | ast.AsyncFor(target, value) | ast.comprehension(target, value):
                    self._flow(target, _item_of(value))
                case ast.withitem(value, ast.expr() as target):
                    self._flow(target, value)
                case ast.Return(ast.expr() as value) | ast.YieldFrom(value) | ast.Lambda(_, value):
                    self._flow(result, value)
                    self._flow(load(_ANY_RESULT), value)
                case ast.Yield(ast.expr() as value):
                    self._flow(result, ast.List([value]))
                case ast.alias(name, other):
                    self._flow(load(key_of(function, other or name)), load(f".{name.rpartition('.')[2]}"))
                case ast.Call():
                    self._pass_arguments(node)
        self._note_made_once(definition, outer)

    def _note_made_once(self, definition: Definition, outer: set[str]) -> None:
        for node in found_in([definition], ast.If):
            match node.test:
                case ast.Compare(ast.Name(id=name), [ast.Is()], [ast.Constant(None)]) | ast.UnaryOp(
                    ast.Not(), ast.Name(id=name)
                ) if name in outer & bound_names(node.body):
                    used = names_in(node.body) - {name}
                    if all("." not in each or each in bound_names(node.body) for each in used):
                        self.made_once[name] = used

    def _changes(self, node: ast.AST, outer: set[str]) -> Iterator[tuple[ast.expr, Steps, How]]:
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if name in outer:
                yield node, (), How.SET
            case ast.Attribute(owner, name, ast.Store() | ast.Del()):
                yield owner, (name,), How.SET
            case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                yield owner, (ITEM,), How.SET
            case ast.Attribute(owner, name) if name in MUTATING_METHODS:
                yield owner, (), How.METHOD
            case ast.AugAssign(target):
                yield target, (), How.METHOD
            case ast.Match(subject):
                yield subject, (), How.LENT
            case ast.Call(callee, arguments):
                name, receiver = _callee(node), getattr(callee, "value", callee)
                is_unbound = name in MUTATING_METHODS and getattr(receiver, "id", "") in (
                    "list",
                    "dict",
                    "set",
                )
                if arguments and (name in _CHANGE_THEIR_ARGUMENT or is_unbound):
                    yield arguments[0], (), How.METHOD
                elif name in _SET_ANY_NAME:
                    yield from ((each, (ANY_NAME,), How.SET) for each in (*arguments[:1], receiver))
                    yield from ((each, (), How.LENT) for each in arguments)
                elif any(each.arg == "inplace" for each in node.keywords):
                    yield receiver, (), How.METHOD
                elif name not in _ONLY_READ and not self._can_be_followed(node):
                    yield from ((each, (), How.LENT) for each in _arguments(node))

    def _can_be_followed(self, node: ast.Call) -> bool:
        callees = self._named.get(node.func.id, []) if isinstance(node.func, ast.Name) else []
        return bool(callees) and all(
            hasattr(function, SCOPE_ATTRIBUTE) or not getattr(definition, "decorator_list", [])
            for function, definition in callees
        )

    def _pass_arguments(self, node: ast.Call) -> None:
        name = _callee(node)
        for argument in (
            (*node.args, *(each.value for each in node.keywords)) if self._is_indirect(node) else ()
        ):
            self._flow(load(_ANY_ARGUMENT), argument)
        for key in (each.value for each in node.keywords if each.arg == "key"):
            for item in map(_item_of, node.args or [getattr(node.func, "value", node.func)]):
                for receiver in (_ANY_ARGUMENT, *bound_names(found_in([key], ast.arguments))):
                    self._flow(load(receiver), item)
        if name in MUTATING_METHODS and isinstance(node.func, ast.Attribute):
            for argument in _arguments(node):
                self._flow(
                    node.func.value,
                    _items_of(argument) if name in ("extend", "update") else ast.List([argument]),
                )
        for function, definition in self._named.get(name, []):
            given = definition.args
            positional = [each.arg for each in (*given.posonlyargs, *given.args)]
            parameters = [*positional, *(each.arg for each in given.kwonlyargs)]
            positional = positional[positional[:1] in (["self"], ["cls"]) :]
            rest = [each.arg for each in (given.vararg, given.kwarg) if each]
            is_unpacked = ast.Starred in map(type, node.args)
            pairs = [
                *(
                    (None if is_unpacked else [*positional[at:], ""][0], each)
                    for at, each in enumerate(node.args)
                ),
                *((each.arg, each.value if each.arg else _item_of(each.value)) for each in node.keywords),
            ]
            for parameter, value in pairs:
                for each in parameters if parameter is None else {parameter} & {*parameters}:
                    self._flow(load(key_of(function, each)), value)
                for each in rest if parameter not in parameters else ():
                    self._flow(load(key_of(function, each)), ast.List([value]))
