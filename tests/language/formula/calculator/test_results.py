import shutil
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.worksheet.table import Table

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import Scope
from autograms_sheet.language.formula.calculator.results import Calculator
from autograms_sheet.language.showing import show
from autograms_sheet.language.tables import read_table
from autograms_sheet.problems import Problems
from autograms_sheet.sheets.read import read_book
from benchmarks.formulas_agreement import calculator_differences
from benchmarks.formulas_calculators import CALCULATORS
from tests.calculators import calculator


@pytest.fixture
def build(tmp_path):
    """A1 is `n`, A2 is `m`, and B1 is `out`. Gives a function from their answers to `out`."""

    def build(cells, names=None, locale="", **options):
        names = {"n": "A1", "m": "A2", "out": "B1"} | (names or {})
        path = calculator(tmp_path / "calc.xlsx", {"A1": 99, "A2": 99} | cells, names, **options)
        made = Calculator(read_book(path).tabs, ["n", "m"], locale)
        return lambda now=None, **answers: made.work_out(["out"], Scope(answers, now=now)).value("out")

    return build


def test_an_unanswered_input_is_neither_the_authors_nor_the_last_persons(build):
    for formula in ("=n*m", "=SUM(A1:A2)", "=IFERROR(n+m,0)", "=C1"):
        out = build({"B1": formula, "C1": "=OFFSET(A1,1,0)"})
        assert out(n=2, m=2) in (2, 4)
        with pytest.raises(CellFault, match='"out" is worked out from "m", which has no value yet'):
            out(n=2)


def test_an_input_is_needed_only_on_the_branch_that_is_taken(build):
    out = build({"B1": "=IF(n>0,m*5,7)"})
    assert (out(n=0), out(n=1, m=2), out(n=1, m=None)) == (7, 10, 0)


def test_an_error_names_the_cell_where_it_began(build):
    out = build({"B1": "=SUM(C1:C3)", "C1": "=IFERROR(1/0,0)", "C2": "=D5+1", "D5": "=10/n"})
    with pytest.raises(CellFault, match="The formula in Calc!D5 gives #DIV/0!"):
        out(n=0)


@pytest.mark.parametrize(
    ("code", "locale", "value", "shown"),
    [
        ("General", "", 1234.5, "1234.5"),
        ('"£"#,##0.00', "", 1234.5, "£1,234.50"),
        ("#,##0.00\\ [$€-407]", "de-DE", 1234.5, "1.234,50 €"),
        ("0.0%", "", 0.125, "12.5%"),
        ('0 "kg"', "", 2.6, "3 kg"),
        ("d mmm yyyy", "", date(2027, 3, 9), "9 Mar 2027"),
        ("h:mm AM/PM", "", time(14, 5), "2:05 PM"),
        ("d/m/yy hh:mm", "", datetime(2027, 3, 9, 8), "9/3/27 08:00"),
        ("[h]:mm", "", timedelta(hours=30), "30:00"),
    ],
)
def test_a_result_is_shown_as_its_cell_shows_it(tmp_path, code, locale, value, shown):
    path = calculator(tmp_path / "calc.xlsx", {"B1": "=n"}, {"n": "A1", "out": "B1"}, formats={"B1": code})
    results = Calculator(read_book(path).tabs, ["n"], locale).work_out(["out"], Scope({"n": value}))
    assert (results.value("out"), show(results.value("out", for_text=True), locale)) == (value, shown)


def test_today_follows_the_agents_clock(build):
    out = build({"B1": "=TODAY()+n"}, formats={"B1": "yyyy-mm-dd"})
    assert [out(datetime(2030, 1, day), n=1) for day in (1, 5)] == [date(2030, 1, 2), date(2030, 1, 6)]


def test_shared_formulas_move_as_they_were_filled(build):
    first = '><f t="shared" ref="C1:C2" si="0">A1*$A$1</f><v>0</v>'
    out = build({"B1": '=C1&"/"&C2'}, xml={"C1": first, "C2": '><f t="shared" si="0"/><v>0</v>'})
    assert out(n=2, m=5) == "4/10"


def test_a_spill_grows_and_shrinks_with_the_answers(build):
    spill = 'cm="1"><f t="array" ref="D1:D2">_xlfn.SEQUENCE(n)</f><v>1</v>'
    cells = {"B1": '=SUM(D1:D9)&"/"&SUM(_xlfn.ANCHORARRAY(D1))&"/"&C1', "C1": "=SUM(D2:D9)", "D2": 2}
    out = build(cells, xml={"D1": spill})
    assert [out(n=n) for n in (4, 1, 3, 5)] == ["10/10/9", "1/1/0", "6/6/5", "15/15/14"]


def test_a_spill_is_not_written_over_other_cells(build):
    out = build(
        {"B1": "=SUM(D1:D2)", "D3": "note"}, xml={"D1": 'cm="1"><f t="array" ref="D1">_xlfn.SEQUENCE(n)</f>'}
    )
    with pytest.raises(CellFault, match="Calc!D1 gives #SPILL!"):
        out(n=3)
    assert out(n=2) == 3


def test_an_excel_table_grows_with_the_rows_that_tools_add(tmp_path):
    path = calculator(tmp_path / "calc.xlsx", {"B1": "=SUM(Booked[n])"}, {"out": "B1"})
    book = openpyxl.load_workbook(path)
    for row in (["n"], [1], [2]):
        (book["Slots"] if "Slots" in book else book.create_sheet("Slots")).append(row)
    book["Slots"].add_table(Table(displayName="Booked", ref="A1:A3"))
    book.save(path)
    read = read_book(path)
    made, slots = Calculator(read.tabs, []), read_table(read.tab("Slots"), Problems())
    states = [
        slots.rows,
        [*slots.rows, {"n": 10}],
        [{"n": 5}, slots.rows[1], {"n": 10}, {"n": 20}],
        slots.rows,
    ]
    scopes = [Scope({}, {"Slots": slots}, {"Slots": rows}) for rows in states]
    assert [made.work_out(["out"], scope).value("out") for scope in scopes] == [3, 13, 37, 3]


def test_google_sheets_own_formulas_are_worked_out_and_not_taken_as_stored(build):
    wrapped = '=IFERROR(__xludf.DUMMYFUNCTION("{}"),99)'.format
    cells = {"C1": 1, "C2": 2, "C3": 3, "B1": "=SUM(D1:D5)", "D2": wrapped('""COMPUTED_VALUE""')}
    out = build(cells | {"D1": wrapped('FILTER(C1:C3,C1:C3>n,"&"C1:C3<m)')})
    assert (out(n=0, m=9), out(n=1, m=3)) == (6, 2)
    with pytest.raises(CellFault, match="Calc!B1: IMPORTRANGE reaches outside"):
        build({"B1": wrapped('IMPORTRANGE(""a"",""b"")')})(n=1)


def test_names_of_lists_numbers_and_formulas(build):
    names = {"n": "E1:E3", "m": "0.5", "twice": "SUM(n)*2", "out": "B1:B4"}
    out = build({"B1": "=twice*m", "B2": "=COUNT(n)", "E3": 99}, names)
    assert out(n=[1, 2], m=3) == [18, 2]
    with pytest.raises(CellFault, match='"n" has 4 values, but its name covers only 3 cells'):
        out(n=[1, 2, 3, 4], m=3)


@pytest.mark.parametrize("said", ["*", "<>", "a?n", "=D1"])
def test_a_users_text_is_no_formula_or_pattern(build, said):
    cells = {"D1": "ann", "D2": "bob", "C1": '="*"&n&"*"', "C2": "b*", "C3": "=TRIM(n)"}
    out = build(cells | {"B1": "=COUNTIF(D:D,n)&COUNTIF(D:D,C1)&COUNTIF(D:D,C3)&COUNTIF(D:D,C2)&n"})
    assert (out(n="ann"), out(n="o"), out(n=said)) == ("1111ann", "0101o", f"0001{said}")


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_calculator_agrees_with_libreoffice(tmp_path):
    compared, differences = calculator_differences(CALCULATORS["shipping"], 1, 2, tmp_path)
    assert (compared > 100, differences) == (True, [])


def test_digits_given_as_text_are_a_number_where_the_authors_value_is_one(build):
    out = build({"A2": "k9", "B1": '=SUM(A1,1)&" "&IF(A1>5000,"big","small")&" "&ISTEXT(A2)'})
    assert out(n="1003", m="12") == "1004 small TRUE"
