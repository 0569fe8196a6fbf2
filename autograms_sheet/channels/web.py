"""Takes turns: holds the conversation, runs the agent, and saves the turn before anyone is told of it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from sqlalchemy import Connection

from autograms_sheet.api.agent import turn_of
from autograms_sheet.engine.events import OnEvent
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import State
from autograms_sheet.graph.model import BranchKind
from autograms_sheet.problems import RunError, fold
from autograms_sheet.server.failures import Refusal, has_ended, no_such_session
from autograms_sheet.server.live_sheet import LiveSheet
from autograms_sheet.store.activity import activity_of
from autograms_sheet.store.async_store import SharedStore
from autograms_sheet.store.receipts import Receipt
from autograms_sheet.store.sessions import Stored, Via, read_session

T = TypeVar("T")
Json = dict[str, Any]
Act = Callable[[Interpreter, State], Awaitable[Outcome]]


def new_session_name() -> str:
    return secrets.token_hex(16)


def first_state(receipt: Receipt | None) -> State:
    """A repeat of a failed opening turn gets the same id, by which finished tool calls are recognised."""
    return State(id=receipt.key) if receipt else State()


def buttons_for(interpreter: Interpreter, state: State) -> list[str]:
    if state.waiting_at is None or state.with_person:
        return []
    if state.doubt:
        return list(state.doubt.labels)
    if state.pause:
        return ["Yes", "No"]
    with suppress(RunError):
        node = interpreter.graph_of(state).nodes.get(state.waiting_at)
        skip = ["Skip"] if node and node.is_optional else []
        if node and node.type:
            return [*interpreter.begin_turn(state).reader(node).buttons, *skip]
        if node and {fold(b.condition) for b in node.branches if b.kind is BranchKind.WORDS} == {"yes", "no"}:
            return ["Yes", "No", *skip]
        return skip
    return []


def _result(interpreter: Interpreter, outcome: Outcome) -> Json:
    return turn_of(outcome).to_dict() | {"buttons": buttons_for(interpreter, outcome.state)}


def _require_person(state: State) -> State:
    if not state.with_person:
        raise Refusal(409, "with_agent", "This conversation is not with a person now.")
    return state


class Desk:
    def __init__(self, sheet: LiveSheet, store: SharedStore) -> None:
        self.sheet = sheet
        self.store = store
        self._under_way: set[asyncio.Task[Any]] = set()
        self._reading_ahead: asyncio.Task[None] | None = None

    def find(self, connection: Connection, name: str, is_operator: bool = True) -> Stored:
        """A visitor must not bring a conversation here from another agent, with the variables that it set."""
        stored = read_session(connection, name)
        if stored and (is_operator or (stored.via != "terminal" and stored.agent in self.sheet.titles)):
            return stored
        raise no_such_session()

    def detached(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A turn is finished and saved even if its caller goes away."""
        task = asyncio.create_task(work)
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def finish(self, seconds: float) -> None:
        if self._reading_ahead:
            self._reading_ahead.cancel()
        if self._under_way:
            _, late = await asyncio.wait(self._under_way, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    def _read_ahead(self, state: State) -> None:
        """While one person chats alone, the model can get ready as they type."""
        if len(self._under_way) <= 1 and not state.with_person:
            if self._reading_ahead:
                self._reading_ahead.cancel()
            self._reading_ahead = asyncio.create_task(self.sheet.interpreter.read_ahead(state))
            self._reading_ahead.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def start(self, via: Via, receipt: Receipt | None, on_event: OnEvent | None) -> Json:
        async with AsyncExitStack() as stack:
            if receipt:
                held = await stack.enter_async_context(self.store.holding(receipt.key, receipt.result))
                if held.found:
                    return held.found
            interpreter, name = self.sheet.interpreter, new_session_name()
            outcome = await interpreter.start(first_state(receipt), on_event)
            result = {"session": name, **_result(interpreter, outcome)}

            def also(connection: Connection, stored: Stored) -> None:
                if receipt:
                    receipt.keep(connection, stored.id, result)
                    held.release(connection)

            graph = interpreter.graph
            activity = activity_of(graph, outcome.events)
            create = partial(self.store.sessions.create, name, graph.title, outcome.state, activity)
            await self.store.save(partial(create, via=via, also=also))
        if on_event:
            self._read_ahead(outcome.state)
        return result

    async def _move(
        self,
        name: str,
        act: Act,
        receipt: Receipt | None,
        *,
        is_operator: bool = True,
        by_person: bool = False,
    ) -> Json:
        def read(connection: Connection) -> tuple[Stored, Json | None]:
            stored = self.find(connection, name, is_operator)
            return stored, receipt.result(connection) if receipt else None

        async with self.store.holding(name, read) as held:
            before, earlier_result = held.found
            if earlier_result:
                return earlier_result
            interpreter = self.sheet.interpreter
            outcome = await act(interpreter, before.state)
            result = _result(interpreter, outcome)

            def also(connection: Connection, stored: Stored) -> None:
                if receipt:
                    receipt.keep(connection, stored.id, result)
                held.release(connection)

            activity = activity_of(interpreter.graph, outcome.events, by_person=by_person)
            await self.store.save(
                partial(self.store.sessions.save, before, outcome.state, activity, also=also)
            )
        return result

    async def send(
        self, name: str, message: str, receipt: Receipt | None, on_event: OnEvent | None, is_operator: bool
    ) -> Json:
        async def act(interpreter: Interpreter, state: State) -> Outcome:
            if state.done:
                raise has_ended()
            outcome = await interpreter.send(state, message, on_event)
            if on_event:
                self._read_ahead(outcome.state)
            return outcome

        return await self._move(name, act, receipt, is_operator=is_operator)

    async def person_says(self, name: str, text: str, receipt: Receipt | None) -> Json:
        return await self._move(
            name,
            lambda agent, state: agent.person_says(_require_person(state), text),
            receipt,
            by_person=True,
        )

    async def give_back(self, name: str, receipt: Receipt | None) -> Json:
        return await self._move(name, lambda agent, state: agent.give_back(_require_person(state)), receipt)

    async def delete(self, name: str) -> None:
        async with self.store.holding(name, lambda _: None):
            if not await self.store.write(partial(self.store.sessions.delete, name)):
                raise no_such_session()


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]
