"""Checks the help and optional columns, and review rows."""

from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.problems import Problems


def _check_review(graph: Graph, node: Node, problems: Problems) -> None:
    before = (graph.nodes[row] for row in graph.leading_to([node.id], through_calls=True))
    if not node.reviewed and not any(row.is_answered for row in before):
        message = 'No row above saves an answer, so there is nothing to read back. Fill in a "save as" cell.'
        problems.warning("no-effect", node.address("action"), message)


def check_talk(graph: Graph, problems: Problems) -> None:
    for node in graph.nodes.values():
        if node.action.name == "review":
            _check_review(graph, node, problems)
        if node.is_optional and all(branch.kind is BranchKind.WORDS for branch in node.answer_branches):
            message = (
                "A user who skips this row has nowhere to go. Add a branch with the condition otherwise."
            )
            problems.warning("no-effect", node.address("optional"), message)
            node.is_optional = False
        if node.help and not node.is_wait and not graph.has_built_in_replies:
            message = 'This is never said, because "built-in replies" is off. Set it to yes under Settings.'
            problems.warning("no-effect", node.address("help"), message)
