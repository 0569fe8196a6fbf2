"""Writes an agent as a workbook, a CSV file or a folder, once the copy is known to behave the same."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from autograms_sheet.authoring import places
from autograms_sheet.authoring.compare import first_difference, pair_nodes
from autograms_sheet.authoring.grids import (
    Cells,
    add_setting,
    fit_one_file,
    kept_tabs,
    own_tabs,
    plain_tabs,
    put,
)
from autograms_sheet.authoring.legacy import rewrite_legacy_columns
from autograms_sheet.authoring.workbook import write_sheet
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.parse.rows import find_flow_header, read_steps
from autograms_sheet.problems import Address, Problems, SheetError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.read import CSV_SUFFIXES, WORKBOOK_SUFFIXES, is_link, read_book
from autograms_sheet.sheets.write import check_can_hold, is_folder


class _Trial(NamedTuple):
    """What a sheet is once written and read again. `tab_names` gives each tab's name there."""

    graph: Graph
    problems: Problems
    tab_names: dict[str, str]


def convert(source: str | Path, out: Path, *, encoding: str | None = None) -> list[str]:
    """Gives notes for the author. Nothing is written if the source has errors, or the copy would differ."""
    graph, _ = load_graph(source, encoding=encoding)
    places.refuse_to_replace_source(source, graph, out)
    folder = out.absolute() if is_folder(out) else out.absolute().parent
    tabs = plain_tabs(graph)
    tabs = {name: tabs[name] for name in places.in_saved_order(source, tabs)}
    # A lone CSV file's tab is named after the file, which says nothing in a workbook or a folder.
    is_lone_file = Path(source).suffix.lower() in CSV_SUFFIXES and len(tabs) == 1
    renamed = dict.fromkeys(tabs, "Flow") if is_lone_file else {}
    notes = _left_behind(source, graph, folder) + rewrite_legacy_columns(graph, tabs)
    lost_setting = fit_one_file(tabs, out)
    kept = kept_tabs(graph, tabs)
    check_can_hold(out, tabs)
    for address, paths in places.relinked_imports(graph, folder).items():
        put(tabs[address.tab], address.row, address.column, paths)
        notes.append("The import setting now leads from the new place to the same files.")

    trial = _try_out(tabs, renamed, out, folder, kept)
    ids = pair_nodes(graph, trial.graph, trial.tab_names)
    if ids.get(graph.start or "") != trial.graph.start and not trial.problems.errors:
        notes.append(
            f'The start setting is now "{_pin_start(graph, tabs)}", as another tab comes first here.'
        )
        trial = _try_out(tabs, renamed, out, folder, kept)
        ids = pair_nodes(graph, trial.graph, trial.tab_names)
    if trial.problems.errors:
        raise _would_differ(f"the copy would have an error ({trial.problems.errors[0]})")
    if difference := first_difference(graph, trial.graph, ids):
        raise _would_differ(f"{difference[0]} would not work the same in the copy", difference[1])
    if graph.has_built_in_replies != trial.graph.has_built_in_replies:
        if not lost_setting:
            raise _would_differ("the built-in replies would not work the same in the copy")
        notes += lost_setting

    hidden = [tab.name for tab in graph.book.tabs if tab.hidden]
    write_sheet({renamed.get(name, name): grid for name, grid in tabs.items()}, out, hidden=hidden, kept=kept)
    if is_folder(out):
        places.save_tab_order(out, list(trial.tab_names.values()), [t.name for t in trial.graph.book.tabs])
    if len(tabs) > 1 and not is_lone_file:
        notes += [f'The tab "{old}" is now "{new}".' for old, new in trial.tab_names.items() if old != new]
    return list(dict.fromkeys(notes))


def convert_form(source: str | Path, out: Path, *, encoding: str | None = None) -> Problems:
    """Writes an XLSForm as a sheet. Gives the cells that were not carried over as they are."""
    from autograms_sheet.authoring.xlsform.sheet import sheet_of

    book = read_book(source, encoding=encoding)
    places.refuse_to_replace_source(source, build_graph(book)[0], out)
    tabs, remarks = sheet_of(book)
    check_can_hold(out, tabs)
    write_sheet(tabs, out)
    return remarks


def _would_differ(cause: str, address: Address | None = None) -> SheetError:
    message = (
        f"Nothing was written, because {cause}. Retype the cells as plain text, or shorten the tab's name."
    )
    return refusal("cannot-convert", message, address)


def _left_behind(source: str | Path, graph: Graph, folder: Path) -> list[str]:
    notes = []
    if not graph.calculators[""].tabs_read and (
        is_link(source) or Path(source).suffix.lower() in WORKBOOK_SUFFIXES
    ):
        notes.append(
            "Only the cells' text is copied: formulas become their results; colours and comments stay behind."
        )
    if graph.book.tab("Tools") and graph.book.folder and graph.book.folder.resolve() != folder.resolve():
        notes.append(f'Copy any files that the Tools tab names into "{folder}".')
    if graph.settings.documents and graph.book.folder and graph.book.folder.resolve() != folder.resolve():
        notes.append(f'Copy the documents that the Settings list into "{folder}".')
    return notes


def _text_of(tab: Tab) -> list[tuple[int, int, str]]:
    return [(row.number, index, text) for row in tab.rows() for index, text in enumerate(row.cells) if text]


def _try_out(
    tabs: dict[str, Cells], renamed: dict[str, str], out: Path, folder: Path, kept: list[Tab]
) -> _Trial:
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / ("copy" if is_folder(out) else f"Flow{out.suffix}")
        write_sheet({renamed.get(name, name): grid for name, grid in tabs.items()}, path, kept=kept)
        book = replace(read_book(path), folder=folder)
    # Writing can rename and reorder tabs, so each is found by its contents.
    unmatched = {tab.name: _text_of(tab) for tab in own_tabs(book)}
    tab_names = {}
    for name, grid in tabs.items():
        wanted = _text_of(next((tab for tab in kept if tab.name == name), Tab.of(name, grid)))
        matches = [other for other, text in unmatched.items() if text == wanted]
        if not matches:
            raise _would_differ("some text in this tab would change in the copy", Address(name, 1, 1))
        tab_names[name] = name if name in matches else matches[0]
        del unmatched[tab_names[name]]
    return _Trial(*build_graph(book), tab_names)


def _name_first_row(graph: Graph, tab: str, grid: Cells) -> str:
    directory = graph.namespaces[""].directory
    name = next(
        name for n in count(1) if not directory.is_unique(name := f"beginning {n}".removesuffix(" 1"))
    )
    header = find_flow_header(Tab.of(tab, grid), Problems())
    assert header
    column = header.columns.get("name") or max(map(len, grid)) + 1
    put(grid, header.row, column, "name")
    put(grid, read_steps(header, Problems())[0].number, column, name)
    return name


def _pin_start(graph: Graph, tabs: dict[str, Cells]) -> str:
    node = graph.nodes[graph.start or ""]
    name = node.name if "name" in node.cells else _name_first_row(graph, node.tab, tabs[node.tab])
    add_setting(tabs, "start", name)
    return name
