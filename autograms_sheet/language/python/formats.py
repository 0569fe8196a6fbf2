"""Gives the numbers that come back from the sandbox their formats again, since it knows only bare ones.

The code is read, not run, to find which of the values that it was given each result can have come from. So
`min(r["price"] for r in Rooms)` is a price as its cell shows it, and a count that equals one is not.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

from autograms_sheet.language.data import FORMATTED, SCALARS
from autograms_sheet.language.python import operators
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.values import MOMENT_TYPES, WITH_TEXT, Money, Shown, tidy
from autograms_sheet.problems import fold

_LISTS = (list, tuple, set, frozenset)
_SUMS = {
    f"_{name}_": getattr(operators, name)
    for name in ("add", "add_to", "sub", "sub_from", "mul", "div", "mod")
}
_REORDERS = {"list", "tuple", "set", "sorted", "reversed", "filter", "dict", "copy", "sample"}
_PICKS = {"min", "max", "next", "vote", "choice", "pop", "get", "median", "mode"}
_TOTALS = {"_total_", "mean", "fmean", "fsum"}
# It equals no number, so it stands for one that the code works out.
_ANY = float("nan")


class _Source:
    """The values that something may be. They may hold other sources."""

    def __init__(self, *options: Any) -> None:
        self.options: list[Any] = list(options)
        if _Source in map(type, options):
            self.options = [
                one for each in options for one in (each.options if type(each) is _Source else [each])
            ]
        self._parts: dict[Any, _Source] = {}

    def part(self, key: Any) -> "_Source":
        if key not in self._parts:
            found = [each[key] for each in self.options if isinstance(each, dict) and key in each]
            self._parts[key] = _Source(*found) if found else self.items
        return self._parts[key]

    def column(self, name: str) -> "_Source":
        """`row.price`, or `Rooms.price`."""
        if any(isinstance(each, _LISTS) for each in self.options):
            return _Source([self.items.column(name)])
        headers = {key for each in self.options[:1] if isinstance(each, dict) for key in each}
        return self.part(next((key for key in headers if fold(str(key)) == fold(name)), name))

    @cached_property
    def items(self) -> "_Source":
        return _Source(*_contents(self.options))

    @cached_property
    def numbers(self) -> dict[float, Any]:
        found: dict[float, Any] = {}
        for each in self.options:
            if isinstance(each, int | float) and isinstance(found.get(each, each), Shown | type(each)):
                found[each] = each
        return found

    @cached_property
    def moments(self) -> dict[Any, Any]:
        return {each: each for each in self.options if type(each) in MOMENT_TYPES}

    @cached_property
    def sample(self) -> float:
        """An amount, if all its numbers are amounts in one currency."""
        currencies = {getattr(each, "currency", None) for each in self.numbers.values()}
        currency = currencies.pop() if len(currencies) == 1 else None
        return 1 if currency is None else Money(1, currency)

    def worked_out(self, sample: float | None = None) -> "_Source":
        sample = self.sample if sample is None else sample
        return _Source(Money(_ANY, sample.currency) if isinstance(sample, Money) else _ANY)


def _contents(values: Iterable[Any]) -> Iterator[Any]:
    return chain.from_iterable(
        each.values() if isinstance(each, dict) else each
        for each in values
        if isinstance(each, (dict, *_LISTS))
    )


class _Tracer(ast.NodeVisitor):
    """`added` has what was put into each list or dictionary that the code was given, by its id."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.names = {name: _Source(value) for name, value in given.items()}
        self.added: dict[int, list[Any]] = {}
        self.last = _Source()

    def visit_Expr(self, node: ast.Expr) -> None:
        self.last = self._of(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.last = self._of(node.value)
        for target in node.targets:
            self._bind(target, self.last)

    def visit_For(self, node: ast.For) -> None:
        self._bind(node.target, self._of(node.iter).items)
        self.generic_visit(node)

    def visit_If(self, node: ast.If) -> None:
        before = dict(self.names)
        for statement in node.body:
            self.visit(statement)
        taken, self.names = self.names, before
        for statement in node.orelse:
            self.visit(statement)
        for name, source in taken.items():
            if source is not (other := self.names.get(name, _Source())):
                # A total that starts at 0 is an amount as soon as one is added.
                self.names[name] = source if other.options == [0] else _Source(source, other)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        """Its variables are its own."""

    def _bind(self, target: ast.expr, source: _Source) -> None:
        match target:
            case ast.Name(name):
                self.names[name] = source
            case ast.Tuple(parts) | ast.List(parts):
                rows = [each for each in source.options if isinstance(each, tuple | list)]
                for at, part in enumerate(parts):
                    self._bind(part, _Source(*(row[at] for row in rows if len(row) == len(parts))))
            case ast.Subscript(owner, key):
                self._put(owner, {getattr(key, "value", None): source})

    def _put(self, owner: ast.expr, more: Any) -> None:
        source = self._of(owner)
        if len(source.options) == 1:
            self.added.setdefault(id(source.options[0]), []).append(more)
        if isinstance(owner, ast.Name):
            self.names[owner.id] = _Source(source, more)

    def _of(self, node: ast.expr | None) -> _Source:
        match node:
            case ast.Name(name):
                return self.names.get(name) or _Source(_ANY)
            case ast.Constant():
                return _Source()
            case ast.Subscript(owner, ast.Slice()) | ast.Starred(owner):
                return self._of(owner)
            case ast.Subscript(owner, key) | ast.Call(ast.Attribute(owner, "get"), [key, *_]):
                return self._of(owner).part(key.value if isinstance(key, ast.Constant) else None)
            case ast.Call(ast.Name("_attribute_"), [owner, ast.Constant(str(name)), _]):
                return self._of(owner).column(name)
            case ast.Call(ast.Name("map"), [ast.Lambda(ast.arguments(args=[item]), body), items]):
                loop = ast.comprehension(ast.Name(item.arg), items, [], 0)
                return self._of(ast.ListComp(body, [loop]))
            case ast.Call(ast.Name("_get_"), [owner, *_]):
                return self._of(owner).items
            case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
                return _Source(tuple(map(self._of, parts)))
            case ast.Dict(keys, parts):
                cells = zip(keys, map(self._of, parts), strict=True)
                return _Source(*({getattr(key, "value", None): part} if key else part for key, part in cells))
            case ast.IfExp(_, one, other):
                return _Source(self._of(one), self._of(other))
            case ast.BoolOp(_, parts):
                return _Source(*map(self._of, parts))
            case ast.UnaryOp(_, operand) | ast.Call(ast.Name("abs" | "_rounded_"), [operand, *_]):
                return self._of(operand).worked_out()
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                outer = dict(self.names)
                for each in node.generators:
                    self._bind(each.target, self._of(each.iter).items)
                made = (
                    {None: self._of(node.value)} if isinstance(node, ast.DictComp) else [self._of(node.elt)]
                )
                self.names = outer
                return _Source(made)
            case ast.Call(ast.Attribute(owner, "append" | "add" | "insert" | "extend" as name), [*_, item]):
                self._put(owner, self._of(item) if name == "extend" else [self._of(item)])
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name) as function, arguments):
                given = (
                    [getattr(function, "value", None)] if name in ("pop", "copy", "values", "items") else []
                )
                return self._result_of(name, [self._of(each) for each in given or arguments])
        return _Source(_ANY)

    def _result_of(self, name: str, given: list[_Source]) -> _Source:
        if name in _SUMS:
            lists = [each for source in given for each in source.options if isinstance(each, _LISTS)]
            if lists:
                self.added.setdefault(id(lists[0]), []).extend(lists[1:])
                return _Source(*lists)
            left, right = (source.sample for source in given)
            return given[0].worked_out(_SUMS[name](left, right))
        if name in ("min", "max") and len(given) > 1:
            return _Source(*given)
        if not given:
            return _Source(_ANY)
        if name in _REORDERS:
            return given[-1 if name == "filter" else 0]
        if name == "values":
            return _Source([given[0].items])
        if name in ("items", "enumerate", "zip"):
            return _Source([(*[_Source(_ANY)] * (name != "zip"), *(each.items for each in given))])
        return given[0].items if name in _PICKS else given[0].items.worked_out(None if name in _TOTALS else 1)


def _restore(value: Any, source: _Source, seen: set[int]) -> Any:
    """Lists and dictionaries are changed in place."""
    if type(value) in (int, float):
        if isinstance(cell := source.numbers.get(value), Shown):
            return cell
        return Money(value, source.sample.currency) if isinstance(source.sample, Money) else tidy(value)
    if type(value) in WITH_TEXT:
        return source.moments.get(value, value)
    if not isinstance(value, (dict, *_LISTS)) or id(value) in seen:
        return value
    if isinstance(value, dict):
        seen.add(id(value))
        value.update({key: _restore(item, source.part(key), seen) for key, item in value.items()})
        return value
    only = source.options[0] if len(source.options) == 1 else None
    is_in_order = (type(only) is tuple and len(only) == len(value)) or (
        isinstance(only, list) and only == value
    )
    sources = map(_Source, only or ()) if is_in_order and not isinstance(value, set) else None
    items = [_restore(item, next(sources) if sources else source.items, seen) for item in value]
    if not isinstance(value, list):
        return value if isinstance(value, set | frozenset) else tuple(items)
    seen.add(id(value))
    value[:] = items
    return value


def _has_formats(values: Iterable[Any]) -> bool:
    holders: list[Any] = [list(values)]
    while holders and FORMATTED.isdisjoint(map(type, _contents(holders))):
        holders = [*{id(each): each for each in _contents(holders) if type(each) not in SCALARS}.values()]
    return bool(holders)


def restore_formats(
    code: Code,
    given: Mapping[str, Any],
    outcome: tuple[Any, dict[str, Any]],
    twins: Iterable[tuple[Any, Any]],
) -> tuple[Any, dict[str, Any]]:
    """`twins` pairs each list or dictionary of the variables with the sandbox's copy, which comes first."""
    tracer, seen = _Tracer(given), set[int]()
    if _has_formats(given.values()):
        for statement in code.statements:
            tracer.visit(statement)
    for twin, original in twins:
        _restore(twin, _Source(original, *tracer.added.get(id(original), ())), seen)
    value, assigned = outcome
    assigned = {
        name: _restore(each, tracer.names.get(name, _Source()), seen) for name, each in assigned.items()
    }
    return _restore(value, tracer.last, seen), assigned
