"""Which rows and branches a set of conversations has been through."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from autograms_sheet.engine.events import Decided, Entered, Event, Passed, Recovered
from autograms_sheet.graph.model import BranchKind, Graph, Node, TargetKind
from autograms_sheet.problems import Address

if TYPE_CHECKING:
    from autograms_sheet.draw import Overlay

_PATTERNS = (TargetKind.FIRST_THAT_HOLDS, TargetKind.FIRST_NOT_VISITED)


class Way(NamedTuple):
    """One way that a conversation can go. `key` is a branch's index, or else its kind."""

    node: str
    key: int | str
    address: Address
    description: str

    def to_dict(self) -> dict[str, str]:
        return {"tab": self.address.tab, "cell": self.address.cell, "branch": self.description}


def _ways_of(graph: Graph, node: Node) -> Iterator[Way]:
    if node.interjection:
        description = f"interjection → {node.name}: {node.interjection.condition}"
        yield Way(node.id, "interjection", node.interjection_address, description)
    if node.only_if:
        rule, cell = node.cells["only if"], node.address("only if")
        yield Way(node.id, "member", cell, f"{node.name} runs: {rule}")
        yield Way(node.id, "passed", cell, f"{node.name} is passed over: {rule} is false")
    for index, branch in enumerate(node.branches):
        if branch.kind is not BranchKind.ALWAYS:
            description = f"{node.name} → {branch.target.label}: {branch.condition or 'otherwise'}"
            yield Way(node.id, index, branch.condition_address, description)
        for member in branch.target.nodes if branch.target.kind in _PATTERNS else ():
            yield Way(member, "member", graph.nodes[member].address(), f"{branch.target.label} → {member}")
    if node.on_error:
        description = f"{node.name} → {node.on_error.label}: on error"
        yield Way(node.id, "on error", node.address("on error"), description)


def ways_taken(events: Iterable[Event]) -> Iterator[tuple[str, int | str]]:
    for event in events:
        if isinstance(event, Entered):
            yield event.node.id, "member"
        elif isinstance(event, Passed):
            yield from ((event.node.id, "passed"), (event.node.id, event.branch))
        elif isinstance(event, Recovered):
            yield event.node.id, "on error"
        elif isinstance(event, Decided) and event.branch is not None:
            yield event.node.id, event.branch
        elif isinstance(event, Decided) and event.reason.startswith("interjection"):
            yield event.to, "interjection"


class Coverage:
    """Counts only where there is a choice, and only in the agent's own sheet."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.taken: Counter[tuple[str, int | str]] = Counter()
        self._own = [node for node in graph.nodes.values() if not node.namespace]

    def add(self, events: Iterable[Event]) -> None:
        self.taken.update(ways_taken(events))

    @cached_property
    def ways(self) -> list[Way]:
        return list(dict.fromkeys(way for node in self._own for way in _ways_of(self.graph, node)))

    @property
    def missed(self) -> list[Way]:
        return [way for way in self.ways if not self.taken[way.node, way.key]]

    @property
    def missed_rows(self) -> list[Node]:
        return [node for node in self._own if not self.taken[node.id, "member"]]

    @property
    def fraction(self) -> float:
        """For a sheet with no choice in it, the share of its rows."""
        if self.ways:
            return 1 - len(self.missed) / len(self.ways)
        return 1 - len(self.missed_rows) / len(self._own)

    @property
    def summary(self) -> str:
        branches = f"{len(self.ways) - len(self.missed)} of {len(self.ways)} branches taken"
        rows = f"{len(self._own) - len(self.missed_rows)} of {len(self._own)} rows reached"
        return f"{branches}, {rows}" if self.ways else rows

    def to_dict(self) -> dict[str, Any]:
        return {
            "branch_coverage": round(self.fraction, 6),
            "never_taken": [way.to_dict() for way in self.missed],
            "never_reached": [node.id for node in self.missed_rows],
        }

    def overlay(self) -> "Overlay":
        from autograms_sheet.draw import Overlay

        visits = {node: times for (node, key), times in self.taken.items() if key == "member"}
        branches = {(node, key): times for (node, key), times in self.taken.items() if isinstance(key, int)}
        return Overlay("coverage", visits, branches, self.summary)
