"""An adapter joined to its stand-in, with no store between them."""

import asyncio
import time
from contextlib import contextmanager
from importlib import import_module

from autograms_sheet.channels.adapters import adapter_named, listening
from autograms_sheet.channels.protocol import Listener, Outgoing
from autograms_sheet.graph.build import build_graph
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.write import write_tabs
from tests.tables import book, grids

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010806000000"
    "1f15c4890000000d49444154789c6360606060000000050001a5f645400000000049454e44ae426082"
)
STAND_INS = {
    "telegram": ("telegram", "TelegramStandIn", "4242"),
    "slack": ("slack", "SlackStandIn", "U0SAM"),
    "whatsapp": ("whatsapp", "WhatsAppStandIn", "+447700900123"),
    "sms": ("twilio", "TwilioStandIn", "+14155550123"),
}


def stand_in_for(name):
    """A new stand-in, and somebody who might write to it."""
    module, kind, contact = STAND_INS[name]
    return getattr(import_module(f"tests.channels.stand_ins.{module}"), kind)(), contact


class Line:
    def __init__(self, name, service, contact, runner):
        self.service, self.contact, self.run = service, contact, runner.run
        self.adapter = adapter_named(name)
        self.graph = build_graph(book("| action | instruction |\n| end | Bye. |"))[0]
        self.heard, self.receive, self.listener = [], self._keep, None

    async def _keep(self, incoming):
        self.heard.append(incoming)

    def with_pictures(self, folder):
        (folder / "the map.png").write_bytes(PNG)
        (folder / "logo.svg").write_text("<svg/>")
        flow = "| action | instruction |\n| end | ![a](the map.png) ![b](logo.svg) |"
        write_tabs(grids(flow), folder / "agent.xlsx")
        self.graph = load_graph(str(folder / "agent.xlsx"))[0]

    def until(self, holds):
        """Listens until it holds, or the listener gives up."""

        async def listen():
            self.listener = self.listener or asyncio.create_task(
                self.adapter.listen(lambda each: self.receive(each))
            )
            async with asyncio.timeout(20):
                while not holds():
                    await asyncio.wait([self.listener], timeout=0.005)
                    if self.listener.done():
                        self.listener.result()

        self.run(listen())

    def hears(self, sent):
        """The update that the adapter makes of what the stand-in has just sent."""
        if not isinstance(self.adapter, Listener):
            [update] = self.adapter.read(sent).updates
            return update
        count = len(self.heard)
        self.until(lambda: len(self.heard) > count)
        return self.heard[count]

    def replies(self, text, buttons=(), markup="sheet", **outgoing):
        """What the contact is shown."""
        before = len(self.service.sent)
        outgoing = Outgoing([(text, markup)], buttons, **{"turn": 7, "last_heard": time.time()} | outgoing)
        for piece in self.adapter.pieces(outgoing, self.graph):
            self.run(self.adapter.send(self.contact, piece))
        return self.service.sent[before:]

    async def close(self):
        if self.listener:
            self.listener.cancel()
            await asyncio.wait([self.listener])
        await self.adapter.close()


@contextmanager
def line_to(name, monkeypatch):
    """The contact has written once before, so the service lets them be written to."""
    service, contact = stand_in_for(name)
    monkeypatch.setattr(listening, "FIRST_PAUSE", 0.01)
    with service, asyncio.Runner() as runner:
        for variable in ("TWILIO_WEBHOOK_URL", "WHATSAPP_TEMPLATE", "WHATSAPP_TEMPLATE_LANGUAGE"):
            monkeypatch.delenv(variable, raising=False)
        for variable, value in service.environment.items():
            monkeypatch.setenv(variable, value)
        if name == "telegram":
            service.chats.add(contact)
        elif name == "whatsapp":
            service.heard[contact] = time.time()
        line = Line(name, service, contact, runner)
        try:
            yield line
        finally:
            runner.run(line.close())
