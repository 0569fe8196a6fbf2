"""Builds a graph from a book, and gathers every problem on the way."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from autograms_sheet.graph.checks.calculators import check_calculators
from autograms_sheet.graph.checks.calls import link_calls
from autograms_sheet.graph.checks.columns import check_columns
from autograms_sheet.graph.checks.contacts import check_remembered, reads_contact
from autograms_sheet.graph.checks.flow import check_flow
from autograms_sheet.graph.checks.forms import check_forms
from autograms_sheet.graph.checks.groups import read_guards
from autograms_sheet.graph.checks.names import check_names, check_tables, check_text
from autograms_sheet.graph.checks.options import type_options
from autograms_sheet.graph.checks.sums import check_sums
from autograms_sheet.graph.checks.swarms import check_swarms
from autograms_sheet.graph.checks.talk import check_talk
from autograms_sheet.graph.checks.timing import check_timing
from autograms_sheet.graph.checks.tools import check_tools, link_tools
from autograms_sheet.graph.checks.translations import TranslationReader
from autograms_sheet.graph.model import Graph, Namespace, Node, RowFinder, TargetKind
from autograms_sheet.graph.old_words import is_in_old_words
from autograms_sheet.graph.parse.branches import BranchReader
from autograms_sheet.graph.parse.sheet import Sheet, read_sheets
from autograms_sheet.graph.parse.targets import Directory
from autograms_sheet.graph.parse.tools_tab import read_tools
from autograms_sheet.graph.settings import CONTACT
from autograms_sheet.graph.tools import Tool
from autograms_sheet.graph.vocabulary import ALWAYS_SET, Variables, Vocabulary, is_free, own_name
from autograms_sheet.language.faults import CellFault, reported
from autograms_sheet.language.formula.calculator.results import Calculator
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.language.tables import Table, read_table
from autograms_sheet.language.template.text import Text, parse_text
from autograms_sheet.problems import Problem, Problems
from autograms_sheet.sheets.cells import Book


def _start(sheet: Sheet, directory: RowFinder, problems: Problems) -> str | None:
    if not sheet.settings.start:
        first = directory.find("start1") if directory.is_unique("start1") else None
        return first.id if first else next((node.id for node in sheet.nodes), None)
    with reported(problems, sheet.settings.addresses["start"]):
        target = directory.read_target(sheet.settings.start, None)
        if target.kind is not TargetKind.NODE:
            raise CellFault("The start must be the name of a row.", "bad-setting")
        return target.nodes[0]
    return None


def _system_prompt(sheet: Sheet, vocabulary: Vocabulary, problems: Problems) -> Text | None:
    if address := sheet.settings.addresses.get("system prompt"):
        with reported(problems, address):
            text = parse_text(sheet.settings.system_prompt, names=vocabulary.names)
            check_text(text, address, vocabulary, problems)
            return text
    return None


def _values_given(node: Node) -> Iterator[str]:
    yield from node.type.options if node.type else ()
    yield from [node.text.source] if node.text and node.action.name == "thought_exact" else ()
    for statement in node.code.statements if node.code else ():
        for part in ast.walk(statement):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                yield part.value


def _guess_variable_targets(nodes: list[Node], directory: RowFinder) -> None:
    """Where a `$variable` may lead, as far as the sheet shows: for pictures, and for looking ahead."""
    targets = [target for node in nodes for target in node.targets() if target.kind is TargetKind.VARIABLE]
    guesses: dict[str, dict[str, None]] = {target.written[1:]: {} for target in targets}
    for node in nodes if targets else ():
        for variable in guesses.keys() & (node.results | node.writes):
            found = (directory.find(value) for value in _values_given(node) if directory.is_unique(value))
            guesses[variable] |= dict.fromkeys(each.id for each in found if each)
    for target in targets:
        target.nodes = tuple(guesses[target.written[1:]])


def _connect(sheet: Sheet, vocabulary: Vocabulary, problems: Problems) -> Directory:
    nodes = sheet.nodes
    directory = Directory(nodes, vocabulary.names)
    reader = BranchReader(directory, vocabulary, problems)
    for flow in sheet.flows:
        for index, (node, step) in enumerate(flow, start=1):
            reader.connect(node, step, flow[index][0] if index < len(flow) else None)
    read_guards(nodes, directory, problems)
    _guess_variable_targets(nodes, directory)
    check_names(nodes, directory, vocabulary, problems)
    return directory


def _read_tools(sheet: Sheet, vocabulary: Vocabulary, problems: Problems) -> dict[str, Tool]:
    tables = [own_name(tab) for tab in sheet.data_tabs]
    found = read_tools(sheet.tools_tab, tables, sheet.book.folder, problems) if sheet.tools_tab else {}
    tools = {name: replace(tool, namespace=sheet.namespace) for name, tool in found.items()}
    link_tools(sheet.nodes, tools, vocabulary, problems)
    return tools


def _read_tables(sheet: Sheet, vocabulary: Vocabulary, problems: Problems) -> dict[str, Table]:
    tabs = {tab.name: tab for tab in vocabulary.tables_used.values()}
    tables = {name: read_table(tab, problems, locale=sheet.settings.locale) for name, tab in tabs.items()}
    by_spelling = {spelling: tables[tab.name] for spelling, tab in vocabulary.tables_used.items()}
    vocabulary.names.tables.update(by_spelling)
    check_tables(sheet.nodes, by_spelling, problems)
    return by_spelling


def _in_sheet_order(problems: Problems, book: Book) -> Problems:
    order = {tab.name: index for index, tab in enumerate(book.tabs)}

    def position(problem: Problem) -> tuple[int, str, int, int]:
        at = problem.address
        return (order.get(at.tab, len(order)), *at) if at else (-1, "", 0, 0)

    return Problems(sorted(dict.fromkeys(problems), key=position))


def _has_built_in_replies(sheet: Sheet) -> bool:
    """A sheet in AutoGRAMS 0.1's columns goes on as it did there, unless it asks for them."""
    if sheet.settings.built_in_replies is not None:
        return sheet.settings.built_in_replies
    return all(flow[0][1].has_jinja for flow in sheet.flows)


def _has_python_values(sheet: Sheet) -> bool:
    if sheet.settings.python_values is not None:
        return sheet.settings.python_values
    tops = (flow[0][1] for flow in sheet.flows)
    return any(not row.has_jinja or "python values" in row.header.columns for row in tops) or is_in_old_words(
        sheet.nodes
    )


def _knowing_skippable(text: Text | None, skippable: set[str]) -> Text | None:
    used = (text.required | text.optional) & skippable if text else None
    return replace(text, skippable=used) if text and used else text


def _mark_skippable(nodes: Collection[Node]) -> set[str]:
    """Tells each text which of its variables are answers that may be skipped, and gives them all."""
    skippable = {name for node in nodes for name in node.may_be_empty}
    for node in nodes if skippable else ():
        node.text, node.help, node.question, node.invalid_message = (
            _knowing_skippable(text, skippable)
            for text in (node.text, node.help, node.question, node.invalid_message)
        )
    return skippable


def build_graph(book: Book, host: Mapping[str, object] | None = None) -> tuple[Graph, Problems]:
    """The graph is fit to run only if there is no error among the problems."""
    problems = Problems()
    sheets = read_sheets(book, problems)
    own = sheets[0]
    has_python_values = _has_python_values(own)
    variables = Variables(node for sheet in sheets for node in sheet.nodes)
    variables.names |= {*(host or ()), *own.settings.from_link}
    translated = TranslationReader(sheets, variables, problems)
    namespaces = {}
    saved = variables.names - ALWAYS_SET
    calculators = {
        each.namespace: Calculator(each.book.tabs, saved, each.settings.locale, HELPERS) for each in sheets
    }
    tabs = [tab for sheet in sheets for tab in sheet.data_tabs]
    if has_contact := is_free(CONTACT, variables, tabs, calculators.values()):
        variables.names.add(CONTACT)
    system_prompt = None
    for sheet in sheets:
        vocabulary = Vocabulary(
            variables,
            sheet.data_tabs,
            host or (),
            is_python=has_python_values,
            calculator=calculators[sheet.namespace],
        )
        sheet.read_nodes(vocabulary.names, problems)
        tools = _read_tools(sheet, vocabulary, problems)
        directory = _connect(sheet, vocabulary, problems)
        if sheet is own:
            system_prompt = _system_prompt(sheet, vocabulary, problems)
        translated.read_texts(sheet, vocabulary)
        imports = tuple(dict.fromkeys(imported.namespace for imported in sheet.imports))
        tables = _read_tables(sheet, vocabulary, problems)
        namespaces[sheet.namespace] = Namespace(directory, tables, imports, tools)
        translated.read_tables(sheet, namespaces[sheet.namespace], vocabulary)
    nodes = {node.id: node for sheet in sheets for node in sheet.nodes}
    skippable = _mark_skippable(nodes.values())
    languages, translations = translated.finish()
    for texts in (each.texts for each in translations.values()):
        texts |= {
            cell: (_knowing_skippable(text, skippable) or text, at) for cell, (text, at) in texts.items()
        }
    graph = Graph(
        title=own.settings.title or book.name,
        nodes=nodes,
        start=_start(own, namespaces[""].directory, problems),
        settings=replace(own.settings, python_values=has_python_values),
        book=own.book,
        namespaces=namespaces,
        interjections=tuple(node for node in own.nodes if node.interjection),
        system_prompt=_knowing_skippable(system_prompt, skippable),
        imported_files=tuple(sheet.path for sheet in sheets if sheet.path),
        imported_books=tuple(sheet.book for sheet in sheets if sheet.path),
        host=host or {},
        calculators=calculators,
        languages=languages,
        translations=translations,
        has_built_in_replies=_has_built_in_replies(own),
    )
    if has_contact and reads_contact(graph):
        graph = replace(graph, uses_contact=True)
    link_calls(graph, problems)
    check_columns(graph, problems)
    check_calculators(graph, problems)
    check_tools(graph, problems)
    check_swarms(graph, problems)
    check_flow(graph, problems)
    check_talk(graph, problems)
    check_forms(graph, problems)
    check_timing(graph, problems)
    check_sums(graph, problems)
    check_remembered(graph, problems)
    type_options(graph, problems)
    return graph, _in_sheet_order(problems, book)
