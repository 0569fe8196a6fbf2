"""Links the `inputs` of callable rows, and checks that calls made at once need no user."""

import re
from graphlib import CycleError, TopologicalSorter

from autograms_sheet.graph.checks.calls import find_callee
from autograms_sheet.graph.model import Graph, Input, Node
from autograms_sheet.language.faults import reported
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.problems import Problems

_INPUT = re.compile(r"(?P<name>.*?)\s*(?:\(.*\))?\s*(?P<optional>\?\s*(?P<off>off)?)?", re.IGNORECASE)


def _link_inputs(graph: Graph, node: Node, problems: Problems) -> None:
    if node.parameters is None:
        message = f'Only a callable row can have inputs. Add brackets to its name, as in "{node.name}(task)".'
        problems.error("misplaced-cell", node.address("inputs"), message)
        return
    for written in filter(None, split_outside_brackets(node.cells["inputs"], "\n,;|")):
        match = _INPUT.fullmatch(written)
        assert match
        with reported(problems, node.address("inputs")):
            source = find_callee(graph, match["name"], node.namespace)
            node.inputs += (Input(source.id, bool(match["optional"]), not match["off"]),)


def _check_cycles(graph: Graph, receivers: list[Node], problems: Problems) -> None:
    try:
        TopologicalSorter(
            {node.id: [edge.source for edge in node.inputs if edge.is_on] for node in receivers}
        ).prepare()
    except CycleError as error:
        cycle = error.args[1]
        message = (
            f"These rows wait for each other's results: {' → '.join(cycle)}. Take one of these inputs out."
        )
        problems.error("input-cycle", graph.nodes[cycle[-1]].address("inputs"), message)


def _check_each_is_called(graph: Graph, receivers: list[Node], problems: Problems) -> None:
    """A call has one list of inputs, so a second row would be given the first one's."""
    for node in receivers:
        for other in map(graph.nodes.__getitem__, sorted(graph.reachable([node.id]) - {node.id})):
            if other.inputs:
                problems.error(
                    "misplaced-cell",
                    other.address("inputs"),
                    f'"{node.name}" leads here by transitions, so this row would get its inputs and not '
                    f'these. Use the action call to get to "{other.name}".',
                )


def _check_none_waits(graph: Graph, problems: Problems) -> None:
    starters = [
        node for node in graph.nodes.values() if node.inputs or node.parallel_callees or node.tool_callees
    ]
    waiting = [
        node.id
        for node in graph.nodes.values()
        if (node.action.waits and "action" in node.cells) or node.confirms
    ]
    may_wait = graph.leading_to(waiting, through_calls=True) if starters else set()
    for node in starters:
        called = [(each, "instruction") for each in (*node.parallel_callees, *node.tool_callees)] + [
            (e.source, "inputs") for e in node.inputs
        ]
        for callee, column in called:
            if callee in may_wait:
                row = graph.nodes[min(graph.reachable([callee], into_calls=True) & set(waiting))]
                how = "as a tool" if node.tool_callees else "alongside other calls"
                problems.error(
                    "waits-in-parallel",
                    node.address(column),
                    f'"{callee}" runs {how}, so it cannot wait for the user, as row '
                    f"{row.row} does. "
                    "Use thought there, or use the action call here.",
                )


def check_swarms(graph: Graph, problems: Problems) -> None:
    receivers = [node for node in graph.nodes.values() if "inputs" in node.cells]
    for node in receivers:
        _link_inputs(graph, node, problems)
    _check_cycles(graph, receivers, problems)
    _check_each_is_called(graph, receivers, problems)
    _check_none_waits(graph, problems)
