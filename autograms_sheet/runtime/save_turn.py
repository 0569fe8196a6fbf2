"""Writes a turn, and all that must stand or fall with it, in one transaction."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from autograms_sheet.engine.events import Event
from autograms_sheet.engine.state import State
from autograms_sheet.graph.versions import version_of
from autograms_sheet.problems import StoreError
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.queue_reply import queuing_reply
from autograms_sheet.store.activity import activity_of
from autograms_sheet.store.inbox import Origin, record_failure
from autograms_sheet.store.incidents import failure_of
from autograms_sheet.store.sessions import MESSAGING, Also, Stored, Via
from autograms_sheet.store.unanswered import note_turn
from autograms_sheet.store.uploads import add_uploads


async def save_turn(
    agent: LiveAgent,
    name: str,
    via: Via,
    before: Stored | None,
    state: State,
    events: Sequence[Event],
    extras: Sequence[Also],
    by_person: bool,
) -> Stored:
    """With no `before` the conversation is new. If `before` has another name, this one branches off there."""
    assert agent.store
    sessions, activity = agent.store.sessions, activity_of(agent.graph, events, by_person=by_person)
    if (before.via if before else via) in MESSAGING:
        # Last, since one of the others may be what gives a new conversation its contact.
        extras = [*extras, queuing_reply(agent, before, state, events, by_person)]

    def also(connection: Connection, stored: Stored) -> None:
        add_uploads(connection, stored, events)
        earlier = before.state if before and before.name == name else None
        note_turn(sessions.database, connection, earlier, stored, by_person)
        for extra in extras:
            extra(connection, stored)

    if before and before.name == name:
        return await agent.store.save(partial(sessions.save, before, state, activity, also=also))
    create = partial(sessions.create, name, agent.id, state, activity)
    return await agent.store.save(partial(create, via=via, copied_from=before, also=also))


async def save_failure(
    agent: LiveAgent, name: str, via: Via, before: Stored | None, message: str, error: Exception
) -> None:
    """Apart from the turn, which is not saved. If this fails too, the first error still stands."""
    assert agent.store
    version = version_of(agent.graph).digest
    origin, waiting_at = Origin(agent.id, name, None, via, 1, version), None
    if before:
        origin = Origin(agent.id, before.name, before.id, before.via, before.state.turns + 1, version)
        waiting_at = before.state.waiting_at if before.state.version == version else None
    failure = failure_of(agent.graph, error, message, waiting_at)
    with suppress(StoreError):
        await agent.store.change(partial(record_failure, origin=origin, failure=failure))
