import pytest
from sqlalchemy import event, text

from autograms_sheet.store import schema
from autograms_sheet.store.database import Database, Unavailable
from autograms_sheet.store.group_commit import GroupCommit


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / "store.db")


def commit_together(database, names):
    def write(name):
        with database.transaction() as connection:
            connection.execute(schema.leases.insert(), {"name": name, "holder": "", "until": 0})
            if name == "fails":
                raise ValueError(name)
            if name == "fills the disk":
                connection.execute(text("PRAGMA max_page_count = 1"))
                connection.execute(schema.leases.update().values(holder="x" * 100_000))

    group = GroupCommit(database)
    results = [group.add(lambda name=name: write(name), is_durable=True) for name in names]
    group.commit_waiting()
    with database.reading() as connection:
        kept = set(connection.execute(schema.leases.select()).scalars())
    return [type(each.exception(0)) for each in results], kept


def test_writes_share_a_commit_and_one_that_fails_fails_alone(database):
    commits = []
    event.listen(database._engine, "commit", commits.append)
    assert commit_together(database, ["a", "fails", "b"]) == (
        [type(None), ValueError, type(None)],
        {"a", "b"},
    )
    assert len(commits) == 2  # The second is the reading.


def test_nobody_is_told_of_a_write_that_a_full_disk_undid(database):
    assert commit_together(database, ["a", "fills the disk", "b"]) == ([Unavailable] * 3, set())


def test_a_commit_waits_for_the_disk_even_after_one_that_need_not(database):
    def level():
        with database.transaction() as connection:
            return connection.execute(text("PRAGMA synchronous")).scalar()

    group = GroupCommit(database)
    levels = [level()]
    for needs in ([False], [False, True], [False]):
        results = [group.add(level, is_durable=each) for each in needs]
        group.commit_waiting()
        levels.append(results[0].result(0))
    assert [*levels, level()] == [2, 1, 2, 1, 2]
