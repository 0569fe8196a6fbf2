"""Timers on a real server. A test makes one due by moving it, so that none depends on how fast it runs."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from autograms_sheet.problems import ModelError
from autograms_sheet.server import scheduler
from autograms_sheet.store import schema
from autograms_sheet.store.deleting import expire
from tests.server.conftest import until
from tests.server.timing import NUDGE, REMINDER, make_due, quick_timers  # noqa: F401

AFTER_ANOTHER = NUDGE.replace("| age   |", "| | ask | Which floor? | floor | number | | | |\n| age |", 1)
FAILING = """
    | action | instruction         |
    | wait   | 2 days              |
    | chat   | Remind the patient. |
"""


def timers_in(served):
    with served.store.database.reading() as connection:
        return connection.execute(select(schema.timers)).all()


def turn_of(served, session):
    return served.caller.get(f"/api/sessions/{session}").json()["turn"]


def test_a_wait_ends_by_the_real_clock(serve):
    served = serve(REMINDER.replace("2 days", "1 second"), public=True)
    session = served.start()
    until(lambda: served.texts(session)[-1] == "It is tomorrow. Coming?")
    assert timers_in(served) == []


def test_a_caller_is_told_when_to_look_again(serve):
    served = serve(NUDGE, public=True)
    opening = served.caller.post("/api/sessions").json()
    session = opening["session"]
    assert (
        500 < served.caller.get(f"/api/sessions/{session}").json()["wakes_in"] <= opening["wakes_in"] <= 600
    )
    assert "wakes_in" not in served.send(session, "41").json()
    assert timers_in(served) == []


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_each_timer_fires_once_among_servers_and_an_answer_that_races_it_counts(
    serve, request, tmp_path, kind
):
    store = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "store.db"
    one = serve(NUDGE, store=store)
    two = serve(one.source, store=store)
    silent, racing = [one.start() for _ in range(8)], [two.start() for _ in range(8)]

    def race(session):
        make_due(one, session)
        time.sleep(racing.index(session) * 0.01)
        return two.send(session, "41", turn=1).json()["reply"]

    for session in silent:
        make_due(one, session)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(race, racing)) == ["You are 41."] * 8
    until(lambda: all(turn_of(one, session) > 1 for session in silent))
    nudged = ["How old are you?", "Still there?\n\nHow old are you?"]
    assert [one.texts(session) for session in silent] == [nudged] * 8
    for session in racing:
        assert one.texts(session) in ([*nudged, "41", "You are 41."], [nudged[0], "41", "You are 41."])
    assert len(timers_in(one)) == 8


def test_a_timer_that_came_due_with_no_server_running_fires_when_one_starts(serve, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scheduler.Scheduler, "run", lambda self: asyncio.sleep(0))
        stopped = serve(REMINDER)
        until(lambda: stopped.caller.get("/healthz").is_success)
    make_due(stopped, session := stopped.start())
    started = serve(stopped.source)
    until(lambda: started.texts(session)[-1] == "It is tomorrow. Coming?")


def test_a_message_that_crossed_with_another_question_is_not_taken_for_its_answer(serve):
    served = serve(REMINDER, public=True)
    make_due(served, session := served.start())
    until(lambda: turn_of(served, session) == 2)
    refused = served.send(session, "yes", turn=1)
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "crossed")
    assert served.send(session, "yes", turn=2).json()["done"]


def test_a_row_that_asks_something_else_each_time_is_another_question(serve):
    served = serve("""
        | name | action | instruction        | save as | type   | transitions | conditions | timeout   |
        |      | set    | n = 0              |         |        |             |            |           |
        | next | set    | n = n + 1          |         |        |             |            |           |
        |      | ask    | Twice {{ n }} is?  | answer  | number | next        | no reply   | 5 minutes |
        |      |        |                    |         |        | next        | otherwise  |           |
    """)
    make_due(served, session := served.start())
    until(lambda: served.texts(session)[-1] == "Twice 2 is?")
    assert served.send(session, "2", turn=1).json()["error"]["code"] == "crossed"


def test_an_answer_from_another_window_is_still_stale_after_a_nudge(serve):
    served = serve(AFTER_ANOTHER)
    served.send(session := served.start(), "3")
    make_due(served, session)
    until(lambda: turn_of(served, session) == 3)
    assert served.send(session, "41", turn=1).json()["error"]["code"] == "stale"


def test_forgetting_cancels_a_timer_and_old_age_does_not(serve):
    served = serve(REMINDER)
    waiting, forgotten, overdue = served.start(), served.start(), served.start()
    served.operator.delete(f"/api/sessions/{forgotten}")
    database, long_ago = served.store.database, time.time() - 10 * 86_400
    with database.transaction() as connection:
        connection.execute(schema.sessions.update().values(updated=long_ago))
        given_up = schema.timers.c.session_id == select(func.max(schema.sessions.c.id)).scalar_subquery()
        connection.execute(schema.timers.update().where(given_up).values(due=long_ago, next_try=None))
    assert expire(database, 7) == 1
    assert [served.caller.get(f"/api/sessions/{each}").status_code for each in (waiting, overdue)] == [
        200,
        404,
    ]
    assert len(timers_in(served)) == 1


def test_a_firing_that_fails_is_retried_and_then_left_to_the_author(serve, monkeypatch):
    async def fail(request, on_text=None):
        calls.append(request)
        raise ModelError("The model is down.")

    monkeypatch.setattr(scheduler, "BACKOFF_SECONDS", (0.01, 0.01))
    served, calls = serve(FAILING), []
    served.parrot.complete = fail
    make_due(served, session := served.start())

    def failing():
        return served.operator.get("/api/studio/undelivered").json()["timers"]

    [timer] = until(lambda: [each for each in failing() if each["next_try"] is None])
    assert (timer["session"], timer["tries"], len(calls), turn_of(served, session)) == (session, 3, 3, 1)
    assert "The model is down." in timer["reason"]
    del served.parrot.complete
    served.operator.post("/api/studio/undelivered/try-again", json={"kind": "timers", "session": session})
    until(lambda: turn_of(served, session) == 2)
    assert failing() == []


@pytest.mark.parametrize("via", ["terminal", "studio", "telegram"])
def test_a_server_leaves_alone_the_timers_that_are_not_its_own(serve, via):
    served = serve(REMINDER)
    sessions = served.store.sessions
    state = sessions.load(ours := served.start(), whole_history=True).state
    sessions.create("theirs", served.agent.id, replace(state, id="other"), via=via)
    make_due(served, "theirs")
    make_due(served, ours)
    until(lambda: turn_of(served, ours) == 2)
    [left] = timers_in(served)
    assert (left.via, left.next_try, sessions.load("theirs").state.turns) == (via, left.due, 1)


def test_only_a_try_can_be_hurried(serve):
    served = serve(REMINDER)
    refused = served.operator.post(f"/api/studio/sessions/{served.start()}/wake?skips=true")
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "not_a_try")


class OpenAIChat:
    def __init__(self, served):
        self.served, self.messages = served, []

    def send(self, text):
        self.messages.append({"role": "user", "content": text})
        answer = self.served.operator.post(
            "/v1/chat/completions", json={"model": "", "messages": self.messages}
        )
        self.messages.append(answer.json()["choices"][0]["message"])
        return self.messages[-1]["content"]


def test_an_openai_client_sees_a_nudge_with_its_next_reply_and_its_answer_counts(serve):
    chat = OpenAIChat(served := serve(NUDGE))
    chat.send("hi")
    [session] = [
        each["session"] for each in served.operator.get("/api/studio/sessions").json()["conversations"]
    ]
    make_due(served, session)
    until(lambda: turn_of(served, session) == 2)
    assert chat.send("41") == "Still there?\n\nHow old are you?\n\nYou are 41."


def test_a_regenerated_reply_leaves_one_timer_and_not_two(serve):
    chat = OpenAIChat(served := serve(AFTER_ANOTHER))
    chat.send("hi")
    chat.send("3")
    [original] = timers_in(served)
    del chat.messages[2:]
    chat.send("4")
    [copy] = timers_in(served)
    assert copy.session_id != original.session_id
