"""Whether formulas agree with LibreOffice, and what a rule, a calculator and a lookup cost.

    python -m benchmarks.formulas [--seeds 1 2 3] [--formulas 2000] [--only agreement|speed]

LibreOffice must be installed. The engine and LibreOffice are other processes, so times are by the clock.
"""

import argparse
import asyncio
import random
import re
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.build import build_graph
from autograms_sheet.language.formula import FUNCTIONS
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.sheets.read import read_book
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.scripted import ScriptedModel
from benchmarks.formulas_agreement import calculator_differences, recalculate, seeded_differences
from benchmarks.formulas_calculators import CALCULATORS, LARGE, made
from benchmarks.formulas_seeded import PATTERNS

HEADER = ["name", "action", "instruction", "transitions", "conditions", "save as", "type"]
RULES = {
    "n >= 18": "n >= 18",
    'AND(n >= 18, plan = "gold")': 'n >= 18 and plan == "gold"',
    'OR(n * 4.35 > 900, plan <> "gold")': 'n * 4.35 > 900 or plan != "gold"',
    "AND(LEN(plan) > 2, MAX(n, 5) < 99)": "len(plan) > 2 and max(n, 5) < 99",
    'LEFT(plan, 2) = "go"': 'plan[:2] == "go"',
    "ROUND(n / 7, 1) > 2": "round(n / 7, 1) > 2",
    'ISNUMBER(SEARCH("ol", plan))': '"ol" in plan.lower()',
    "WEEKDAY(TODAY() + n, 2) > 5": "(today() + timedelta(n)).weekday() > 4",
    'MID(plan, 2, 2) = "ol"': 'plan[1:3] == "ol"',
    'UPPER(TRIM(plan)) = "GOLD"': 'plan.strip().upper() == "GOLD"',
    # This one goes to the engine.
    'SUBSTITUTE(plan, "g", "b") = "bold"': 'plan.replace("g", "b") == "bold"',
}


def agreement(seeds: list[int], count: int, folder: Path) -> None:
    used = set(re.findall(r"[A-Z][A-Z.\d]*(?=\()", str(PATTERNS))) & FUNCTIONS.keys()
    print(
        f"{len(used)} of {len(FUNCTIONS)} functions. Not seeded: {', '.join(sorted(FUNCTIONS.keys() - used))}"
    )
    for seed in seeds:
        found = {f"{count:,} formulas": list(seeded_differences(seed, count, folder))}
        for name, kind in CALCULATORS.items():
            compared, found_here = calculator_differences(kind, seed, 10, folder)
            found[f"{name}, {compared:,} cells over 10 sets of answers"] = found_here
        for what, differences in found.items():
            print(f"seed {seed}, {what}: {len(differences)} differ")
            for each in differences[:20]:
                print(f"    {each.formula}: {each.ours!r} here, {each.theirs!r} in LibreOffice")


def interpreter_of(book: Book) -> Interpreter:
    graph, problems = build_graph(book)
    assert not problems.errors, problems.errors
    return Interpreter(graph, Models(graph, ScriptedModel([])))


async def turn_times(book: Book, message: Callable[[int], str], turns: int = 30) -> list[float]:
    """Of one conversation, in which each message differs from the last."""
    interpreter, times = interpreter_of(book), []
    state = (await interpreter.start()).state
    for number in range(turns):
        started = time.perf_counter()
        state = (await interpreter.send(state, message(number))).state
        times.append(time.perf_counter() - started)
    return times


async def rule_time(rule: str) -> float:
    """Of the rule alone, as the engine evaluates it. A whole turn would hide the difference."""
    rows = [
        ["go", "python", 'n = 40\nplan = "gold"', "a, b", rule],
        ["a", "chat_exact", "A"],
        ["b", "end", "B"],
    ]
    interpreter = interpreter_of(Book("rule", [Tab.of("Flow", [HEADER, *rows])]))
    state, node = (await interpreter.start()).state, interpreter.graph.nodes["go"]
    turn = TurnContext(interpreter.graph, interpreter.models, state, None, interpreter.tools)
    times = []
    for _ in range(30):
        started = time.perf_counter()
        for _ in range(20):
            await turn.evaluate(node, node.branches[0].rule, "conditions")
        times.append((time.perf_counter() - started) / 20)
    return min(times)


async def rule_speed() -> None:
    for formula, python in RULES.items():
        ours, theirs = await rule_time(f"={formula}"), await rule_time(python)
        print(f"{formula}: {ours * 1e6:.1f} µs, {ours / theirs:.1f} times the Python rule")


async def calculator_speed(folder: Path) -> None:
    book = made(LARGE, LARGE.answers(random.Random(1)))
    flow = book.create_sheet("Flow")
    for row in (
        HEADER,
        ["ask", "ask", "How much?", "", "", "saving", "integer"],
        ["", "say", "{{ pot }}", "ask"],
    ):
        flow.append(row)
    book.save(path := folder / "large.xlsx")
    recalculate(path)
    theirs = []
    for _ in range(5):
        started = time.perf_counter()
        recalculate(path)
        theirs.append(time.perf_counter() - started)
    first, *ours = await turn_times(read_book(path), lambda number: str(100 + number))
    print(
        f"5,000 formulas: {median(ours) * 1e3:.1f} ms a turn ({first:.1f} s for the first), against "
        f"{median(theirs):.2f} s for LibreOffice: {median(theirs) / median(ours):.0f} times faster"
    )


async def lookup_speed() -> None:
    formulas = ["XLOOKUP(said, People[code], People[name])", "COUNTIFS(People[code], said)"]
    formulas += ["INDEX(People!B:B, MATCH(said, People!A:A, 0))", "FILTER(People, People[code] = said)"]
    for formula in formulas:
        times = []
        for size in (200, 200_000):
            rows = [["ask", "ask", "Code?", "", "", "said", "text"], ["", "set", formula, "ask", "", "found"]]
            people = [["code", "name"], *([f"c{number}", f"n{number}"] for number in range(size))]
            book = Book("lookup", [Tab.of("Flow", [HEADER, *rows]), Tab.of("People", people)])
            times.append(median(await turn_times(book, lambda number, size=size: f"c{size - 1 - number}")))
        few, many = times
        print(f"{formula}: {many * 1e3:.1f} ms a turn in 200,000 rows, {many / few:.1f} times that in 200")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--formulas", type=int, default=2000)
    parser.add_argument("--only", choices=["agreement", "speed"])
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if options.only != "speed":
            agreement(options.seeds, options.formulas, Path(folder))
        if options.only != "agreement":
            asyncio.run(rule_speed())
            asyncio.run(calculator_speed(Path(folder)))
            asyncio.run(lookup_speed())


if __name__ == "__main__":
    main()
