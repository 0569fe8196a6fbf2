import asyncio
import json
import socket
from collections import namedtuple
from contextlib import closing
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.export.tables import Export
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.store.database import Database
from autograms_sheet.tools.toolbox import Toolbox
from tests.conftest import Chat
from tests.llm.stand_in import Answer, Loopback
from tests.postgres import postgres_url  # noqa: F401
from tests.store.conftest import place  # noqa: F401

Request = namedtuple("Request", "method path headers body")


class Shop(Loopback):
    """An HTTP server. `reply(request)` gives an Answer, or a value to send as JSON."""

    def __init__(self):
        self.requests = []
        self.reply = lambda request: {"status": "sent"}

    def answer(self, method, path, headers, body):
        self.requests.append(request := Request(method, path, headers, json.loads(body) if body else None))
        reply = self.reply(request)
        return reply if isinstance(reply, Answer) else Answer(json.dumps(reply).encode())


class Inbox(list):
    async def handle_DATA(self, _server, _session, envelope):
        self.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.fixture
def shop():
    with Shop() as server:
        yield server


@pytest.fixture
def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture
def inbox(monkeypatch, free_port):
    server = Controller(Inbox(), hostname="127.0.0.1", port=free_port)
    for name, value in {
        "HOST": "127.0.0.1",
        "PORT": free_port,
        "FROM": "me@home.example",
        "USER": "",
    }.items():
        monkeypatch.setenv(f"SMTP_{name}", str(value))
    server.start()
    yield server.handler
    server.stop()


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))
    for name in ("HOST", "TENANT_ID", "CLIENT_ID", "CLIENT_SECRET"):
        monkeypatch.delenv(f"SMTP_{name}", raising=False)


def written_rows(store):
    """By table, as an export lists them."""
    with closing(Database(store)) as database:
        tabs = [(title, frame) for title, frame in Export(database) if len(title) == 2]
    return {title[0]: frame.to_dict("records") for title, frame in tabs}


class ToolChat(Chat):
    interpreter: Interpreter

    def start(self, decisions=(), generations=()):
        return self.take(self.interpreter.start(), decisions, generations)


@pytest.fixture
def allowed(sheet_file):
    """A conversation that has not started, with a sheet on disk whose tools are allowed."""
    toolboxes = []

    def build(flow, model=None, secrets=None, **tabs):
        toolboxes.append(Toolbox(allow=True, secrets=secrets))
        return ToolChat(load_graph(sheet_file(flow, **tabs))[0], model, tools=toolboxes[-1])

    yield build
    for toolbox in toolboxes:
        asyncio.run(toolbox.close())


@pytest.fixture
def caller(allowed):
    """A function of `x` that makes one tool call, written as in a cell."""

    def build(call, tools=None, **tabs):
        flow = f"""
            | name | action | instruction | transitions |
            | f(x) | tool   | {call}      | return      |
        """
        header = "| name | kind | target | parameters | timeout |\n"
        talk = allowed(flow, **tabs, **({"Tools": header + tools} if tools else {}))
        return lambda x=None: talk.call("f", x)

    return build
