import pytest

from autograms_sheet.engine.dialogue.filled_in import link_of
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.util.blocking import wait_for
from tests.postgres import postgres_url  # noqa: F401


class Weeks:
    """An agent that people talk to, whose author then edits it."""

    def __init__(self, sheet_file, command, store):
        self._write, self._command, self.store = sheet_file, command, store

    def save(self, flow, **tabs):
        self.path = self._write(flow, **tabs) if isinstance(flow, str) else flow
        return self

    def open(self, model=None, **options):
        return open_agent(load_graph(self.path)[0], model, store=self.store, **options)

    def talk(self, model=None, link=None, options=None, **conversations):
        """A step is a message, or a function that takes the conversation. Gives each one's last state."""
        states = {}
        with self.open(model, **(options or {})) as agent:
            for name, steps in conversations.items():
                conversation = Conversation(agent, name, "web", link=link_of(agent.graph, link or {}))
                wait_for(conversation.start())
                for step in steps:
                    wait_for(conversation.send(step) if isinstance(step, str) else step(conversation))
                states[name] = conversation.state
        return states

    def run(self, *options):
        return self._command("replay", self.path, "--store", self.store, *options)

    def replay(self, *options):
        ran = self.run("--json", *options)
        assert ran.status == 0, ran
        return ran.lines[0]

    def changes(self, *options):
        found = self.replay(*options)
        assert "stopped" not in found, found
        return [tuple(each.values()) for each in found["changed"]]


@pytest.fixture
def weeks(sheet_file, command, tmp_path):
    return Weeks(sheet_file, command, str(tmp_path / "store.db"))
