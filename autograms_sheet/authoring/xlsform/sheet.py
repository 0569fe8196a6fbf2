"""An XLSForm to the tabs of a sheet."""

from typing import NamedTuple

from autograms_sheet.authoring.xlsform.expressions import Scope
from autograms_sheet.authoring.xlsform.flow import Flow
from autograms_sheet.authoring.xlsform.form import read_form
from autograms_sheet.authoring.xlsform.names import Names
from autograms_sheet.authoring.xlsform.rows import Rows
from autograms_sheet.authoring.xlsform.tables import Tables
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.columns import flow_grid
from autograms_sheet.graph.settings import SETTINGS_HEADER
from autograms_sheet.language.translations import language_code
from autograms_sheet.problems import Problems, SheetError
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.sheets.xlsform import form_tabs


class Converted(NamedTuple):
    """`remarks` name the form's cells that were not carried over as they are."""

    tabs: dict[str, list[list[str]]]
    remarks: Problems


def sheet_of(book: Book) -> Converted:
    """Raises SheetError, with the form's own cells, if the form is not valid."""
    problems, names = Problems(book.warnings), Names()
    form = read_form(form_tabs(book) or {}, problems)
    tables = Tables(form, book.folder, names, problems)
    rows = Rows(form, Scope(form, tables), names, problems)
    if not problems.errors:
        Flow(rows).write()
    if problems.errors:
        raise SheetError(list(dict.fromkeys(problems.errors)))

    tabs = {"Flow": flow_grid(rows.finish())}
    settings = {"title": form.title, "language": language_code(form.language) or ""}
    if any(settings.values()):
        tabs["Settings"] = [list(SETTINGS_HEADER), *([name, text] for name, text in settings.items() if text)]
    tabs |= {table.name: table.grid() for table in tables.made.values()}
    for error in build_graph(Book(book.name, [Tab.of(*each) for each in tabs.items()]))[1].errors:
        place = error.address
        source = rows.sources[place.row - 2] if place and place.tab == "Flow" and place.row > 1 else form.root
        message = f"This row cannot be carried over, as the sheet would have an error: {error.message}"
        problems.error("cannot-convert", source.entry.address("type"), message)
    if problems.errors:
        raise SheetError(problems.errors)
    remarks = sorted(dict.fromkeys(problems), key=lambda each: (each.address is None, each.address))
    return Converted(tabs, Problems(remarks))
