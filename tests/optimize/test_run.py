"""The budget, stopping, bad input, and the workbook that comes out."""

import _thread

import openpyxl
import pytest
from openpyxl.comments import Comment

from autograms_sheet.optimize.report import CHANGED
from tests.llm.stand_in import fails
from tests.optimize.sheets import ROUTER, SHOUTER, SHOUTS, THROUGH_LOUD, WORDS, routing_tests, table, texts


@pytest.fixture
def shouter(sheet_file):
    source = sheet_file(SHOUTER, Cases=SHOUTS)
    return source, "--data", source, *THROUGH_LOUD


def test_the_copy_keeps_the_authors_work_and_marks_each_change(optimize, shouter, toy, command):
    toy.rewrites = lambda prompt: "=Shout <{{ word }}>"
    source = shouter[0]
    own = openpyxl.load_workbook(source)
    own["Flow"]["C2"].comment = Comment("Ask Sam", "Jo")
    own["Flow"].merge_cells("C2:C3")
    own.create_sheet("Report")["A1"] = "=1+1"
    own.save(source)
    before = source.read_bytes()
    result = optimize(*shouter)
    cell, report = result.book["Flow"]["C2"], result.book["Report 2"]
    assert source.read_bytes() == before
    assert (cell.value, cell.data_type, cell.fill.fgColor.rgb) == ("=Shout <{{ word }}>", "s", CHANGED)
    assert cell.comment.text.startswith("Ask Sam") and cell.comment.text.endswith("Repeat <{{ word }}>")
    assert result.book["Report"]["A1"].value == "=1+1"
    assert {"0 of 4 (0%)", "4 of 4 (100%)", "51% to 100%", "Flow!C2"} <= set(texts(report))
    assert len(report._charts) == 1
    assert command("validate", result.out, "--json").lines[0]["problems"] == []

    again = optimize(result.out, *shouter[1:], out="again.xlsx")
    assert again.book.sheetnames == result.book.sheetnames
    assert again.book["Flow"]["C2"].comment.text == "Ask Sam"


def test_a_second_run_is_the_same_and_free(optimize, sheet_file, toy):
    source = sheet_file(ROUTER, "agent", Tests=routing_tests())
    first = optimize(source, "--seed", 5)
    assert first.model_calls == len(toy.requests) > 0
    second = optimize(source, "--seed", 5)
    assert (second.changes, second.model_calls) == (first.changes, 0)
    assert optimize(source, "--seed", 5, "--no-cache").model_calls == first.model_calls


def test_the_budget_holds_and_leaves_room_for_the_check(optimize, shouter, toy):
    toy.rewrites = lambda prompt: f"Try {len(toy.requests)} <{{{{ word }}}}>"
    result = optimize(*shouter, "--max-calls", 34)
    assert len(toy.requests) <= 34
    assert "The budget cut short the search for instructions." in result.notes
    assert result.kinds["worked-examples"] == "kept"


@pytest.mark.parametrize("budget", [("--max-calls", 3), ("--max-minutes", 0)])
def test_a_budget_too_small_to_score_the_sheet_is_an_error(optimize, shouter, toy, budget):
    assert "--max-cases" in optimize(*shouter, *budget, status=1)
    assert len(toy.requests) <= 3


def test_ctrl_c_keeps_the_best_so_far(optimize, sheet_file, toy):
    def interrupt(prompt):
        _thread.interrupt_main()
        toy._closing.wait()
        return "too late"

    toy.rewrites = interrupt
    hopeless = "\n| x | zzz | hello |\n| y | zzz | money |"
    result = optimize(
        sheet_file(ROUTER, Tests=routing_tests() + hopeless.replace("zzz", "z" * 600)), "--seed", 1
    )
    assert (result.interrupted, result.kinds["examples"]) == (True, "kept")
    assert result.held_out["after"]["passed"] == 4


def test_a_model_that_is_down_is_an_error_and_not_a_score_of_zero(optimize, shouter, toy, tmp_path):
    toy.rule = lambda body: fails(401)
    assert "refused access" in optimize(*shouter, status=1)
    assert not (tmp_path / "better.xlsx").exists()


def test_a_rewriting_model_that_is_down_is_reported(optimize, shouter, toy):
    answer = toy.rule
    toy.rule = lambda body: fails(404, "unknown model") if body["model"] == "typo" else answer(body)
    assert "no model named" in optimize(*shouter, "--rewrite-model", "typo", status=1)


def test_one_refused_request_only_fails_its_case(optimize, shouter, toy):
    answer = toy.rule
    toy.rule = lambda body: fails(400, "filtered") if "<drum>" in str(body) else answer(body)
    assert any("1 case could not be run" in note for note in optimize(*shouter, "--rounds", 1).notes)


def test_tiny_tests_tabs(optimize, sheet_file):
    one = optimize(
        sheet_file(ROUTER, Tests=table(["test", "user", "expect node"], [("a", "refund", "money")]))
    )
    assert (one.changes, "two different cases" in one.summary) == ([], True)
    two = optimize(
        sheet_file(
            ROUTER,
            Tests=table(
                ["test", "user", "expect node"], [("a", "one queue", "parcels"), ("b", "refund", "money")]
            ),
        )
    )
    assert two.book["Flow"]["G2"].value == "refund"
    assert any("only 1 held-out case" in note for note in two.notes)
    assert any("no sign" in note for note in two.notes)


def test_a_script_changes_no_wording(optimize, sheet_file, script_file):
    script = script_file({}, {"decisions": ["money"]})
    result = optimize(sheet_file(ROUTER, Tests=routing_tests()), "--model", script)
    assert (result.changes, result.held_out["before"]["passed"]) == ([], 2)
    assert "a script answers the same" in result.kinds["examples"]


def test_a_rule_or_a_judge_may_score(optimize, sheet_file, toy):
    source = sheet_file(SHOUTER, Cases=table(["word", "right"], [(word, f"a {word}") for word in WORDS]))
    options = (source, "--data", source, *THROUGH_LOUD, "--only", "edges")
    answer = toy.rule
    toy.rule = lambda body: "Yes." if "You mark" in str(body) else answer(body)
    ways = [(), ("--rule", "result in expected and word == result"), ("--score", "judge")]
    assert [optimize(*options, *way).held_out["before"]["passed"] for way in ways] == [0, 4, 4]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--call", "lowd"), "Did you mean"),
        (("--expect", "rigt"), "Rename"),
        (("--expect", "word"), "is an input"),
        (("--rule", "reslt == expected"), "Did you mean"),
        (("--rule", "result ="), "cannot be read"),
    ],
)
def test_bad_scoring_is_explained_before_any_call(optimize, shouter, toy, options, said):
    assert said in optimize(*shouter, *options, status=1)
    assert toy.requests == []


def test_wrong_usage(optimize, shouter, sheet_file, command, tmp_path):
    source = shouter[0]
    assert "nothing to score" in optimize(source, status=1)
    assert "being read" in optimize(*shouter, out=source.name, status=1)
    assert "no folder" in optimize(*shouter, out="missing/out.xlsx", status=1)
    for options in (("--call", "loud"), ("--only", "exampels"), ("-o", tmp_path / "out.csv")):
        assert command("optimize", source, "-o", tmp_path / "out.xlsx", *options).status == 2
