"""Opens a store's database, and runs transactions on it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    UpdateBase,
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
from autograms_sheet.store.migrations import migrate

CONNECTIONS = 8
_LOCK_WAIT_SECONDS = 30
_MIGRATION_LOCK = int.from_bytes(b"autogram")


class Unavailable(StoreError):
    """The database is down or busy. Trying again later may work."""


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


def _sqlite_engine(url: URL) -> Engine:
    options = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=options, paramstyle="named")

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # With a write-ahead log, a commit survives the process being killed without waiting for the disk.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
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
        return create_engine(
            url.set(query=defaults | dict(url.query)),
            pool_size=CONNECTIONS,
            max_overflow=4,
            pool_timeout=_LOCK_WAIT_SECONDS,
        )
    except ImportError:
        raise StoreError(
            'PostgreSQL needs an extra. In the folder of autograms-sheet, run: pip install ".[postgres]"'
        ) from None


def run_sql(connection: Connection, sql: str, rows: Iterable[Mapping[str, Any]] = ({},)) -> int:
    """Tells how many rows the last run changed. A turn's statements go straight to the driver in this way,
    since SQLAlchemy would take longer over them than the database does.
    """
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        cursor = connection.connection.cursor()
        for row in rows:
            cursor.execute(sql, row)
        return cursor.rowcount
    except driver_error as error:
        raise DBAPIError.instance(sql, None, error, driver_error) from None


class Database:
    """`name` is safe to show: it has no password."""

    def __init__(self, place: str | Path, *, must_exist: bool = False) -> None:
        url = _url(place)
        self.is_postgres = url.drivername != "sqlite"
        self.name = (
            f"postgresql://{url.host or ''}/{url.database or ''}" if self.is_postgres else url.database
        )
        if must_exist and not self.is_postgres and not Path(url.database or "").is_file():
            raise StoreError(f'There is no store "{self.name}". Give the --store that serve or chat used.')
        self._engine = _postgres_engine(url) if self.is_postgres else _sqlite_engine(url)
        try:
            with self.transaction() as connection:
                if self.is_postgres:
                    connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                migrate(connection)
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
    def _begun(self, sqlite_begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if not self.is_postgres:
                    run_sql(connection, sqlite_begin)
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise self._explained(error) from None
        except PoolTimeout:
            raise Unavailable(f'The store "{self.name}" is too busy. Try again in a moment.') from None

    def transaction(self) -> AbstractContextManager[Connection]:
        # Taking the write lock at once makes a second writer wait, where upgrading later would make it fail.
        return self._begun("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that only reads, and so holds up no writer."""
        return self._begun("BEGIN")

    def sql(self, statement: UpdateBase, columns: list[str] | None = None) -> str:
        """For `run_sql`. It sets `columns`, or else all."""
        return str(statement.compile(self._engine, column_keys=columns))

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
