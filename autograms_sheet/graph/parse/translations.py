"""Reads the translated cells of one language."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.graph.parse.branches import split_conditions
from autograms_sheet.graph.parse.nodes import lines_of
from autograms_sheet.graph.parse.originals import Original
from autograms_sheet.graph.parse.phrases_tab import check_placeholders
from autograms_sheet.graph.parse.tools_tab import split_allowance
from autograms_sheet.graph.translations import Condition, Translation
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.tables import Table
from autograms_sheet.language.template.text import Text, parse_text
from autograms_sheet.language.types import check_locale, parse_type
from autograms_sheet.problems import Address, Problems, counted

_OPENING = re.compile(r"[^\d,;\n:：،，、]{1,24}[:：]")


def _options(original: Original, text: str) -> dict[str, str]:
    assert original.node and original.node.type
    first = original.node.type.options
    # The opening may be left out, or be translated too.
    if (opening := _OPENING.match(text)) and (":" not in first[0] or original.text.startswith(opening[0])):
        text = text[opening.end() :]
    if not re.search("[,;\n]", text):
        text = re.sub("[؛；]" if re.search("[؛；]", text) else "[،，、]", "\n", text)
    own = parse_type(f"one of: {text}", ()).options
    if len(own) != len(first):
        raise CellFault(
            f"{original.address.cell} has {counted(len(first), 'option')}, but this cell has {len(own)} that "
            "differ. Translate each one, in the same order. If one has a comma, put each on its own line.",
            "bad-translation",
        )
    return dict(zip(first, own, strict=True))


def _conditions(original: Original, text: str) -> dict[str, str]:
    """Rules and "otherwise" may be copied, or left out."""
    assert original.node
    branches = [each for each in original.node.branches if each.condition_address == original.address]
    own = split_conditions(re.sub("[؛；]", ";", text))
    worded = [branch for branch in branches if branch.kind is BranchKind.WORDS]
    if len(own) not in (len(worded), len(split_conditions(original.text))):
        raise CellFault(
            f"{original.address.cell} has {counted(len(worded), 'condition')} in words, but this cell has "
            f"{len(own)}. Translate each one, in the same order, on a line of its own.",
            "bad-translation",
        )
    pairs = zip(worded if len(own) == len(worded) else branches, own, strict=False)
    return {branch.condition: each.strip('"“”') for branch, each in pairs if branch.kind is BranchKind.WORDS}


def _owner_of_examples(node: Node, row: int) -> tuple[str, str] | None:
    """As in the first language: the words condition on their row or above it, or else the interjection."""
    nearest = max((each.address.row for each in node.branches if each.address.row <= row), default=0)
    owners = [each for each in node.branches if each.address.row == nearest and each.kind is BranchKind.WORDS]
    if len(owners) == 1:
        return node.id, owners[0].condition
    return ("", node.interjection.condition) if node.interjection else None


def _text(original: Original, source: str) -> Text:
    node, step = original.node, original.step
    assert node and step
    if original.kind == "instruction" and node.output_variable:
        source = re.sub(rf"^{node.output_variable}\s*=\s*", "", source)
    return step.text(split_allowance(source)[0] if node.allowance else source)


class Reading(NamedTuple):
    """`messages` are the settings and questions that are said as phrases are, by their first language."""

    translation: Translation
    messages: dict[str, str]
    names: Names
    problems: Problems

    def add(self, original: Original, text: str, address: Address) -> None:
        try:
            self._add(original, text, address)
        except CellFault as fault:
            self.problems.error(fault.code, address, fault.message)
        except ValueError as error:
            self.problems.error("bad-translation", address, str(error))

    def _add(self, original: Original, text: str, address: Address) -> None:
        own, node = self.translation, original.node
        match original.kind:
            case "locale":
                own.locale = check_locale(text)
            case "system prompt":
                own.texts[original.address] = parse_text(text, names=self.names), address
            case "message":
                check_placeholders(original.text, text, address, self.problems)
                self.messages[original.text] = text
            case "cell":
                own.terms.setdefault(original.text, text)
            case "type" if node:
                own.options[node.id] = options = _options(original, text)
                own.terms.update(options)
            case "save as" if node and node.save_as:
                own.names[node.save_as] = text.replace("_", " ")
            case "conditions" if node:
                for condition, translated in _conditions(original, text).items():
                    self._change((node.id, condition), translated)
            case "interjection":
                self._change(("", original.text), text)
            case "examples" if node:
                if owner := _owner_of_examples(node, address.row):
                    self._change(owner, "", lines_of(text))
            case _:
                own.texts[original.address] = _text(original, text), address

    def _change(self, key: tuple[str, str], text: str, examples: tuple[str, ...] = ()) -> None:
        before = self.translation.conditions.get(key, Condition())
        self.translation.conditions[key] = Condition(text or before.text, before.examples + examples)


def options_from_tables(
    nodes: Iterable[Node], tables: Mapping[str, Table], cells: Iterable[tuple[Original, str]]
) -> dict[str, Mapping[str, str]]:
    """By row: the translations in the very column that gives its options."""
    by_column: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for original, text in cells:
        by_column[original.address.tab, original.address.column].setdefault(original.text, text)
    found: dict[str, Mapping[str, str]] = {}
    for node in nodes:
        if node.type and (table := tables.get(node.type.table)) and (name := table.column(node.type.column)):
            found[node.id] = by_column[table.name, table.address(None, name).column]
    return found
