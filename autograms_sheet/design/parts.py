"""Lists the parts of a sheet that a change might be about, as the designer's Cells tab."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from autograms_sheet.authoring.grids import Cells
from autograms_sheet.graph.actions import Family, Takes
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.problems import Address

_LONGEST_LABEL, _MOST_OF_A_KIND, _MOST_TABLE_ROWS = 70, 60, 2000
_SAID = (Family.EXACT, Family.ASK, Family.END, Family.HANDOFF)
_JUDGED = {BranchKind.RULE: "rule", BranchKind.WORDS: "condition"}


class Part(NamedTuple):
    """`about` and `label` are how it is described to the model. A step's or a table's `name` is its id."""

    kind: str
    about: str
    label: str
    text: str
    address: Address
    name: str = ""


def _short(text: str) -> str:
    text = " ".join(text.replace('"', "").split())
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}..."


def _cell(kind: str, about: str, text: str, address: Address, name: str = "") -> Part:
    return Part(kind, about, _short(text), text, address, name)


def _of_row(node: Node, tabs: dict[str, Cells]) -> Iterator[Part]:
    text, at = node.cells.get("instruction", ""), node.address("instruction")
    is_review = node.action.name == "review"
    if is_review:
        yield Part("step", "step", "Reads the answers back to check them", text, at, node.id)
    elif text and node.action.family in (*_SAID, Family.WRITTEN):
        yield _cell("step", "step", text, at, node.id)
    if text and node.code:
        yield _cell("rule", "Python sum" if node.action.name != "set" else "Excel formula", text, at)
    elif text and node.action.takes is Takes.TEXT and not is_review:
        yield _cell("text", "message" if node.action.family in _SAID else "instruction", text, at)
    if node.help:
        yield _cell("text", "explanation", node.cells["help"], node.address("help"))
    if node.invalid_message:
        cell = node.address("invalid message")
        yield _cell("text", "reply to a wrong answer", node.cells["invalid message"], cell)
    if node.type and node.type.options:
        yield _cell("choices", "list", node.cells["type"], node.address("type"))
    judged = {branch.condition_address: branch.kind for branch in node.branches if branch.kind in _JUDGED}
    for at, kind in judged.items():
        yield _cell("rule", _JUDGED[kind], tabs[at.tab][at.row - 1][at.column - 1], at)
    if node.save_as:
        yield Part("variable", "variable", node.save_as, node.save_as, node.address("save as"))


def _of_table(name: str, grid: Cells, length: int) -> Iterator[Part]:
    filled = [(number, row) for number, row in enumerate(grid, start=1) if any(row)][-length - 1 :]
    sample = "\n".join(" | ".join(row) for _, row in filled[:2])
    yield Part("table", "table", name, sample, Address(name, filled[0][0], 1), name)
    for number, row in islice(filled, 1, _MOST_TABLE_ROWS):
        for column, (heading, text) in enumerate(zip(filled[0][1], row, strict=False), start=1):
            if text:
                label = _short(text if column == 1 else f"{heading} of {row[0][:40]}: {text}")
                yield Part("text", heading, label, text, Address(name, number, column))


def list_parts(graph: Graph, tabs: dict[str, Cells], change: str) -> list[Part]:
    """Of a large sheet, those that share most words with the change. No two of a kind have one label."""
    parts = [part for node in graph.nodes.values() if not node.namespace for part in _of_row(node, tabs)]
    for name, table in {table.name: table for table in graph.namespaces[""].tables.values()}.items():
        parts += _of_table(name, tabs[name], len(table.rows))
    for setting, text in (("title", graph.settings.title), ("system prompt", graph.settings.system_prompt)):
        if text:
            parts.append(
                Part("text", setting, _short(f"{setting}: {text}"), text, graph.settings.addresses[setting])
            )
    words = set(re.findall(r"\w+", change.lower()))
    kept: dict[str, dict[str, Part]] = {}
    for part in sorted(parts, key=lambda part: -len(words & set(re.findall(r"\w+", part.label.lower())))):
        labelled = kept.setdefault(part.kind, {})
        label = part.label if part.label not in labelled else f"{part.label} ({part.address})"
        if len(labelled) < _MOST_OF_A_KIND:
            labelled[label] = part._replace(label=label)
    return sorted(
        (part for labelled in kept.values() for part in labelled.values()), key=lambda part: part.address
    )


def cells_tab(parts: list[Part]) -> Cells:
    rows = [[f"part {number}", *part[:4]] for number, part in enumerate(parts)]
    return [["id", "kind", "about", "label", "text"], *rows]
