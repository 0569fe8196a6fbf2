"""A turn that is tried again repeats no call."""

import subprocess
import sys
import threading

import pytest

from autograms_sheet.problems import RunError
from tests.llm.stand_in import Answer

FLOW = """
    | name  | action     | instruction      | transitions | save as |
    | hello | chat_exact | Who?             |             |         |
    |       | thought    | Write a note.    |             | note    |
    |       | tool       | t(note)          |             | got     |
    |       | tell       | Say it is done.  | hello       |         |
"""


@pytest.fixture
def tools(shop):
    return f"| name | kind | target | parameters | timeout |\n| t | http | POST {shop.address} | note: text | 20 |"


@pytest.mark.parametrize(
    ("message", "note"), [("Ann", "first"), ("Ann", "other words"), ("try again", "first")]
)
def test_a_model_that_fails_after_a_call_does_not_bring_a_second(allowed, shop, tools, message, note):
    talk = allowed(FLOW, Tools=tools).start()
    with pytest.raises(RunError, match="run out"):
        talk.send("Ann", generations=["first"])
    assert talk.send(message, generations=[note, "Done."]).variables["got"] == {"status": "sent"}
    assert len(shop.requests) == 1
    talk.send("Ann", generations=["first", "Done."])
    assert len(shop.requests) == 2


def test_another_request_after_a_failed_turn_is_a_new_call(allowed, shop, tools):
    talk = allowed(FLOW, Tools=tools).start()
    with pytest.raises(RunError):
        talk.send("Ann", generations=["for Ann"])
    talk.send("Bob", generations=["for Bob", "Done."])
    assert [each.body["note"] for each in shop.requests] == ["for Ann", "for Bob"]


@pytest.mark.parametrize("action", ["call", "parallel"])
def test_a_loop_goes_on_from_the_call_that_failed(allowed, shop, tools, action):
    shop.reply = lambda request: Answer(b"busy", 503) if len(shop.requests) == 3 else 1
    talk = allowed(
        f"""
        | name  | action     | instruction | transitions | for each             |
        | hello | chat_exact | Go?         |             |                      |
        |       | {action}   | f(n)        | end         | n in ["a", "a", "b"] |
        | f(n)  | tool       | t(n)        | return      |                      |
        """,
        Tools=tools,
        settings={"max parallel": 1},
    ).start()
    with pytest.raises(RunError, match="503"):
        talk.send("go")
    talk.send("go")
    assert [each.body["note"] for each in shop.requests] == ["a", "a", "b", "b"]


def test_a_retry_sees_the_tables_as_the_first_try_did(chat):
    talk = chat(
        """
        | name  | action     | instruction                                    | transitions | conditions    |
        | hello | chat_exact | Go?                                            |             |               |
        | look  | python     | free = [s["n"] for s in Slots if not s["who"]] | take, done  | len(free) > 0 |
        | take  | tool       | update_row(Slots, {"n": free[0]}, who="me")    |             |               |
        |       | tell       | Say so.                                        | look        |               |
        | done  | end        | Full.                                          |             |               |
        """,
        Slots="| n | who |\n| 1 | |\n| 2 | |\n| 3 | |",
    )
    with pytest.raises(RunError, match="run out"):
        talk.send("go", generations=["One."])
    assert talk.send("go", generations=["One.", "Two.", "Three."]).reply.split() == [
        "One.",
        "Two.",
        "Three.",
        "Full.",
    ]
    assert talk.interpreter.tools.rows_written == 3


def test_a_call_that_timed_out_is_in_doubt_and_is_not_repeated(allowed, shop, tools):
    shop.reply = lambda request: Answer(b"", then_stall=True)
    talk = allowed(FLOW, Tools=tools.replace("| 20 |", "| 1 |")).start()
    for words in ("did not answer", "never finished"):
        with pytest.raises(RunError, match=f"in doubt.*{words}"):
            talk.send("Ann", generations=["first"])
    assert len(shop.requests) == 1


@pytest.mark.parametrize("opening", ["| chat_exact | Who? |\n", ""], ids=["later turn", "opening turn"])
def test_a_crash_leaves_a_call_in_doubt_which_is_reported_and_not_repeated(
    command, sheet_file, shop, tools, place, opening
):
    arrived = threading.Event()
    shop.reply = lambda request: arrived.set() or Answer(b"", then_stall=True)
    sheet = sheet_file(
        f"| action | instruction |\n{opening}| tool | t('pay') |\n| end | Paid. |", Tools=tools
    )
    arguments = ["chat", str(sheet), "--json", "--allow-tools", "--store", place, "--session", "s"]
    with subprocess.Popen(
        [sys.executable, "-m", "autograms_sheet", *arguments], stdin=subprocess.PIPE
    ) as first:
        first.stdin.write(b"Ann\n")
        first.stdin.flush()
        assert arrived.wait(60)
        first.kill()
    ran = command(*arguments, say=["Ann"])
    assert (ran.status, ran.lines[0]["error"]["cell"], len(shop.requests)) == (
        1,
        "B3" if opening else "B2",
        1,
    )
    assert 't(note="pay") was started before and never finished' in ran.lines[0]["error"]["message"]


def test_a_finished_call_outlives_the_process_and_goes_with_its_conversation(
    command, sheet_file, script_file, shop, tools, place
):
    from autograms_sheet.store.deleting import forget
    from autograms_sheet.store.schema import tool_calls
    from autograms_sheet.store.sessions import SessionStore

    arguments = [
        "chat",
        sheet_file(FLOW, Tools=tools),
        "--json",
        "--allow-tools",
        "--store",
        place,
        "--session",
        "s",
    ]
    for generations, status in ((["first"], 1), (["first", "Done."], 0)):
        ran = command(*arguments, "--model", script_file({}, {"generations": generations}), say=["Ann"])
        assert ran.status == status
    assert (len(shop.requests), ran.lines[0]["variables"]["got"]) == (1, {"status": "sent"})
    store = SessionStore(place)
    for expected in (1, 0):
        with store.database.reading() as connection:
            assert len(connection.execute(tool_calls.select()).all()) == expected
        forget(store.database, "s")
    store.close()
