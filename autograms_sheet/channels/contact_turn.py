"""Takes one stored update: as a turn of its contact's conversation, or with a word on why not."""

import re
from dataclasses import replace
from functools import partial
from typing import cast

from sqlalchemy import Connection

from autograms_sheet.channels.keywords import is_greeting
from autograms_sheet.channels.protocol import Adapter, ChannelError, Incoming, Json
from autograms_sheet.channels.refusal import CROSSED, NO_INVITATION, TRY_AGAIN, Refusal, log, refusal_for
from autograms_sheet.engine.dialogue.filled_in import contact_link, link_of, remembered_of
from autograms_sheet.engine.events import Received
from autograms_sheet.engine.sheet_edits.carry_over import RowGone
from autograms_sheet.engine.state import Link, State
from autograms_sheet.phrases import Phrases, marked, phrase, speaking
from autograms_sheet.problems import Conflict, RunError
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.result import asks_for_file, buttons_for
from autograms_sheet.store import outbox, updates
from autograms_sheet.store.contacts import (
    Contact,
    attach_session,
    latest_conversation,
    read_contact,
    turn_mark,
)
from autograms_sheet.store.database import Unavailable
from autograms_sheet.store.invitations import invitation
from autograms_sheet.store.sessions import Stored, Via, agent_of
from autograms_sheet.store.timers import Firings, firings_up_to

MAX_MESSAGE_CHARACTERS = 32_000
# A message that brings down the server that takes it must not do so for ever.
_MOST_TRIES = 5
# A service gives whole seconds, by its own clock.
_SECONDS_OF_LEEWAY = 2
_LONGEST_QUOTE = 60
_INVITATION = re.compile(r"/start\S* ([0-9a-f]{32})")
_NO_FILE_WANTED = marked("A file was sent, but none has been asked for.")
_NOT_RECEIVED = marked("My last message did not reach you, so I have not taken yours as an answer.")


def subject_of(contact_id: int) -> str:
    """What to hold while a contact's conversation is chosen or begun."""
    return f"contact {contact_id}"


def phrases_for(agent: LiveAgent, stored: Stored | None, language: str | None) -> Phrases:
    return agent.graph.languages.phrases(stored.state.language if stored else "", language or "")


def next_conversation(
    agent: LiveAgent,
    contact: Contact,
    last: Stored | None,
    link: Link | None,
    first_id: str,
    name: str | None = None,
) -> Conversation:
    """Not yet started. It has what is remembered from the `last`."""
    remembered = {}
    if last and agent.graph.settings.remember:
        try:
            remembered = remembered_of(agent.graph, agent.interpreter.up_to_date(last.state))
        except RunError:
            remembered = remembered_of(agent.graph, last.state)
    link = contact_link(contact.address, remembered, link)
    return Conversation(agent, name, cast(Via, contact.channel), first_id=first_id, link=link)


def _open_question(state: State) -> list[tuple[str, str]]:
    """The row's own words, since "Take your time" may have been said after them."""
    if state.with_person:
        return [(phrase("A person will reply here."), "")]
    said = [each for each in state.history.since(0) if each.role == "agent"]
    is_plain = not (state.doubt or state.pause)
    own = [each for each in said if is_plain and each.text == state.frames[-1].output]
    return [(each.text, each.markup) for each in (own or said)[-1:]]


class ContactTurn:
    """Its caller holds the contact. A failure of the store is raised, and leaves the update waiting."""

    def __init__(self, agent: LiveAgent, adapter: Adapter, contact_id: int, waiting: updates.Waiting) -> None:
        assert agent.store
        self._agent, self._store, self._adapter = agent, agent.store, adapter
        self._contact_id, self._waiting = contact_id, waiting
        self._incoming = Incoming(**waiting.content["incoming"])
        self._resumes: bool = waiting.content["resumes"]
        self._last: Stored | None = None
        # Said before whatever the update leads to.
        self._notices: list[str] = []

    async def take(self) -> None:
        contact = await self._store.read(partial(read_contact, contact_id=self._contact_id))
        if contact is None:
            return
        conversation = Conversation(self._agent, contact.session)
        # A timer, or a person in the studio, holds the conversation and not its contact.
        async with conversation.holding(partial(latest_conversation, contact=contact)) as self._last:
            with speaking(lambda: phrases_for(self._agent, self._last, self._incoming.language)):
                try:
                    await self._take(contact, conversation.go_on_from(self._last))
                except (Unavailable, Conflict):
                    raise
                except Exception as error:
                    self._notices = [str(refusal_for(error, is_operator=False))]
                    await self._only_tell()

    @property
    def _open(self) -> State | None:
        return self._last.state if self._last and not self._last.state.done else None

    async def _take(self, contact: Contact, conversation: Conversation) -> None:
        incoming, state = self._incoming, self._open
        if self._waiting.tries > _MOST_TRIES:
            raise RunError(f"A message on {contact.channel} was given up after {_MOST_TRIES} tries.")
        if (length := self._waiting.content["length"]) > MAX_MESSAGE_CHARACTERS:
            sizes = {"count": f"{length:,}", "limit": f"{MAX_MESSAGE_CHARACTERS:,}"}
            return await self._only_tell(
                phrase("That message has {count} characters, and the limit is {limit}.", **sizes)
            )
        # A person can make sense of a message that crossed with another.
        if self._waiting.is_late and not (self._resumes or (state and state.with_person)):
            return await self._pass_over_late()
        fired, objection = await self._store.read(self._what_was_seen) if state else (None, "")
        if objection and incoming.kind == "message" and not self._resumes:
            return await self._only_tell(phrase(objection))
        if incoming.answers is not None and not self._is_current(incoming.answers, fired):
            return await self._only_tell(phrase("That button was for an earlier question."))
        if found := incoming.kind == "start" and _INVITATION.fullmatch(incoming.text):
            return await self._open_invitation(contact, found[1])
        if state:
            try:
                return await self._go_on(conversation, state)
            except RowGone as error:
                log.error("%s", error)
                self._notices = [phrase("Sorry, my questions have changed, so we must start again.")]
                return await self._begin(contact)
        says_nothing = self._resumes or incoming.kind != "message" or is_greeting(incoming.text)
        return await self._begin(contact, "" if says_nothing else incoming.text)

    async def _pass_over_late(self) -> None:
        """It is quoted, since its writer cannot otherwise tell which of their messages is meant."""
        incoming = self._incoming
        if incoming.kind != "message":
            return await self._store.change(self._finish)
        words = " ".join(incoming.text.split()) or (incoming.file or {}).get("name", "")
        quoted = words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}…"
        return await self._only_tell(
            phrase('Your message "{text}" arrived after a later one, so it was not used.', text=quoted)
        )

    def _what_was_seen(self, connection: Connection) -> tuple[Firings | None, str]:
        """The latest timers, and what to say if the contact wrote without seeing the open question."""
        assert self._last
        session, state = self._last.id, self._last.state
        fired = firings_up_to(connection, session, state.turns)
        # A wait asks nothing, and a person can make sense of a message that crossed.
        # After a timer that was missed, the question is put when they next write.
        if (
            state.with_person
            or (state.timer and state.timer.kind == "wait")
            or (state.doubt and state.doubt.kind == "unasked")
        ):
            return fired, ""
        asked = turn_mark(self._last) - (fired.nudges if fired else 0)
        if self._incoming.answers is None and outbox.has_lost_question(connection, session, asked):
            return fired, _NOT_RECEIVED
        if not (fired and fired.asked_at):
            return fired, ""
        sent = self._incoming.sent_at
        is_earlier = sent is not None and sent + _SECONDS_OF_LEEWAY < fired.asked_at
        return fired, CROSSED if is_earlier or outbox.holds_back_news(connection, session) else ""

    def _is_current(self, mark: int, fired: Firings | None) -> bool:
        """A nudge leaves the question's earlier buttons working."""
        if not (self._open and self._last):
            return False
        nudges = fired.nudges if fired else 0
        return self._open.with_person or 0 <= turn_mark(self._last) - mark <= nudges

    async def _go_on(self, conversation: Conversation, state: State) -> None:
        incoming, interpreter = self._incoming, self._agent.interpreter
        if self._resumes:
            return await self._only_tell(phrase("You will get my messages again."))
        if incoming.kind == "start" and incoming.text.startswith("/start"):
            # Starting over would drop a handoff, or the reminder of what has been booked.
            row = interpreter.graph_of(state).nodes.get(state.waiting_at or "")
            if state.with_person or state.effects or (row and row.action.name == "wait"):
                return await self._only_tell()
            await conversation.start(save=False)
        elif incoming.file and self._takes_file(state):
            await self._send_file(conversation, incoming.file)
        elif incoming.text.strip():
            self._notices += [phrase(_NO_FILE_WANTED)] if incoming.file else []
            await conversation.send(self._meant(state), save=False)
        elif incoming.file:
            return await self._only_tell(phrase(_NO_FILE_WANTED))
        elif incoming.kind == "start":
            return await self._store.change(self._finish)
        else:
            return await self._only_tell(phrase("Sorry, I cannot read that kind of message."))
        return await conversation.save(self._finish)

    def _meant(self, state: State) -> str:
        """A doubt numbers its own choices, and reads the number itself."""
        if self._incoming.answers is not None or (state.doubt and not state.doubt.is_yes_or_no):
            return self._incoming.text
        return self._adapter.meant(self._incoming.text, buttons_for(self._agent.interpreter, state))

    def _takes_file(self, state: State) -> bool:
        return state.with_person or asks_for_file(self._agent.interpreter, state)

    async def _send_file(self, conversation: Conversation, file: Json) -> None:
        try:
            upload = await self._adapter.download(file)
        except ChannelError as error:
            log.error("A file on %s could not be downloaded. %s", self._adapter.name, error)
            raise Refusal(502, "unavailable", TRY_AGAIN) from None
        upload.caption = self._incoming.text.strip()
        is_for_person = conversation.state and conversation.state.with_person
        outcome = await conversation.send(upload, save=False)
        if is_for_person and not any(isinstance(each, Received) for each in outcome.events):
            self._notices.append(phrase("Sorry, I cannot pass on that file. Please describe it in words."))

    async def _open_invitation(self, contact: Contact, name: str) -> None:
        def read(connection: Connection) -> Json | None:
            return None if agent_of(connection, name) else invitation(connection, self._agent.id, name)

        if name == contact.session:
            return await self._only_tell(*([] if self._open else [phrase("This conversation has ended.")]))
        if (filled := await self._store.read(read)) is None:
            return await self._only_tell(phrase(NO_INVITATION))
        return await self._begin(contact, name=name, filled=filled)

    async def _begin(
        self, contact: Contact, message: str = "", name: str | None = None, filled: Json | None = None
    ) -> None:
        """`message` is read too, though its writer has seen no question yet."""
        incoming, graph = self._incoming, self._agent.graph
        languages = [incoming.language] if incoming.language else []
        link = link_of(graph, filled or {}, is_personal=bool(name), browser=languages) or Link({})
        link = replace(link, wrote_first=bool(message.strip()))
        key = updates.key_of(contact, incoming.update_id)
        conversation = next_conversation(self._agent, contact, self._last, link, key, name or key)
        # A sheet that never waits can only be about this message.
        never_waits = not any(node.action.waits for node in graph.nodes.values())
        state = (await conversation.start(None, message if never_waits else "", save=False)).state
        if incoming.file and self._takes_file(state):
            await self._send_file(conversation, incoming.file)
        else:
            self._notices += [phrase(_NO_FILE_WANTED)] if incoming.file else []
            if message.strip() and not (state.done or state.pause or state.doubt):
                await conversation.send(message, save=False)

        def attach(connection: Connection, stored: Stored) -> None:
            attach_session(connection, contact.id, stored.id)

        await conversation.save(attach, self._finish)

    def _finish(
        self, connection: Connection, stored: Stored | None = None, again: Json | None = None
    ) -> None:
        updates.finish(connection, self._waiting)
        parts = [*((each, "") for each in self._notices), *(again["parts"] if again else ())]
        if parts and (contact := read_contact(connection, self._contact_id)):
            session = stored or self._last
            if again and session:
                outbox.note_asked_again(connection, session.id)
            outbox.queue(
                connection, contact, (again or {}) | {"parts": parts}, session_id=session and session.id
            )

    async def _only_tell(self, *notices: str) -> None:
        """No turn is taken. The open question follows, with buttons that work."""
        self._notices += notices
        again = None
        if self._last and (state := self._open):
            again = {"parts": _open_question(state), "turn": turn_mark(self._last)}
            again |= {
                "buttons": buttons_for(self._agent.interpreter, state),
                "language": state.language or None,
            }
        await self._store.change(partial(self._finish, again=again))
