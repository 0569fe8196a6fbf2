"""Plays cases, read as JSON lines, through whichever version of the product is on the path."""

import asyncio
import csv
import hashlib
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import autograms_sheet
from autograms_sheet.engine.events import Decided
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.language.data import as_json

if Path(autograms_sheet.__file__).with_name("runtime").is_dir():
    from autograms_sheet.llm.protocol import Completion, Request, Usage
    from autograms_sheet.runtime.loading import load_graph
    from autograms_sheet.tasks.choose import Models
else:  # The first release, which is the peer.
    from autograms_sheet.loading import load_graph
    from autograms_sheet.models.choose import Models
    from autograms_sheet.models.protocol import Completion, Request, Usage

_COLUMNS = ("name", "action", "instruction", "transitions", "conditions", "examples", "save as", "type")


class Recorded:
    """Keeps the language model's replies and their times, so that a stopped run goes on.

    What the model could have read while the user typed is read only if a request follows, and is not timed.
    """

    def __init__(self, model: Any, path: Path) -> None:
        self._model, self._path, self._hint = model, path, None
        lines = path.read_text("utf-8").splitlines() if path.exists() else []
        self._replies = {reply["key"]: reply for reply in map(json.loads, lines)}
        self.name, self.context_tokens, self.untimed = model.name, model.context_tokens, 0.0

    async def read_ahead(self, request: Request) -> None:
        self._hint = request

    async def complete(self, request: Request, on_text: Any = None) -> Completion:
        entered, key = time.perf_counter(), hashlib.sha256(repr(request).encode()).hexdigest()
        if key not in self._replies:
            await self._model.endpoint()
            if self._hint:
                await self._model.read_ahead(self._hint)
            started = time.perf_counter()
            reply = await self._model.complete(request)
            seconds = time.perf_counter() - started
            self._replies[key] = {
                "key": key,
                "text": reply.text,
                "sure": reply.confidence,
                "seconds": seconds,
            }
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(self._replies[key]) + "\n")
        self._hint = None
        self.untimed += time.perf_counter() - entered - self._replies[key]["seconds"]
        return Completion(self._replies[key]["text"], Usage(requests=1), self._replies[key]["sure"])

    async def close(self) -> None:
        await self._model.close()


async def play(interpreter: Interpreter, model: Recorded, messages: list[str]) -> dict[str, Any]:
    outcome = await interpreter.start()
    for message in messages:
        await interpreter.read_ahead(outcome.state)
        started, model.untimed = time.perf_counter(), 0.0
        outcome = await interpreter.send(outcome.state, message)
    seconds, state = time.perf_counter() - started - model.untimed, outcome.state
    reasons = [event.reason for event in outcome.events if isinstance(event, Decided)]
    return {
        "row": state.waiting_at,
        "values": as_json(state.public_variables() | {n: a.value for n, a in state.early_answers.items()}),
        "reply": next((r.partition(": ")[2] for r in reasons if r.startswith("built-in reply")), ""),
        "said": state.reply,
        "calls": outcome.usage.requests,
        "seconds": seconds,
    }


async def main(replies: Path, sheet: Path) -> None:
    models = None
    for line in sys.stdin:
        rows, messages = json.loads(line)
        with sheet.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, _COLUMNS)
            writer.writeheader()
            writer.writerows(rows)
        graph, _ = load_graph(sheet)
        is_first = models is None
        models = models or Models(graph, "local", wrap=lambda model: Recorded(model, replies))
        interpreter, model = Interpreter(graph, models), models.main.language_model
        if is_first:  # Loading the models is not timed.
            await play(interpreter, model, messages)
        print(json.dumps(await play(interpreter, model, messages)), flush=True)
    if models:
        await models.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(sys.argv[1]), Path(folder) / "case.csv"))
