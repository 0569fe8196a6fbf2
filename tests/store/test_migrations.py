import json
import shutil
from pathlib import Path

import pytest
from sqlalchemy import inspect, select, text

from autograms_sheet.engine.state import State
from autograms_sheet.store import inbox, migrations, schema
from autograms_sheet.store.database import Database
from autograms_sheet.store.sessions import SessionStore

RELEASED = Path(__file__).parents[1] / "fixtures" / "format_1" / "store.db"


def shape(connection):
    found = inspect(connection)
    parts = (found.get_columns, found.get_pk_constraint, found.get_foreign_keys, found.get_unique_constraints)

    def indexes(table):
        return sorted(
            (each["name"], each["column_names"], each["unique"]) for each in found.get_indexes(table)
        )

    return {
        table: [*(repr(part(table)) for part in parts), indexes(table)] for table in found.get_table_names()
    }


def shape_of(place):
    with Database(place).reading() as connection:
        return shape(connection)


def test_the_steps_make_the_tables_that_the_queries_expect(place):
    migrated = shape_of(place)
    with Database(place).transaction() as connection:
        schema.metadata.drop_all(connection)
        schema.metadata.create_all(connection)
        assert shape(connection) == migrated


def test_a_released_store_is_upgraded_to_the_shape_of_a_new_one(tmp_path):
    assert shape_of(shutil.copy(RELEASED, tmp_path)) == shape_of(tmp_path / "new.db")


@pytest.mark.parametrize("has_run_a_batch", [False, True])
def test_a_store_in_format_1_keeps_all_that_it_holds(place, monkeypatch, has_run_a_batch):
    outcomes = [("b", "k", False, "done")] * has_run_a_batch
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:1])
        SessionStore(place).create("kept", "Agent", State(turns=7))
        if has_run_a_batch:
            with Database(place).transaction() as connection:
                schema.metadata.create_all(connection, [schema.batches, schema.batch_rows])
                connection.execute(schema.batch_rows.insert().values(outcomes))
    assert SessionStore(place).load("kept").state.turns == 7
    with Database(place).reading() as connection:
        assert connection.execute(select(schema.batch_rows)).all() == outcomes


def test_what_was_misunderstood_in_format_1_is_in_the_inbox(place, monkeypatch):
    turns = {
        "banana": json.dumps([["branch", "age", "asks again: the message holds no answer", "age"]]),
        "none of these": json.dumps([["branch", "topic", '"none of these will do", an exact match', "a"]]),
        "=cmd\0\ud800": json.dumps(
            [["row", "a"], ["branch", "a", '"none of these", chosen by the model', "b"]]
        ),
        "damaged": '[["branch", "age", "asks again: ',
    }
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:1])
        key = SessionStore(place).create("kept", "Agent", State(), via="web").id
        with Database(place).transaction() as connection:
            for turn, (message, steps) in enumerate(turns.items(), 2):
                own = {"session_id": key, "turn": turn}
                connection.execute(schema.trails.insert(), own | {"slot": turn, "steps": steps})
                for position, entry in enumerate((["user", message], ["agent", "Eh?"]), 2 * turn):
                    said = {"position": position, "time": 1, "by_person": False, "entry": json.dumps(entry)}
                    connection.execute(schema.entries.insert(), own | said)
    with Database(place).reading() as connection:
        assert [item.incident[:4] for item in inbox.latest(connection, "Agent", inbox.View(), 9)] == [
            ("no match", "a", "=cmd??", ""),
            ("asked again", "age", "banana", "the message holds no answer"),
        ]


def test_a_later_step_can_add_a_column_to_a_new_store(place, monkeypatch):
    def add_column(connection):
        connection.execute(text("ALTER TABLE autograms_leases ADD COLUMN note TEXT"))

    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, add_column])
    assert "'note'" in shape_of(place)["autograms_leases"][0]
