"""Sorts a book's tabs by what they are, makes its nodes, and follows its imports."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from autograms_sheet.graph.model import Node
from autograms_sheet.graph.parse.nodes import read_node, split_callable
from autograms_sheet.graph.parse.rows import FlowRow, find_flow_header, read_steps
from autograms_sheet.graph.parse.stored_formulas import formulas_below, with_own_formulas
from autograms_sheet.graph.settings import CONTACT, Settings, read_settings
from autograms_sheet.graph.vocabulary import Variables, Vocabulary, is_free, own_name
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.formula.calculator.results import Calculator
from autograms_sheet.problems import Address, Problem, Problems, SheetError, closest, fold
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.sheets.read import read_book
from autograms_sheet.sheets.xlsform import IS_XLSFORM, form_tabs

SPECIAL_TABS = ("Settings", "Tools", "Tests")


@dataclass
class Sheet:
    """One book, before its rows are connected. `namespace` is blank for the agent's own."""

    book: Book
    namespace: str
    path: Path | None = None
    settings: Settings = field(default_factory=Settings)
    data_tabs: list[Tab] = field(default_factory=list)
    tools_tab: Tab | None = None
    flows: list[list[tuple[Node, FlowRow]]] = field(default_factory=list)
    imports: list["Sheet"] = field(default_factory=list)

    @property
    def nodes(self) -> list[Node]:
        return [node for flow in self.flows for node, _ in flow]

    def read_nodes(self, names: Names, problems: Problems) -> None:
        """Reads each row again, now that it is known what every row sets."""
        tab_names = [own_name(tab) for tab in self.data_tabs]
        for flow in self.flows:
            for index, (first, step) in enumerate(flow):
                step.names = names
                flow[index] = read_node(step, first.id, tab_names, problems), step
                flow[index][0].namespace = self.namespace


def _make_nodes(sheet: Sheet, flows: list[list[FlowRow]], problems: Problems) -> None:
    prefix = f"{sheet.namespace}/" if sheet.namespace else ""
    tab_names = [own_name(tab) for tab in sheet.data_tabs]
    written = {step.cells.get("name") for steps in flows for step in steps}
    named: dict[str, FlowRow] = {}
    for steps in flows:
        sheet.flows.append([])
        anchor, distance = steps[0].header.tab.name, 0
        for step in steps:
            name = split_callable(step.cells.get("name", ""))[0]
            if first := named.get(name):
                problems.error(
                    "duplicate-name",
                    step.address("name"),
                    f'The name "{name}" is already used at {first.address("name")}. Rename one of the two. '
                    "For another branch of the same row, leave the name and the action blank.",
                )
            if name and not first:
                anchor, distance = name, 0
            else:
                # Named after the row above, so that a saved conversation survives edits elsewhere.
                while (name := f"{anchor}+{(distance := distance + 1)}") in written or name in named:
                    pass
            named[name] = step
            node = read_node(step, prefix + name, tab_names, Problems())
            sheet.flows[-1].append((node, step))


def _report_no_flow(book: Book, has_header: bool, problems: Problems) -> None:
    nearly = [index for index, problem in enumerate(problems) if problem.code == "missing-header"]
    for index in nearly if not has_header else ():
        problems[index] = replace(problems[index], severity="error")
    if not problems.errors:
        fix = (
            "Add a row below the headers, such as: hello, chat_exact, Hi!"
            if has_header
            else "One tab needs a header row with: name, action, instruction, transitions, conditions."
        )
        address = Address(book.tabs[0].name, 1, 1) if book.tabs else None
        problems.error("no-flow", address, f'"{book.name}" has no rows for an agent to run. {fix}')


def _read_sheet(book: Book, namespace: str, problems: Problems) -> Sheet:
    if any(header_rows := [formulas_below(tab) for tab in book.tabs]):
        # Whose formula a cell holds depends on the variables that the rows set.
        draft = _sorted_tabs(book, namespace, Problems())
        variables = Variables(draft.nodes)
        variables.names |= {*draft.settings.from_link}
        if is_free(CONTACT, variables, draft.data_tabs, [Calculator(book.tabs, ())]):
            variables.names.add(CONTACT)
        names = Vocabulary(variables, draft.data_tabs).names
        tabs = [
            with_own_formulas(tab, row, names, problems, is_xls=book.is_xls) if row else tab
            for tab, row in zip(book.tabs, header_rows, strict=True)
        ]
        book = replace(book, tabs=tabs)
    return _sorted_tabs(book, namespace, problems)


def _sorted_tabs(book: Book, namespace: str, problems: Problems) -> Sheet:
    sheet = Sheet(book, namespace)
    problems += book.warnings
    flows = []
    for tab in book.tabs:
        if header := find_flow_header(tab, problems):
            flows.append(read_steps(header, problems))
        elif fold(own_name(tab)) == "settings":
            sheet.settings = read_settings(tab, problems)
        elif fold(own_name(tab)) == "tools":
            sheet.tools_tab = tab
        elif fold(own_name(tab)) not in map(fold, SPECIAL_TABS):
            sheet.data_tabs.append(tab)
            if (meant := closest(tab.name, SPECIAL_TABS, 0.85)) and not book.tab(meant):
                message = (
                    f'The tab "{tab.name}" is read as a data table. If it is meant as "{meant}", rename it.'
                )
                problems.warning("unknown-tab", Address(tab.name, 1, 1), message)
    if not flows and not namespace and form_tabs(book):
        # Its settings tab is the form's own, so what was said of that is withdrawn.
        advice = "Make a sheet of it first: autograms-sheet convert FORM -o agent.xlsx"
        problems[:] = [Problem("error", IS_XLSFORM, f'"{book.name}" is an XLSForm. {advice}')]
    elif not any(flows):
        _report_no_flow(book, bool(flows), problems)
    _make_nodes(sheet, [steps for steps in flows if steps], problems)
    return sheet


def _labelled(book: Book, path: Path) -> Book:
    """Names the tabs as Excel does those of another file, so that an address says which file it is in."""
    return replace(book, tabs=[replace(tab, name=f"[{path.name}]{tab.name}") for tab in book.tabs])


def read_sheets(book: Book, problems: Problems) -> list[Sheet]:
    """The agent's own sheet, then each one that it imports, directly or not, once."""
    sheets = [_read_sheet(book, "", problems)]
    by_path: dict[Path, Sheet] = {}
    for sheet in sheets:
        for written, address in sheet.settings.imports:
            if sheet.book.folder is None or "://" in written or written.startswith(("\\\\", "//")):
                message = (
                    "Only a file on this computer can import, or be imported. Download both into one folder."
                )
                problems.error("bad-import", address, message)
                continue
            try:
                path = (sheet.book.folder / written.replace("\\", "/")).resolve()
                if path not in by_path:
                    taken = {each.namespace for each in sheets}
                    namespace = path.stem if path.stem not in taken else f"{path.stem}{len(sheets)}"
                    imported = book.imported.get(path) or read_book(path)
                    by_path[path] = _read_sheet(_labelled(imported, path), namespace, problems)
                    by_path[path].path = path
                    sheets.append(by_path[path])
                sheet.imports.append(by_path[path])
            except (SheetError, ValueError) as error:
                problems.error("bad-import", address, f'"{written}" cannot be imported. {error}')
    return sheets
