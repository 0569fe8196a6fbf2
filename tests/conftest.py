import asyncio
import json
import signal
from collections import namedtuple

import huggingface_hub.constants  # noqa: F401 - read now, before a test sets HF_HUB_OFFLINE for its subprocesses
import pytest
from typer.testing import CliRunner

from autograms_sheet.cli import make_app
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.build import build_graph
from autograms_sheet.runtime.result import turn_of
from autograms_sheet.sheets.write import write_tabs
from autograms_sheet.tasks import fetching
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.scripted import ScriptedModel
from tests.tables import book, grids

Ran = namedtuple("Ran", "status out err lines")


def pytest_configure():
    # A background job inherits "ignore Ctrl-C", and the tests that press it would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_hosted_model(monkeypatch):
    """No test may reach a real server through the developer's own settings."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture(autouse=True)
def no_fetching(request, monkeypatch):
    """A test's conversation seldom goes everywhere that its sheet could, so nothing is fetched ahead."""

    async def nothing(*arguments, **options):
        pass

    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setattr(fetching, "fetch", nothing)
        monkeypatch.setattr(fetching, "warm_up", nothing)
        # A subprocess is out of the stub's reach, and should fail rather than download.
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")


class QueuedModel(ScriptedModel):
    """Answers each turn from what the test gave for it, and keeps the tasks that it was asked to do."""

    def __init__(self):
        super().__init__([])
        self.writings, self.questions = [], []

    def queue(self, decisions, generations):
        super().__init__([{"decisions": decisions, "generations": generations}])

    def for_turn(self, number):
        return self

    async def write(self, task, on_text=None):
        self.writings.append(task)
        return await super().write(task, on_text)

    async def understand(self, question):
        self.questions.append(question)
        return await super().understand(question)


class Chat:
    """A conversation under test. `reply`, `visited` and the like are those of its latest turn."""

    def __init__(self, graph, model=None, **options):
        self.model = model or QueuedModel()
        self.interpreter = Interpreter(graph, Models(graph, self.model), **options)

    def take(self, turn, decisions=(), generations=()):
        if isinstance(self.model, QueuedModel):
            self.model.queue(decisions, generations)
        outcome = asyncio.run(turn)
        self.state, self.events = outcome.state, outcome.events
        vars(self).update(vars(turn_of(outcome, self.interpreter)))
        return self

    def send(self, message, decisions=(), generations=()):
        return self.take(self.interpreter.send(self.state, message), decisions, generations)

    def call(self, name, *arguments, decisions=(), generations=(), **keywords):
        self.take(self.interpreter.call(name, arguments, keywords), decisions, generations)
        return self.state.frames[-1].output


@pytest.fixture
def problems():
    """A sheet's problems, as (severity, code, cell, message)."""
    Found = namedtuple("Found", "severity code cell message")
    return lambda flow, **tabs: [
        Found(each.severity, each.code, each.address and each.address.cell, each.message)
        for each in build_graph(book(flow, **tabs))[1]
    ]


@pytest.fixture
def agent():
    """A conversation that has not started. The sheet must have no error."""

    def build(flow, model=None, options=None, **tabs):
        graph, found = build_graph(book(flow, **tabs))
        assert not found.errors, [str(each) for each in found.errors]
        return Chat(graph, model, **(options or {}))

    return build


@pytest.fixture
def chat(agent):
    """A conversation after its opening turn."""

    def start(flow, decisions=(), generations=(), **tabs):
        talk = agent(flow, **tabs)
        return talk.take(talk.interpreter.start(), decisions, generations)

    return start


@pytest.fixture
def sheet_file(tmp_path):
    def write(flow, name="agent.xlsx", **tabs):
        write_tabs(grids(flow, **tabs), tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def script_file(tmp_path):
    """The `--model` value for a script with these turns."""

    def write(*turns):
        (tmp_path / "script.json").write_text(json.dumps({"turns": turns}), encoding="utf-8")
        return f"script:{tmp_path / 'script.json'}"

    return write


@pytest.fixture
def command():
    """Runs the command line in this process. With --json, `lines` is standard output parsed."""

    def run(*arguments, say=()):
        typed = "".join(f"{line}\n" for line in say)
        result = CliRunner().invoke(
            make_app(), [str(each) for each in arguments], input=typed, catch_exceptions=False
        )
        lines = [json.loads(line) for line in result.stdout.splitlines()] if "--json" in arguments else None
        return Ran(result.exit_code, result.stdout, result.stderr, lines)

    return run
