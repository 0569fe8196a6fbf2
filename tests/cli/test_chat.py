"""The chat, run and validate commands, as a script or a person drives them."""

import json
import os
import subprocess
import sys

import pytest

from autograms_sheet.cli import COMMANDS
from autograms_sheet.util.resources import SAMPLE_SHEETS
from tests.llm.stand_in import StandIn, says, streams

COUNTER = """
    | name  | action | instruction        | transitions | conditions | save as | type    |
    | ask   | ask    | Divide ten by?     |             |            | n       | integer |
    | sum   | python | share = 10 / n     | bye; show   | n == 10    |         |         |
    | show  | say    | That is $share.    | ask         |            |         |         |
    | bye   | end    | Tschüß 👋          |             |            |         |         |
"""
MENU = """
    | name  | action     | instruction | transitions      | conditions                          |
    | hello | chat_exact | Hi.         | book; food; lost | wants a table; asks about the food  |
    | book  | end        | Booked.     |                  |                                     |
    | food  | chat       | Describe it. | hello           |                                     |
    | lost  | end        | Lost.       |                  |                                     |
"""


def started(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "autograms_sheet", *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | environment,
    )


def test_json_prints_a_line_a_turn_and_goes_on_after_a_failure(command, sheet_file):
    ran = command("chat", sheet_file(COUNTER), "--json", say=["0", "4", "10", "ignored"])
    opening, failed, good, last = ran.lines
    assert opening == {
        "reply": "Divide ten by?",
        "visited": ["ask"],
        "variables": {},
        "done": False,
        "model_calls": 0,
        "with_person": False,
        "sources": [],
        "asks": {"type": "integer"},
    }
    assert (failed["error"]["tab"], failed["error"]["cell"]) == ("Flow", "C3")
    assert good["variables"] == {"n": 4, "share": 2.5}
    assert (last["done"], ran.status) == (True, 1)


def test_dates_are_iso_text(command, sheet_file):
    path = sheet_file("| action | instruction |\n| python | when = [date(2031, 2, 3), time(9, 30)] |")
    assert command("chat", path, "--json").lines[0]["variables"] == {"when": ["2031-02-03", "09:30:00"]}


def test_a_faulty_sheet_or_script_is_a_json_error(command, sheet_file, script_file):
    ran = command("chat", sheet_file("| action | instruction |\n| sya | Hi |"), "--json")
    assert (ran.status, ran.lines[0]["error"]["cell"]) == (1, "A2")
    ran = command("chat", sheet_file(MENU), "--json", "--model", script_file({}), say=["food?"])
    assert "run out of decisions" in ran.lines[1]["error"]["message"]
    assert (
        "cannot be opened"
        in command("chat", sheet_file(MENU), "--json", "--model", "script:nowhere.json").out
    )


def test_a_session_goes_on_with_no_opening_turn(command, sheet_file, tmp_path):
    chat = ("chat", sheet_file(COUNTER), "--json", "--session", "s", "--store", tmp_path / "s.db")
    command(*chat, say=["5"])
    (turn,) = command(*chat, say=["2"]).lines
    assert turn["reply"] == "That is 5.\n\nDivide ten by?"


def test_a_session_whose_row_is_gone_is_asked_again_and_can_be_restarted(command, sheet_file, tmp_path):
    options = ("--json", "--session", "s", "--store", tmp_path / "s.db")
    command("chat", sheet_file(MENU), *options)
    ran = command("chat", sheet_file(COUNTER), *options, say=["2"])
    assert (ran.status, ran.lines[0]["variables"]) == (0, {})
    assert ran.lines[0]["reply"].endswith("I have not used that message.\n\nDivide ten by?")
    assert command("chat", sheet_file(COUNTER), *options, "--restart").lines[0]["reply"] == "Divide ten by?"


def test_undo_variables_and_restart(command, sheet_file, tmp_path):
    store = ("--session", "s", "--store", tmp_path / "s.db")
    ran = command(
        "chat", sheet_file(COUNTER), *store, say=["5", "2", "/undo", "/vars", "/restart", "/vars", "/varz"]
    )
    assert "n = 5\nshare = 2\n" in ran.out
    assert "No variable is set yet." in ran.out
    assert 'Did you mean "/vars"?' in ran.err


def test_the_path_can_be_drawn(command, sheet_file, tmp_path):
    command("chat", sheet_file(COUNTER), say=["5", f"/graph {tmp_path / 'path.svg'}"])
    assert "conversation" in (tmp_path / "path.svg").read_text(encoding="utf-8")


def test_the_trace_gives_rows_reasons_and_costs(command, sheet_file):
    with StandIn(says(" B."), streams("Soup ", "and \x1b[2Jpie.")) as server:
        ran = command(
            "chat",
            sheet_file(MENU),
            "--trace",
            "--model",
            "m",
            "--base-url",
            server.url,
            say=["what is there?"],
        )
    assert ran.out == "Agent: Hi.\nAgent: Soup and [2Jpie.\n"
    assert '→ food: "asks about the food", chosen by the model' in ran.err
    assert "food (chat, Flow!A4)" in ran.err
    assert "2 model calls, 14 tokens read, 6 written" in ran.err


def test_an_unusable_answer_takes_otherwise(command, sheet_file):
    with StandIn("I like trains.", "Trains!") as server:
        ran = command(
            "chat", sheet_file(MENU), "--json", "--model", "m", "--base-url", server.url, say=["hm"]
        )
    assert ran.lines[1]["visited"] == ["lost"]


def test_it_says_which_model_it_chose_and_loads_none_that_is_not_needed(command, sheet_file, monkeypatch):
    assert "Model: local" in command("chat", sheet_file(COUNTER)).err
    assert "Model: mine, as the sheet" in command("chat", sheet_file(COUNTER, settings={"model": "mine"})).err
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    assert "as OPENAI_API_KEY is set" in command("chat", sheet_file(COUNTER)).err


def test_a_saved_sheet_is_used_by_the_next_turn_and_a_broken_save_is_not(sheet_file):
    path = sheet_file(COUNTER)
    with started("chat", path, "--json", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0") as process:

        def send(message):
            print(message, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["reply"]

        process.stdout.readline()
        sheet_file(COUNTER.replace("That is", "Das ist"))
        assert send("5").startswith("Das ist 2.")
        sheet_file(COUNTER.replace("$share", "$shaer"))
        assert send("2").startswith("Das ist 5.")
        assert send("10") == "Tschüß 👋"
        assert 'Did you mean "share"?' in process.stderr.read()
    assert process.returncode == 0


def test_run_calls_a_row(command, sheet_file):
    path = sheet_file(
        "| name | action | instruction | transitions |\n| add(a, b) | python | a + b | return |"
    )
    assert command("run", path, "--call", "add", "--args", "[1, 2]", "--json").lines[0]["result"] == 3
    assert command("run", path, "--call", "add()", "--args", '{"a": "x", "b": "y"}').out == "xy\n"
    assert 'Did you mean "add(a, b)"' in command("run", path, "--call", "ad").err
    assert command("run", path, "--call", "add", "--args", "1, 2").status == 2


def test_validate_gives_problems_and_each_conditions_kind(command, sheet_file):
    (report,) = command("validate", sheet_file(COUNTER), "--json").lines
    assert (report["ok"], report["problems"]) == (True, [])
    assert report["nodes"][1]["branches"] == [
        {"to": "bye", "kind": "rule", "condition": "n == 10"},
        {"to": "show", "kind": "otherwise", "condition": "otherwise"},
    ]
    ran = command("validate", sheet_file(COUNTER.replace("bye; show", "bye; shw")))
    assert ran.status == 1
    assert 'Flow!D3: There is no row named "shw". Did you mean "show" (row 4)?' in ran.out
    assert command("validate", "nowhere.xlsx", "--json").lines[0]["ok"] is False


def test_validate_imports_nothing_heavy(sheet_file):
    with started("validate", sheet_file(MENU), PYTHONPROFILEIMPORTTIME="1") as process:
        imported = {line.rpartition("|")[2].strip() for line in process.communicate()[1].splitlines()}
    assert "typer" in imported
    assert not imported & {"pandas", "openai", "pydantic_monty", "sqlalchemy", "onnxruntime", "fastapi"}
    assert not imported & {"tokenizers", "httpx2", "autograms_sheet.embeddings.embedder"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_shows_an_example(command, name):
    assert f"autograms-sheet {name}" in command(name, "--help").out.partition("Example")[2]


def test_the_first_reply_waits_for_nothing_that_only_later_ones_need():
    code = (
        "import os, sys; from autograms_sheet.cli import output; from autograms_sheet.__main__ import main;"
        "output.print_json = lambda turn: (print(*sys.modules, flush=True), os._exit(0)); main()"
    )
    command = [sys.executable, "-c", code, "chat", SAMPLE_SHEETS / "starter.xlsx", "--json"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "autograms_sheet.engine.loop" in loaded
    assert not {"numpy", "openai", "openpyxl", "pandas", "rapidfuzz", "rich", "sqlalchemy"} & loaded
    assert not {"autograms_sheet.cli.serve", "autograms_sheet.language.parsers.reader"} & loaded
