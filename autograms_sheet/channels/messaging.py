"""The way in from a messaging channel: an update is stored first, and then taken in its contact's order."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import NoReturn

from sqlalchemy import Connection

from autograms_sheet.channels.contact_turn import MAX_MESSAGE_CHARACTERS, ContactTurn, phrases_for, subject_of
from autograms_sheet.channels.keywords import says_start, says_stop
from autograms_sheet.channels.protocol import Adapter, Incoming
from autograms_sheet.channels.refusal import log
from autograms_sheet.phrases import marked
from autograms_sheet.problems import Conflict, StoreError
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.under_way import TurnsUnderWay
from autograms_sheet.store import outbox, updates
from autograms_sheet.store.async_store import Busy
from autograms_sheet.store.contacts import Contact, add_contact, latest_conversation, note_heard, set_stopped

MESSAGES_A_MINUTE = 60
SECONDS_BETWEEN_LOOKS = 1.0
_STOPPED = marked("You will get no more messages from me. To get them again, send START.")
_TOO_FAST = marked("That is too many messages, so I have not read the last. Please wait a minute.")


class Messaging:
    """One agent on one channel. With `messages_a_minute` at 0, a contact may send any number."""

    def __init__(
        self,
        agent: LiveAgent,
        adapter: Adapter,
        turns: TurnsUnderWay,
        messages_a_minute: int | None,
        on_taken: Callable[[], None],
    ) -> None:
        assert agent.store
        self._agent, self._store, self._adapter, self._turns = agent, agent.store, adapter, turns
        self._limit = MESSAGES_A_MINUTE if messages_a_minute is None else messages_a_minute
        # The contacts whose updates this server is taking, and whether another has come meanwhile.
        self._has_more: dict[int, bool] = {}
        self._is_closing, self._on_taken = False, on_taken

    async def receive(self, incoming: Incoming) -> None:
        """Returns once the update is safe in the store. Its turn follows."""
        if contact_id := await self._store.change(partial(self._keep, incoming=incoming)):
            self._wake(contact_id, wait=True)

    def _keep(self, connection: Connection, incoming: Incoming) -> int | None:
        """Gives the contact, if the update is to be taken. STOP works here, ahead of any that wait."""
        database, channel = self._store.database, self._adapter.name
        contact = add_contact(database, connection, self._agent.id, channel, incoming.contact)
        if updates.is_known(connection, contact, incoming.update_id):
            return None
        add = partial(updates.add_update, connection, contact, incoming.update_id, incoming.order)
        recent = partial(updates.count_recent, connection, contact.id, 60)
        note_heard(connection, contact.id, min(incoming.sent_at or time.time(), time.time()))
        is_too_fast = 0 < self._limit <= recent("message", "stop")
        # A button of ours may have any label, and means what its row says.
        typed = incoming.text if incoming.answers is None and not incoming.file else ""
        if incoming.kind == "stop" or says_stop(typed, channel):
            # A carrier confirms it itself, and would refuse our message.
            is_confirmed = incoming.kind == "stop" or channel == "sms" or contact.is_stopped
            self._stop(connection, contact, incoming, confirms=not (is_confirmed or is_too_fast))
            add("stop")
            return None
        if resumes := contact.is_stopped:
            asks_to_start = incoming.kind == "start" or says_start(typed)
            if not asks_to_start or updates.has_later_stop(connection, contact.id, incoming.order):
                add("dropped")
                return None
            set_stopped(database, connection, contact, False)
            contact = contact._replace(is_stopped=False)
        if is_too_fast:
            if recent("warning"):
                add("dropped")
                return None
            outbox.queue(connection, contact, self._phrase(connection, contact, incoming, _TOO_FAST))
            add("warning")
            return None
        kept = replace(incoming, text=incoming.text[: MAX_MESSAGE_CHARACTERS + 1])
        add("message", {"incoming": asdict(kept), "resumes": resumes, "length": len(incoming.text)})
        return contact.id

    def _phrase(self, connection: Connection, contact: Contact, incoming: Incoming, english: str) -> str:
        return phrases_for(self._agent, latest_conversation(connection, contact), incoming.language)(english)

    def _stop(self, connection: Connection, contact: Contact, incoming: Incoming, *, confirms: bool) -> None:
        set_stopped(self._store.database, connection, contact, True)
        if not contact.is_stopped:
            outbox.drop_unsent(connection, contact.id)
        if confirms:
            said = self._phrase(connection, contact, incoming, _STOPPED)
            outbox.queue(connection, contact, said, despite_stop=True)

    def _wake(self, contact_id: int, *, wait: bool) -> None:
        if contact_id in self._has_more:
            self._has_more[contact_id] |= wait
        elif not self._is_closing:
            self._has_more[contact_id] = True
            self._turns.begin(self._take_all(contact_id, wait))

    async def _take_all(self, contact_id: int, wait: bool) -> None:
        """What is left when this fails is still in the store, and `run` comes back to it."""
        begin_next = partial(updates.begin_next, contact_id=contact_id)
        try:
            while self._has_more[contact_id] and not self._is_closing:
                self._has_more[contact_id] = False
                async with self._store.holding(subject_of(contact_id), begin_next, wait=wait) as held:
                    if held.found:
                        await ContactTurn(self._agent, self._adapter, contact_id, held.found).take()
                if held.found:
                    self._on_taken()
                    is_waiting = await self._store.read(partial(updates.is_waiting, contact_id=contact_id))
                    self._has_more[contact_id] |= is_waiting
        except (Busy, Conflict):
            pass
        except Exception as error:
            is_a_bug = not isinstance(error, StoreError)
            log.error("A message on %s must wait: %s", self._adapter.name, error, exc_info=is_a_bug)
        finally:
            del self._has_more[contact_id]

    async def run(self) -> NoReturn:
        """Takes up what was left by a crash, here or on another server. Once cancelled, it begins no turn."""
        waiting = partial(updates.contacts_waiting, agent=self._agent.id, channel=self._adapter.name)
        try:
            while True:
                with suppress(StoreError):
                    for contact_id in await self._store.read(waiting):
                        self._wake(contact_id, wait=False)
                await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        except asyncio.CancelledError:
            self._is_closing = True
            raise
