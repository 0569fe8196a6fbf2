"""Links each call to its callable row, and checks its arguments."""

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.arguments import check_arguments
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.language.faults import CellFault, reported
from autograms_sheet.language.python.code import Call
from autograms_sheet.problems import Problems, RunError

SEARCH_PARAMETERS = ("text", "top")


def find_callee(graph: Graph, name: str, namespace: str = "") -> Node:
    found = graph.find_callable(name, namespace)
    if len(found) == 1:
        return found[0]
    if found:
        options = " or ".join(f"{node.namespace}.{name}" for node in found)
        raise CellFault(f'More than one imported sheet has "{name}". Write {options}.', "ambiguous-name")
    own = graph.namespaces[namespace]
    directories = [own.directory, *(graph.namespaces[imported].directory for imported in own.imports)]
    if plain := own.directory.find(name):
        fix = f'Row {plain.row} has that name: add brackets to make it callable, as in "{name}()".'
    elif meant := next(
        filter(None, (each.suggest(f"{name}()", callable_only=True) for each in directories)), None
    ):
        fix = f'Did you mean "{meant.cells["name"]}" (row {meant.row})?'
    else:
        fix = f'Add a row named "{name}()", or import the sheet that has it under Settings.'
    raise CellFault(f'There is no callable row named "{name}". {fix}', "unknown-function")


def callee_named(graph: Graph, written: str) -> Node:
    """For a name that is given from outside the sheet, with or without its brackets."""
    try:
        return find_callee(graph, written.partition("(")[0].strip())
    except CellFault as fault:
        raise RunError(fault.message) from None


def _linked(graph: Graph, node: Node, call: Call) -> str:
    callee = find_callee(graph, call.name or f"${call.variable}", node.namespace)
    check_arguments(callee.name, callee.parameters or (), call.positional, call.keywords)
    return callee.id


def link_calls(graph: Graph, problems: Problems) -> None:
    for node in graph.nodes.values():
        if not (node.call or node.parallel_calls):
            continue
        with reported(problems, node.address("instruction")):
            if node.parallel_calls:
                node.parallel_callees = tuple(_linked(graph, node, call) for call in node.parallel_calls)
            elif (call := node.call) and node.action.name == "search":
                if call.variable or not (call.positional or "text" in call.keywords):
                    raise CellFault("Name the table and what to look for: FAQ(user_reply)", "bad-arguments")
                check_arguments(call.name, SEARCH_PARAMETERS, call.positional, call.keywords)
            elif call and node.action.family is Family.CALL and not call.variable:
                node.callee = _linked(graph, node, call)
