"""Finds where two graphs would behave differently, however their sheets are laid out."""

from collections.abc import Mapping
from dataclasses import replace

from autograms_sheet.graph.columns import CHOICE_COLUMNS
from autograms_sheet.graph.model import Graph, Node, Target
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.template.text import Text
from autograms_sheet.problems import Address

# These are compared by what they mean. Any other cell must be spelled the same.
_REWRITTEN = {
    *("name", "instruction", "transitions", "conditions", "notes"),
    *("question", "transition question", *CHOICE_COLUMNS),
}


def pair_nodes(before: Graph, after: Graph, tab_names: Mapping[str, str]) -> dict[str, str]:
    """Each node's id after, by its id before. An unnamed row's id changes with the name of its tab."""
    by_tab: dict[str, list[str]] = {}
    for node in reversed(list(after.nodes.values())):
        by_tab.setdefault(node.tab, []).append(node.id)
    return {
        node.id: waiting.pop()
        for node in before.nodes.values()
        if (waiting := by_tab.get(tab_names.get(node.tab, node.tab)))
    }


def _same_text(one: Text | None, other: Text | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.source == other.source and bool(one.jinja) == bool(other.jinja):
        return True
    required = {name: f"<{name}>" for name in one.required}
    every = required | {name: f"<{name}>" for name in one.optional}
    try:
        return all(one.render(names) == other.render(names) for names in (required, every))
    except CellFault:
        return False


def _behaviour(node: Node, ids: Mapping[str, str]) -> tuple[object, ...]:
    def leads_to(target: Target) -> tuple[object, ...]:
        return target.kind, target.written, [ids.get(each, each) for each in target.nodes]

    return (
        {column: text for column, text in node.cells.items() if column not in _REWRITTEN},
        node.cells.get("instruction") if node.code or node.call else node.output_variable,
        node.parameters,
        node.callee,
        node.interjection,
        node.on_error and leads_to(node.on_error),
        node.always_closest and node.action.waits,
        [
            (leads_to(b.target), b.kind, b.condition.split(), b.examples, b.user_instruction, b.probability)
            for b in node.branches
        ],
    )


def first_difference(
    before: Graph, after: Graph, ids: Mapping[str, str]
) -> tuple[str, Address | None] | None:
    """What differs, and where it is in the sheet before."""
    for node in before.nodes.values():
        other = after.nodes.get(ids.get(node.id, ""))
        if (
            other is None
            or _behaviour(node, ids) != _behaviour(other, {})
            or not _same_text(node.text, other.text)
            or not _same_text(node.question, other.question)
        ):
            return "this row", node.address()
    if len(before.nodes) != len(after.nodes) or ids.get(before.start or "") != after.start:
        return "the flow", None
    # The columns too decide on the built-in replies, so that setting alone shows nothing.
    settings = [
        replace(graph.settings, start="", built_in_replies=None, imports=(), addresses={})
        for graph in (before, after)
    ]
    if settings[0] != settings[1]:
        return "the settings", None
    for spelling, table in before.namespaces[""].tables.items():
        other_table = after.namespaces[""].tables.get(spelling)
        if other_table is None or repr(table.rows) != repr(other_table.rows):
            return "this table", Address(table.name, 1, 1)
    return None
