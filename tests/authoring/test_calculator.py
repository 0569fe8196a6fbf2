import re
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.datavalidation import DataValidation

from autograms_sheet import load
from tests.authoring.books import cells, edit
from tests.calculators import calculator

LOAN = {
    **{"A1": "Amount:", "B1": 5000, "A2": "Rate", "B2": 0.06, "A3": "Years", "B3": 2},
    **{"A4": "Insured?", "B4": "=TRUE()", "A5": "Start", "B5": date(2027, 1, 31), "A6": "Plan", "B6": "Gold"},
    **{
        "A8": "Monthly, in $US",
        "B8": '=-PMT(B2/12,B3*12,B1)+IF(B4,5)+(B6="Gold")',
        "A9": "Ends",
        "B9": "=EDATE(B5,B3*12)",
    },
    **{"E1": "Gold", "E2": "Plain, monthly"},
}
FORMATS = {"B1": '"$"#,##0', "B2": "0.0%", "B5": "yyyy-mm-dd", "B8": '"$"#,##0.00', "B9": "mmmm yyyy"}
NAMES = {"amount": "B1", "rate": "B2", "years": "B3", "insured": "B4", "start": "B5", "plan": "B6"}


def loan(names):
    def add_extras(book):
        tab, chart = book["Calc"], BarChart()
        for cell, rule in [
            ("B3", DataValidation("whole", "1", "30")),
            ("B6", DataValidation("list", "$E$1:$E$2")),
        ]:
            rule.add(cell)
            tab.add_data_validation(rule)
        chart.add_data(Reference(tab, 2, 1, 2, 3))
        tab.add_chart(chart)
        book.create_sheet("Flow")["A1"] = "Cash flow"

    edit(calculator(Path("loan.xlsx"), LOAN, names, formats=FORMATS), add_extras)


@pytest.mark.parametrize("names", [NAMES | {"monthly": "B8", "ends": "B9"}, {}], ids=["named", "bare"])
def test_a_calculator_becomes_an_agent(run, script_file, names):
    loan(names)
    said = run("new", "agent.xlsx", "--from", "loan.xlsx").output
    assert "asks 6 questions and gives 2 results" in said
    assert ("Calc!B1 is amount" in said) == (not names)
    assert [(row[2], row[6]) for row in cells("agent.xlsx")["Flow 2"] if row[1] == "ask"] == [
        ("Amount?", "money: USD"),
        ("Rate? (in per cent)", "number"),
        ("Years?", "integer"),
        ("Insured?", "yes/no"),
        ("Start?", "date"),
        ("Plan?", "one of: Gold\nPlain, monthly"),
    ]
    with load("agent.xlsx", model=script_file()) as agent:
        session = agent.start()
        replies = [session.send(each).reply for each in ("1200", "12", "50", "1", "no", "2030-05-01", "gold")]
    assert "from 1 to 30" in replies[2]
    assert replies[-1] == "Monthly, in $US: $107.62\nEnds: May 2031"


def test_the_authors_own_tabs_are_copied_byte_for_byte(run):
    loan({})
    before = Path("loan.xlsx").read_bytes()
    run("new", "agent.xlsx", "--from", "loan.xlsx")
    assert Path("loan.xlsx").read_bytes() == before
    with ZipFile("loan.xlsx") as original, ZipFile("agent.xlsx") as copy:
        own = [part for part in original.namelist() if re.search("worksheets|charts|drawings", part)]
        assert "xl/charts/chart1.xml" in own
        assert [part for part in own if original.read(part) != copy.read(part)] == []
    book = openpyxl.load_workbook("agent.xlsx")
    assert (book["Calc"]["B2"].number_format, book["Flow 2"]["A1"].font.b) == ("0.0%", True)


@pytest.mark.parametrize(
    ("contents", "out", "message"),
    [
        ({"A1": "Just notes"}, "agent.xlsx", "Name each cell that a person would fill in"),
        (LOAN, "agent.csv", "Only a workbook can hold a calculator"),
        (LOAN, "loan.xlsx", "already exists"),
    ],
)
def test_what_cannot_be_drafted_is_explained(run, contents, out, message):
    calculator(Path("loan.xlsx"), contents, {})
    assert message in " ".join(run("new", out, "--from", "loan.xlsx", status=1).output.split())
    assert [path.name for path in Path().iterdir()] == ["loan.xlsx"]


def test_a_formula_that_cannot_be_used_is_named_at_once(run):
    calculator(
        Path("loan.xlsx"), LOAN | {"B9": '=B1*INDIRECT("E"&B3)'}, NAMES | {"monthly": "B8", "ends": "B9"}
    )
    assert "Calc!B9: INDIRECT would let" in run("new", "agent.xlsx", "--from", "loan.xlsx").output


def test_the_quote_sample_passes_its_own_tests(run, script_file):
    run("new", "quote.xlsx", "--template", "quote")
    assert "2 passed, 0 failed" in run("test", "quote.xlsx", "--model", script_file()).output


def test_convert_keeps_a_calculator_or_refuses(run):
    loan({})
    run("new", "agent.xlsx", "--from", "loan.xlsx")
    run("convert", "agent.xlsx", "-o", "again.xlsx")
    assert openpyxl.load_workbook("again.xlsx")["Calc"]["B9"].value == LOAN["B9"]
    assert cells("again.xlsx") == cells("agent.xlsx")
    assert "Only an .xlsx" in run("convert", "agent.xlsx", "-o", "folder", status=1).output
