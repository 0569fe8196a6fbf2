"""Locks that hold across servers. They use no connection while held, and lapse if their server dies."""

import secrets
import time
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Float, bindparam, cast, func

from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import leases
from autograms_sheet.store.statements import queue_sql, run_sql

LEASE_SECONDS = 6.0


class Leases:
    """One server's leases. Within that server, callers must keep each other out."""

    def __init__(self, database: Database, seconds: float = LEASE_SECONDS) -> None:
        self.seconds = seconds
        holder = self._holder = secrets.token_hex(8)
        # Servers' clocks differ, so a shared database's own is used.
        now: ColumnElement[float] = (
            cast(func.extract("epoch", func.clock_timestamp()), Float)
            if database.is_postgres
            else bindparam("now", callable_=time.time, type_=Float)
        )
        us: ColumnElement[str] = bindparam("ours", holder)
        until = now + bindparam("seconds", seconds)
        is_ours, held = leases.c.holder == us, {"holder": us, "until": until}
        self._take = (
            database.insert(leases)
            .values(name=bindparam("wanted"), **held)
            .on_conflict_do_update(index_elements=["name"], set_=held, where=is_ours | (leases.c.until < now))
        )
        self._holds = leases.select().where(
            is_ours, leases.c.name == bindparam("wanted"), leases.c.until > now
        )
        self._release = leases.delete().where(is_ours, leases.c.name == bindparam("wanted"))
        # Skipping the rows that a turn is writing just now means that renewing never waits, or deadlocks.
        names = leases.select().with_only_columns(leases.c.name).with_for_update(skip_locked=True)
        ours = names.where(is_ours, leases.c.name.in_(bindparam("wanted", expanding=True)))
        self._renew = leases.update().where(leases.c.name.in_(ours)).values(until=until)
        self._probe, self._probe_name = database.upsert(leases), f"probe {holder}"
        # In SQLite it must be more than a turn writes, or the last of a full disk would do for it.
        self._probe_bytes = 8 if database.is_postgres else 32_000
        self._sweep = leases.delete().where(leases.c.name.in_(names.where(leases.c.until < now)))

    def take(self, connection: Connection, name: str) -> bool:
        values = {"wanted": name, "ours": self._holder, "seconds": self.seconds, "now": time.time()}
        return bool(run_sql(connection, self._take, values))

    def holds(self, connection: Connection, name: str) -> bool:
        return connection.execute(self._holds, {"wanted": name}).first() is not None

    def release(self, connection: Connection, name: str) -> None:
        queue_sql(connection, self._release, [{"wanted": name, "ours": self._holder}])

    def probe(self, connection: Connection) -> None:
        """Writes a lease that nobody holds, to see that writing works."""
        values = {"name": self._probe_name, "holder": secrets.token_hex(self._probe_bytes), "until": 0}
        connection.execute(self._probe, values)
        connection.execute(leases.delete().where(leases.c.name == self._probe_name))

    def renew(self, connection: Connection, names: Collection[str]) -> None:
        """Also clears away the leases that have lapsed."""
        connection.execute(self._renew, {"wanted": list(names)})
        connection.execute(self._sweep)
