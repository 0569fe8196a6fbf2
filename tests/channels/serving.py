"""A real server with a real adapter, which talks to its service's stand-in."""

from contextlib import ExitStack

import pytest
from sqlalchemy import func, select

from autograms_sheet.channels import delivery, messaging
from autograms_sheet.channels.adapters import adapter_named
from autograms_sheet.server import scheduler
from autograms_sheet.store.schema import UPDATE_WAITS, outbox, sessions, updates
from tests.channels.adapters.harness import stand_in_for
from tests.server.conftest import Served, until

FORM = """
    | name   | action | instruction            | save as | type                        |
    |        | say    | Welcome.               |         |                             |
    | guests | ask    | How many?              | guests  | integer                     |
    | where  | ask    | Where?                 | where   | one of: Garden, Bar, Window |
    |        | end    | {{ guests }} at the {{ where }} for {{ contact }}. | |           |
"""
PARROT = """
    | name | action     | instruction | transitions |
    |      | chat_exact | Speak.      | talk        |
    | talk | chat       | PLUM reply  | talk        |
"""


class Phone:
    """One person. `send` gives what they are sent next."""

    def __init__(self, service, address):
        self.service, self.address, self._read = service, address, 0

    def next(self):
        self._read += 1
        return self.service.sent_to(self.address, self._read)[self._read - 1]

    def says(self, text, **details):
        return self.service.says(self.address, text, **details)

    def send(self, text, **details):
        self.says(text, **details)
        return self.next().text

    @property
    def unread(self):
        return [each.text for each in self.service.sent_to(self.address)[self._read :]]


class Channel:
    def __init__(self, stack, name, monkeypatch):
        self.name, self._stack, self.servers = name, stack, []
        self.service, address = stand_in_for(name)
        stack.enter_context(self.service)
        self.phone = Phone(self.service, address)
        for variable, value in self.service.environment.items():
            monkeypatch.setenv(variable, value)
        kind = type(adapter_named(name))
        monkeypatch.setattr(kind, "rate", 1000)
        monkeypatch.setattr(kind, "contact_rate", 1000)

    def serve(self, source, store, also=(), **options):
        """The latest server is the one that a webhook calls."""
        adapters = [adapter_named(each) for each in (self.name, *also)]
        self.adapter = adapters[0]
        self.served = Served(self._stack, source, store, adapters=adapters, **options)
        self.servers.append(self.served)
        self.call(self.served)
        return self

    def call(self, served):
        if hasattr(self.service, "connect"):
            self.service.connect(served.url, served.visitor.request)

    def count(self, table, *which):
        with self.served.store.database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(table).where(*which))

    def settle(self, updates_in_all):
        """Waits until so many updates have been dealt with, and all that they led to is sent."""
        until(lambda: self.count(updates, ~UPDATE_WAITS) >= updates_in_all)
        until(lambda: not self.count(outbox, outbox.c.due.is_not(None)))

    def session(self):
        """The name of the latest conversation."""
        with self.served.store.database.reading() as connection:
            return connection.scalar(select(sessions.c.name).order_by(sessions.c.id.desc()))


@pytest.fixture
def channel(monkeypatch):
    """A stand-in, with its keys in the environment, and nothing served yet."""
    monkeypatch.setattr(delivery, "SECONDS_BETWEEN_LOOKS", 0.05)
    monkeypatch.setattr(messaging, "SECONDS_BETWEEN_LOOKS", 0.2)
    monkeypatch.setattr(scheduler, "SECONDS_TO_CATCH_UP", 0)
    with ExitStack() as stack:
        yield lambda name: Channel(stack, name, monkeypatch)


@pytest.fixture
def on(channel, sheet_file, tmp_path):
    def start(name, flow=FORM, store=tmp_path / "store.db", tabs=None, **options):
        return channel(name).serve(sheet_file(flow, **(tabs or {})), store, **options)

    return start
