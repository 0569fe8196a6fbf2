"""What a served store keeps, and what it does not."""

import os
import random
import sqlite3
import string
import subprocess
import sys
import time
from contextlib import closing

import pytest
from sqlalchemy import event, text

from autograms_sheet.store import migrations, schema
from tests.server.conftest import until
from tests.server.sheets import COUNTER, LIST, TWO_QUESTIONS
from tests.server.test_openai import FrontEnd, conversations
from tests.store.conftest import place  # noqa: F401

READ = "import sys, pathlib; [sys.stdout.buffer.write(f.read_bytes()) for f in pathlib.Path(sys.argv[1]).glob('store.db*')]"


def item(chance):
    return "".join(chance.choices(string.ascii_lowercase, k=100))


@pytest.mark.parametrize("caller", ["visitor", "operator", "openai"])
def test_a_late_turn_takes_about_as_much_room_as_an_early_one(serve, caller):
    served, chance, sizes = serve(LIST, public=caller == "visitor"), random.Random(0), []
    session, chat, said = served.start(), FrontEnd(served), []
    for number in range(121):
        if number % 40 == 0:
            with served.store.database.reading() as connection:
                sizes.append(connection.execute(text("PRAGMA page_count")).scalar())
        message = item(chance)
        said.append(
            (
                message,
                chat.say(message)
                if caller == "openai"
                else served.send(session, message, f"k{number}").json(),
            )
        )
    assert sizes[3] - sizes[2] <= 1.3 * (sizes[1] - sizes[0])
    if caller != "openai":
        assert [served.send(session, said[n][0], f"k{n}").json() for n in (3, 120)] == [
            said[3][1],
            said[120][1],
        ]
        assert len(served.texts(session)) == 1 + 2 * 121


def test_an_early_message_of_a_long_chat_can_be_edited(serve, place):  # noqa: F811
    chat = FrontEnd(served := serve(COUNTER, store=place))
    for number in range(12):
        chat.say(f"m{number}")
    assert FrontEnd(served, chat.messages[:6]).say("other") == "4: other"


def test_forgotten_text_is_in_no_file_while_the_server_runs(serve, command, tmp_path):
    served, chance = serve(LIST), random.Random(1)
    said = {served.start(): [] for _ in range(8)}
    for number in range(120):
        session = chance.choice(list(said))
        said[session].append(item(chance) * chance.choice([1, 1, 2, 15]))
        served.send(session, said[session][-1], f"k{number}")
    *forgotten, kept = said
    for number, session in enumerate(forgotten):
        if number % 2:
            assert command("forget", "--store", tmp_path / "store.db", "--session", session).status == 0
        else:
            assert served.operator.delete(f"/api/sessions/{session}").status_code == 204
        # Read by another process, since closing a file would drop this one's SQLite locks on it.
        left = subprocess.run([sys.executable, "-c", READ, tmp_path], capture_output=True, check=True).stdout
        assert not [each for each in said[session] for n in (0, 40, 80) if each[n : n + 20].encode() in left]
        assert said[kept][0][:20].encode() in left
    assert len(served.texts(kept)) == 1 + 2 * len(said[kept])


def edited_twice(served):
    """A conversation, a copy, a copy of that, and a stranger's, oldest first."""
    chat = FrontEnd(served)
    [chat.say(each) for each in ("secret", "b")]
    copy = FrontEnd(served, chat.messages[:2])
    [copy.say(each) for each in ("B", "c")]
    FrontEnd(served, copy.messages[:4]).say("C")
    FrontEnd(served).say("other")
    return [each["session"] for each in served.operator.get("/api/studio/sessions").json()["conversations"]][
        ::-1
    ]


@pytest.mark.parametrize("which", [0, 2])
def test_forgetting_a_conversation_forgets_its_copies_and_its_original(serve, command, place, which):  # noqa: F811
    names = edited_twice(served := serve(COUNTER, store=place))
    assert command("forget", "--store", place, "--session", names[which]).out.startswith("Deleted 3 ")
    assert (conversations(served), served.texts(names[3])[1]) == (1, "other")


def test_the_upgrade_finds_the_copies_that_format_1_did_not_note(serve, place):  # noqa: F811
    edited_twice(served := serve(COUNTER, store=place))
    with served.store.database.transaction() as connection:
        noted = connection.execute(schema.copies.select().order_by("session_id")).all()
        schema.copies.drop(connection)
        migrations._add_copies(connection)
        assert connection.execute(schema.copies.select().order_by("session_id")).all() == noted
    assert len(noted) == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_new_store_is_its_owner_s_alone(serve, tmp_path):
    serve(COUNTER).start()
    assert [file.stat().st_mode & 0o777 for file in tmp_path.glob("store.db*")] == [0o600] * 3


def test_a_server_expires_and_shows_only_its_own_agent_s_conversations(serve, place):  # noqa: F811
    ours, theirs = serve(COUNTER, store=place), serve(TWO_QUESTIONS, store=place, name="other.xlsx")
    old, other = ours.start(), theirs.start()
    for request in (ours.operator.get, ours.operator.delete):
        assert request(f"/api/sessions/{other}").status_code == 404
    with ours.store.database.transaction() as connection:
        connection.execute(schema.sessions.update().values(updated=time.time() - 30 * 86_400))
    serve(ours.source, store=place, keep_days=7)
    until(lambda: ours.operator.get(f"/api/sessions/{old}").status_code == 404)
    assert theirs.send(other, "yes").json()["reply"] == "Close your account?"


def test_health_fails_while_another_program_locks_the_store(serve, tmp_path):
    served = serve(COUNTER)
    assert served.visitor.get("/healthz").status_code == 200
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        until(lambda: served.visitor.get("/healthz").status_code == 503)
    until(lambda: served.visitor.get("/healthz").status_code == 200)


def test_health_fails_while_the_store_is_full_and_no_turn_is_lost(serve):
    served, most = serve(COUNTER), [1]
    session = served.start()

    @event.listens_for(served.store.database._engine, "checkout")
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {most[0]}")

    until(lambda: served.visitor.get("/healthz").status_code == 503)
    assert served.send(session, "x" * 30_000).status_code == 503
    most[0] = 10**6
    until(lambda: served.visitor.get("/healthz").status_code == 200)
    assert served.send(session, "a").json()["reply"] == "1: a"
