"""Puts a graph together with its models, tools and store."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.python.host import admit_many
from autograms_sheet.problems import Problem
from autograms_sheet.tasks.choose import Models, Wrap
from autograms_sheet.tasks.protocol import Model
from autograms_sheet.tools.toolbox import Ask, Toolbox
from autograms_sheet.util.blocking import wait_for

if TYPE_CHECKING:
    from autograms_sheet.store.async_store import AsyncStore
    from autograms_sheet.store.saved_sheets import Version


class LiveAgent:
    """`interpreter` is replaced when the sheet is reloaded. The store files all of the agent's under `id`.

    On a server, `version` says which save of the sheet is running.
    """

    def __init__(self, interpreter: Interpreter, store: "AsyncStore | None" = None, id: str = "") -> None:
        self.interpreter = interpreter
        self.store = store
        self.id = id or interpreter.graph.title
        self.version: Version | None = None
        self.opened = time.time_ns()
        self._prepared: set[str | None] = set()

    @property
    def graph(self) -> Graph:
        return self.interpreter.graph

    @property
    def problems(self) -> list[Problem]:
        """What the author must settle about written rows, which only a prepared agent can tell."""
        return self.interpreter.tools.rows.problems(self.graph)

    async def prepare(self, call: str | None = None) -> None:
        """Fetches the models that conversations, or just this call, can need."""
        if call not in self._prepared:
            await self.interpreter.prepare(call)
            self._prepared.add(call)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(lambda: wait_for(self.interpreter.models.close()))
            if self.store:
                stack.callback(self.store.close)
            wait_for(self.interpreter.tools.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()


def open_agent(
    graph: Graph,
    model: str | Model | None = None,
    base_url: str | None = None,
    *,
    api_key: str | None = None,
    wrap: Wrap | None = None,
    store: str | Path | None = None,
    allow_self_modify: bool = False,
    allow_tools: bool | Ask = False,
    secrets: Mapping[str, str] | None = None,
    tools: Toolbox | None = None,
    serves_many: bool = False,
) -> LiveAgent:
    """Downloads nothing: that is for `prepare`. `tools` takes the place of the real ones.

    `serves_many` says that the conversations are several people's. An agent that would mix them is refused.
    """
    if serves_many:
        admit_many(graph.host)
    models = Models(graph, model, base_url, wrap, api_key=api_key)
    if not store:
        tools = tools or Toolbox(allow=allow_tools, secrets=secrets)
        return LiveAgent(Interpreter(graph, models, allow_self_modify, tools))

    from autograms_sheet.runtime.identity import identify
    from autograms_sheet.store.async_store import AsyncStore
    from autograms_sheet.store.journal import StoredJournal
    from autograms_sheet.store.rows import StoredRowLog
    from autograms_sheet.store.uploads import StoredFiles

    with ExitStack() as on_failure:
        opened = AsyncStore(store)
        on_failure.callback(opened.close)
        agent_id = identify(graph, opened.database)
        journal, row_log = StoredJournal(opened.database, agent_id), StoredRowLog(opened.database, agent_id)
        tools = tools or Toolbox(allow=allow_tools, secrets=secrets, journal=journal, row_log=row_log)
        agent = LiveAgent(
            Interpreter(graph, models, allow_self_modify, tools, StoredFiles(opened)), opened, agent_id
        )
        opened.sessions.versions.keep(agent.id, graph)
        on_failure.pop_all()
    return agent
