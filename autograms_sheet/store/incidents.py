"""What went wrong in a turn, as its events or its error tell it."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from autograms_sheet.engine.events import Clarified, Decided, Event, Heard, Judged, LookedUp
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.problems import Address, AutogramsError
from autograms_sheet.tasks.protocol import VERY_SURE

_ASKS_AGAIN = "asks again"
_ASKS_BACK = "asks again: the message may mean"


class Kind(StrEnum):
    NO_MATCH = "no match"
    ASKED_AGAIN = "asked again"
    ASKED_BACK = "asked back"
    DOUBTFUL = "doubtful"
    UNANSWERED = "unanswered"
    FAILED = "failed"


class Incident(NamedTuple):
    """`likely` has the conditions that the message may well mean, the likeliest first.

    A failure has its `cell`. If that is in the flow, it is so many rows `below` the node's, under `heading`.
    """

    kind: Kind
    node: str
    message: str
    detail: str = ""
    likely: Sequence[str] = ()
    cell: str = ""
    below: int = 0
    heading: str = ""


def asks_again(decision: Decided) -> bool:
    return decision.branch is None and decision.reason.startswith(_ASKS_AGAIN)


def _has_words(node: Node) -> bool:
    return any(branch.kind is BranchKind.WORDS for branch in node.branches)


def _takes_any_message(node: Node, came_from: Node) -> bool:
    if node is came_from:
        return node.action.family is Family.WRITTEN
    return node.action.name in ("answer", "search", "agent") or (
        node.action.name == "transition" and _has_words(node)
    )


def matched_nothing(graph: Graph, decision: Decided) -> bool:
    """An otherwise is an ordinary branch after rules alone, or if it leads where any message is welcome."""
    node = decision.node
    if decision.branch is None or (branch := node.branches[decision.branch]).kind is not BranchKind.OTHERWISE:
        return False
    following = filter(None, map(graph.nodes.get, branch.target.nodes))
    return _has_words(node) and not any(_takes_any_message(each, node) for each in following)


def _incident(graph: Graph, decision: Decided, message: str, judged: Judged | None) -> Incident | None:
    """Without `judged`, nobody compared the message with the row's conditions."""
    row, likely = decision.node.id, judged.likely if judged else ()
    if asks_again(decision):
        if decision.reason.startswith(_ASKS_BACK):
            return Incident(Kind.ASKED_BACK, row, message, "", likely)
        why = decision.reason.removeprefix(f"{_ASKS_AGAIN}: ")
        return Incident(Kind.ASKED_AGAIN, row, message, why, likely)
    if judged and matched_nothing(graph, decision):
        return Incident(Kind.NO_MATCH, row, message, "", likely)
    if judged and decision.confidence is not None and decision.confidence < VERY_SURE:
        detail = f"{decision.reason} ({decision.confidence:.0%} sure)"
        return Incident(Kind.DOUBTFUL, row, message, detail, likely)
    return None


def incidents_in(graph: Graph, events: Sequence[Event]) -> list[Incident | Clarified]:
    """At most one of a kind for each message and row. A pick from a list is no message of its own."""
    found: list[Incident | Clarified] = []
    message, picked_at = "", None
    judged: dict[str, Judged] = {}
    for event in events:
        match event:
            case Heard(text):
                message, picked_at, judged = text, None, {}
            case Clarified(node, text):
                message, picked_at = text, node.id
                found.append(event)
            case Judged(node):
                judged[node.id] = event
            case Decided(node) if message and node.id != picked_at:
                incident = _incident(graph, event, message, judged.pop(node.id, None))
                found += [incident] if incident and incident not in found else []
            case LookedUp(node, question, ()) if question.strip():
                incident = Incident(Kind.UNANSWERED, node.id, question)
                found += [] if incident in found else [incident]
    return found


def failure_of(graph: Graph, error: Exception, message: str, waiting_at: str | None) -> Incident:
    """It belongs to the row of the cell that it names or, failing that, to the row that was waiting."""
    if not isinstance(error, AutogramsError):
        cause = f"The program itself failed ({type(error).__name__}). The server's log has the details."
        return Incident(Kind.FAILED, waiting_at or "", message, cause)
    failure = Incident(Kind.FAILED, waiting_at or "", message, error.message)
    if not (at := error.address):
        return failure
    above = [node for node in graph.nodes.values() if node.tab == at.tab and node.row <= at.row]
    if not above:
        return failure._replace(cell=str(at))
    node = max(above, key=lambda each: each.row)
    heading = next((name for name, column in node.columns.items() if column == at.column), "")
    return failure._replace(node=node.id, cell=str(at), below=at.row - node.row, heading=heading)


def cell_of(graph: Graph, incident: Incident) -> str:
    """The cell to look at, where it is now. A failure outside the flow keeps the address that it had."""
    node = graph.nodes.get(incident.node)
    if node and incident.heading in node.columns:
        return str(Address(node.tab, node.row + incident.below, node.columns[incident.heading]))
    if incident.cell or not node:
        return incident.cell
    words = [branch.condition_address for branch in node.branches if branch.kind is BranchKind.WORDS]
    if words and incident.kind not in (Kind.UNANSWERED, Kind.FAILED):
        return str(words[0])
    is_typed = incident.kind is Kind.ASKED_AGAIN and "type" in node.cells
    return str(node.address("type" if is_typed else "instruction"))
