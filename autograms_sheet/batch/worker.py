"""Does rows and saves their outcomes, a limited number at once."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from autograms_sheet.batch.job import Job, RowOutcome
from autograms_sheet.batch.ledger import Ledger
from autograms_sheet.problems import Conflict
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.progress import Advance


class Worker:
    """`on_failure` gets a row's position and its error, as soon as it fails."""

    def __init__(
        self, job: Job, ledger: Ledger, at_once: int, on_failure: Callable[[int, str], None]
    ) -> None:
        self.job, self.ledger, self._on_failure = job, ledger, on_failure
        self.at_once = at_once if job.script is None else 1
        self.rows_done = 0
        self._room = asyncio.Semaphore(self.at_once)

    async def _do_row(self, position: int) -> RowOutcome:
        outcome, tools = await self.job.do_row(position, self.ledger.series)
        is_kept = False
        try:
            # A row whose writes have lapsed is left without an outcome, and so is done again.
            with suppress(Conflict):
                is_kept = await asyncio.to_thread(self.ledger.record, position, outcome, tools)
        finally:
            if tools and is_kept:
                tools.release()
            elif tools:
                await tools.drop()
        return outcome

    async def do_rows(self, positions: Iterable[int], advance: Advance | None = None) -> None:
        for position in positions:
            async with self._room:
                outcome = await self._do_row(position)
            self.rows_done += 1
            if outcome.error is not None:
                self._on_failure(position, outcome.error)
            if advance:
                advance(1)


def work_alone(worker: Worker, advance: Advance) -> list[RowOutcome]:
    async def do_all(waiting: Iterable[int]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(worker.at_once):
                    group.create_task(worker.do_rows(waiting, advance))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    while (outcomes := worker.ledger.all_outcomes()) is None:
        wait_for(do_all(iter(worker.ledger.missing())))
    return outcomes
