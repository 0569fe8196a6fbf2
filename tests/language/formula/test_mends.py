"""Where LibreOffice cannot judge, because it differs from Excel or lacks the function."""

import shutil
from datetime import date

import pytest

from autograms_sheet.language.formula import FormulaError, Scope, evaluate_formula, parse_formula
from benchmarks.formulas_agreement import seeded_differences


def work_out(text, locale="", **variables):
    try:
        return evaluate_formula(parse_formula(text), Scope(variables, locale=locale))
    except FormulaError as error:
        return error.error


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("TRUE = 1", False),
        ("ISNUMBER(TRUE)", False),
        ('TRUE & ""', "TRUE"),
        ('SUM({TRUE, "2", 1})', 1),
        ('COUNTIF({"a", 7}, "*")', 1),
        ("WEEKNUM(DATE(2025, 12, 31))", 53),
        ("DATE(1900, 2, 28)", date(1900, 2, 28)),
        ("FLOOR(4.35, 0.05)", 4.35),
        ("FLOOR(2.5, -2)", "#NUM!"),
        ("CEILING(-2.5, -2)", -4),
        ("CEILING.MATH(-5.5, 2, -1)", -6),
        ("MROUND(5, -2)", "#NUM!"),
        ('ISNUMBER(SEARCH("a", 1/0))', False),
        ('ISNA(SEARCH("a", NA()))', True),
        ('IFNA(UPPER(NA()), "none")', "none"),
        ('LET(found, TRIM(NA()), IFERROR(found, "none"))', "none"),
        ('UPPER("straße é")', "STRAßE É"),
        ('TEXT(5, "#.##")', "5."),
        ('TEXTAFTER("a b c", " ", -1)', "c"),
        ('TEXTBEFORE("aXb", "x", 1, 1)', "a"),
        ('TEXTBEFORE("abc", " ", , , , "none")', "none"),
        ('UNIQUE({"a"; "A"; "b"}, , TRUE)', ["b"]),
        ("ROWS(FILTER({1; 2}, {0; 0}))", "#CALC!"),
    ],
)
def test_excels_answer(formula, expected):
    assert work_out(formula) == expected


def test_text_is_read_in_the_locale_and_never_guessed():
    found = [work_out("DATEVALUE(said)", locale, said="3/4/2027") for locale in ("en-GB", "en-US", "")]
    assert found == [date(2027, 4, 3), date(2027, 3, 4), "#VALUE!"]
    assert [work_out("said + 0", locale, said="1,200") for locale in ("en-US", "de-DE")] == [1200, 1.2]


def test_a_skipped_answer_is_not_found():
    assert work_out("VLOOKUP(said, rows, 2, FALSE)", said=None, rows=[[None, "Ann"], [0, "Bob"]]) == "#N/A"


def test_chance_differs_each_time():
    assert len({work_out("RAND()") for _ in range(5)}) == 5
    assert {work_out("RANDBETWEEN(1, 3)") for _ in range(80)} == {1, 2, 3}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_every_pattern_agrees_with_libreoffice(tmp_path):
    assert list(seeded_differences(1, 400, tmp_path)) == []
