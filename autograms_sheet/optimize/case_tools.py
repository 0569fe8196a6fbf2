"""Keeps a search, which runs each case many times, from acting on the world as many times."""

import asyncio
from collections import Counter
from typing import Any

from autograms_sheet.graph.tools import Tool
from autograms_sheet.language.data import call_text, copy_data
from autograms_sheet.optimize.wrapper import Wrapper
from autograms_sheet.simulation.sample_values import SOME_TEXT
from autograms_sheet.tools.toolbox import Toolbox

# By the call, and how many times one run has made it.
MadeCalls = dict[tuple[str, int], asyncio.Future[Any]]


class CaseTools(Wrapper):
    """Stands in for a Toolbox during one run of one case.

    An outside call that may change something is made once, and later runs get the same result or failure.
    If not `may_act`, no new one is made.
    """

    def __init__(self, tools: Toolbox, made: MadeCalls, may_act: bool) -> None:
        super().__init__(tools)
        self._made, self._may_act = made, may_act
        self._times: Counter[str] = Counter()

    def afresh(self) -> "CaseTools":
        return CaseTools(self.inner.afresh(), self._made, self._may_act)

    async def call(self, tool: Tool, arguments: dict[str, Any], *others: Any, **options: Any) -> Any:
        if tool.only_reads or not tool.needs_permission:
            return await self.inner.call(tool, arguments, *others, **options)
        self._times[text := call_text(f"{tool.namespace}/{tool.name}", arguments)] += 1
        if (key := (text, self._times[text])) not in self._made:
            if not self._may_act:
                return SOME_TEXT
            self._made[key] = asyncio.ensure_future(self.inner.call(tool, arguments, *others, **options))
        # If this run is cancelled, the next still needs the result.
        return copy_data(await asyncio.shield(self._made[key]))
