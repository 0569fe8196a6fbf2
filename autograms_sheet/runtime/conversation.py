"""A conversation that moves on a turn at a time. Every way of talking to an agent goes through it."""

import asyncio
import secrets
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

from autograms_sheet.engine.events import Event, OnEvent
from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.engine.state import Link, State
from autograms_sheet.graph.versions import version_of
from autograms_sheet.problems import Conflict, StoreError
from autograms_sheet.runtime.exchange import Exchange
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.tools.attempt import Attempt, what_was_done
from autograms_sheet.tools.failures import already_done

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from autograms_sheet.store.sessions import Also, Stored, Via
    from autograms_sheet.store.turn_records import Cause

T = TypeVar("T")


def new_name() -> str:
    """Whoever has a conversation's name can read it, so it must be hard to guess."""
    return secrets.token_hex(16)


class Conversation:
    """`state` is None until the opening turn. A turn that fails, or cannot be saved, changes nothing.

    Each turn is saved before it is returned. With `save=False` it waits for `save()`, so that a channel can
    keep several turns, and records of its own, in one transaction.
    """

    def __init__(
        self,
        agent: LiveAgent,
        name: str | None = None,
        via: "Via" = "terminal",
        *,
        state: State | None = None,
        first_id: str | None = None,
        remembered: int = 0,
        link: Link | None = None,
    ) -> None:
        """Tool calls are journalled by `first_id`, so an opening turn that is tried again must keep it.

        `remembered` is how many of the latest `exchanges` are kept, for undoing them.
        """
        self.agent, self.name, self.via = agent, name or new_name(), via
        self.state = self._saved_state = state
        self.stored: Stored | None = None
        self.exchanges: deque[Exchange] = deque(maxlen=remembered)
        self._first_state = State(first_id, link=link) if first_id else State(link=link)
        self._unsaved: list[Exchange] = []
        self._by_person = False
        self._release: list[Also] = []
        # The outside calls that stand, in words, after a turn has failed or been taken back.
        self.already_done = ""

    def go_on_from(self, stored: "Stored | None") -> Self:
        """From a point in another conversation, this one becomes a copy."""
        self.stored = stored
        self.state = self._saved_state = stored and stored.state
        if stored and stored.name != self.name:
            self.state = replace(stored.state, id=self._first_state.id)
        self.exchanges.clear()
        return self

    async def read(self) -> Self:
        """Goes on from where the store has it, if it has."""
        if store := self.agent.store:
            from autograms_sheet.store.sessions import read_session

            # A program can ask for all the messages. Elsewhere only those that a prompt can use are needed.
            read = partial(read_session, name=self.name, whole_history=self.via == "python")
            stored = await store.read(read)
            if stored and stored.agent != self.agent.id:
                raise StoreError(
                    f'In this store, the conversation "{self.name}" is with another agent, "{stored.agent}". '
                    "Use another name for it, or another store."
                )
            self.go_on_from(stored)
        return self

    @asynccontextmanager
    async def holding(
        self, read: "Callable[[Connection], T]", *, subject: str | None = None, wait: bool = True
    ) -> AsyncIterator[T]:
        """Keeps out every other caller, on any server, until the next save, and gives what `read` finds then.

        A conversation that has no name that callers know yet is held by another `subject`.
        """
        assert self.agent.store
        async with self.agent.store.holding(subject or self.name, read, wait=wait, only_reads=True) as held:
            self._release.append(lambda connection, _: held.release(connection))
            try:
                yield held.found
            finally:
                self._release.pop()

    async def _write(
        self,
        state: State,
        events: Sequence[Event],
        attempts: Sequence[Attempt],
        extras: "Sequence[Also]" = (),
    ) -> None:
        try:
            if self.agent.store:
                from autograms_sheet.runtime.save_turn import save_turn

                def keep(connection: "Connection", _: "Stored") -> None:
                    for attempt in attempts:
                        attempt.keep(connection)

                extras = [keep, *extras, *self._release]
                self.stored = await save_turn(
                    self.agent, self.name, self.via, self.stored, state, events, extras, self._by_person
                )
            for attempt in attempts:
                if self.agent.store:
                    attempt.release()
                else:
                    await attempt.commit()
            self._saved_state = state
        except BaseException as error:
            await self._drop(attempts, error)
            if isinstance(error, Conflict):
                await self.read()
            raise
        finally:
            self._forget_unsaved()

    def _forget_unsaved(self) -> None:
        self.state, self._unsaved, self._by_person = self._saved_state, [], False

    def _attempts(self) -> list[Attempt]:
        return [each.outcome.tools for each in self._unsaved if each.outcome.tools]

    async def _drop(self, attempts: Sequence[Attempt], error: BaseException | None = None) -> None:
        for attempt in attempts:
            await attempt.drop(error)
        self.already_done = already_done(error) if error else ""

    def _drop_if_unsaved(self, task: "asyncio.Task[object]") -> None:
        """A channel that fails between a turn and its save must leave no row held."""
        if (task.cancelled() or task.exception()) and (attempts := self._attempts()):
            self._forget_unsaved()
            self._dropping = asyncio.create_task(self._drop(attempts))

    async def save(self, *extras: "Also") -> None:
        """Saves the turns taken since the last save. `extras` write in the same transaction."""
        assert self.state
        taken = self._unsaved
        events = [event for each in taken for event in each.outcome.events]
        if self.agent.store:
            from autograms_sheet.runtime.records import keep_records

            extras = (partial(keep_records, self.agent, self.stored, taken), *extras)
        await self._write(self.state, events, self._attempts(), extras)
        self.exchanges.extend(taken)

    async def current_state(self) -> State:
        """With the version of the flow that it was last at."""
        state, store, latest = self.state, self.agent.store, version_of(self.agent.graph)
        assert state
        if state.version == latest.digest:
            state.flow = latest
        elif store:
            read = partial(store.sessions.versions.read, agent=self.agent.id, digest=state.version)
            # One that came from saved JSON has no part in the store's outline of format 1.
            if (state.version or self.stored) and (flow := await store.read(read)):
                return replace(state, flow=flow)
        return state

    async def _fail(self, error: BaseException, message: str) -> None:
        await self._drop(self._attempts(), error)
        self._forget_unsaved()
        if self.agent.store and isinstance(error, Exception) and not isinstance(error, StoreError):
            from autograms_sheet.runtime.save_turn import save_failure

            await save_failure(self.agent, self.name, self.via, self.stored, message, error)

    async def _take(
        self, turn: Awaitable[Outcome], message: str | None, save: bool, cause: "Cause", skipped: str = ""
    ) -> Outcome:
        version = self.agent.version
        try:
            if self.agent.store:
                from autograms_sheet.runtime.records import with_record

                before = self._starting_state() if cause == "start" else self.state
                assert before
                outcome, record = await with_record(turn, cause, before, skipped)
            else:
                outcome, record = await turn, b""
        except BaseException as error:
            await self._fail(error, message or "")
            raise
        self._unsaved.append(Exchange(self.state, message, outcome, record, version.number if version else 0))
        self.state = outcome.state
        if save:
            await self.save()
        elif outcome.tools and (task := asyncio.current_task()):
            task.add_done_callback(self._drop_if_unsaved)
        return outcome

    def _starting_state(self) -> State:
        state = self.state or self._first_state
        return replace(state, link=self._first_state.link or state.link)

    async def start(
        self, on_event: OnEvent | None = None, message: str = "", *, save: bool = True
    ) -> Outcome:
        """The opening turn or, later on, a restart that keeps the history."""
        turn = self.agent.interpreter.start(self._starting_state(), on_event, message, commit=False)
        return await self._take(turn, None, save, "start")

    async def send(self, message: str, on_event: OnEvent | None = None, *, save: bool = True) -> Outcome:
        turn = self.agent.interpreter.send(await self.current_state(), message, on_event, commit=False)
        return await self._take(turn, message, save, "send")

    async def fire(self, on_event: OnEvent | None = None, *, save: bool = True) -> Outcome:
        """The turn that is taken when `state.timer` is due."""
        turn = self.agent.interpreter.fire(await self.current_state(), on_event, commit=False)
        return await self._take(turn, "", save, "fire")

    async def pass_time(
        self, how_long: str, on_event: OnEvent | None = None, *, save: bool = True
    ) -> Outcome:
        """Moves this conversation's clock: by a length of time or, if that is blank, to its timer."""
        state = await self.current_state()
        turn = self.agent.interpreter.pass_time(state, how_long, on_event, commit=False)
        return await self._take(turn, f"(wait {how_long})" if how_long else "(wait)", save, "skip", how_long)

    async def give_back(self, on_event: OnEvent | None = None, *, save: bool = True) -> Outcome:
        """Ends a handoff."""
        return await self._take(
            self.agent.interpreter.give_back(await self.current_state(), on_event, commit=False),
            "",
            save,
            "back",
        )

    async def person_says(self, text: str, *, save: bool = True) -> Outcome:
        state = await self.current_state()
        outcome = self.agent.interpreter.person_says(state, text)
        self._by_person = True
        return await self._take(outcome, "", save, "person")

    async def undo(self) -> bool:
        """Takes back the latest turn and its writes to tables. False if there is only the opening one."""
        if not self.exchanges or (before := self.exchanges[-1].before) is None:
            return False
        tools = (outcome := self.exchanges[-1].outcome).tools
        await self._write(before, outcome.events, [await tools.undoing()] if tools else [])
        self.exchanges.pop()
        self.already_done = what_was_done(tools.outside_calls) if tools else ""
        return True
