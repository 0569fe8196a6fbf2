"""try, except, finally and raise, as on error cells and rules about the failure."""

import ast
import builtins
import copy
from collections.abc import Sequence

from autograms_sheet.compiler.flow import Cleanup
from autograms_sheet.compiler.for_loops import ForLoops
from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.compiler.syntax import assign, expression, found_in, load
from autograms_sheet.language.python.raised import RAISED

_ONLY_TEXT = (
    'Here "{0}" is the error\'s text: use str({0}), type({0}).__name__ or raise. For more, catch it in an '
    "ordinary function."
)


class _ErrorUses(ast.NodeTransformer):
    """An exception cannot be saved with a conversation, so `as e` holds its text.

    `raise e` becomes a bare raise, whose cause names the variable that keeps the failure.
    """

    def __init__(self, writer: "Failures", name: str) -> None:
        self._writer, self._name = writer, name
        self.type_name = self.kept_as = ""

    def _is_it(self, node: ast.AST | None) -> bool:
        return isinstance(node, ast.Name) and node.id == self._name

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.ExceptHandler(name=self._name):  # Another error, under the same name.
                return node
            case ast.Raise(exception) if self._is_it(exception):
                self.kept_as = self.kept_as or self._writer.temporary("caught")
                return ast.copy_location(ast.Raise(None, load(self.kept_as)), node)
            case ast.Raise(exception) if exception:
                node.cause = None
            case ast.Attribute(ast.Call(ast.Name("type"), [it]) | ast.Attribute(it, "__class__"), "__name__"):
                if self._is_it(it):
                    self.type_name = self.type_name or self._writer.temporary("error_type")
                    return load(self.type_name)
            case (
                ast.Attribute(it)
                | ast.Call(ast.Name("repr" | "type" | "isinstance"), [it, *_])
                | ast.FormattedValue(it, 114)
            ) if self._is_it(it):
                self._writer.refuse(it, _ONLY_TEXT.format(self._name))
        return self.generic_visit(node)


class Failures(ForLoops):
    # The variable that holds the failure being handled.
    _handling = ""

    def _class_names(self, node: ast.expr | None) -> list[str]:
        if node is None:
            return ["Exception"]
        if isinstance(node, ast.Tuple):
            return [name for each in node.elts for name in self._class_names(each)]
        value = self.outside_value(node)
        if value is None and isinstance(node, ast.Name):
            value = getattr(builtins, node.id, None)
        kinds = value if isinstance(value, tuple) else (value,)
        if all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in kinds):
            return [kind.__name__ for kind in kinds]
        if isinstance(node, ast.Attribute) and self.program.for_sheet:  # One of the sandbox's own.
            return [node.attr]
        self.refuse(node, "except must name exception classes, such as ValueError.")
        return ["Exception"]

    def _handle(self, body: Sequence[ast.stmt], *, then_raise: bool = False) -> None:
        outer = self._handling
        self._handling = self.store(load(RAISED), "caught").id if found_in(body, ast.Try) else RAISED
        self.block(body)
        if then_raise:
            self._pass_on(self._handling)
        self._handling = outer

    def _pass_on(self, failure: str) -> None:
        if failure != RAISED:
            self.run(assign(RAISED, load(failure)))
        if self.on_error:
            self.jump(self.on_error)
        else:
            row = self.run(ast.Raise(None, None))
            row.stands_alone, row.hint = True, "pass_error_on"
            self.leave(Exit())

    def raise_again(self, node: ast.Raise) -> None:
        if not self._handling:
            self.refuse(node, "raise alone belongs in an except block. Name the error to raise.")
        self._pass_on(node.cause.id if isinstance(node.cause, ast.Name) else self._handling or RAISED)

    def _handler(self, handler: ast.ExceptHandler, done: Row) -> None:
        self.lines = (handler.lineno, handler.lineno)
        names, caught, not_caught = self._class_names(handler.type), Row(), Row()
        rules = [expression(f"{name!r} in {RAISED}['types']") for name in dict.fromkeys(names)]
        if {"Exception", "BaseException"} & set(names):
            self.jump(caught)
        else:
            self.add(Row(hint=f"except_{names[0]}" if names else ""))
            self.leave(*(Exit(caught, rule=rule) for rule in rules), Exit(not_caught))
        self.add(caught)
        body = handler.body
        if handler.name:
            uses = _ErrorUses(self, handler.name)
            body = [each for each in map(uses.visit, copy.deepcopy(body)) if isinstance(each, ast.stmt)]
            self.run(assign(handler.name, expression(f"{RAISED}['text']")))
            if uses.kept_as:
                self.run(assign(uses.kept_as, load(RAISED)))
            if uses.type_name:
                self.run(assign(uses.type_name, expression(f"{RAISED}['types'][0]")))
        self._handle(body)
        self.jump(done)
        self.add(not_caught)

    def try_statement(self, node: ast.Try) -> None:
        outside, lines = self.on_error, self.lines
        catch, failed, done = Row(), Row(), Row()
        if node.finalbody:
            self.enclosing += (Cleanup(node.finalbody, outside),)
        self.on_error = catch if node.handlers else failed
        self.block(node.body)
        self.on_error = failed if node.finalbody else outside
        self.block(node.orelse)
        self.jump(done)
        self.add(catch)
        for handler in node.handlers:
            self._handler(handler, done)
        self.lines = lines
        self._pass_on(RAISED)
        self.on_error = outside
        if node.finalbody:
            self.enclosing = self.enclosing[:-1]
            self.add(failed)
            self._handle(node.finalbody, then_raise=True)
        self.add(done)
        self.block(node.finalbody)
