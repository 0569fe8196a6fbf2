"""Sends what is in the outbox on one channel.

Whichever server finds something due holds the whole channel until it has nothing left to send. So one
process keeps the order and the rate limits, however many servers there are.
"""

import asyncio
import json
import random
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import ceil
from typing import NoReturn

from sqlalchemy import Connection

from autograms_sheet.channels.pace import Pace
from autograms_sheet.channels.protocol import (
    Adapter,
    Bounce,
    ChannelError,
    Json,
    OptedOut,
    Outgoing,
    TryLater,
    Undeliverable,
    Webhook,
    WrongKey,
)
from autograms_sheet.channels.refusal import log
from autograms_sheet.problems import StoreError
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.store import outbox
from autograms_sheet.store.async_store import Busy, Held
from autograms_sheet.store.contacts import find_contact, read_contact, set_stopped
from autograms_sheet.store.outages import Outage, end_outage, note_outage, read_outages
from autograms_sheet.store.outbox import Queued

# The pauses between a piece's tries, which last about two hours in all.
BACKOFF_SECONDS: tuple[float, ...] = (1, 2, 5, 10, 20, 40, 60, 120, *[300] * 23)
SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_TO_SEND = 120
_SECONDS_TO_FINISH = 10
_SECONDS_AFTER_WRONG_KEY = 30
_SECONDS_FOR_A_LATE_ID = 3
_LONGEST_PAUSE_SECONDS = 86_400
_FAILURES_OF_AN_OUTAGE = 3
_AT_ONCE = 32
_STALE = "It could not be sent in time, and is now out of date."


class Delivery:
    def __init__(self, agent: LiveAgent, adapter: Adapter) -> None:
        assert agent.store
        self._agent, self._store, self._adapter = agent, agent.store, adapter
        self._which = agent.id, adapter.name
        self._pace = Pace(adapter.rate, adapter.contact_rate)
        # By contact.
        self._sending: dict[int, asyncio.Task[None]] = {}
        self._should_look = asyncio.Event()
        self._outage: Outage | None = None
        self._paused_until = 0.0
        self._failures = 0

    def _due(self, connection: Connection, limit: int, busy: set[int]) -> list[Queued]:
        if found := outbox.next_to_send(connection, *self._which, limit, busy):
            self._outage = read_outages(connection, self._agent.id).get(self._adapter.name)
            if self._outage and self._outage.paused_until > time.time():
                return []
        return found

    async def run(self) -> NoReturn:
        """Until cancelled. Await it then, so that the pieces on their way are noted as sent."""
        try:
            while True:
                self._should_look.clear()
                await self._look()
                await self._rest(SECONDS_BETWEEN_LOOKS)
        except asyncio.CancelledError:
            for task in self._sending.values():
                task.cancel()
            raise

    def wake(self) -> None:
        """For a reply that has just been queued, which need not wait for the next look."""
        self._should_look.set()

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._should_look.wait()

    async def _look(self) -> None:
        try:
            if await self._store.read(partial(self._due, limit=1, busy=set())):
                subject = json.dumps(["outbox", *self._which])
                async with self._store.holding(subject, lambda _: None, wait=False) as held:
                    await self._send_all(held)
        except Busy:
            await asyncio.sleep(3 * SECONDS_BETWEEN_LOOKS)
        except StoreError as error:
            log.error("%s", error)
            await asyncio.sleep(20 * SECONDS_BETWEEN_LOOKS)

    async def _send_all(self, held: Held[None]) -> None:
        def read(connection: Connection, limit: int, busy: set[int]) -> list[Queued] | None:
            return self._due(connection, limit, busy) if held.stands(connection) else None

        # No more are read than can soon be sent, so that a STOP or a reply is never far behind.
        most = ceil(self._adapter.rate * SECONDS_BETWEEN_LOOKS)
        try:
            while True:
                await asyncio.sleep(self._pace.seconds_to_wait)
                self._should_look.clear()
                limit, busy = (
                    min(most, _AT_ONCE - len(self._sending)),
                    {*self._sending, *self._pace.resting()},
                )
                due = await self._store.read(partial(read, limit=limit, busy=busy))
                if due is None or (not (due or busy) and self._pace.is_spent):
                    return
                for queued in due:
                    await self._begin(queued)
                if len(due) < most:
                    await self._rest(SECONDS_BETWEEN_LOOKS / 2)
        finally:
            if self._sending:
                # Those that wait for the database go on waiting after this, and are not sent again from here.
                await asyncio.wait(self._sending.values(), timeout=_SECONDS_TO_FINISH)

    async def _begin(self, queued: Queued) -> None:
        if queued.is_barred:
            work = self._note(partial(outbox.give_up, key=queued.id, reason=outbox.STOPPED))
        elif queued.expires and queued.expires < time.time() and not queued.pieces:
            work = self._note(partial(outbox.give_up, key=queued.id, reason=_STALE))
        else:
            if seconds := self._pace.seconds_to_wait:
                await asyncio.sleep(seconds)
            if self._paused_until > time.time():
                return
            self._pace.count(queued.contact_id)
            work = self._send(queued)

        def end(_: object) -> None:
            del self._sending[queued.contact_id]
            self.wake()

        self._sending[queued.contact_id] = asyncio.create_task(work)
        self._sending[queued.contact_id].add_done_callback(end)

    async def _note(self, work: Callable[[Connection], object]) -> None:
        """Outlasts a database that is down, since a piece that is not noted would be sent again."""
        while True:
            with suppress(StoreError):
                await self._store.change(work)
                return
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)

    def _pieces(self, queued: Queued) -> list[Json]:
        """Made afresh until the first has gone, since the right form depends on when the contact wrote."""
        if queued.pieces:
            return list(json.loads(queued.pieces))
        fields = json.loads(queued.message)
        fields |= {"parts": [tuple(each) for each in fields["parts"]], "last_heard": queued.heard}
        return self._adapter.pieces(Outgoing(**fields), self._agent.graph)

    async def _send(self, queued: Queued) -> None:
        try:
            pieces = self._pieces(queued)
            async with asyncio.timeout(_SECONDS_TO_SEND):
                message_id = await self._adapter.send(queued.address, pieces[0]) if pieces else None
        except ChannelError as error:
            return await self._fail(queued, error)
        except TimeoutError:
            return await self._fail(queued, TryLater("The service did not answer."))
        except Exception as error:
            # Its words may quote an address that holds a key.
            kind, where = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            log.error("Sending on %s failed with %s.\n%s", self._adapter.name, kind, where)
            return await self._fail(
                queued, Undeliverable(f"It could not be sent, for a fault of ours ({kind}).")
            )
        kept_id = message_id if isinstance(self._adapter, Webhook) else None
        await self._note(partial(outbox.note_sent, key=queued.id, rest=pieces[1:], message_id=kept_id))
        self._failures = 0
        if (outage := self._outage) is not None:
            self._outage = None
            if outage.reason:
                log.info("Messages on %s are being sent again.", self._adapter.name)
            await self._note(self._recover)
        return None

    def _recover(self, connection: Connection) -> None:
        end_outage(connection, *self._which)
        outbox.hurry(connection, *self._which)

    def _opt_out(self, connection: Connection, contact_id: int, reason: str) -> None:
        if contact := read_contact(connection, contact_id):
            set_stopped(self._store.database, connection, contact, True)
            outbox.drop_unsent(connection, contact_id, reason)

    async def _fail(self, queued: Queued, error: ChannelError) -> None:
        reason = error.message
        if isinstance(error, OptedOut):
            return await self._note(partial(self._opt_out, contact_id=queued.contact_id, reason=reason))
        if not isinstance(error, TryLater | WrongKey):
            log.warning("A message on %s was not delivered. %s", self._adapter.name, reason)
            return await self._note(partial(outbox.give_up, key=queued.id, reason=reason))
        asked = min(error.seconds or 0, _LONGEST_PAUSE_SECONDS) if isinstance(error, TryLater) else 0
        if isinstance(error, WrongKey):
            await self._go_down(reason, _SECONDS_AFTER_WRONG_KEY)
        elif not error.is_for_contact:
            self._failures += 1
            if (is_down := self._failures >= _FAILURES_OF_AN_OUTAGE and not asked) or asked:
                await self._go_down(reason if is_down else "", asked)
        if queued.tries >= len(BACKOFF_SECONDS):
            reason = f"{reason} It was tried {queued.tries + 1} times."
            log.warning("A message on %s was not delivered. %s", self._adapter.name, reason)
            return await self._note(partial(outbox.give_up, key=queued.id, reason=reason))
        seconds = asked or BACKOFF_SECONDS[queued.tries] * random.uniform(0.8, 1.2)
        return await self._note(
            partial(outbox.postpone, queued=queued, seconds=seconds, reason=reason, must_wait=bool(asked))
        )

    async def _go_down(self, reason: str, seconds: float) -> None:
        now = time.time()
        self._paused_until = max(self._paused_until, now + seconds)
        if reason and not (self._outage and self._outage.reason):
            log.error("Messages on %s cannot be sent, and are being kept. %s", self._adapter.name, reason)
        self._outage = outage = Outage(now, reason, now + seconds)
        await self._note(
            lambda connection: note_outage(self._store.database, connection, *self._which, outage)
        )

    async def set_trouble(self, reason: str | None) -> None:
        """Tells the studio that the channel is down or, with None, that it works."""
        if reason is None:
            return await self._store.change(self._recover)
        outage = Outage(time.time(), reason, 0)
        return await self._store.change(
            lambda each: note_outage(self._store.database, each, *self._which, outage)
        )

    async def bounce(self, bounce: Bounce) -> None:
        """Returns once the service's report is in the store."""

        def note(connection: Connection) -> bool:
            if (contact := find_contact(connection, *self._which, bounce.contact)) is None:
                return True
            is_known = outbox.note_bounce(connection, contact.id, bounce.message_id, bounce.error.message)
            if isinstance(bounce.error, OptedOut):
                self._opt_out(connection, contact.id, bounce.error.message)
            return is_known

        # The report can overtake the answer that gives the message its id.
        deadline = time.monotonic() + _SECONDS_FOR_A_LATE_ID
        while not await self._store.change(note) and time.monotonic() < deadline:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
