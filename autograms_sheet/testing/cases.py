"""Reads the Tests tab, and the file of saved tests beside a sheet. Nothing here runs them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl

from autograms_sheet.graph.headers import Header, find_header_row, first_rows, read_header
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.parse.nodes import split_callable
from autograms_sheet.graph.parse.sheet import SPECIAL_TABS
from autograms_sheet.graph.settings import CONTACT
from autograms_sheet.graph.vocabulary import Variables, Vocabulary
from autograms_sheet.language.clock import Clock
from autograms_sheet.language.expressions.read import read_rule
from autograms_sheet.language.faults import CellFault, reported
from autograms_sheet.language.lengths import end_of, moving_of_clock
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.tables import read_table
from autograms_sheet.problems import Address, Problems, SheetError, did_you_mean, fold
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.read import read_book
from autograms_sheet.sheets.text import ERROR_TEXTS

if TYPE_CHECKING:
    from autograms_sheet.engine.state import Link

COLUMNS = ("test", "user", "expect node", "expect reply", "expect")
_LINK = re.compile(r"\(link:? +\??(?P<query>.*=.*)\)", re.IGNORECASE)
_CONTACT = re.compile(r"\(contact:? +(?P<contact>[^\s=]+)(?: +(?P<query>.*=.*))?\)", re.IGNORECASE)
_SPELLINGS = {name: name for name in (*COLUMNS, "notes")} | {"expect row": "expect node"}


class ExpectNode(NamedTuple):
    """`node` is an id, or None for the end of the conversation."""

    address: Address
    node: str | None


class ExpectReply(NamedTuple):
    address: Address
    text: str


class ExpectRule(NamedTuple):
    """`tables` are those that the rule uses and the flow does not."""

    address: Address
    rule: Code
    tables: Mapping[str, object]


Expectation = ExpectNode | ExpectReply | ExpectRule


@dataclass
class CaseTurn:
    """`message` is None for the opening turn, which every case begins with."""

    address: Address
    message: str | None
    expectations: list[Expectation] = field(default_factory=list)
    link: "Link | None" = None


@dataclass
class Case:
    """One test: a whole conversation."""

    name: str
    address: Address
    steps: list[CaseTurn]


def saved_tests_file(folder: Path, stem: str) -> Path:
    return folder / f"{stem}.tests.csv"


def find_tests_header(tab: Tab, problems: Problems) -> Header | None:
    """None for a tab that is empty or, with an error, has no headers."""
    rows = first_rows(tab)
    found = (find_header_row(rows, _SPELLINGS, {"user", other}) for other in COLUMNS if other != "user")
    row = next(filter(None, found), None) or find_header_row(rows, _SPELLINGS, {"test"})
    if row is None:
        if rows:
            message = f"This tab needs a header row with: {', '.join(COLUMNS)}."
            problems.error("missing-header", Address(tab.name, rows[0].number, 1), message)
        return None
    own = Problems()
    header = read_header(tab, row, _SPELLINGS, own)
    # With a column ignored, tests would pass that check nothing.
    problems += [replace(problem, severity="error") for problem in own]
    return header


def _test_tabs(graph: Graph) -> Iterator[Tab]:
    book = graph.book
    if (tab := book.tab("Tests")) and all(node.tab != tab.name for node in graph.nodes.values()):
        yield tab
    if book.folder and (file := saved_tests_file(book.folder, book.name)).is_file() and file.stat().st_size:
        yield replace(read_book(file).tabs[0], name=f"[{file.name}]Tests")


def _is_switched_off(case: Case) -> bool:
    return case.name.startswith("#") and case.name not in ERROR_TEXTS


class _CaseReader:
    def __init__(self, graph: Graph, problems: Problems) -> None:
        self._graph, self._problems = graph, problems
        variables = Variables(graph.nodes.values())
        variables.names |= {"reply", *graph.host, *graph.filled_by_link}
        variables.names |= {CONTACT} if graph.uses_contact else set()
        not_data = {*map(fold, SPECIAL_TABS), *(fold(node.tab) for node in graph.nodes.values())}
        data_tabs = [tab for tab in graph.book.tabs if fold(tab.name) not in not_data]
        self._vocabulary = Vocabulary(variables, data_tabs, calculator=graph.calculators[""])

    def _find(self, written: str) -> str | None:
        name = split_callable(written)[0]
        if name in self._graph.nodes:
            return name
        for namespace in self._graph.namespaces.values():
            if node := namespace.directory.find(name) or namespace.directory.find(f"{name}()"):
                return node.id
        return None

    def _nodes(self, text: str, address: Address) -> Iterator[ExpectNode]:
        for line in text.splitlines():
            for name in filter(None, map(str.strip, [line] if self._find(line) else line.split(","))):
                if (node := self._find(name)) or fold(name) == "end":
                    yield ExpectNode(address, node)
                else:
                    hint = did_you_mean(name, self._graph.nodes) or " Write a name from the name column."
                    self._problems.error("unknown-node", address, f'There is no row named "{name}".{hint}')

    def _rules(self, text: str, address: Address) -> Iterator[ExpectRule]:
        advice = 'Write a rule such as guests = 4. Words to look for go under "expect reply".'
        try:
            rule = read_rule(text, self._vocabulary.names)
        except CellFault as fault:
            message = fault.message if "Write:" in fault.message else f"{fault.message} {advice}"
            self._problems.error(fault.code, address, message)
            return
        for name in self._vocabulary.unknown(rule):
            meant = self._vocabulary.suggest(name, in_code=True)
            hint = f'Did you mean "{meant}"?' if meant else advice
            self._problems.error("unknown-variable", address, f'No row sets "{name}". {hint}')
        known = self._vocabulary.variables.names | self._graph.namespaces[""].tables.keys()
        tables = {
            name: read_table(tab, self._problems, locale=self._graph.settings.locale)
            for name in rule.reads - known
            if self._vocabulary.is_sheets_own(name) and (tab := self._vocabulary.tab(name))
        }
        self._vocabulary.names.tables.update({**self._graph.namespaces[""].tables, **tables})
        yield ExpectRule(
            address, rule, {} if rule.formula else {name: each.rows for name, each in tables.items()}
        )

    def _expectations(self, header: Header, row: int, cells: Mapping[str, str]) -> Iterator[Expectation]:
        yield from self._nodes(cells.get("expect node", ""), header.address(row, "expect node"))
        if text := cells.get("expect reply"):
            yield ExpectReply(header.address(row, "expect reply"), text)
        if text := cells.get("expect"):
            yield from self._rules(text, header.address(row, "expect"))

    def _link(self, written: re.Match[str], address: Address) -> "Link | None":
        # Not at the top, as validate would then wait for the whole engine.
        from autograms_sheet.engine.dialogue.filled_in import can_pretend, pretend_link

        given = dict(parse_qsl(written["query"] or "", keep_blank_values=True))
        contact = written.groupdict().get("contact")
        for name in (each for each in given if not can_pretend(self._graph, each, contact)):
            message = (
                f'"{name}" is not remembered. List it in the setting "remember".'
                if contact
                else f'A link cannot fill in "{name}". List it in the setting "from link".'
            )
            self._problems.error("unknown-variable", address, message)
        return pretend_link(self._graph, given, contact)

    def read(self, header: Header) -> list[Case]:
        cases: list[Case] = []
        for row, cells in header.rows(self._problems):
            name, address = cells.get("test", ""), header.address(row.number, "test")
            # A name that is filled down a column goes on, as a blank does.
            is_new = name and not (cases and name == cases[-1].name and "user" in cells)
            if is_new or (not cases and cells.keys() - {"notes"}):
                cases.append(Case(name or f"row {row.number}", address, [CaseTurn(address, None)]))
            if not cases or _is_switched_off(cases[-1]):
                continue
            header.report_broken_cells(row, cells, self._problems)
            steps, user = cases[-1].steps, cells.get("user", "")
            if len(steps) == 1 and (link := _LINK.fullmatch(user) or _CONTACT.fullmatch(user)):
                steps[0].link = self._link(link, header.address(row.number, "user"))
            elif "user" in cells:
                steps.append(CaseTurn(header.address(row.number, "user"), cells["user"]))
                if how_long := moving_of_clock(cells["user"]):
                    with reported(self._problems, steps[-1].address):
                        end_of(how_long, Clock(self._graph.settings.time_zone))
            steps[-1].expectations += self._expectations(header, row.number, cells)
        return [case for case in cases if not _is_switched_off(case)]


def read_cases(graph: Graph) -> tuple[list[Case], Problems]:
    """The cases are fit to run only if there is no error among the problems."""
    cases: list[Case] = []
    problems = Problems()
    try:
        for tab in _test_tabs(graph):
            if header := find_tests_header(tab, problems):
                cases += _CaseReader(graph, problems).read(header)
    except SheetError as error:
        problems += error.problems
    for case in cases if not problems.errors else ():
        if not any(step.expectations for step in case.steps):
            message = (
                f'The test "{case.name}" expects nothing, so it only shows that no turn fails. Fill in '
                '"expect node", "expect reply" or "expect".'
            )
            problems.warning("expects-nothing", case.address, message)
    return cases, problems


def check_tests(graph: Graph) -> Problems:
    """All are warnings, since the agent runs without its tests."""
    return Problems(replace(problem, severity="warning") for problem in read_cases(graph)[1])
