"""Timers and the moved clock, through each command and the Python API."""

import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest

from autograms_sheet import GraphBuilder, load
from autograms_sheet.language.clock import stopped_at

FLOW = """
    | name  | action     | instruction | transitions | conditions | timeout    |
    | there | chat_exact | There?      | gone        | no reply   | 10 minutes |
    |       |            |             | hold        | otherwise  |            |
    | gone  | end        | Bye then.   |             |            |            |
    | hold  | wait       | 2 days      |             |            |            |
    | later | end        | Back again. |             |            |            |
"""
SOON = FLOW.replace("10 minutes", "1 second")


def test_the_tests_tab_moves_the_clock(command, sheet_file, script_file):
    tests = """
        | test   | user                     | expect node | expect                                    |
        | silent | (wait 9 minutes)         |             | reply = ""                                |
        |        | (Wait 1 minute)          | gone        |                                           |
        |        | (wait until Monday 9:00) |             | TEXT(NOW(), "ddd h:mm") = "Mon 9:00"      |
        | stays  | yes                      | hold        |                                           |
        |        | (wait)                   | later       |                                           |
        | early  | yes                      |             |                                           |
        |        | (wait 1 day)             | later       |                                           |
    """
    found = command("test", sheet_file(FLOW, Tests=tests), "--json", "--model", script_file()).lines[0]
    assert (found["passed"], found["failed"], found["branch_coverage"]) == (2, 1, 1)


def test_a_faulty_wait_in_a_test_is_pinned_to_its_cell(command, sheet_file):
    sheet = sheet_file(FLOW, Tests="| test | user | expect node |\n| a | (wait 2) | gone |")
    [problem] = command("validate", sheet, "--json").lines[0]["problems"]
    assert (problem["code"], problem["cell"]) == ("bad-time", "B2")


def test_chat_moves_the_clock_and_takes_that_back(command, sheet_file, script_file):
    said = ["yes", "(wait 1 day)", "/undo", "(wait 47 hours)", "(wait 5)", "(wait 2 hours)", "/test later"]
    sheet = sheet_file(FLOW, Settings="| setting | value |\n| time zone | UTC |")
    ran = command("chat", sheet, "--model", script_file(), say=said)
    assert ran.out.count("Back again.") == 1 and "Waiting until" in ran.err and "no unit" in ran.err
    assert command("test", sheet, "--json", "--model", script_file()).lines[0]["passed"] == 1


def test_piped_input_ends_without_waiting(command, sheet_file, script_file):
    ran = command("chat", sheet_file(FLOW), "--json", "--model", script_file(), say=["yes"])
    assert (ran.status, [line["done"] for line in ran.lines]) == (0, [False, False])


def test_a_real_timer_fires_while_a_pipe_stays_open(sheet_file, script_file):
    arguments = ["-m", "autograms_sheet", "chat", sheet_file(SOON), "--json", "--model", script_file()]
    with subprocess.Popen(
        [sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as chat:
        assert chat.wait(60) == 0
        assert [json.loads(line)["reply"] for line in chat.stdout] == ["There?", "Bye then."]


@pytest.mark.skipif(os.name == "nt", reason="needs a pipe that can be polled")
def test_a_timer_breaks_into_the_prompt_and_what_was_typed_stays():
    from prompt_toolkit.application import create_app_session
    from prompt_toolkit.input import create_pipe_input
    from prompt_toolkit.output import DummyOutput

    from autograms_sheet.cli.typing_in import at_a_prompt
    from autograms_sheet.language.clock import real_time

    with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
        read = at_a_prompt()
        keys.send_text("half a ")
        assert read(real_time() + 0.2) is None
        keys.send_text("line\n")
        assert read(None) == "half a line"


def test_simulate_takes_no_reply_and_passes_waits(command, sheet_file):
    found = command("simulate", sheet_file(FLOW), "--json", "-n", 1).lines[0]
    assert (found["problems"], found["branch_coverage"], found["never_reached"]) == ([], 1, [])


def test_the_graph_and_a_converted_copy_keep_the_timeout(command, sheet_file, tmp_path):
    command("convert", sheet_file(FLOW), "-o", tmp_path / "copy.xlsx")
    command("graph", tmp_path / "copy.xlsx", "-o", tmp_path / "graph.dot")
    drawn = (tmp_path / "graph.dot").read_text(encoding="utf-8")
    assert "no reply in 10" in drawn and "2 days" in drawn


def test_design_writes_timeouts_and_waits(command, script_file, tmp_path):
    outline = (
        "title: Visits\nask visit (date): Which day?\ntimeout 10 minutes:\n  say: Still there?\n"
        "say: Booked.\nwait: 1 day before visit\nsay: It is tomorrow.\nwait: 3 days\nend: Thanks for coming."
    )
    model, out = script_file({"generations": [outline]}), tmp_path / "out.xlsx"
    assert (
        command("design", "Book, and remind", "-o", out, "--json", "--model", model).lines[0]["notes"] == []
    )
    said = ["(wait 10 minutes)", "in 9 days", "(wait)", "(wait 3 days)"]
    replies = [
        line["reply"] for line in command("chat", out, "--json", "--model", script_file(), say=said).lines
    ]
    assert replies[1:] == ["Still there?\n\nWhich day?", "Booked.", "It is tomorrow.", "Thanks for coming."]
    assert command("test", out, "--model", script_file()).status == 0


def test_python_fires_a_timer_only_when_it_is_due(script_file):
    builder = GraphBuilder(time_zone="Asia/Tokyo")
    builder.add_node("", "chat_exact", "There?", ["next", "end"], ["no reply"], timeout="1 hour")
    builder.add_node("", "wait", "2 days")
    builder.add_node("", "end", "Back again.")
    with load(builder, script_file()) as agent:
        session = agent.resume(agent.start().to_json())
        assert (session.fire(), session.due.utcoffset()) == (None, timedelta(hours=9))
        with stopped_at(session.due.timestamp() + 1):
            assert session.fire().reply is None
            assert session.move_clock("2 days").reply == "Back again."
        assert session.due is None
