"""Reads a row's `timeout`, and how long a `wait` row waits."""

import re

from autograms_sheet.graph.model import Node
from autograms_sheet.graph.parse.rows import FlowRow
from autograms_sheet.language.expressions.read import read_expression, read_set
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.tree import Call
from autograms_sheet.language.lengths import looks_like_length, read_length
from autograms_sheet.problems import Problems

_FOR_A_MOMENT = "To wait until a moment, write a formula, such as TODAY() + 1 + TIME(9, 0, 0)."
_TIME_OF_DAY = re.compile(r"(?i)\d+(?::\d\d)+.*|\d+ ?[ap]m")


def read_wait(node: Node, step: FlowRow, source: str) -> None:
    if looks_like_length(source):
        try:
            node.length = read_length(source)
        except CellFault as fault:
            hint = f" {_FOR_A_MOMENT}" if _TIME_OF_DAY.fullmatch(source) else ""
            raise CellFault(fault.message + hint, fault.code) from None
        return
    if found := re.fullmatch(
        r"(?:\{\{\s*(\w+)\s*\}\}|\$?([^\W\d]\w*)) (second|minute|hour|day|week)s?", source
    ):
        formula = f'{found[1] or found[2]} & " {found[3]}s"'
        raise CellFault(f"Write a number, as in 3 {found[3]}s. For a variable, write: {formula}", "bad-time")
    if re.fullmatch(r"[^\W\d]+ [\w :,.!']+", source):
        message = f"A wait row says nothing: it takes a length of time, such as 3 days. {_FOR_A_MOMENT}"
        raise CellFault(message, "bad-time")
    if "timedelta(" in source:
        node.code = read_expression(source, step.names)
    else:
        node.code = read_set(f"={source.removeprefix('=')}" if "=" in source else source, step.names, "_")
    tree = node.code.formula.tree if node.code.formula else None
    if isinstance(tree, Call) and tree.name == "TIME":
        message = f"TIME alone has no day. For a length of time, write 10 minutes. {_FOR_A_MOMENT}"
        raise CellFault(message, "bad-time")


def read_timeout(node: Node, step: FlowRow, problems: Problems) -> None:
    if node.action.waits and not node.is_wait:
        node.length = step.read("timeout", read_length, problems)
    elif "timeout" in step.cells:
        fix = "Its instruction says how long." if node.is_wait else "Move it to the row that asks."
        message = (
            f'"timeout" is how long to wait for a reply, and a {node.action.name} row asks for none. {fix}'
        )
        problems.warning("no-effect", step.address("timeout"), message)
