from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.changes import changed_cells, digest_of
from autograms_sheet.sheets.read import read_book
from tests.tables import grid

BEFORE = """
    | name | action | instruction |
    | a    | say    | One.        |
    | b    | say    | Two.        |
    | c    | end    | Three.      |
"""


def changes(after):
    found = changed_cells("Flow", Tab.of("Flow", grid(BEFORE)), Tab.of("Flow", grid(after)))
    return [(each.address.cell, each.before, each.after, each.is_removed) for each in found]


def test_rows_and_columns_that_only_move_along_are_no_change():
    assert changes("""
        | name | notes | action | instruction |
        | new  |       | ask    | Who?        |
        | a    |       | say    | One!        |
        | c    |       | end    | Three.      |
    """) == [
        ("B1", "", "notes", False),
        ("A2", "", "new", False),
        ("C2", "", "ask", False),
        ("D2", "", "Who?", False),
        ("D3", "One.", "One!", False),
        ("A3", "b", "", True),
        ("B3", "say", "", True),
        ("C3", "Two.", "", True),
    ]


def test_a_renamed_header_is_one_change():
    assert changes(BEFORE.replace("instruction", "text")) == [("C1", "instruction", "text", False)]


def test_a_formula_counts_and_a_colour_does_not(tmp_path):
    from openpyxl import Workbook
    from openpyxl.styles import Font

    def tab(formula, colour):
        sheet = (workbook := Workbook()).active
        sheet["A1"], sheet["A2"], sheet["A1"].font = "total", formula, Font(color=colour)
        workbook.save(tmp_path / "sums.xlsx")
        return read_book(tmp_path / "sums.xlsx").tabs[0]

    first, red, other = tab("=1+2", "000000"), tab("=1+2", "FF0000"), tab("=2+1", "000000")
    assert digest_of(first) == digest_of(red) != digest_of(other)
    assert [(each.before, each.after) for each in changed_cells("Sheet", first, other)] == [("=1+2", "=2+1")]
