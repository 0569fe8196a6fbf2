import re
from pathlib import Path

import pytest

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import FUNCTIONS, FormulaSyntaxError, parse_formula


@pytest.mark.parametrize(
    "typed",
    ['=IF(a>1.5,"x;y",b)', 'if(a > 1,5; "x;y"; b)', "IF($a>1.5, “x;y”,\n b)", '_xlfn.IF(a>1.5,"x;y",b)'],
)
def test_ways_of_typing_one_formula(typed):
    assert parse_formula(typed).tree == parse_formula('IF(a>1.5,"x;y",b)').tree


def test_a_formula_tells_what_it_uses():
    formula = parse_formula("LET(n, q1 + r.price, SUMIF(Sales[unit price], n, 'Last year'!B:B) * Rates!$B$2)")
    assert formula.names == {"q1", "r"}
    assert formula.functions == {"LET", "SUMIF"}
    assert formula.tables == {"Sales", "Last year"}
    assert [column.first for column in formula.columns] == ["unit price"]


@pytest.mark.parametrize(
    ("typed", "position", "cause"),
    [
        ("SUM(a, MAX(b)", 3, "never closed"),
        ("a + b)", 5, "closes nothing"),
        ('é & "abc', 4, "quotes at character 5"),
        ("é b", 2, '"b" is not expected at character 3'),
        ("plan = 'gold'", 7, "double quotes"),
        ("IF(a, 1,5; 2)", 4, 'both "," and ";"'),
        ("price * 1,500", 0, "comma is outside"),
        ("SUM(A1:A9)", 0, "needs the name of its tab"),
        ("[Prices.xlsx]Sheet1!A1", 0, "another workbook"),
        ("(" * 70 + "1" + ")" * 70, 64, "64 deep"),
        ("1" + "+1" * 220, 0, "more than 200 steps"),
        ("1" + "+1" * 5000, 0, "longer than 8,192"),
    ],
    ids=range(12),
)
def test_a_mistake_has_a_cause_and_a_position(typed, position, cause):
    with pytest.raises(FormulaSyntaxError, match=cause) as caught:
        parse_formula(typed)
    assert caught.value.position == position


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("XLOKUP(a, b, c)", "Did you mean XLOOKUP"),
        ('WEBSERVICE("x")', "reaches outside the workbook"),
        ("INDIRECT(said)", "would let a user's text choose"),
        ("ROUND(1)", "ROUND takes 2 arguments, but has 1"),
        ("COUNTIFS(a, b, c)", "in pairs"),
        ("OFFSET(a, 1, 1)", "only on a calculator tab"),
    ],
)
def test_functions_are_checked(typed, message):
    with pytest.raises(CellFault, match=message):
        parse_formula(typed).check()


def test_the_manual_lists_the_functions():
    page = (Path(__file__).parents[3] / "docs" / "calculators.md").read_text(encoding="utf-8")
    table = page.partition("| for | functions |")[2].partition("\n\n")[0]
    assert set(re.findall(r"[A-Z][A-Z.\d]*", table)) == FUNCTIONS.keys()
