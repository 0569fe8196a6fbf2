from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from autograms_sheet.engine.state import State
from autograms_sheet.problems import StoreError
from autograms_sheet.store import migrations, schema
from autograms_sheet.store.database import Database, Unavailable
from autograms_sheet.store.sessions import SessionStore
from tests.postgres import shared_cluster


def version_of(database):
    with database.reading() as connection:
        return connection.execute(select(schema.versions.c.version)).scalar_one()


def test_servers_that_start_together_migrate_once(place):
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(Database, [place] * 4))
    assert [version_of(each) for each in opened] == [len(migrations.MIGRATIONS)] * 4


def test_only_new_migrations_run_and_a_newer_store_is_refused(place, monkeypatch):
    Database(place).close()
    ran = []
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, ran.append])
        assert version_of(Database(place)) == version_of(Database(place)) == len(migrations.MIGRATIONS)
    assert len(ran) == 1
    with pytest.raises(StoreError, match="newer version"):
        Database(place)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://tester:s3cret@127.0.0.1:{port}/postgres",
        "postgres://tester@127.0.0.1:{port}/postgres?password=s3cret",
        "postgresql://tester:a@s3cret@127.0.0.1:{port}/postgres",
        "postgresql://tester:s3cret@127.0.0.1:port/postgres",
        "mysql://tester:s3cret@127.0.0.1:{port}/postgres",
    ],
)
def test_a_password_is_never_shown(address):
    with pytest.raises(StoreError) as caught:
        Database(address.format(port=shared_cluster().port))
    assert "s3cret" not in str(caught.value)


def test_a_store_recovers_when_postgres_is_back(postgres_url):
    store = SessionStore(postgres_url)
    store.create("kept", "Agent", State())
    shared_cluster().stop()
    try:
        for _ in range(2):
            with pytest.raises(Unavailable, match="PostgreSQL is running"):
                store.load("kept")
    finally:
        shared_cluster().start()
    assert store.load("kept").revision == 1


def test_a_file_that_is_not_a_store_is_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes " * 100, encoding="utf-8")
    with pytest.raises(StoreError, match="not a database"):
        Database(notes)
    assert notes.read_text(encoding="utf-8") == "my notes " * 100


def test_statements_are_still_prepared_where_there_is_no_pooler(postgres_url):
    with closing(Database(postgres_url)) as database, database.reading() as connection:
        for _ in range(10):
            connection.execute(select(schema.versions.c.version))
        assert connection.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar_one() > 0
