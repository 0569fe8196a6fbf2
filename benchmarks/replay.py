"""How long a replay takes, against the engine's own time for the same turns.

    python benchmarks/replay.py [WORD_OF_A_CASE]

Times are processor time, the least of three. The engine runs with no store. The replay reads a SQLite store.
"""

import asyncio
import random
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from autograms_sheet.replay.past import Past
from autograms_sheet.replay.run import replay
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import LiveAgent, open_agent
from autograms_sheet.store.database import Database
from autograms_sheet.tasks.scripted import ScriptedModel

CONVERSATIONS = 300
FORM = """name,action,instruction,transitions,conditions,save as,type
age,ask,How old are you?,,,age,integer
guests,ask,How many guests?,"big, day",guests > 8,guests,integer
big,say,That needs the hall.,,,,
day,ask,Which day?,,,day,"one of: Monday, Tuesday"
sure,ask,Is that right?,,,sure,yes/no
,end,Booked for {{ guests }}.,,,,
"""
LOOP = """name,action,instruction,transitions,save as
add,chat_exact,Next item?,add,item
"""
# The sheet, what one person says, and the edit that is replayed.
CASES: dict[str, tuple[str, Callable[[random.Random], list[str]], tuple[str, str]]] = {
    "a form": (
        FORM,
        lambda r: [str(r.randint(9, 90)), str(r.randint(1, 8)), "Monday", "yes"],
        ("> 8", "> 9"),
    ),
    "one row, with nothing to work out": (LOOP, lambda r: [str(r.random()) for _ in range(10)], ("?", "!")),
}


async def talk(agent: LiveAgent, people: list[list[str]]) -> None:
    for messages in people:
        await (conversation := Conversation(agent)).start()
        for message in messages:
            await conversation.send(message)


async def run_engine(agent: LiveAgent, people: list[list[str]]) -> None:
    for messages in people:
        outcome = await agent.interpreter.start()
        for message in messages:
            outcome = await agent.interpreter.send(outcome.state, message)


async def run_replay(agent: LiveAgent, store: Path) -> None:
    past = Past(database := Database(store, is_read_only=True), agent.graph)
    past.agent = past.agents()[0].id
    found = [each async for each in replay(past, past.newest(None), agent.graph, agent.interpreter.models)]
    database.close()
    assert found and not any(each and each.reason for each in found)


async def seconds(work: Awaitable[None]) -> float:
    started = time.process_time()
    await work
    return time.process_time() - started


async def measure(name: str, folder: Path) -> None:
    sheet, said_by, edit = CASES[name]
    chance, source, store = random.Random(0), folder / "agent.csv", folder / "store.db"
    people = [said_by(chance) for _ in range(CONVERSATIONS)]
    # With no model to wait for, the engine is at its quickest.
    model = ScriptedModel([]) if sheet is LOOP else None
    source.write_text(sheet, encoding="utf-8")
    with open_agent(load_graph(source)[0], model, store=store) as agent:
        await talk(agent, people)
    source.write_text(sheet.replace(*edit), encoding="utf-8")
    times = []
    for _ in range(3):
        with open_agent(load_graph(source)[0], model) as agent:
            times.append((await seconds(run_engine(agent, people)), await seconds(run_replay(agent, store))))
    engine, replayed = map(min, zip(*times, strict=True))
    turns = sum(len(each) + 1 for each in people)
    figures = f"engine {engine:.2f} s, replay {replayed:.2f} s: {replayed / engine:.2f} times"
    print(f"{name}: {turns:,} turns, {figures}", flush=True)


if __name__ == "__main__":
    for case in (each for each in CASES if all(word in each for word in sys.argv[1:])):
        with TemporaryDirectory() as scratch:
            asyncio.run(measure(case, Path(scratch)))
