"""An answer is matched, added and worded as it would be from a cell."""

import pytest

from autograms_sheet.problems import RunError

TENANTS = """
    | id   | code | name | rent | since      |
    | 1002 | 007  | Ann  | 80   | 2027-03-04 |
    | 1003 | 012  | Bo   | 90   | 2027-04-05 |
    | 1004 | 013  | Cy   | tbc  |            |
"""


@pytest.fixture
def result(chat):
    def work_out(formula, answer, kind="text"):
        flow = f"""
            | action | instruction | save as | type   |
            | ask    | Which?      | v       | {kind} |
            | set    | p = XLOOKUP(v, Tenants[name], Tenants[rent], "") | | |
            | set    | {formula}   | found   |        |
            | end    | {{{{ found }}}} |     |        |
        """
        return chat(flow, Tenants=TENANTS).send(answer).reply

    return work_out


@pytest.mark.parametrize(
    ("formula", "answer", "kind", "said"),
    [
        ('XLOOKUP(v, Tenants[id], Tenants[name], "none")', "1002", "text", "Ann"),
        ('XLOOKUP(v, Tenants[id], Tenants[name], "none")', "001003", "text", "Bo"),
        ('XLOOKUP(v, Tenants[id], Tenants[name], "none")', "10O2", "text", "none"),
        ('XLOOKUP(v, Tenants[since], Tenants[name], "none")', "2027-04-05", "text", "Bo"),
        ("VLOOKUP(v, Tenants!A:C, 3, FALSE)", "1003", "text", "Bo"),
        ("MATCH(v, Tenants[id], 0)", "1004", "text", "3"),
        ("FILTER(Tenants[name], Tenants[id] = v)", "1002", "text", "Ann"),
        ('XLOOKUP(v, Tenants[code], Tenants[name], "none")', "007", "integer", "Ann"),
        ('XLOOKUP(v, Tenants[code], Tenants[name], "none")', "7", "text", "none"),
        ("FILTER(Tenants[name], Tenants[code] = v)", "12", "integer", "Bo"),
        ("SUM(v, v)", "5", "text", "10"),
        ("MAX(v)", "4, 19, 7", "list", "19"),
        ('LET(v, "x", XLOOKUP(v, Tenants[id], Tenants[name], "none"))', "1002", "text", "none"),
        ("p > 85", "Bo", "text", "yes"),
        ("AND(ISNUMBER(p), p > 85)", "Cy", "text", "no"),
        ('OR(p = "tbc", p > 85)', "Cy", "text", "yes"),
        ('"Due on " & v & "."', "4 March 2027", "date", "Due on 2027-03-04."),
        ('IF(v > 0, "Due on " & v + 1, "")', "4 March 2027", "date", "Due on 2027-03-05"),
        ('CONCAT("At ", v)', "5:30pm", "time", "At 17:30"),
        ('TEXTJOIN(", ", TRUE, Tenants[since])', "x", "text", "2027-03-04, 2027-04-05"),
        ('COUNTIF(Tenants[since], ">" & v)', "9 March 2027", "date", "1"),
    ],
)
def test_the_result(result, formula, answer, kind, said):
    assert result(formula, answer, kind) == said


@pytest.mark.parametrize("formula", ["p > 85", "SUM(p, 1)", "XLOOKUP(v, Tenants[name], Tenants[rent]) > 85"])
def test_a_word_among_prices_is_no_amount(result, formula):
    with pytest.raises(RunError, match="text where a number is needed"):
        result(formula, "Cy")


@pytest.mark.parametrize(
    "formula",
    ['XLOOKUP(v, Tenants[since], Tenants[name], "none")', 'IFERROR(XMATCH(v, Tenants[since]), "none")'],
)
def test_a_skipped_answer_matches_no_blank_cell(chat, formula):
    flow = f"""
        | action | instruction         | save as | optional |
        | ask    | Since?              | v       | yes      |
        | end    | {{{{ {formula} }}}} |         |          |
    """
    assert chat(flow, Tenants=TENANTS).send("skip").reply == "none"
