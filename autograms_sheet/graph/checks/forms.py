"""Checks how the `only if` and `valid if` rules fit the flow around them."""

from collections import defaultdict

from autograms_sheet.graph.data_flow import USERS_WORDS
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.problems import Problems


def _check_way_on(node: Node, problems: Problems) -> None:
    if node.branches and all(
        each.kind in (BranchKind.RULE, BranchKind.WORDS) for each in node.answer_branches
    ):
        message = (
            "When this rule is false, the row is passed over and has nowhere to go. Add a branch with the "
            "condition otherwise."
        )
        problems.error("no-otherwise", node.address("only if"), message)


def _check_emptying(graph: Graph, node: Node, setters: dict[str, list[Node]], problems: Problems) -> None:
    """Two rows with opposite rules and one variable look as if they took turns, but the second wipes it."""
    for name in sorted(node.results):
        others = [each for each in setters[name] if each is not node]
        before = graph.leading_to([node.id]) if others else set()
        if other := next((each for each in others if each.id in before), None):
            message = (
                f"When this row is passed over, {name} is emptied, and loses what row {other.row} put in it. "
                "If that is not meant, give each row its own variable, or lead past this one with a branch."
            )
            problems.warning("empties-variable", node.address("only if"), message)


def check_forms(graph: Graph, problems: Problems) -> None:
    setters: dict[str, list[Node]] = defaultdict(list)
    for node in graph.nodes.values():
        for name in node.results | node.writes:
            setters[name].append(node)
    for node in graph.nodes.values():
        if node.takes_file and not node.action.waits:
            message = "Only a user can send a file. Make this row's action ask, or choose another type."
            problems.error("bad-type", node.address("type"), message)
        if node.only_if:
            _check_way_on(node, problems)
            _check_emptying(graph, node, setters, problems)
        reads = node.valid_if.reads if node.valid_if else frozenset()
        if reads & setters.keys() and reads.isdisjoint({node.save_as, *USERS_WORDS}):
            message = (
                f"This rule does not use {node.save_as or 'user_reply'}, so no answer can change how it "
                'comes out. To ask the question only sometimes, move the rule to "only if".'
            )
            problems.warning("ignores-answer", node.address("valid if"), message)
