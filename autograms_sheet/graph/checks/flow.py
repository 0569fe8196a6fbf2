"""Checks the flow: rows never reached, loops with no way out, surprising falls and dead rules."""

from autograms_sheet.graph.model import BranchKind, Graph, Node, TargetKind
from autograms_sheet.graph.parse.conditions import check_comparisons
from autograms_sheet.problems import Problems

_STAYS_IN_FLOW = (TargetKind.NODE, TargetKind.FIRST_THAT_HOLDS, TargetKind.FIRST_NOT_VISITED)
_MAY_STOP = (TargetKind.END, TargetKind.VARIABLE, TargetKind.RESUME, TargetKind.UNKNOWN)


def _check_reachable(graph: Graph, reached: set[str], problems: Problems) -> None:
    if any(graph.nodes[each].leads_to(TargetKind.VARIABLE) for each in reached):
        reached = graph.reachable(
            [*reached, *(node.id for node in graph.nodes.values() if "name" in node.cells)]
        )
    for node in graph.nodes.values():
        is_duplicate = "name" in node.cells and "+" in node.id and "+" not in node.cells["name"]
        if node.id not in reached and not node.namespace and not is_duplicate:
            fix = (
                f'Write "{node.name}" in a transitions cell'
                if "name" in node.cells
                else "Name it and lead to it"
            )
            message = (
                f"Nothing leads to this row from the start, so it never runs. {fix}, or switch it off with "
                "# at the start of its name."
            )
            problems.warning("unreachable", node.address(), message)


def _check_loops(graph: Graph, problems: Problems) -> None:
    nodes = graph.nodes.values()
    stops = [
        node.id
        for node in nodes
        if node.action.waits
        or node.confirms
        or not node.branches
        or node.action.name == "end"
        or (node.call and node.call.variable)
        or node.leads_to(*_MAY_STOP)
    ]
    # A function that waits or ends is a way out for its caller, but one that only returns is not.
    exits = [node.id for node in nodes if any(target.kind not in _STAYS_IN_FLOW for target in node.targets())]
    free = graph.leading_to([*graph.leading_to(stops, through_calls=True), *exits])
    seen: set[str] = set()
    for node in nodes:
        path: dict[str, Node] = {}
        while node.id not in free and node.id not in seen:
            seen.add(node.id)
            path[node.id] = node
            node = graph.nodes[next(node.successors())]
        if node.id in path:
            loop = list(path.values())[list(path).index(node.id) :]
            shown = " → ".join(f'"{each.name}"' for each in loop[:12]) + (" → …" if len(loop) > 12 else "")
            problems.error(
                "endless-loop",
                loop[-1].branches[0].address,
                f'{shown} → "{node.name}" goes round for ever: no row on the way waits for the user or '
                "leads out. Add a branch that leaves the loop, or use an action that waits, such as chat.",
            )


def _check_falls(graph: Graph, problems: Problems) -> None:
    chosen_by: dict[str, Node] = {}
    for node in graph.nodes.values():
        targets = [b.target for b in node.branches if b.kind is not BranchKind.ALWAYS] + [node.on_error]
        for target in filter(None, targets):
            for other in (graph.nodes[each] for each in target.nodes):
                # Going back up to a row, as to a menu, does not make it one arm of a choice.
                if other.tab != node.tab or other.row > node.row:
                    chosen_by.setdefault(other.id, node)
    for node in graph.nodes.values():
        for branch in node.branches:
            if branch.target.written or not branch.target.nodes:
                continue
            below = graph.nodes[branch.target.nodes[0]]
            falls = f'This cell is blank, so the flow goes on into "{below.name}" (row {below.row}),'
            if below.interjection or below.parameters is not None:
                kind = "an interjection" if below.interjection else "a callable row"
                message = f"{falls} which is {kind}. Write where to go instead, such as end or return."
                problems.error("falls-through", branch.address, message)
            elif chosen_by.get(below.id, node) is not node:
                problems.warning(
                    "falls-through",
                    branch.address,
                    f"{falls} which is another branch of row {chosen_by[below.id].row}. Write where to go, "
                    "or next if that is what you want.",
                )


def _check_exits(graph: Graph, problems: Problems) -> None:
    in_functions = graph.reachable(graph.callable_rows)
    called = graph.reachable(row for node in graph.nodes.values() for row in node.callees()) - graph.main_flow
    at_top = graph.main_flow | graph.reachable(
        n.id for n in graph.interjections if n.interjection and not n.interjection.plain_jump
    )
    interrupting = graph.reachable((node.id for node in graph.interjections), into_calls=True)
    for node in graph.nodes.values():
        for branch in node.branches:
            kind = branch.target.kind
            if kind is TargetKind.RETURN and node.id in at_top and node.id not in in_functions:
                message = (
                    "return leaves a function, but this row is not in one. To finish the conversation, "
                    "write end."
                )
                problems.error("return-outside-function", branch.address, message)
            elif kind is TargetKind.RESUME and node.id not in interrupting and not node.namespace:
                message = (
                    "resume goes back to where an interjection broke in, but no interjection leads here. "
                    "Fill in this row's interjection cell, or name the row to go to."
                )
                problems.error("resume-without-interjection", branch.address, message)
            elif kind is TargetKind.END and not branch.target.written and node.id in called:
                message = (
                    "This blank cell ends the whole conversation. To go back to the caller, write return."
                )
                problems.warning("falls-through", branch.address, message)


def check_flow(graph: Graph, problems: Problems) -> None:
    if graph.start is None:
        return
    entries = (node.id for node in graph.nodes.values() if node.interjection or node.parameters is not None)
    _check_reachable(graph, graph.reachable([graph.start, *entries]), problems)
    _check_loops(graph, problems)
    _check_falls(graph, problems)
    _check_exits(graph, problems)
    check_comparisons(graph.nodes.values(), problems)
