"""Rows that an agent writes, and the clinic's bookings."""

import asyncio
import json
from contextlib import ExitStack
from datetime import time

import pytest

from autograms_sheet.export.tables import Export
from autograms_sheet.problems import RunError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.util.resources import SAMPLE_SHEETS

FLOW = """
    | name            | action | instruction                                           | transitions |
    | take(day, who)  | tool   | update_row(Slots, {"day": day, "who": ""}, who=who)   | return      |
    | add(day, at)    | tool   | append_row("Slots", day=day, at=at)                   | return      |
    | find(day)       | tool   | find_rows(Slots, day=day)                             | return      |
    | taken()         | python | x = {s["day"]: s["who"] for s in Slots if s["who"]}   | return x    |
"""
SLOTS = "| day | at | who |\n| Monday | 09:00 | |\n| Tuesday | 10:00 | |"


def test_rows_are_found_added_and_changed_and_rules_see_them(agent):
    talk = agent(FLOW, Slots=SLOTS)
    talk.call("add", "Friday", "4 pm")
    talk.call("take", "friday", "Ann")
    assert talk.call("find", "Friday") == [{"day": "Friday", "at": time(16), "who": "Ann"}]
    assert (talk.call("find", "Fri"), talk.call("taken")) == ([], {"Friday": "Ann"})
    with pytest.raises(RunError, match='No row of "Slots" has day Friday, who blank'):
        talk.call("take", "Friday", "Bob")


def test_rows_live_in_the_store_and_survive_edits_to_the_sheet(command, sheet_file, place):
    def run(sheet, name, *arguments):
        return command(
            "run", sheet, "--call", name, "--args", json.dumps(arguments), "--store", place, "--json"
        )

    sheet = sheet_file(FLOW, Slots=SLOTS)
    before = sheet.read_bytes()
    assert run(sheet, "take", "Tuesday", "=1+1").status == 0
    assert sheet.read_bytes() == before
    edited = sheet_file(
        FLOW, Slots="| who | day | at | room |\n| | Tuesday | 11:00 | B |\n| | Sunday | 08:00 | A |"
    )
    assert run(edited, "taken").lines[0]["result"] == {"Tuesday": "=1+1"}
    unkept = command("run", edited, "--call", "taken", "--json")
    assert unkept.lines[0]["result"] == {} and "add --store" in unkept.err


def test_each_test_has_fresh_rows(command, sheet_file):
    tests = "| test | user | expect |\n| one | | len(Slots) == 3 |\n| two | | len(Slots) == 3 |"
    sheet = sheet_file(
        "| action | instruction |\n| tool | append_row(Slots, day='x') |", Slots=SLOTS, Tests=tests
    )
    assert command("test", sheet, "--json").lines[0]["passed"] == 2


def test_of_the_patients_who_race_for_one_time_one_gets_it(place, script_file):
    graph = load_graph(SAMPLE_SHEETS / "clinic_booking.xlsx")[0]
    model = script_file({}, {"decisions": ["service"]})

    async def ready_to_book(interpreter, name):
        state = (await interpreter.start()).state
        for message in ("I need an appointment", "check-up", "Thursday", "4 pm", name):
            state = (await interpreter.send(state, message)).state
        return state

    async def race(servers):
        patients = [(servers[number % 2], f"Patient {letter}") for number, letter in enumerate("ABCDEFGH")]
        states = [await ready_to_book(*patient) for patient in patients]
        turns = (server.send(state, "yes") for (server, _), state in zip(patients, states, strict=True))
        return [outcome.state for outcome in await asyncio.gather(*turns)]

    with ExitStack() as stack:
        # Two interpreters share nothing but the database, as two servers would.
        opened = [stack.enter_context(open_agent(graph, model, store=place)) for _ in range(2)]
        states = asyncio.run(race([each.interpreter for each in opened]))
        loser = next(state for state in states if "just taken" in state.reply)
        again = asyncio.run(opened[0].interpreter.send(loser, "Thursday")).state
        tabs = {title[0]: table for title, table in Export(opened[0].store.database)}
        [booking] = tabs["Slots"].to_dict("records")
    [winner] = [state for state in states if "You are booked" in state.reply]
    assert booking["patient"] == winner.public_variables()["patient"]
    for loser in (state for state in states if state is not winner):
        assert "just taken" in loser.reply
    assert again.public_variables()["times"] == [time(10)]


def test_choices_from_a_column_follow_what_is_written_to_it(chat):
    flow = """
        | name | action | instruction                                      | transitions | save as | type              |
        | pick | ask    | Which?                                           |             | day     | one of: Slots.day |
        |      | tool   | update_row(Slots, {"day": day}, day=day + " gone") |           |         |                   |
        |      | tool   | append_row(Slots, day="Friday")                  | pick        |         |                   |
    """
    talk = chat(flow, Slots=SLOTS).send("Monday")
    assert talk.send("friday").variables["day"] == "Friday"
    assert talk.send("Monday gone").variables["day"] == "Monday gone"
    assert talk.send("Friday gone").variables["day"] == "Friday gone"
