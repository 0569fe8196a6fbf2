"""Follows values from the rows that give them to every variable that is worked out from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import Node, walk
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
    yield from filter(
        None, (node.guard, node.only_if, node.valid_if, *(branch.rule for branch in node.branches))
    )


def names_used(node: Node) -> set[str]:
    names = {name for code in working_code(node) for name in code.uses}
    return names | ({*node.text.required, *node.text.optional} if node.text else set())


def is_written_by_model(node: Node) -> bool:
    return node.action.family in (Family.WRITTEN, Family.THOUGHT) and node.action.name != "thought_exact"


def is_outside_work(node: Node) -> bool:
    return node.action.name in ("tool", "agent")


def _callers_by_row(nodes: Mapping[str, Node]) -> dict[str, list[str]]:
    """For each row of a function, the rows that its result goes to."""
    callers: dict[str, list[str]] = {}
    for node in nodes.values():
        for callee in (*node.callees(), *(edge.source for edge in node.inputs)):
            callers.setdefault(callee, []).append(node.id)
    by_row: dict[str, list[str]] = {}
    for entry, rows in callers.items():
        for row in walk([entry], lambda row: nodes[row].successors() if row in nodes else ()):
            by_row.setdefault(row, []).extend(rows)
    return by_row


def _made_by(node: Node, nodes: Mapping[str, Node]) -> set[str]:
    # On a row that waits, "save as" takes the user's answer, whatever the row said.
    made = node.results - ({node.save_as} if node.action.waits else set()) | node.writes
    made |= {"inputs"} if node.inputs else set()
    made |= {node.for_each.variable} if node.for_each else set()
    return made | {name for each in node.callees() if each in nodes for name in nodes[each].parameters or ()}


def influenced(
    nodes: Mapping[str, Node], names: Iterable[str], is_source: Callable[[Node], bool]
) -> set[str]:
    """`names`, and the variables that may depend on them or on what a source row itself produces."""
    users: dict[str, list[str]] = {}
    for node in nodes.values():
        for name in names_used(node):
            users.setdefault(name, []).append(node.id)
    callers, found = _callers_by_row(nodes), set(names)

    def users_of(made: set[str]) -> list[str]:
        return [user for name in made for user in users.pop(name, ())]

    roots = [*(node.id for node in nodes.values() if is_source(node)), *users_of(found)]
    rows = walk(roots, lambda row: [*callers.get(row, ()), *users_of(_made_by(nodes[row], nodes))])
    return found.union(*(_made_by(nodes[row], nodes) for row in rows))
