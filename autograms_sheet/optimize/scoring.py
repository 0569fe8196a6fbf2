"""Runs cases on the sheet as it would be with some changes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, cast

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.model import Graph
from autograms_sheet.optimize.case_tools import CaseTools, MadeCalls
from autograms_sheet.optimize.cases import Attempt, Case
from autograms_sheet.optimize.meter import Meter
from autograms_sheet.optimize.parts import Changes, Editor, Part
from autograms_sheet.optimize.watching import Decision, WatchedModels
from autograms_sheet.tasks.choose import Models
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.progress import Advance

_AT_ONCE = 4

_Key = frozenset[tuple[Part, str]]


@dataclass(frozen=True, eq=False)
class Trial:
    case: Case
    attempt: Attempt
    decisions: list[Decision]


class Scorer:
    """A case is run once for each set of changes."""

    def __init__(self, interpreter: Interpreter, meter: Meter) -> None:
        self.editor, self.meter = Editor(interpreter.graph), meter
        self._interpreter = interpreter
        self.is_scripted = interpreter.models.main.language_model is None
        self._trials: dict[tuple[_Key, Case], Trial] = {}
        self._tool_calls: dict[Case, MadeCalls] = {}
        self._graph_for = lru_cache(maxsize=64)(
            lambda key: self.editor.graph_with(dict(sorted(key, key=str)))
        )

    @property
    def runs(self) -> int:
        return len(self._trials)

    def graph_with(self, changes: Changes) -> Graph | None:
        return self._graph_for(frozenset(changes.items()))

    async def _run(
        self, changes: Changes, case: Case, imposed: Decision | None = None, may_act: bool = True
    ) -> Trial:
        self.meter.check_time()
        graph, models = self.graph_with(changes), WatchedModels(self._interpreter.models, imposed)
        assert graph
        tools: Any = CaseTools(self._interpreter.tools, self._tool_calls.setdefault(case, {}), may_act)
        attempt = await case.run(
            replace(self._interpreter, graph=graph, models=cast(Models, models), tools=tools)
        )
        return Trial(
            case, attempt, [each for turn in attempt.turns for each in models.decisions(turn.outcome)]
        )

    def overruled(self, changes: Changes, case: Case, imposed: Decision, *, may_act: bool) -> Attempt:
        return wait_for(self._run(changes, case, imposed, may_act)).attempt

    def trials(self, changes: Changes, cases: Sequence[Case], advance: Advance | None = None) -> list[Trial]:
        """The changes must give a graph."""
        key = frozenset(changes.items())
        waiting = iter([case for case in dict.fromkeys(cases) if (key, case) not in self._trials])
        failures: list[Exception] = []

        async def work() -> None:
            # After a failure, requests under way are let finish: they are paid for, and the cache keeps them.
            while not failures and (case := next(waiting, None)):
                try:
                    self._trials[key, case] = await self._run(changes, case)
                except Exception as error:
                    failures.append(error)
                if advance:
                    advance(1)

        async def work_together() -> None:
            await asyncio.gather(*(work() for _ in range(_AT_ONCE)))

        wait_for(work_together())
        if failures:
            raise failures[0]
        return [self._trials[key, case] for case in cases]
