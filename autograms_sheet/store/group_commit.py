"""Lets many writers of a SQLite store share one wait for the disk."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from autograms_sheet.problems import StoreError
from autograms_sheet.store.database import Database, Unavailable

_LARGEST_GROUP = 100


class _Write(NamedTuple):
    work: Callable[[], Any]
    is_durable: bool
    done: Future[Any]


class GroupCommit:
    """A write's transaction becomes a savepoint, so it can fail alone. Nobody is told until the commit."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: SimpleQueue[_Write] = SimpleQueue()

    def add(self, work: Callable[[], Any], *, is_durable: bool) -> Future[Any]:
        self._waiting.put(write := _Write(work, is_durable, Future()))
        return write.done

    def _take_group(self) -> list[_Write]:
        group: list[_Write] = []
        with suppress(Empty):
            while len(group) < _LARGEST_GROUP:
                if (write := self._waiting.get_nowait()).done.set_running_or_notify_cancel():
                    group.append(write)
        return group

    def commit_waiting(self) -> None:
        if not (group := self._take_group()):
            return
        endings = []
        try:
            with self._database.group(is_durable=any(write.is_durable for write in group)):
                for write in group:
                    try:
                        endings.append(partial(write.done.set_result, write.work()))
                    except Unavailable:  # A full disk, for one, ends the whole transaction.
                        raise
                    except Exception as error:
                        endings.append(partial(write.done.set_exception, error))
        except Exception as error:
            failure = error if isinstance(error, StoreError) else Unavailable(str(error))
            endings = [partial(write.done.set_exception, failure) for write in group]
        for end in endings:
            end()
