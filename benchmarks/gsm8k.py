"""Accuracy and cost of the reasoning samples on the same GSM8K problems.

    python benchmarks/gsm8k.py --data test.csv --answers answers.jsonl [--items 30] [--minutes 5]

The data has the columns `question` and `answer`. Each result is added to the answers file as it comes,
so a run that stops goes on from there. Use a new file for another model or an edited sample.
"""

import argparse
import asyncio
import csv
import json
import time
from itertools import islice
from pathlib import Path
from typing import Any

from autograms_sheet.engine.events import Thought
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tasks.choose import Models
from autograms_sheet.util.resources import SAMPLE_SHEETS

Record = dict[str, Any]


async def solve(interpreter: Interpreter, question: str) -> Record:
    started = time.perf_counter()
    outcome = await interpreter.call("solve", [question], {})
    return {
        "result": outcome.result,
        "calls": outcome.usage.requests,
        "input": outcome.usage.input_tokens,
        "output": outcome.usage.output_tokens,
        "seconds": time.perf_counter() - started,
        "thoughts": [event.text for event in outcome.events if isinstance(event, Thought)],
    }


async def fill_in(options: argparse.Namespace, questions: list[str], done: set[tuple[str, int]]) -> None:
    graphs = {name: load_graph(SAMPLE_SHEETS / f"{name}.xlsx")[0] for name in options.samples}
    models = Models(graphs[options.samples[0]], options.model, options.base_url)
    deadline = time.monotonic() + options.minutes * 60
    try:
        for item, question in enumerate(questions):
            for name, graph in graphs.items():
                if (name, item) not in done and time.monotonic() < deadline:
                    record = {"sample": name, "item": item} | await solve(
                        Interpreter(graph, models), question
                    )
                    with options.answers.open("a", encoding="utf-8") as file:
                        print(json.dumps(record), file=file)
    finally:
        await models.close()


def read_records(path: Path) -> dict[tuple[str, int], Record]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {(record["sample"], record["item"]): record for record in map(json.loads, lines)}


def report(samples: list[str], answers: list[float], records: dict[tuple[str, int], Record]) -> None:
    items = [item for item in range(len(answers)) if all((name, item) in records for name in samples)]
    print(f"{len(items)} of {len(answers)} problems have been tried by every sample.")
    right = {name: {n for n in items if records[name, n]["result"] == answers[n]} for name in samples}
    for name in samples:
        calls, read, written = (
            sum(records[name, n][key] for n in items) for key in ("calls", "input", "output")
        )
        gained, lost = len(right[name] - right[samples[0]]), len(right[samples[0]] - right[name])
        print(
            f"{name}: {len(right[name])} right (+{gained} -{lost} against {samples[0]}), "
            f"{calls} calls, {read:,} tokens read, {written:,} written"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--answers", type=Path, required=True)
    parser.add_argument("--items", type=int, default=30)
    parser.add_argument("--samples", nargs="+", default=["chain_of_thought", "self_consistency"])
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start nothing new after this")
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    options = parser.parse_args()
    with options.data.open(encoding="utf-8", newline="") as file:
        problems = list(islice(csv.DictReader(file), options.items))
    asyncio.run(fill_in(options, [each["question"] for each in problems], set(read_records(options.answers))))
    answers = [float(each["answer"].replace(",", "")) for each in problems]
    report(options.samples, answers, read_records(options.answers))


if __name__ == "__main__":
    main()
