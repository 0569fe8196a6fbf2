"""Which rows' conditions only a language model can judge. It is told from the sheet alone, so that the
model can be fetched before the conversation begins."""

from weakref import WeakKeyDictionary

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.tasks.classify.marking import marks_an_answer
from autograms_sheet.tasks.classify.wording import short_answer

_WORDS_OF_A_DESCRIPTION = 3
_without_message: WeakKeyDictionary[Graph, set[str]] = WeakKeyDictionary()


def _rows_without_message(graph: Graph) -> set[str]:
    """The rows that may have a thought, a model's own words or nothing at all to judge."""
    if graph not in _without_message:
        nodes = graph.nodes.values()
        called = {callee for node in nodes for callee in node.callees()}
        roots = [
            node.id for node in nodes if node.action.family is Family.THOUGHT or node.action.name == "tell"
        ]
        roots += [node.id for node in nodes if node.parameters is not None and node.id not in called]
        rows = graph.reached_without_waiting([*roots, *filter(None, [graph.start])])
        # What a function has thought is still there when it returns.
        callers = [node.id for node in nodes if node.callee and _thinks(graph, node.callee)]
        _without_message[graph] = rows | graph.reached_without_waiting(callers)
    return _without_message[graph]


def _thinks(graph: Graph, callee: str) -> bool:
    return any(graph.nodes[row].action.family is Family.THOUGHT for row in graph.reachable([callee]))


def is_judged_by_model(graph: Graph, node: Node) -> bool:
    words = [branch for branch in node.branches if branch.kind is BranchKind.WORDS]
    if not words:
        return False
    if "question prompt" in node.cells or node.exchanges_shown > 1 or node.id in _rows_without_message(graph):
        return True
    if node.question:
        # "Yes" or "French" answers the author's question. "Wants a refund" describes the message itself.
        return any(
            short_answer(branch.condition)
            or (len(branch.condition.split()) < _WORDS_OF_A_DESCRIPTION and not branch.examples)
            for branch in words
        ) or marks_an_answer([branch.condition for branch in words], "")
    return marks_an_answer([branch.condition for branch in words], node.text.source if node.text else "")
