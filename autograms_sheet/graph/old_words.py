"""Tells an AutoGRAMS 0.1 sheet that has none of the columns that only 0.1 has."""

import re
from collections.abc import Sequence

from autograms_sheet.graph.actions import Takes
from autograms_sheet.graph.columns import SHARED_WITH_LEGACY
from autograms_sheet.graph.model import Node
from autograms_sheet.problems import fold

_ACTIONS = """
    chat chat_exact chat_suffix thought thought_exact thought_qa transition python_function function
    local_function global_function set_prompt append_prompt set_user_prompt append_user_prompt
    """
_SPELLINGS = frozenset(map(fold, _ACTIONS.split()))


def is_in_old_words(nodes: Sequence[Node]) -> bool:
    """Whether the rows have code, and no column, action or {{ }} that 0.1 lacked."""
    return all(
        fold(node.cells.get("action", "")) in _SPELLINGS
        and node.columns.keys() <= SHARED_WITH_LEGACY
        and not (node.text and re.search(r"\{[{%#]", node.text.source))
        for node in nodes
    ) and any(node.action.takes is not Takes.TEXT for node in nodes)
