"""Checks that every variable, table and column that a cell uses exists."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from autograms_sheet.graph.edits import with_requests_collected
from autograms_sheet.graph.model import Node, TargetKind
from autograms_sheet.graph.parse.targets import Directory
from autograms_sheet.graph.vocabulary import Vocabulary
from autograms_sheet.language.faults import reported
from autograms_sheet.language.formula import FUNCTIONS
from autograms_sheet.language.python.code import Code, parse_expression, variable_of
from autograms_sheet.language.tables import Table
from autograms_sheet.language.template.text import Text
from autograms_sheet.problems import Address, Problems, closest, did_you_mean

_SET_IT = 'Set it in a "save as" cell or a set row.'
_CHANGING_METHODS = {"append", "extend", "remove", "pop", "clear", "update", "sort"}
_FORBIDDEN = {
    "open",
    "eval",
    "exec",
    "compile",
    "input",
    "getattr",
    "setattr",
    "globals",
    "locals",
    "vars",
    "os",
    "sys",
}


def code_in(node: Node) -> Iterator[tuple[Code, Address]]:
    if node.code:
        yield node.code, node.address("instruction")
    if node.call:
        yield node.call.arguments, node.address("instruction")
        if node.call.variable:
            yield parse_expression(f"${node.call.variable}"), node.address("instruction")
    for call in node.parallel_calls:
        yield call.arguments, node.address("instruction")
    if node.for_each:
        yield node.for_each.items, node.address("for each")
    for name in node.reviewed:
        yield parse_expression(f"${name}"), node.address("instruction")
    if node.guard:
        yield node.guard, node.address("boolean condition")
    for column, rule in node.form_rules.items():
        yield rule, node.address(column)
    if node.type and node.type.variable:
        yield parse_expression(f"${node.type.variable}"), node.address("type")
    if node.type and node.type.formula:
        yield node.type.formula, node.address("type")
    exits = [(branch.target, branch.address) for branch in node.branches]
    for target, address in exits + ([(node.on_error, node.address("on error"))] if node.on_error else []):
        if target.result:
            yield target.result, address
        elif target.kind is TargetKind.VARIABLE:
            yield parse_expression(target.written), address
    for branch in node.branches:
        if branch.rule:
            yield branch.rule, branch.condition_address


def texts_in(node: Node) -> Iterator[tuple[Text, Address]]:
    if node.text:
        yield node.text, node.address("instruction")
    if node.help:
        yield node.help, node.address("help")
    if node.invalid_message:
        yield node.invalid_message, node.address("invalid message")
    if node.question:
        column = next(
            name for name in ("question", "transition question", "instruction") if name in node.cells
        )
        yield node.question, node.address(column)


def check_text(text: Text, address: Address, vocabulary: Vocabulary, problems: Problems) -> None:
    vocabulary.note_tables(text.required | text.optional)
    for name in sorted(text.required):
        if not vocabulary.is_sheets_own(name):
            meant = vocabulary.suggest(name)
            fix = f'Did you mean "{meant}"?' if meant else _SET_IT
            if not meant and f"${name}" in text.source:
                fix += f" To show the dollar sign as it is, write \\${name}."
            problems.error("unknown-variable", address, f'No row sets a variable named "{name}". {fix}')


def _check_code(
    code: Code, address: Address, directory: Directory, vocabulary: Vocabulary, problems: Problems
) -> None:
    vocabulary.note_tables(code.reads)
    inserted = {variable_of(alias) for alias in code.inserts}
    for name in sorted(
        {*vocabulary.unknown(code), *(n for n in inserted if not vocabulary.is_sheets_own(n))}
    ):
        if name in _FORBIDDEN or name.startswith("__"):
            message = (
                f'Cells cannot use "{name}": code here has no way to files, the network or Python itself.'
            )
            problems.error("not-allowed", address, message)
        elif directory.is_unique(f"{name}()"):
            message = (
                f'"{name}" is a callable row, which code cannot call. Call it in a row with the action call.'
            )
            problems.error("call-in-code", address, message)
        elif any(name in each.tables or name in {area.tab for area in each.areas} for each in code.formulas):
            hint = did_you_mean(name, vocabulary.table_spellings()) or " Add a tab with that name."
            problems.error("unknown-table", address, f'There is no table "{name}".{hint}')
        elif re.search(rf"\b{name}\(", code.source) and (function := closest(name, FUNCTIONS, 0.8)):
            message = f'There is no function "{name}". Did you mean {function}?'
            problems.error("unsupported-function", address, message)
        else:
            meant = vocabulary.suggest(name, in_code=not code.formula)
            fix = (
                f'Did you mean "{meant}"?'
                if meant
                else f'{_SET_IT} If it is text, put it in quotes: "{name}".'
            )
            problems.error("unknown-variable", address, f'No row sets a variable named "{name}". {fix}')


def _changed_in_place(code: Code) -> Iterator[str]:
    for statement in code.statements:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(target, method))) if method in _CHANGING_METHODS:
                pass
            case ast.Assign([ast.Subscript(target)]) | ast.AugAssign(ast.Subscript(target)):
                pass
            case _:
                continue
        while isinstance(target, ast.Subscript):
            target = target.value
        yield from [target.id] if isinstance(target, ast.Name) else []


def _with_edits_checked(node: Node, code: Code, problems: Problems) -> Code:
    """`self` is no variable, but the agent's own rows."""
    node.changes_rows = True
    with reported(problems, node.address("instruction")):
        with_requests_collected(code)
    return replace(code, reads=code.reads - {"self"})


def check_names(nodes: list[Node], directory: Directory, vocabulary: Vocabulary, problems: Problems) -> None:
    read: set[str] = set()
    for node in nodes:
        for code, address in code_in(node):
            if code is node.code and "self" in code.reads - vocabulary.variables.names:
                code = _with_edits_checked(node, code, problems)
            read |= code.reads
            if code.inserts or not code.reads <= vocabulary.variables.names:
                _check_code(code, address, directory, vocabulary, problems)
        for text, address in texts_in(node):
            if text.required or text.optional:
                read |= text.required | text.optional
                check_text(text, address, vocabulary, problems)
        searched = node.call.name if node.call and node.action.name == "search" else None
        for name in (searched, node.type.table if node.type else None):
            if name and (tab := vocabulary.tab(name)):
                vocabulary.tables_used[name] = tab
            elif name:
                hint = did_you_mean(name, vocabulary.table_spellings()) or " Add a tab with that name."
                problems.error(
                    "unknown-table", node.address("instruction"), f'There is no table "{name}".{hint}'
                )
    for node in nodes:
        if node.action.waits and node.output_variable and node.output_variable not in read:
            name = node.output_variable
            problems.warning(
                "unused-variable",
                node.address("instruction"),
                f'"{name} =" is not said: it saves the agent\'s own reply in {name}, which nothing uses. To '
                f'keep the user\'s answer, write {name} under "save as". To say it as it is, write \\= for '
                f"the equals sign.",
            )


def check_tables(nodes: list[Node], tables: Mapping[str, Table], problems: Problems) -> None:
    for node in nodes if tables else ():
        if node.type and (table := tables.get(node.type.table)):
            with reported(problems, node.address("type")):
                table.check_column(node.type.column)
        for name in _changed_in_place(node.code) if node.code else ():
            if name in tables and name not in node.writes:
                message = f'Code cannot change the table "{name}". Change a copy: rows = list({name})'
                problems.error("not-allowed", node.address("instruction"), message)
