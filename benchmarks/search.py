"""How long a table takes to index, to index again after one edit, and to search; and how well it finds.

    python benchmarks/search.py [--rows 20000] [--data FOLDER]

The peer is the plain way: the same model embeds every row again whenever the table changes.
FOLDER holds clinc.dev.jsonl, from which an FAQ is made to measure "nothing close".
"""

import argparse
import asyncio
import json
import os
import random
import time
from collections.abc import Awaitable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from autograms_sheet.embeddings.embedder import Embedder, Ranker
from autograms_sheet.embeddings.files import for_tables
from autograms_sheet.knowledge.table_search import TableSearch

VERBS = ("return", "clean", "repair", "register", "recycle", "assemble", "insure", "store", "upgrade", "ship")
THINGS = ("kettle", "bicycle", "sofa", "laptop", "tent", "guitar", "drill", "pram", "camera", "mattress")
WAYS = ("at any branch", "through the app", "by phoning support", "with the form in the box", "by post")


def generated_rows(count: int) -> list[str]:
    chance = random.Random(0)
    rows = []
    # Numbers of one length, so that a bigger table does not have longer rows too.
    for number in chance.sample(range(100_000, 1_000_000), count):
        verb, thing, way = chance.choice(VERBS), chance.choice(THINGS), chance.choice(WAYS)
        days = chance.randint(2, 30)
        rows.append(f"How do I {verb} {thing} model {number}?\nYou can {verb} it {way}. Allow {days} days.")
    return rows


async def seconds(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


async def speed(count: int, embedder: Embedder, ranker: Ranker | None) -> None:
    rows = generated_rows(count)
    edited = ["Do you sell gift cards?\nYes, at every till.", *rows[1:]]
    again = ["Is there a lift?\nYes, by the door.", *rows[1:]]
    running, restarted = TableSearch(embedder, ranker), TableSearch(embedder, ranker)
    peer = await seconds(embedder.embed(edited))
    times = {
        "index": await seconds(running.search("FAQ", rows, "warm up", 3)),
        "one edit, while running": await seconds(running.search("FAQ", edited, "gift voucher", 3)),
        "one edit, after a restart": await seconds(restarted.search("FAQ", again, "elevator", 3)),
    }
    queries = [f"I need to {verb} my {thing}" for verb in VERBS for thing in THINGS]
    answer = median([await seconds(running.search("FAQ", edited, query, 3)) for query in queries])
    print(f"{count} rows; embedding every row once takes {peer:.1f} s")
    for name, taken in times.items():
        print(f"  {name}: {taken:.2f} s, {taken / peer:.4f} of that")
    print(f"  answer: {answer * 1000:.1f} ms (median of {len(queries)})")


async def quality(folder: Path, half: str, embedder: Embedder, ranker: Ranker | None) -> None:
    """Each case is a five-row FAQ: an example as the question, the condition as the answer."""
    cases = [json.loads(line) for line in (folder / "clinc.dev.jsonl").read_text("utf-8").splitlines()]
    search, right, empty, unrelated = TableSearch(embedder, ranker), [], [], []
    for case in cases[: len(cases) // 2] if half == "first" else cases[len(cases) // 2 :]:
        rows = [
            f"{said[0]}\n{option}" for said, option in zip(case["examples"], case["options"], strict=True)
        ]
        found = [row for row, _ in await search.search("FAQ", rows, case["user"], 1)]
        if case["answer"] is None:
            unrelated.append(not found)
        else:
            right.append(found == [case["answer"]])
            empty.append(not found)
    print(f"with a right row: it is first in {sum(right)}/{len(right)}, nothing is close in {sum(empty)}")
    print(f"with no right row: nothing is close in {sum(unrelated)}/{len(unrelated)}")


async def main(arguments: argparse.Namespace) -> None:
    embedding, *ranking = for_tables(is_english=not arguments.multilingual)
    embedder, ranker = Embedder(embedding), Ranker(*ranking) if ranking else None
    await TableSearch(embedder, ranker).search("FAQ", ["Loading"], "is not timed", 1)
    if arguments.data:
        await quality(arguments.data, arguments.half, embedder, ranker)
    if arguments.rows:
        await speed(arguments.rows, embedder, ranker)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--data", type=Path, help="the folder of routing cases")
    parser.add_argument("--half", choices=("first", "second"), default="second")
    parser.add_argument("--multilingual", action="store_true")
    with TemporaryDirectory() as cache:
        os.environ["AUTOGRAMS_SHEET_CACHE"] = cache
        asyncio.run(main(parser.parse_args()))
