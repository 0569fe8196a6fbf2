"""Checks that a `timeout` and its `no reply` come together, and what a `wait` row cannot have."""

from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.graph.parse.conditions import is_no_reply, sure_types
from autograms_sheet.problems import Problems, closest

_FOR_SILENCE = ("no reply", "no response", "no answer", "timeout", "timed out", "silence", "does not reply")


def _check_timeout(node: Node, problems: Problems) -> None:
    if node.no_reply is None:
        worded = (each for each in node.branches if each.kind is BranchKind.WORDS)
        if near := next((each for each in worded if closest(each.condition, _FOR_SILENCE, 0.85)), None):
            message = f'"{near.condition}" is not taken when the timeout passes. Write exactly: no reply'
            problems.error("no-reply", near.condition_address, message)
        else:
            message = (
                "When this time has passed, there is nowhere to go. Add a branch with the condition no reply."
            )
            problems.error("no-reply", node.address("timeout"), message)
    elif not node.answer_branches:
        message = "A user who does reply has nowhere to go. Add a branch with the condition otherwise."
        problems.error("no-otherwise", node.branches[0].condition_address, message)


def _check_words(node: Node, problems: Problems) -> None:
    for branch in (each for each in node.branches if each.kind is BranchKind.WORDS and each.condition):
        if node.is_wait:
            message = (
                "A wait row goes on when its time comes, so there is no message to judge. Use a rule here, "
                "and an interjection for what users say meanwhile. To wait for a reply, use a timeout."
            )
            problems.error("misplaced-cell", branch.condition_address, message)
        elif is_no_reply(branch.condition) and not node.has_timeout:
            fix = (
                'To take it when the user stays silent, write a time such as 10 minutes under "timeout".'
                if node.action.waits
                else 'To act on silence, move it to the row that asks, and give that row a "timeout".'
            )
            message = f'With no timeout, "{branch.condition}" is read as words, for the model to judge. {fix}'
            problems.warning("no-reply", branch.condition_address, message)


def _check_hour(node: Node, dates: set[str], problems: Problems) -> None:
    formula = node.code.formula if node.code else None
    if not formula or formula.tables or formula.functions - {"TODAY", "DATE", "WORKDAY", "EDATE", "EOMONTH"}:
        return
    source = node.cells["instruction"]
    if formula.names <= dates and (formula.names or formula.functions) and not {*"./&"} & {*source}:
        message = f"A date alone means midnight. To choose the hour, write: {source} + TIME(9, 0, 0)"
        problems.warning("at-midnight", node.address("instruction"), message)


def check_timing(graph: Graph, problems: Problems) -> None:
    nodes = graph.nodes.values()
    for node in nodes:
        if node.has_timeout and node.branches:
            _check_timeout(node, problems)
        _check_words(node, problems)
    if waits := [node for node in nodes if node.is_wait]:
        dates = {name for name, spec in sure_types(nodes).items() if spec.kind == "date"}
        for node in waits:
            _check_hour(node, dates, problems)
