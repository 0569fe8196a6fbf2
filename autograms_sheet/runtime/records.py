"""Makes the record of a turn that replay reads, and notes which save a conversation began in."""

import math
from collections.abc import Awaitable, Sequence

from sqlalchemy import Connection

from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.engine.recording import Recorder, path_of
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_value
from autograms_sheet.runtime.exchange import Exchange
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.store.schema import session_sheets
from autograms_sheet.store.sessions import Stored
from autograms_sheet.store.totals import TRIES
from autograms_sheet.store.turn_records import FLOW_CHARACTERS, Cause, TurnRecord, pack


async def with_record(
    work: Awaitable[Outcome], cause: Cause, before: State, skipped: str
) -> tuple[Outcome, bytes]:
    with (recorder := Recorder()).running():
        outcome = await work
    state, turn = outcome.state, recorder.turn
    file = turn.upload if turn else None
    record = TurnRecord(
        cause,
        recorder.began,
        state.version[:FLOW_CHARACTERS],
        path_of(outcome.events),
        state.waiting_at,
        recorder.rows,
        recorder.notes,
        is_scripted=bool(turn and not turn.models.main.reads_messages),
        seed=recorder.chance.seed,
        link=dump_value(before.link) if cause == "start" and before.link else "",
        upload=()
        if file is None
        else (str(file), file.ending, file.media_type, len(file.data), file.caption),
        overdue=max(0, math.ceil((recorder.began - before.timer.due) * 1000) / 1000) if before.timer else 0,
        skipped=skipped,
    )
    return outcome, pack(record, state.history.since(state.latest_turn_starts))


def keep_records(
    agent: LiveAgent,
    before: Stored | None,
    taken: Sequence[Exchange],
    connection: Connection,
    stored: Stored,
) -> None:
    assert agent.store
    sessions = agent.store.sessions
    turns = [(each.outcome.state.turns, each.outcome.state.latest_turn_starts, each.record) for each in taken]
    sessions.records.add(connection, stored.id, turns)
    is_new = not (before and before.id == stored.id)
    if is_new and taken and taken[0].sheet and stored.via not in TRIES:
        connection.execute(session_sheets.insert(), {"session_id": stored.id, "number": taken[0].sheet})
