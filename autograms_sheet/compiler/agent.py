"""Compiles an agent's functions into tabs, and builds the graph from those as from any sheet."""

import ast
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import Any

from autograms_sheet.compiler.cell_text import spell_code, spell_text
from autograms_sheet.compiler.config import AutogramConfig
from autograms_sheet.compiler.failures import Failures
from autograms_sheet.compiler.inlining import Inlined
from autograms_sheet.compiler.liveness import needed_after
from autograms_sheet.compiler.names import Reader, keep_locals_apart
from autograms_sheet.compiler.program import Function, Outside, Program
from autograms_sheet.compiler.rows import Row
from autograms_sheet.compiler.shared_state import SharedState
from autograms_sheet.compiler.syntax import FUNCTION, call, calls_in, expression, found_in, statements, walk
from autograms_sheet.compiler.table import FLOW, Table
from autograms_sheet.compiler.tidy import tidy
from autograms_sheet.compiler.with_blocks import WithAsTry
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.checks.names import code_in
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.settings import NO_BUILT_IN_REPLIES, PYTHON_VALUES, SETTINGS_HEADER
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import parse_statements
from autograms_sheet.language.python.host import Host
from autograms_sheet.language.python.own_globals import SWAPPING
from autograms_sheet.problems import Problem, Problems, fold
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.sheets.limits import refusal

Tabs = dict[str, list[list[str]]]

# A function that only computes may make many calls in a turn, and they cost no more than time.
_STEPS_FOR_COMPUTING = 200_000
_MAKES_AN_OBJECT = re.compile(r"re\.(search|match|fullmatch|compile)|collections\.\w+|iter")
# The variable that holds the arguments for the root function, by name.
ARGUMENTS = "_arguments_"
_NO_ROOT = 'There is no function named "chatbot" to start at. Name one with --root, or call one with run.'


@dataclass(frozen=True)
class Compiled:
    """`for_sheet` says that the tabs run without the file, and so in the sandbox."""

    file: Path
    tabs: Tabs
    host: Host
    for_sheet: bool

    def build(self) -> tuple[Graph, Problems]:
        tabs = [Tab.of(name, grid) for name, grid in self.tabs.items()]
        graph, found = build_graph(Book(self.file.stem, tabs, self.file.absolute().parent), self.host)
        if not self.for_sheet:
            self.host.trusted = {code.source for node in graph.nodes.values() for code, _ in code_in(node)}
        return graph, Problems(
            [*map(self._on_line, found), *(self.host.globals.shared if self.host.globals else ())]
        )

    def _on_line(self, problem: Problem) -> Problem:
        if problem.address is None or not (line := self.host.places.get(problem.address)):
            return problem
        return replace(problem, message=f"{line}: {problem.message}", address=None)


def _top_level(program: Program, root: Function | None) -> Function:
    """Where the sheet starts: the root itself if it can, which reads best; else a call of it.

    As in a sheet of functions written by hand, it may be one that needs arguments.
    """
    functions, bodies = list(program.functions.values()), program.bodies_from(*program.functions)
    if callable_only := [each for each in ([root] if root else functions) if each.needs_arguments]:
        return callable_only[0]
    if root is None:
        body = statements("raise ValueError(message)", message=ast.Constant(_NO_ROOT))
    elif (
        root.defaults
        or root.name in calls_in(bodies, FUNCTION)
        or any(each.value for each in found_in(root.body, ast.Return))
    ):
        body = [ast.Expr(call(FUNCTION + root.name))]
    else:
        return root
    return Function("", functions[0].file, functions[0].line, "global", inspect.Signature(), body)


def _passing_arguments(program: Program, root: Function) -> Function:
    """A top level that calls the root with whichever arguments the conversation was started with."""
    program.outside[ARGUMENTS] = Outside(dict)
    start = call(FUNCTION + root.name)
    for name, parameter in root.signature.parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        parts = {"name": ast.Constant(name), "default": root.defaults.get(name, ast.Constant(None))}
        value = expression(f"{ARGUMENTS}.get(name, default)", **parts)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            start.args.append(value)
        else:
            start.keywords.append(ast.keyword(name, value))
    return Function("", root.file, root.line, "global", inspect.Signature(), [ast.Expr(start)])


def _rows(program: Program, function: Function, *, is_root: bool) -> list[Row]:
    writer = Failures(program, function, is_root=is_root)
    writer.refuse_unsupported()
    for name, default in function.defaults.items():
        # Compiled calls pass every argument, but a call from outside may leave some out.
        filling = "try:\n name\nexcept NameError:\n name = default"
        writer.run(*statements(filling, name=function.spelling(name), default=default))
    writer.block(function.body)
    writer.return_value(ast.Constant(None))
    for row in writer.rows:
        if found_in(row.code, ast.With) and not program.for_sheet:
            row.code = WithAsTry(writer).visit(ast.Module(row.code, [])).body
        for statement in [] if program.has_refused(function.file, *row.lines) else row.code:
            try:
                parse_statements(spell_code(statement))
            except CellFault as fault:
                line = getattr(statement, "lineno", 0) or row.lines[0]
                program.refuse(function.file, line, f"{fault.message} An ordinary function can.")
    rows = tidy(writer.rows, first_may_have_label=is_root)
    if not function.name:
        rows[0].hint = "start"
        rows[0].action = "global_function" if rows[0].action.endswith("function") else rows[0].action
    return rows


def _refuse_lost_values(program: Program, function: Function, after: dict[Row, set[str]]) -> None:
    """What a cell cannot hand on to the next. The sandbox would turn a match, for one, into text."""
    for row, needed in after.items():
        for node in walk(row.code):
            match node:
                case ast.Assign([ast.Name(id=name)], ast.Lambda()) if name in needed:
                    message = f'The lambda "{name}" is used in a later row. Make it an ordinary function.'
                    program.refuse(function.file, node.value.lineno, message)
                case ast.Assign([ast.Name(id=name)], ast.Call(callee)) | ast.NamedExpr(
                    ast.Name(id=name), ast.Call(callee)
                ) if program.for_sheet and name in needed and _MAKES_AN_OBJECT.fullmatch(ast.unparse(callee)):
                    message = (
                        f'"{name}" is used in a later row, and a sheet cannot keep what '
                        f"{ast.unparse(callee)} gives. Keep text, a list or a dictionary made from it."
                    )
                    program.refuse(function.file, node.value.lineno, message, "not-for-a-sheet")


def compile_agent(
    root: Callable[..., Any] | None,
    others: Sequence[FunctionType] = (),
    *,
    for_sheet: bool = False,
    config: AutogramConfig | None = None,
) -> Compiled:
    """Raises SheetError with all that is refused. With no root, the functions can only be called.

    With a `config`, it is for an Autogram, which gives the root its arguments.
    """
    if not isinstance(root, FunctionType) and (root is not None or not others):
        message = f"The root must be a function marked @autograms_function(), and {root!r:.60} is not one."
        raise refusal("no-root", message)
    # Meanwhile no conversation's values may stand in for those of a module that this agent imports too.
    with SWAPPING:
        return _compile(
            [*([root] if root else []), *others], config, has_root=bool(root), for_sheet=for_sheet
        )


def _settings_of(config: AutogramConfig) -> list[list[str]]:
    prompt = config.default_prompt and spell_text([config.default_prompt.strip()])
    given = {"system prompt": prompt, "temperature": config._temperature}
    return [[name, str(value)] for name, value in given.items() if value is not None]


def _compile(
    given: list[FunctionType], config: AutogramConfig | None, *, has_root: bool, for_sheet: bool
) -> Compiled:
    program = Program(for_sheet=for_sheet, deciding_model=config.classifier_path if config else None)
    reader = Reader(program, SharedState(given))
    names = [reader.add(function) for function in given]
    keep_locals_apart(program)
    root = program.functions[names[0]] if has_root else None
    is_given_arguments = config and root and root.signature.parameters
    top = _passing_arguments(program, root) if root and is_given_arguments else _top_level(program, root)
    start = None if top.needs_arguments else top
    ordered = [top, *sorted(program.functions.values(), key=lambda each: (each.file, each.line))]
    rows = {each: _rows(program, each, is_root=each is start) for each in dict.fromkeys(ordered)}
    if for_sheet:
        inlined = Inlined(reader)
        for function, own_rows in rows.items():
            inlined.pack(function, own_rows)
    after = {function: needed_after(own_rows) for function, own_rows in rows.items()}
    for function, needed in after.items():
        _refuse_lost_values(program, function, needed)
    program.raise_refusals()

    table = Table(rows, start)
    host = Host(places=table.places(), line_places=table.line_places())
    host.needed_after = {table.names[row]: names for each in after.values() for row, names in each.items()}
    host.schemas = {name: row.schema for row, name in table.names.items() if row.schema}
    if not for_sheet:
        used = {name for row in table.names for name in row.reads()}
        host.lookups = {name: each.look_up for name, each in program.outside.items() if name in used}
        host.globals = reader.state.for_host(host.lookups)
    file = Path(given[0].__code__.co_filename)
    if top.needs_arguments:
        needs = f"{top.name}() needs arguments, so a conversation cannot start there. Call it with run."
        host.why_no_start = needs if has_root else _NO_ROOT
    # A row named start1 would otherwise come before the first.
    settings = [["start", table.start]] if "start1" in map(fold, table.names.values()) else []
    if not all(program.steps_from(name) for name in program.functions):
        settings.append(["max steps", str(_STEPS_FOR_COMPUTING)])
    # The code expects every message, and cannot be wound back as rows can.
    settings += [list(NO_BUILT_IN_REPLIES), list(PYTHON_VALUES)]
    if config:
        settings += _settings_of(config)
        host.max_tokens, host.max_input_tokens = config.max_tokens, config.chatbot_max_input_len
    tabs = {FLOW: table.grid, "Settings": [list(SETTINGS_HEADER), *settings]}
    return Compiled(file, tabs, host, for_sheet)
