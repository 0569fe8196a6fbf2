"""An adapter that keeps what it is sent, and conversations that belong to its contacts."""

import asyncio
import time
from collections import defaultdict
from contextlib import asynccontextmanager

from autograms_sheet.channels.delivery import Delivery
from autograms_sheet.channels.protocol import Webhook
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.store.contacts import add_contact, attach_session


class Phones(Webhook):
    """A "|" splits a text into pieces. `failures` are raised in turn, for each contact."""

    rate = contact_rate = 1000

    def __init__(self, name="sms"):
        self.name, self.outgoing, self.tries = name, [], []
        self.got, self.failures = defaultdict(list), defaultdict(list)

    def pieces(self, outgoing, graph):
        self.outgoing.append(outgoing)
        return [{"text": piece} for text, _ in outgoing.parts for piece in text.split("|")]

    async def send(self, contact, piece):
        self.tries.append((time.monotonic(), contact))
        await asyncio.sleep(0)
        if self.failures[contact] and (failure := self.failures[contact].pop(0)):
            raise failure
        self.got[contact].append(piece["text"])
        return f"id of {piece['text']}"

    async def close(self):
        pass

    check = download = address = read = None


def write(agent, work):
    with agent.store.database.transaction() as connection:
        return work(connection)


def contact_named(agent, address, channel="sms"):
    return write(agent, lambda each: add_contact(agent.store.database, each, agent.id, channel, address))


async def conversation_with(agent, address, channel="sms"):
    contact, conversation = contact_named(agent, address, channel), Conversation(agent, via=channel)
    await conversation.start(save=False)
    await conversation.save(lambda connection, stored: attach_session(connection, contact.id, stored.id))
    return conversation


@asynccontextmanager
async def delivering(agent, adapter):
    task = asyncio.create_task((delivery := Delivery(agent, adapter)).run())
    try:
        yield delivery
    finally:
        assert not task.done(), task.exception()
        task.cancel()
        await asyncio.wait([task])


async def soon(holds):
    async with asyncio.timeout(30):
        while not (found := holds()):
            await asyncio.sleep(0.01)
    return found
