"""What is kept of a turn's events: counts for each row, the path with its reasons, and what went wrong."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from autograms_sheet.engine.events import (
    Clarified,
    Decided,
    Entered,
    Event,
    LookedUp,
    Noted,
    Passed,
    Recovered,
    Thought,
    ToolUsed,
)
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.data import as_text, call_text
from autograms_sheet.store.incidents import Incident, asks_again, incidents_in, matched_nothing

_STEPS_AT_EACH_END = 30
_LONGEST_DETAIL = 300

# A kind of step, a row's id, and what there is to say about it.
TraceLine = tuple[str, ...]


class Activity(NamedTuple):
    """`counts` has visits, times asked again and times that no condition matched, by row id."""

    graph: Graph
    counts: dict[str, list[int]]
    steps: list[TraceLine]
    by_person: bool = False
    incidents: Sequence[Incident | Clarified] = ()


def _step(event: Event) -> TraceLine | None:
    match event:
        case Entered(node):
            return ("row", node.id)
        case Decided(node, _, to, reason, confidence) if reason:
            sure = "" if confidence is None else f" ({confidence:.0%} sure)"
            return ("branch", node.id, reason[:_LONGEST_DETAIL] + sure, to)
        case Thought(node, text):
            return ("thought", node.id, text[:_LONGEST_DETAIL])
        case ToolUsed(node, tool, arguments, result, _, error):
            outcome = f"failed: {error}" if error else f"gave {as_text(result)}"
            return (
                "tool",
                node.id,
                f"{call_text(tool, arguments)[:_LONGEST_DETAIL]} {outcome[:_LONGEST_DETAIL]}",
            )
        case LookedUp(node, question, ()):
            return ("unanswered", node.id, question[:_LONGEST_DETAIL])
        case Recovered(node, error):
            return ("failure", node.id, str(error)[:_LONGEST_DETAIL])
        case Noted(node, text) | Passed(node, text=text):
            return ("note", node.id, text[:_LONGEST_DETAIL])
    return None


def activity_of(graph: Graph, events: Sequence[Event], *, by_person: bool = False) -> Activity:
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for event in events:
        if isinstance(event, Entered):
            counts[event.node.id][0] += 1
        elif isinstance(event, Decided):
            if asks_again(event):
                counts[event.node.id][1] += 1
            elif matched_nothing(graph, event):
                counts[event.node.id][2] += 1
    steps = [step for step in map(_step, events) if step]
    if (extra := len(steps) - 2 * _STEPS_AT_EACH_END) > 1:
        steps[_STEPS_AT_EACH_END:-_STEPS_AT_EACH_END] = [("note", "", f"{extra:,} more steps")]
    return Activity(graph, counts, steps, by_person, incidents_in(graph, events))
