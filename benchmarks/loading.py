"""How soon `validate` answers, how fast a big sheet loads, and how time and memory grow with the rows.

    python benchmarks/loading.py [--peer PYTHON]

PYTHON belongs to an environment with `pip install autograms==0.1.2 "setuptools<81"`.
"""

import argparse
import gc
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.write import write_tabs

# Each side is timed inside its own process, after its imports.
TIMED = (
    "import sys, time\n{setup}\nt = time.perf_counter()\nload(sys.argv[1])\nprint(time.perf_counter() - t)"
)
OURS = TIMED.format(setup="from autograms_sheet.runtime.loading import load_graph as load")
PEER = TIMED.format(setup="from autograms import read_autogram as load")


def legacy_rows(count: int) -> list[list[str]]:
    """Replies, sums and two-way choices in turn, in the columns that both programs read."""
    header = ["name", "action", "instruction", "transitions"]
    rows = [[*header, "transition_question", "transition_choice_a", "transition_choice_b"]]
    for n in range(count):
        following = f"row{(n + 1) % count}"
        kinds = [
            ["python_function", f"total = {n} * 2", following],
            ["chat_exact", f"Step {n} comes to $total.", following],
            [
                "chat",
                f"Offer item {n}.",
                f"{following}, row{n}",
                "Do they want it?",
                "wants it",
                "is not sure",
            ],
        ]
        rows.append([f"row{n}", *kinds[n % 3]])
    return rows


def own_rows(count: int) -> list[list[str]]:
    rows = [["name", "action", "instruction", "transitions", "conditions", "save as", "type"]]
    for n in range(count):
        following = f"row{(n + 1) % count}"
        kinds = [
            ["ask", f"How many of item {n}?", f"row{n}; {following}", f"amount > {n}", "amount", "integer"],
            ["python", f"total = amount * {n}"],
            ["chat", f"Offer item {n} at {{{{ total }}}}.", f"{following}; end", f"wants item {n}"],
        ]
        rows.append([f"row{n}", *kinds[n % 3]])
    return rows


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, encoding="utf-8").stdout


def load_seconds(python: str, program: str, path: Path) -> float:
    return median(float(run(python, "-c", program, path).split()[-1]) for _ in range(3))


def peak_megabytes(path: Path) -> float:
    gc.collect()
    tracemalloc.start()
    load_graph(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python of an environment with AutoGRAMS 0.1.2")
    peer = parser.parse_args().peer
    with TemporaryDirectory() as scratch:
        small, legacy = Path(scratch, "small.xlsx"), Path(scratch, "legacy.csv")
        write_tabs({"Flow": own_rows(20)}, small)
        validate = partial(run, sys.executable, "-m", "autograms_sheet", "validate", small)
        pairs = [
            (seconds(validate), seconds(partial(run, sys.executable, "-c", "import openpyxl")))
            for _ in range(15)
        ]
        ours, baseline = map(median, zip(*pairs, strict=True))
        print(
            f"validate, 20 rows: {ours:.3f} s; import openpyxl: {baseline:.3f} s; ratio {ours / baseline:.2f}"
        )

        if peer:
            write_tabs({"Flow": legacy_rows(10_000)}, legacy)
            ours, theirs = load_seconds(sys.executable, OURS, legacy), load_seconds(peer, PEER, legacy)
            print(
                f"load, 10,000-row CSV: {ours:.2f} s; AutoGRAMS 0.1.2: {theirs:.2f} s; ratio "
                f"{ours / theirs:.2f}"
            )

        for suffix in ("csv", "xlsx"):
            readings = []
            for count in (1_000, 10_000):
                path = Path(scratch, f"rows{count}.{suffix}")
                write_tabs({"Flow": own_rows(count)}, path)
                readings.append((load_seconds(sys.executable, OURS, path), peak_megabytes(path)))
            (time_1, memory_1), (time_10, memory_10) = readings
            print(
                f"{suffix}, 1,000 to 10,000 rows: {time_1:.2f} to {time_10:.2f} s ({time_10 / time_1:.1f} "
                f"times), {memory_1:.1f} to {memory_10:.1f} MB ({memory_10 / memory_1:.1f} times)"
            )


if __name__ == "__main__":
    main()
