import asyncio
import json

from autograms_sheet.llm.protocol import Completion, Usage


class FakeLanguageModel:
    """Gives its `replies` in order. It keeps the requests, and notes how many of them overlap."""

    name = "fake"
    context_tokens = 8192

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []
        self.running = self.most_at_once = 0

    async def complete(self, request, on_text=None):
        self.requests.append(request)
        reply = self.replies.pop(0)
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        for _ in range(10):
            await asyncio.sleep(0)
        self.running -= 1
        if isinstance(reply, Completion):
            return reply
        return Completion(reply if isinstance(reply, str) else json.dumps(reply), Usage(requests=1))
