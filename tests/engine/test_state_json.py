import json
import random
from datetime import date, datetime, time, timedelta

import pytest

from autograms_sheet import load
from autograms_sheet.engine.sheet_edits.catching_up import CHANGED
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.problems import AutogramsError

FLOW = """
    | name | action     | instruction     | transitions |
    | a    | python     | n = 1           |             |
    |      | call       | f()             | end         |
    | f()  | chat_exact | Hi              |             |
    |      | chat_exact | Still $n        | return      |
"""
VALUES = [
    None, True, 10**100, 1.0, float("inf"), float("nan"), 1 + 2j, "é\0😀", b"\xff", date(2026, 1, 2), time(9, 30),
    datetime(2026, 1, 2, 3, 4), timedelta(-1, 5), (1, (2,)), {1, 2}, frozenset({(1, 2)}), [], {1: "a", (2, 3): [4]},
    {"$": "date", "value": "x"}, {"b": 1, "a": {"format": 2}},
]  # fmt: skip


def resumed(talk):
    talk.state = load_state(dump_state(talk.state))
    return talk


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_every_kind_of_value_comes_back_from_strict_json(value):
    state = State()
    state.frames[0].variables["x"] = value
    json.loads(text := dump_state(state), parse_constant=pytest.fail)
    assert repr(load_state(text).public_variables()["x"]) == repr(value)


def test_a_list_with_two_names_stays_one_list(chat):
    talk = chat("""
        | name  | action         | instruction                   | transitions |
        | a     | python         | xs = []<br>d = {"k": (xs, 1)} |             |
        |       | local_function | f(xs)                         | end         |
        | f(ys) | chat_exact     | Hi                            |             |
        |       | python         | ys.append(1)                  | return      |
    """)
    assert resumed(talk).send("ok").variables == {"xs": [1], "d": {"k": ([1], 1)}}


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "null", '{"format": 1}', '{"format": 1, "state": {"$": "os"}}']
)
def test_what_is_not_a_saved_conversation_is_refused(text):
    with pytest.raises(AutogramsError, match="damaged"):
        load_state(text)


@pytest.mark.parametrize(
    "damage",
    [
        {"frames": []},
        {"frames": [1]},
        {"waiting_at": []},
        {"turns": "x"},
        {"interruptions": [1]},
        {"colour": 1},
    ],
    ids=str,
)
def test_a_damaged_field_is_refused(sheet_file, damage):
    agent = load(sheet_file(FLOW))
    saved = json.loads(agent.start().to_json())
    saved["state"] |= damage
    with pytest.raises(AutogramsError, match="damaged"):
        agent.resume(json.dumps(saved)).send("ok")


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(AutogramsError, match="Upgrade"):
        load_state('{"format": 99, "state": {"$": "new"}}')


def test_a_conversation_goes_on_in_an_edited_sheet(sheet_file):
    saved = load(sheet_file(FLOW)).start().to_json()
    edited = FLOW.replace("Still", "Now").replace("| a  ", "| new | say | New | |\n| a  ")
    assert load(sheet_file(edited, "edited.xlsx")).resume(saved).send("ok").reply == "Now 1"


def test_if_its_row_is_rewritten_a_conversation_asks_again_and_can_restart_with_its_history(sheet_file):
    saved = load(sheet_file(FLOW)).start().to_json()
    session = load(sheet_file(FLOW.replace("f()", "g()").replace("Hi", "Hello"), "edited.xlsx")).resume(saved)
    assert session.send("ok").reply == f"{CHANGED}\n\nHello"
    assert session.restart().reply == "Hello"
    assert "Hi" in session.messages[0]["content"]


def generated_sheet(rng):
    """Each function may call only those after it, so that every sheet ends."""
    rows = [
        "name | action | instruction | transitions | conditions | save as | type | for each | interjection"
    ]
    for level in range(3):
        first = f"f{level}(xs, n) | decide" if level else "top | python | xs = []<br>n = 0"
        rows.append(first)
        for index in range(rng.randint(2, 5)):
            name, scope = f"r{level}_{index}", rng.choice(["function", "local_function", "global_function"])
            steps = [
                f"{name} | chat | Discuss $xs. | | | said",
                f"{name} | ask | How many after $n? | | | {name} | integer",
                f"{name} | python | xs.append(n)",
                f"{name} | append_prompt | Rule {name}.",
                f"{name} | thought | Think of $n.",
                f"{name} | chat_exact | Loop $n\n | python | n += 1 | {name}, next | n % 3 != 0",
            ]
            calls = [
                f"{name} | {scope} | f{level + 1}(xs, n) | | | got",
                f"{name} | {scope} | f{level + 1}(xs, i) | | | got | | i in [1, 2]",
            ]
            rows += rng.choice(steps + calls * 2 * (level < 2)).split("\n")
        rows.append(f" | chat_exact | Level {level} has $xs | {'return xs' if level else 'r0_0'}")
    rows.append("aside | chat_exact | Aside $xs | resume | | | | | wants an aside")
    rows.append("hours | say | Noon | resume | | | | | asks about hours")
    return "\n".join(f"| {row} |" for row in rows)


@pytest.mark.parametrize("seed", range(25))
def test_resuming_after_every_turn_is_the_same_as_never_stopping(chat, seed):
    rng = random.Random(seed)
    flow, texts = generated_sheet(rng), [f"Text {n}" for n in range(60)]
    steady, stopping = chat(flow, generations=texts), chat(flow, generations=texts)
    for _ in range(20):
        aside = rng.choice([None, None, None, "aside", "hours"])
        turn = ("tell me something", [aside]) if aside else (str(rng.randint(1, 9)), [])
        steady.send(*turn, texts)
        resumed(stopping).send(*turn, texts)
        for seen in ("reply", "visited", "variables", "done", "model_calls"):
            assert getattr(stopping, seen) == getattr(steady, seen)
    assert stopping.model.writings == steady.model.writings
    assert stopping.model.questions == steady.model.questions
