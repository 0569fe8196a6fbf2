import asyncio
import inspect

from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.open_agent import LiveAgent


class Blocking:
    """A stored conversation whose calls wait for their results, each on a loop of its own."""

    def __init__(self, interpreter, store, name):
        self._conversation = Conversation(LiveAgent(interpreter, store), name, remembered=10)
        self.read()

    def __getattr__(self, name):
        found = getattr(self._conversation, name)
        return (lambda *given: asyncio.run(found(*given))) if inspect.iscoroutinefunction(found) else found
