"""The same agents on autograms-sheet, LangGraph, Burr and AutoGRAMS 0.1.2, in one run.

    python benchmarks/peers.py [--merge-sort merge_sort_fn.csv] [--chart docs/images/peers.svg]

Each peer is installed from PyPI into an environment of its own, which is kept for the next run.
merge_sort_fn.csv is one of the examples in AutoGRAMS 0.1's repository.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

from jinja2 import Template

from autograms_sheet.util.cache_folder import cache_folder
from autograms_sheet.util.resources import SAMPLE_SHEETS

HERE = Path(__file__).parent
OURS = "autograms-sheet"
PACKAGES = {
    "langgraph": ["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2"],
    "burr": ["burr==0.42.0"],
    "autograms": ["autograms==0.1.2", "setuptools<81"],
}
# Each measure's title, unit and scale. Less is better in all.
MEASURES = {
    "step": ("A step of a 1,000-step loop", "µs", 1e6),
    "turn": ("A stored turn, at turn 500", "ms", 1e3),
    "bytes": ("Stored after 500 turns", "MB", 1e-6),
    "sort": ("Merge sort of 100 numbers", "ms", 1e3),
    "start": ("Start to first reply, or to import", "s", 1),
    "requests": ("Model requests a turn, fixed replies", "", 1),
    "requests with replies": ("Model requests a turn, written replies", "", 1),
}
Readings = dict[str, dict[str, float]]


def run(*command: object) -> str:
    done = subprocess.run(
        list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout


def python_of(peer: str, folder: Path) -> Path:
    python = folder / peer / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        run(sys.executable, "-m", "venv", folder / peer)
    run(python, "-m", "pip", "install", "-q", *PACKAGES[peer])
    return python


def seconds_to_run(*command: object) -> float:
    return median(repeat(lambda: run(*command), number=1, repeat=3))


def seconds_to_first_line(*command: object) -> float:
    """The models that load while the user reads it are not waited for."""
    waits = []
    for _ in range(3):
        started, pipes = time.perf_counter(), dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(list(map(str, command)), **pipes) as process:
            line = process.stdout.readline()
            waits.append(time.perf_counter() - started)
            process.kill()
        if not json.loads(line)["reply"]:
            raise SystemExit("The agent said nothing.")
    return median(waits)


def one_round(pythons: dict[str, Path], merge_sort: Path | None) -> Readings:
    found: Readings = {}
    for side, python in pythons.items():
        with TemporaryDirectory() as scratch:
            printed = run(python, HERE / "sides" / f"on_{side}.py", scratch, *filter(None, [merge_sort]))
        found |= json.loads(printed.splitlines()[-1])
    chat = ["-m", "autograms_sheet", "chat", SAMPLE_SHEETS / "starter.xlsx", "--json"]
    found[OURS]["start"] = seconds_to_first_line(sys.executable, *chat)
    found["LangGraph"]["start"] = seconds_to_run(pythons["langgraph"], "-c", "import langgraph.graph")
    found["Burr"]["start"] = seconds_to_run(pythons["burr"], "-c", "import burr.core")
    found["AutoGRAMS 0.1.2"]["start"] = seconds_to_run(pythons["autograms"], "-c", "import autograms")
    return found


def medians(rounds: list[Readings]) -> Readings:
    """By measure, then by side."""
    table: Readings = defaultdict(dict)
    for side, measures in rounds[0].items():
        for measure in measures:
            table[measure][side] = median(each[side][measure] for each in rounds)
    return {measure: table[measure] for measure in MEASURES if measure in table}


def shown(measure: str, value: float) -> str:
    _, unit, scale = MEASURES[measure]
    return f"{float(f'{value * scale:.3g}'):g} {unit}".strip()


def draw_chart(table: Readings, path: Path) -> None:
    groups = [
        (MEASURES[measure][0], [(side, value / row[OURS]) for side, value in row.items() if side != OURS])
        for measure, row in table.items()
    ]
    template = Template((HERE / "peers_chart.svg.j2").read_text(encoding="utf-8"), autoescape=True)
    path.write_text(template.render(groups=groups, log=math.log10), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--merge-sort", type=Path)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--environments", type=Path, default=cache_folder() / "peers")
    options = parser.parse_args()
    # pip compiles the peers as it installs them; a checkout is compiled by its first run.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    pythons = {"ours": Path(sys.executable)} | {
        peer: python_of(peer, options.environments) for peer in PACKAGES
    }
    table = medians([one_round(pythons, options.merge_sort) for _ in range(options.rounds)])
    for measure, row in table.items():
        print(MEASURES[measure][0])
        for side, value in row.items():
            print(f"  {side:26} {shown(measure, value):>10} {value / row[OURS]:7.1f} times ours")
    if options.chart:
        draw_chart(table, options.chart)


if __name__ == "__main__":
    main()
