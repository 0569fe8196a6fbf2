"""The limit on a turn's size."""

import tracemalloc

import pytest

from autograms_sheet.engine import limits
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.prompted import PromptedModel
from tests.engine.fakes import FakeLanguageModel

HEADER = "| name | action | instruction | transitions | for each | on error |"
LONG = '{{ "=" * 500000 }}'
BIG = 'big = "=" * 2000000'
NUMBERS = "n in list(range(5000))"
RUNAWAYS = {
    "says": [f"grow | say | {LONG} | grow | | sorry"],
    "thinks": [f"grow | thought_exact | {LONG} | grow | | sorry"],
    "adds to the prompt": [f"grow | append_prompt | {LONG} | grow | | sorry"],
    "recurses": ["a | call | grow() | end | | sorry", f"grow() | python | {BIG} | | |", " | call | grow() | return | |"],
    "passes copies down": [
        f"a | python | {BIG} | | |",
        " | call | grow(big) | end | | sorry",
        "grow(text) | call | grow(text[1:]) | return | |",
    ],
    "collects results": [f"a | call | grow() | end | {NUMBERS} | sorry", f"grow() | python | {BIG} | return big | |"],
    "collects results at once": [
        f"a | parallel | grow() | end | {NUMBERS} | sorry",
        f"grow() | python | {BIG} | return big | |",
    ],
    "collects arguments": [
        f"a | python | {BIG} | | |",
        f"grow | parallel | f(big[n:]) | end | {NUMBERS} | sorry",
        "f(text) | decide | | return | |",
    ],
    "says at once": [f"a | parallel | grow() | end | {NUMBERS} | sorry", f"grow() | say | {LONG} | return 1 | |"],
    "calls a tool": ["grow | tool | find_rows(Notes) | grow | | sorry"],
}  # fmt: skip


def sheet(*rows):
    return "\n".join([HEADER, *(f"| {row} |" for row in rows)])


@pytest.fixture
def peak_megabytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()


@pytest.mark.parametrize("runaway", RUNAWAYS)
def test_a_runaway_is_stopped_in_little_memory_whatever_on_error_says(agent, runaway, peak_megabytes):
    flow = sheet(*RUNAWAYS[runaway], "sorry | end | Sorry. | | |")
    notes = "| note |" + "".join(f"\n| {n} {'x' * 20_000} |" for n in range(10))
    talk = agent(flow, PromptedModel(FakeLanguageModel()), Notes=notes)
    with pytest.raises(LimitReached, match=r'Flow!C\d: This turn has grown too large, at the row "grow'):
        talk.take(talk.interpreter.start())
    assert peak_megabytes() < 100


def test_values_that_are_no_longer_held_do_not_count_and_are_let_go(chat, peak_megabytes):
    talk = chat(f"""
        | name | action | instruction                | transitions | conditions |
        |      | python | {BIG}<br>n = 0             |             |            |
        | trim | python | big = big[1:]<br>n = n + 1 | trim, next  | n < 200    |
        |      | end    | $n                         |             |            |
    """)
    assert (talk.reply, len(talk.variables["big"])) == ("200", 1_999_800)
    assert peak_megabytes() < 40


def test_a_value_that_many_calls_share_counts_once(chat):
    flow = f"""
        | name       | action | instruction            | transitions  | conditions |
        |            | python | {BIG}                  |              |            |
        |            | call   | down(big, 100)         |              |            |
        |            | end    | Done.                  |              |            |
        | down(t, n) | decide |                        | return, next | t[1:] and n == 0 |
        |            | call   | down(t, n - 1)         |              |            |
        |            | python | copy = t[1:]           | return 1     |            |
    """
    assert chat(flow).reply == "Done."


def test_a_failure_that_is_recovered_from_lets_go_of_its_values(chat, peak_megabytes):
    flow = sheet(f"a | python | {BIG} | | |", " | say | {{ big[3000000].x }} | | | a")
    with pytest.raises(RunError, match="max steps"):
        chat(flow, settings={"max steps": 180})
    assert peak_megabytes() < 40


def test_a_rule_that_is_overlooked_for_a_skipped_answer_cannot_hide_a_limit(chat, monkeypatch):
    talk = chat("""
        | name | action | instruction | transitions | conditions          | save as | type    | optional |
        | a    | ask    | Age?        | a, end      | sorted([1]) == [age] | age     | integer | yes      |
    """)
    monkeypatch.setattr(limits, "_CODE_SECONDS_A_STEP", 0)
    with pytest.raises(LimitReached, match="too long"):
        talk.send("skip")
