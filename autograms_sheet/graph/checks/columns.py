"""Checks each column that a cell names, in a table or in a variable that holds a table's rows."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping

from autograms_sheet.graph.checks.names import code_in, texts_in
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.language.faults import reported
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.tables import Table
from autograms_sheet.language.template.text import Text
from autograms_sheet.problems import Problems

# The table whose rows, or one of them, each name holds.
Origins = Mapping[str, Table | None]

_LOOP = re.compile(r"\{%-?\s*for\s+(\w+)\s+in\s+(\w+)\s*-?%\}")
_SHOWN = re.compile(r"\{\{\s*(\w+)(?:\[-?\d+\])?\.([^\W\d]\w*)\s*\}\}")
_CHANGES_ROWS = re.compile(r"\]\s*=(?!=)|\.(?:update|setdefault|append|extend|insert)\(")


def _origin(value: ast.expr | None, origins: Origins) -> Table | None:
    match value:
        case ast.Name(name):
            return origins.get(name)
        case ast.Subscript(whole, ast.Constant(int()) | ast.UnaryOp() | ast.Slice()):
            return _origin(whole, origins)
        case (
            ast.Call(ast.Name("filter" | "sort"), [whole, *_])
            | ast.Call(ast.Name("index"), [whole, _] | [whole, _, ast.Constant(0 | None)])
            | ast.Call(ast.Name("xlookup"), [_, _, whole, *_])
        ):
            return _origin(whole, origins)
    return None


def _values_given(node: Node, nodes: Mapping[str, Node]) -> Iterator[tuple[str, ast.expr | None]]:
    """Each variable that the row sets, with its value as far as that is known."""
    result = node.code.expression if node.code else None
    if node.call and node.action.name == "search":
        result = ast.Name(node.call.name)
    yield from ((name, result) for name in node.results)
    steps = {name: code.expression for name, code in node.code.steps} if node.code else {}
    yield from ((name, steps.get(name)) for name in node.writes)
    if node.for_each:
        yield node.for_each.variable, node.for_each.items.expression
    called = zip((node.call, *node.parallel_calls), (node.callee, *node.parallel_callees), strict=False)
    for call, callee in called:
        given = call.written[0] if call else []
        for position, name in enumerate(nodes[callee].parameters or () if callee else ()):
            yield name, given[position] if position < len(given) else None


def _origins(nodes: Mapping[str, Node], tables: Mapping[str, Table]) -> Origins:
    found: dict[str, Table | None] = {}
    origins = ChainMap(found, tables)  # type: ignore[arg-type]
    if any(node.code and _CHANGES_ROWS.search(node.code.source) for node in nodes.values()):
        return origins
    given: dict[str, list[ast.expr | None]] = {}
    for name, value in (pair for node in nodes.values() for pair in _values_given(node, nodes)):
        # A blank, or the variable's own value passed on, says nothing either way.
        if getattr(value, "value", 0) not in ("", None) and getattr(value, "id", "") != name:
            given.setdefault(name, []).append(value)
    for name, values in given.items():
        first, *others = (_origin(value, origins) for value in values)
        found[name] = first if all(other is first for other in others) else None
    return origins


def _columns_in_code(code: Code, origins: Origins) -> Iterator[tuple[Table | None, str]]:
    parts = [part for statement in code.statements for part in ast.walk(statement)]
    if any(isinstance(part, ast.Try | ast.IfExp | ast.If) for part in parts):
        return
    own: dict[str, Table | None] = {}
    for part in parts:
        match part:
            case ast.comprehension(ast.Name(name), items) | ast.For(ast.Name(name), items):
                own[name] = None if name in own else _origin(items, origins)
            case ast.arg(name):
                own[name] = None
    origins = ChainMap(own, origins)  # type: ignore[arg-type]
    called = {id(part.func) for part in parts if isinstance(part, ast.Call)}
    for part in parts:
        match part:
            case ast.Subscript(row, ast.Constant(str(name)), ast.Load()) | ast.Attribute(row, name):
                yield from [] if id(part) in called else [(_origin(row, origins), name)]
    for column in (column for formula in code.formulas for column in formula.columns):
        if column.last != column.first:
            yield origins.get(column.table), column.last


def _columns_in_text(text: Text, origins: Origins) -> Iterator[tuple[Table | None, str]]:
    own = dict.fromkeys(text.jinja.formulas.own if text.jinja else ())
    loops = _LOOP.findall(text.source)
    own |= {name: origins.get(items) for name, items in loops if len(loops) == len(own)}
    origins = ChainMap(own, origins)  # type: ignore[arg-type]
    # A column that is tested for, as in {% if r.note %}, need not be there.
    rest = _SHOWN.sub("", text.source)
    for row, name in _SHOWN.findall(text.source):
        yield from [] if f".{name}" in rest else [(origins.get(row), name)]
    for code in text.formulas:
        yield from _columns_in_code(code, origins)


def check_columns(graph: Graph, problems: Problems) -> None:
    known = {name: _origins(graph.nodes, own.tables) for name, own in graph.namespaces.items() if own.tables}
    for node in (node for node in graph.nodes.values() if node.namespace in known) if known else ():
        origins = known[node.namespace]
        used = [(_columns_in_code(code, origins), address) for code, address in code_in(node)]
        used += [(_columns_in_text(text, origins), address) for text, address in texts_in(node) if text.jinja]
        for columns, address in used:
            for table, name in columns:
                if table and table.columns:
                    with reported(problems, address):
                        table.check_column(name)
