"""Writes that go to PostgreSQL together must act as they would one by one."""

import asyncio

import pytest
from sqlalchemy import bindparam, func, select
from sqlalchemy.exc import IntegrityError

from autograms_sheet.store import statements
from autograms_sheet.store.async_store import AsyncStore
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.schema import outlines
from autograms_sheet.store.statements import fetch, queue_sql
from tests.runtime.blocking import Blocking
from tests.store.test_sessions import ECHO

ADD = outlines.insert()
CHANGE = outlines.update().where(outlines.c.agent == bindparam("of")).values(nodes=bindparam("text"))
COUNT = select(func.count()).select_from(outlines)


def add(connection, *names):
    queue_sql(connection, ADD, [{"agent": name, "nodes": "%(agent)s 100%"} for name in names])


def kept(store):
    with store.database.reading() as connection:
        return dict(connection.execute(select(outlines)).all())


def test_any_later_statement_sees_the_writes_before_it(store):
    with store.database.transaction() as connection:
        add(connection, "a")
        assert connection.scalar(COUNT) == 1
        add(connection, "b")
        assert fetch(connection, COUNT, {}) == [(2,)]
        add(connection, "c")
    assert kept(store) == dict.fromkeys("abc", "%(agent)s 100%")


@pytest.mark.parametrize("count", [1, 31, 32, 33, 100])
def test_they_stand_or_fall_together(store, count):
    names = [str(number) for number in range(count)]
    with pytest.raises(IntegrityError), store.database.transaction() as connection:
        add(connection, *names, "0")
    with pytest.raises(ZeroDivisionError), store.database.transaction() as connection:
        add(connection, *names)
        raise ZeroDivisionError
    assert kept(store) == {}
    with store.database.transaction() as connection:
        add(connection, *names)
    assert set(kept(store)) == set(names)


@pytest.mark.parametrize("is_read", [False, True])
def test_a_write_that_must_change_a_row_undoes_the_rest_if_it_does_not(store, is_read):
    def change(of):
        with store.database.transaction() as connection:
            queue_sql(connection, CHANGE, [{"of": of, "text": "new"}], LookupError)
            add(connection, "b")
            if is_read:
                connection.scalar(COUNT)

    with store.database.transaction() as connection:
        add(connection, "a")
    with pytest.raises(LookupError):
        change("nobody")
    assert list(kept(store)) == ["a"]
    change("a")
    assert kept(store) == {"a": "new", "b": "%(agent)s 100%"}


def test_transactions_are_still_whole_after_one_that_needed_no_begin(store):
    with store.database.transaction() as connection:
        add(connection, "a")
    with pytest.raises(ZeroDivisionError), store.database.transaction() as connection:
        connection.execute(outlines.delete())
        raise ZeroDivisionError
    assert list(kept(store)) == ["a"]


@pytest.mark.parametrize("only_reads", [False, True])
def test_a_conversation_that_cannot_be_read_is_not_left_held(store, only_reads):
    async def hold():
        async with store.holding("s", lambda connection: 1 / 0, only_reads=only_reads):
            pass

    with pytest.raises(ZeroDivisionError):
        asyncio.run(hold())
    with store.database.transaction() as connection:
        assert Leases(store.database).take(connection, digest("s"))


def test_a_plain_turn_is_saved_in_one_trip(agent, postgres_url, monkeypatch):
    opened, trips, execute = AsyncStore(postgres_url), [], statements._execute
    talk = Blocking(agent(ECHO).interpreter, opened, "s")
    talk.start()

    def counting(connection, *details):
        trips.append(connection.connection.driver_connection.autocommit)
        return execute(connection, *details)

    monkeypatch.setattr(statements, "_execute", counting)
    talk.send("hello")
    assert trips == [True]
    assert opened.sessions.load("s").state.history.length == 3
    opened.close()
