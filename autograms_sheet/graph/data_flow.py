"""Follows values from the rows that give them to every variable that is worked out from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import Node
from autograms_sheet.language.python.code import Code

CHANCE_AND_CLOCK = frozenset({"random", "today", "now", "date", "datetime"})
USERS_WORDS = frozenset({"user_reply", "_last_user_reply"})


def working_code(node: Node) -> Iterator[Code]:
    """The code that makes the row's result."""
    calls = (*([node.call] if node.call else ()), *node.parallel_calls)
    yield from filter(None, (node.code, node.for_each and node.for_each.items))
    yield from (call.arguments for call in calls)
    yield from (target.result for target in node.targets() if target.result)


def deciding_code(node: Node) -> Iterator[Code]:
    yield from filter(None, (node.guard, *(branch.rule for branch in node.branches)))


def names_used(node: Node) -> set[str]:
    names = {name for code in working_code(node) for name in code.reads}
    return names | ({*node.text.required, *node.text.optional} if node.text else set())


def results_of(node: Node) -> set[str]:
    return {name for name in (node.save_as, node.output_variable) if name}


def is_written_by_model(node: Node) -> bool:
    return node.action.family in (Family.WRITTEN, Family.THOUGHT) and node.action.name != "thought_exact"


def is_outside_work(node: Node) -> bool:
    return node.action.name in ("tool", "agent")


def _callers_by_row(nodes: Mapping[str, Node]) -> dict[str, list[Node]]:
    """For each row of a function, the rows that its result goes to."""
    callers: dict[str, list[Node]] = {}
    for node in nodes.values():
        for callee in (*node.callees(), *(edge.source for edge in node.inputs)):
            callers.setdefault(callee, []).append(node)
    by_row: dict[str, list[Node]] = {}
    for entry, rows in callers.items():
        seen, pending = {entry}, [entry]
        while pending:
            if row := nodes.get(pending.pop()):
                by_row.setdefault(row.id, []).extend(rows)
                pending += (fresh := set(row.successors()) - seen)
                seen |= fresh
    return by_row


def influenced(
    nodes: Mapping[str, Node], names: Iterable[str], is_source: Callable[[Node], bool]
) -> set[str]:
    """`names`, and the variables that may depend on them or on what a source row itself produces."""
    users: dict[str, list[Node]] = {}
    for node in nodes.values():
        for name in names_used(node):
            users.setdefault(name, []).append(node)
    callers = _callers_by_row(nodes)
    found = set(names)
    pending = [*filter(is_source, nodes.values()), *(node for name in found for node in users.get(name, ()))]
    done: set[str] = set()
    while pending:
        if (node := pending.pop()).id in done:
            continue
        done.add(node.id)
        # On a row that waits, "save as" takes the user's answer, whatever the row said.
        made = results_of(node) - ({node.save_as} if node.action.waits else set())
        made |= node.code.writes if node.code else set()
        made |= {"inputs"} if node.inputs else set()
        made |= {node.for_each.variable} if node.for_each else set()
        made |= {name for each in node.callees() if each in nodes for name in nodes[each].parameters or ()}
        pending += [
            *callers.get(node.id, ()),
            *(user for name in made - found for user in users.get(name, ())),
        ]
        found |= made
    return found
