"""The variable `contact`, and the setting "remember"."""

from collections.abc import Iterator

from autograms_sheet.graph.checks.names import code_in, texts_in
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.settings import CONTACT
from autograms_sheet.graph.vocabulary import Variables
from autograms_sheet.language.template.text import Text
from autograms_sheet.problems import Problems, did_you_mean


def _texts(graph: Graph) -> Iterator[Text]:
    yield from [graph.system_prompt] if graph.system_prompt else []
    yield from (text for node in graph.nodes.values() for text, _ in texts_in(node))
    yield from (text for each in graph.translations.values() for text, _ in each.texts.values())


def reads_contact(graph: Graph) -> bool:
    in_code = any(CONTACT in code.reads for node in graph.nodes.values() for code, _ in code_in(node))
    return in_code or any(CONTACT in text.required or CONTACT in text.optional for text in _texts(graph))


def _outlasting(graph: Graph) -> set[str]:
    """The variables that are still there at the end, unlike those that a called row sets for itself."""
    shared = (node.callees() for node in graph.nodes.values() if node.action.name == "global_function")
    roots = [*graph.main_flow, *(node.id for node in graph.interjections), *(r for e in shared for r in e)]
    return Variables(graph.nodes[row] for row in graph.reachable(roots)).names


def check_remembered(graph: Graph, problems: Problems) -> None:
    settings = graph.settings
    if not settings.remember:
        return
    address = settings.addresses["remember"]
    from_outside = {*graph.filled_by_link}
    known, outlasting = Variables(graph.nodes.values()).names | from_outside, _outlasting(graph)
    files = {node.save_as for node in graph.nodes.values() if node.takes_file}
    for name in settings.remember:
        if name not in known:
            fix = did_you_mean(name, known) or ' List variables that a "save as" cell or a set row fills.'
            problems.error("unknown-variable", address, f'No row sets a variable named "{name}".{fix}')
        elif name in files:
            message = f'"{name}" is a file, which stays with its own conversation. Take it off this list.'
            problems.error("bad-setting", address, message)
        elif name not in outlasting | from_outside:
            message = (
                f'"{name}" is never remembered, as no row of the main flow sets it. If a called row does, '
                f'return it, and write {name} under "save as" on the row that calls.'
            )
            problems.warning("no-effect", address, message)
