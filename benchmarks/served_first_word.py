"""The wait for the first word of a written reply, on a server that must first rule out two interjections.

    python -m benchmarks.served_first_word [--delay SECONDS]

The server is a stand-in on loopback that waits and then answers, reached through the real client. The peer
is one request to it: the same sheet without its interjections.
"""

import argparse
import asyncio
import time
from statistics import median

from autograms_sheet.engine.events import passing_text_to
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.build import build_graph
from autograms_sheet.tasks.choose import Models
from tests.llm.stand_in import StandIn, streams
from tests.tables import book

ROUNDS = 7
START = """
    | name | action | instruction | transitions | conditions | interjection |
    | hello | chat_exact | How can I help? | book | {} | |
"""
BRANCH = "| | | | refund | wants a refund | |\n| refund | chat | Give a refund | hello | | |\n"
BOOK = "| book | chat | Take a booking | hello | | |\n"
ASIDES = """| hours | end | We open at nine. | | | asks about opening hours |
    | parking | end | Park behind the shop. | | | asks about parking |
"""
# Each sheet, and the letter that the server picks in it.
SHEETS = {
    "one request": (START.format("") + BOOK, ""),
    "interjections": (START.format("") + BOOK + ASIDES, "C"),
    "interjections and two conditions": (START.format("wants to book") + BRANCH + BOOK + ASIDES, "A"),
}


async def first_word(flow: str, server: StandIn) -> float:
    graph, problems = build_graph(book(flow))
    assert not problems.errors, problems.errors
    interpreter = Interpreter(graph, Models(graph, "slow", server.url))
    state, waits = (await interpreter.start()).state, []
    arrivals: list[float] = []
    on_event = passing_text_to(lambda _: arrivals.append(time.perf_counter()))
    for number in range(ROUNDS):
        arrivals.clear()
        started = time.perf_counter()
        outcome = await interpreter.send(state, f"I would like to book a table for {number + 2}", on_event)
        assert outcome.visited[-1] == "book", outcome.visited
        waits.append(arrivals[0] - started)
    await interpreter.models.close()
    return median(waits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--delay", type=float, default=1.0)
    delay, waits = parser.parse_args().delay, {}
    for name, (flow, letter) in SHEETS.items():
        with StandIn() as server:
            server.rule = lambda request, letter=letter: (
                time.sleep(delay) or (streams("Of ", "course.") if request.get("stream") else letter)
            )
            waits[name] = asyncio.run(first_word(flow, server))
        print(f"{name}: {waits[name]:.2f} s, {waits[name] / waits['one request']:.2f} times one request")


if __name__ == "__main__":
    main()
