import asyncio
import json
import time
from contextlib import ExitStack
from functools import partial

import httpx2
import pytest

from autograms_sheet.llm.protocol import Completion, Usage
from autograms_sheet.problems import ModelError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.server.access import Access
from autograms_sheet.server.app import create_app
from autograms_sheet.server.run import listen, server_for
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.util.blocking import in_background
from tests.postgres import postgres_url  # noqa: F401

TOKEN = "a-token-for-the-tests"


def until(holds):
    deadline = time.monotonic() + 30
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Parrot:
    """Says back the user's message in two pieces. Between them it stalls on "slow" and may fail on "break"."""

    name, context_tokens = "parrot", 8192

    def __init__(self):
        self.heard, self.is_stalling, self.is_broken = [], True, True

    async def complete(self, request, on_text=None):
        said = next(m.content for m in reversed(request.messages[:-1]) if "PLUM" not in m.content)
        self.heard.append(said)
        on_text = on_text or (lambda text: None)
        on_text("You said ")
        while said == "slow" and self.is_stalling:
            await asyncio.sleep(0.01)
        if said == "break" and self.is_broken:
            raise ModelError("The parrot at /private/path is unwell.")
        on_text(said)
        return Completion(f"You said {said}", Usage(requests=1, input_tokens=7, output_tokens=3))

    async def read_ahead(self, request):
        pass

    async def close(self):
        pass


class Served:
    """A real server on loopback. `visitor` sends no token, and `operator` does.

    `caller` starts and sends: a visitor on a public server, and the author on a private one.
    """

    def __init__(
        self,
        stack,
        source,
        store,
        public=False,
        token=TOKEN,
        rate=0,
        hosts=(),
        keep_days=None,
        model=None,
        adapters=(),
        notifier=None,
        results=None,
        **options,
    ):
        self.source, self.parrot = source, Parrot()
        graph, warnings = load_graph(source)
        opened = open_agent(graph, model or PromptedModel(self.parrot), store=store, **options)
        self.agent = stack.enter_context(opened)
        self.store, reloader = self.agent.store, Reloader(self.agent, str(source), warnings)
        listener = stack.enter_context(listen("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = server_for(
            create_app(
                reloader,
                Access(token, public, frozenset(hosts), rate),
                keep_days,
                adapters,
                notifier,
                results,
            )
        )
        serving = in_background(server.serve([listener]))
        stack.callback(serving.result, 30)
        stack.callback(setattr, server, "should_exit", True)
        stack.callback(setattr, self.parrot, "is_stalling", False)
        client = partial(httpx2.Client, base_url=self.url, trust_env=False, timeout=60, verify=False)
        self.visitor = stack.enter_context(client())
        self.operator = stack.enter_context(client(headers={"Authorization": f"Bearer {token}"}))
        self.caller = self.visitor if public else self.operator

    def start(self):
        return self.caller.post("/api/sessions").json()["session"]

    def send(self, session, message, key=None, **body):
        content = json.dumps({"message": message, **body})
        headers = {"Idempotency-Key": key} if key else {}
        return self.caller.post(f"/api/sessions/{session}/messages", content=content, headers=headers)

    def texts(self, session):
        return [each["content"] for each in self.caller.get(f"/api/sessions/{session}").json()["messages"]]


@pytest.fixture
def serve(sheet_file, tmp_path):
    """Takes a flow or a file. `tabs` are the sheet's other tabs; `public` lets others reach the server."""
    with ExitStack() as stack:

        def start(
            flow, *, store=tmp_path / "store.db", public=False, name="agent.xlsx", tabs=None, **options
        ):
            source = sheet_file(flow, name, **(tabs or {})) if isinstance(flow, str) else flow
            return Served(stack, source, store, public, **options)

        yield start
