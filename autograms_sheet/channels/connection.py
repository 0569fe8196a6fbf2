"""Keeps one messaging channel at work in a server. Its failure is told, and stops nothing else."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

from autograms_sheet.channels.delivery import Delivery
from autograms_sheet.channels.messaging import Messaging
from autograms_sheet.channels.protocol import (
    Adapter,
    Bounce,
    ChannelError,
    Listener,
    Received,
    WrongKey,
)
from autograms_sheet.channels.refusal import log
from autograms_sheet.problems import StoreError
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.under_way import TurnsUnderWay

FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0


class ChannelConnection:
    def __init__(
        self, agent: LiveAgent, adapter: Adapter, turns: TurnsUnderWay, messages_a_minute: int | None
    ) -> None:
        self.adapter = adapter
        self._delivery = Delivery(agent, adapter)
        self._messaging = Messaging(agent, adapter, turns, messages_a_minute, self._delivery.wake)
        self._tasks: list[asyncio.Task[NoReturn]] = []
        self._trouble: str | None = None
        self._is_checked = False
        # By the monotonic clock. None while no message can come in.
        self.hearing_since: float | None = None
        # Until when another refused request is not worth a line in the log.
        self.quiet_until = 0.0

    async def receive(self, received: Received) -> None:
        """Returns once all that a webhook brought is in the store."""
        for update in received.updates:
            await (
                self._delivery.bounce(update)
                if isinstance(update, Bounce)
                else self._messaging.receive(update)
            )

    async def _connect(self) -> None:
        if not self._is_checked:
            name = await self.adapter.check()
            where = "" if isinstance(self.adapter, Listener) else f", at /channels/{self.adapter.name}"
            log.info("On %s as %s%s.", self.adapter.name, name, where)
            self._is_checked = True
        await self._delivery.set_trouble(None)
        self.hearing_since = time.monotonic()
        try:
            if isinstance(self.adapter, Listener):
                await self.adapter.listen(self._messaging.receive)
            await asyncio.Future()
        finally:
            self.hearing_since = None

    async def _report(self, error: Exception) -> None:
        if isinstance(error, ChannelError | StoreError):
            reason, detail = error.message, ""
        else:
            # Its words may quote an address that holds a key.
            reason = f"It met a fault of ours ({type(error).__name__})."
            detail = "\n" + "".join(traceback.format_tb(error.__traceback__))
        if reason != self._trouble:
            self._trouble = reason
            advice = (
                "Correct that, and start again." if isinstance(error, WrongKey) else "It will be tried again."
            )
            log.error("The channel %s is not working. %s %s%s", self.adapter.name, reason, advice, detail)
        with suppress(StoreError):
            await self._delivery.set_trouble(reason)

    async def _keep_up(self, work: Callable[[], Awaitable[object]]) -> NoReturn:
        pause = FIRST_PAUSE_SECONDS
        while True:
            try:
                await work()
            except Exception as error:
                await self._report(error)
                pause = _LONGEST_PAUSE_SECONDS if isinstance(error, WrongKey) else pause
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    def open(self) -> None:
        jobs = (self._connect, self._messaging.run, self._delivery.run)
        self._tasks = [asyncio.create_task(self._keep_up(job)) for job in jobs]

    def stop_hearing(self) -> None:
        for task in self._tasks[:-1]:
            task.cancel()

    async def close(self) -> None:
        """What has not been sent stays in the store."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.adapter.close()
