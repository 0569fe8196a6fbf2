import zipfile

import pytest

from autograms_sheet.sheets.cells import MarkKind
from autograms_sheet.sheets.read import read_book
from tests.sheets.books import grid, problem, rows

TEXT = '<table-cell value-type="string" {}><p>{}</p></table-cell>'


@pytest.fixture
def ods(tmp_path):
    def write(table, body="spreadsheet", manifest="", styles=""):
        with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
            archive.writestr("META-INF/manifest.xml", f"<manifest>{manifest}</manifest>")
            archive.writestr(
                "content.xml",
                f'<document><automatic-styles>{styles}</automatic-styles><body><{body}><table name="Flow">{table}</table></{body}></body></document>',
            )
        return tmp_path / "a.ods"

    return write


def test_empty_repeats_cost_nothing_and_keep_the_row_numbers(ods):
    blank = (
        '<table-row number-rows-repeated="1000000"><table-cell number-columns-repeated="16384"/></table-row>'
    )
    path = ods(
        f"{blank}<table-row-group><table-row>{TEXT.format('', 'far')}</table-row></table-row-group>{blank}"
    )
    assert [(row.number, row.cells) for row in rows(path)] == [(1_000_001, ["far"])]


@pytest.mark.parametrize(
    ("down", "across", "text"),
    [(1_048_576, 1, "x"), (1000, 16384, "x"), (9000, 1, "x" * 30000)],
    ids=range(3),
)
def test_filled_repeats_are_refused_before_they_are_made(ods, down, across, text):
    cell = TEXT.format(f'number-columns-repeated="{across}"', text)
    found = problem(ods(f'<table-row number-rows-repeated="{down}">{cell}</table-row>'))
    assert (found.code, str(found.address)) == ("too-many-cells", "Flow!A1")


def test_a_formula_with_no_result_is_not_blank(ods):
    path = ods('<table-row><table-cell formula="of:=IF(guests&gt;[$Rates.B2];Tenants[name];1)"/></table-row>')
    mark = rows(path)[0].marks[0]
    assert (mark.kind, mark.value) == (MarkKind.NO_VALUE, "=IF(guests>Rates!B2,Tenants[name],1)")


def test_a_formula_on_another_file_keeps_its_result_and_is_named(ods):
    path = ods(
        """<table-row><table-cell formula="of:=['file:///b.ods'#$A.A1]" value-type="float" value="3"/></table-row>"""
    )
    (warning,) = read_book(path).warnings
    assert (grid(path), warning.code, str(warning.address)) == ([["3"]], "unreadable-formula", "Flow!A1")


def test_values_are_read_whatever_language_showed_them(ods):
    styles = """<date-style name="N1" automatic-order="true"><day/><text>.</text><month/><text>.</text><year/></date-style>
        <style family="table-cell" name="short" data-style-name="N1"/>"""
    cells = """<table-cell value-type="date" date-value="2027-03-04"><p>4.3.27</p></table-cell>
        <table-cell value-type="float" value="1.5"><p>1,5</p></table-cell>
        <table-cell value-type="error" formula="of:=SQRT(-1)"><p>Fehler:502</p></table-cell>
        <table-cell value-type="date" date-value="1850-01-02"><p>2.1.50</p></table-cell>"""
    path = ods(
        f'<table-column default-cell-style-name="short"/><table-row>{cells}</table-row>', styles=styles
    )
    assert grid(path) == [["2027-03-04", "1.5", "#VALUE!", "1850-01-02"]]


def test_a_password_and_another_kind_of_document_are_named(ods):
    assert (
        problem(ods("", manifest="<file-entry><encryption-data/></file-entry>")).code == "password-protected"
    )
    assert problem(ods("", body="text")).code == "unsupported-format"
