from datetime import date, time
from pathlib import Path

import openpyxl
import pytest

from autograms_sheet.authoring import convert
from tests.authoring.books import HELLO, cells, edit, graph_of, write


@pytest.mark.parametrize("first_name", ["hello", ""])
def test_the_start_and_the_tab_order_survive_a_folder(run, first_name):
    first = [["name", "action", "instruction", "transitions"], [first_name, "say", "Hi", "bye"]]
    write("agent.xlsx", Welcome=first, Zoo="| a |", Closing=HELLO.replace("hello", "bye"))
    assert "start setting" in run("convert", "agent.xlsx", "-o", "folder").output
    run("convert", "folder", "-o", "again.xlsx")
    for source in ("folder", "again.xlsx"):
        graph = graph_of(source)
        assert graph.nodes[graph.start].tab == "Welcome"
    assert list(cells("again.xlsx")) == ["Welcome", "Zoo", "Closing", "Settings", "Help"]


def test_the_start_goes_under_the_settings_own_headers(run):
    settings = [["My settings"], ["notes", "value", "setting"], ["", "Shop", "title"]]
    write("agent.xlsx", Main=HELLO, Extra=HELLO.replace("hello", "other"), settings=settings)
    run("convert", "agent.xlsx", "-o", "folder")
    assert cells("folder")["settings"] == [*settings, ["", "hello", "start"]]


@pytest.mark.parametrize("locale", ["", "en-US", "de-DE"])
@pytest.mark.parametrize("out", ["folder", "copy.xlsx"])
def test_table_values_keep_their_types(run, locale, out):
    flow = "| action | instruction |\n| end | {{ Prices }} |"
    write(
        "agent.xlsx",
        Flow=flow,
        Settings=[["locale", locale]],
        Prices=[["day", "at", "cost", "rate", "size", "code", "shop"]],
    )

    def add_rows(workbook):
        for size in (1.125, 2.375):
            workbook["Prices"].append([date(2027, 4, 3), time(9, 5), 1234.567, 0.15, size, 7, "North"])
        for row in workbook["Prices"]["A2:F3"]:
            for cell, code in zip(
                row, ["dd/mm/yy", "h:mm AM/PM", "$#,##0.00", "0%", "General", "000"], strict=True
            ):
                cell.number_format = code
        workbook["Prices"].merge_cells("G2:G3")

    edit("agent.xlsx", add_rows)
    run("convert", "agent.xlsx", "-o", out)
    row = {
        "day": date(2027, 4, 3),
        "at": time(9, 5),
        "cost": 1234.567,
        "rate": 0.15,
        "code": "007",
        "shop": "North",
    }
    for source in ("agent.xlsx", out):
        assert graph_of(source).namespaces[""].tables["Prices"].rows == [
            row | {"size": 1.125},
            row | {"size": 2.375},
        ]
    assert cells(out)["Prices"][1][2:4] in (["$1234.567", "15%"], ["$1234,567", "15%"])


def test_a_total_does_not_become_data(run):
    flow = "| action | instruction |\n| end | {{ Prices }} |"
    write("agent.xlsx", Flow=flow, Prices=[["room", "cost"], ["Oak", "5"], ["Elm", "6"]])
    edit("agent.xlsx", lambda workbook: workbook["Prices"].append(["All", "=SUM(B2:B3)"]))
    run("convert", "agent.xlsx", "-o", "folder")
    assert [row["room"] for row in graph_of("folder").namespaces[""].tables["Prices"].rows] == ["Oak", "Elm"]


def test_merged_cells_in_a_flow_are_filled_in(run):
    write("agent.xlsx", Flow=[["name", "action", "instruction"], ["a", "say", "One"], ["b", "", "Two"]])
    edit("agent.xlsx", lambda workbook: workbook["Flow"].merge_cells("B2:B3"))
    run("convert", "agent.xlsx", "-o", "agent.csv")
    assert cells("agent.csv")["agent"][2] == ["b", "say", "Two"]


def test_text_and_the_authors_columns_come_through_every_form(run):
    flow = [
        ["Our agent"],
        ["Name", "Action", "Instruction", "Owner"],
        ["007", "say", "=1+1", "@sales"],
        ["1-2", "end", "-5 °C; ok", "+44"],
    ]
    write("a.csv", Flow=flow)
    for source, out in [("a.csv", "b.xlsx"), ("b.xlsx", "c.xlsx"), ("c.xlsx", "d"), ("d", "e.tsv")]:
        run("convert", source, "-o", out)
        assert next(iter(cells(out).values())) == flow
    workbook = openpyxl.load_workbook("c.xlsx")
    assert workbook.sheetnames == ["Flow", "Help"]
    assert workbook["Flow"]["C3"].data_type == "s"
    assert "'=1+1" in Path("d/Flow.csv").read_text(encoding="utf-8")


def test_imports_still_resolve(run):
    write(
        "library.csv", Flow="| name | action | instruction | transitions |\n| two() | python | 2 | return |"
    )
    write(
        "agent.xlsx", Flow="| action | instruction |\n| call | two() |", Settings=[["import", "library.csv"]]
    )
    run("convert", "agent.xlsx", "-o", "folder")
    assert cells("folder")["Settings"] == [["import", "../library.csv"]]
    run("convert", "folder", "-o", "again.xlsx")
    assert "library/two()" in graph_of("again.xlsx").nodes


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("a.xlsx", "a.xlsx"),
        ("a.xlsx", "folder/../a.xlsx"),
        ("folder", "folder"),
        ("folder", "folder/Flow.csv"),
        ("folder/Flow.csv", "folder"),
    ],
)
def test_the_source_is_never_changed(run, source, out):
    files = [write("a.xlsx", Flow=HELLO), write("folder", Flow=HELLO) / "Flow.csv"]
    before = [file.read_bytes() for file in files]
    assert "is being read" in run("convert", source, "-o", out, status=1).output
    assert [file.read_bytes() for file in files] == before


def test_tabs_are_not_lost_to_a_csv_file_but_empty_ones_do_not_count(run):
    write("a.xlsx", Flow=HELLO, Prices="| a |")
    assert "Flow, Prices" in run("convert", "a.xlsx", "-o", "a.csv", status=1).output
    assert not Path("a.csv").exists()
    write("a.xlsx", Flow=HELLO, Sheet2=[])
    run("convert", "a.xlsx", "-o", "a.csv")


def test_a_sheet_with_errors_is_refused(run):
    write("a.csv", Flow=HELLO.replace("end", "emd"))
    assert "a!B2" in run("convert", "a.csv", "-o", "a.xlsx", status=1).output


def test_a_table_whose_name_excel_would_cut_is_refused(run):
    name = "Prices_of_everything_that_we_sell_today"
    write("folder", Flow=f"| action | instruction |\n| end | {{{{ {name} }}}} |", **{name: "| a |\n| 1 |"})
    assert "Nothing was written" in run("convert", "folder", "-o", "a.xlsx", status=1).output
    assert not Path("a.xlsx").exists()


def test_a_copy_that_would_behave_differently_is_not_written(run, monkeypatch):
    def spoil(graph, tabs):
        tabs["a"][1][2] = "Bye"
        return []

    monkeypatch.setattr(convert, "rewrite_legacy_columns", spoil)
    write("a.csv", Flow=HELLO)
    assert "a!A2: Nothing was written" in run("convert", "a.csv", "-o", "a.xlsx", status=1).output
