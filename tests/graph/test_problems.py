"""Each kind of mistake gives one problem, with its cell, its cause and its fix."""

import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.parse import rows
from autograms_sheet.sheets.cells import Book, Tab

HEAD = "| name | action | instruction | transitions | conditions | save as | type | interjection | on error | for each | inputs | temperature | examples |"

# The rows, separated by " / "; the problem's code and cell; and words that its message must have.
ERRORS = [
    ("a | sya | Hi", "unknown-action B2", 'Did you mean "say"?'),
    ("a | | Hi", "missing-action B2", "Choose one"),
    ("a | say | Hi / | | More", "missing-action B3", "notes column"),
    ("a | say", "missing-instruction C2", "needs an instruction"),
    ("a | extract | The name", "missing-save-as F2", "Name one"),
    ("a | say | Hi | boking / booking | end", "unknown-target D2", 'Did you mean "booking" (row 3)?'),
    ("a | say | Hi | edn", "unknown-target D2", "end"),
    ("a | say | Hi | x.*", "unknown-target D2", '"x.a" and "x.b"'),
    ("a | say | Hi | x.n", "unknown-target D2", '"x.1" and "x.2"'),
    ("a | say | Hi | f(3) / f(n) | end", "unknown-target D2", "action call"),
    ("a | say | Hi | end | | | | | zzz", "unknown-target I2", "Add a row"),
    ("Ab | chat | Hi | aB / aB | chat | Hi | AB", "ambiguous-name D3", "Spell it exactly"),
    ("a | say | Hi / a | end", "duplicate-name A3", "Flow!A2"),
    ("a | chat | Hi | a, a, end | yes", "branch-count E2", "3 transitions"),
    ("a | chat | Hi | a | yes; no", "branch-count E2", "2 conditions"),
    ("a | chat | Hi | a, a, end | yes, no, maybe", "branch-count E2", "Commas do not separate"),
    ("a | chat | Hi | a / | | | end | is done", "branch-count E2", "very last"),
    ("a | chat | Hi | a, end | else; otherwise", "duplicate-condition E2", "already"),
    ("a | python | age = 1 | end, end | agee > 18", "unknown-variable E2", 'Did you mean "age"?'),
    ("a | python | plan = 'x' | end, end | plan == gold", "unknown-variable E2", "in quotes"),
    ("a | say | {{ nmae }} / | python | name = 1", "unknown-variable C2", 'Did you mean "name"?'),
    ("a | say | Hi | $where", "unknown-variable D2", "where"),
    ("a | say | $error", "unknown-variable C2", "error"),
    ("a | set | n = 1 | end, end | =1 < n < 5", "bad-syntax E2", "Write: AND(1 < n, n < 5)"),
    ("a | set | n = 1 | end, end | n = 1 & n <> 5", "bad-syntax E2", "Write: AND(n = 1, n <> 5)"),
    ("a | set | n = 1 | end, end | OR(n = 1, 2)", "formula-error E2", "its own test"),
    ("a | python | age = 1 | end, end | age > 1 AND age < 9", "bad-syntax E2", "Write: age > 1 and age < 9"),
    ("a | python | x = y = True | end, end | x AND y", "bad-syntax E2", "Write: x and y"),
    ("a | python | cost = 1 | end, end | cost > $50", "bad-syntax E2", "Write: cost > 50"),
    ("a | chat | Hi | end, end | has > 2 kids", "bad-syntax E2", "put quotes around"),
    ("a | python | cost = 1 | end, end | cost > 1,000", "comma-in-rule E2", "no commas"),
    ("a | python | n = 1 | end | n > 1, n < 9 / | | | end", "comma-in-rule E2", "separate lines"),
    ("a | python | x = (", "bad-syntax C2", "brackets"),
    ("a | say | {{ x", "bad-syntax C2", "}}"),
    ("a | python | import os", "not-allowed C2", "cannot import"),
    ("a | python | eval('1')", "not-allowed C2", "eval"),
    ("a | python | Menu.append(1)", "not-allowed C2", "Change a copy"),
    ("a | python | x = f(1) | end / f(n) | end", "call-in-code C2", "action call"),
    ("a | call | prise(1) | end / price(n) | end", "unknown-function C2", '"price(n)" (row 3)'),
    ("a | call | b() / b | end", "unknown-function C2", "add brackets"),
    ("a | call | f(1, 2) | end / f(n) | end", "bad-arguments C2", "takes 1 argument"),
    ("a | call | f(nigths=1) | end / f(nights) | end", "bad-arguments C2", '"nights"'),
    ("a | call | f(1) + 1 | end / f(n) | end", "bad-syntax C2", "one call"),
    ("a | ask | Name? | | | first name", "bad-variable-name F2", "Write: first_name"),
    ("f(1st) | end", "bad-variable-name A2", "parameter"),
    ("a | ask | Age? | | | age | intger", "bad-type G2", "integer"),
    ("a | ask | Dish? | | | dish | one of: Menu.dsh", "unknown-column G2", '"dish"'),
    ("a | search | Mneu(user_reply)", "unknown-table C2", '"Menu"'),
    ("a | chat | Hi | | | | | | | | | hot", "bad-value L2", "0 to 2"),
    ("a | say | Hi | | | | | | | q in Menu", "misplaced-cell J2", "callable row"),
    ("a | chat | Hi / | | | end | | x", "misplaced-cell F3", "up to row 2"),
    ("a | say | A / b | say | B | a", "endless-loop D3", '"a" → "b" → "a"'),
    ("a | call | f() | a / f() | say | A | return", "endless-loop D2", '"a"'),
    ("a | say | A / f() | end", "falls-through D2", "callable"),
    ("a | chat | A / b | end | | | | | | leaves", "falls-through D2", "interjection"),
    ("a | say | A | return", "return-outside-function D2", "write end"),
    ("a | say | A | resume", "resume-without-interjection D2", "interjection cell"),
    ("f() | end | | | | | | | | | g / g() | end | | | | | | | | | f", "input-cycle K2", "Take one"),
    ("a | parallel | f() | end / f() | chat | Hi | return", "waits-in-parallel C2", "row 3"),
    ("# a | say | Hi", "no-flow A1", "Add a row"),
    ("a | python | n = 1 | end, end | {{ n }} > 5", "bad-syntax E2", "Write: n"),
    ("a | python | n = 1 | end, end | n > 1 & n < 5", "bad-syntax E2", "Write: n > 1 and n < 5"),
    ("a | python | n = 1 | end, end | > 18", "bad-syntax E2", "what to compare"),
    ("a | python | d = today() | end, end | d > 2026-01-02", "bad-syntax E2", "Write: d > date(2026, 1, 2)"),
    ("a | python | d = today() | end, end | d == 2026-12-25", "bad-syntax E2", "read as a calculation"),
    ("a | python | d = today() | end, end | d > 25/12/2026", "bad-syntax E2", "read as a calculation"),
    ("a | python | t = time(9) | end, end | t > 17:00", "bad-syntax E2", "Write: t > time(17, 0)"),
]
WARNINGS = [
    ("a | ask | Ok? | end, end | ok == 'yes' | ok | yes/no", "never-equal E2", "True or False"),
    ("a | ask | Size? | end, end | n != '5' | n | integer", "never-equal E2", "no quotes"),
    ("a | ask | Plan? | end, end | p == 'Gold' | p | one of: gold, tin", "never-equal E2", 'mean "gold"?'),
    ("a | end / b | end", "unreachable A3", 'Write "b"'),
    ("a | python | n = 1 | end | n > 0", "no-otherwise E2", "otherwise"),
    ("a | chat | Hi | b, c | likes it / b | say | B / c | end", "falls-through D3", "row 2"),
    ("a | call | f() | end / f() | say | A", "falls-through D3", "write return"),
    ("a | chat | Hi | a, end | yes, no", "comma-in-condition E2", "own line"),
    ("a | chat | Hi | a, end | yes; Yes", "duplicate-condition E2", "already"),
    ("a | python | sure = True | end, end | not sure; is cross", "bare-variable E2", "put quotes"),
    ("a | python | paid = True | end, end | not piad", "nearly-a-rule E2", "not paid"),
    ("a | python | vip = True | end, end | vup", "nearly-a-rule E2", "the rule vip"),
    ("a | python | answer = 'a' | end, end | answr in ['a']", "nearly-a-rule E2", "answer in ['a']"),
    ("a | chat | Hi | a, end | yes; otherwize", "nearly-a-rule E2", '"otherwise"'),
    ("a | python | c = 'x' | end, end | c == 'red' or 'blue'", "always-holds E2", "c in ['red', 'blue']"),
    ("a | chat_exact | name = What is your name?", "unused-variable C2", "save as"),
    ("a | end | Bye | a", "no-effect D2", "use say"),
    ("a | say | Hi | | | | integer", "no-effect G2", "ask"),
    ("a | chat | Hi | a | | | | | | | | | hello", "no-effect M2", "condition in words"),
]
SOUND = [
    "a | ask | Plan? | end, end | p == 'gold' | p | one of: gold, tin",
    "a | ask | Size? | | | n | integer / | python | n = str(n) | end, end | n == '5'",
    "a | python | d = 'x' | end, end | d == '2026-12-25'",
    "a | call | f() | a / f() | chat | Hi | return",
    "a | call | f(user_reply) | a / f(to) | decide | | $to / b | chat | Hi | return",
    "a | python | n = 1 | a, end | n > 0",
    "a | say | ?{$unset} {{ other \\| default('') }} $5",
    "a | chat | Hi | $to | | to / x.y | end / x.z | end",
    "menu | chat | Hi | b, menu | wants b / b | say | B | menu",
    "a | chat | Hi | end / # Off | sya | $x | nowhere / | | | gone | x >",
    "a | chat | Hi | 退款 一 / 退款 一 | end",
    "a | chat | Hi | a, end | yes, please; no, thanks",
    "a | python | res = n = True | end, end, end | yes; no; unsure",
]


def sheet(text):
    return "\n".join([HEAD, *(f"| {row} |" for row in text.split(" / "))])


@pytest.mark.parametrize(
    ("severity", "text", "place", "words"),
    [*(("error", *each) for each in ERRORS), *(("warning", *each) for each in WARNINGS)],
    ids=[each[1] for each in ERRORS + WARNINGS],
)
def test_a_mistake_gives_one_problem(problems, severity, text, place, words):
    found = problems(sheet(text), Menu="| dish |\n| Soup |")
    assert [(each.severity, f"{each.code} {each.cell}") for each in found] == [(severity, place)]
    assert words in found[0].message


@pytest.mark.parametrize("text", SOUND)
def test_a_sound_sheet_gives_none(problems, text):
    assert problems(sheet(text)) == []


def test_all_problems_come_at_once_in_sheet_order(problems):
    found = problems(
        sheet(
            "a | sya | Hi | bb, zzz | x > 1 / bb | ask | $y | | | 2nd | colour / bb | python | x = ( | end"
        ),
        settings={"temperature": "hot"},
    )
    assert [each.cell for each in found] == ["B2", "D2", "E2", "C3", "F3", "G3", "A4", "C4", "B2"]


@pytest.mark.parametrize(
    ("header", "problem", "words"),
    [
        ("action | instruction | transitons", ("warning", "unknown-header", "C1"), '"transitions"'),
        ("action | instruction | Instruction", ("error", "duplicate-header", "C1"), "B1 and C1"),
        ("action | instruction | ", ("warning", "no-header", "C2"), "Give it a header"),
        ("action | instrution | transitions", ("error", "missing-header", "B1"), 'Rename "instrution"'),
        ("one | two | three", ("error", "no-flow", "A1"), "header row"),
        ("action | instruction | reply_start", ("warning", "no-effect", "C2"), "instruction"),
        ("action | instruction | boolean_condition", ("warning", "no-effect", "C2"), "never tested"),
    ],
)
def test_a_mistake_in_the_headers(problems, header, problem, words):
    [found] = problems(f"| {header} |\n| say | Hi | end |")
    assert found[:3] == problem and words in found.message


def test_old_and_new_ways_cannot_share_a_row(problems):
    found = problems("""
        | name | action | instruction | transitions | conditions | transition choice a | transition choice b |
        | a    | chat   | Hi          | a, b        | yes        | yes                 | no                  |
        | b    | chat   | Hi          | a, b, end   |            | yes                 | no                  |
    """)
    assert [each[1:3] for each in found] == [("conflicting-cells", "F2"), ("branch-count", "D3")]


def test_too_many_rows(monkeypatch):
    monkeypatch.setattr(rows, "MAX_FLOW_ROWS", 5)
    tab = Tab.of("Flow", [["action", "instruction"], *[["say", "Hi"]] * 6])
    assert [each.code for each in build_graph(Book("agent", [tab]))[1]] == ["too-many-rows"]
