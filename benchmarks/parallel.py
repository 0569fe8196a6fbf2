"""The time that eight calls to a slow model server take, against one call.

    python benchmarks/parallel.py [--delay SECONDS]

The server is a stand-in on loopback that waits and then answers, reached through the real client.
"""

import argparse
import asyncio
import time
from statistics import median

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.build import build_graph
from autograms_sheet.tasks.choose import Models
from tests.llm.stand_in import StandIn
from tests.tables import book

CALLS, ROUNDS = 8, 5
AGENTS = [f"agent{number}" for number in range(CALLS)]
FLOW = f"""
    | name             | action   | instruction | transitions | for each | inputs |
    | one(items)       | call     | agent0(1)   | return      |          |        |
    | at_once(items)   | parallel | agent0(item) | return     | item in items |   |
    | as_inputs(items) | python   | inputs      | return      |          | {", ".join(AGENTS)} |
    | in_turn(items)   | call     | agent0(item) | return     | item in items |   |
""" + "\n".join(f"| {name}(item) | thought | Think of {{{{ item }}}}. | return | | |" for name in AGENTS)


async def measure(server: StandIn) -> dict[str, list[float]]:
    graph, problems = build_graph(book(FLOW))
    assert not problems.errors, problems.errors
    interpreter = Interpreter(graph, Models(graph, "slow", server.url))
    times: dict[str, list[float]] = {name: [] for name in ("one", "at_once", "as_inputs", "in_turn")}
    try:
        # The first call also imports the client.
        await interpreter.call("one", [[]], {})
        for _ in range(ROUNDS):
            for name, taken in times.items():
                asked, started = len(server.requests), time.perf_counter()
                await interpreter.call(name, [list(range(CALLS))], {})
                taken.append(time.perf_counter() - started)
                assert len(server.requests) - asked == (1 if name == "one" else CALLS)
    finally:
        await interpreter.models.close()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--delay", type=float, default=1.0)
    delay = parser.parse_args().delay
    with StandIn() as server:
        server.rule = lambda request: time.sleep(delay) or "Done."
        times = asyncio.run(measure(server))
    one = median(times["one"])
    for name, taken in times.items():
        middle = median(taken)
        print(f"{name}: {middle:.2f} s, {middle / one:.2f} times one call; at worst {max(taken) / one:.2f}")


if __name__ == "__main__":
    main()
