import random
import re
import subprocess
import sys
from datetime import date

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from autograms_sheet.problems import SheetError
from autograms_sheet.sheets import limits
from autograms_sheet.sheets.cells import Mark, MarkKind
from autograms_sheet.sheets.read import read_book
from tests.sheets.books import SHEET, grid, problem, rewrite, rows, save, with_rows


def test_text_is_intact(xlsx):
    cells = ["None", "NA", "null", "007", "It’s “ready”", "退款", "a_x005F_x0041_"]
    assert grid(save(xlsx, [cells])) == [[*cells[:-1], "a_x0041_"]]


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ("\xa0 hello\u200b\ufeff", "hello"),
        ("one_x000D_\ntwo", "one\ntwo"),
        ("one\r\ntwo\n", "one\ntwo"),
        ("if a:\n    b = 1", "if a:\n    b = 1"),
        ("\n  a = 1\n  if a:\n    b = 2", "a = 1\nif a:\n  b = 2"),
        (CellRichText("very ", TextBlock(InlineFont(b=True), "bold"), " text"), "very bold text"),
    ],
)
def test_cells_are_tidied(xlsx, stored, text):
    assert grid(save(xlsx, [[stored]])) == [[text]]


def test_gaps_and_a_far_styled_cell(xlsx):
    def change(sheet):
        sheet["C90000"] = "far"
        sheet["AMJ1048576"].font = Font(bold=True)

    assert [(row.number, row.cells) for row in rows(save(xlsx, [["a"]], change))] == [
        (1, ["a"]),
        (90000, ["", "", "far"]),
    ]


def test_a_wrong_dimension_and_missing_addresses_hide_nothing(xlsx):
    with_rows(
        xlsx,
        '<row><c><v>1</v></c><c/><c><v>2.0</v></c></row><row><c t="inlineStr"><is><t>東</t><rPh><t>ヒ</t></rPh></is></c></row>',
    )
    assert [(row.number, row.cells) for row in rows(xlsx)] == [(1, ["1", "", "2"]), (2, ["東"])]


@pytest.mark.parametrize(
    ("cell", "text", "mark"),
    [
        ('<c t="str"><f>B9</f><v>hi</v></c>', "hi", None),
        ('<c t="str"><f>""</f><v></v></c>', "", None),
        ("<c><f>1+1</f><v>2</v></c>", "2", None),
        ("<c><f>1+1</f><v/></c>", "", Mark(MarkKind.NO_VALUE, "=1+1")),
        ("<c><f>1+1</f><v>0</v></c>", "", Mark(MarkKind.NO_VALUE, "=1+1")),
        ('<c t="str"><f>B9</f></c>', "", Mark(MarkKind.NO_VALUE, "=B9")),
        ('<c t="e"><f>nope()</f><v>#NAME?</v></c>', "#NAME?", Mark(MarkKind.ERROR, "#NAME?")),
    ],
)
def test_formulas(xlsx, cell, text, mark):
    [row] = rows(with_rows(xlsx, f"<row>{cell}<c><v>1</v></c></row>"))
    assert (row.cells[0], row.marks.get(0)) == (text, mark)


def test_a_calculated_zero_is_a_value(xlsx):
    with_rows(xlsx, "<row><c><f>1-1</f><v>0</v></c></row>")
    assert grid(rewrite(xlsx, lambda text: text.replace('fullCalcOnLoad="1"', ""))) == [["0"]]


def test_merged_cells(xlsx):
    save(xlsx, [["title", "unseen"], ["top", "a"], ["unseen", "b"], [], ["next", "c"]])
    merges = '<mergeCells><mergeCell ref="A1:B1"/><mergeCell ref="A2:A4"/></mergeCells>'
    rewrite(xlsx, lambda text: text.replace("</sheetData>", f"</sheetData>{merges}"), SHEET)
    assert [(row.cells, row.marks) for row in rows(xlsx)] == [
        (["title", ""], {}),
        (["top", "a"], {}),
        (["", "b"], {0: Mark(MarkKind.MERGED, "top")}),
        (["next", "c"], {}),
    ]


def test_hidden_tabs_come_last_and_charts_are_left_out(xlsx):
    def change(sheet):
        sheet.parent.create_sheet("Old", 0).sheet_state = "hidden"
        sheet.parent.create_chartsheet("Chart")
        sheet.parent.active = 1

    assert [(tab.name, tab.hidden) for tab in read_book(save(xlsx, change=change)).tabs] == [
        ("Flow", False),
        ("Old", True),
    ]


def test_a_strict_workbook(xlsx):
    def iso_dates(sheet):
        sheet.parent.iso_dates = True

    def strict(text):
        text = text.replace(
            "schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"
        )
        return text.replace(
            "schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"
        )

    [row] = rows(rewrite(save(xlsx, [["a", date(2025, 1, 2)]], iso_dates), strict))
    assert (row.cells, row.marks) == (["a", "2025-01-02"], {1: Mark(MarkKind.DATE, "2025-01-02")})


def test_tags_with_a_prefix(xlsx):
    save(xlsx, [["a", 1], [None, 2]], lambda sheet: sheet.merge_cells("A1:A2"))
    rewrite(xlsx, lambda text: re.sub(r"<(/?)(?=\w)", r"<\1x:", text).replace("xmlns=", "xmlns:x="), SHEET)
    assert [(row.cells, len(row.marks)) for row in rows(xlsx)] == [(["a", "1"], 0), (["", "2"], 1)]


def test_a_workbook_saved_by_libreoffice(xlsx, libreoffice):
    cells = [["007", "=1-1", '=""', "=1/0", '="a"&"b"', True, "two\nlines"], [None, "x"]]
    first, second = rows(libreoffice(save(xlsx, cells, lambda sheet: sheet.merge_cells("A1:A2")), "xlsx"))
    assert first.cells == ["007", "0", "", "#DIV/0!", "ab", "TRUE", "two\nlines"]
    assert first.marks == {3: Mark(MarkKind.ERROR, "#DIV/0!")}
    assert second.marks == {0: Mark(MarkKind.MERGED, "007")}


def test_rows_are_read_only_as_far_as_asked_and_the_file_is_let_go(xlsx):
    with_rows(xlsx, "".join(f"<row><c><v>{n}</v></c></row>" for n in range(5000)) + "<broken")
    tab = read_book(xlsx).tabs[0]
    xlsx.unlink()
    assert next(iter(tab.rows())).cells == ["0"]
    with pytest.raises(SheetError, match="damaged"):
        list(tab.rows())


def test_a_tab_that_unpacks_enormously_is_refused(xlsx):
    assert problem(with_rows(xlsx, " " * 20_000_000)).code == "file-too-big"


def test_xml_entities_are_refused(xlsx):
    with_rows(xlsx, "<row><c><v>&a;</v></c></row>", before='<!DOCTYPE x [<!ENTITY a "1">]>')
    assert problem(xlsx).code == "unsafe-file"


@pytest.mark.parametrize(("limit", "code"), [("MAX_ROWS", "too-many-rows"), ("MAX_CELLS", "too-many-cells")])
def test_limits_name_the_first_row_beyond_them(xlsx, monkeypatch, limit, code):
    monkeypatch.setattr(limits, limit, 2)
    found = problem(save(xlsx, [["a"], ["b"], ["c"]]))
    assert (found.code, str(found.address)) == (code, "Flow!A3")


def test_a_half_saved_workbook(xlsx):
    whole = save(xlsx).read_bytes()
    for data in (whole[:2], whole[:100], whole[:-30], bytes(len(whole))):
        xlsx.write_bytes(data)
        assert problem(xlsx).code == "damaged-file"


def test_damage_never_changes_a_cell_unnoticed(xlsx):
    whole = save(xlsx, [["a", 1.5]]).read_bytes()
    chance = random.Random(2)
    for _ in range(400):
        data = bytearray(whole)
        data[chance.randrange(4, len(data))] = chance.randrange(256)
        xlsx.write_bytes(data)
        try:
            assert grid(xlsx) == [["a", "1.5"]]
        except SheetError:
            continue


def test_reading_imports_nothing_heavy(xlsx, text_file):
    code = "import sys; from autograms_sheet.sheets.read import read_book\nfor s in sys.argv[1:]: list(read_book(s).tabs[0].rows())\nprint({'openpyxl', 'numpy', 'urllib.request'} & set(sys.modules))"
    done = subprocess.run(
        [sys.executable, "-c", code, save(xlsx), text_file("a,b")], capture_output=True, text=True
    )
    assert done.stdout.strip() == "set()"
