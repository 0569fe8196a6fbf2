"""Sends a turn's statements straight to the driver, in few trips.

SQLAlchemy would take longer over one than the database does, and so would a trip to PostgreSQL.
Each is compiled once, so it must be made once, and be given every one of its values by name.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.exc import DBAPIError

Row = Mapping[str, Any]

_QUEUE = "queued writes"
_MOST_QUEUED = 32
_DIVISION_BY_ZERO = "22012"


class _Write(NamedTuple):
    sql: str
    row: Row
    unless_changed: Callable[[], Exception] | None


def _execute(
    connection: Connection, sql: str, values: Row, result: Callable[[Any], Any] = attrgetter("rowcount")
) -> Any:
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        cursor = connection.connection.cursor()
        cursor.execute(sql, values)
        return result(cursor)
    except driver_error as error:
        raise DBAPIError.instance(sql, None, error, driver_error) from None


@lru_cache(maxsize=256)
def _compiled(statement: ClauseElement, dialect: Dialect) -> str:
    return str(statement.compile(dialect=dialect))


def _sql(connection: Connection, statement: ClauseElement | str) -> str:
    return statement if isinstance(statement, str) else _compiled(statement, connection.dialect)


def run_sql(connection: Connection, statement: ClauseElement | str, values: Row | None = None) -> int:
    """Tells how many rows it changed."""
    send_queued(connection)
    return int(_execute(connection, _sql(connection, statement), values or {}))


def fetch(connection: Connection, query: ClauseElement, values: Row) -> list[tuple[Any, ...]]:
    send_queued(connection)
    return list(_execute(connection, _sql(connection, query), values, methodcaller("fetchall")))


def queue_sql(
    connection: Connection,
    statement: ClauseElement,
    rows: Iterable[Row],
    unless_changed: Callable[[], Exception] | None = None,
) -> None:
    """For writes of which no two in a transaction touch the same row.

    In PostgreSQL they go as one, before the next statement or at the end. Only then does a write that has
    changed nothing raise its `unless_changed`. No more than one may have that.
    """
    sql, queue = _sql(connection, statement), connection.info.get(_QUEUE)
    for row in rows:
        if queue is None:
            if not _execute(connection, sql, row) and unless_changed:
                raise unless_changed()
        else:
            queue.append(_Write(sql, row, unless_changed))
            if len(queue) == _MOST_QUEUED:
                send_queued(connection)


@lru_cache(maxsize=256)
def _as_one(statements: tuple[str, ...], checked: int | None) -> str:
    """PostgreSQL runs first the write that is read from. If that fails, it runs none of the others."""
    writes = (
        f"write_{at} AS ({sql.replace('%(', f'%({at}_')}{' RETURNING 1' if at == checked else ''})"
        for at, sql in enumerate(statements)
    )
    check = "" if checked is None else f"1 / count(*) FROM write_{checked}"
    return f"WITH {', '.join(writes)} SELECT {check}"


def send_queued(connection: Connection, *_details: object) -> None:
    if not (queue := connection.info.get(_QUEUE)):
        return
    writes = queue.copy()
    queue.clear()
    checked = next((at for at, write in enumerate(writes) if write.unless_changed), None)
    values = {f"{at}_{name}": value for at, write in enumerate(writes) for name, value in write.row.items()}
    try:
        _execute(connection, _as_one(tuple(write.sql for write in writes), checked), values)
    except DBAPIError as error:
        if checked is not None and getattr(error.orig, "sqlstate", None) == _DIVISION_BY_ZERO:
            raise writes[checked].unless_changed() from None
        raise


@contextmanager
def queuing(connection: Connection) -> Iterator[None]:
    """Around a transaction in PostgreSQL."""
    info = connection.info
    info[_QUEUE] = []
    try:
        yield
        if info[_QUEUE]:
            # One statement is a transaction by itself.
            with autocommit(connection):
                send_queued(connection)
    finally:
        info.pop(_QUEUE, None)


@contextmanager
def autocommit(connection: Connection) -> Iterator[bool]:
    """Spares PostgreSQL's BEGIN and COMMIT, unless the transaction has begun already. Tells if it does."""
    driver: Any = connection.connection.driver_connection
    # libpq's status is 0 outside a transaction.
    if connection.dialect.name != "postgresql" or driver.pgconn.transaction_status:
        yield False
        return
    driver.autocommit = True
    try:
        yield True
    finally:
        # It has broken, or was interrupted, and must not go back to the pool like this.
        if driver.pgconn.transaction_status:
            driver.close()
        else:
            driver.autocommit = False
