"""An unedited sheet goes the same way, whatever else has changed."""

import time

import pytest

from autograms_sheet.language.clock import stopped_at
from autograms_sheet.language.parsers.reader import Unreadable
from autograms_sheet.language.uploads import Upload
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.tasks.protocol import Understanding
from autograms_sheet.tasks.scripted import ScriptedModel
from autograms_sheet.util.blocking import wait_for
from tests.replay.test_edits import AGES, everything_in

CROWD = {f"n{number}": ["go"] for number in range(12)}
FORK = """
    | name  | action     | instruction | transitions  | conditions | save as |
    | hello | chat_exact | Hello.      |              |            |         |
    | work  | ACTION     | WORK        | heads, tails | RULE       | value   |
    | heads | end        | Heads.      |              |            |         |
    | tails | end        | Tails.      |              |            |         |
"""
BOOKING = """
    | name  | action | instruction | transitions | conditions | save as | type | on error |
    | day   | ask    | Which day?  | book, full  | COUNTIFS(Slots[day], day, Slots[who], "") > 0 | day | text | |
    | book  | tool   | update_row(Slots, where={"day": day, "who": ""}, values={"who": "taken"}) | | | | | |
    | left  | transition | | last, more | COUNTIF(Slots[who], "") = 0 | | | |
    | more  | end    | Booked.     | | | | | |
    | last  | end    | The last.   | | | | | |
    | full  | end    | Full.       | | | | | |
"""
SLOTS = "| day | who |\n| Mon | |\n| Tue | |"
NUDGE = """
    | name  | action     | instruction | transitions  | conditions             | timeout    |
    | hello | chat_exact | There?      | nudge, bye   | no reply<br>otherwise  | 10 minutes |
    | nudge | chat_exact | Hello?      |              |                        |            |
    | bye   | end        | Bye.        |              |                        |            |
"""


def fork(action, work, rule):
    return FORK.replace("ACTION", action).replace("WORK", work).replace("RULE", rule)


def at(moment, step):
    async def take(conversation):
        with stopped_at(moment):
            await (conversation.send(step) if isinstance(step, str) else step(conversation))

    return take


@pytest.mark.parametrize(
    ("action", "work", "rule"),
    [
        ("python", "random.random()", "value < 0.5"),
        ("set", "RANDBETWEEN(1, 2)", "value = 1"),
        ("thought_exact", "{{ ['a', 'b'] \\| random }}", "value == 'a'"),
        ("python", "now().microsecond // 1000", "value % 2 == 0"),
    ],
)
def test_chance_and_the_clock(weeks, action, work, rule):
    crowd = {f"n{number}": ["go"] for number in range(24)}
    states = weeks.save(fork(action, work, rule)).talk(**crowd)
    assert {state.reply for state in states.values()} == {"Heads.", "Tails."}
    assert weeks.changes() == []


def test_a_date_is_read_as_on_the_day(weeks):
    flow = """
        | name | action | instruction | transitions | conditions                | save as | type |
        | day  | ask    | When?       | soon, late  | day < DATE(2020, 3, 10)   | day     | date |
        | soon | end    | Soon.       |             |                           |         |      |
        | late | end    | Late.       |             |                           |         |      |
    """
    assert weeks.save(flow).talk(old=[at(1_583_064_000, "tomorrow")])["old"].reply == "Soon."
    assert weeks.changes() == []


def test_tables_are_as_they_were_and_follow_an_edit(weeks):
    states = weeks.save(BOOKING, Slots=SLOTS).talk(a=["Mon"], b=["Mon"], c=["Tue"], d=["Tue"])
    assert [state.reply for state in states.values()] == ["Booked.", "Full.", "The last.", "Full."]
    before = everything_in(weeks.store)
    assert weeks.changes() == []
    assert weeks.save(BOOKING.replace("taken", "gone"), Slots=SLOTS).changes() == []
    weeks.save(BOOKING, Slots=f"{SLOTS}\n| Wed | |")
    assert weeks.changes() == [("c", "Tue", "last", "more")]
    assert everything_in(weeks.store) == before


def test_conversations_that_overlap_each_see_their_own_moment(weeks):
    with weeks.save(BOOKING, Slots=SLOTS).open() as agent:
        first, second = Conversation(agent, "first"), Conversation(agent, "second")
        for step in (first.start(), second.start(), second.send("Mon"), first.send("Mon")):
            wait_for(step)
    assert (first.state.reply, weeks.changes()) == ("Full.", [])


def test_no_tool_is_called_and_a_new_call_stops_it(weeks, tmp_path):
    calls = tmp_path / "calls.txt"
    (tmp_path / "shop.py").write_text(
        f"def stock(item):\n    with open({str(calls)!r}, 'a') as file:\n        file.write('x')\n"
        "    if item == 'bad':\n        raise ValueError('no such item')\n"
        "    return {'left': 3, 'note': 'n' * (5000 if item == 'big' else 500)}\n"
    )
    flow = """
        | name | action | instruction | transitions | conditions        | save as | on error |
        | item | ask    | Which?      |             |                   | item    |          |
        | look | tool   | stock(item) | some, none  | found["left"] > 2 | found   | none     |
        | some | say    | Some.       | item        |                   |         |          |
        | none | say    | None.       | item        |                   |         |          |
    """
    tools = {"Tools": "| name | kind | target | parameters |\n| stock | python | shop.py:stock | item |"}
    people = {"a": ["tea", "bad", "jam"], "b": ["big"], "c": ["big", "tea"]}
    weeks.save(flow, **tools).talk(options={"allow_tools": True}, **people)
    found = weeks.replay()
    assert (found["changed"], [(each["session"], each["row"]) for each in found["stopped"]]) == (
        [],
        [("c", "look")],
    )
    assert "too large" in found["stopped"][0]["reason"]
    changed = weeks.save(flow.replace("> 2", "> 5"), **tools).replay()["changed"]
    assert [tuple(each.values()) for each in changed] == [
        ("a", "tea", "some", "none"),
        ("b", "big", "some", "none"),
    ]
    found = weeks.save(flow.replace("stock(item)", "stock(item.upper())"), **tools).replay()
    assert (found["changed"], ["calls none" in each["reason"] for each in found["stopped"]]) == (
        [],
        [True] * 3,
    )
    assert calls.read_text() == "x" * 6


def test_a_models_texts_are_used_again_until_a_thought_is_edited(weeks, script_file):
    flow = fork("thought", "Pick a side.", "value == 'héads'").replace("end        | Heads.", "chat | Cheer.")
    weeks.save(flow).talk(script_file({}, {"generations": ["héads", "Hooray! " * 40]}), a=["go"])
    assert weeks.changes("--model", script_file()) == []
    assert weeks.save(flow.replace("Cheer.", "Applaud.")).changes("--model", script_file()) == []
    [stopped] = weeks.save(flow.replace("a side", "another side")).replay()["stopped"]
    assert (stopped["row"], stopped["reason"]) == (
        "work",
        "The model would have to write something new here.",
    )


def test_an_agent_rows_moves(weeks, script_file):
    flow = fork("agent", "Work it out.<br>tools: calculate", "'42' in value")
    moves = [{"tool": "calculate", "arguments": {"expression": "6 * 7"}}, "It is 42."]
    assert (
        weeks.save(flow).talk(script_file({}, {"generations": moves}), a=["go"])["a"].reply.endswith("Heads.")
    )
    assert weeks.changes() == []
    assert weeks.save(flow.replace("'42'", "'43'")).changes() == [("a", "go", "heads", "tails")]


def test_a_python_agents_own_functions_are_not_run(weeks, tmp_path):
    calls, path = tmp_path / "calls.txt", tmp_path / "agent.py"
    path.write_text(
        "import random\nfrom autograms_sheet import autograms_function, reply\n\n"
        f"def toss(seen):\n    open({str(calls)!r}, 'a').write('x')\n    seen.append(random.random())\n\n"
        "@autograms_function()\ndef chatbot():\n    seen = []\n    reply('Hello.')\n    toss(seen)\n"
        "    if seen[0] < 0.5:\n        reply('Heads.')\n    else:\n        reply('Tails.')\n"
    )
    weeks.save(path).talk(**CROWD)
    assert (weeks.changes(), calls.read_text()) == ([], "x" * len(CROWD))


def test_a_caption_and_a_file_for_a_person(weeks):
    flow = """
        | action  | instruction             | save as | type |
        | ask     | A file?                 | proof   | file |
        | handoff | Wait, {{ user_reply }}. |         |      |
    """
    captioned = Upload("a.txt", b"proof")
    captioned.caption = "My lease"
    state = weeks.save(flow).talk(a=[captioned, Upload("b.txt", b"more")])["a"]
    assert list(state.files) == ["a.txt", "b.txt"]
    assert weeks.replay() == {"conversations": 1, "changed": []}


def test_links_files_handoffs_restarts_and_undoing(weeks):
    flow = """
        | name  | action  | instruction | transitions  | conditions      | save as | type |
        | plan  | ask     | Your plan?  | photo, bye   | plan == "gold"  | plan    | text |
        | photo | ask     | A file?     |              |                 | proof   | file |
        | staff | handoff | Wait.       | bye          |                 |         |      |
        | bye   | end     | Bye.        |              |                 |         |      |
    """
    steps = [
        Upload("a.exe", b"MZ"),
        Upload("a.txt", b"proof"),
        "anyone?",
        lambda each: each.person_says("Yes."),
    ]
    steps += [Conversation.give_back, Conversation.start, Upload("a.txt", b"again")]
    state = weeks.save(flow, settings={"from link": "plan"}).talk(link={"plan": "gold"}, a=steps)["a"]
    assert (state.with_person, list(state.files)) == (True, ["a.txt", "a (2).txt"])
    with weeks.open() as agent:
        undone = Conversation(agent, "b", remembered=5)
        for step in (undone.start(), undone.send("gold"), undone.undo(), undone.send("tin")):
            wait_for(step)
    assert weeks.replay() == {"conversations": 2, "changed": []}
    assert weeks.save(flow).changes() == [("a", None, "photo", "plan")]


def test_a_conversation_longer_than_its_trail(weeks):
    flow = """
        | name | action | instruction | transitions | conditions | save as | type    |
        | n    | ask    | Number?     | big, n      | n > 500    | n       | integer |
        | big  | say    | Big.        | n           |            |         |         |
    """
    weeks.save(flow).talk(long=[str(number) for number in (400, *range(130))])
    assert weeks.changes() == []
    assert weeks.save(flow.replace("500", "300")).changes() == [("long", "400", "n", "big")]


def test_a_copy_has_the_records_of_its_original(weeks):
    with weeks.save(AGES).open() as agent:
        first = Conversation(agent, "first")
        wait_for(first.start(save=False))
        wait_for(first.send("Bo"))
        wait_for(Conversation(agent, "copy").go_on_from(first.stored).send("19"))
    assert weeks.save(AGES.replace("18", "21")).changes() == [("copy", "19", "adult", "minor")]


def test_timers_fire_as_they_did_or_as_an_edit_has_them(weeks):
    now = time.time()
    people = {
        "quick": [at(now + 400, "hi")],
        "nudged": [at(now + 700, Conversation.fire), at(now + 900, "hi")],
        "while_down": [at(now + 900, "hi")],
        "skipped": [lambda each: each.pass_time("1 hour"), "hi"],
    }
    weeks.save(NUDGE).talk(**people)
    assert weeks.changes() == []
    assert weeks.save(NUDGE.replace("10 min", "5 min")).changes() == [("quick", None, "hello", "nudge")]
    assert weeks.save(NUDGE.replace("10 min", "20 min")).changes() == [("nudged", None, "nudge", "hello")]


def test_a_reading_that_found_a_faulty_answer(weeks, script_file):
    class Doubting(ScriptedModel):
        def for_turn(self, number):
            return self

        async def understand(self, question):
            return Understanding(None, "reader", values={"age": Unreadable("Did you mean 19?", "19")})

    assert "Did you mean 19?" in weeks.save(AGES).talk(Doubting([]), a=["Bo", "nearly a score"])["a"].reply
    assert weeks.changes("--model", script_file()) == []
