"""Shares a batch between machines through a DBOS queue. The queue hands out work; the ledger holds results.

DBOS takes up a dead worker's jobs only when a worker with the same executor id starts, and that may never
happen. So each process has its own id and a lease on it, and the others recover an id whose lease lapses.
"""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from dbos import DBOS, DBOSConfig, SetWorkflowID, WorkflowSerializationFormat
from sqlalchemy.exc import DBAPIError

from autograms_sheet.batch.job import FORMAT, RowOutcome
from autograms_sheet.batch.worker import Worker
from autograms_sheet.problems import StoreError
from autograms_sheet.store.leases import Leases
from autograms_sheet.util.blocking import in_background
from autograms_sheet.util.progress import Advance

# A job on the queue costs far more than a quick row, but long jobs leave machines idle at the end.
_JOBS_WANTED, _MOST_ROWS_A_JOB = 400, 25
_POLL_SECONDS = 0.2

# Given a handler, DBOS adds none of its own, which would print tracebacks over the progress bar.
logging.getLogger("dbos").addHandler(logging.NullHandler())


class _Queue:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._ledger = worker, worker.ledger
        self._name = f"batch-{worker.job.id}-{worker.ledger.series}"
        self._total = len(worker.job.keys)
        self._rows_a_job = min(self._total // _JOBS_WANTED + 1, _MOST_ROWS_A_JOB)
        self._claims = Leases(worker.ledger.database)
        self._under_way: set[Future[None]] = set()
        self._failure: BaseException | None = None
        self._is_stopping = False

    def _do_job(self, first: int) -> None:
        """A job that ends early leaves its rows without outcomes, and the next round finds them."""
        try:
            positions = self._ledger.missing(range(first, min(first + self._rows_a_job, self._total)))
            self._under_way.add(work := in_background(self._worker.do_rows(positions)))
            if self._is_stopping:
                work.cancel()
            work.result()
            self._under_way.discard(work)
        except Exception as error:
            self._failure = self._failure or error

    @contextmanager
    def joined(self) -> Iterator[None]:
        with self._ledger.database.reading() as connection:
            url = connection.engine.url.render_as_string(hide_password=False)
        config = DBOSConfig(
            name="autograms-sheet",
            application_version=str(FORMAT),
            executor_id=self._ledger.worker,
            system_database_url=url,
            sys_db_pool_size=6,
            # Neither notices nor prepared statements pass through a pooler such as PgBouncer.
            use_listen_notify=False,
            db_engine_kwargs={"connect_args": {"prepare_threshold": None}},
        )

        # The portable format is JSON, where DBOS would otherwise pickle.
        @DBOS.workflow(name="batch_rows", serialization_type=WorkflowSerializationFormat.PORTABLE)
        def do_job(first: int) -> None:
            self._do_job(first)

        self._workflow = do_job
        try:
            DBOS(config=config)
            DBOS.listen_queues([self._name])
            DBOS.launch()
            DBOS.register_queue(
                self._name,
                worker_concurrency=self._worker.at_once,
                polling_interval_sec=_POLL_SECONDS,
                on_conflict="always_update",
            )
            yield
        finally:
            self._is_stopping = True
            for work in list(self._under_way):
                work.cancel()
            DBOS.destroy(destroy_registry=True)

    def _enqueue(self, round_number: int) -> None:
        """Every worker enqueues the same ids, so each job is there once, whoever stops halfway."""
        for first in sorted({each - each % self._rows_a_job for each in self._ledger.missing()}):
            with SetWorkflowID(f"{self._name}/{round_number}/{first}"):
                DBOS.enqueue_workflow(self._name, self._workflow, first)

    def _recover_abandoned_jobs(self) -> None:
        taken = DBOS.list_workflows(queue_name=self._name, status="PENDING", load_input=False)
        for executor in {job.executor_id for job in taken if job.executor_id} - {DBOS.executor_id}:
            with self._ledger.database.transaction() as connection:
                if has_lapsed := self._claims.take(connection, executor):
                    self._claims.release(connection, executor)
            if has_lapsed:
                DBOS.recover_workflows([executor])

    def _is_empty(self) -> bool:
        return not DBOS.list_workflows(queue_name=self._name, status=["ENQUEUED", "PENDING"], limit=1)

    def drain(self, advance: Advance) -> list[RowOutcome]:
        shown = self._ledger.count()
        self._enqueue(round_number := self._ledger.round_after(None))
        while self._failure is None:
            started = time.monotonic()
            is_empty, count = self._is_empty(), self._ledger.count()
            advance(count - shown)
            shown = count
            if count == self._total and (outcomes := self._ledger.all_outcomes()) is not None:
                return outcomes
            if is_empty:
                self._enqueue(round_number := self._ledger.round_after(round_number))
            self._recover_abandoned_jobs()
            # Counting takes longer as the batch grows, so it is kept to a small share of the time.
            time.sleep(min(_POLL_SECONDS + 10 * (time.monotonic() - started), 5))
        raise self._failure


def work_shared(worker: Worker, advance: Advance) -> list[RowOutcome]:
    """Returns when every row has an outcome, whichever machine gave it."""
    if (outcomes := worker.ledger.all_outcomes()) is not None:
        return outcomes
    database, queue = worker.ledger.database, _Queue(worker)
    try:
        with queue.joined():
            return queue.drain(advance)
    except DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
        raise StoreError(f'The queue in "{database.name}" cannot be used: {cause}.') from None
