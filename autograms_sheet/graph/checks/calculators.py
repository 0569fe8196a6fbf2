"""Checks the formulas behind each defined name and each cell that the agent reads."""

from collections.abc import Iterator

from autograms_sheet.graph.checks.names import code_in, texts_in
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.faults import reported
from autograms_sheet.language.formula.calculator.results import Calculator, Target
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.template.text import Text
from autograms_sheet.problems import Address, Problems


def _uses(graph: Graph) -> Iterator[tuple[Code | Text, Address, str]]:
    for node in graph.nodes.values():
        yield from ((code, address, node.namespace) for code, address in code_in(node))
        yield from ((text, address, node.namespace) for text, address in texts_in(node))
    if graph.system_prompt:
        yield graph.system_prompt, graph.settings.addresses["system prompt"], ""


def check_calculators(graph: Graph, problems: Problems) -> None:
    targets: dict[tuple[Calculator, Target], Address] = {}
    for used, address, namespace in _uses(graph):
        calculator, codes = graph.calculators[namespace], [used] if isinstance(used, Code) else used.formulas
        names = used.reads if isinstance(used, Code) else used.required | used.optional
        areas = [area for code in codes for formula in code.formulas for area in formula.areas if area.top]
        wanted: list[Target] = [*sorted(names & calculator.names), *areas]
        for target in wanted:
            targets.setdefault((calculator, target), address)
    for (calculator, target), address in targets.items():
        with reported(problems, address):
            for cell, fault in calculator.faults(target):
                problems.error(fault.code, cell, fault.message)
    for calculator in {calculator for calculator, _ in targets}:
        for variable, cell in calculator.inputs_with_formulas():
            message = (
                f'A row saves into "{variable}", which is this cell\'s name, so its formula is not used. '
                "If it should be, save under another name."
            )
            problems.warning("input-has-formula", cell, message)
