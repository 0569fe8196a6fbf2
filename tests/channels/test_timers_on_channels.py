"""Timers in conversations with contacts, through a real adapter."""

import time
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from autograms_sheet.channels import delivery
from autograms_sheet.channels.adapters import listening
from autograms_sheet.server import scheduler
from autograms_sheet.store import outbox, schema, timers, updates
from tests.channels import serving
from tests.channels.stand_ins.telegram import error
from tests.server.conftest import until
from tests.server.timing import NUDGE, REMINDER, make_due, quick_timers  # noqa: F401

channel, on = serving.channel, serving.on

COMING = NUDGE.replace("How old are you?", "Coming?").replace("number", "yes/no")


def fire(line):
    before = line.served.store.sessions.load(line.session()).revision
    make_due(line.served, line.session())
    until(lambda: line.served.store.sessions.load(line.session()).revision > before)


def undelivered(line):
    return line.served.operator.get("/api/studio/undelivered").json()


def test_a_reminder_is_sent_with_its_buttons(on):
    line = on("telegram", REMINDER)
    assert line.phone.send("/start") == "You are booked."
    fire(line)
    reminder = line.phone.next()
    assert (reminder.text, reminder.buttons) == ("It is tomorrow. Coming?", ["Yes", "No"])
    assert line.phone.send("Yes") == "Noted."


def test_a_contact_who_said_stop_gets_no_reminder(on):
    line = on("telegram", REMINDER)
    line.phone.send("/start")
    assert "no more messages" in line.phone.send("STOP")
    fire(line)
    line.settle(2)
    [withheld] = undelivered(line)["messages"]
    assert (withheld["message"], withheld["is_stopped"], line.phone.unread) == (
        "It is tomorrow. Coming?",
        True,
        [],
    )


def test_nudges_that_were_held_up_are_dropped_once_the_answer_has_come(on, monkeypatch, caplog):
    monkeypatch.setattr(delivery, "BACKOFF_SECONDS", (0.02,) * 10_000)
    line = on("sms", NUDGE)
    line.phone.send("hi")
    line.service.is_down = True
    fire(line)
    fire(line)
    [down] = until(lambda: undelivered(line)["channels"])
    assert (down["name"], down["waiting"]) == ("sms", 1)
    line.phone.says("41")
    until(lambda: line.served.store.sessions.load(line.session()).state.done)
    # The last try of the nudge may still be on its way.
    until(lambda: line.count(schema.outbox, schema.outbox.c.tries > 0, schema.outbox.c.due.is_not(None)))
    line.service.is_down = False
    assert line.phone.next().text == "You are 41."
    until(lambda: not undelivered(line)["channels"])
    assert line.service.environment["TWILIO_AUTH_TOKEN"] not in caplog.text + down["reason"]


def test_a_message_is_no_answer_to_a_question_that_has_not_been_sent_yet(on, monkeypatch):
    monkeypatch.setattr(delivery, "BACKOFF_SECONDS", (0.02,) * 10_000)
    line = on("sms", REMINDER)
    line.phone.send("hi")
    line.service.is_down = True
    fire(line)
    line.phone.says("no")
    until(lambda: line.count(schema.updates, ~schema.UPDATE_WAITS) == 2)
    line.service.is_down = False
    line.phone.next()
    assert "moved on just before your message" in line.phone.next().text
    assert line.phone.send("yes") == "Noted."


@pytest.mark.parametrize("is_dismissed", [False, True])
def test_a_message_is_no_answer_to_a_timers_question_that_never_arrived(on, is_dismissed):
    line = on("telegram", REMINDER)
    line.phone.send("/start")
    line.service.failures.append(error(400, "Bad Request: no"))
    fire(line)
    line.settle(1)
    if is_dismissed:
        with line.served.store.database.transaction() as connection:
            assert outbox.dismiss(connection, line.served.agent.id) == 1
    line.phone.says("no")
    again = line.phone.next()
    assert again.text.startswith("My last message did not reach you") and again.buttons == ["Yes", "No"]
    assert line.phone.send("Yes") == "Noted."
    assert len(undelivered(line)["messages"]) == (not is_dismissed)


def test_an_answer_counts_when_only_its_nudge_was_lost(on):
    line = on("telegram", NUDGE)
    line.phone.send("/start")
    line.service.failures.append(error(400, "Bad Request: no"))
    fire(line)
    line.settle(1)
    assert line.phone.send("41") == "You are 41."


def test_a_date_that_cannot_be_right_does_not_bar_every_answer(on):
    line = on("telegram", REMINDER)
    line.phone.send("/start", date=1_700_000_000)
    fire(line)
    line.phone.next()
    assert line.phone.send("no", date=1_700_000_000) == "Noted."


def test_a_message_written_before_a_question_is_no_answer_to_it(on):
    line = on("telegram", REMINDER)
    line.phone.send("/start", date=int(time.time()) - 120)
    fire(line)
    line.phone.next()
    assert "moved on just before your message" in line.phone.send("no", date=int(time.time()) - 60)


def test_a_button_still_works_after_a_nudge(on):
    line = on("whatsapp", COMING)
    line.phone.send("hi")
    question = line.service.sent[-1]
    fire(line)
    line.phone.next()
    line.service.presses(line.phone.address, "Yes", question)
    assert line.phone.next().text.startswith("You are")


def test_a_reminder_carries_the_time_from_which_it_is_stale(on):
    line = on("sms", REMINDER)
    line.phone.send("hi")
    fire(line)
    with line.served.store.database.reading() as connection:
        reply, reminder = connection.scalars(select(schema.outbox.c.expires).order_by(schema.outbox.c.id))
    assert reply is None and 23 * 3600 < reminder - time.time() <= 24 * 3600


def test_a_timeout_gives_way_to_a_reply_that_is_stored_but_not_yet_taken(on, monkeypatch):
    line, postponed = on("sms", NUDGE), []
    line.phone.send("hi")
    postpone = timers.postpone
    monkeypatch.setattr(
        timers, "postpone", lambda *given, **named: postponed.append(postpone(*given, **named))
    )
    monkeypatch.setattr(updates, "begin_next", lambda *given, **named: None)
    line.phone.says("41")
    make_due(line.served, line.session())
    until(lambda: len(postponed) > 1)
    assert line.served.store.sessions.load(line.session()).state.turns == 1


def test_no_timeout_fires_on_a_channel_that_is_catching_up_or_has_a_wrong_key(on, monkeypatch, caplog):
    monkeypatch.setattr(scheduler, "SECONDS_TO_CATCH_UP", 3600)
    line = on("sms", NUDGE)
    line.phone.send("hi")
    theirs = line.session()
    monkeypatch.setenv("TWILIO_AUTH_TOKEN", wrong := "0" * 32)
    line.serve(line.served.source, line.served.store.database.name)
    [down] = until(lambda: undelivered(line)["channels"])
    assert "TWILIO_AUTH_TOKEN" in down["reason"] and wrong not in down["reason"] + caplog.text
    make_due(line.served, theirs)
    make_due(line.served, on_the_web := line.served.start())
    until(lambda: len(line.served.texts(on_the_web)) == 2)
    assert line.served.store.sessions.load(theirs).state.turns == 1


def test_on_telegram_timeouts_wait_for_the_replies_that_it_holds_and_no_longer(on, monkeypatch):
    monkeypatch.setattr(scheduler, "SECONDS_TO_CATCH_UP", 3600)
    monkeypatch.setattr(listening, "FIRST_PAUSE", 0.01)
    line = on("telegram", NUDGE)
    line.phone.send("/start")
    theirs = line.session()
    fire(line)
    assert line.phone.next().text.startswith("Still there?")
    line.service.is_down = True
    # It ends the poll that is open, so that the next one meets the outage.
    line.service.push(poll={})
    until(lambda: not line.adapter.is_up_to_date)
    line.phone.says("41")
    make_due(line.served, theirs)
    make_due(line.served, on_the_web := line.served.start())
    until(lambda: len(line.served.texts(on_the_web)) == 2)
    assert line.served.store.sessions.load(theirs).state.turns == 2
    line.service.is_down = False
    assert line.phone.next().text == "You are 41."


def test_after_a_sleep_a_channel_has_time_to_reconnect_before_its_timeouts_fire(on, monkeypatch):
    line = on("telegram", NUDGE)
    line.phone.send("/start")
    theirs, looks = line.session(), []

    def later():
        looks.append(True)
        return time.time() + 3600

    monkeypatch.setattr(scheduler, "time", SimpleNamespace(time=later, monotonic=time.monotonic))
    until(lambda: len(looks) > 3)
    make_due(line.served, theirs)
    make_due(line.served, on_the_web := line.served.start())
    until(lambda: len(line.served.texts(on_the_web)) == 2)
    assert line.served.store.sessions.load(theirs).state.turns == 1
    monkeypatch.setattr(scheduler, "time", time)
    assert line.phone.next().text.startswith("Still there?")
