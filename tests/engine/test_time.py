"""Timeouts and waits. The real clock is stopped, at noon on Wednesday 24 March 2027 in London."""

import asyncio
from datetime import UTC, date, datetime

import pytest

from autograms_sheet.engine.events import Fired, ToolUsed
from autograms_sheet.engine.history import transcript
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.graph.build import build_graph
from autograms_sheet.language.clock import stopped_at
from autograms_sheet.problems import RunError
from tests.tables import book

NOON = datetime(2027, 3, 24, 12, tzinfo=UTC).timestamp()
HOUR, DAY = 3600, 86_400
LONDON = "| setting | value |\n| time zone | Europe/London |"
NUDGE = """
    | name  | action | instruction  | transitions | conditions | save as | type    | timeout    | interjection |
    | age   | ask    | How old?     | nudge       | no reply   | age     | integer | 10 minutes |              |
    |       |        |              | done        | otherwise  |         |         |            |              |
    | nudge | say    | Still there? | age         |            |         |         |            |              |
    | done  | end    | Thanks.      |             |            |         |         |            |              |
    | price | say    | It is free.  | resume      |            |         |         |            | asks price   |
"""
REMINDER = """
    | name   | action | instruction                | transitions | save as | type    | interjection |
    | when   | ask    | Which day?                 |             | visit   | date    |              |
    |        | say    | Booked.                    |             |         |         |              |
    | hold   | wait   | visit - 1 + TIME(18, 0, 0) |             |         |         |              |
    | remind | say    | It is tomorrow.            |             |         |         |              |
    | after  | wait   | visit + 1 + TIME(9, 0, 0)  |             |         |         |              |
    | rate   | ask    | How was it?                | end         | stars   | integer |              |
    | price  | say    | It is free.                | resume      |         |         | asks price   |
    | move   | ask    | To which day?              | resume      | visit   | date    | moves it     |
"""


@pytest.fixture(autouse=True)
def _at_noon():
    with stopped_at(NOON):
        yield


def utc(instant):
    return f"{datetime.fromtimestamp(instant, UTC):%d %b %H:%M}"


def waiting(instruction):
    return f"| name | action | instruction |\n| hold | wait | {instruction} |\n| later | end | Later. |"


def fire(talk, late_by=0):
    """As a server does it, from the saved state."""
    state = load_state(dump_state(talk.state))
    with stopped_at(state.timer.due + late_by):
        return talk.take(talk.interpreter.fire(state))


def move(talk, how_long):
    return talk.take(talk.interpreter.pass_time(talk.state, how_long))


def edit(talk, flow):
    talk.interpreter = talk.interpreter.with_graph(build_graph(book(flow, Settings=LONDON))[0])
    return talk


@pytest.fixture
def booked(chat):
    return lambda flow=REMINDER, day="2027-03-30": chat(flow, Settings=LONDON).send(day)


def test_no_reply_is_taken_when_the_timeout_passes(chat):
    talk = chat(NUDGE)
    assert talk.state.timer.due == NOON + 600
    assert (fire(talk).reply, talk.variables) == ("Still there?\n\nHow old?", {"age": None})
    assert talk.state.timer.due == NOON + 1200
    assert [each.stale_at for each in talk.events if isinstance(each, Fired)] == [NOON + 600 + HOUR]


def test_an_answer_cancels_the_timer_and_the_words_no_reply_are_only_words(chat):
    talk = chat(NUDGE)
    assert "nudge" not in talk.send("no reply", generations=[""]).visited
    assert (talk.send("30").reply, talk.state.timer) == ("Thanks.", None)
    with pytest.raises(RunError, match="not waiting"):
        asyncio.run(talk.interpreter.fire(talk.state))


@pytest.mark.parametrize(("message", "decisions"), [("banana", []), ("how much?", ["price"])])
def test_any_message_starts_the_timeout_afresh(chat, message, decisions):
    talk = move(chat(NUDGE), "9 minutes").send(message, decisions, [""])
    assert move(talk, "9 minutes").reply is None
    assert "Still there?" in move(talk, "1 minute").reply


def test_a_nudge_that_leads_back_does_not_go_out_for_ever(chat):
    talk = move(chat(NUDGE), "1 week")
    assert (talk.reply.count("Still there?"), talk.state.timer) == (10, None)
    assert talk.send("banana", generations=[""]).state.timer
    assert talk.send("30").done


def test_a_missed_nudge_is_dropped_and_the_question_can_still_be_answered(chat):
    assert "Still there?" in fire(chat(NUDGE), late_by=HOUR - 1).reply
    talk = fire(chat(NUDGE), late_by=HOUR + 1)
    assert (talk.reply, talk.state.timer) == (None, None)
    assert talk.send("30").variables == {"age": 30}


def test_a_missed_timeout_still_does_its_work_without_a_word(chat):
    flow = """
        | name | action     | instruction                 | transitions | conditions | timeout |
        |      | chat_exact | Confirm?                    | free, end   | no reply   | 1 hour  |
        | free | tool       | append_row(Log, note="free") |            |            |         |
        |      | end        | Time is up.                 |             |            |         |
    """
    talk = fire(chat(flow, Log="| note |\n| first |"), late_by=DAY)
    assert (talk.reply, talk.done) == (None, True)
    assert [each.tool for each in talk.events if isinstance(each, ToolUsed)] == ["append_row"]


def test_a_timeout_in_a_function_goes_back_to_its_caller(chat):
    flow = """
        | name   | action | instruction   | transitions | conditions | save as | timeout  |
        |        | call   | quiz()        |             |            | got     |          |
        |        | end    | Got {{ got }} |             |            |         |          |
        | quiz() | ask    | Quick!        | return 0    | no reply   | answer  | 1 minute |
        |        |        |               | return 1    | otherwise  |         |          |
    """
    assert fire(chat(flow)).reply == "Got 0"


def test_at_a_handoff_it_is_the_person_who_must_reply(chat):
    flow = """
        | name   | action  | instruction   | transitions | conditions | timeout   |
        |        | handoff | One moment.   | nobody, end | no reply   | 5 minutes |
        | nobody | end     | Please phone. |             |            |           |
    """
    talk = move(chat(flow), "4 minutes").send("hello?")
    assert (move(talk, "1 minute").reply, talk.with_person) == ("Please phone.", False)
    talk = chat(flow)
    assert talk.take(talk.interpreter.person_says(talk.state, "Hi")).send("hello").state.timer is None


@pytest.mark.parametrize(
    ("start", "instruction", "due"),
    [
        ("03-27 12:00", "1 day", "28 Mar 11:00"),
        ("03-27 12:00", "24 hours", "28 Mar 12:00"),
        ("10-30 11:00", "1 day", "31 Oct 12:00"),
        ("10-30 11:00", "1 week 2 hours", "06 Nov 14:00"),
        ("01-31 09:00", "1 month", "28 Feb 09:00"),
        # 1:30 is skipped in March, and comes twice in October.
        ("03-27 12:00", "TODAY() + 1 + TIME(1, 30, 0)", "28 Mar 01:30"),
        ("10-30 12:00", "TODAY() + 1 + TIME(1, 30, 0)", "31 Oct 00:30"),
        ("10-31 01:10", "TODAY() + TIME(1, 30, 0)", "31 Oct 01:30"),
        ("10-31 01:10", "10 minutes", "31 Oct 01:20"),
        ("06-01 23:30", "=TODAY() + TIME(9, 0, 0)", "02 Jun 08:00"),
        ("06-01 12:00", '1 + 1 & " days"', "03 Jun 12:00"),
        ("06-01 12:00", '"2027-06-05 10:00"', "05 Jun 09:00"),
        ("06-01 12:00", "now() + timedelta(hours=2)", "01 Jun 14:00"),
    ],
)
def test_when_a_wait_is_due(chat, start, instruction, due):
    with stopped_at(datetime.fromisoformat(f"2027-{start}Z").timestamp()):
        talk = chat(waiting(instruction), Settings=LONDON)
    assert utc(talk.state.timer.due) == due
    assert (fire(talk).reply, talk.done) == ("Later.", True)


def test_a_time_of_day_that_the_user_gave_is_the_next_such_time(chat):
    flow = "| action | instruction | save as | type |\n| ask | When? | at | time |\n| wait | at | | |"
    assert utc(chat(flow, Settings=LONDON).send("9 am").state.timer.due) == "25 Mar 09:00"


@pytest.mark.parametrize("formula", ["1 + 2", '""', '"soon"', "DATE(2999, 1, 1) + 0.5"])
def test_what_is_no_moment_fails_the_cell(chat, formula):
    with pytest.raises(RunError, match="This gives") as failure:
        chat(waiting(formula))
    assert failure.value.address.cell == "C2"


def test_each_timer_on_the_way_fires_on_time_when_the_clock_is_moved(booked):
    talk = booked()
    assert (talk.reply, utc(talk.state.timer.due)) == ("Booked.", "29 Mar 17:00")
    assert move(talk, "until Monday 17:59").reply is None
    assert talk.state.timer.due == pytest.approx(NOON + 60)
    assert move(talk, "30 days").reply == "It is tomorrow.\n\nHow was it?"


def test_an_interjection_works_in_a_wait_which_keeps_its_due_time(chat):
    flow = REMINDER.replace("visit - 1 + TIME(18, 0, 0)", "NOW() + 2")
    for sheet in (flow, flow.replace("NOW() + 2", "2 days")):
        talk = move(chat(sheet).send("2027-03-30"), "1 day")
        assert talk.send("how much?", ["price"]).reply == "It is free."
        assert move(talk, "1 day").reply == "It is tomorrow."


def test_an_interjection_that_changes_the_day_moves_the_reminder(booked):
    talk = booked().send("move it", ["move"]).send("2027-04-02")
    assert utc(talk.state.timer.due) == "01 Apr 17:00"


def test_a_visit_that_is_moved_to_tomorrow_late_at_night_is_still_reminded_of(booked):
    talk = move(booked(), "until 23:00").send("move it", ["move"])
    assert talk.send("tomorrow").reply == "It is tomorrow."


def test_the_reminder_cuts_into_an_interjection_that_was_left_unanswered(booked):
    talk = booked().send("move it", ["move"])
    assert utc(talk.state.timer.due) == "29 Mar 17:00"
    assert (fire(talk).reply, talk.state.interruptions) == ("It is tomorrow.", [])
    talk = move(booked(), "until Monday 17:59").send("move it", ["move"])
    assert move(talk, "4 minutes").reply is None
    assert talk.send("2027-03-30").reply == "It is tomorrow."


def test_any_other_message_in_a_wait_is_kept_and_acknowledged(booked):
    talk = booked()
    due = talk.state.timer.due
    assert talk.send("5").reply == "Thank you, I have kept your message. I will write again later."
    assert (talk.state.timer.due, talk.variables) == (due, {"visit": date(2027, 3, 30)})
    assert {"role": "user", "content": "5"} in transcript(talk.state.history.since(0))


def test_a_message_ends_a_wait_that_nobody_has_fired(booked):
    talk = booked()
    with stopped_at(talk.state.timer.due + 60):
        assert talk.send("hello").reply == "It is tomorrow."


def test_a_missed_reminder_is_not_sent_and_the_next_one_is(booked):
    assert fire(booked(), late_by=3 * HOUR - 1).reply == "It is tomorrow."
    talk = fire(booked(), late_by=3 * HOUR + 1)
    assert (talk.reply, utc(talk.state.timer.due)) == (None, "31 Mar 08:00")
    assert fire(talk).reply == "How was it?"


def test_a_reminder_is_never_sent_on_the_wrong_day(booked):
    assert fire(booked(REMINDER.replace("TIME(18", "TIME(23")), late_by=HOUR + 60).reply is None


def test_a_missed_question_is_asked_when_the_user_next_writes(booked):
    talk = fire(booked(), late_by=30 * DAY)
    assert (talk.reply, talk.state.timer, talk.asks) == (None, None, None)
    assert (talk.send("4").reply, "stars" in talk.variables) == ("How was it?", False)
    assert talk.send("4").variables["stars"] == 4


def test_a_moment_that_has_passed_counts_only_on_its_own_day(booked):
    with stopped_at(NOON + 11 * HOUR):
        assert booked(day="tomorrow").reply == "Booked.\n\nIt is tomorrow."
        talk = booked(day="today")
    assert (talk.reply, talk.state.waiting_at) == ("Booked.", "after")


def test_a_wait_that_saves_whether_it_was_missed_leaves_that_to_the_sheet(chat):
    flow = """
        | name  | action | instruction | transitions | conditions | save as |
        |       | wait   | 1 day       | sorry, go   | late       | late    |
        | sorry | end    | Sorry.      |             |            |         |
        | go    | end    | On time.    |             |            |         |
    """
    assert [fire(chat(flow), hours * HOUR).reply for hours in (11, 13)] == ["On time.", "Sorry."]


def test_a_missed_email_is_held_back_from_the_user_but_not_from_staff(agent, monkeypatch):
    from autograms_sheet.tools.toolbox import Toolbox

    sent = []

    async def call(_self, _tool, arguments, *_others, **_options):
        sent.append(arguments["to"])

    monkeypatch.setattr(Toolbox, "call", call)
    monkeypatch.setattr(Toolbox, "admit", lambda *_: None)
    flow = """
        | action | instruction                          | save as | type  |
        | ask    | Email?                               | mail    | email |
        | wait   | 1 day                                |         |       |
        | tool   | send_email(mail, "Soon", "Hi")       |         |       |
        | tool   | send_email("desk@example.org", "Hi", mail) |   |       |
    """
    talk = agent(flow, Tools="| name | kind |\n| send_email | builtin |")
    for late_by in (DAY, 0):
        fire(talk.take(talk.interpreter.start()).send("ann@example.org"), late_by)
    assert sent == ["desk@example.org", "ann@example.org", "desk@example.org"]


def test_a_correction_does_not_wait_all_over_again(chat):
    flow = """
        | action | instruction | save as | type    |
        | ask    | Guests?     | guests  | integer |
        | wait   | 2 days      |         |         |
        | ask    | Nights?     | nights  | integer |
    """
    talk = fire(chat(flow).send("2"))
    talk.model.reads_messages = True
    assert talk.send("Go back").reply == "Guests?"
    assert talk.send("3").reply == "Nights?"


def test_a_restart_cancels_the_timer(booked):
    talk = booked()
    assert talk.take(talk.interpreter.start(talk.state)).state.timer is None


def test_a_call_from_outside_cannot_wait(agent):
    talk = agent("| name | action | instruction | transitions |\n| f() | wait | 1 day | return |")
    with pytest.raises(RunError, match="needs a conversation"):
        talk.call("f")


def test_every_kind_of_cell_reads_the_one_clock(chat):
    flow = """
        | action | instruction                                                       | save as | type |
        | wait   | 1 day                                                             |         |      |
        | set    | a = TODAY()                                                       |         |      |
        | set    | b = HOUR(NOW())                                                   |         |      |
        | python | c = [today(), now().hour, date.today(), datetime.now().hour]      |         |      |
        | say    | {{ today().day }} {{ now().hour }} {{ TEXT(NOW(), "d h") }}       |         |      |
        | ask    | When?                                                             | d       | date |
    """
    talk = move(chat(flow, Settings="| setting | value |\n| time zone | Pacific/Auckland |"), "1 day")
    day = date(2027, 3, 26)
    assert talk.reply == "26 1 26 1\n\nWhen?"
    assert talk.send("today").variables == {"a": day, "b": 1, "c": [day, 1, day, 1], "d": day}


@pytest.mark.parametrize(
    ("old", "new", "reply", "due"),
    [
        ("10 minutes", "1 hour", None, NOON + HOUR),
        ("10 minutes", "1 minute", "Still there?\n\nHow old?", NOON + 660),
        ("How old?", "Your age?", "Still there?\n\nYour age?", NOON + 1200),
    ],
)
def test_an_edited_timeout_counts_from_when_the_question_was_asked(chat, old, new, reply, due):
    talk = fire(edit(chat(NUDGE), NUDGE.replace(old, new)))
    assert (talk.reply, talk.state.timer.due) == (reply, due)


@pytest.mark.parametrize("row", ["| age | ask | How old? | age |", "| pet | ask | Which pet? | pet |"])
def test_a_timeout_goes_with_its_cell_or_its_row(chat, row):
    talk = fire(edit(chat(NUDGE), f"| name | action | instruction | save as |\n{row}"))
    assert (talk.reply, talk.state.timer, talk.done) == (None, None, False)
    assert talk.send("30").done == ("age" in row)


@pytest.mark.parametrize("name", ["hold", "    "])
def test_an_edited_wait_moves_to_its_new_time(booked, name):
    flow = REMINDER.replace("hold", name)
    talk = edit(booked(flow), flow.replace("TIME(18", "TIME(20"))
    assert (fire(talk).reply, utc(talk.state.timer.due)) == (None, "29 Mar 19:00")
    assert fire(talk).reply == "It is tomorrow."


def test_a_renamed_wait_goes_on(booked):
    talk = edit(booked(), REMINDER.replace("hold", "rest"))
    assert "kept your message" in talk.send("ok").reply
    assert fire(talk).reply == "It is tomorrow."


def test_those_in_a_deleted_wait_go_on_at_its_time(booked):
    flow = "\n".join(line for line in REMINDER.splitlines() if "hold" not in line)
    assert fire(edit(booked(), flow)).reply == "It is tomorrow."


@pytest.mark.real_model
def test_stopping_in_a_wait_warns_that_no_reminder_will_come(sheet_file):
    from autograms_sheet import load

    with load(sheet_file(waiting("2 days")), "local") as agent:
        session = agent.start()
        assert "will not write to you later" in session.send("please stop").reply
        assert (session.send("no").reply is not None, session.due is not None) == (True, True)
        session.send("please stop")
        assert (session.send("yes").done, session.due) == (True, None)
