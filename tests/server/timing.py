"""Sheets with timers, and a way to make one due."""

import pytest

from autograms_sheet.engine.state_json import dump_state
from autograms_sheet.engine.timers import move_clock
from autograms_sheet.server import scheduler
from autograms_sheet.store.schema import sessions, timers

NUDGE = """
    | name  | action | instruction          | save as | type   | transitions | conditions | timeout    |
    | age   | ask    | How old are you?     | years   | number | nudge       | no reply   | 10 minutes |
    |       |        |                      |         |        | thanks      | otherwise  |            |
    | nudge | say    | Still there?         |         |        | age         |            |            |
    | thanks | end   | You are {{ years }}. |         |        |             |            |            |
"""
REMINDER = """
    | action | instruction             | save as | type   |
    | say    | You are booked.         |         |        |
    | wait   | 2 days                  |         |        |
    | ask    | It is tomorrow. Coming? | coming  | yes/no |
    | end    | Noted.                  |         |        |
"""


@pytest.fixture(autouse=True)
def quick_timers(monkeypatch):
    monkeypatch.setattr(scheduler, "SECONDS_BETWEEN_LOOKS", 0.02)
    monkeypatch.setattr(scheduler, "SECONDS_TO_CATCH_UP", 0)


def make_due(served, session):
    """In place, since the passing of time is no revision."""
    stored = served.store.sessions.load(session)
    state = stored.state.copy()
    move_clock(state, state.timer.due + state.clock_ahead)
    with served.store.database.transaction() as connection:
        saved = dump_state(state, with_history=False)
        connection.execute(sessions.update().filter_by(id=stored.id).values(state=saved))
        due = state.timer.due
        connection.execute(timers.update().filter_by(session_id=stored.id).values(due=due, next_try=due))
