"""The fast path and the index change no result."""

import random
from datetime import date, time

import pytest

from autograms_sheet.language.formula import (
    NOT_SIMPLE,
    FormulaError,
    Scope,
    evaluate,
    evaluate_simple,
    narrowing,
    parse_formula,
)
from autograms_sheet.language.tables import Table
from autograms_sheet.language.values import Money

VALUES = [
    0,
    1,
    7,
    -2,
    0.1,
    0.2,
    0.3,
    3.3,
    1.1,
    4.35,
    True,
    False,
    None,
    "",
    "ann",
    "Ann",
    "Ann ",
    "7",
    "007",
    "É",
    "é",
]
VALUES += ["a*", ">1", "TRUE", "50%", 0.5, "2027-01-05", date(2027, 1, 5), Money(4.35, "GBP"), 10**16 + 1]
VALUES += [time(17, 30), date(1900, 2, 1), " a  b"]


def outcome(text, scope):
    try:
        result = evaluate.evaluate_formula(parse_formula(text), scope)
    except FormulaError as error:
        return error.error
    return result, type(result)


def test_the_fast_path_agrees_with_the_engine(monkeypatch):
    monkeypatch.setattr(evaluate, "evaluate_simple", lambda *_: NOT_SIMPLE)
    formulas = [
        "a=b",
        "a<>b",
        "a<=b",
        "a*3>b",
        "a+b-c",
        "a+b-c=0",
        "a/b",
        "AND(a>b,c)",
        "OR(a=b,NOT(c))",
        "a",
    ]
    formulas += [
        "ISBLANK(a)",
        "ABS(a)",
        "LEFT(a,b)",
        "LEN(a)",
        "LOWER(a)",
        "MAX(a,b)",
        "MIN(a,b)",
        "MOD(a,b)",
        "ROUND(a*b,1)",
        "ROUND(a,b)",
        'ISNUMBER(SEARCH("É",a))',
        'a=""',
        'a="ANN"',
    ]
    formulas += """MID(a,b,2) MID(a,2,b) RIGHT(a,b) RIGHT(a) LEFT(a) UPPER(a) TRIM(a) EXACT(a,b) INT(a*b) a&b
        IF(a>b,a,c) IF(a=b,1,c)*2 YEAR(a) MONTH(a+30) DAY(a) WEEKDAY(a) WEEKDAY(a,2) WEEKDAY(a,b) a<TODAY()+b
        a>=DATE(2027,1,5) a=DATE(2026,13,5) a>DATE(27,1,5) a>=TIME(17,30,0) a<TIME(25,0,0) a-b>3""".split()  # noqa: SIM905
    chance, taken = random.Random(1), 0
    for _ in range(9000):
        text, variables = chance.choice(formulas), {name: chance.choice(VALUES) for name in "abc"}
        if (quick := evaluate_simple(parse_formula(text), variables)) is not NOT_SIMPLE:
            taken += 1
            assert (quick, type(quick)) == outcome(text, Scope(variables)), (text, variables)
    assert taken > 500


LOOKUPS = [
    'XLOOKUP(x, T[key], T[n], "none")',
    "VLOOKUP(x, T, 2, FALSE)",
    "MATCH(x, T!A:A, 0)",
    "INDEX(T[n], XMATCH(x, T[key]))",
    "COUNTIF(T[key], x)",
    'SUMIFS(T[n], T[n], ">5", T[key], x)',
    "SUM(FILTER(T[n], (T[key] = x) * (MOD(T[n], 2) = 0), 0))",
    "SUM(FILTER(T[n], (T[key] = x) * (T[n] > AVERAGE(T[n])), 0))",
]


@pytest.mark.parametrize("formula", LOOKUPS)
def test_the_index_agrees_with_a_scan(formula, monkeypatch):
    chance = random.Random(2)
    rows = [{"key": chance.choice(VALUES[3:]), "n": number} for number in range(70)]
    scopes = [Scope({"x": value}, {"T": Table("T", ("key", "n"), rows)}) for value in VALUES]
    indexed = [outcome(formula, scope) for scope in scopes]
    monkeypatch.setattr(evaluate, "narrow", lambda tree, _: tree)
    assert dict(zip(map(repr, VALUES), indexed, strict=True)) == {
        repr(scope.variables["x"]): outcome(formula, scope) for scope in scopes
    }


@pytest.mark.parametrize("formula", LOOKUPS[:-1])
def test_a_second_lookup_reads_only_the_rows_that_match_or_changed(formula, monkeypatch):
    table = Table("T", ("key", "n"), [{"key": f"k{number}", "n": number} for number in range(500)])
    outcome(formula, Scope({"x": "k1"}, {"T": table}))
    read, to_cell = [], narrowing.to_cell
    for module in ("narrowing", "operands"):
        monkeypatch.setattr(
            f"{narrowing.__package__}.{module}.to_cell", lambda cell: read.append(cell) or to_cell(cell)
        )
    rows = [*table.rows[:-1], {"key": "new", "n": 8}, {"key": "new", "n": 6}]
    found = outcome(formula, Scope({"x": "NEW"}, {"T": table}, {"T": rows}))
    assert found[0] == [8, 8, 501, 8, 2, 14, 14][LOOKUPS.index(formula)]
    assert len(read) < 20
