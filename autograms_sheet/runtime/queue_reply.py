"""Puts what a turn says to a contact into the outbox."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from autograms_sheet.engine.events import Event, Fired
from autograms_sheet.engine.history import Entry
from autograms_sheet.engine.state import State
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.result import buttons_for, language_of
from autograms_sheet.store import outbox
from autograms_sheet.store.contacts import contact_of, turn_mark
from autograms_sheet.store.sessions import Also, Stored
from autograms_sheet.store.timers import asks_the_same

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
    if not (before or state.with_person or state.doubt):
        entries = _without_passed_question(entries)
    parts = [(each.text, each.markup) for each in entries if each.role == "agent" and each.text.strip()]
    is_answer = by_person or any(each.role == "user" for each in entries)
    language = language_of(agent.interpreter, state)["language"]
    message = {"parts": parts, "sources": state.sources, "language": language}
    buttons = buttons_for(agent.interpreter, state)
    fired = [each for each in events if isinstance(each, Fired)]
    expires = min((each.stale_at for each in fired), default=None)
    had_timeout = bool(before and (timer := before.state.timer) and timer.kind == "reply")
    # It only asks again. A timeout that has done something must tell of it.
    is_nudge = bool(
        before
        and fired
        and had_timeout
        and asks_the_same(before.state, state)
        and state.effects == before.state.effects
    )

    def queue(connection: Connection, stored: Stored) -> None:
        if before and (is_answer or parts) and before.state.silences:
            outbox.drop_nudges(connection, stored.id)
        if not parts or (contact := contact_of(connection, stored.id)) is None:
            return
        # A contact's answers go to their latest conversation, so an earlier one does not ask for any.
        is_latest = contact.session == stored.name
        if is_latest or not is_nudge:
            outbox.queue(
                connection,
                contact,
                message | ({"buttons": buttons, "turn": turn_mark(stored)} if is_latest else {}),
                session_id=stored.id,
                is_awaited=is_answer or (contact.heard or 0) > time.time() - _SECONDS_OF_ATTENTION,
                expires=expires,
                is_nudge=is_nudge,
            )

    return queue
