"""Writes a copy of a calculator with a flow that asks for its inputs and says its results."""

import os
from pathlib import Path

from autograms_sheet.authoring.calculator.fields import MOST_QUESTIONS, Field, Finder
from autograms_sheet.authoring.calculator.questions import Row, as_literal, rows_for
from autograms_sheet.authoring.workbook import workbook_with
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.parse.rows import find_flow_header
from autograms_sheet.graph.parse.sheet import SPECIAL_TABS
from autograms_sheet.graph.settings import SETTINGS_HEADER
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.calculator.plan import address_of
from autograms_sheet.problems import Problems, column_letters, counted, fold
from autograms_sheet.sheets.cells import Book
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.read import read_book
from autograms_sheet.sheets.stored import DefinedName
from autograms_sheet.sheets.write import legal_tab_names, replace_files
from autograms_sheet.sheets.xlsx.package import Package
from autograms_sheet.sheets.xlsx.stored import StoredXlsx
from autograms_sheet.sheets.xlsx.validations import read_validations

_COLUMNS = [
    "name",
    "action",
    "instruction",
    "transitions",
    "conditions",
    "save as",
    "type",
    "optional",
    "help",
]
_COLUMNS += ["valid if", "invalid message", "notes"]
_HOW_TO_NAME = (
    "select it in Excel, type a name such as guests in the box left of the formula bar, and press Enter"
)


def _package_of(book: Book, source: str, out: Path) -> Package:
    if os.path.lexists(out):
        raise refusal("file-exists", f'"{out}" already exists, and was left as it is. Choose another name.')
    if out.suffix.lower() != ".xlsx":
        raise refusal("cannot-write", f'Only a workbook can hold a calculator. Name it "{out.stem}.xlsx".')
    stored = next((tab.workbook for tab in book.tabs), None)
    is_xlsx = "://" in source or Path(source).suffix.lower() == ".xlsx"
    if not (isinstance(stored, StoredXlsx) and is_xlsx):
        raise refusal("unsupported-format", f'Open "{source}" and save it as "Excel Workbook (.xlsx)" first.')
    for tab in book.tabs:
        if find_flow_header(tab, Problems()):
            raise refusal("cannot-write", f'"{source}" is an agent already: its tab "{tab.name}" is a flow.')
        if fold(tab.name) in map(fold, SPECIAL_TABS):
            message = (
                f'An agent keeps the tab name "{tab.name}" for its own use. Rename that tab in Excel first.'
            )
            raise refusal("cannot-write", message)
    return stored.package


def _defined_name(field: Field) -> DefinedName:
    grid, (row, column) = field.cell
    title = grid.title.replace("'", "''")
    return DefinedName(field.variable, f"'{title}'!${column_letters(column)}${row}")


def _flow(inputs: list[Field], results: list[Field], finder: Finder, package: Package) -> list[Row]:
    validations = {title: read_validations(package, title) for title in {f.cell[0].title for f in inputs}}
    rows = []
    for field in inputs:
        grid, (row, column) = field.cell
        own = (
            v
            for v in validations[grid.title]
            for b in v.boxes
            if b.top <= row <= b.bottom and b.left <= column <= b.right
        )
        first, *rest = rows_for(field, next(own, None), finder.references)
        note = f"Fills {address_of(field.cell)}. To keep that cell's own value, delete this row"
        rows += [first | {"notes": note + (" and the next." if rest else ".")}, *rest]
    lines = [f"{as_literal(field.label)}: {{{{ {field.variable} }}}}" for field in results]
    note = "Any defined name can go in double braces. It is shown as its cell shows it."
    return [*rows, {"name": "result", "action": "end", "instruction": "\n".join(lines), "notes": note}]


def write_from_calculator(source: str, out: Path) -> list[str]:
    """Gives notes for the author."""
    book = read_book(source)
    package = _package_of(book, source, out)
    try:
        inputs, results = (finder := Finder(book.tabs)).fields()
    except CellFault as fault:
        raise refusal(fault.code, fault.message) from None
    if not (inputs and results) or len(inputs) > MOST_QUESTIONS:
        found = (
            f"{len(inputs)} cells that might be questions"
            if results
            else "no formula that works on a labelled cell"
        )
        raise refusal(
            "no-calculator",
            f'"{source}" has {found}. Name each cell that a person would fill in, and each result: '
            f"{_HOW_TO_NAME}. Then save it and try again.",
        )
    own = [tab.name for tab in book.tabs]
    flow = [
        _COLUMNS,
        *([row.get(column, "") for column in _COLUMNS] for row in _flow(inputs, results, finder, package)),
    ]
    title = legal_tab_names([*own, "Flow"])[-1]
    tabs = {title: flow, "Settings": [list(SETTINGS_HEADER), ["title", book.name], ["locale", ""]]}
    new = [field for field in (*inputs, *results) if field.is_new]
    replace_files({out: workbook_with(package, tabs, own, map(_defined_name, new))})

    notes = [
        f'Its tab "{title}" asks {counted(len(inputs), "question")} and gives '
        f"{counted(len(results), 'result')}. "
        "Reword them, and delete the rows for what should not be asked, such as your own rates."
    ]
    if new:
        notes += ["These cells had no name, so the copy names them after their labels:"]
        notes += [f"  {address_of(field.cell)} is {field.variable}" for field in new]
    errors = build_graph(read_book(out))[1].errors
    return notes + ["It will run once these are corrected:"] * bool(errors) + [f"  {each}" for each in errors]
