"""The agent as its sheet was last saved. While the sheet has errors, the last good version goes on."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.model import Graph
from autograms_sheet.loading import fingerprint
from autograms_sheet.problems import AutogramsError, Problem, Problems
from autograms_sheet.server.failures import log

_SECONDS_BETWEEN_LOOKS = 0.3

Check = Callable[[], tuple[Graph | None, Problems]]


class LiveSheet:
    """`check` reads the source again. `version` goes up each time that the graph is replaced."""

    def __init__(self, interpreter: Interpreter, problems: Problems, source: str, check: Check) -> None:
        self.interpreter = interpreter
        self.problems = problems
        self.version = 1
        self._source = Path(source)
        self._check = check
        self._seen = fingerprint(self._source, interpreter.graph)
        self._reloading = asyncio.Lock()
        self._picture: asyncio.Future[str] | None = None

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
            if interpreter:
                self.interpreter, self._picture = interpreter, None
                self.version += 1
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
        from autograms_sheet.draw import render_svg

        if self._picture is None:
            self._picture = asyncio.ensure_future(asyncio.to_thread(render_svg, self.interpreter.graph))
        return await asyncio.shield(self._picture)
