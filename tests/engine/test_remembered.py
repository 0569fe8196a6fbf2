"""The variable `contact`, and what is remembered of one."""

import pytest

from autograms_sheet.engine.dialogue.filled_in import contact_link, link_of, remembered_of
from autograms_sheet.engine.state import State
from tests.engine.test_built_in import Told

FORM = """
    | name | action | instruction                    | save as | type    | valid if  |
    |      | say    | Hello {{ who }} {{ contact }}. |         |         |           |
    | who  | ask    | Your name?                     | who     | text    |           |
    | year | ask    | Which year?                    | year    | integer | year <= 6 |
    | more | ask    | More?                          | more    | yes/no  |           |
    |      | end    | {{ who }}, {{ year }}          |         |         |           |
"""
SETTINGS = "| setting | value |\n| remember | who, year |"


@pytest.fixture
def returning(agent):
    def start(**remembered):
        talk = agent(FORM, Told(), Settings=SETTINGS)
        return talk.take(talk.interpreter.start(State(link=contact_link("+4412", remembered, None))))

    return start


def test_remembered_answers_pass_their_rows_and_can_be_corrected(returning):
    talk = returning(who="Sam", year=3)
    assert talk.reply == "Hello Sam +4412.\n\nMore?"
    talk.model.readings = [{"act": "back"}]
    assert talk.send("go back").reply == "Which year?"
    assert talk.send("4").send("no").reply == "Sam, 4"
    assert remembered_of(talk.interpreter.graph, talk.state) == {"who": "Sam", "year": 4}


@pytest.mark.parametrize("year", ["third", 9, [1, 2]])
def test_what_no_longer_fits_its_row_is_asked_for(returning, year):
    talk = returning(who="Sam", year=year)
    assert (talk.reply.splitlines()[-1], talk.variables["year"]) == ("Which year?", None)


def test_starting_over_asks_for_what_was_remembered(returning):
    talk = returning(who="Sam", year=3)
    talk.model.readings = [{"act": "restart"}]
    assert talk.send("start over").send("Yes").reply.endswith("Your name?")


def test_a_visitor_can_set_neither_the_contact_nor_what_is_remembered(agent):
    talk = agent(FORM, Settings=SETTINGS)
    link = link_of(talk.interpreter.graph, {"contact": "+4412", "who": "Sam"})
    assert talk.take(talk.interpreter.start(State(link=link))).variables == dict.fromkeys(
        ["contact", "who", "year"]
    )


def test_a_sheet_that_has_its_own_contact_keeps_it(agent):
    talk = agent("""
        | action | instruction   | save as |
        | ask    | Who to call?  | contact |
        | ask    | Sure?         | sure    |
        | end    | {{ contact }} |         |
    """)
    talk.take(talk.interpreter.start(State(link=contact_link("+4412", {}, None))))
    assert talk.send("Mum").send("quite").reply == "Mum"


@pytest.mark.parametrize(
    ("setting", "value", "code", "words"),
    [
        ("from link", "Contact", "bad-setting", "only its channel"),
        ("remember", "contact", "bad-setting", "only its channel"),
        ("remember", "whoo", "unknown-variable", 'Did you mean "who"?'),
        ("remember", "snap", "bad-setting", "is a file"),
        ("remember", "inner", "no-effect", "never remembered"),
    ],
)
def test_a_list_that_cannot_work_is_pinned_to_its_cell(problems, setting, value, code, words):
    flow = """
        | name  | action | instruction | save as | type  | transitions |
        |       | ask    | Name?       | who     |       |             |
        |       | ask    | Photo?      | snap    | photo |             |
        |       | call   | sub()       |         |       |             |
        |       | end    | Bye.        |         |       |             |
        | sub() | ask    | Inner?      | inner   |       | return      |
    """
    [found] = problems(flow, Settings=f"| setting | value |\n| {setting} | {value} |")
    assert (found.code, found.cell) == (code, "B2") and words in found.message


def test_the_terminal_and_the_tests_tab_can_play_a_contact(command, sheet_file, script_file):
    tests = """
        | test | user                             | expect reply    | expect            |
        | back | (contact +4412 who=Sam&year=3)   | Hello Sam +4412 | contact = "+4412" |
        |      | no                               | Sam, 3          |                   |
    """
    sheet, model = sheet_file(FORM, Settings=SETTINGS, Tests=tests), ("--model", script_file())
    assert command("test", sheet, *model).status == 0
    ran = command("chat", sheet, *model, "--json", "--contact", "+4412", "--set", "who=Sam")
    assert ran.lines[0]["reply"] == "Hello Sam +4412.\n\nWhich year?"
    ran = command("chat", sheet, *model, "--json", "--set", "contact=+4412", "--set", "who=Sam")
    assert ran.lines[0]["reply"].endswith("Your name?") and "--contact" in ran.err
    assert command("simulate", sheet).status == 0
