"""The agent as its sheet was last saved. While the sheet has errors, the last good version goes on."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError, ModelError, Problem, Problems
from autograms_sheet.runtime.loading import fingerprint
from autograms_sheet.server.failures import log
from autograms_sheet.store.receipts import digest

_SECONDS_BETWEEN_LOOKS = 0.3

Check = Callable[[], tuple[Graph | None, Problems]]


async def draw(graph: Graph) -> str:
    from autograms_sheet.draw import render_svg

    return await asyncio.to_thread(render_svg, graph)


class LiveSheet:
    """`check` reads the source again. `version` changes whenever the graph's picture would.

    `titles` are those that the agent has had since the server started. Conversations are filed by title.
    """

    def __init__(self, interpreter: Interpreter, problems: Problems, source: str, check: Check) -> None:
        self.interpreter = interpreter
        self.problems = problems
        self.version = self._stamp()
        self.titles = frozenset({self.title})
        self._source = Path(source)
        self._check = check
        self._seen = fingerprint(self._source, interpreter.graph)
        self._reloading = asyncio.Lock()
        self._picture: asyncio.Future[str] | None = None

    def _stamp(self) -> str:
        """Alike on all the servers that run the same sheet, between which a studio may be passed."""
        graph = self.interpreter.graph
        rows = [
            (node.id, node.row, dict(node.cells), [(b.target.written, b.condition) for b in node.branches])
            for node in graph.nodes.values()
        ]
        return digest(graph.title, graph.start, rows)

    @property
    def title(self) -> str:
        return self.interpreter.graph.title

    def _read(self) -> tuple[Interpreter | None, Problems]:
        graph, problems = self._check()
        if graph is None or problems.errors:
            return None, problems
        try:
            return self.interpreter.with_graph(graph), problems
        except AutogramsError as error:
            return None, Problems([Problem("error", "not-allowed", error.message, error.address), *problems])

    async def reload(self) -> None:
        async with self._reloading:
            interpreter, self.problems = await asyncio.to_thread(self._read)
            try:
                if interpreter:
                    await interpreter.prepare()
            except ModelError as error:
                interpreter = None
                self.problems = Problems([Problem("error", "missing-model", error.message), *self.problems])
            if interpreter:
                self.interpreter, self._picture = interpreter, None
                self.version = self._stamp()
                self.titles |= {self.title}
                log.info("Reloaded the sheet.")
            else:
                errors = "\n".join(map(str, self.problems.errors))
                log.warning("%s\nThe sheet as saved cannot run, so the last good version is in use.", errors)

    async def watch(self) -> NoReturn:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            current = await asyncio.to_thread(fingerprint, self._source, self.interpreter.graph)
            if current != self._seen:
                self._seen = current
                await self.reload()

    async def picture(self) -> str:
        if self._picture is None:
            self._picture = asyncio.ensure_future(draw(self.interpreter.graph))
        return await asyncio.shield(self._picture)
