"""Takes the calls that need rows out of an expression, in Python's order and with its short circuits."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from autograms_sheet.compiler.cell_text import is_one_piece, spell_code
from autograms_sheet.compiler.rows import Exit, Row, RowWriter
from autograms_sheet.compiler.syntax import (
    STEP,
    Comprehension,
    assign,
    bound_names,
    call,
    called,
    expression,
    found_in,
    has_rows,
    has_walrus,
    is_changing_call,
    is_row_call,
    literal,
    load,
    names_in,
    replaced,
    statements,
)

UNKNOWN = object()
# A change to one of these puts another in its place.
_FIXED = (int, float, str, tuple)
_GATHERING = {
    ast.ListComp: ("[]", "total.append(item)"),
    ast.GeneratorExp: ("[]", "total.append(item)"),
    ast.SetComp: ("set()", "total.add(item)"),
    ast.DictComp: ("{}", "total.update(item)"),
}


def _changes_something(node: ast.AST) -> bool:
    """Lambdas and comprehensions are left whole."""
    inner = () if isinstance(node, ast.Lambda | Comprehension) else ast.iter_child_nodes(node)
    return is_changing_call(node) or any(map(_changes_something, inner))


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    """What is worked out before the node itself, in order."""
    match node:
        case ast.Dict(keys, values):
            yield from (part for pair in zip(keys, values, strict=True) for part in pair if part)
        case ast.Call(ast.Attribute(function) | function, arguments, keywords):
            yield from (function, *arguments, *(keyword.value for keyword in keywords))
        case _:
            yield from (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))


def _with_unpacked_copied(node: ast.expr) -> ast.expr:
    """`**options` is read at once, before a later argument can change it."""
    unpacked = []
    match node:
        case ast.Dict(keys, values):
            unpacked = [value for key, value in zip(keys, values[:-1], strict=False) if key is None]
        case ast.Call(keywords=keywords):
            unpacked = [each.value for each in keywords[:-1] if each.arg is None]
    names = [each for each in unpacked if isinstance(each, ast.Name)]
    return replaced(node, {id(name): ast.Dict([None], [name]) for name in names}) if names else node


class Expressions(RowWriter, ABC):
    @abstractmethod
    def block(self, body: Sequence[ast.stmt]) -> None: ...

    @abstractmethod
    def row_call(self, node: ast.Call, save_as: str | None) -> ast.expr:
        """Adds the rows of a step or a compiled function. Gives its result, unless `save_as` is None."""

    @abstractmethod
    def ask_yes_or_no(self, node: ast.Call, yes: Row, no: Row) -> None: ...

    def needs_rows(self, node: ast.AST) -> bool:
        """A sandboxed cell that fails changes nothing, so an except would miss its `xs.pop()`."""
        is_at_risk = self.is_watched and self.program.for_sheet and _changes_something(node)
        return has_rows(node) or has_walrus(node) or is_at_risk

    def known(self, node: ast.expr) -> Any:
        """The value, if it is written out or is one of the file's constants; else UNKNOWN."""
        try:
            constants = {
                id(name): literal(outside.look_up())
                for name in found_in([node], ast.Name)
                if (outside := self.program.outside.get(name.id)) and not outside.is_changing
            }
            return ast.literal_eval(replaced(node, constants))
        except (ValueError, TypeError, RecursionError):
            return UNKNOWN

    def outside_value(self, node: ast.expr) -> object:
        match node:
            case ast.Name(id=name) if name in self.program.outside:
                return self.program.outside[name].look_up()
            case ast.Attribute(owner, attribute):
                return getattr(self.outside_value(owner), attribute, None)
        return None

    def _changes(self, node: ast.expr) -> bool:
        return any(
            self.program.outside[name].is_changing for name in names_in([node]) & self.program.outside.keys()
        )

    def _is_settled(self, node: ast.expr, rebound: set[str]) -> bool:
        """Whether working it out later gives the same. A function cannot rebind its caller's variables."""
        match node:
            case ast.Name() | ast.Attribute() if self._changes(node) and isinstance(
                self.outside_value(node), _FIXED
            ):
                return False
            case ast.Name(id=name):
                return name in self.program.outside or name not in rebound
            case ast.Attribute(owner):
                return names_in([owner]) <= self.program.reserved and self._is_settled(owner, rebound)
        return isinstance(node, ast.Constant | ast.Lambda)

    def settle(self, node: ast.expr, rebound: set[str]) -> ast.expr:
        """Works it out now."""
        match node:
            case _ if self._is_settled(node, rebound):
                return node
            case ast.Starred(items):
                return ast.Starred(self.store(call("list", items), "items"), ast.Load())
            case ast.FormattedValue():
                return ast.FormattedValue(self.store(ast.JoinedStr([node]), "text"), -1, None)
            case ast.Slice(lower, upper, step):
                return ast.Slice(*(part and self.settle(part, rebound) for part in (lower, upper, step)))
            case ast.GeneratorExp():
                return self.store(call("list", node), "items")
        return self.store(node)

    def values(self, nodes: Sequence[ast.expr]) -> list[ast.expr]:
        """The same values, with no call left in them that needs a row."""
        last = max((index for index, node in enumerate(nodes) if self.needs_rows(node)), default=-1)
        return [
            self.settle(self.value(node), bound_names(nodes[index + 1 :]))
            if index < last
            else self.value(node)
            for index, node in enumerate(nodes)
        ]

    def value(self, node: ast.expr, *, is_last: bool = False) -> ast.expr:
        """`is_last` says that nothing that could fail follows it in its cell."""
        if not self.needs_rows(node):
            return node
        match node:
            case ast.Call() if is_row_call(node):
                return self.row_call(node, "")
            case ast.NamedExpr(target, value):
                self.block([ast.Assign([target], value, lineno=0)])
                return load(target.id)
            case ast.BoolOp() | ast.IfExp():
                return self._choice(node)
            case ast.Compare(ops=[_, _, *_]):
                return self.value(self._unchained(node))
            case ast.Call(ast.Name("any" | "all" as which), [ast.GeneratorExp() as items], []):
                return self._any_or_all(items, stops_at=which == "any")
            case ast.Call(ast.Name("next"), [ast.GeneratorExp(), *_]):
                self.refuse(node, "next() cannot go through calls of compiled functions. Use for and break.")
                return ast.Constant(None)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._gathered(node)
            case ast.Lambda():
                self.refuse(node, "A lambda cannot call a step or a compiled function. Use a for loop.")
                return ast.Constant(None)
        node = _with_unpacked_copied(node)
        operands = list(_operands(node))
        rest = replaced(node, dict(zip(map(id, operands), self.values(operands), strict=True)))
        return self.store(rest) if is_changing_call(rest) and not is_last and self.needs_rows(rest) else rest

    def _choice(self, node: ast.BoolOp | ast.IfExp) -> ast.expr:
        result = self.temporary("value")
        if isinstance(node, ast.IfExp):
            self.block([ast.If(node.test, [assign(result, node.body)], [assign(result, node.orelse)])])
            return load(result)
        # The last operand is worked out only if those before it, each kept as the result, leave it open.
        kept: list[ast.expr] = [
            ast.NamedExpr(ast.Name(result, ast.Store()), each) for each in node.values[:-1]
        ]
        last, done = Row(), Row()
        self.branch(
            ast.BoolOp(node.op, kept), *((last, done) if isinstance(node.op, ast.And) else (done, last))
        )
        self.add(last)
        self.block([assign(result, node.values[-1])])
        self.add(done)
        return load(result)

    def _unchained(self, node: ast.Compare) -> ast.expr:
        """`a < b < c` as `a < (x := b) and x < c`."""
        left, pairs = node.left, list[ast.expr]()
        for op, right in zip(node.ops[:-1], node.comparators, strict=False):
            middle = self.temporary("middle")
            pairs.append(ast.Compare(left, [op], [ast.NamedExpr(ast.Name(middle, ast.Store()), right)]))
            left = load(middle)
        return ast.BoolOp(ast.And(), [*pairs, ast.Compare(left, node.ops[-1:], node.comparators[-1:])])

    def _loop_over(self, node: Comprehension, body: list[ast.stmt]) -> None:
        for generator in reversed(node.generators):
            for test in reversed(generator.ifs):
                body = [ast.If(test, body, [])]
            body = [ast.For(generator.target, generator.iter, body, [], lineno=0)]
        self.block(body)

    def _gathered(self, node: Comprehension) -> ast.expr:
        empty, adding = _GATHERING[type(node)]
        total = self.store(expression(empty), "gathered")
        item = ast.Dict([node.key], [node.value]) if isinstance(node, ast.DictComp) else node.elt
        self._loop_over(node, statements(adding, total=total, item=item))
        return total

    def _any_or_all(self, items: ast.GeneratorExp, *, stops_at: bool) -> ast.expr:
        found, done = self.temporary("found"), Row()
        self.run(assign(found, ast.Constant(not stops_at)))
        test = items.elt if stops_at else ast.UnaryOp(ast.Not(), items.elt)
        self._loop_over(items, [ast.If(test, [assign(found, ast.Constant(stops_at)), Jump(done)], [])])
        self.add(done)
        return load(found)

    def needs_python_row(self, node: ast.expr) -> bool:
        """Only there can a sheet define a helper, and only there is a helper's result checked."""
        return any(
            self.known(load(name)) is UNKNOWN for name in names_in([node]) & self.program.outside.keys()
        )

    def in_own_cell(self, node: ast.expr, *, is_rule: bool = False) -> ast.expr:
        """Fit for a conditions or transitions cell. What is not goes into a python row first."""
        needs_row = self.needs_python_row(node) and (self.program.for_sheet or not is_rule)
        if needs_row or not is_one_piece(spell_code(node)):
            return self.store(call("bool", node), "holds") if is_rule else self.store(node)
        return node

    def branch(self, test: ast.expr, yes: Row, no: Row) -> None:
        match test:
            case ast.Constant(value):
                self.jump(yes if value else no)
            case ast.UnaryOp(ast.Not(), operand) if self.needs_rows(operand):
                self.branch(operand, no, yes)
            case ast.BoolOp(op, operands) if self.needs_rows(test):
                for operand in operands[:-1]:
                    go_on = Row()
                    self.branch(operand, *((go_on, no) if isinstance(op, ast.And) else (yes, go_on)))
                    self.add(go_on)
                self.branch(operands[-1], yes, no)
            case ast.Call() if called(test, STEP) == "yes_or_no":
                self.ask_yes_or_no(test, yes, no)
            case _:
                rule = self.in_own_cell(self.value(test), is_rule=True)
                self.fork(Exit(yes, rule=rule), Exit(no))


class Jump(ast.stmt):
    """A statement of the compiler's own, which goes to a row."""

    def __init__(self, to: Row) -> None:
        self.to = to
