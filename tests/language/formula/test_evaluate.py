from datetime import date, datetime, time, timedelta

import pytest

from autograms_sheet.language.formula import FormulaError, Scope, evaluate_formula, parse_formula
from autograms_sheet.language.showing import show
from autograms_sheet.language.tables import Table
from autograms_sheet.language.values import Money, Shown

NAMES = ["Ann", "Bob", "a*", "Cy", ">5"]
ROWS = [
    {
        "name": name,
        "day": date(2027, 1, at + 1),
        "price": Money(10.5 + at, "GBP"),
        "off": Shown(at / 10, f"{at}0%"),
    }
    for at, name in enumerate(NAMES)
]
TABLES = {"T": Table("T", ("name", "day", "price", "off"), ROWS)}
VARIABLES = {
    "q1": 3,
    "x": None,
    "visit": date(2027, 1, 5),
    "at": time(9, 30),
    "r": ROWS[1],
    "xs": [1, 2, 3],
    "none": [],
}


def work_out(text, **variables):
    scope = Scope(VARIABLES | variables, TABLES, now=datetime(2026, 3, 31, 23, 30))
    return evaluate_formula(parse_formula(text), scope)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=Q1 + 1", 4),
        ('"gold" = "GOLD"', True),
        ("3*1.1 <= 3.3", True),
        ('3*4.35 & ""', "13.05"),
        ("0.1 + 0.2 - 0.3", 0),
        ("ROUND(-2,5; 0)", -3),
        ("TODAY() + 1", date(2026, 4, 1)),
        ("NOW() + 1/24", datetime(2026, 4, 1, 0, 30)),
        ("visit - 1 + TIME(18, 0, 0)", datetime(2027, 1, 4, 18)),
        ("EDATE(visit, 1)", date(2027, 2, 5)),
        ("visit - DATE(2027, 1, 1)", 4),
        ("at + 1/24", time(10, 30)),
        ("TIME(11, 0, 0) - at", timedelta(minutes=90)),
        ("x", None),
        ('AND(x = "", x = 0, ISBLANK(x))', True),
        ("xs * 2", [2, 4, 6]),
        ("ROWS(none) + COUNTA(none)", 0),
        ("r.Name & “!”", "Bob!"),
        ('XLOOKUP("bob", T[name], T[day])', date(2027, 1, 2)),
        ('XLOOKUP("bob", T[name], T)', ROWS[1]),
        ('FILTER(T, T[name] = "ann")', ROWS[:1]),
        ('FILTER(T[name], UPPER(LEFT(T[name])) = "A")', ["Ann", "a*"]),
        ('FILTER(T[name], T[day] > visit, "")', ""),
        ('INDEX(T!B:B, MATCH("cy", T!A:A, 0))', date(2027, 1, 4)),
        ("COUNTA(T!A:A)", 6),
        ("LET(n, q1 * 2, m, n + 1, m & n)", "76"),
    ],
)
def test_a_formula_means_what_it_means_in_excel(formula, expected):
    result = work_out(formula)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("r.price * 2", "£23.00"),
        ("SUM(T[price]) / 2", "£31.25"),
        ("r.price / r.price", "1"),
        ('VLOOKUP("cy", T, 4, FALSE)', "30%"),
        ('VLOOKUP("cy", T, 4, FALSE) * 100', "30"),
    ],
)
def test_amounts_and_looked_up_cells_keep_their_look(formula, shown):
    assert show(work_out(formula), "en-GB") == shown


@pytest.mark.parametrize("said", ["*", "?nn", "<>", ">", "=Ann", "a*", ">5", "~", "=1+1"])
def test_a_users_text_matches_only_itself(said):
    assert work_out("COUNTIF(T[name], said)", said=said) == NAMES.count(said)
    assert work_out('COUNTIFS(T[name], "" & TRIM(said))', said=said) == NAMES.count(said)
    assert work_out("ISNUMBER(MATCH(said, T[name], 0))", said=said) == (said in NAMES)
    assert work_out('IFNA(VLOOKUP(said, T, 1, 0), "")', said=said) == (said if said in NAMES else "")
    assert work_out('COUNTIF(T[name], "*" & said & "*")', said=said) == sum(said in name for name in NAMES)
    assert work_out('said & ""', said=said) == said


def test_an_error_is_named_and_explained():
    with pytest.raises(FormulaError, match="#DIV/0!: it divides by zero or by a blank"):
        work_out("q1 / x")
