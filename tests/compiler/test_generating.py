"""Lists and objects that the model writes, nodes, and with blocks."""

from pathlib import Path

import pytest

from autograms_sheet import RunError, SheetError, extract_code, load
from autograms_sheet.compiler.files import compile_file
from tests.llm.stand_in import StandIn

MODELS = """
import json
from datetime import date
from pydantic import BaseModel, Field

class Stop(BaseModel):
    town: str
    nights: int = Field(ge=2, le=9)

class Trip(BaseModel):
    leaving: date
    stops: list[Stop]
    next: "Trip | None" = None

AGE = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}
"""
TRIP = {"leaving": "2027-05-01", "stops": [{"town": "York", "nights": 2}]}


def saying(value):
    return (
        f"{MODELS}\n@autograms_function()\ndef chatbot():\n    keys = ['b', 'a']\n    reply(repr({value}))\n"
    )


@pytest.mark.parametrize(
    ("value", "written", "expected"),
    [
        ("generate_list('Pets')", ["cat, black", "dog"], ["cat, black", "dog"]),
        ("generate_list('Pets')", [], []),
        ("generate_fixed_list('Pets', len(keys))", ["cat", "dog"], ["cat", "dog"]),
        ("list(generate_fixed_dict('Fill', keys).values())", {"a": "1", "b": "2"}, ["2", "1"]),
        ("generate_fixed_dict(keys=iter('a'), instruction='Fill')", {"a": "1"}, {"a": "1"}),
        ("generate_list_of_dicts('Fill', ['a'])", [{"a": "1"}, {"a": "2"}], [{"a": "1"}, {"a": "2"}]),
        ("generate_object('Plan', Trip).stops[0].town", TRIP, "York"),
        ("generate_object('Plan', Trip).leaving.month", TRIP, 5),
        ("json.loads(generate_object('Age', AGE))", {"age": 4}, {"age": 4}),
        ("generate_object('Age', {'json_schema': {'schema': AGE}})", {"age": 4}, '{"age": 4}'),
    ],
)
def test_each_step_gives_its_shape(python_file, script_file, value, written, expected):
    agent = load(python_file(saying(value)), script_file({"generations": [written]}))
    assert (agent.start().reply, agent.warnings) == (repr(expected), [])


@pytest.mark.parametrize(
    ("value", "written", "message"),
    [
        ("generate_list('Pets')", "cat and dog", "is not of type 'array'"),
        ("generate_list('Pets')", None, "is not of type 'array'"),
        ("generate_fixed_list('Pets', 2)", ["cat"], "too short"),
        ("generate_fixed_list('Pets', '2')", [], "num_items must be a whole number"),
        ("generate_fixed_dict('Fill', keys)", {"a": "1"}, "'b' is a required property"),
        ("generate_fixed_dict('Fill', 'name')", {}, "keys must be a list of texts"),
        ("generate_object('Plan', Trip)", TRIP | {"stops": [{"town": "York", "nights": 1}]}, "minimum"),
        ("generate_object('Plan', Trip)", TRIP | {"leaving": "soon"}, "valid date"),
        ("generate_object('Plan', dict)", {}, "must be a pydantic model or a JSON schema"),
        ("generate_object('Plan', {'type': 'txt'})", {}, "is not a JSON schema"),
    ],
)
def test_what_does_not_fit_fails_the_turn_at_its_line(python_file, script_file, value, written, message):
    path = python_file(saying(value))
    last_line = len(path.read_text(encoding="utf-8").splitlines())
    with pytest.raises(RunError, match=f"(?s)agent.py, line {last_line}: .*{message}"):
        load(path, script_file({"generations": [written]})).start()


def test_a_misfit_can_be_caught_and_the_schema_reaches_the_server(python_file):
    source = """
@autograms_function()
def chatbot():
    reply("Where to?")
    while True:
        try:
            stop = generate_object("Plan a stop", Trip, temperature=0.4).stops[0].model_dump()
        except ValueError:
            continue
        reply_instruction(f"Offer {stop['town']}")
"""
    fits = '{"value": {"leaving": "2027-05-01", "stops": [{"town": "York", "nights": 2}]}}'
    with StandIn('{"value": 3}', fits, "York?") as server:
        session = load(python_file(MODELS + source), "tiny", base_url=server.url).start()
        assert session.send("north").reply == "York?"
    _, asked, spoken = server.requests
    schema = asked["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["value"] == {"$ref": "#/$defs/Trip"} and "Stop" in schema["$defs"]
    assert asked["temperature"] == 0.4 and "north" in str(asked["messages"])
    assert "Use null" not in str(asked["messages"]) and "Plan a stop" not in str(spoken["messages"])


def test_simulate_makes_up_values_of_the_shape(python_file, command):
    value = (
        "generate_object('Plan', Trip).stops[1].nights, generate_fixed_dict('Fill', generate_list('Keys'))"
    )
    [result] = command("simulate", python_file(saying(f"({value})")), "--json").lines
    assert (result["ok"], result["problems"]) == (True, [])


def test_a_list_is_generated_in_a_workbook_too(talk):
    source = "def chatbot():\n    reply('+'.join(generate_list('Two pets')))"
    assert talk(source, generations=[["cat", "dog"]]).reply == "cat+dog"


@pytest.mark.parametrize("line", ["generate_fixed_list('Pets', 2)", "with memoryview(b''): pass"])
def test_what_a_workbook_cannot_do_is_refused(python_file, line):
    with pytest.raises(SheetError, match="line 3: A sheet"):
        compile_file(python_file(f"def chatbot():\n    {line}"), for_sheet=True)


def test_code_is_taken_out_of_its_fences():
    text = "One\n```python\na = 1\n```\n```c++\nint b;\n```\n```python\nc = 3\n```"
    assert extract_code(text) == "a = 1\n\nc = 3\n"
    assert extract_code(text, "c++", merge_blocks=False) == ["int b;\n"]


def test_a_node_that_speaks_can_be_jumped_to(talk):
    chat = talk("""
        @autograms_node
        def shout(text, ADDRESS=None):
            return reply(f"{text.upper()} ({ADDRESS})", ADDRESS=ADDRESS)

        @autograms_function()
        def chatbot():
            if shout("ready?", ADDRESS="ask") != "yes":
                GOTO("ask")
            shout("go")
    """)
    assert [chat.reply, chat.send("no").reply, chat.send("yes").reply] == ["READY? (ask)"] * 2 + ["GO (None)"]


def test_a_node_that_does_not_speak_stays_ordinary_python(from_file):
    chat = from_file("""
        @autograms_node
        def double(n):
            import operator
            return operator.mul(n, 2)

        @autograms_function()
        def chatbot():
            n = 1
            n = double(n, ADDRESS="again")
            reply(n)
            GOTO("again")
    """)
    assert [chat.reply, chat.send("more").reply, chat.send("more").reply] == ["2", "4", "8"]


def test_with_closes_what_it_opened_and_keeps_nothing_over_a_reply(from_file):
    chat = from_file("""
        from contextlib import suppress

        @autograms_function()
        def chatbot():
            while True:
                word = reply("Word?")
                if word != "skip":
                    with open("words.txt", "a") as file, suppress(ZeroDivisionError):
                        file.write(word)
                        file.write(str(1 / 0))
                with open("words.txt") as file:
                    text = file.read()
                try:
                    with open(word) as other:
                        text = other.read()
                except FileNotFoundError:
                    text += "!"
                reply(f"{text} {file.closed}")
    """)
    Path("b").write_text("found", encoding="utf-8")
    replies = [chat.send(word).reply for word in ("a", "", "skip", "", "b")]
    assert replies[::2] == ["a! True", "a! True", "found True"]
    assert Path("words.txt").read_text(encoding="utf-8") == "ab"
