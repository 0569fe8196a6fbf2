"""Decides when the workbook of `serve --results` is made again, and swaps it in."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NoReturn

from sqlalchemy import Connection, func, select

from autograms_sheet.channels.refusal import log
from autograms_sheet.export.live import mark_for, read_mark, start_export
from autograms_sheet.problems import AutogramsError
from autograms_sheet.server.index_keeper import catch_up
from autograms_sheet.server.service import Service
from autograms_sheet.sheets.write import replace_files
from autograms_sheet.store.inbox import Tray
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.schema import inbox, row_changes
from autograms_sheet.store.totals import checksum

SECONDS_BETWEEN_LOOKS = 2.0
# After each export it rests so many times as long, and so takes at most a tenth of one processor.
REST = 9.0
_SECONDS_AT_THE_END = 15


def _check_unlocked(path: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            path.open("r+b").close()
    except OSError:
        raise AutogramsError(f'"{path}" is open in Excel, or is read-only.') from None


class Results:
    """`store` is the store's path or address."""

    def __init__(self, path: Path, store: str, agent: str) -> None:
        self._path, self._store, self._agent = path, store, agent
        self._rests_until, self._seconds_taken, self._deleted, self._trouble = 0.0, 0.0, 0, ""
        read_mark(path, agent)

    def _contents(self, connection: Connection) -> tuple[int, list[int | None]]:
        """How many have been deleted, and numbers that change with whatever else an export holds."""
        deleted, saved = checksum(connection, self._agent)
        written = select(func.max(row_changes.c.position)).where(row_changes.c.agent == self._agent)
        # A failed turn is in the export, and changes no conversation.
        latest = select(func.max(inbox.c.id)).where(inbox.c.agent == self._agent, inbox.c.tray == Tray.FAILED)
        failed = (latest.where(inbox.c.is_try == is_try) for is_try in (False, True))
        return deleted, [saved, *(connection.execute(each).scalar() for each in (written, *failed))]

    async def _replace(self, mark: str) -> None:
        with TemporaryFile() as workbook, start_export(self._store, self._agent, mark, workbook) as process:
            try:
                _, said = await asyncio.to_thread(process.communicate)
            except asyncio.CancelledError:
                process.kill()
                raise
            if process.returncode:
                cause = said.decode(errors="replace").strip().rpartition("\n")[2]
                raise AutogramsError(cause or "The export was stopped.")
            workbook.seek(0)
            # Someone may have saved over it meanwhile.
            await asyncio.to_thread(read_mark, self._path, self._agent)
            await asyncio.to_thread(replace_files, {self._path: workbook})

    async def _update(self, service: Service) -> None:
        await catch_up(service.store)
        deleted, contents = await service.store.report(self._contents)
        # What has been forgotten does not wait for the end of a rest.
        if deleted == self._deleted and time.monotonic() < self._rests_until:
            return
        mark = mark_for(self._agent, digest(deleted, contents))
        if await asyncio.to_thread(read_mark, self._path, self._agent) != mark:
            await asyncio.to_thread(_check_unlocked, self._path)
            began = time.monotonic()
            try:
                await self._replace(mark)
            finally:
                self._seconds_taken, self._deleted = time.monotonic() - began, deleted
                self._rests_until = time.monotonic() + REST * self._seconds_taken
        if self._trouble:
            log.info('"%s" is up to date again.', self._path)
        self._deleted, self._trouble = deleted, ""

    async def update(self, service: Service) -> None:
        try:
            await self._update(service)
        except (AutogramsError, OSError) as error:
            if not self._trouble:
                log.warning("%s The results will be brought up to date when that changes.", error)
            self._trouble = str(error)

    async def keep(self, service: Service) -> NoReturn:
        while True:
            await self.update(service)
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)

    async def finish(self, service: Service) -> None:
        """Adds the last conversations as the server stops, if that is quick. Else the next start does."""
        self._rests_until = 0
        with suppress(TimeoutError):
            seconds = _SECONDS_AT_THE_END if self._seconds_taken < _SECONDS_AT_THE_END else 0
            await asyncio.wait_for(self.update(service), seconds)
