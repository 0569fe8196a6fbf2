import os
import re
import socket
import subprocess
import sys

import httpx2
import pytest

from tests.server.conftest import until
from tests.server.sheets import COUNTER

TOOLS = """
    | name | description | kind   | target        | parameters | confirm |
    | note | takes a note | python | notes.py:note | text: text | yes     |
"""
NOTES = """
    | name  | action     | instruction           | transitions |
    | hello | chat_exact | What shall I note?    |             |
    | save  | tool       | note(text=user_reply) |             |
    | done  | chat       | Say that it is done.  | hello       |
"""


@pytest.fixture
def notes(sheet_file, tmp_path):
    (tmp_path / "notes.py").write_text(
        "from pathlib import Path\n"
        "def note(text):\n"
        "    with Path(__file__).with_suffix('.txt').open('a') as file:\n"
        "        file.write(text)\n",
        encoding="utf-8",
    )
    return sheet_file(NOTES, Tools=TOOLS)


def test_serve_prints_where_it_is_and_stops_cleanly(tmp_path):
    (tmp_path / "agent.py").write_text(
        "from autograms_sheet import autograms_function, reply\n"
        "@autograms_function()\n"
        "def chatbot():\n"
        "    name = reply('Name?')\n"
        "    reply(f'Hello, {name}.')\n",
        encoding="utf-8",
    )
    command = [
        sys.executable,
        "-m",
        "autograms_sheet",
        "serve",
        "agent.py",
        "--port",
        "0",
        "--allow-host",
        "chat.example",
    ]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("AUTOGRAMS_")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=tmp_path, env=settings, **pipes) as server:
        try:
            studio = next(line for line in server.stdout if line.startswith("Studio"))
            url, token = re.search(r"(http://127.0.0.1:\d+)/studio#(\S+)", studio).groups()
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                session = client.post("/api/sessions").json()["session"]
                turn = client.post(f"/api/sessions/{session}/messages", json={"message": "Ann"}).json()
                assert turn["reply"] == "Hello, Ann."
                assert (
                    "svg"
                    in client.get("/api/studio/graph", headers={"Authorization": f"Bearer {token}"}).json()
                )
        finally:
            server.terminate()
        assert "Traceback" not in server.stdout.read()
    assert server.returncode == 0 or os.name == "nt"
    assert (tmp_path / "conversations.db").is_file()


def test_a_port_in_use_and_a_faulty_sheet_are_explained(command, sheet_file, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = command(
            "serve", sheet_file(COUNTER), "--port", taken.getsockname()[1], "--store", tmp_path / "s.db"
        )
    assert (ran.status, "--port" in ran.err) == (1, True)
    ran = command("serve", sheet_file(COUNTER.replace("bye, echo", "by, echo")), "--port", 0)
    assert (ran.status, "Flow!D4" in ran.err) == (1, True)


def test_tools_need_leave(command, notes, tmp_path):
    ran = command("serve", notes, "--port", 0, "--store", tmp_path / "s.db")
    assert (ran.status, "--allow-tools" in ran.err) == (1, True)


def test_a_tool_runs_once_though_its_turn_fails_and_is_retried_on_another_server(serve, notes, script_file):
    failing = serve(notes, allow_tools=True, model=script_file({}, {}, {}))
    working = serve(notes, allow_tools=True)
    session = failing.start()
    assert failing.send(session, "milk").json()["buttons"] == ["Yes", "No"]
    assert failing.send(session, "Yes").is_error
    assert working.send(session, "Yes").is_success
    assert notes.with_name("notes.txt").read_text(encoding="utf-8") == "milk"
    steps = working.operator.get(f"/api/studio/sessions/{session}").json()["turns"][-1]["steps"]
    assert any("note" in step["detail"] for step in steps if step["kind"] in ("tool", "note"))


def test_a_saved_sheet_cannot_reach_somewhere_new(serve, notes, sheet_file):
    served = serve(COUNTER, allow_tools=True)
    sheet_file(NOTES, Tools=TOOLS)
    until(lambda: "--allow-tools" in served.operator.get("/api/studio/status").text)
    assert served.send(served.start(), "a").json()["reply"] == "1: a"


def test_a_conversation_follows_the_sheet_as_it_is_edited(serve, sheet_file):
    served = serve(COUNTER, public=True)
    moved_on, renamed = served.start(), served.start()
    served.send(moved_on, "a")
    sheet_file(COUNTER.replace("hello ", "greet ").replace("}}: {{", "}}! {{"), settings={"title": "Renamed"})
    until(lambda: served.agent.graph.title == "Renamed")
    assert served.send(moved_on, "b").json()["reply"] == "2! b"
    assert served.send(renamed, "b").json()["reply"] == "1! b"
    assert served.texts(renamed) == ["Hello.", "b", "1! b"]


def test_the_studio_draws_the_rows_that_a_conversation_added(serve):
    served = serve(
        """
        | name  | action     | instruction | transitions |
        | hello | chat_exact | Hello.      |             |
        | grow  | python     | self.add_node(name="extra", action="ask", instruction="Sure?", type="yes/no", save_as="sure", transitions="end"); to = "extra" | $to |
        """,
        allow_self_modify=True,
    )
    session = served.start()
    assert served.send(session, "go").json()["buttons"] == ["Yes", "No"]
    assert (
        'data-node="extra"'
        in served.operator.get("/api/studio/graph", params={"session": session}).json()["svg"]
    )
    assert 'data-node="extra"' not in served.operator.get("/api/studio/graph").json()["svg"]
