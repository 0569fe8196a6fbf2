"""Opens a store's database, and runs transactions on it."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from autograms_sheet.problems import StoreError
from autograms_sheet.store.migrations import format_of, migrate
from autograms_sheet.store.statements import queuing, run_sql, send_queued

CONNECTIONS = 8
_LOCK_WAIT_SECONDS = 30
_ALONE = int.from_bytes(b"autogram")
# PostgreSQL's text holds neither.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Unavailable(StoreError):
    """The database is down or busy. Trying again later may work."""


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def _url(place: str | Path) -> URL:
    if "://" not in str(place):
        return URL.create("sqlite", database=str(Path(place).expanduser()))
    try:
        url = make_url(str(place))
    except (ArgumentError, ValueError):
        url = None
    if url and url.drivername == "sqlite" and url.database:
        return url
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise StoreError(
            "A store is the path of a file, such as conversations.db, or the address of a PostgreSQL "
            "database, such as postgresql://user:password@host/database."
        )
    # What follows an @ in a password would be taken for the host, and shown as that.
    if "@" in f"{url.host}{url.database}":
        raise StoreError("The store's address has more than one @. In a password, write @ as %40.")
    return url.set(drivername="postgresql+psycopg")


def _sqlite_engine(url: URL, is_read_only: bool) -> Engine:
    # SQLite gives its side files the same mode. If the file cannot be made, connecting says why.
    with suppress(OSError):
        Path(url.database or "").touch(0o600, exist_ok=False)
    options = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=options, paramstyle="named")

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        if is_read_only:
            # Opened with mode=ro, SQLite would leave its side files behind.
            connection.execute("PRAGMA query_only = ON")
            return
        # A turn changes a little in many tables, and each change writes a whole page.
        connection.execute("PRAGMA page_size = 1024")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        # On macOS an ordinary sync stops at the drive's cache.
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")

    return engine


def _postgres_engine(url: URL) -> Engine:
    defaults = {
        "connect_timeout": "5",
        "client_encoding": "utf8",
        "application_name": "autograms-sheet",
        "keepalives_idle": "10",
        "tcp_user_timeout": "20000",
    }
    try:
        engine = create_engine(
            url.set(query=defaults | dict(url.query)),
            pool_size=CONNECTIONS,
            max_overflow=4,
            pool_timeout=_LOCK_WAIT_SECONDS,
        )
    except ImportError:
        raise StoreError(
            'PostgreSQL needs an extra. In the folder of autograms-sheet, run: pip install ".[postgres]"'
        ) from None

    @event.listens_for(engine, "connect", insert=True)
    def configure(connection: Any, _record: Any) -> None:
        # A pooler such as PgBouncer may give each transaction another server process, which lacks the
        # statements that were prepared. It shows itself by announcing a process number of its own making.
        (process,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        connection.rollback()
        if process != connection.info.backend_pid:
            connection.prepare_threshold = None

    event.listen(engine, "before_cursor_execute", send_queued)
    return engine


class Database:
    """`name` is safe to show: it has no password. One that `is_read_only` stays in the format it has."""

    def __init__(self, place: str | Path, *, must_exist: bool = False, is_read_only: bool = False) -> None:
        url = _url(place)
        self.is_postgres = url.drivername != "sqlite"
        self.name = (
            f"postgresql://{url.host or ''}/{url.database or ''}" if self.is_postgres else url.database
        )
        if must_exist and not self.is_postgres and not Path(url.database or "").is_file():
            raise StoreError(f'There is no store "{self.name}". Give the --store that serve or chat used.')
        self._group = threading.local()
        self._engine = _postgres_engine(url) if self.is_postgres else _sqlite_engine(url, is_read_only)
        if is_read_only and self.is_postgres:
            self._engine.update_execution_options(postgresql_readonly=True)
        try:
            with self.reading() if is_read_only else self.alone() as connection:
                if not is_read_only:
                    migrate(connection)
                elif not format_of(connection):
                    raise StoreError(f'"{self.name}" is no store. Give the --store that serve or chat used.')
        except StoreError:
            self.close()
            raise

    def _explained(self, error: DBAPIError) -> StoreError:
        cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
        advice = (
            "Check its address, and that PostgreSQL is running."
            if self.is_postgres
            else "Check that its folder exists and has room, and that it is a file made by --store."
        )
        may_pass = isinstance(error, OperationalError) or error.connection_invalidated
        return (Unavailable if may_pass else StoreError)(
            f'The store "{self.name}" cannot be used: {cause}. {advice}'
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise self._explained(error) from None
        except PoolTimeout:
            raise Unavailable(f'The store "{self.name}" is too busy. Try again in a moment.') from None

    @contextmanager
    def _begun(self, sqlite_begin: str, is_durable: bool = True) -> Iterator[Connection]:
        with self._explaining(), self._engine.begin() as connection:
            if self.is_postgres:
                with queuing(connection):
                    yield connection
                return
            if connection.info.get("is_durable", True) != is_durable:
                run_sql(connection, f"PRAGMA synchronous = {'FULL' if is_durable else 'NORMAL'}")
                connection.info["is_durable"] = is_durable
            run_sql(connection, sqlite_begin)
            yield connection

    @contextmanager
    def _savepoint(self, connection: Connection) -> Iterator[Connection]:
        with self._explaining():
            run_sql(connection, "SAVEPOINT write")
            try:
                yield connection
            except BaseException:
                if connection.connection.in_transaction:
                    run_sql(connection, "ROLLBACK TO write")
                raise
            run_sql(connection, "RELEASE write")

    def transaction(self) -> AbstractContextManager[Connection]:
        """It is on the disk once it ends or, in a `group`, once that does."""
        if connection := getattr(self._group, "connection", None):
            return self._savepoint(connection)
        # Taking the write lock at once makes a second writer wait, where upgrading later would make it fail.
        return self._begun("BEGIN IMMEDIATE")

    @contextmanager
    def group(self, *, is_durable: bool) -> Iterator[None]:
        """Makes one commit of the transactions that this thread runs meanwhile. For SQLite."""
        with self._begun("BEGIN IMMEDIATE", is_durable) as self._group.connection:
            try:
                yield
            finally:
                self._group.connection = None

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        """A transaction that runs beside no other of its kind, on any server."""
        with self.transaction() as connection:
            if self.is_postgres:
                connection.execute(select(func.pg_advisory_xact_lock(_ALONE)))
            yield connection

    def wipe_deleted(self) -> None:
        """SQLite zeroes what is deleted, but its log holds earlier copies until it is emptied."""
        if self.is_postgres:
            return
        with self._explaining(), self._engine.connect() as connection:
            # Only waiting for readers and writers is built in, not waiting for another checkpoint.
            deadline = time.monotonic() + _LOCK_WAIT_SECONDS
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                if time.monotonic() > deadline:
                    raise Unavailable(
                        f'The text is deleted, but "{self.name}-wal" may still hold it, as another program '
                        "is reading the store. Do this again when it has finished."
                    )
                time.sleep(0.05)

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that only reads, and so holds up no writer."""
        return self._begun("BEGIN")

    def insert(self, table: Table) -> sqlite.Insert:
        """An insert with `on_conflict_do_nothing` and `on_conflict_do_update`, alike in both databases."""
        if self.is_postgres:
            from sqlalchemy.dialects import postgresql

            return postgresql.insert(table)  # type: ignore[return-value]
        return sqlite.insert(table)

    def upsert(self, table: Table) -> sqlite.Insert:
        """An insert that replaces the row with the same primary key."""
        insert = self.insert(table)
        others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)

    def close(self) -> None:
        self._engine.dispose()
