from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograms_sheet.design.checking import build
from autograms_sheet.design.designer import designer_graph
from autograms_sheet.design.drafting import facts_left_out, facts_made_up, make_draft
from autograms_sheet.design.to_cells import COMPUTED, literal, read_type, rule_of, type_cell
from autograms_sheet.language.template.text import parse_text
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.tasks.scripted import ScriptedModel
from autograms_sheet.util.resources import TEMPLATES

EXAMPLES = {
    row["outline"].splitlines()[0][7:]: row for row in designer_graph().namespaces[""].table_rows["Examples"]
}
AGE = "title: Door\nask age (integer): How old are you?\nif age < 18:\n  end: Too young.\nend: Come in."


def example(name):
    return EXAMPLES[name]["description"], EXAMPLES[name]["outline"]


def test_the_designer_is_a_sheet_like_any_other(command):
    assert command("validate", TEMPLATES / "design", "--json").lines[0]["problems"] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_that_the_model_is_shown_makes_a_clean_sheet(design, command, out, written, name):
    result = design(*example(name)).lines[0]
    assert (result["notes"], result["repairs"]) == ([], 0)
    assert list(written())[-3:] == ["Settings", "Tests", "Help"]
    simulated = command("simulate", out, "--json", "-n", 1).lines[0]
    assert (simulated["problems"], simulated["branch_coverage"]) == ([], 1)


def test_the_tests_tab_takes_every_branch_and_fails_when_a_rule_is_moved(
    design, command, out, written, sheet_file, script_file
):
    design("Over 18s only", AGE)
    tested = command("test", out, "--json", "--model", script_file()).lines[0]
    assert (tested["passed"], tested["failed"], tested["branch_coverage"]) == (2, 0, 1)
    as_table = lambda grid: "\n".join("|" + "|".join(row) + "|" for row in grid)  # noqa: E731
    moved = sheet_file(
        as_table(written()["Flow"]).replace("< 18", "< 21"), Tests=as_table(written()["Tests"])
    )
    assert command("test", moved, "--json", "--model", script_file()).lines[0]["failed"] == 1


def test_a_form_works_out_sums_and_takes_side_questions(design, replies):
    design(*example("Kayak trips"))
    assert replies("9")[-1] == "For groups over 8, please call 555-0100."
    assert replies(("Got jackets?", "life_jackets"), "3", "sunset")[1:] == [
        "We lend life jackets.\n\nHow many of you are coming?",
        "Morning or sunset?",
        "The sunset trip for 3 costs $120.00.",
    ]


def test_a_menu_comes_back_for_more(design, replies):
    design(*example("Bike hire support"))
    said = replies(
        ("Too much!", "ask_amount"), "25", ("And my lock", "sort", "stuck_lock"), ("No", "enjoy_ride")
    )
    assert [reply.split(" ")[0] for reply in said] == ["Hello!", "How", "Our", "Hold", "Enjoy"]


def test_a_quiz_of_numbers_is_a_table_marked_by_a_rule(design, replies, written):
    design("Sums", "quiz: 2 + 2? | 4 | Count.\nquiz: 3 x 3? | 9\nend: {score} right")
    assert written()["Questions"][1] == ["2 + 2?", "4", "Count."]
    assert replies("5", "four", "8")[1:] == [
        "Not quite. Count.\n\n2 + 2?",
        "Correct!\n\n3 x 3?",
        "No, the answer is 9.\n\n1 right",
    ]


@pytest.mark.parametrize(
    ("outline", "messages", "last"),
    [
        ("```\n1. **ask** Party Size (int): How many?\n2. END: {party size} it is\n```\nI hope this helps!", ["4"], "4 it is"),
        ("set total: 1\nask n (integer): N?\nset total *= n + 1\nend: {total}", ["4"], "5"),
        ("ask age: Age?\nif age is under 18: end: No.\nend: Yes.", ["12"], "No."),
        ("ask ok (yes, no): Ok?\nif yes:\nsay: Good.\nif no:\nsay: Bad.\nend: {ok}", ["no"], "Bad.\n\nno"),
        ("ask n (1-5): Stars?\nend: Bye.\nif n = 5:\n  say: Wow.", ["9", "5"], "Wow.\n\nBye."),
        ("ask date (date): When?\nask time (time): At?\nend: {time}", ["tomorrow", "9:30 am"], "09:30"),
        ("ask bill (number): Bill?\nask n (integer): Who?\nset each = bill * (1 + 10%) / n\nend: ${each}", ["10", "0", "3"], "$3.67"),
        ("ask size (small, extra large): Size?\nif size == Extra Large:\n  ask why: Why?\nend: Done{why}", ["small"], "Done"),
        ("ask n (integer): N?\nask ok (yes/no): {n}?\nif ok == no:\n  goto n\nend: {n}", ["1", "no", "2", "yes"], "2"),
        ("ask n (integer): N?\nif n > 9:\n  say: A\nelif n > 5:\n  say: B\nelse:\n  say: C\nif n > 0:\n  end: D", ["6"], "B\n\nD"),
        ("say: Hi!\nanytime asks the way: Go left.\nend: Bye", [("Where?", "way")], "Go left.\n\nIs there anything else I can help with?"),
    ],
)  # fmt: skip
def test_a_loosely_written_outline_does_what_it_says(design, replies, outline, messages, last):
    assert design("An agent", outline).lines[0]["notes"] == []
    assert replies(*messages)[-1] == last


KNOWN = {"age": TypeSpec("integer"), "ok": TypeSpec("yes/no"), "size": TypeSpec("one of", ("S", "Very big")), "why": TypeSpec("text"), "total": COMPUTED}  # fmt: skip


@pytest.mark.parametrize(
    ("written", "rule"),
    [
        ("{Age} >= 1,000 AND ok = no", "age >= 1000 and not ok"),
        ("size != very big or total > $5", "size != 'Very big' or total > 5"),
        ("age is at least 3", "age >= 3"),
        ("ok != 'no'", "ok"),
        ("why == 'printer'", None),
        ("size == medium", None),
        ("weight > 3", None),
        ("age", None),
        ("__import__('os') or age > 1", None),
    ],
)
def test_a_rule_is_respelt_or_else_not_taken_for_one(written, rule):
    code = rule_of(written, KNOWN)
    assert (code and code.source) == rule


@pytest.mark.parametrize(
    ("written", "cell"),
    [("phone number", "phone"), ("Yes / No", "yes/no"), ("tea or coffee", "one of: tea, coffee"), ("0-10", "0 to 10"), ("several of: a, b", "several of: a, b"), ("mood", "text"), ("text, optional", "text"), ("time, money, both", "one of: time, money, both"), ("email, phone", "one of: email, phone")],
)  # fmt: skip
def test_types(written, cell):
    assert type_cell(read_type(written)) == cell


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("{}%#$?\\=a1 '", max_size=8))
def test_words_stay_words_in_a_cell(text):
    assert parse_text(literal(text)).render({}) == text


@pytest.mark.parametrize(
    ("description", "outline", "missing"),
    [
        ("Ring 555-0100 or see help.example.com.", "say: Ring us", ["555-0100", "help.example.com"]),
        ("Add 15%, for over 17s, up to 1,000", "1.15 18 1000", []),
        ("Ask 3 easy questions of grade 5, until 5pm", "17:00", []),
        ("It costs $40", "set price = 4 * n", ["40"]),
    ],
)
def test_facts_that_a_draft_leaves_out(description, outline, missing):
    assert facts_left_out(description, outline) == missing


SOMETIMES_UNSET = "ask a (yes/no): A?\nif a:\n  ask n (integer): N?\nset twice = n * 2\nend: {twice}"


@pytest.mark.parametrize(
    ("first", "told"),
    [
        (SOMETIMES_UNSET, 'In "set twice = n * 2": "n" has no value yet'),
        (AGE.replace("Come in", "Hi {name}"), "No earlier step asks for or sets name"),
        (AGE.replace("18", "30"), "The description's 18 is not used"),
        ("I cannot help with that.", "never listens to the user"),
        (AGE + "\ncollect name: Name?", 'In "collect name: Name?": This is not a kind of step'),
    ],
)
def test_what_the_checks_find_goes_back_to_the_model(design, replies, monkeypatch, first, told):
    tasks, write = [], ScriptedModel.write
    monkeypatch.setattr(
        ScriptedModel, "write", lambda self, task, on_text=None: tasks.append(task) or write(self, task)
    )
    result = design("Over 18s only", first, AGE).lines[0]
    assert (result["repairs"], result["notes"]) == (1, [])
    assert [message.content for message in tasks[1].history[:2]] == ["Over 18s only", first]
    assert told in tasks[1].history[-1].content
    assert replies("17")[-1] == "Too young."


def test_a_step_that_is_never_put_right_is_left_out_and_the_author_is_told(design, command, out):
    result = design("Doubles", *[SOMETIMES_UNSET] * 3).lines[0]
    assert result["repairs"] == 2
    assert result["notes"][0] == '"set twice = n * 2" could not be made to work, and is left out.'
    assert command("simulate", out, "--json").lines[0]["ok"]


def test_a_worse_repair_is_not_kept_and_made_up_facts_are_pointed_out(design):
    result = design("Over 18s, 99 at most", AGE + "\nsay: Ring 555-0123", "Sorry!").lines[0]
    assert result["outline"].startswith(AGE)
    assert result["notes"] == ["The description's 99 is not used.", "555-0123 is not in your description."]


@pytest.mark.parametrize("attempts", [["No."] * 3, ["No."], []])
def test_nothing_is_written_when_the_model_gives_nothing_usable(design, out, attempts):
    ran = design("An agent", *attempts)
    assert (ran.status, ran.lines[0]["error"]["cell"], out.exists()) == (1, None, False)


@pytest.mark.parametrize(
    ("request_", "name", "status", "why"),
    [("Hi", "out.xlsx", 1, "already exists"), ("Hi", "a.csv", 2, ".xlsx"), (" ", "a.xlsx", 1, "plain words"), ("Hi", "no/a.xlsx", 1, "no folder")],
)  # fmt: skip
def test_a_bad_request_is_refused_before_the_model_is_asked(
    command, script_file, out, request_, name, status, why
):
    out.write_bytes(b"mine")
    ran = command("design", request_, "-o", out.parent / name, "--model", script_file())
    assert (ran.status, why in ran.err, out.read_bytes()) == (status, True, b"mine")


LINES = [
    "ask a (integer): A?", "ask b (yes/no): B {a}?", "ask c (x, y): {{ C", "ask d: D?", "ask (1-3): $E", "say: Hi {d}?",
    "if a > 1:", "if b:", "if not b:", "elif c == x:", "else:", "when is sad; very | much (\"a\"):", "if otherwise:", "if d == z:",
    "anytime asks why:", "anytime:", "menu: What?", "chat: x = talk", "write: more", "quiz: Q? | 1", "quiz: Q? | A | h",
    "set a = a + 1", "set e = f", "goto a", "goto menu", "goto start", "end: #REF!", "end", "handoff: Wait", "title: T",
]  # fmt: skip


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "", "  ", "    "]), st.sampled_from(LINES)), min_size=2, max_size=10
    )
)
def test_any_outline_makes_rows_that_validate(lines):
    with pytest.MonkeyPatch.context() as patch:
        found = []
        patch.setattr(
            "autograms_sheet.design.drafting.check", lambda *given: found.append(build(*given)) or found[0]
        )
        make_draft("\n".join(map("".join, lines)), "", Path("a.xlsx"))
    assert [str(error) for checked in found for error in checked.errors if error.code != "endless-loop"] == []


@pytest.mark.parametrize(("verdict", "last"), [("yes", "Sorry."), ("no", "Sorry.\n\nName?")])
def test_the_model_is_asked_whether_a_rules_last_message_turns_the_user_away(design, replies, verdict, last):
    design("Jobs", ["ask job (yes/no): Job?\nif not:\n  say: Sorry.\nask name: Name?", verdict])
    assert replies("no")[-1] == last


def test_the_designer_has_no_built_in_replies():
    assert not designer_graph().has_built_in_replies


@pytest.mark.parametrize(("line", "listed"), [("review", ""), ("review: Age and dog", "age, dog")])
def test_optional_questions_help_and_a_review_are_drafted(design, written, replies, line, listed):
    outline = (
        "title: Walk\nask age (integer): Age?\n  help: Walks differ by age.\n"
        f"ask dog (yes/no, optional): A dog?\n{line}\nif age < 18:\n  end: Bring an adult.\nend: Dog: {{dog}}."
    )
    assert design("A walk", outline).lines[0]["notes"] == []
    header, *rows = written()["Flow"]
    age, dog, review = (dict(zip(header, row, strict=False)) for row in rows[:3])
    assert (age["help"], dog["type"], dog["optional"]) == ("Walks differ by age.", "yes/no", "yes")
    assert (review["action"], review.get("instruction", "")) == ("review", listed)
    assert replies("30", "skip", "yes")[-1] == "Dog: ."
    assert replies("12", "skip", "no")[-1].startswith("Which would you like to change?")


def test_a_price_is_made_up_unless_the_description_has_that_very_number():
    assert facts_made_up("It costs 40, or 1,200 a year", "$4, $40.00, £1200 or €200") == ["$4", "€200"]
