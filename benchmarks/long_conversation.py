"""What a stored turn costs late in a conversation against early on, and how big the store grows.

    python benchmarks/long_conversation.py

The model is a stand-in that answers at once, so the figures are this program's own: routing, fitting the
history to the context, laying out the prompt, and saving to SQLite.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.build import build_graph
from autograms_sheet.llm.protocol import Completion, OnText, Request, Usage
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.store.async_store import AsyncStore
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.util.blocking import wait_for

SHEET = [
    ["name", "action", "instruction", "transitions", "conditions"],
    ["begin", "python", "turns = 0"],
    ["talk", "chat", "Reply to message {{ turns }}."],
    ["count", "python", "turns += 1", "talk; end", "turns < 100000"],
]
MESSAGE = "Here is one more short message from me."
REPLY = "Thank you. Here is a short reply to it."
ROUNDS = 30


class Instant:
    name = "instant"
    context_tokens = 8192

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        return Completion(REPLY, Usage(requests=1))

    async def read_ahead(self, request: Request) -> None:
        pass

    async def close(self) -> None:
        pass


def after(turns: int, interpreter: Interpreter, store: AsyncStore, name: str) -> Conversation:
    conversation = Conversation(LiveAgent(interpreter, store), name)
    wait_for(conversation.start())
    for _ in range(turns):
        wait_for(conversation.send(MESSAGE))
    return conversation


def milliseconds(conversation: Conversation) -> float:
    start = time.perf_counter()
    wait_for(conversation.send(MESSAGE))
    return (time.perf_counter() - start) * 1000


def main() -> None:
    graph, _ = build_graph(Book("long", [Tab.of("Flow", SHEET)]))
    interpreter = Interpreter(graph, Models(graph, PromptedModel(Instant())))
    with TemporaryDirectory() as scratch:
        long_store = AsyncStore(Path(scratch, "long.db"))
        after(5000, interpreter, long_store, "long")
        long_store.close()
        stored = sum(file.stat().st_size for file in Path(scratch).glob("long.db*"))
        text = 5000 * len(MESSAGE) + 5001 * len(REPLY)
        print(f"after 5,000 turns: {stored:,} bytes stored for {text:,} of text; ratio {stored / text:.2f}")

        # Early and late turns alternate, so that a machine whose speed drifts affects both alike.
        long_store, short_store = (
            AsyncStore(Path(scratch, "long.db")),
            AsyncStore(Path(scratch, "short.db")),
        )
        late = wait_for(Conversation(LiveAgent(interpreter, long_store), "long").read())
        pairs = []
        for number in range(ROUNDS):
            early = after(45, interpreter, short_store, f"short {number}")
            pairs += [(milliseconds(early), milliseconds(late)) for _ in range(10)]
        at_50, at_5000 = map(median, zip(*pairs, strict=True))
        print(f"a turn: {at_50:.2f} ms at 50, {at_5000:.2f} ms at 5,000; ratio {at_5000 / at_50:.2f}")
        long_store.close()
        short_store.close()


if __name__ == "__main__":
    main()
