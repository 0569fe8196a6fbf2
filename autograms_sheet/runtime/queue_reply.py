"""Puts what a turn says to a contact into the outbox."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from autograms_sheet.engine.events import Event
from autograms_sheet.engine.history import Entry
from autograms_sheet.engine.state import State
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.result import buttons_for, language_of
from autograms_sheet.store import outbox
from autograms_sheet.store.contacts import contact_of, turn_mark
from autograms_sheet.store.sessions import Also, Stored

# Somebody who wrote this recently is probably still looking at their phone.
_SECONDS_OF_ATTENTION = 300


def _without_passed_question(entries: list[Entry]) -> list[Entry]:
    """A first message is read as soon as the opening is made. If it gets a reply, that asks what is due."""
    spoken = [each for each in entries if each.role != "thought"]
    at = next((index for index, each in enumerate(spoken) if each.role == "user"), 0)
    return [*spoken[: at - 1], *spoken[at:]] if 0 < at < len(spoken) - 1 else entries


def queuing_reply(
    agent: LiveAgent, before: Stored | None, state: State, events: Sequence[Event], by_person: bool
) -> Also:
    entries = state.history.since(before.state.history.length if before else 0)
    if not before and not state.with_person:
        entries = _without_passed_question(entries)
    parts = [(each.text, each.markup) for each in entries if each.role == "agent" and each.text.strip()]
    is_answer = by_person or any(each.role == "user" for each in entries)
    message = {"parts": parts, "sources": state.sources}
    language, buttons = (
        language_of(agent.interpreter, state)["language"],
        buttons_for(agent.interpreter, state),
    )

    def queue(connection: Connection, stored: Stored) -> None:
        if not parts or (contact := contact_of(connection, stored.id)) is None:
            return
        # A contact's answers go to their latest conversation, so an earlier one offers nothing to press.
        offer = {"buttons": buttons, "turn": turn_mark(stored)} if contact.session == stored.name else {}
        is_awaited = is_answer or (contact.heard or 0) > time.time() - _SECONDS_OF_ATTENTION
        whole = {**message, **offer, "language": language}
        outbox.queue(connection, contact, whole, session_id=stored.id, is_awaited=is_awaited)

    return queue
