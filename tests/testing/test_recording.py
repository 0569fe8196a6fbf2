import pytest

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.testing.cases import ExpectReply, ExpectRule, read_cases

FLOW = """
    | name  | action     | instruction                     | save as | type    |
    | party | ask        | How many?                       | guests  | integer |
    | when  | ask        | What time?                      | time    | time    |
    | wish  | chat_exact | Any wishes?                     | wish    |         |
    | think | thought    | Sum it up.                      | summary |         |
    |       | python     | loud = summary.upper()          |         |         |
    |       | python     | luck = random.random()          |         |         |
    |       | say        | Noted for {{ guests }}.         |         |         |
    |       | say        | In short: {{ loud }}            |         |         |
    | more  | chat       | Offer more.                     |         |         |
"""


def script(*texts):
    return {}, {}, {}, {"generations": list(texts)}


@pytest.mark.parametrize(
    ("name", "saved_in"), [("a.xlsx", "a.tests.csv"), ("a.csv", "a.tests.csv"), ("a", "a/Tests.csv")]
)
def test_a_saved_conversation_passes_whatever_the_model_writes(
    command, sheet_file, script_file, tmp_path, name, saved_in
):
    source = sheet_file(FLOW, name)
    flow_file = source / "Flow.csv" if source.is_dir() else source
    before = flow_file.read_bytes()
    said = ["4", "7 pm", '=$guests’ "best"; a, b \\ c', "/test", "/test"]
    command("chat", source, "--model", script_file(*script("one", "two")), say=said)
    assert (tmp_path / saved_in).is_file() and flow_file.read_bytes() == before

    [report] = command("test", source, "--json", "--model", script_file(*script("other", "words"))).lines
    assert [(each["name"], each["failures"]) for each in report["tests"]] == [("4", []), ("4 2", [])]
    last = read_cases(load_graph(source)[0])[0][0].steps[-1]
    assert last.message == said[2]
    assert [each.text for each in last.expectations if isinstance(each, ExpectReply)] == ["Noted for 4."]
    assert [each.rule.reads for each in last.expectations if isinstance(each, ExpectRule)] == [{"wish"}]


def test_saving_keeps_the_authors_own_columns_and_tests(command, sheet_file, script_file):
    source = sheet_file(FLOW, "a")
    (source / "tests.csv").write_text("Mine;;\nuser;owner;test\n2;Ann;old\n", encoding="utf-8")
    command("chat", source, "--model", script_file(), say=["4", "/test #new"])
    [report] = command("test", source, "--json", "--model", script_file()).lines
    assert [(each["name"], each["passed"]) for each in report["tests"]] == [("old", True), ("new", True)]
    assert "2,Ann,old" in (source / "tests.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("said", [["hello person", "/back", "3"], []])
def test_a_conversation_with_a_handoff_passes(command, sheet_file, said):
    source = sheet_file("""
        | name   | action  | instruction | save as | type    |
        | one    | python  | n = 1       |         |         |
        | person | handoff | One moment. |         |         |
        | two    | python  | n = 2       |         |         |
        | stars  | ask     | Stars?      | stars   | integer |
        | bye    | end     | Bye         |         |         |
    """)
    command("chat", source, say=[*said, "/test"])
    [report] = command("test", source, "--json").lines
    assert (report["passed"], report["failed"]) == (1, 0)
