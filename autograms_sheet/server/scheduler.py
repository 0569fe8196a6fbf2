"""Fires the timers that are due, each as a turn of its conversation."""

import asyncio
import time
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from functools import partial
from typing import NoReturn

from sqlalchemy import Connection

from autograms_sheet.channels.connection import ChannelConnection
from autograms_sheet.channels.refusal import Refusal, log, no_such_session
from autograms_sheet.problems import AutogramsError, Conflict, StoreError
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.under_way import TurnsUnderWay
from autograms_sheet.store import timers, updates
from autograms_sheet.store.async_store import Busy
from autograms_sheet.store.contacts import contact_of
from autograms_sheet.store.database import Unavailable
from autograms_sheet.store.sessions import MESSAGING, Stored, read_session
from autograms_sheet.store.timers import Claimed

# The pauses after a firing has failed. Then it is left to the author.
BACKOFF_SECONDS: tuple[float, ...] = (5, 30, 120, 600, 1800)
SECONDS_BETWEEN_LOOKS = 0.5
# For a channel to hand over what came while no server was listening, if it cannot tell when it has.
SECONDS_TO_CATCH_UP = 5
# After a sleep or a lost database that lasted this long, a channel gets as long again to reconnect.
_SECONDS_OF_A_BREAK = 60
_AT_ONCE = 16
# The terminal and Python programs fire their own, and a try in the studio goes on only while it is watched.
_ALWAYS_SERVED = ("web", "invite", "openai")


def _has_caught_up(channel: ChannelConnection) -> bool:
    if channel.hearing_since is None:
        return False
    if (is_up_to_date := channel.adapter.is_up_to_date) is not None:
        return is_up_to_date
    return channel.hearing_since + SECONDS_TO_CATCH_UP <= time.monotonic()


class Scheduler:
    def __init__(
        self, agent: LiveAgent, turns: TurnsUnderWay, channels: Mapping[str, ChannelConnection]
    ) -> None:
        assert agent.store
        self._agent, self._store, self._turns, self._channels = agent, agent.store, turns, channels
        self._firing: set[asyncio.Task[None]] = set()
        # By the wall clock, which goes on while a laptop sleeps.
        self._looked, self._woke = time.time(), 0.0

    def _notice_break(self) -> None:
        before, self._looked = self._looked, time.time()
        if self._looked > before + _SECONDS_OF_A_BREAK:
            self._woke = self._looked

    def _served(self) -> list[str]:
        """Only a server that hears a channel can tell that there has been no reply on it."""
        heard = [name for name, each in self._channels.items() if _has_caught_up(each)]
        is_reconnecting = 0 <= time.time() - self._woke < _SECONDS_OF_A_BREAK
        return [*_ALWAYS_SERVED, *([] if is_reconnecting else heard)]

    async def run(self) -> NoReturn:
        while True:
            try:
                has_begun = await self._begin_due()
            except StoreError as error:
                log.error("%s", error)
                await asyncio.sleep(10 * SECONDS_BETWEEN_LOOKS)
                continue
            if not has_begun:
                await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            await self._wait_for_room()

    async def _wait_for_room(self) -> None:
        """Claiming several at once is cheaper, but is not worth waiting long for."""
        deadline = time.monotonic() + SECONDS_BETWEEN_LOOKS
        while len(self._firing) >= (_AT_ONCE // 2 if time.monotonic() < deadline else _AT_ONCE):
            await asyncio.wait(self._firing, timeout=SECONDS_BETWEEN_LOOKS, return_when="FIRST_COMPLETED")
            self._notice_break()

    async def _begin_due(self) -> bool:
        is_due = await self._store.read(partial(timers.any_due, agent=self._agent.id, vias=self._served()))
        self._notice_break()
        if not is_due:
            return False
        claim = partial(
            timers.claim, agent=self._agent.id, vias=self._served(), limit=_AT_ONCE - len(self._firing)
        )
        for claimed in (found := await self._store.change(claim)):
            self._firing.add(task := self._turns.begin(self._fire_or_note(claimed)))
            task.add_done_callback(self._firing.discard)
        return bool(found)

    async def _fire_or_note(self, claimed: Claimed) -> None:
        try:
            if await self._fire(claimed):
                return
            note = partial(timers.postpone, claimed=claimed, seconds=2 * SECONDS_BETWEEN_LOOKS)
        except (Unavailable, Conflict):
            # The claim lapses, and it is tried again.
            return
        except Exception as error:
            if isinstance(error, AutogramsError):
                log.error("A timer failed. %s", reason := str(error))
            else:
                log.error("A timer failed.", exc_info=error)
                reason = f"It failed for a fault of ours ({type(error).__name__}). The server's log has more."
            seconds = BACKOFF_SECONDS[claimed.tries] if claimed.tries < len(BACKOFF_SECONDS) else None
            note = partial(timers.note_failure, claimed=claimed, seconds=seconds, reason=reason)
        with suppress(StoreError):
            await self._store.change(note)

    async def _fire(self, claimed: Claimed) -> bool:
        """False if a message of the user's goes first."""

        def read(connection: Connection) -> tuple[Stored | None, bool]:
            if not timers.stands(connection, claimed):
                return None, False
            stored = read_session(connection, claimed.name)
            contact = stored and stored.via in MESSAGING and contact_of(connection, stored.id)
            return stored, bool(contact and updates.is_waiting(connection, contact.id))

        conversation = Conversation(self._agent, claimed.name)
        with suppress(Busy):
            async with conversation.holding(read, wait=False) as (stored, has_message):
                if stored and not has_message:
                    await self._save(conversation.go_on_from(stored), conversation.fire(save=False))
                return not has_message
        return False

    async def _save(self, conversation: Conversation, turn: Awaitable[object]) -> None:
        before = conversation.state
        assert before
        await turn
        note = self._store.sessions.timers.note_firing
        await conversation.save(lambda connection, stored: note(connection, stored.id, before, stored.state))

    async def wake_try(self, name: str, *, skips: bool) -> None:
        """Fires the timer of a try in the studio, if it is due. One that `skips` moves its clock there."""
        conversation = Conversation(self._agent, name)
        async with conversation.holding(partial(read_session, name=name)) as stored:
            if stored is None or stored.agent != self._agent.id:
                raise no_such_session()
            if stored.via != "studio":
                raise Refusal(409, "not_a_try", "Only a try in the studio can be hurried.")
            conversation.go_on_from(stored)
            if (timer := stored.state.timer) and skips:
                await self._save(conversation, conversation.pass_time("", save=False))
            elif timer and timer.due <= time.time():
                await self._save(conversation, conversation.fire(save=False))
