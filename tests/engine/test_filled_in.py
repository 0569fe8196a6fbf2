"""Variables that arrive with a link."""

import pytest

from autograms_sheet import load
from autograms_sheet.engine.dialogue.filled_in import link_of
from autograms_sheet.engine.state import State
from tests.engine.test_built_in import Told

FORM = """
    | name | action | instruction                               | save as | type    | valid if  |
    |      | say    | Hello {{ student }}.                      |         |         |           |
    | mood | ask    | Happy?                                    | happy   | yes/no  |           |
    | who  | ask    | Your name?                                | student | text    |           |
    | year | ask    | Which year?                               | year    | integer | year <= 6 |
    | more | ask    | More?                                     | more    | yes/no  |           |
    |      | end    | {{ student }}, {{ year }}, {{ campaign }} |         |         |           |
"""
SETTINGS = "| setting | value |\n| from link | student, year, campaign |"


@pytest.fixture
def opened(agent):
    def start(is_personal=False, flow=FORM, **given):
        talk = agent(flow, Told(), Settings=SETTINGS)
        link = link_of(talk.interpreter.graph, given, is_personal=is_personal)
        return talk.take(talk.interpreter.start(State(link=link)))

    return start


def test_listed_variables_pass_their_rows_and_others_are_ignored(opened):
    talk = opened(Student="Sam", year="3", campaign="{{ 7 * 7 }}", happy="yes")
    assert talk.reply == "Hello Sam.\n\nHappy?"
    assert talk.send("no").reply == "More?"
    assert (talk.send("no").reply, talk.variables["year"]) == ("Sam, 3, {{ 7 * 7 }}", 3)


@pytest.mark.parametrize("year", ["soon", "9", "", {"a": 1}, float("nan"), ["3"]])
def test_a_value_that_does_not_fit_is_blank_and_then_asked_for(opened, year):
    talk = opened(student="Sam", year=year)
    assert talk.variables == {"student": "Sam", "year": None, "campaign": None}
    assert talk.send("yes").reply == "Which year?"


@pytest.mark.parametrize(("is_personal", "asked"), [(False, "Which year?"), (True, "Happy?")])
def test_only_an_ordinary_links_answers_can_be_gone_back_to(opened, is_personal, asked):
    talk = opened(is_personal, student="Sam", year=3).send("yes")
    talk.model.readings = [{"act": "back"}]
    assert talk.send("go back").reply.endswith(asked)
    assert talk.send("no" if is_personal else "4").reply == "More?"
    assert (talk.variables["student"], talk.variables["year"]) == ("Sam", 3 if is_personal else 4)


def test_starting_over_keeps_the_link(opened):
    talk = opened(student="Sam", year=3).send("yes")
    talk.model.readings = [{"act": "restart"}]
    talk.send("start over").send("yes")
    assert talk.reply.endswith("Hello Sam.\n\nHappy?")
    assert talk.send("yes").reply == "More?"


@pytest.mark.parametrize("is_personal", [False, True])
def test_a_flow_that_turns_the_value_down_asks(opened, is_personal):
    flow = """
        | name | action | instruction | transitions | conditions | save as | type    |
        | year | ask    | Which year? | year, done  | year > 6   | year    | integer |
        | done | end    | {{ year }}  |             |            |         |         |
    """
    talk = opened(is_personal, flow, year=9)
    assert (talk.reply, talk.send("2").reply) == ("Which year?", "2")


def test_a_name_that_is_no_variable_is_pinned_to_its_cell(problems):
    found = problems("| action |\n| end |", Settings="| setting | value |\n| from link | first name |")
    assert [(each.code, each.cell) for each in found] == [("bad-setting", "B2")]


def test_the_terminal_and_python_fill_in(command, sheet_file, script_file):
    sheet, model = sheet_file(FORM, Settings=SETTINGS), script_file()
    ran = command("chat", sheet, "--json", "--model", model, "--set", "student=A=B", "--set", "happy=yes")
    assert ran.lines[0]["reply"] == "Hello A=B.\n\nHappy?"
    assert '"happy" is ignored' in ran.err
    with load(sheet, model) as agent:
        assert agent.resume(agent.start({"student": "Sam", "year": 2}).to_json()).send("yes").reply == "More?"


def test_a_test_can_begin_with_a_link_and_simulate_tries_links(command, sheet_file, script_file):
    flow = """
        | name  | action | instruction | transitions  | conditions           |
        |       | decide |             | offer, plain | campaign == "spring" |
        | offer | end    | Ten off!    |              |                      |
        | plain | end    | Hello.      |              |                      |
    """
    tests = """
        | test  | user                    | expect node |
        | offer | (link ?campaign=spring) | offer       |
        | plain |                         | plain       |
    """
    sheet = sheet_file(flow, Settings=SETTINGS, Tests=tests)
    assert command("test", sheet, "--model", script_file()).status == 0
    assert command("simulate", sheet, "--json").lines[0]["problems"] == []
    sheet = sheet_file(flow, Settings=SETTINGS, Tests=tests.replace("?campaign", "?coupon"))
    assert 'cannot fill in "coupon"' in command("test", sheet, "--model", script_file()).err
