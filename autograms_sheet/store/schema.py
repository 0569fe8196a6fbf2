"""The tables of a store, and the numbered migrations that make them."""

from collections.abc import Callable

from sqlalchemy import Column, Connection, Float, ForeignKey, Integer, MetaData, Table, Text, inspect, select

from autograms_sheet.problems import AutogramsError


class StoreError(AutogramsError):
    """The store could not be opened, read or written. Nothing in it was changed."""


metadata = MetaData()

versions = Table("autograms_version", metadata, Column("version", Integer, nullable=False))

sessions = Table(
    "autograms_sessions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("agent", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("history_length", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("started", Float, nullable=False),
    Column("updated", Float, nullable=False),
)

entries = Table(
    "autograms_history",
    metadata,
    Column("session_id", ForeignKey(sessions.c.id), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("entry", Text, nullable=False),
)


def _create_tables(connection: Connection) -> None:
    metadata.create_all(connection)
    connection.execute(versions.insert().values(version=0))


# A store at version n has had the first n applied. Add to the end; never change one that is released.
MIGRATIONS: list[Callable[[Connection], None]] = [_create_tables]


def migrate(connection: Connection) -> None:
    is_new = not inspect(connection).has_table(versions.name)
    version = 0 if is_new else connection.execute(select(versions.c.version)).scalar_one()
    if version > len(MIGRATIONS):
        raise StoreError(f"This store is in format {version}, from a newer version. Upgrade autograms-sheet.")
    for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
        migration(connection)
        connection.execute(versions.update().values(version=number))
