import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograms_sheet.graph.build import build_graph
from autograms_sheet.language.template.text import parse_text
from autograms_sheet.optimize.cases import TableRow, split
from autograms_sheet.optimize.matching import Wanted, is_exact, is_same_number
from autograms_sheet.optimize.parts import Editor, Kind, Part
from autograms_sheet.optimize.summary import sign_test, wilson_interval
from autograms_sheet.optimize.wording import as_literal, read_instruction
from tests.tables import book

FLOW = """
    | name | action        | instruction | transitions | conditions              | save as | type   |
    | a    | chat_exact    | Hi          | b, c        | yes; no                 |         |        |
    | b    | ask           | Sure?       | c, d        | agrees; otherwise       | sure    | yes/no |
    | c    | chat          | Be kind.    | d, e, f     | sure; is rude; is lost  |         |        |
    | d    | python        | x = 1       |             |                         |         |        |
    | e    | chat_suffix   | Bye now.    |             |                         |         |        |
    | f    | thought_exact | Noted.      |             |                         |         |        |
    | g    | tell          | Sum up.     |             |                         |         |        |
    | h    | say           | Thanks.     | end         |                         |         |        |
"""


def test_exact_texts_code_rules_and_literal_answers_cannot_change():
    editor = Editor(build_graph(book(FLOW))[0])
    assert [part.node for part in editor.parts(Kind.INSTRUCTIONS)] == ["c", "g"]
    assert [editor.original(part) for part in editor.parts(Kind.CONDITIONS)] == ["is rude", "is lost"]


@pytest.mark.parametrize(
    ("text", "fits"), [("swears", True), ("otherwise", False), ("not sure", False), ("is lost", False)]
)
def test_a_condition_must_stay_words_of_its_own(text, fits):
    editor = Editor(build_graph(book(FLOW))[0])
    assert (editor.graph_with({Part(Kind.CONDITIONS, "c", 1): text}) is not None) == fits


def test_an_agent_rows_limits_are_kept_and_cannot_be_widened():
    flow = (
        "| name | action | instruction |\n| work | agent | Add it up.<br>tools: calculate<br>max steps: 3 |"
    )
    editor, part = Editor(build_graph(book(flow))[0]), Part(Kind.INSTRUCTIONS, "work")
    assert [*editor.cells({part: "Sum it."}).values()] == ["Sum it.\ntools: calculate\nmax steps: 3"]
    assert editor.graph_with({part: "Sum it."})
    assert editor.graph_with({part: "Sum it.\nmax tokens: 9000000"}) is None


@pytest.mark.parametrize(
    ("old", "reply", "new"),
    [
        ("Sum {{ a }}", "**New instruction:** Add up {{a}}.", "Add up {{ a }}."),
        (
            "Sum {{ a }}",
            "<instruction>Sum {{ a }}</instruction>\n\nNew Instruction: Add {{ a }}",
            "Add {{ a }}",
        ),
        ("Sum {{ a }}", "```\nNew instruction: Add {{ a }}\n```", "Add {{ a }}"),
        ("Sum {{ a }} $b", '"Add up."', "Add up.\n{{ a }}\n$b"),
        ("Greet?{ $name} for $5", "Say hello to $name", None),
        ("Ready?{{ a }}", "Set? {{ a }}", "Set? {{ a }}"),
        ("{% if a %}Hi{% endif %}", "{% if a %}Hello{% endif %}", "{% if a %}Hello{% endif %}"),
        ("{% if a %}Hi{% endif %}", "Hello", None),
        ("Sum {{ a }}", "Sum {{ a * 2 }}", None),
    ],
)
def test_placeholders_survive(old, reply, new):
    assert read_instruction(reply, old) == new


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("{}%#?$\\a 1", max_size=12))
def test_text_from_a_case_is_never_a_template(text):
    parsed = parse_text(as_literal(text))
    assert (parsed.required, parsed.optional, parsed.jinja) == (set(), set(), None)


@pytest.mark.parametrize(
    ("match", "result", "expected", "passes"),
    [
        (is_exact, " Paris.", "paris", True),
        (is_exact, "It is Paris", "Paris", False),
        (is_exact, 40.0, 40, True),
        (is_exact, 4, 40, False),
        (is_exact, 7, "007", False),
        (is_exact, True, "Yes", True),
        (is_exact, None, "none", False),
        (is_same_number, "3 pens at $400 make $1,200.00.", 1200, True),
        (is_same_number, "-5", 5, False),
        (is_same_number, "between 3-5", 5, True),
        (is_same_number, "no idea", 0, False),
    ],
)
def test_matching(match, result, expected, passes):
    assert asyncio.run(match(result, Wanted({}, expected, str(expected)))) is passes


def test_the_split_is_even_and_keeps_repeats_together():
    cases = [
        TableRow("", "f", Wanted({"x": x}, "", "ab"[n % 2]), is_exact)
        for n, x in enumerate([*range(20), "0."])
    ]
    splits = [split(cases, [True] * 21, random.Random(seed)) for seed in range(5)]
    for searched, held_out in splits:
        assert (cases[0] in searched) == (cases[-1] in searched)
        assert sum(case.label == "b" for case in held_out) == 5
    assert len({frozenset(held_out) for _, held_out in splits}) == 5


def test_the_statistics_agree_with_published_values():
    # Newcombe 1998, "Two-sided confidence intervals for the single proportion", method 3.
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert (sign_test(9, 1), sign_test(2, 2)) == (22 / 1024, 1)
