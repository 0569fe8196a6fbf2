"""Which rows are framed together: a tab, an imported sheet, a function."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple, TypeVar

from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Address

T = TypeVar("T")


class Group(NamedTuple):
    heading: str
    address: Address | None = None


class GroupStart(NamedTuple):
    number: int
    group: Group


class GroupEnd(NamedTuple):
    number: int


def nested(members: Mapping[T, tuple[Group, ...]]) -> Iterator[tuple[int, T | GroupStart | GroupEnd]]:
    """Each member between the start and end of its groups, with its depth."""
    numbers = count()

    def level(inside: list[T], depth: int) -> Iterator[tuple[int, T | GroupStart | GroupEnd]]:
        deeper: dict[Group, list[T]] = {}
        for member in inside:
            if len(members[member]) == depth:
                yield depth, member
            else:
                deeper.setdefault(members[member][depth], []).append(member)
        for group, grouped in deeper.items():
            number = next(numbers)
            yield depth, GroupStart(number, group)
            yield from level(grouped, depth + 1)
            yield depth, GroupEnd(number)

    return level(list(members), 0)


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
