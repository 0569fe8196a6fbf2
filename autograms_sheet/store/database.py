"""Opens a store's database, and runs transactions on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from autograms_sheet.store.schema import StoreError, migrate

_LOCK_WAIT_SECONDS = 30


def _url(place: str | Path) -> URL:
    if "://" not in str(place):
        return URL.create("sqlite", database=str(Path(place).expanduser()))
    try:
        url = make_url(str(place))
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.drivername != "sqlite":
        raise StoreError("A store is the path of a file, such as conversations.db, or a sqlite:/// address.")
    return url


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # With a write-ahead log, a commit survives the process being killed without waiting for the disk.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # Taking the write lock at once makes a second writer wait, where upgrading later would make it fail.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine


class Database:
    def __init__(self, place: str | Path) -> None:
        url = _url(place)
        self._name = url.database
        self._engine = _sqlite_engine(url)
        with self.transaction() as connection:
            migrate(connection)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise StoreError(
                f'The store "{self._name}" cannot be used: {error.orig}. Check that its folder exists and has room, '
                "and that it is a file made by --store."
            ) from None

    def close(self) -> None:
        self._engine.dispose()
