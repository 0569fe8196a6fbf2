import time

import pytest

from autograms_sheet.engine.state import State, Timer
from autograms_sheet.store import schema, timers
from autograms_sheet.store.sessions import SessionStore


@pytest.fixture
def store(place):
    yield (opened := SessionStore(place))
    opened.close()


def claim(store):
    with store.database.transaction() as connection:
        return timers.claim(connection, "agent", ["web"], 10)


def test_a_timer_that_a_dead_server_had_claimed_is_offered_again(store, monkeypatch):
    store.create("due", "agent", State(timer=Timer(time.time() - 1)), via="web")
    store.create("later", "agent", State(timer=Timer(time.time() + 3600)), via="web")
    store.create("another's", "other", State(timer=Timer(time.time() - 1)), via="web")
    monkeypatch.setattr(timers, "CLAIM_SECONDS", 600)
    assert ([each.name for each in claim(store)], claim(store)) == (["due"], [])
    monkeypatch.setattr(time, "time", lambda now=time.time(): now + 601)  # noqa: B008
    assert [each.name for each in claim(store)] == ["due"]


def test_a_claim_does_not_touch_the_timer_that_a_later_turn_has_set(store):
    stored = store.create("one", "agent", State(timer=Timer(time.time() - 1)), via="web")
    [claimed] = claim(store)
    store.save(stored, State(stored.state.id, timer=Timer(later := time.time() + 3600)))
    with store.database.transaction() as connection:
        timers.postpone(connection, claimed, 0)
        timers.note_failure(connection, claimed, None, "It failed\0.")
        assert not timers.stands(connection, claimed)
        [row] = connection.execute(schema.timers.select())
    assert (row.next_try, row.tries) == (later, 0)


def steps_to(store, work):
    """How many instructions SQLite runs."""
    steps = []
    with store.database.reading() as connection:
        driver = connection.connection.driver_connection
        driver.set_progress_handler(lambda: steps.append(1), 1)
        work(connection)
        driver.set_progress_handler(None, 1)
    return len(steps)


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_looking_for_due_timers_is_no_more_work_with_many_pending(store):
    def look_after_adding(numbers):
        with store.database.group(is_durable=False):
            for number in numbers:
                store.create(str(number), "agent", State(timer=Timer(time.time() + 3600)), via="web")
        return steps_to(store, lambda connection: timers.any_due(connection, "agent", ["web", "sms"]))

    few = look_after_adding(range(3))
    assert 0 < look_after_adding(range(3, 300)) <= few


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_a_turn_with_no_timer_asks_nothing_about_timers(store):
    def asked_in_saving(timer):
        statements = []
        with store.database.group(is_durable=False), store.database.transaction() as connection:
            connection.connection.driver_connection.set_trace_callback(statements.append)
            stored = store.create(str(timer), "agent", State(), via="web")
            store.save(stored, State(stored.state.id, timer=timer))
        return sum("autograms_timers" in each for each in statements)

    assert (asked_in_saving(None), asked_in_saving(Timer(1.0))) == (0, 1)
