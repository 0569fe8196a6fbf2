"""Copies into a sheet the constants and the simple helpers that its rows use, and refuses the rest."""

import ast
from contextlib import suppress
from types import FunctionType, ModuleType

from autograms_sheet.compiler.cell_text import spell_code
from autograms_sheet.compiler.names import Reader
from autograms_sheet.compiler.program import Function, read_source
from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.compiler.sandbox_names import MODULES
from autograms_sheet.compiler.scopes import defaults_of
from autograms_sheet.compiler.syntax import assign, found_in, has_rows, literal
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import parse_statements

_INSTEAD = "Run the .py file itself, which every command takes, or make this a tool."


class _CannotInline(Exception):
    pass


class Inlined:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._program = reader, reader.program
        # A library's functions are never copied.
        self._own_files = {function.__code__.co_filename for function in reader.functions}
        self._packed: dict[str, ast.stmt] = {}

    def _helper(self, name: str, function: FunctionType) -> ast.stmt:
        source = read_source(function) if function.__code__.co_filename in self._own_files else None
        if source is None or source.definition.decorator_list or hasattr(function, "__wrapped__"):
            raise _CannotInline("only a plain def from the agent's own file can be copied into one")
        definition, arguments = source.definition, source.definition.args
        self._reader.resolve(function, source)
        if has_rows(definition):
            raise _CannotInline("it calls a compiled function. Mark it @autograms_function() too")
        changed = (self._reader.state.is_changed(None, "", each) for each in defaults_of(function).values())
        if any(changed) or found_in([definition], ast.Nonlocal):
            raise _CannotInline("it keeps a value from one call to the next, and a cell's function cannot")
        definition.name, definition.returns = name, None
        definition.body = definition.body[bool(ast.get_docstring(definition)) :] or [ast.Pass()]
        for argument in found_in([arguments], ast.arg):
            argument.annotation = None
        with suppress(CellFault, ValueError):
            arguments.defaults = [literal(value) for value in function.__defaults__ or ()]
            by_name = function.__kwdefaults__ or {}
            arguments.kw_defaults = [
                literal(by_name[each.arg]) if each.arg in by_name else None for each in arguments.kwonlyargs
            ]
            parse_statements(spell_code(definition))
            return definition
        raise _CannotInline("it uses Python that a cell cannot, such as with, yield, global or import")

    def _statement(self, name: str) -> ast.stmt:
        outside = self._program.outside[name]
        value = outside.look_up()
        if isinstance(value, ModuleType):
            raise _CannotInline(f"cells have only dates and the common parts of {', '.join(MODULES)}")
        if outside.is_changing:
            raise _CannotInline("the file's functions change it, and a sheet has no such shared variable")
        if isinstance(value, FunctionType):
            return self._helper(name, value)
        with suppress(ValueError, RecursionError):
            return assign(name, literal(value))
        raise _CannotInline("only text, numbers, dates, lists of those and simple functions can")

    def _gather(self, name: str, found: dict[str, ast.stmt], path: tuple[str, ...] = ()) -> None:
        """Adds what the name needs, and then the name."""
        if name not in self._program.outside or name in found or name in path:
            return
        try:
            statement = self._packed[name] = self._packed.get(name) or self._statement(name)
        except _CannotInline as reason:
            through = f', which "{path[-1]}" uses,' if path else ""
            raise CellFault(f'"{name}"{through} cannot be in a sheet: {reason}. {_INSTEAD}') from None
        for used in found_in([statement], ast.Name):
            self._gather(used.id, found, (*path, name))
        found[name] = statement

    def pack(self, function: Function, rows: list[Row]) -> None:
        """A helper is defined in each cell that uses it. Constants are set in the function's first row."""
        constants: dict[str, ast.stmt] = {}
        for row in rows:
            found: dict[str, ast.stmt] = {}
            for node in found_in(row.trees(), ast.Name):
                try:
                    self._gather(node.id, found)
                except CellFault as fault:
                    line = getattr(node, "lineno", 0) or row.lines[0]
                    self._program.refuse(function.file, line, fault.message, "not-for-a-sheet")
            helpers = [each for each in found.values() if isinstance(each, ast.FunctionDef)]
            constants |= {name: each for name, each in found.items() if each not in helpers}
            row.code[:0] = helpers
        if constants:
            first = Row("python", code=list(constants.values()), hint="constants", lines=rows[0].lines)
            first.exits = [Exit(rows[0], line=function.line)]
            rows.insert(0, first)
