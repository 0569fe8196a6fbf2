"""Keeps an agent on its sheet as last saved. While the sheet has errors, the last good version goes on."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakSet

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.python.host import admit_many, serves_many
from autograms_sheet.problems import AutogramsError, ModelError, Problem, Problems, SheetError, StoreError
from autograms_sheet.runtime.loading import check_source, fingerprint, load_graph
from autograms_sheet.runtime.open_agent import LiveAgent

RELOADED = "Reloaded the sheet."
NOT_RELOADED = "The sheet as saved cannot run, so the last good version is still in use."


def _can_be_read(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            opened.read(1)
    except OSError:
        return False
    return True


class Reloader:
    """Reading blocks, and may ask for permission at the keyboard, so it is apart from switching: the caller
    picks its thread.

    `graph` is the sheet as last saved without errors, and `read_at` when it was read.
    """

    def __init__(
        self,
        agent: LiveAgent,
        source: str,
        problems: Problems,
        encoding: str | None = None,
        root: str | None = None,
    ) -> None:
        self.agent, self.source, self._problems = agent, source, problems
        self.encoding, self._root = encoding, root
        self.graph, self.read_at = agent.graph, agent.opened / 1e9
        self._began = self.read_at
        self._was_locked_out = False
        self._fetched_for: WeakSet[Graph] = WeakSet()
        self._seen = fingerprint(Path(source), agent.graph)
        # The sheet may have been saved again while its models were being fetched.
        if any(agent.opened < saved <= time.time_ns() for _, saved, _ in self._seen):
            self._seen = []

    @property
    def problems(self) -> Problems:
        """Those of the sheet as it was last read, and of the rows written to it."""
        return Problems([*self.agent.problems, *self._problems])

    def has_changed(self) -> bool:
        """Since this was last asked."""
        seen, self._seen = self._seen, fingerprint(Path(self.source), self.graph)
        # Excel and OneDrive lock a file while they save it, and letting go changes neither its time nor size.
        if self._was_locked_out and not self._is_locked_out():
            self._was_locked_out = False
            return True
        return seen != self._seen

    def _is_locked_out(self) -> bool:
        return not all(_can_be_read(file) for file, _, _ in self._seen)

    def _fail(self, code: str, error: AutogramsError) -> None:
        self._problems = Problems([Problem("error", code, error.message, error.address), *self._problems])

    def as_saved(self) -> Graph:
        """The sheet as it is at its source, which may not be the one in use. Raises if it has errors."""
        return load_graph(self.source, encoding=self.encoding, root=self._root)[0]

    def load(self) -> Graph | None:
        """None if it has errors, or tools that are not allowed."""
        self._began = time.time()
        graph, self._problems = check_source(self.source, encoding=self.encoding, root=self._root)
        if errors := self._problems.errors:
            self._was_locked_out = any(each.code == "file-locked" for each in errors) or self._is_locked_out()
        try:
            if graph and serves_many(self.agent.graph.host):
                admit_many(graph.host)
        except SheetError as error:
            self._problems = Problems([*error.problems, *self._problems.errors])
        if graph is None or self._problems.errors:
            return None
        try:
            self.agent.interpreter.tools.admit(graph)
        except AutogramsError as error:
            self._fail("not-allowed", error)
            return None
        return graph

    def read(self) -> Interpreter | None:
        return self.agent.interpreter.with_graph(graph) if (graph := self.load()) else None

    async def fetch_models(self, graph: Graph) -> None:
        if graph not in self._fetched_for:
            await replace(self.agent.interpreter, graph=graph).fetch_models()
            self._fetched_for.add(graph)

    async def check(self, graph: Graph | None) -> bool:
        """Takes what `load` gave as the file's `graph`, once the models that it needs are here."""
        if graph is None:
            return False
        try:
            await self.fetch_models(graph)
        except ModelError as error:
            self._fail("missing-model", error)
            return False
        before, self.graph, self.read_at = self.graph, graph, self._began
        if graph.imported_files != before.imported_files:
            self.has_changed()
        return True

    async def run(self, edited: Interpreter) -> None:
        await self.fetch_models(edited.graph)
        await edited.take_up()
        if store := self.agent.store:
            # Should this fail, the next turn to be saved keeps the version.
            with suppress(StoreError):
                await store.write(partial(store.sessions.versions.keep, self.agent.id, edited.graph))
        self.agent.interpreter = edited

    async def switch_to(self, edited: Interpreter | None) -> bool:
        """Takes what `read` gave. False if it cannot run."""
        if edited is None or not await self.check(edited.graph):
            return False
        if store := self.agent.store:
            from autograms_sheet.runtime.identity import note_edit

            await asyncio.to_thread(note_edit, edited.graph, store.database, self.agent.id)
        await self.run(edited)
        return True
