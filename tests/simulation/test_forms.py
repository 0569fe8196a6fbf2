"""Simulating sheets with only if, valid if and the types of a form."""

import pytest

HEADER = "| action | instruction | save as | type | only if | valid if |"


def form(*rows):
    return "\n".join([HEADER, *(f"| {row} |" for row in rows), "| end | Bye | | | | |"])


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("integer", "v > 100 and v < 103"),
        ("integer", "v % 7 == 3 and v > 20"),
        ("integer", "len(str(v)) == 6"),
        ("money", "v >= 49.99"),
        ("10 to 90", "v > 80"),
        ("text", 'len(v) == 8 and v.startswith("AB")'),
        ("text", r'bool(re.fullmatch(r"[A-Z]{2}-\d{4}", v))'),
        ("date", "v < today()"),
        ("several of: a, b, c, d", "len(v) == 2"),
        ("lookup: Ids.id", 'v != "A1"'),
    ],
)
def test_an_answer_is_found_that_meets_the_rule(simulate, kind, rule):
    result = simulate(form(f"ask | V? | v | {kind} | | {rule}"), Ids="| id |\n| A1 |\n| A2 |")
    assert (result.found, result.coverage.missed_rows) == ([], [])


def test_a_rule_that_no_answer_meets_is_reported_once_at_its_cell(simulate):
    assert simulate(form("ask | V? | v | 1 to 5 | | v > 5")).found == [("warning", "dead-end", "F2")]


def test_both_sides_of_each_rule_of_a_long_form_are_walked(simulate):
    rows = [f"ask | Q? | n{n} | one of: a, b, c, d | | n{n} != 'a'" for n in range(30)]
    rows += [
        "ask | X? | x | several of: p, q, r | n0 == 'd' and n7 == 'c' |",
        "ask | Y? | y | 1 to 5 | 'r' in x |",
        "say | Deep | | | y == 5 and n20 == 'd' |",
    ]
    result = simulate(form(*rows))
    assert (result.found, result.coverage.summary) == ([], "6 of 6 branches taken, 34 of 34 rows reached")


def test_a_sum_with_the_variable_of_a_passed_row_is_an_error(simulate):
    flow = form("ask | A? | a | yes/no | |", "ask | N? | n | integer | a |", "python | m = n + 1 | | | |")
    assert simulate(flow).found == [("error", "crash", "B4")]
