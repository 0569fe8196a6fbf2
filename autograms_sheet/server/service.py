"""What the routes of one server share."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, NoReturn

from fastapi import Depends, Request

from autograms_sheet.channels.connection import ChannelConnection
from autograms_sheet.channels.protocol import Adapter
from autograms_sheet.channels.refusal import log
from autograms_sheet.channels.web import WebChannel
from autograms_sheet.runtime.reloader import NOT_RELOADED, RELOADED, Reloader
from autograms_sheet.runtime.under_way import TurnsUnderWay
from autograms_sheet.server.picture import Picture
from autograms_sheet.server.scheduler import Scheduler

_SECONDS_BETWEEN_LOOKS = 0.3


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
        self._reloading = asyncio.Lock()

    async def reload(self) -> None:
        async with self._reloading:
            if await self.reloader.switch_to(await asyncio.to_thread(self.reloader.read)):
                self.picture = Picture(self.agent.graph)
                log.info(RELOADED)
                for problem in self.agent.problems:
                    log.warning("%s", problem)
            else:
                log.warning("%s\n%s", "\n".join(map(str, self.reloader.problems.errors)), NOT_RELOADED)

    async def watch_sheet(self) -> NoReturn:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if await asyncio.to_thread(self.reloader.has_changed):
                await self.reload()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
