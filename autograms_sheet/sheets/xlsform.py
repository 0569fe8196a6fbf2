"""Tells whether a book is an XLSForm, the survey format of ODK and KoboToolbox, and finds its tabs."""

from itertools import islice

from autograms_sheet.problems import fold
from autograms_sheet.sheets.cells import Book, Row, Tab

IS_XLSFORM = "xlsform"


def _sections(tab: Tab) -> dict[str, Tab]:
    """A form in one CSV file has each tab's name alone in column A, above that tab's rows."""
    sections: dict[str, list[Row]] = {}
    rows: list[Row] = []
    for row in tab.rows():
        if row.cells[0]:
            rows = sections.setdefault(fold(row.cells[0]), [])
        if any(row.cells[1:]):
            rows.append(row._replace(cells=["", *row.cells[1:]]))
    return {name: Tab(tab.name, rows.copy) for name, rows in sections.items()}


def _first_cells(tab: Tab) -> list[str]:
    return [fold(text) for row in islice(tab.rows(), 1) for text in row.cells]


def form_tabs(book: Book) -> dict[str, Tab] | None:
    """By their folded names. None if the book is no XLSForm."""
    tabs = {fold(tab.name): tab for tab in book.tabs}
    if "survey" not in tabs and len(book.tabs) == 1:
        (only,) = book.tabs
        first = _first_cells(only)
        tabs = _sections(only) if first[:1] in (["survey"], ["choices"], ["settings"]) else {"survey": only}
    headers = set(_first_cells(tabs["survey"])) if "survey" in tabs else set()
    is_form = (
        headers & {"type", "command"}
        and headers & {"name", "tag"}
        and not headers & {"action", "instruction"}
    )
    return tabs if is_form else None
