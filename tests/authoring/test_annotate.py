import json
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill

from autograms_sheet.runtime.loading import check_source
from autograms_sheet.sheets import google
from tests.authoring.books import HELLO, cells, edit, graph_of, write
from tests.sheets.books import rewrite

FAULTY = """
    | name  | action     | instruction | transitions |
    | hello | chat_exact | Hi          | bey         |
    | bye   | end        | Bye         |             |
    | lost  | end        |             |             |
"""
RED, YELLOW, GREEN = "FFFFC6CD", "FFFFEA9B", "FF00CC00"


@pytest.mark.parametrize("kind", ["Flow.xlsx", "Flow.csv", "folder", "link"])
def test_each_problem_is_marked_listed_and_linked(run, monkeypatch, kind):
    source = write("Flow.xlsx" if kind == "link" else kind, Flow=FAULTY)
    if kind == "link":
        monkeypatch.setattr(google, "fetch_workbook", lambda _: (Path("Flow.xlsx").read_bytes(), "Flow"))
        source = "https://docs.google.com/spreadsheets/d/example/edit"
    result = run("validate", source, "--annotate", "out.xlsx", "--json", status=1)
    workbook = openpyxl.load_workbook("out.xlsx")
    flow, listing = workbook["Flow"], workbook["Problems"]
    assert (flow["D2"].fill.fgColor.rgb, flow["A4"].fill.fgColor.rgb) == (RED, YELLOW)
    assert json.loads(result.stdout)["problems"][0]["message"] in flow["D2"].comment.text
    assert [cell.hyperlink.location for cell in listing["B"][1:]] == ["'Flow'!D2", "'Flow'!A4"]
    assert check_source("out.xlsx")[1] == check_source(source)[1]


def test_annotating_again_clears_stale_marks_and_keeps_the_authors_own(run):
    def decorate(workbook):
        workbook["Flow"]["D2"].comment = Comment("Ask sales", "support")
        workbook["Flow"]["D2"].fill = PatternFill("solid", fgColor=GREEN)

    def mend(workbook):
        assert workbook["Flow"]["D2"].comment.text.startswith("Ask sales\n")
        workbook["Flow"]["D2"], workbook["Flow"]["A4"] = "bye", "#lost"

    edit(write("a.xlsx", Flow=FAULTY, Problems="| mine |"), decorate)
    run("validate", "a.xlsx", "--annotate", "b.xlsx", status=1)
    edit("b.xlsx", mend)
    run("validate", "b.xlsx", "--annotate", "c.xlsx")
    flow = openpyxl.load_workbook("c.xlsx")["Flow"]
    assert (flow["D2"].comment.text, flow["D2"].fill.fgColor.rgb) == ("Ask sales", GREEN)
    assert (flow["A4"].comment, flow["A4"].fill.fill_type) == (None, None)
    assert list(cells("c.xlsx")) == ["Flow", "Problems", "Problems 2"]
    assert cells("c.xlsx")["Problems 2"][1:] == [["", "", "No problems were found."]]
    run("convert", "c.xlsx", "-o", "folder")
    assert list(cells("folder")) == ["Flow", "Problems"]


def test_formulas_keep_their_results(run):
    def add_formulas(workbook):
        workbook["Flow"]["C2"], workbook["Flow"]["A2"] = '="a<"&"b"', "=1+1"

    edit(write("a.xlsx", Flow=HELLO), add_formulas)
    saved = {"A2": "><f>1+1</f><v>2</v>", "C2": ' t="str"><f>"a&lt;"&amp;"b"</f><v>a&lt;b</v>'}

    def add_results(xml):
        for cell, body in saved.items():
            start = xml.index(f'<c r="{cell}"')
            xml = f'{xml[:start]}<c r="{cell}"{body}{xml[xml.index("</c>", start) :]}'
        return xml

    rewrite(Path("a.xlsx"), add_results, "xl/worksheets/sheet1.xml")
    assert "original" not in run("validate", "a.xlsx", "--annotate", "b.xlsx").output
    assert cells("b.xlsx")["Flow"][1] == ["2", "end", "a<b"]
    assert openpyxl.load_workbook("b.xlsx")["Flow"]["A2"].value == "=1+1"


def test_what_the_copy_may_lack_is_said(run):
    edit(write("a.xlsx", Flow=HELLO), lambda workbook: workbook["Flow"].add_chart(BarChart(), "F1"))
    assert "charts" in run("validate", "a.xlsx", "--annotate", "b.xlsx").output


def test_a_workbook_that_openpyxl_cannot_open_is_copied_as_text(run):
    rewrite(
        write("a.xlsx", Flow=FAULTY),
        lambda xml: xml.replace('vertical="top"', 'vertical="up"'),
        "xl/styles.xml",
    )
    assert "only its text" in run("validate", "a.xlsx", "--annotate", "b.xlsx", status=1).output
    assert check_source("b.xlsx")[1] == check_source("a.xlsx")[1]


def test_a_problem_in_merged_cells_is_marked_where_it_shows(run):
    flow = [["name", "action", "instruction"], ["a", "sya", "One"], ["b", "", "Two"]]
    edit(write("a.xlsx", Flow=flow), lambda workbook: workbook["Flow"].merge_cells("B2:B3"))
    run("validate", "a.xlsx", "--annotate", "b.xlsx", status=1)
    assert 'no action "sya"' in openpyxl.load_workbook("b.xlsx")["Flow"]["B2"].comment.text


def test_a_copy_elsewhere_still_finds_its_imports(run):
    write(
        "library.csv", Flow="| name | action | instruction | transitions |\n| two() | python | 2 | return |"
    )
    write("a.xlsx", Flow=HELLO, Settings=[["import", "library.csv"]])
    Path("checked").mkdir()
    run("validate", "a.xlsx", "--annotate", "checked/a.xlsx")
    assert "library/two()" in graph_of("checked/a.xlsx").nodes


def test_the_copy_is_never_the_source_and_always_a_workbook(run):
    before = write("a.xlsx", Flow=HELLO).read_bytes()
    assert "is being read" in run("validate", "a.xlsx", "--annotate", "./a.xlsx", status=1).output
    assert Path("a.xlsx").read_bytes() == before
    assert ".xlsx" in run("validate", "a.xlsx", "--annotate", "b.csv", status=2).output
    assert "was not written" in run("validate", "none.xlsx", "--annotate", "b.xlsx", status=1).output
