"""A conversation with a version that is not live. It is kept nowhere, and changes nothing."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.recording import CALL, Kind, Recorder
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.open_agent import LiveAgent

T = TypeVar("T")

NOT_CALLED = "not called, since this is only a trial"


class _HoldingBack(Recorder):
    """A tool that would act in the world gives nothing instead."""

    async def answer(self, kind: Kind, node: Node, asked: Any, work: Callable[[], Awaitable[T]]) -> T:
        if kind is not CALL or asked[0].only_reads:
            return await super().answer(kind, node, asked, work)
        assert self.turn
        self.turn.emit(Noted(node, f'"{asked[0].name}" was {NOT_CALLED}'))
        return cast(T, None)


class Trial:
    """It has its own copy of the tables, with the rows that had been written when it began."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self._conversation = Conversation(LiveAgent(interpreter), via="studio")

    @classmethod
    async def of(cls, live: Interpreter, graph: Graph) -> "Trial":
        await live.tools.rows.refresh()
        interpreter = replace(live, graph=graph, models=live.models.beside(graph), tools=live.tools.apart())
        await interpreter.prepare()
        return cls(interpreter)

    async def take(self, message: str | None) -> Outcome:
        """With no message, the agent goes on by itself: it begins, skips a wait or ends a handoff."""
        conversation = self._conversation
        with _HoldingBack().running():
            if conversation.state is None:
                return await conversation.start()
            if message is not None:
                return await conversation.send(message)
            return await (
                conversation.give_back() if conversation.state.with_person else conversation.pass_time("")
            )
