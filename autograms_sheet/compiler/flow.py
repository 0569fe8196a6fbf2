"""Statements: assignments, if, loops and the ways out of them."""

import ast
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autograms_sheet.compiler.calls import Calls
from autograms_sheet.compiler.cell_text import slug
from autograms_sheet.compiler.expressions import Jump
from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.compiler.syntax import (
    assign,
    bound_names,
    expression,
    found_in,
    has_rows,
    is_row_call,
    walk,
)

_ORDINARY = "Move it into an ordinary function, and call that here."
_AT_THE_TOP = "Move it to the top level of the file."
_UNSUPPORTED: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.Global, ast.Nonlocal), f"cannot use global or nonlocal. {_ORDINARY}"),
    **dict.fromkeys((ast.Import, ast.ImportFrom), f"cannot import. {_AT_THE_TOP}"),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), f"cannot define a function. {_AT_THE_TOP}"),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), "cannot use yield. Return a list."),
    ast.ClassDef: f"cannot define a class. {_AT_THE_TOP}",
    ast.Match: "cannot use match. Use if and elif.",
    ast.TryStar: "cannot use except*. Use except.",
}


@dataclass
class Loop:
    again: Row
    done: Row


@dataclass
class Cleanup:
    """A finally block, and where a failure in it leads."""

    body: Sequence[ast.stmt]
    on_error: Row | None


def _leaves(nodes: Iterable[ast.AST], *, in_loop: bool = False) -> bool:
    """Whether control can leave these statements by a way that one cell has not."""
    for node in nodes:
        match node:
            case ast.Return() | ast.Raise(exc=None) | Jump():
                return True
            case ast.Break() | ast.Continue() if not in_loop:
                return True
            case ast.For(body=body, orelse=orelse) | ast.While(body=body, orelse=orelse):
                if _leaves(body, in_loop=True) or _leaves(orelse, in_loop=in_loop):
                    return True
            case _ if _leaves(ast.iter_child_nodes(node), in_loop=in_loop):
                return True
    return False


def _is_endless(node: ast.AST) -> bool:
    is_while_true = isinstance(node, ast.While) and isinstance(node.test, ast.Constant)
    return is_while_true and not any(isinstance(inner, ast.Break | ast.Raise) for inner in ast.walk(node))


class Flow(Calls):
    enclosing: tuple[Loop | Cleanup, ...] = ()

    @abstractmethod
    def for_loop(self, node: ast.For) -> None: ...

    @abstractmethod
    def try_statement(self, node: ast.Try) -> None: ...

    @abstractmethod
    def raise_again(self, node: ast.Raise) -> None: ...

    def refuse_unsupported(self) -> None:
        for node in walk(self.function.body):
            if reason := _UNSUPPORTED.get(type(node)):
                self.refuse(node, f"A compiled function {reason}")
            elif isinstance(node, ast.With) and self.program.for_sheet:
                message = "A sheet cannot use with. Run the .py file itself."
                self.program.refuse(self.function.file, node.lineno, message, "not-for-a-sheet")
            elif isinstance(node, ast.Delete) and any(isinstance(each, ast.Name) for each in node.targets):
                self.refuse(node, "A variable cannot be deleted. Set it to None.")

    def block(self, body: Sequence[ast.stmt]) -> None:
        outer = self.lines
        for node in body:
            if line := getattr(node, "lineno", 0):
                is_whole = self._fits_a_cell(node) or not hasattr(node, "body")
                self.lines = (line, (node.end_lineno or line) if is_whole else line)
            self._statement(node)
        self.lines = outer

    def _fits_a_cell(self, node: ast.stmt) -> bool:
        if has_rows(node) or _leaves([node]) or _is_endless(node):
            return False
        if not hasattr(node, "body"):
            return not (isinstance(node, ast.Raise) or (self.is_watched and self.needs_rows(node)))
        asks_a_type = any(each.attr == "__name__" for each in found_in([node], ast.Attribute))
        return not (self.is_watched or asks_a_type)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                return
            case _ if type(node) in _UNSUPPORTED:
                return
            case _ if self._fits_a_cell(node):
                self.run(node)
            case ast.If(test, body, orelse):
                self.place_labels(test)
                arms, done = {Row(): body, Row(): orelse}, Row()
                self.branch(test, *arms)
                for arm, its_body in arms.items():
                    self.add(arm)
                    self.block(its_body)
                    self.jump(done)
                self.add(done)
            case ast.While(test, body, orelse):
                self.loop(test, body, orelse, f"while_{slug(ast.unparse(test), 3)}")
            case ast.With():
                self._with(node)
            case ast.For():
                self.for_loop(node)
            case ast.Try():
                self.try_statement(node)
            case ast.Break() | ast.Continue():
                loop = next(each for each in reversed(self.enclosing) if isinstance(each, Loop))
                self._clean_up(self.enclosing.index(loop))
                self.jump(loop.done if isinstance(node, ast.Break) else loop.again)
            case Jump(to=to):
                self.jump(to)
            case _:
                self.place_labels(node)
                self._simple(node)

    def _with(self, node: ast.With) -> None:
        """What it opens cannot be saved, so it must begin and end in one cell."""
        if has_rows(node) or _leaves([node]):
            self.refuse(node, f"A with block cannot hold a step, or be left by return or break. {_ORDINARY}")
        elif self.is_watched and len(found_in(node.body, ast.stmt)) > 1:
            # A cell that fails keeps none of its work, which the except might look at.
            self.refuse(node, f"Under a try, a with block can hold only one statement. {_ORDINARY}")
        else:
            self.run(node)

    def _simple(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Call() as value) if is_row_call(value):
                self.row_call(value, None)
            case ast.Expr(value):
                if not isinstance(rest := self.value(value, is_last=True), ast.Name | ast.Constant):
                    self.run(ast.Expr(rest))
            case ast.Assign([ast.Name(id=name)], ast.Call() as value) if is_row_call(value):
                result = self.row_call(value, name)
                if not (isinstance(result, ast.Name) and result.id == name):
                    self.run(assign(name, result))
            case ast.Assign(targets, value) if not any(map(self.needs_rows, targets)):
                is_last = all(isinstance(target, ast.Name) for target in targets)
                self.run(ast.Assign(targets, self.value(value, is_last=is_last), lineno=0))
            case ast.Assign(targets, value):
                kept = self.settle(self.value(value), bound_names(targets))
                for target in targets:
                    self.run(ast.Assign([self._target(target)], kept, lineno=0))
            case ast.AugAssign(ast.Name(id=name) as target, op, value) if name not in bound_names([value]):
                self.run(ast.AugAssign(target, op, self.value(value)))
            case ast.AugAssign(target, op, value):
                place = self._target(target)
                total = self.store(expression(ast.unparse(place)), "total")
                self.run(ast.AugAssign(ast.Name(total.id, ast.Store()), op, self.value(value)))
                self.run(ast.Assign([place], total, lineno=0))
            case ast.Return(value):
                self.return_value(self.value(value or ast.Constant(None)))
            case ast.Raise(None):
                self.raise_again(node)
            case ast.Raise(exception) if exception:
                self.run(ast.Raise(self.value(exception), None))
                self.leave(Exit())
            case ast.Delete(targets):
                for each in targets:
                    self.run(ast.Delete([self._target(each)]))

    def _target(self, target: ast.expr) -> ast.expr:
        match target:
            case ast.Subscript(owner, index, context):
                owner, index = (self.settle(each, set()) for each in self.values([owner, index]))
                return ast.Subscript(owner, index, context)
            case _ if has_rows(target):
                self.refuse(
                    target, "What is assigned to here has a call in it. Put its result in a variable first."
                )
                return ast.Name("_", ast.Store())
        return target

    def loop(
        self,
        test: ast.expr,
        body: Sequence[ast.stmt],
        orelse: Sequence[ast.stmt],
        hint: str,
        advance: Sequence[ast.stmt] = (),
    ) -> None:
        loop, inside, finished = Loop(Row(), Row()), Row(), Row()
        self.add(loop.again)
        self.place_labels(test)
        self.branch(test, inside, finished)
        self.rows[-1].hint = self.rows[-1].hint or hint
        self.add(inside)
        if advance:
            self.run(*advance)
        self.enclosing += (loop,)
        self.block(body)
        self.enclosing = self.enclosing[:-1]
        self.jump(loop.again)
        self.add(finished)
        self.block(orelse)
        self.add(loop.done)

    def _clean_up(self, depth: int) -> None:
        """Runs the finally blocks that lie between here and that depth, innermost first."""
        enclosing, on_error = self.enclosing, self.on_error
        for index in reversed(range(depth, len(enclosing))):
            if isinstance(cleanup := enclosing[index], Cleanup):
                self.enclosing, self.on_error = enclosing[:index], cleanup.on_error
                self.block(cleanup.body)
        self.enclosing, self.on_error = enclosing, on_error

    @property
    def _has_cleanup(self) -> bool:
        return any(isinstance(each, Cleanup) for each in self.enclosing)

    def check_may_jump(self, node: ast.AST) -> None:
        if self._has_cleanup:
            self.refuse(node, "A jump to an ADDRESS cannot start in a try that has a finally. Jump after it.")

    def return_value(self, value: ast.expr) -> None:
        if self._has_cleanup and not isinstance(value, ast.Constant):
            value = self.store(value, "result")
        self._clean_up(0)
        self.fork(Exit(result=None if self.is_root else self.in_own_cell(value)))
