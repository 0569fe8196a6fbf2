"""What the routes of one server share."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Annotated, NoReturn

from fastapi import Depends, Request

from autograms_sheet.channels.connection import ChannelConnection
from autograms_sheet.channels.protocol import Adapter
from autograms_sheet.channels.refusal import log
from autograms_sheet.channels.web import WebChannel
from autograms_sheet.problems import StoreError
from autograms_sheet.runtime.publishing import Publisher
from autograms_sheet.runtime.reloader import NOT_RELOADED, RELOADED, Reloader
from autograms_sheet.runtime.trial import Trial
from autograms_sheet.runtime.under_way import TurnsUnderWay
from autograms_sheet.server.picture import Picture
from autograms_sheet.server.scheduler import Scheduler

_SECONDS_BETWEEN_LOOKS = 0.3
_LOOKS_BETWEEN_QUERIES = 3
_LOOKS_BETWEEN_EXPIRIES = 12_000


class Service:
    def __init__(
        self, reloader: Reloader, adapters: Sequence[Adapter] = (), messages_a_minute: int | None = None
    ) -> None:
        assert reloader.agent.store
        self.reloader, self.agent, self.store = reloader, reloader.agent, reloader.agent.store
        self.turns = TurnsUnderWay()
        self.web = WebChannel(self.agent, self.turns)
        self.channels = {
            each.name: ChannelConnection(self.agent, each, self.turns, messages_a_minute) for each in adapters
        }
        self.scheduler = Scheduler(self.agent, self.turns, self.channels)
        self.picture = Picture(self.agent.graph)
        self.publisher = Publisher(reloader)
        self.trials: dict[str, Trial] = {}
        self._reloading = asyncio.Lock()

    async def _follow(self, *, is_reloaded: bool = False) -> None:
        trouble = self.publisher.trouble
        # While the store is down no turn can be saved either. The next look tries again.
        with suppress(StoreError):
            if await self.publisher.follow():
                self.picture = Picture(self.agent.graph)
                news = RELOADED if is_reloaded else "Changed over to the live version."
                log.info("%s", self.publisher.notice or news)
                for problem in self.agent.problems:
                    log.warning("%s", problem)
            elif self.publisher.trouble not in ("", trouble):
                log.warning("%s", self.publisher.trouble)
            elif is_reloaded:
                log.info("%s", self.publisher.notice)

    async def follow(self) -> None:
        """Changes over to the live version, which any server may have chosen."""
        async with self._reloading:
            await self._follow()

    async def reload(self) -> None:
        async with self._reloading:
            if await self.publisher.read_file():
                await self._follow(is_reloaded=True)
            else:
                log.warning("%s\n%s", "\n".join(map(str, self.reloader.problems.errors)), NOT_RELOADED)

    async def make_live(self, number: int) -> None:
        async with self._reloading:
            await self._follow()
            await self.publisher.make_live(number)
            await self._follow()

    async def watch_sheet(self) -> NoReturn:
        looks = count(1)
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            look = next(looks)
            if await asyncio.to_thread(self.reloader.has_changed):
                await self.reload()
            elif look % _LOOKS_BETWEEN_QUERIES == 0:
                await self.follow()
            if look % _LOOKS_BETWEEN_EXPIRIES == 0:
                await self.publisher.note_serving(True)
                with suppress(StoreError):
                    await asyncio.to_thread(self.publisher.sheets.expire)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
