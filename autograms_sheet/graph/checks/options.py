"""Gives the options that are numbers, dates or times their values."""

import re
from collections import defaultdict
from dataclasses import replace

from autograms_sheet.graph.checks.names import code_in
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.problems import Address, Problems

_QUOTE = "[\"'“”‘’]"
# In a comparison, such text matches the value that it spells.
_SPELLS_A_VALUE = re.compile(rf"(?:[=!]=|\bin [\[(])(?:[\s,]*{_QUOTE}[\d.:-]+{_QUOTE})+")


def _option_values(labels: tuple[str, ...], locale: str) -> tuple[object, ...]:
    """Each is read as a table's cell is."""
    from autograms_sheet.language.columns import typed_column

    values = [typed_column([label], locale)[0][0] if re.search(r"\d", label) else label for label in labels]
    # "1.1" and "1.10" are names, if both are offered.
    return tuple(values) if len(set(values)) == len(labels) else labels


def _code_by_word(graph: Graph) -> dict[str, list[tuple[str, Address]]]:
    found = defaultdict(list)
    for node in graph.nodes.values():
        tags = re.findall(r"\{[{%].*?[%}]\}", node.text.source, re.DOTALL) if node.text else []
        cells = [(tag, node.address("instruction")) for tag in tags]
        for source, address in (*cells, *((code.source, address) for code, address in code_in(node))):
            source = source if graph.settings.python_values else _SPELLS_A_VALUE.sub("", source)
            for word in set(re.findall(r"\w+", source)):
                found[word].append((source, address))
    return found


def _used_as_text(node: Node, options: tuple[str, ...], cells: list[tuple[str, Address]]) -> Address | None:
    """A sheet that tests v == "7 pm", or works out "Room " + v, means its options as text."""
    name = re.escape(node.save_as or "")
    quoted = "|".join(re.escape(option) for option in options if re.search(r"\d", option))
    uses = [rf"{_QUOTE}(?:{quoted}){_QUOTE}", rf"{_QUOTE}\s*\+\s*{name}\b|\b{name}\s*\+\s*{_QUOTE}"]
    if node.type and node.type.kind == "one of":
        uses += [rf"\blen\({name}\)|\b{name}\[|\b{name}\.(?:lower|upper|split|strip|replace|\w+swith)\("]
    return next((address for source, address in cells if re.search("|".join(uses), source)), None)


def type_options(graph: Graph, problems: Problems) -> None:
    nodes = [n for n in graph.nodes.values() if n.type and re.search(r"\d", "".join(n.type.options))]
    by_word = _code_by_word(graph) if nodes else {}
    for node in nodes:
        assert node.type
        name, cells = node.save_as, by_word.get(node.save_as or "", [])
        if not (quoted_at := _used_as_text(node, node.type.options, cells)):
            node.type = replace(node.type, values=_option_values(node.type.options, graph.settings.locale))
            continue
        for source, address in cells:
            if re.search(rf"\b{name}\s*[<>=!]+\s*\d", source):
                message = (
                    f"This compares {name} with a number, but it is saved as text, because {quoted_at.cell} "
                    "uses it as text. Write its options the same way in both: with quotes, or without."
                )
                problems.warning("never-equal", address, message)
