"""What 20 lessons from the top of the inbox do for a router with vague conditions, with `--model local`.

    python benchmarks/teaching.py --data FOLDER [--set clinc]

The data folder holds `routing/`. Visitors send the first half of its messages, and pick the right branch if
they are offered it. The author teaches by the labels. The sheet that this gives is then sent the other half.
"""

import argparse
import asyncio
import csv
import random
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from teaching_routers import Router, router

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import LiveAgent, open_agent
from autograms_sheet.store.inbox import Lesson, View, latest
from autograms_sheet.teaching.changes import changes_for
from autograms_sheet.teaching.inbox import Inbox
from autograms_sheet.teaching.output import workbook_with
from autograms_sheet.testing.cases import read_cases
from autograms_sheet.testing.runner import run_case
from autograms_sheet.understanding import reader

LESSONS = 20
Cases = list[tuple[str, int | None]]
# A message, and the ids of the items that go with it.
Offer = tuple[str, list[int]]


def write_sheet(task: Router, path: Path) -> None:
    rows = [["", "", "", f"team{n}", condition] for n, condition in enumerate(task.conditions)]
    rows[0][:3] = "start", "chat_exact", task.question
    rows.append(["", "", "", "teamNone", "otherwise"])
    rows += [[row[3], "chat_exact", "Go on.", "end", ""] for row in list(rows)]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["name", "action", "instruction", "transitions", "conditions"], *rows])


async def feed(agent: LiveAgent, task: Router, cases: Cases) -> None:
    for message, answer in cases:
        await (conversation := Conversation(agent, via="web")).start()
        if doubt := (await conversation.send(message)).state.doubt:
            meant = None if answer is None else task.conditions[answer]
            await conversation.send(
                doubt.labels[doubt.meanings.index(meant) if meant in doubt.meanings else -1]
            )


async def score(interpreter: Interpreter, cases: Cases) -> Counter[str]:
    opening, found = (await interpreter.start()).state, Counter[str]()
    for message, answer in cases:
        row = (await interpreter.send(opening, message)).state.waiting_at
        found["asked" if row == "start" else "right" if row == f"team{answer}" else "wrong"] += 1
    return found


async def taught(agent: LiveAgent, task: Router, offers: list[Offer], sheet: Path) -> Interpreter:
    """The agent of the workbook that the author downloads, once its new tests have passed."""
    inbox, answers = Inbox(agent), dict(task.cases)
    chosen = [(text, ids, answers[text]) for text, ids in offers if answers[text] is not None][:LESSONS]
    for text, ids, answer in chosen:
        await inbox.teach(ids[0], Lesson(text, task.conditions[answer], f"team{answer}"), ids[1:])
    changes = await changes_for(agent.graph, await inbox.lessons())
    (copy := sheet.with_name("taught.xlsx")).write_bytes(workbook_with(changes, str(sheet))[0])
    await inbox.reopen([each for _, ids, _ in chosen for each in ids])
    interpreter = agent.interpreter.with_graph(load_graph(copy)[0])
    results = [await run_case(interpreter, case) for case in read_cases(interpreter.graph)[0]]
    assert len(results) == len(chosen) and all(result.passed for result in results)
    return interpreter


async def main(agent: LiveAgent, task: Router, sheet: Path, draws: int) -> None:
    await agent.prepare()
    half = len(task.cases) // 2
    await feed(agent, task, task.cases[:half])
    [pile] = (await Inbox(agent).view(View(), half))["rows"]
    print(f"{pile['size']} of {half} messages are in the inbox, in {len(pile['groups'])} groups")
    from_the_top = [(group["wordings"][0]["message"], group["ids"]) for group in pile["groups"]]
    items = await agent.store.read(lambda connection: latest(connection, agent.id, View(), half))
    each_one = [(item.incident.message, [item.id]) for item in items]
    orders = {"from the top": from_the_top} | {
        f"at random, seed {seed}": random.Random(seed).sample(each_one, len(each_one))
        for seed in range(draws)
    }
    before = await score(agent.interpreter, task.cases[half:])
    print(f"no lessons: {dict(before)}", flush=True)
    for name, offers in orders.items():
        after = await score(await taught(agent, task, offers, sheet), task.cases[half:])
        change = (after["wrong"] + after["asked"]) / (before["wrong"] + before["asked"]) - 1
        print(f"{LESSONS} {name}: {dict(after)}; wrong and asked together {change:+.0%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--set", choices=("banking", "clinc"), default="banking")
    parser.add_argument("--draws", type=int, default=5, help="how many sets of random lessons to try")
    arguments = parser.parse_args()
    # The same messages are read for every sheet, and the network never sees the examples.
    reader._fits_so_far, reader.act_logits = cache(lambda asked, message: {}), cache(reader.act_logits)
    with tempfile.TemporaryDirectory() as folder:
        write_sheet(task := router(arguments.set, arguments.data / "routing"), sheet := Path(folder, "a.csv"))
        with open_agent(load_graph(sheet)[0], "local", store=Path(folder, "store.db")) as agent:
            asyncio.run(main(agent, task, sheet, arguments.draws))
