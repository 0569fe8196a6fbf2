"""Links tool and agent rows to their tools and tables, and checks the calls."""

import ast
import copy
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from autograms_sheet.graph.arguments import bind
from autograms_sheet.graph.checks.calls import find_callee
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.parse.tool_targets import with_own_parameters
from autograms_sheet.graph.tools import ALWAYS_THERE, TABLE_TOOLS, Parameter, Tool, find_tool
from autograms_sheet.graph.vocabulary import Vocabulary, own_name
from autograms_sheet.language.faults import CellFault, reported
from autograms_sheet.language.python.code import Call, parse_expression
from autograms_sheet.language.tables import Table, read_table
from autograms_sheet.problems import Problems, did_you_mean, fold

# The tabs that `new` and `validate --annotate` add for the author to read.
_NOT_DATA = ("help", "problems")


def _use_table(name: str, vocabulary: Vocabulary) -> str:
    tab = vocabulary.tab(name)
    if tab is None:
        fix = (
            did_you_mean(name, vocabulary.table_spellings()) or " Add a tab with that name, and its headers."
        )
        raise CellFault(f'There is no table "{name}".{fix}', "unknown-table")
    vocabulary.tables_used.setdefault(own_name(tab), tab)
    return own_name(tab)


def _visible_tables(vocabulary: Vocabulary) -> list[str]:
    """A tab that no cell names may be the author's notes, so a hidden or faulty one is passed over."""
    names = []
    for tab in filter(None, map(vocabulary.tab, vocabulary.table_spellings())):
        if not tab.hidden and fold(own_name(tab)) not in _NOT_DATA:
            read_table(tab, faults := Problems())
            names += [] if faults.errors else [own_name(tab)]
    return names


def _with_table_quoted(call: Call, table: ast.Name) -> Call:
    statements = copy.deepcopy(call.arguments.statements, {id(table): ast.Constant(table.id)})
    names = [part.id for part in ast.walk(statements[0]) if isinstance(part, ast.Name)]
    reads = call.arguments.reads - (set() if table.id in names else {table.id})
    steps = tuple(
        (alias, parse_expression(repr(table.id)) if step.source == table.id else step)
        for alias, step in call.arguments.steps
    )
    return replace(call, arguments=replace(call.arguments, statements=statements, reads=reads, steps=steps))


def _named_tools(name: str, tools: Mapping[str, Tool], node: Node, problems: Problems) -> list[Tool]:
    """The tool of that name, or else every MCP server, as only they can tell what they have."""
    if tool := find_tool(tools, name):
        return [tool]
    hint = did_you_mean(name, [*tools, *ALWAYS_THERE])
    servers = [each for each in tools.values() if each.is_server]
    if not servers:
        fix = hint or " Add a row for it to the Tools tab."
        raise CellFault(f'There is no tool named "{name}".{fix}', "unknown-tool")
    if hint:
        message = f'"{name}" is not in the Tools tab, so it is looked for on the MCP server.{hint}'
        problems.warning("unknown-tool", node.address("instruction"), message)
    return servers


def _link_tool_row(node: Node, tools: Mapping[str, Tool], vocabulary: Vocabulary, problems: Problems) -> None:
    assert node.call
    if node.call.variable:
        raise CellFault("Name the tool. To let the model choose one, use the action agent.", "unknown-tool")
    node.tools = tuple(each.name for each in _named_tools(node.call.name, tools, node, problems))
    tool = find_tool(tools, node.call.name)
    if tool is None or tool.builtin not in TABLE_TOOLS:
        return
    match bind(tool, *node.call.written)[0]["table"]:
        case ast.Constant(str(name)):
            _use_table(name, vocabulary)
        case ast.Name(name) as bare if name not in vocabulary.variables.names and name[0] != "_":
            node.call = _with_table_quoted(node.call, bare)
            _use_table(name, vocabulary)
        case _:
            for name in _visible_tables(vocabulary):
                _use_table(name, vocabulary)


def _tables_wanted(tools: list[Tool], vocabulary: Vocabulary) -> list[str]:
    """Those that the tools could search or change, and those that hold a parameter's choices."""
    searched = _visible_tables(vocabulary) if any(each.builtin in TABLE_TOOLS for each in tools) else []
    types = (each.type for tool in tools for each in tool.parameters)
    return sorted({*searched, *(spec.table for spec in types if spec and spec.table)})


def _spare_tools(
    node: Node, tools: Mapping[str, Tool], taken: Collection[str], problems: Problems
) -> tuple[str, ...]:
    """A tool that another row names may stand behind that row's checks, which a model must not get round."""
    if withheld := [name for name in tools if name in taken]:
        message = (
            f'This row has no "tools:" line, so the model cannot use those that other rows name: '
            f"{', '.join(withheld)}. Add a line to the instruction with all that any user may use, such as "
            '"tools: calculate".'
        )
        problems.warning("no-tools", node.address("instruction"), message)
    # A row for one of the four, such as one that adds confirm, takes its place.
    replaced = {each.builtin for each in tools.values()}
    return (*(n for n in tools if n not in taken), *(n for n in ALWAYS_THERE if n not in replaced))


def _link_agent_row(
    node: Node, tools: Mapping[str, Tool], taken: Collection[str], vocabulary: Vocabulary, problems: Problems
) -> None:
    assert node.allowance
    names = node.allowance.tools
    if names is None:
        names = _spare_tools(node, tools, taken, problems)
    chosen = {each.name: each for name in names for each in _named_tools(name, tools, node, problems)}
    tables = tuple(_use_table(name, vocabulary) for name in node.allowance.tables or ())
    if node.allowance.tables is None and (wanted := _tables_wanted(list(chosen.values()), vocabulary)):
        message = (
            'This row has no "tables:" line, so the model can see no table. Add a line to the instruction '
            f'with those that any user may see, from: {", ".join(wanted)}. Or add "tables: none".'
        )
        problems.warning("no-tables", node.address("instruction"), message)
    node.tools, node.allowance = tuple(chosen), node.allowance._replace(tools=names, tables=tables)


def _names_no_tools(node: Node) -> bool:
    return node.allowance is not None and node.allowance.tools is None


def link_tools(
    nodes: Iterable[Node], tools: Mapping[str, Tool], vocabulary: Vocabulary, problems: Problems
) -> None:
    """Comes before the names in cells are checked, since it finds more tables that are in use."""
    for spec in (each.type for tool in tools.values() for each in tool.parameters):
        if spec and spec.table:
            _use_table(spec.table, vocabulary)
    taken: set[str] = set()
    for node in sorted(nodes, key=_names_no_tools):
        try:
            if node.allowance:
                is_open = _names_no_tools(node)
                _link_agent_row(node, tools, taken, vocabulary, problems)
                taken.update(() if is_open else node.tools)
            elif node.call and node.action.name == "tool":
                _link_tool_row(node, tools, vocabulary, problems)
                taken.update(node.tools)
        except CellFault as fault:
            problems.error(fault.code, node.address("instruction"), fault.message)
            node.call = None


def _check_call(call: Call, tool: Tool, tables: Mapping[str, Table]) -> None:
    bound, columns = bind(tool, *call.written)
    named = bound.get("table")
    if tool.builtin not in TABLE_TOOLS or not isinstance(named, ast.Constant):
        return
    for table in (each for name, each in tables.items() if fold(name) == fold(str(named.value))):
        keys = (key for value in bound.values() if isinstance(value, ast.Dict) for key in value.keys)
        for column in (*columns, *(str(key.value) for key in keys if isinstance(key, ast.Constant))):
            table.check_column(column)


def _completed(graph: Graph, tool: Tool) -> Tool:
    for spec in (each.type for each in tool.parameters):
        if spec and spec.table:
            graph.namespaces[tool.namespace].tables[spec.table].check_column(spec.column)
    if tool.kind != "sheet":
        return tool
    callee = find_callee(graph, tool.target, tool.namespace)
    own = tuple(Parameter(name) for name in callee.parameters or ())
    return with_own_parameters(replace(tool, target=callee.id), own)


def check_tools(graph: Graph, problems: Problems) -> None:
    for namespace in graph.namespaces.values():
        for name, tool in namespace.tools.items():
            try:
                namespace.tools[name] = _completed(graph, tool) if tool.address else tool
            except CellFault as fault:
                problems.error(fault.code, tool.address, fault.message)
                namespace.tools[name] = replace(tool, address=None)
    for node in (node for node in graph.nodes.values() if node.tools):
        namespace = graph.namespaces[node.namespace]
        used = [namespace.tools.get(name) or ALWAYS_THERE[name] for name in node.tools]
        sound = [tool for tool in used if tool.address or tool.name not in namespace.tools]
        node.tool_callees = tuple(tool.target for tool in sound if tool.kind == "sheet")
        node.confirms = any(tool.confirm for tool in used)
        if node.call and sound and not sound[0].is_server:
            with reported(problems, node.address("instruction")):
                _check_call(node.call, sound[0], namespace.tables)
