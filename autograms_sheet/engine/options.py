"""The options of a choice that come from a formula."""

from collections.abc import Mapping
from typing import Any

from autograms_sheet.graph.model import Node
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.formulas import as_list, work_out
from autograms_sheet.problems import RunError


def worked_out_options(node: Node, variables: Mapping[str, Any], rows: Mapping[str, Any]) -> list[Any]:
    """Blanks and repeats are left out."""
    assert node.type
    try:
        value = work_out(node.type.formula, variables, rows)
    except CellFault as fault:
        raise RunError(fault.message, node.address("type")) from None
    items = list(value.values()) if isinstance(value, dict) else as_list(value)
    if any(isinstance(item, list | dict) for item in items):
        message = "Options come from one column, and this formula gives several. Name one, as in Slots[day]."
        raise RunError(message, node.address("type"))
    return list(dict.fromkeys(item for item in items if item not in (None, "")))
