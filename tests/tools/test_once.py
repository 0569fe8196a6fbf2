"""A turn that is tried again repeats no call."""

import subprocess
import sys
import threading
from contextlib import closing

import pytest
from sqlalchemy import func, select

from autograms_sheet.channels.refusal import refusal_for
from autograms_sheet.problems import RunError
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.store.database import Database
from autograms_sheet.store.deleting import expire, forget
from autograms_sheet.store.schema import tool_calls
from autograms_sheet.util.blocking import wait_for
from tests.llm.stand_in import Answer

FLOW = """
    | name  | action     | instruction      | transitions | save as |
    | hello | chat_exact | Who?             |             |         |
    |       | thought    | Write a note.    |             | note    |
    |       | tool       | t(note)          |             | got     |
    |       | tell       | Say it is done.  | hello       |         |
"""
AGAIN = "That was for an earlier message. Shall I do it again? (yes/no)"
REPORT = """
    | name | action     | instruction        | transitions | conditions     | save as | on error |
    | what | chat_exact | What is broken?    | send, what  | fault != "hm"  | fault   |          |
    | send | tool       | report(text=fault) |             |                | made    | ON_ERROR |
    |      | tell       | Thank the user.    | what        |                |         |          |
"""


@pytest.fixture
def report(shop):
    def tabs(confirm="", on_error=""):
        header = "| name | kind | target | parameters | confirm |"
        tools = f"{header}\n| report | http | POST {shop.address} | text: text | {confirm} |"
        return {"flow": REPORT.replace("ON_ERROR", on_error), "Tools": tools}

    return tabs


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


def test_another_request_after_a_failed_turn_is_a_new_call_once_the_user_knows(allowed, shop, tools):
    talk = allowed(FLOW, Tools=tools).start()
    with pytest.raises(RunError):
        talk.send("Ann", generations=["for Ann"])
    talk.send("Bob", generations=["for Bob", "Done."])
    assert (talk.reply, len(shop.requests)) == (f'"t" was already done. {AGAIN}', 1)
    talk.send("yes", generations=["Done."])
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


def test_a_failure_says_what_was_done(allowed, command, sheet_file, script_file, report):
    talk = allowed(**report()).start()
    for message in ("the lift", "the lift"):
        with pytest.raises(RunError, match=r'run out.* "report" was already done.$') as failure:
            talk.send(message)
    told = refusal_for(failure.value, is_operator=False).body["error"]["message"]
    assert '"report" was already done.' in told and "lift" not in told and "did not count" not in told
    ran = command("chat", sheet_file(**report()), "--allow-tools", "--model", script_file(), say=["the lift"])
    assert '"report" was already done.' in ran.err and "Nothing has changed" not in ran.err


@pytest.mark.parametrize("between", [[], ["hm", "hm"]], ids=["at once", "after other turns"])
def test_a_no_to_doing_it_again_goes_on_with_the_first_result(
    command, sheet_file, script_file, shop, report, place, between
):
    arguments = [
        "chat",
        sheet_file(**report()),
        "--json",
        "--allow-tools",
        "--store",
        place,
        "--session",
        "s",
    ]
    assert command(*arguments, "--model", script_file(), say=["the lift"]).status == 1
    model = script_file(*[{"generations": ["Thanks."]}] * 9)
    *_, asked, told, _ = command(
        *arguments, "--model", model, say=[*between, "stuck", "no", "the door"]
    ).lines
    assert (asked["reply"], told["variables"]["made"]) == (
        f'"report" was already done. {AGAIN}',
        {"status": "sent"},
    )
    assert told["reply"].startswith('"report" was already done. I have not done it again.\n\nThanks.')
    assert [each.body["text"] for each in shop.requests] == ["the lift", "the door"]


def test_a_no_after_a_confirmed_call_says_that_it_was_done(allowed, shop, report):
    talk = allowed(**report(confirm="yes")).start().send("the lift")
    with pytest.raises(RunError, match="run out"):
        talk.send("yes")
    assert talk.send("no", generations=["Thanks."]).reply.startswith('"report" was already done.')
    assert (talk.variables["made"], len(shop.requests)) == ({"status": "sent"}, 1)


@pytest.mark.parametrize("status", [500, 502, 504, 520])
def test_an_answer_that_leaves_it_unknown_is_in_doubt(allowed, shop, report, status):
    shop.reply = lambda request: Answer(b"", status)
    talk = allowed(**report()).start()
    for _ in range(2):
        with pytest.raises(RunError, match=r'in doubt.*"report" may already have been done') as failed:
            talk.send("the lift")
        assert refusal_for(failed.value, False).body["error"]["message"].endswith("in other words.")
    assert (
        talk.send("stuck").send("no").reply
        == '"report" may already have been done. I have not done it again.'
    )
    assert (talk.done, len(shop.requests)) == (True, 1)


def test_a_call_stays_in_doubt_after_on_error_until_the_user_knows(allowed, shop, report):
    shop.reply = lambda request: Answer(b"", 502) if len(shop.requests) == 1 else 1
    talk = allowed(**report(on_error="what")).start().send("the lift").send("the lift")
    assert (talk.reply, len(shop.requests)) == (f'"report" may already have been done. {AGAIN}', 1)
    talk.send("yes", generations=["Thanks."]).send("the door", generations=["Thanks."])
    assert [each.body["text"] for each in shop.requests] == ["the lift", "the lift", "the door"]


def test_a_row_with_no_user_to_ask_does_not_call_again_for_another_message(allowed, shop, tools):
    flow = """
        | name  | action     | instruction     | transitions | save as |
        | hello | chat_exact | Who?            |             | who     |
        |       | parallel   | f(who)          |             |         |
        |       | tell       | Say it is done. | hello       |         |
        | f(n)  | tool       | t(n)            | return      |         |
    """
    talk = allowed(flow, Tools=tools).start()
    for message, words in (("Ann", "run out"), ("Bob", "send that message again")):
        with pytest.raises(RunError, match=words):
            talk.send(message)
    assert (talk.send("Ann", generations=["Done."]).reply.split()[0], len(shop.requests)) == ("Done.", 1)


def test_undo_says_which_calls_stand(command, sheet_file, script_file, shop, report):
    model = script_file({}, {"generations": ["Thanks."]})
    ran = command("chat", sheet_file(**report()), "--allow-tools", "--model", model, say=["a", "/undo", "a"])
    assert ('cannot be taken back: "report" was already done.' in ran.err, len(shop.requests)) == (True, 1)


def test_a_late_turns_records_take_as_much_room_as_an_early_ones(sheet_file, shop, place):
    shop.reply = lambda request: request.body
    flow = """
        | name | action     | instruction        | transitions | save as |
        |      | python     | items = []         |             |         |
        | add  | chat_exact | Next item?         |             | item    |
        |      | python     | items.append(item) |             |         |
        |      | tool       | t(items)           | add         | got     |
    """
    tools = f"| name | kind | target | parameters |\n| t | http | POST {shop.address} | items: list |"
    with open_agent(load_graph(sheet_file(flow, Tools=tools))[0], store=place, allow_tools=True) as agent:
        wait_for((conversation := Conversation(agent)).start())
        for _ in range(30):
            wait_for(conversation.send("x" * 100))
        with agent.store.database.reading() as connection:
            query = select(func.length(tool_calls.c.record)).order_by(tool_calls.c.turn)
            *earlier, latest = connection.scalars(query)
    assert (len(earlier), max(earlier) < 1000, latest > 6000) == (29, True, True)


def test_only_an_agents_own_calls_expire_even_if_no_turn_was_saved(sheet_file, tools, place):
    flow = "| action | instruction |\n| tool | t('{}') |\n| python | 1 / 0 |"
    for name in ("ours", "theirs"):
        settings = f"| setting | value |\n| agent id | {name} |"
        graph = load_graph(sheet_file(flow.format(name), f"{name}.xlsx", Tools=tools, Settings=settings))[0]
        with open_agent(graph, store=place, allow_tools=True) as agent, pytest.raises(RunError, match="zero"):
            wait_for(Conversation(agent).start())
    with closing(Database(place)) as database:
        expire(database, -1, "ours")
        with database.reading() as connection:
            assert list(connection.scalars(select(tool_calls.c.agent))) == ["theirs"]
