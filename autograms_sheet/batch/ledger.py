"""The saved outcome of each row of a batch. A row has at most one, whoever works on it."""

import json
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from datetime import time as time_of_day
from typing import Any, Self

from sqlalchemy import Connection, exists, func, select

from autograms_sheet.batch.job import Job, RowOutcome
from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.language.data import as_json
from autograms_sheet.language.values import Shown
from autograms_sheet.problems import AutogramsError, StoreError
from autograms_sheet.store.database import Database
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.schema import batch_rows, batches, leases
from autograms_sheet.tools.attempt import Attempt

_LOCK = int.from_bytes(b"batches")
_MOMENTS: dict[str, Any] = {"date": date, "datetime": datetime, "time": time_of_day}


def _dump(outcome: RowOutcome) -> str:
    if isinstance(outcome.result, Shown):
        return json.dumps(["shown", dump_value(outcome.result), outcome.error])
    return json.dumps([type(outcome.result).__name__, as_json(outcome.result), outcome.error])


def _load(text: str) -> RowOutcome:
    kind, result, error = json.loads(text)
    if kind == "shown":
        return RowOutcome(load_value(result), error)
    return RowOutcome(_MOMENTS[kind].fromisoformat(result) if kind in _MOMENTS else result, error)


class Ledger:
    """Entering it forgets the batch's failures, so that those rows are tried again.

    Until it is left, this process holds a lease under the name `worker`, by which others know that it lives.
    """

    def __init__(self, database: Database, job: Job, *, restart: bool = False) -> None:
        self.database, self._job, self._restart = database, job, restart
        self.worker, self.series = f"{job.id}-{secrets.token_hex(8)}", ""
        self._is_this = batches.c.id == job.id
        self._is_ours = batch_rows.c.batch == job.id
        self._insert = database.insert(batch_rows).on_conflict_do_nothing()
        self._leases, self._is_over = Leases(database), threading.Event()
        self._keeper = threading.Thread(target=self._keep_lease, daemon=True)

    def __enter__(self) -> Self:
        if not self._join():
            # The lease of a worker that has just died takes a moment to lapse.
            time.sleep(self._leases.seconds)
            if not self._join():
                raise AutogramsError(
                    "This batch is being worked on somewhere else, so it was not restarted. To join in, "
                    "leave out --restart. To begin again, stop the others first."
                )
        self._keeper.start()
        return self

    def __exit__(self, *_details: object) -> None:
        self._is_over.set()
        self._keeper.join(self._leases.seconds)

    def _join(self) -> bool:
        with self.database.transaction() as connection:
            if self.database.is_postgres:
                connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
            if self._restart:
                self._leases.renew(connection, ())
                if connection.scalar(select(exists().where(leases.c.name.startswith(self._job.id)))):
                    return False
                connection.execute(batches.delete().where(self._is_this))
                connection.execute(batch_rows.delete().where(self._is_ours))
            series = connection.scalar(select(batches.c.series).where(self._is_this))
            self.series = series or self._begin(connection)
            connection.execute(batch_rows.delete().where(self._is_ours, batch_rows.c.has_failed))
            return self._leases.take(connection, self.worker)

    def _keep_lease(self) -> None:
        while not self._is_over.wait(self._leases.seconds / 6):
            with suppress(StoreError), self.database.transaction() as connection:
                self._leases.take(connection, self.worker)
        with suppress(StoreError), self.database.transaction() as connection:
            self._leases.release(connection, self.worker)

    def _begin(self, connection: Connection) -> str:
        """After an edit to an unfinished batch, the results that the edit cannot have changed are kept."""
        job = self._job
        namesakes = batches.select().where(batches.c.name == job.name).order_by(batches.c.started.desc())
        earlier = connection.execute(namesakes).first()
        series = secrets.token_hex(8)
        if earlier and not earlier.is_finished and not self._restart:
            series, keys = earlier.series, set(job.keys)
            rows = connection.execute(batch_rows.select().where(batch_rows.c.batch == earlier.id)).mappings()
            if kept := [{**row, "batch": job.id} for row in rows if row["key"] in keys]:
                connection.execute(self._insert, kept)
        connection.execute(
            batches.insert().values(
                id=job.id, name=job.name, series=series, round=0, is_finished=False, started=time.time()
            )
        )
        return series

    def record(self, position: int, outcome: RowOutcome, tools: Attempt | None = None) -> bool:
        """What the row wrote to tables is saved with it. False if another worker has done the row."""
        row = {"batch": self._job.id, "key": self._job.keys[position], "outcome": _dump(outcome)}
        with self.database.transaction() as connection:
            values = row | {"has_failed": outcome.error is not None}
            is_first = (
                connection.execute(self._insert.returning(batch_rows.c.key), values).first() is not None
            )
            if tools and is_first:
                tools.keep(connection)
        return is_first

    def count(self) -> int:
        with self.database.reading() as connection:
            return connection.scalar(select(func.count()).where(self._is_ours)) or 0

    def missing(self, among: Sequence[int] | None = None) -> list[int]:
        """The positions of the rows that have no outcome. `among` must be short."""
        keys, query = self._job.keys, select(batch_rows.c.key).where(self._is_ours)
        if among is not None:
            query = query.where(batch_rows.c.key.in_([keys[position] for position in among]))
        with self.database.reading() as connection:
            done = set(connection.scalars(query))
        return [each for each in (range(len(keys)) if among is None else among) if keys[each] not in done]

    def all_outcomes(self) -> list[RowOutcome] | None:
        """In the table's order, or None while any is missing."""
        with self.database.reading() as connection:
            rows = connection.execute(select(batch_rows.c.key, batch_rows.c.outcome).where(self._is_ours))
            saved = {key: outcome for key, outcome in rows}  # noqa: C416 - dict() takes a Result for a mapping
        return [_load(saved[key]) for key in self._job.keys] if len(saved) == len(self._job.keys) else None

    def round_after(self, spent: int | None) -> int:
        """The round of the queue to work in. However many workers report one as spent, it moves on once."""
        with self.database.transaction() as connection:
            if spent is not None:
                is_current = batches.c.round == spent
                connection.execute(batches.update().where(self._is_this, is_current).values(round=spent + 1))
            return int(connection.execute(select(batches.c.round).where(self._is_this)).scalar_one())

    def finish(self) -> None:
        with self.database.transaction() as connection:
            connection.execute(batches.update().where(self._is_this).values(is_finished=True))
