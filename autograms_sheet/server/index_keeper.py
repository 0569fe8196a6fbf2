"""Keeps the search index and the totals up to date: when they are about to be read, and in the background."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import NoReturn

from autograms_sheet.problems import StoreError
from autograms_sheet.store.async_store import AsyncStore
from autograms_sheet.store.indexing import AT_ONCE, index_some, is_behind

_SECONDS_BETWEEN_ROUNDS = 60


async def catch_up(store: AsyncStore, seconds: float = 1, *, only_quiet: bool = False) -> bool:
    """False if there was more than could be done in `seconds`, as there is after an upgrade."""
    deadline, some = time.monotonic() + seconds, partial(index_some, store.database, only_quiet=only_quiet)
    if await store.read(partial(is_behind, only_quiet=only_quiet)):
        try:
            while await store.write(some, is_durable=False) == AT_ONCE:
                if time.monotonic() > deadline:
                    return False
        except StoreError:
            # A full disk must not hide the conversations, since deleting some is the cure.
            return False
    return True


async def keep_indexing(store: AsyncStore) -> NoReturn:
    while True:
        with suppress(StoreError):
            # A backlog gets at most half the time, and visitors the rest.
            while not await catch_up(store, 0.2, only_quiet=True):
                await asyncio.sleep(0.3)
        await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)
