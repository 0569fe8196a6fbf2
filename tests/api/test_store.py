import pickle

import pytest
from openpyxl import load_workbook

from autograms_sheet import AutogramsError, Turn, load

LIST = """
    | name | action     | instruction                    | transitions | save as |
    | add  | chat_exact | {{ Items[-1].item }} so far.   |             | item    |
    |      | tool       | append_row(Items, item=item)   | add         |         |
"""
ITEMS = "| item |\n| none |"


@pytest.fixture
def opened(sheet_file):
    path = sheet_file(LIST, Items=ITEMS)
    return lambda: load(path, store="agent.db")


def test_a_named_session_and_its_rows_outlast_the_program(opened):
    with opened() as agent:
        session = agent.session("ann")
        for number in range(200):
            session.send(f"thing {number}")
    with opened() as agent:
        assert agent.session("ann").messages == session.messages
        assert len(session.messages) == 401
        assert agent.start().reply == "thing 199 so far."


def test_started_and_resumed_sessions_are_stored_and_exported(opened, command):
    with opened() as agent:
        first = agent.start()
        first.send("tea")
        second = agent.resume(first.to_json())
        second.send("cake")
        assert agent.session(second.name).messages == second.messages
    assert command("export", "--store", "agent.db", "-o", "out.xlsx").status == 0
    assert {row[0] for row in load_workbook("out.xlsx")["Conversations"].values} >= {first.name, second.name}


def test_of_two_objects_for_one_conversation_the_late_one_catches_up(opened):
    with opened() as agent:
        one, other = agent.session("ann"), agent.session("ann")
        one.send("tea")
        with pytest.raises(AutogramsError, match="moved on somewhere else"):
            other.send("cake")
        assert other.messages == one.messages


def test_a_name_needs_a_store(sheet_file):
    with load(sheet_file(LIST, Items=ITEMS)) as agent, pytest.raises(AutogramsError, match="store="):
        agent.session("ann")


def test_a_turn_pickled_by_the_first_release_opens():
    turn = Turn("Hi", ["a"], {}, False, 0, False)
    pickled = pickle.dumps(turn, 0).replace(b"autograms_sheet.runtime.result", b"autograms_sheet.api")
    assert b"autograms_sheet.api\n" in pickled
    assert pickle.loads(pickled) == turn
