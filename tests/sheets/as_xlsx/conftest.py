import io

import openpyxl
import pytest

from autograms_sheet.sheets.read import read_book, workbook_bytes


@pytest.fixture
def contents():
    """Every cell as it is read, by tab."""
    return lambda path: {
        (tab.name, tab.hidden): [(row.number, list(row.cells), dict(row.marks)) for row in tab.rows()]
        for tab in read_book(path).tabs
    }


@pytest.fixture
def formulas():
    """The formulas and defined names, as another program finds them in the rewritten workbook."""

    def read(path):
        workbook = openpyxl.load_workbook(io.BytesIO(workbook_bytes(path)))
        found = {name: each.attr_text for name, each in workbook.defined_names.items()}
        for sheet in workbook:
            found |= {(sheet.title, name): each.attr_text for name, each in sheet.defined_names.items()}
            for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
                text = cell.value if isinstance(cell.value, str) else f"{cell.value.ref}{cell.value.text}"
                found[sheet.title, cell.coordinate] = text.replace("_xlfn.", "").replace("E()", "E")
        return found

    return read
