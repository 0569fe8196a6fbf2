import shutil
from pathlib import Path

import pytest
from sqlalchemy import inspect, text

from autograms_sheet.store.database import Database
from autograms_sheet.store.deleting import forget

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"
AGES = """
    | name  | action | instruction       | transitions  | conditions | save as | type    |
    | who   | ask    | Your name?        |              |            | who     | text    |
    | age   | ask    | Your age?         | adult, minor | age >= 18  | age     | integer |
    | adult | say    | Welcome.          | bye          |            |         |         |
    | minor | say    | Bring a parent.   | bye          |            |         |         |
    | bye   | end    | Bye, {{ who }}.   |              |            |         |         |
"""
PEOPLE = {"ann": ["Ann", "17"], "bo": ["Bo", "19"], "cy": ["Cy", "40"], "di": ["Di"]}
HELP = """
    | name    | action     | instruction | transitions   | conditions                          |
    | topic   | chat_exact | Yes?        | billing, tech | asks about a bill<br>has a fault    |
    | billing | end        | Billing.    |               |                                     |
    | tech    | end        | Tech.       |               |                                     |
"""


def everything_in(store):
    database = Database(store, is_read_only=True)
    with database.reading() as connection:
        # A full-text index cannot be listed, but the tables behind it can.
        names = set(inspect(connection).get_table_names()) - {"autograms_search"}
        found = {name: sorted(map(repr, connection.execute(text(f"SELECT * FROM {name}")))) for name in names}
    database.close()
    return found


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_an_edit_lists_the_first_message_that_goes_elsewhere_and_writes_nothing(weeks, kind, request):
    weeks.store = request.getfixturevalue("postgres_url") if kind == "postgres" else weeks.store
    weeks.save(AGES).talk(**PEOPLE)
    before = everything_in(weeks.store)
    assert weeks.replay() == {"conversations": 4, "changed": []}
    assert weeks.save(AGES.replace("18", "21")).replay() == {
        "conversations": 4,
        "changed": [{"session": "bo", "message": "19", "before": "adult", "after": "minor"}],
    }
    assert weeks.replay("--last", 2) == {"conversations": 2, "changed": []}
    assert everything_in(weeks.store) == before


def test_the_terminal_says_it_in_words(weeks):
    weeks.save(AGES).talk(**PEOPLE)
    assert weeks.save(AGES.replace("18", "21")).run().out.splitlines() == [
        "This edit sends 1 of the 4 conversations another way.",
        "",
        'bo: "19"',
        "  before: adult (Flow, row 4)",
        "  after:  minor (Flow, row 5)",
    ]


def test_rows_that_are_renamed_moved_reworded_or_only_passed_are_no_other_way(weeks):
    weeks.save(AGES).talk(**PEOPLE)
    edited = """
        | name   | action | instruction      | transitions  | conditions | save as | type    |
        |        | say    | Hello there.     |              |            |         |         |
        | name   | ask    | Your name?       | years        |            | who     | text    |
        | child  | say    | Bring a parent.  | bye          |            |         |         |
        | years  | ask    | Your age?        | grown, child | age >= 18  | age     | integer |
        | grown  | say    | Welcome.         |              |            |         |         |
        |        | set    | 1                |              |            | one     |         |
        | bye    | end    | So long.         |              |            |         |         |
    """
    assert weeks.save(edited).changes() == []
    assert weeks.save(edited.replace("18", "17")).changes() == [("ann", "17", "child", "grown")]


def test_a_new_question_a_removed_row_and_a_stricter_type_are_other_ways(weeks):
    weeks.save(AGES).talk(ann=["Ann", "17"])
    asks_more = AGES.replace("| age   |", "| town | ask | Your town? | | | town | text |\n| age |")
    assert weeks.save(asks_more).changes() == [("ann", "Ann", "age", "town")]
    without = "\n".join(line for line in AGES.splitlines() if "parent" not in line).replace("minor", "bye")
    assert weeks.save(without).changes() == [("ann", "17", "minor", "bye")]
    assert weeks.save(AGES.replace("integer", "1 to 5")).changes() == [("ann", "17", "minor", "age")]


def test_a_turn_that_now_fails_is_told_with_its_cell(weeks):
    weeks.save(AGES).talk(ann=["Ann", "17"])
    found = weeks.save(AGES.replace("age >= 18", "1 / (age - 17) > 0")).replay()
    assert [(each["message"], each["fails"], each["cell"]) for each in found["stopped"]] == [
        ("17", True, "Flow!E3")
    ]
    assert "1 would now fail." in weeks.run().out


def test_a_choice_stands_until_its_conditions_are_edited(weeks, script_file):
    weeks.save(HELP).talk(script_file({}, {"decisions": ["tech"]}), one=["my bill is wrong"])
    other = script_file({}, {"decisions": ["billing"]})
    assert weeks.changes("--model", other) == []
    weeks.save(HELP.replace("has a fault", "reports a broken router"))
    assert weeks.changes("--model", other) == [("one", "my bill is wrong", "tech", "billing")]
    [stopped] = weeks.replay("--model", script_file())["stopped"]
    assert (stopped["row"], stopped["fails"]) == ("topic", False)
    assert "read this again" in stopped["reason"]


@pytest.mark.real_model
def test_the_reader_reads_afresh_where_a_branch_is_added(weeks):
    people = {"one": ["I was charged twice on my last bill"], "two": ["I want to cancel my subscription"]}
    flow = HELP.replace("billing, tech", "billing, tech, other").replace("fault ", "fault<br>otherwise")
    flow += "| other | end | Other. | | |\n"
    weeks.save(flow).talk(options={}, **people)
    assert weeks.changes() == []
    edited = flow.replace("tech, other", "tech, leave, other").replace(
        "<br>oth", "<br>wants to cancel<br>oth"
    )
    [(session, _, _, after)] = weeks.save(edited + "| leave | end | Sorry. | | |\n").changes()
    assert (session, after) == ("two", "leave")


def test_an_edited_copy_stands_for_its_original_and_another_sheet_does_not(weeks, sheet_file):
    weeks.save(AGES).talk(**PEOPLE)
    assert len(weeks.save(sheet_file(AGES.replace("18", "21"), "try this.xlsx")).changes()) == 1
    reworded = AGES.replace("18", "21").replace("?", ", please?").replace(".  ", "!  ")
    assert len(weeks.save(sheet_file(reworded, "politer.xlsx")).changes()) == 1
    ran = weeks.save(sheet_file(HELP, "help.xlsx")).run("--json")
    assert ran.lines == [{"conversations": 0, "changed": []}]
    assert '"agent id"' in ran.err


def test_a_damaged_conversation_stops_alone(weeks):
    weeks.save(AGES).talk(**PEOPLE)
    with Database(weeks.store).transaction() as connection:
        connection.execute(text("UPDATE autograms_turn_records SET record = x'78bb00' WHERE session_id = 1"))
    found = weeks.save(AGES.replace("18", "21")).replay()
    assert [each["session"] for each in found["changed"] + found["stopped"]] == ["bo", "ann"]


def test_a_missing_store_is_not_made(weeks):
    assert "There is no store" in weeks.save(AGES).run().err
    assert not Path(weeks.store).exists()
    Path(weeks.store).touch()
    assert "is no store" in weeks.run().err


def test_forgetting_a_conversation_deletes_its_records(weeks):
    weeks.save(AGES).talk(ann=["Ann", "17"])
    assert len(everything_in(weeks.store)["autograms_turn_records"]) == 3
    forget(Database(weeks.store), "ann")
    assert everything_in(weeks.store)["autograms_turn_records"] == []


def test_a_store_in_format_1_is_replayed_as_it_is(weeks, tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "old")
    weeks.save(folder / "agent").store = str(folder / "store.db")
    before = {file.name: file.read_bytes() for file in folder.glob("store*")}
    assert weeks.replay() == {"conversations": 2, "changed": []}
    flow = folder / "agent" / "Flow.csv"
    lines = flow.read_text("utf-8").splitlines(keepends=True)
    flow.write_text("".join([*lines[:2], "town,ask,Which town?,,,town,text,\n", *lines[2:]]), "utf-8")
    assert [(each[0], each[1], each[3]) for each in weeks.changes()] == [
        ("finished", "Bo", "town"),
        ("halfway", "Zoë", "town"),
    ]
    assert {file.name: file.read_bytes() for file in folder.glob("store*")} == before


def test_a_conversation_from_format_1_that_has_gone_on_since(weeks, tmp_path, command):
    folder = shutil.copytree(FORMAT_1, tmp_path / "old")
    weeks.save(folder / "agent").store = str(folder / "store.db")
    options = ("--store", weeks.store, "--session", "halfway", "--allow-self-modify")
    assert "Visits: 3" in command("chat", weeks.path, *options, say=["yes"]).out
    assert weeks.replay() == {"conversations": 2, "changed": []}


def test_without_records_choices_and_texts_come_from_the_history(weeks, script_file):
    flow = (
        HELP.replace("| end        | Tech.", "| tell | Explain.")
        + "| luck | transition | | a, b | RAND() < 0.5 |\n"
    )
    flow += "| a | end | A. | | |\n| b | end | B. | | |\n"
    model = script_file({}, {"decisions": ["tech"], "generations": ["Restart it."]})
    weeks.save(flow).talk(model, **{f"n{number}": ["my bill is wrong"] for number in range(30)})
    with Database(weeks.store).transaction() as connection:
        connection.execute(text("DELETE FROM autograms_turn_records"))
    found = weeks.replay("--model", script_file())
    assert found["changed"] == []
    assert 0 < len(found["stopped"]) < 30
    assert all("before turns were recorded" in each["reason"] for each in found["stopped"])
    changes = weeks.save(flow.replace("billing, tech", "billing, a")).changes("--model", script_file())
    assert {each[2:] for each in changes} == {("tech", "a")}
