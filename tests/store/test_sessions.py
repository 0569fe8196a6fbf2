import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import func, select

from autograms_sheet.problems import Conflict
from autograms_sheet.store import reports, schema, sessions
from autograms_sheet.store.async_store import AsyncStore
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.statements import queue_sql
from tests.runtime.blocking import Blocking

ECHO = """
    | name   | action     | instruction                         | transitions | conditions | save as |
    | start  | python     | n = 0                               |             |            |         |
    | listen | chat_exact | That makes {{ n }} things you have told me. |     |            | said    |
    | count  | python     | n = n + 1                           | end, listen | n < 0      |         |
"""
BOOKING = """
    | name  | action     | instruction | transitions  | conditions    | save as | type    |
    | hello | chat_exact | Hi!         | party, hello | wants a table |         |         |
    | party | ask        | How many?   | big, ok      | guests > 8    | guests  | integer |
    | big   | end        | Phone us.   |              |               |         |         |
    | ok    | end        | Booked.     |              |               |         |         |
"""


def counts_of(store):
    with store.database.reading() as connection:
        rows = reports.row_counts(connection, "agent")
    names = ("conversations", "visits", "stopped", "asked_again", "no_match")
    return {row["node"]: tuple(row[name] for name in names) for row in rows}


def test_of_writers_that_read_the_same_turn_one_wins(agent, store):
    interpreter = agent(ECHO).interpreter
    Blocking(interpreter, store, "s").start()
    writers = [Blocking(interpreter, store, "s") for _ in range(6)]

    def write(number):
        try:
            return writers[number].send(f"from {number}") and number
        except Conflict:
            return None

    with ThreadPoolExecutor(6) as pool:
        [winner] = [number for number in pool.map(write, range(6)) if number is not None]
    state = store.sessions.load("s").state
    assert [entry.text for entry in state.history.since(0) if entry.role == "user"] == [f"from {winner}"]
    assert state.public_variables() == {"n": 1, "said": f"from {winner}"}


def test_a_killed_chat_loses_no_finished_turn_and_leaves_no_half(sheet_file, place, store, tmp_path):
    command = [sys.executable, "-m", "autograms_sheet", "chat", sheet_file(ECHO), "--json"]
    (tmp_path / "typed").write_text("".join(f"m{n}\n" for n in range(20_000)), encoding="utf-8")
    chance = random.Random(7)
    for _ in range(3):
        with (tmp_path / "typed").open("rb") as typed:
            chat = subprocess.Popen(
                [*command, "--session", "s", "--store", place], stdin=typed, stdout=subprocess.PIPE
            )
        printed = b"".join(chat.stdout.readline() for _ in range(3))
        time.sleep(chance.uniform(0, 0.05))
        chat.kill()
        with chat:
            printed += chat.stdout.read()
        acknowledged = json.loads(printed.split(b"\n")[-2])["variables"]["n"]
        state = store.sessions.load("s", whole_history=True).state
        saved = state.public_variables()["n"]
        assert saved in (acknowledged, acknowledged + 1)
        assert [entry.role for entry in state.history.since(0)] == ["agent", *["user", "agent"] * saved]
        assert counts_of(store)["count"][1] == saved


def test_a_turn_that_fails_at_any_statement_leaves_nothing(agent, store, monkeypatch):
    talk = Blocking(agent(ECHO).interpreter, store, "s")
    talk.start()
    before, allowed = counts_of(store), []

    def run_then_fail(*details):
        queue_sql(*details)
        if not allowed or not allowed.pop():
            raise MemoryError

    monkeypatch.setattr(sessions, "queue_sql", run_then_fail)
    for statements in range(10):
        allowed[:] = [True] * statements
        try:
            talk.send("hello")
            break
        except MemoryError:
            pass
        assert (store.sessions.load("s").state.history.length, counts_of(store)) == (1, before)
    assert statements >= 4
    assert store.sessions.load("s").state.history.length == 3


def test_a_long_conversation_takes_at_most_four_times_its_text(command, sheet_file, tmp_path):
    said = [f"This is the message numbered {number:05}, thanks" for number in range(5000)]
    ran = command("chat", sheet_file(ECHO), "--json", "--store", tmp_path / "long.db", say=said)
    text = sum(map(len, said)) + sum(len(line["reply"]) for line in ran.lines)
    assert len(ran.lines) == 5001
    assert sum(file.stat().st_size for file in Path(tmp_path).glob("long.db*")) <= 4 * text


def test_a_late_turn_asks_no_more_of_the_database_than_an_early_one(agent, tmp_path):
    store = AsyncStore(tmp_path / "store.db")
    talk = Blocking(agent(ECHO).interpreter, store, "s")
    talk.start()
    instructions = []
    with store.database.reading() as connection:
        connection.connection.driver_connection.set_progress_handler(lambda: instructions.append(1), 1)

    def work_at(turn):
        while talk.state.turns < turn:
            talk.send("hello")
        instructions.clear()
        talk.send("hello")
        return len(instructions)

    assert 0 < work_at(50) * 1.2 >= work_at(1000)
    assert len(store.sessions.load("s").state.history.since(0)) <= 250


def test_rows_are_counted_and_an_undone_turn_is_not(agent, store):
    chat = agent(BOOKING)
    first, second = (Blocking(chat.interpreter, store, name) for name in "ab")
    chat.model.queue(["hello", "party", "party"], [])
    first.start()
    for message in ("what?", "a table", "2.5", "12"):
        first.send(message)
    first.undo()
    first.send("4")
    second.start()
    second.send("a table")
    assert counts_of(store) == {
        "hello": (2, 3, 0, 0, 1),
        "party": (2, 3, 1, 1, 0),
        "big": (0, 0, 0, 0, 0),
        "ok": (1, 1, 0, 0, 0),
    }
    with store.database.reading() as connection:
        key = store.sessions.load("a").id
        assert [each.text for each in reports.messages(connection, key)][-2:] == ["4", "Booked."]
        steps = reports.steps_by_turn(connection, key)[-1]["steps"]
    assert {"kind": "branch", "node": "party", "detail": "otherwise: no rule holds", "to": "ok"} in steps


def test_any_text_is_kept_as_it_is(agent, store):
    talk = Blocking(agent(ECHO).interpreter, store, "it's; --")
    talk.start()
    talk.send("nul \0 ' \" \\ 你好 🙂")
    assert store.sessions.load("it's; --").state.history.since(1)[0].text == "nul \0 ' \" \\ 你好 🙂"


def test_deleting_and_expiring_leave_nothing_of_a_conversation(agent, store, place, command):
    interpreter = agent(ECHO).interpreter
    for name in ("old", "unwanted", "kept"):
        talk = Blocking(interpreter, store, name)
        talk.start()
        talk.send(f"secret of {name}")
    with store.database.transaction() as connection:
        old = schema.sessions.update().where(schema.sessions.c.name == "old")
        connection.execute(old.values(updated=time.time() - 31 * 86_400))
    assert command("forget", "--store", place, "--older-than", "30").out == "Deleted 1 conversation.\n"
    assert command("forget", "--store", place, "--session", "unwanted").status == 0
    assert command("forget", "--store", place, "--session", "unwanted").status == 1
    assert command("forget", "--store", place).status == 2
    with store.database.reading() as connection:
        for table in (schema.entries, schema.counts, schema.trails):
            assert connection.execute(select(func.count(table.c.session_id.distinct()))).scalar() == 1
    assert store.sessions.load("kept").state.user_reply == "secret of kept"


def test_a_lease_keeps_others_out_until_it_is_released_or_lapses(store):
    ours, theirs, dead = Leases(store.database), Leases(store.database), Leases(store.database, seconds=-1)
    with store.database.transaction() as connection:
        assert ours.take(connection, "s")
        theirs.release(connection, "s")
        theirs.renew(connection, ["s"])
        assert not theirs.take(connection, "s")
        ours.release(connection, "s")
        assert dead.take(connection, "s")
        assert theirs.take(connection, "s")
