"""Runs cases on the sheet as it would be with some changes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, cast

from autograms_sheet.engine.events import Decided, Entered, ModelUsed
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.routing import branches_of_kind
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.optimize.cases import Attempt, Case
from autograms_sheet.optimize.meter import Meter
from autograms_sheet.optimize.parts import Changes, Editor, Part
from autograms_sheet.optimize.watching import Asked, Overruling, WatchedModels
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.protocol import Question, Understanding
from autograms_sheet.understanding.encoding import TALK
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.progress import Advance

_AT_ONCE = 4

_Key = frozenset[tuple[Part, str]]


class Decision(NamedTuple):
    """`choice` indexes the question's options, and None is "none of these".

    `was_followed` is False if the agent did something else, such as ask the user what they meant.
    """

    node: Node
    question: Question
    choice: int | None
    was_followed: bool
    understanding: Understanding


def _decision(node: Node, asked: Asked, outcome: Outcome) -> Decision:
    question, choice = asked.question, asked.understanding.choice
    if choice is None:
        was_followed = outcome.state.doubt is None and asked.understanding.act not in TALK
    elif (option := question.options[choice]).is_interjection:
        was_followed = any(isinstance(e, Entered) and e.node.id == option.row for e in outcome.events)
    else:
        branch = branches_of_kind(node, BranchKind.WORDS)[choice]
        decided = (event for event in outcome.events if isinstance(event, Decided))
        was_followed = any(event.node.id == node.id and event.branch == branch for event in decided)
    return Decision(node, question, choice, was_followed, asked.understanding)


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
        self._trials: dict[tuple[_Key, Case], Trial] = {}
        self._graph_for = lru_cache(maxsize=64)(
            lambda key: self.editor.graph_with(dict(sorted(key, key=str)))
        )

    def graph_with(self, changes: Changes) -> Graph | None:
        return self._graph_for(frozenset(changes.items()))

    async def _run(self, changes: Changes, case: Case, overruling: Overruling | None = None) -> Trial:
        self.meter.check_time()
        graph, models = self.graph_with(changes), WatchedModels(self._interpreter.models, overruling)
        assert graph
        attempt = await case.run(replace(self._interpreter, graph=graph, models=cast(Models, models)))
        decisions = [
            _decision(event.node, asked, turn.outcome)
            for turn in attempt.turns
            for event in turn.outcome.events
            if isinstance(event, ModelUsed) and (asked := models.asked.get(id(event.usage)))
            if asked.question.options and asked.question.exchange
        ]
        return Trial(case, attempt, decisions)

    def overruled(self, changes: Changes, case: Case, overruling: Overruling) -> Trial:
        return wait_for(self._run(changes, case, overruling))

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
