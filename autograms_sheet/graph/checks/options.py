"""Gives the options that are numbers, dates or times their values."""

import re
from collections import defaultdict
from dataclasses import replace

from autograms_sheet.graph.checks.names import code_in
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.language.values import Money, Shown, currency_of
from autograms_sheet.problems import Address, Problems

_QUOTE = "[\"'“”‘’]"


def _value_of(label: str, locale: str) -> object:
    from autograms_sheet.language.columns import typed_column

    (value,), doubt = typed_column([label], locale)
    if doubt and doubt.code != "table-ambiguous-number":
        return label
    if type(value) in (int, float) and isinstance(value, int | float) and str(value) != label:
        sign = re.search("[$€£¥₹]", label)
        return Money(value, currency_of(sign[0], locale), label) if sign else Shown(value, label)
    return value


def _option_values(labels: tuple[str, ...], locale: str) -> tuple[object, ...]:
    """What the options in a type cell are saved as: numbers, dates and times as in a table, else text."""
    values = [_value_of(label, locale) if re.search(r"\d", label) else label for label in labels]
    # "1.1" and "1.10" are names, if both are offered.
    return tuple(values) if len(set(values)) == len(labels) else labels


def _is_used_as_text(node: Node, uses: list[tuple[str, Address]], problems: Problems) -> bool:
    """A sheet that tests v == "1" means its options as text."""
    assert node.type
    name = re.escape(node.save_as or "")
    options = "|".join(re.escape(option) for option in node.type.options if re.search(r"\d", option))
    as_text = re.compile(
        rf"""{_QUOTE}(?:{options}){_QUOTE}|{_QUOTE}\s*\+\s*{name}\b|\b{name}\s*\+\s*{_QUOTE}"""
        rf"|\b{name}\.(?:lower|upper|split|strip|replace|startswith|endswith)\("
    )
    if not (first := next((at for text, at in uses if as_text.search(text)), None)):
        return False
    for text, address in uses:
        if re.search(rf"\b{name}\s*[<>=!]+\s*\d", text):
            message = (
                f"This compares {node.save_as} with a number, but {first.cell} uses it as text, so it is "
                "saved as text. Take the quotes off the options there."
            )
            problems.warning("never-equal", address, message)
    return True


def _code_by_word(graph: Graph) -> dict[str, list[tuple[str, Address]]]:
    found = defaultdict(list)
    for node in graph.nodes.values():
        tags = re.findall(r"\{[{%].*?[%}]\}", node.text.source, re.DOTALL) if node.text else []
        cells = [(code.source, address) for code, address in code_in(node)]
        for cell in (*cells, *((tag, node.address("instruction")) for tag in tags)):
            for word in set(re.findall(r"\w+", cell[0])):
                found[word].append(cell)
    return found


def type_options(graph: Graph, problems: Problems) -> None:
    nodes = [n for n in graph.nodes.values() if n.type and re.search(r"\d", "".join(n.type.options))]
    uses = _code_by_word(graph) if nodes else {}
    for node in nodes:
        assert node.type
        values = _option_values(node.type.options, graph.settings.locale)
        if values != node.type.options and not _is_used_as_text(
            node, uses.get(node.save_as or "", []), problems
        ):
            node.type = replace(node.type, values=values)
