"""Finds what each name in a function means, starting from the root and following its calls."""

import ast
import builtins
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from autograms_sheet.compiler.program import (
    Function,
    Outside,
    Program,
    Source,
    first_line_of,
    read_source,
)
from autograms_sheet.compiler.sandbox_names import sandbox_spelling
from autograms_sheet.compiler.scopes import codes_in, defaults_of
from autograms_sheet.compiler.shared_state import SharedState
from autograms_sheet.compiler.steps import NODE_ATTRIBUTE, SCOPE_ATTRIBUTE, STEPS
from autograms_sheet.compiler.syntax import (
    FUNCTION,
    STEP,
    Comprehension,
    bound_names,
    call,
    calls_in,
    expression,
    found_in,
    has_rows,
    has_walrus,
    literal,
    load,
    names_in,
)
from autograms_sheet.language.python.helpers import BUILTINS
from autograms_sheet.problems import did_you_mean, fold
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.util.reach import reachable

NO_OTHER_DECORATOR = "can have no decorator but @autograms_function()."
_FLEETING = (
    "{} comes from the environment, the clock or chance, and a sheet would hold its present value for good. "
    "Work it out inside the function. A secret belongs to a tool."
)
_MISSING = object()


def _is_step(value: Any) -> bool:
    return isinstance(value, FunctionType) and STEPS.get(value.__name__) is value


def _functions_used(function: FunctionType) -> Iterator[FunctionType]:
    """The steps that it names, and the functions of its own file."""
    for other in (function.__globals__.get(name) for code in codes_in(function) for name in code.co_names):
        if isinstance(other, FunctionType) and (_is_step(other) or other.__globals__ is function.__globals__):
            yield other


def _talks(value: Any) -> bool:
    """A step, or a function that could not run unless it were compiled."""
    return isinstance(value, FunctionType) and any(map(_is_step, reachable([value], _functions_used)))


def _becomes_rows(value: Any) -> bool:
    return (isinstance(value, FunctionType) and hasattr(value, SCOPE_ATTRIBUTE)) or _talks(value)


def _labelled(node: ast.Call, function: Callable[..., Any]) -> ast.expr:
    """A call of an ordinary function, behind a place to jump to."""
    address = next((each for each in node.keywords if each.arg == "ADDRESS"), None)
    if address is None:
        return node
    if "ADDRESS" not in inspect.signature(function).parameters:
        node.keywords.remove(address)
    place = ast.copy_location(call(STEP + "location", address.value), node)
    return ast.copy_location(expression("(place, it)[1]", place=place, it=node), node)


class _Resolver(ast.NodeTransformer):
    """Rewrites one function's tree, so that a name means the same in every row of the agent."""

    def __init__(self, reader: "Reader", function: FunctionType, source: Source) -> None:
        self._reader, self._program = reader, reader.program
        self._function, self._source = function, source
        self._locals = bound_names([source.definition.args, *source.definition.body])
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self._inner: dict[str, str] = {}
        self.local_uses: list[ast.Name | ast.ExceptHandler] = []

    def _refuse(self, node: ast.expr, message: str) -> None:
        self._program.refuse(self._source.file, node.lineno, message)

    def _lookup(self, name: str) -> Callable[[], Any]:
        function, cells = self._function, self._cells

        def look_up() -> Any:
            if name in cells:
                with suppress(ValueError):
                    return cells[name].cell_contents
            return function.__globals__.get(name, getattr(builtins, name, _MISSING))

        return look_up

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name) if name not in self._locals and name not in self._inner:
                return self._lookup(name)()
            case ast.Attribute(owner, attribute) if isinstance(module := self._value(owner), ModuleType):
                return getattr(module, attribute, _MISSING)
        return _MISSING

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = self._value(node.func)
        if "ADDRESS" in self._locals and hasattr(self._function, NODE_ATTRIBUTE):
            # A node hands its address on to the step inside it, but it is the node's call that is labelled.
            is_step = _becomes_rows(callee) or hasattr(callee, NODE_ATTRIBUTE)
            node.keywords = [k for k in node.keywords if not is_step or ast.unparse(k) != "ADDRESS=ADDRESS"]
        if not _becomes_rows(callee):
            self.generic_visit(node)
            return _labelled(node, callee) if hasattr(callee, NODE_ATTRIBUTE) else node
        node.func = load(STEP + callee.__name__ if _is_step(callee) else FUNCTION + self._reader.add(callee))
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def _for_sandbox(self, node: ast.expr) -> ast.expr | None:
        if not self._program.for_sheet:
            return None
        owner = self._value(node.value) if isinstance(node, ast.Attribute) else None
        spelling = sandbox_spelling(self._value(node), owner, getattr(node, "attr", ""))
        self._program.reserved |= names_in([spelling]) if spelling else set()
        return ast.copy_location(spelling, node) if spelling else None

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._for_sandbox(node) or self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name, value = node.id, self._value(node)
        if name in self._inner:
            node.id = self._inner[name]
        elif name in self._locals:
            self.local_uses.append(node)
        elif value is _MISSING:
            if name != "self":  # Self-modification provides it.
                hint = did_you_mean(name, [*self._locals, *self._function.__globals__, *STEPS])
                fix = f" Import it: from autograms_sheet import {name}" if name in STEPS else hint
                self._refuse(node, f'"{name}" is not defined.{fix}')
        elif _talks(value):
            self._refuse(
                node, f'"{name}" can be called, but not stored or passed on. Choose with if instead.'
            )
        elif name in BUILTINS and name != "print" and value is getattr(builtins, name):
            self._program.reserved.add(name)
        elif spelling := self._for_sandbox(node):
            return spelling
        elif self._program.for_sheet and name in self._source.fleeting:
            self._program.refuse(
                self._source.file, node.lineno, _FLEETING.format(f'"{name}"'), "not-for-a-sheet"
            )
        else:
            owner = self._cells.get(name, self._function.__globals__)
            is_changing = self._reader.state.is_changed(owner, name, value)
            node.id = self._reader.share(name, Outside(self._lookup(name), is_changing, owner))
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.local_uses.append(node)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        """The sandbox would add words of its own to the message."""
        self.generic_visit(node)
        failure = ast.Raise(call("AssertionError", *filter(None, [node.msg])), None)
        test = ast.UnaryOp(ast.Not(), node.test)
        return ast.copy_location(ast.If(test, [ast.copy_location(failure, node)], []), node)

    def _refused_later(self, node: ast.stmt) -> ast.stmt:
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = visit_Match = _refused_later

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        outer = self._inner
        node.args.defaults = [self.visit(default) for default in node.args.defaults]
        self._inner = outer | {name: name for name in bound_names([node.args])}
        node.body = self.visit(node.body)
        self._inner = outer
        return node

    def _visit_comprehension(self, node: Comprehension) -> ast.AST:
        """Its variables are its own. They are renamed if they will be in rows, or would hide another."""
        outer, first = self._inner, node.generators[0]
        items, first.iter = self.visit(first.iter), ast.Constant(None)
        callees = (self._value(each.func) for each in found_in([node], ast.Call))
        becomes_rows = has_rows(items) or has_walrus(node) or any(map(_becomes_rows, callees))
        hidden = names_in([items])
        self._inner = outer | {
            name: self._program.fresh_name(f"_{name}") if becomes_rows or name in hidden else name
            for name in sorted(bound_names(each.target for each in node.generators))
        }
        self.generic_visit(node)
        self._inner, first.iter = outer, items
        return node

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension


class Reader:
    def __init__(self, program: Program, state: SharedState) -> None:
        self.program, self.state = program, state
        self.functions: dict[FunctionType, str] = {}

    def share(self, name: str, outside: Outside) -> str:
        """The name that cells use for it. Two files may use one name for different things."""
        known = self.program.outside
        while name in known and not known[name].is_same_as(outside):
            name += "_"
        known.setdefault(name, outside)
        self.program.reserved.add(name)
        return name

    def resolve(self, function: FunctionType, source: Source) -> list[ast.Name | ast.ExceptHandler]:
        """Rewrites the source's body, and gives each use of a local variable in it."""
        definition = source.definition
        self.program.taken |= names_in([definition]) | bound_names([definition.args])
        resolver = _Resolver(self, function, source)
        definition.body = [resolver.visit(statement) for statement in definition.body]
        return resolver.local_uses

    def default(self, function: FunctionType, parameter: str, value: Any) -> ast.expr:
        """A list or the like is made once and shared by every call, as in Python."""
        if value is None or type(value) in (bool, int, float, str):
            return literal(value)
        outside = Outside(
            lambda: defaults_of(function)[parameter], self.state.is_changed(None, "", value), function
        )
        return load(self.share(f"_{self.functions[function]}_{parameter}", outside))

    def add(self, function: FunctionType) -> str:
        if function in self.functions:
            return self.functions[function]
        name, source = function.__name__, read_source(function)
        if source is None:
            message = f'"{name}" must be a plain def, not async, in a file or a notebook.'
            raise refusal("unsupported-python", f"{first_line_of(function)}: {message}")
        while fold(name) in map(fold, self.functions.values()):
            name += "2"
        self.functions[function] = name
        line = source.definition.lineno
        if hasattr(function, "__wrapped__") or len(source.definition.decorator_list) > 1:
            self.program.refuse(source.file, line, f'"{name}" {NO_OTHER_DECORATOR}')
        if self.program.for_sheet and source.definition.name in source.fleeting:
            self.program.refuse(source.file, line, _FLEETING.format("A default here"), "not-for-a-sheet")
        signature = inspect.signature(function, follow_wrapped=False)
        scope = getattr(function, SCOPE_ATTRIBUTE, "global")
        compiled = self.program.functions[name] = Function(name, source.file, line, scope, signature, [])
        compiled.defaults = {
            each.name: self.default(function, each.name, each.default)
            for each in signature.parameters.values()
            if each.default is not each.empty
        }
        compiled.local_uses = self.resolve(function, source)
        compiled.body = source.definition.body
        return name


def keep_locals_apart(program: Program) -> None:
    """A row sees its caller's variables, so a local must not be spelt like any function's global."""
    bodies = program.bodies_from(*program.functions)
    program.reserved |= {"error"} if found_in(bodies, ast.Try) else set()
    program.reserved |= {"user_reply"} if "extract_last_user_reply" in calls_in(bodies, STEP) else set()
    for function in program.functions.values():
        for name in sorted({*function.signature.parameters, *bound_names(function.body)} & program.reserved):
            function.spellings[name] = program.fresh_name(f"{name}_")
        for use in function.local_uses:
            if isinstance(use, ast.Name):
                use.id = function.spelling(use.id)
            elif use.name:
                use.name = function.spelling(use.name)
