"""Every command takes a .py agent."""

import json
from importlib.machinery import PathFinder
from pathlib import Path

import pytest
from openpyxl import load_workbook

from autograms_sheet.runtime.loading import load_graph

AGENT = """
    @autograms_function()
    def double(n):
        print("working")
        return n * 2

    @autograms_function()
    def other():
        reply("The other one.")

    @autograms_function()
    def chatbot():
        name = reply("What is your name?", ADDRESS="ask_name")
        if yes_or_no("Does the user sound hurried?"):
            reply(f"I will be quick, {name}.")
        while True:
            reply_instruction("Respond to the user.")

    print("loading")
"""


@pytest.fixture
def file(python_file):
    return python_file(AGENT)


@pytest.mark.parametrize("decision", ["yes", True, "quick"])
def test_chat_saves_and_resumes(command, file, script_file, decision):
    options = (
        "--json",
        "--session",
        "s",
        "--model",
        script_file({}, {"decisions": [decision]}, {"generations": ["Fine."]}),
    )
    opening, second = command("chat", file, *options, say=["Ada"]).lines
    assert (opening["reply"], opening["visited"]) == ("What is your name?", ["ask_name"])
    assert (second["reply"], second["variables"]) == ("I will be quick, Ada.", {"name": "Ada"})
    assert [line["reply"] for line in command("chat", file, *options, say=["ok"]).lines] == ["Fine."]


def test_root_names_another_function(command, file, sheet_file):
    assert command("chat", file, "--root", "other", "--json").lines[0]["reply"] == "The other one."
    assert 'Did you mean "other"?' in command("validate", file, "--root", "othr").out
    sheet = sheet_file("| action | instruction |\n| end | Bye |")
    assert '"start" setting' in command("graph", sheet, "--root", "other", "-o", "a.dot").err


def test_validate_graph_run_and_simulate(command, file, tmp_path):
    [report] = command("validate", file, "--json").lines
    assert (report["ok"], report["problems"]) == (True, [])
    assert "agent.py, line 14  words      yes → quick" in command("validate", file).out
    assert command("compile", file, "-o", "a.xlsx").status == 0
    assert command("graph", file, "-o", "a.mmd").status == 0
    assert "ask_name" in (tmp_path / "a.mmd").read_text()
    assert command("run", file, "--call", "double", "--args", "[4]", "--json").lines[0]["result"] == 8
    assert command("simulate", file, "--json").lines[0]["problems"] == []


def test_simulate_finds_a_failure_at_its_line(command, python_file):
    path = python_file("""
        @autograms_function()
        def chatbot():
            reply("Hello")
            if yes_or_no("Is it a bad day?"):
                reply({}["mood"])
    """)
    ran = command("simulate", path, "--json")
    assert ran.status == 1
    assert "agent.py, line 6: KeyError" in ran.lines[0]["problems"][0]["message"]


def test_a_file_of_functions_can_be_called_but_not_talked_to(command, python_file):
    path = python_file("@autograms_function()\ndef double(n):\n    return n * 2")
    assert command("run", path, "--call", "double", "--args", "[4]").out == "8\n"
    assert command("simulate", path).status == 0
    assert "--root" in command("chat", path, "--json").lines[0]["error"]["message"]
    assert (
        "needs arguments" in command("chat", path, "--root", "double", "--json").lines[0]["error"]["message"]
    )


@pytest.mark.parametrize("name", ["compile", "convert"])
def test_compile_writes_rows_that_a_person_can_read(command, python_file, name):
    path = python_file("""
        @autograms_function()
        def chatbot():
            guests = int(reply("For how many?", ADDRESS="party"))
            price = 20
            total = guests * price
            if guests > 8:
                EXIT({"reply": "Please phone us."})
            name = reply(f"That is {total}. Your name?")
    """)
    assert command(name, path, "-o", "out.xlsx").status == 0
    rows = [[cell or "" for cell in row[:6]] for row in load_workbook("out.xlsx")["Flow"].values]
    assert rows == [
        ["name", "action", "instruction", "transitions", "conditions", "save as"],
        ["party", "chat_exact", "For how many?", "", "", "_answer"],
        [
            "set_guests",
            "python",
            "guests = int(_answer)\nprice = 20\ntotal = guests * price",
            "please_phone_us",
            "guests > 8",
            "",
        ],
        ["", "", "", "ask_name", "otherwise", ""],
        ["please_phone_us", "end", "Please phone us.", "", "", ""],
        ["ask_name", "chat_exact", "That is {{ total }}. Your name?", "end", "", "name"],
    ]
    assert load_graph("out.xlsx")[1] == []


def test_compile_writes_nothing_if_it_refuses(command, python_file, tmp_path):
    path = python_file("import os\n@autograms_function()\ndef chatbot():\n    reply(os.getcwd())")
    ran = command("compile", path, "-o", "out.xlsx")
    assert (ran.status, "agent.py, line 5" in ran.err) == (1, True)
    assert command("compile", "missing.py", "-o", "out.xlsx").status == 1
    assert command("compile", "sheet.xlsx", "-o", "out.xlsx").status == 2
    assert not (tmp_path / "out.xlsx").exists()


def test_compile_never_writes_over_the_source(command, file):
    before = file.read_bytes()
    assert command("compile", file, "-o", file).status == 1
    assert file.read_bytes() == before


def test_an_edited_file_is_read_afresh(python_file):
    for text in ("one", "two"):
        graph = load_graph(python_file(f"@autograms_function()\ndef chatbot():\n    reply('{text}')"))[0]
        assert list(graph.nodes) == [text]


@pytest.mark.parametrize(
    "keys", ["sk-secret", {"openai": ""}, {"load_from_env": True, "openai": "sk-secret"}]
)
def test_a_bad_key_file_is_refused_without_showing_it(command, file, tmp_path, keys):
    (tmp_path / "api_keys.json").write_text(json.dumps(keys))
    ran = command("chat", file, "--api-key-file", "api_keys.json")
    assert (ran.status, "sk-secret" in ran.err, '"openai"' in ran.err) == (2, False, True)


def test_an_agent_named_like_a_standard_module_does_not_hide_it(python_file, tmp_path):
    load_graph(python_file(AGENT, "colorsys.py"))
    assert Path(PathFinder.find_spec("colorsys").origin).parent != tmp_path


@pytest.mark.parametrize("name", ["compile", "convert"])
def test_built_in_replies_are_off_in_the_file_and_in_its_sheet(command, file, name):
    command(name, file, "-o", "out.xlsx")
    assert [load_graph(each)[0].has_built_in_replies for each in (file, "out.xlsx")] == [False, False]
    # It has a max steps setting too, which a CSV file must not lose.
    assert command(name, file, "-o", "out.csv").status == 1


@pytest.mark.parametrize("name", ["compile", "convert"])
def test_an_agent_with_no_other_setting_fits_a_csv_file_with_a_note(command, python_file, name):
    ran = command(
        name, python_file('@autograms_function()\ndef chatbot():\n    reply("Hi")'), "-o", "out.csv"
    )
    assert (ran.status, "no Settings tab" in ran.out + ran.err) == (0, True)
