from xml.etree import ElementTree

import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.testing.cases import check_tests
from autograms_sheet.util.resources import SAMPLE_SHEETS
from tests.tables import book

PARTY = """
    | name    | action | instruction              | transitions | conditions | save as | type    |
    | party   | ask    | How many?                | too_big     | guests > 8 | guests  | integer |
    |         |        |                          | booked      | otherwise  |         |         |
    | too_big | end    | Please phone us.         |             |            |         |         |
    | booked  | end    | A table for {{ guests }} |             |            |         |         |
"""
HEAD = "| test | user | expect node | expect reply | expect |\n"


@pytest.fixture
def tested(command, sheet_file):
    def run(rows, *options, flow=PARTY, **tabs):
        return command("test", sheet_file(flow, Tests=HEAD + rows.strip(), **tabs), *options)

    return run


def test_conversations_are_counted_and_the_missed_branch_is_named(tested):
    ran = tested(
        """
        | small |   | party  | how   many |             |
        |       | 4 | Booked | for 4      | guests == 4 |
        |       |   | end    |            | "phone" not in reply |
        """,
        "--json",
    )
    [report] = ran.lines
    assert (ran.status, report["passed"], report["failed"], report["branch_coverage"]) == (0, 1, 0, 0.5)
    assert report["never_taken"] == [{"tab": "Flow", "cell": "E2", "branch": "party → too_big: guests > 8"}]


def test_each_failure_has_its_cell_and_what_happened_instead(tested):
    ran = tested("| big | 9 | booked | table | guests == 4 |\n| fine | 2 | booked | | |", "--json")
    [report] = ran.lines
    assert (ran.status, report["passed"], report["failed"], report["branch_coverage"]) == (1, 1, 1, 1)
    assert [(f["cell"], f["expected"], f["actual"]) for f in report["tests"][0]["failures"]] == [
        ("C2", "to go to booked", "went to too_big (the rule guests > 8 holds)"),
        ("D2", 'a reply with "table"', '"Please phone us."'),
        ("E2", "guests == 4", "guests is 9"),
    ]


def test_a_message_after_the_end_fails_at_its_cell(tested):
    ran = tested("| late | 2 | booked | | |\n| | hello | | | |")
    assert ran.status == 1
    assert 'Tests!B3, after "hello"' in ran.out and "had ended" in ran.out


def test_a_rule_about_a_variable_not_set_yet_fails(tested):
    ran = tested("| early | | | | guests == 1 |")
    assert ran.status == 1 and "no value yet" in ran.out


def test_a_name_filled_down_goes_on_and_a_hash_switches_off(tested):
    rows = "| a | | party | | |\n| a | 2 | booked | | |\n| #b | 2 | nowhere | | |\n| | 3 | nowhere | | |"
    assert [each["name"] for each in tested(rows, "--json").lines[0]["tests"]] == ["a"]


def test_a_rule_may_use_a_table_that_the_flow_does_not(tested):
    assert tested('| a | 2 | | | guests == Sizes[0]["n"] |', Sizes="| n |\n| 2 |").status == 0


def test_each_test_starts_the_script_afresh(tested, script_file):
    flow = """
        | name | action     | instruction | transitions | conditions      |
        | hi   | chat_exact | Hi          | tea, bye    | wants tea; else |
        | tea  | end        | Tea!        |             |                 |
        | bye  | end        | Bye         |             |                 |
    """
    rows = "| a | tea please | tea | | |\n| b | a cuppa | tea | | |"
    assert (
        tested(rows, "--json", "--model", script_file({}, {"decisions": ["tea"]}), flow=flow).lines[0][
            "passed"
        ]
        == 2
    )
    ran = tested(rows, "--only", "B", "--model", script_file({}), flow=flow)
    assert ran.status == 1 and "run out of decisions" in ran.out and "0 passed, 1 failed" in ran.out


def test_a_handoff_is_given_back_within_the_turn(tested):
    flow = """
        | name   | action  | instruction |
        | person | handoff | One moment. |
        | after  | end     | I am back.  |
    """
    assert tested("| a | | person, after | One moment. I am back. | |", flow=flow).status == 0


def test_junit_and_picture(tested, tmp_path):
    tested(
        "| a <b> | 9 | booked | | |\n| c | 9 | too_big | | |",
        "--junit",
        tmp_path / "r.xml",
        "--graph",
        tmp_path / "c.dot",
    )
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite[0].get("name")) == ("2", "1", "a <b>")
    assert "Tests!C2" in suite[0].find("failure").get("message")
    assert "1 of 2 branches" in (tmp_path / "c.dot").read_text(encoding="utf-8")


def test_no_tests_is_a_failure_that_says_how_to_add_some(command, sheet_file):
    ran = command("test", sheet_file(PARTY))
    assert ran.status == 1 and "Add a tab named Tests" in ran.err


def test_an_unknown_test_name_is_wrong_usage(tested):
    ran = tested("| small | 2 | booked | | |", "--only", "smal")
    assert ran.status == 2 and 'Did you mean "small"?' in ran.err


@pytest.mark.parametrize(
    ("tab", "code", "cell", "words"),
    [
        (HEAD + "| a | 2 | boked | | |", "unknown-node", "C2", 'Did you mean "booked"?'),
        (HEAD + "| a | 2 | | | gests == 2 |", "unknown-variable", "E2", 'Did you mean "guests"?'),
        (
            HEAD + "| a | 2 | | | guests = 2 AND guests < 3 |",
            "bad-syntax",
            "E2",
            "AND(guests = 2, guests < 3)",
        ),
        (HEAD + "| a | 2 | | | says thank you |", "bad-syntax", "E2", "expect reply"),
        (HEAD + "| a | 2 | | | |", "expects-nothing", "A2", "expects nothing"),
        ("| My tests |\n| User | Test | expect nod |\n| 2 | a | x |", "unknown-header", "C2", "expect node"),
        ("| say | then |\n| 2 | booked |", "missing-header", "A1", "expect node"),
    ],
)
def test_a_fault_in_the_tab_is_pinned_to_its_cell(tab, code, cell, words):
    [problem] = check_tests(build_graph(book(PARTY, Tests=tab))[0])
    assert (problem.code, problem.address.tab, problem.address.cell) == (code, "Tests", cell)
    assert words in problem.message


@pytest.mark.parametrize("sample", sorted(SAMPLE_SHEETS.glob("*.xlsx")), ids=lambda path: path.stem)
def test_the_samples_tests_have_no_faults(sample):
    assert check_tests(load_graph(sample)[0]) == []


def test_a_test_can_skip_a_question_and_change_an_answer_at_a_review(command, sheet_file, script_file):
    flow = """
        | name  | action | instruction | save as | type    | optional |
        | age   | ask    | Age?        | age     | integer | yes      |
        | check | review |             |         |         |          |
    """
    tests = """
        | test  | user | expect node | expect reply | expect      |
        | skips | skip | check       | (skipped)    | age is None |
        |       | no   | check       | 1. Age       |             |
        |       | age  | age         |              |             |
        |       | 40   | check       | age: 40      |             |
        |       | yes  | end         |              | age == 40   |
    """
    [report] = command("test", sheet_file(flow, Tests=tests), "--json", "--model", script_file()).lines
    assert (report["passed"], report["failed"]) == (1, 0)
