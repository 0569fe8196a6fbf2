"""The wait for the first word of the tenth reply, on the embedded model, beside the runtime's own time.

    python benchmarks/first_word.py

The runtime is timed on the same prompt, with all but the new tokens already read. The new tokens are the
user's message and the row's instruction, which follows it.
"""

import asyncio
import time
from statistics import median

from local_model import ask

from autograms_sheet.engine.events import Event, Said
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.build import build_graph
from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.openai.request import alternating
from autograms_sheet.llm.protocol import Completion, OnText, Request
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.prompted import PromptedModel

SHEET = [
    ["name", "action", "instruction", "transitions"],
    ["hello", "chat_exact", "Ask me about any country."],
    ["talk", "chat", "Answer in under ten words.", "talk"],
]
COUNTRIES = ("Peru", "Kenya", "Norway", "Nepal", "Chile", "Egypt", "Spain", "Japan", "Ghana", "Cuba", "Italy")


class Watched(EmbeddedModel):
    last: Request

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        self.last = request
        return await super().complete(request, on_text)


async def runtime_seconds(model: Watched, message: str, other: str) -> tuple[float, int]:
    """Another message of the same length takes the place of the last, so that it is new."""
    *earlier, said, instruction = model.last.messages
    messages = alternating(
        [*earlier, said._replace(content=said.content.replace(message, other)), instruction]
    )
    answer = await ask(model, [each._asdict() for each in messages], max_tokens=1)
    return answer["reading"], answer["read"]


async def main() -> None:
    graph, model = build_graph(Book("talk", [Tab.of("Flow", SHEET)]))[0], Watched()
    interpreter = Interpreter(graph, Models(graph, PromptedModel(model)))
    state = (await interpreter.start()).state
    pairs, words_at = [], []

    def note_time(event: Event) -> None:
        if isinstance(event, Said):
            words_at.append(time.perf_counter())

    try:
        for number, country in enumerate(COUNTRIES, 1):
            await interpreter.read_ahead(state)
            words_at.clear()
            message, sent = f"What is the capital of {country}?", time.perf_counter()
            state = (await interpreter.send(state, message, note_time)).state
            if number >= 9:
                own, tokens = await runtime_seconds(model, message, f"Name the largest city in {country}.")
                pairs.append((words_at[0] - sent, own))
                print(f"turn {number}: {pairs[-1][0]:.2f} s; the runtime {own:.2f} s for {tokens} tokens")
    finally:
        await model.close()
    print(f"median ratio {median(ours / own for ours, own in pairs):.2f}")


if __name__ == "__main__":
    asyncio.run(main())
