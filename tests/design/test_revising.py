import pytest

from autograms_sheet.authoring.grids import plain_tabs
from autograms_sheet.design.changes import list_changes
from autograms_sheet.design.checking import build
from autograms_sheet.design.editing import apply_edits
from autograms_sheet.design.parts import list_parts
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.util.resources import SAMPLE_SHEETS

HOST = """
    | name  | action | instruction              | transitions | conditions | save as | type                  |
    | party | ask    | How many?                | big         | guests > 8 | guests  | integer               |
    |       |        |                          | room        | otherwise  |         |                       |
    | big   | end    | Over 8? Ring 555-0188.   |             |            |         |                       |
    | room  | ask    | Which room?              |             |            | room    | one of: Loft, Terrace |
    |       | say    | The {{ room }} is yours. |             |            |         |                       |
"""
TESTS = """
    | test  | user | expect node | expect reply |
    | large | 20   | big         |              |
    | small | 2    | room        |              |
    |       | Loft |             | is yours     |
"""
RULE, TEXT, ADD = "change a limit or rule", "change a message or fact", "add a question or step"
REMOVE, TOPIC = "remove a question or step", "answer a new topic"


def changes(ran):
    assert ran.status == 0, ran.lines
    return [(f"{c['tab']}!{c['cell']}", c["before"], c["after"]) for c in ran.lines[0]["changes"]]


def test_a_limit_changes_in_the_rule_and_in_the_message_that_repeats_it(design, sheet_file, replies):
    source = sheet_file(HOST, Tests=TESTS)
    before = source.read_bytes()
    ran = design("Allow 12", [RULE, "`guests > 12`\nThis raises the limit.", True], source=source)
    assert changes(ran) == [("Flow!E2", "guests > 8", "guests > 12"), ("Flow!C4", "Over 8? Ring 555-0188.", "Over 12? Ring 555-0188.")]  # fmt: skip
    assert (replies("12")[-1], source.read_bytes()) == ("Which room?", before)


def test_a_new_question_is_linked_in_and_the_tests_follow(
    design, sheet_file, replies, command, out, script_file
):
    ran = design("Ask for an email", [ADD, "ask email (email): Your email?", "How many?"], source=sheet_file(HOST, Tests=TESTS))  # fmt: skip
    assert {("Flow!D3", "room", "ask_email"), ("Flow!C4", "", "Your email?"), ("Tests!A3", "small", "#small")} <= set(changes(ran))  # fmt: skip
    assert ran.lines[0]["notes"] == ['The test "small" no longer passes, so it is switched off with #.']
    assert replies("2", "a@example.com", "Loft")[1:] == ["Your email?", "Which room?", "The Loft is yours."]
    tested = command("test", out, "--json", "--model", script_file()).lines[0]
    assert (tested["passed"], tested["failed"], tested["branch_coverage"]) == (2, 0, 1)


@pytest.mark.parametrize(
    ("change", "model", "messages", "last"),
    [
        ("First check age", [ADD, "ask age (integer): Age?\nif age < 18:\n  end: No.", "How many?"], ["30"], "How many?"),
        ("Warn singles", [ADD, "if guests == 1:\n  say: Only one?", "How many?"], ["1"], "Only one?\n\nWhich room?"),
        ("Thank them", [ADD, "say: Thanks!", "The {{ room }} is yours."], ["1", "Loft"], "The Loft is yours.\n\nThanks!"),
        ("Add the Cellar", ["change the choices offered", "Loft, Terrace, Cellar"], ["1", "Cellar"], "The Cellar is yours."),
        ("Parking is free", [TOPIC, 'anytime asks about parking ("Can I park?"):\n  say: It is free.'], [("Cars?", "parking")], "It is free.\n\nHow many?"),
        ("Skip the size", [REMOVE, "How many?"], [], "Which room?"),
        ("Be grand", ["change the tone or language everywhere", "Pray, how many?", "Ring.", "Room?", '"Your {{ room }}."'], ["1", "Loft"], "Your Loft."),
        ("Say hi and allow 9", [["Say hi", "Allow 9"], TEXT, "How many?", "New message: Hi! How many?", RULE, "guests > 9", False], ["9"], "Which room?"),
    ],
)  # fmt: skip
def test_each_kind_of_change(design, sheet_file, replies, written, change, model, messages, last):
    assert design(change, model, source=sheet_file(HOST)).lines[0]["notes"] == []
    assert written() and replies(*messages)[-1] == last


def test_a_cell_that_the_change_breaks_is_mended(design, sheet_file, replies):
    ran = design("Drop the room", [REMOVE, "Which room?"], "It is yours.", source=sheet_file(HOST))
    assert ("Flow!C5", "The {{ room }} is yours.", "It is yours.") in changes(ran)
    assert [change["before"] for change in ran.lines[0]["changes"] if change["removed"]][:3] == ["room", "ask", "Which room?"]  # fmt: skip
    assert replies("2")[-1] == "It is yours."


def test_a_faulty_change_is_tried_again_and_never_written(design, sheet_file, out):
    source, faulty = sheet_file(HOST), [RULE, "people > 8"]
    ran = design("Allow more", faulty, faulty, faulty, source=source)
    assert (ran.status, out.exists()) == (1, False)
    assert '"people"' in ran.lines[0]["error"]["message"]
    assert changes(design("Allow more", faulty, [RULE, "guests >= 8"], source=source)) == [("Flow!E2", "guests > 8", "guests >= 8")]  # fmt: skip


def test_a_table_gets_an_entry_or_a_correction(design, out):
    source, row = SAMPLE_SHEETS / "quiz.xlsx", "What's H2O? | salt | water | air | water | It's wet."
    added = changes(design("Add a question on water", ["add an entry to a table", row], source=source))
    assert ("Questions!A6", "", "What's H2O?") in added
    out.unlink()
    label = "why of Which metal is liquid at room temperatur: It melts at about -39 ..."
    assert changes(design("It melts at -38.8", [TEXT, label, "It melts at -38.8 °C."], source=source))[0][0] == "Questions!F5"  # fmt: skip


def test_the_source_is_never_the_output_and_must_be_valid(command, sheet_file, script_file, out):
    source = sheet_file(HOST.replace("| big         |", "| bigg |"))
    before = source.read_bytes()
    assert (
        "already exists"
        in command("design", "x", "--from", source, "-o", source, "--model", script_file()).err
    )
    assert "Flow!D2" in command("design", "x", "--from", source, "-o", out, "--model", script_file()).err
    assert (source.read_bytes(), out.exists()) == (before, False)


@pytest.mark.parametrize(
    "sample", ["starter", "support_triage", "quiz", "tutor", "clinic_booking", "recruiter_screen"]
)
def test_a_step_can_go_in_beside_any_row_of_a_real_sheet(sample, out):
    graph = load_graph(SAMPLE_SHEETS / f"{sample}.xlsx")[0]
    tabs = plain_tabs(graph)
    parts = list_parts(graph, tabs, "")
    for number in (number for number, part in enumerate(parts) if part.kind == "step"):
        for side in ("before", "after"):
            edited, faults = apply_edits(
                graph, tabs, parts, [{"do": side, "id": f"part {number}", "text": "say: New!"}]
            )
            assert (faults, list(map(str, build(edited, out).problems))) == ([], []), (side, parts[number])
            assert sum(change.after == "New!" for change in list_changes(tabs, edited)) == 1


def test_moved_rows_are_not_listed_as_changed():
    before = {"T": [["h"], ["a", "one"], ["b", "two"], ["c", "three"]]}
    after = {"T": [["h"], ["x", "new"], ["a", "one!"], ["c", "three", ""]], "U": [["u"]]}
    assert list(map(str, list_changes(before, after))) == [
        'T!A2: added "x"', 'T!B2: added "new"', 'T!B3: "one" → "one!"',
        'T!A3 of the source: removed "b"', 'T!B3 of the source: removed "two"', 'U!A1: added "u"',
    ]  # fmt: skip


def test_a_removed_question_leaves_the_review_and_the_other_cells_stay(out):
    graph = load_graph(SAMPLE_SHEETS / "recruiter_screen.xlsx")[0]
    tabs = plain_tabs(graph)
    parts = list_parts(graph, tabs, "")
    number = next(number for number, part in enumerate(parts) if part.name == "extra")
    edited, _ = apply_edits(graph, tabs, parts, [{"do": "remove", "id": f"part {number}", "text": ""}])
    after = build(edited, out)
    assert (after.problems, after.graph.nodes["check"].reviewed) == ([], ("sql_years", "salary", "email"))
    assert after.graph.nodes["salary"].help == graph.nodes["salary"].help
    texts = [part.text for part in parts if part.kind == "text"]
    assert graph.nodes["salary"].cells["help"] in texts
    assert graph.nodes["check"].cells["instruction"] not in texts
