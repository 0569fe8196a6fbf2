"""Which rows are framed together: a tab, an imported sheet, a function."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Address

T = TypeVar("T")


class Group(NamedTuple):
    heading: str
    address: Address | None = None


@dataclass
class Nest(Generic[T]):
    members: list[T] = field(default_factory=list)
    inner: dict[Group, "Nest[T]"] = field(default_factory=dict)


def nest(members: Iterable[tuple[T, tuple[Group, ...]]]) -> Nest[T]:
    root: Nest[T] = Nest()
    for member, groups in members:
        level = root
        for group in groups:
            level = level.inner.setdefault(group, Nest())
        level.members.append(member)
    return root


def _functions(graph: Graph) -> Mapping[str, str]:
    """The callable row that each row belongs to. A row that the main flow also reaches belongs to none."""
    outside = graph.main_flow | graph.reachable(node.id for node in graph.interjections)
    entries = [node.id for node in graph.nodes.values() if node.parameters is not None]
    owners = {entry: entry for entry in entries if entry not in outside}
    pending = list(reversed(owners))
    while pending:
        current = pending.pop()
        for other in graph.nodes[current].successors():
            if other not in owners and other not in outside:
                owners[other] = owners[current]
                pending.append(other)
    return owners


def group_nodes(graph: Graph) -> dict[str, tuple[Group, ...]]:
    functions = _functions(graph)
    own_tabs = {node.tab for node in graph.nodes.values() if not node.namespace}
    groups = {}
    for node in graph.nodes.values():
        entry = graph.nodes[functions.get(node.id, node.id)]
        found = []
        if entry.namespace:
            found.append(Group(f"imported from {entry.namespace}"))
        elif len(own_tabs) > 1:
            found.append(Group(entry.tab))
        if node.id in functions:
            found.append(Group(f"function {entry.cells['name']}", entry.address()))
        groups[node.id] = tuple(found)
    return groups
