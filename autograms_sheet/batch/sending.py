"""Starts a conversation with each person in a table, once each, and finds out what became of it."""

import asyncio
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from sqlalchemy import Connection

from autograms_sheet.batch.addresses import read_address
from autograms_sheet.batch.table import Inputs
from autograms_sheet.channels.contact_turn import next_conversation, subject_of
from autograms_sheet.channels.delivery import Delivery
from autograms_sheet.channels.protocol import Adapter, Undeliverable
from autograms_sheet.engine.dialogue.filled_in import contact_link, link_of
from autograms_sheet.engine.state import State
from autograms_sheet.problems import AutogramsError, StoreError
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.store import outbox, updates
from autograms_sheet.store.contacts import (
    Contact,
    add_contact,
    attach_session,
    find_contact,
    has_opted_out,
    is_talking,
    latest_conversation,
    read_contact,
)
from autograms_sheet.store.invitations import note_invited, sent_invitation
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.sessions import Stored
from autograms_sheet.util.progress import Advance

# Longer than a crashed run's hold on the channel lasts.
SECONDS_WITH_NO_PROGRESS = 30.0
_SECONDS_BETWEEN_LOOKS = 0.2
_AT_ONCE = 8

Status = Literal["to send", "sent", "sent earlier", "waiting", "failed", "not sent", "needs link"]


@dataclass
class Invitee:
    """One row of the table. `session` names its conversation, once it has one."""

    row: int
    values: dict[str, Any]
    address: str = ""
    status: Status = "to send"
    reason: str = ""
    session: str = ""
    session_id: int | None = None

    def leave_out(self, reason: str) -> None:
        self.status, self.reason = "not sent", reason


def read_invitees(people: Inputs, column: int | None, adapter: Adapter, country: str | None) -> list[Invitee]:
    invitees = [
        Invitee(row, values) for row, values in zip(people.shown.index, people.arguments, strict=True)
    ]
    first_rows: dict[str, int] = {}
    for position, each in enumerate(invitees):
        shown = "" if column is None else str(people.shown.iat[position, column]).strip()
        try:
            if column is None or not shown:
                raise Undeliverable("There is nobody to write to in this row.")
            each.address = read_address(adapter, shown, people.typed.iat[position, column], country)
        except Undeliverable as error:
            each.leave_out(error.message)
            if not adapter.can_write_first:
                each.status, each.reason = "needs link", "Send them their personal link yourself."
            continue
        if (first := first_rows.setdefault(each.address, each.row)) != each.row:
            each.leave_out(f"Row {first} is the same person.")
    return invitees


class Sending:
    """A person is invited once in each `round_name`, whatever their row has become since.

    The store forgets people, so the author's table keeps a code for each too. `codes` are those in it.
    """

    def __init__(
        self, agent: LiveAgent, adapter: Adapter, round_name: str, codes: Collection[str] = ()
    ) -> None:
        assert agent.store
        self._agent, self._store, self._adapter, self._round = agent, agent.store, adapter, round_name
        self._codes = codes

    def _code(self, invitee: Invitee) -> str:
        """It begins with a letter, so that Excel never takes it for a number."""
        return "i" + digest(self._agent.id, self._adapter.name, self._round, invitee.address)[:15]

    def code_of(self, invitee: Invitee) -> str:
        """Blank unless their invitation has gone, or is on its way."""
        return self._code(invitee) if invitee.status in ("sent", "sent earlier", "waiting") else ""

    def _look_up(self, connection: Connection, invitee: Invitee, contact: Contact | None) -> None:
        if contact and (earlier := sent_invitation(connection, contact.id, self._round)):
            invitee.session_id, invitee.session = earlier.session_id, earlier.name or ""
            invitee.status = "sent earlier"
            self._note_delivery(connection, invitee)
        elif self._code(invitee) in self._codes:
            invitee.status = "sent earlier"
        elif has_opted_out(connection, invitee.address):
            invitee.leave_out("They have asked for no more messages.")
        elif contact and (is_talking(connection, contact) or updates.is_waiting(connection, contact.id)):
            invitee.leave_out("They are in a conversation with the agent. Run this again later.")

    def _note_delivery(self, connection: Connection, invitee: Invitee) -> None:
        if invitee.session_id is None:
            return
        status, invitee.reason = outbox.outcome_of(connection, invitee.session_id)
        if status != "sent":
            invitee.status = "waiting" if status == "waiting" else "failed"
        elif invitee.status != "sent earlier":
            invitee.status = "sent"

    async def plan(self, invitees: Sequence[Invitee]) -> None:
        """Leaves out those who are not to be written to. It changes nothing in the store."""

        def look_up(connection: Connection) -> None:
            for each in (each for each in invitees if each.status == "to send"):
                contact = find_contact(connection, self._agent.id, self._adapter.name, each.address)
                self._look_up(connection, each, contact)

        await self._store.read(look_up)

    async def first_words(self, invitee: Invitee) -> str | None:
        """None if they cannot be known without calling a tool."""
        graph = self._agent.graph
        if any(graph.nodes[row].tools for row in graph.reached_without_waiting([graph.start or ""])):
            return None
        link = contact_link(invitee.address, {}, link_of(graph, invitee.values, is_personal=True))
        with suppress(AutogramsError):
            outcome = await self._agent.interpreter.start(State(link=link), commit=False)
            return outcome.state.reply
        return None

    async def _start(self, invitee: Invitee) -> None:
        agent, channel = self._agent, self._adapter.name
        contact = await self._store.change(
            lambda each: add_contact(self._store.database, each, agent.id, channel, invitee.address)
        )

        def look_again(connection: Connection) -> Stored | None:
            now = read_contact(connection, contact.id)
            self._look_up(connection, invitee, now)
            return now and latest_conversation(connection, now)

        def keep(connection: Connection, stored: Stored) -> None:
            attach_session(connection, contact.id, stored.id)
            note_invited(connection, contact.id, self._round, stored.id)

        async with self._store.holding(subject_of(contact.id), look_again) as held:
            if invitee.status != "to send":
                return
            link = link_of(agent.graph, invitee.values, is_personal=True)
            first_id = digest("invite", agent.id, contact.id, contact.address, self._round)
            conversation = next_conversation(agent, contact, held.found, link, first_id)
            try:
                await conversation.start(save=False)
                await conversation.save(keep)
            except StoreError:
                raise
            except AutogramsError as error:
                invitee.leave_out(str(error))
                return
        assert conversation.stored
        invitee.session, invitee.session_id = conversation.name, conversation.stored.id
        invitee.status = "waiting"

    async def _start_all(self, invitees: Sequence[Invitee], advance: Advance) -> None:
        left = (each for each in invitees if each.status == "to send")

        async def work() -> None:
            for invitee in left:
                await self._start(invitee)
                advance(invitee.status != "waiting")

        workers = [asyncio.create_task(work()) for _ in range(_AT_ONCE)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    def _refresh(self, connection: Connection, invitees: Sequence[Invitee]) -> int:
        waiting = [each for each in invitees if each.status == "waiting"]
        for each in waiting:
            self._note_delivery(connection, each)
        return sum(each.status != "waiting" for each in waiting)

    async def send(self, invitees: Sequence[Invitee], advance: Advance) -> None:
        """What is still waiting at the end stays in the outbox, for a server or another run to send."""
        refresh = partial(self._refresh, invitees=invitees)
        delivering = asyncio.create_task(Delivery(self._agent, self._adapter).run())
        try:
            await self._start_all(invitees, advance)
            moved = time.monotonic()
            while any(each.status == "waiting" for each in invitees):
                began = time.monotonic()
                if settled := await self._store.read(refresh):
                    advance(settled)
                    moved = time.monotonic()
                elif began - moved > SECONDS_WITH_NO_PROGRESS:
                    break
                # A long list takes a while to look through, and must leave time for the sending.
                await asyncio.sleep(max(_SECONDS_BETWEEN_LOOKS, 4 * (time.monotonic() - began)))
        finally:
            delivering.cancel()
            await asyncio.gather(delivering, return_exceptions=True)
