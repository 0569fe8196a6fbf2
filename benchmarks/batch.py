"""How a batch's cost grows with its rows, and whether a shared one survives a killed worker.

    python benchmarks/batch.py growth [--rows 1000 10000 100000]
    python benchmarks/batch.py crash [--rows 10000] [--through model|tool]

Both run the command as a user would. They need a Unix, and `crash` needs PostgreSQL installed.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from autograms_sheet.sheets.write import write_tabs
from tests.llm.stand_in import Answer, Loopback, says
from tests.postgres import Cluster, find_programs
from tests.tables import grids

FLOW = """
    | name      | action | instruction | transitions  |
    | double(n) | python | 2 * n       | return       |
"""
FLOWS_THROUGH = {
    "model": "| name | action | instruction | transitions |\n| double(n) | thought | <{{ n }}> | return |",
    "tool": "| name | action | instruction | transitions |\n| double(n) | tool | post(n=n) | return |",
}


def prepare(folder: Path, rows: int, flow: str, **tabs: str) -> None:
    write_tabs(grids(flow, **tabs), folder / "agent.xlsx")
    lines = (f"{n},A note about customer number {n}\n" for n in range(rows))
    (folder / "rows.csv").write_text("n,note\n" + "".join(lines), encoding="utf-8")


def start(folder: Path, out: str, *options: str) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", "autograms_sheet", "batch", "agent.xlsx", "rows.csv", "--call", "double"]
    with (folder / f"{out}.log").open("ab") as log:
        return subprocess.Popen([*command, "-o", out, *options], cwd=folder, stdout=log, stderr=log)


def failed_rows(path: Path, rows: int) -> dict[int, str]:
    """Having checked that every row is there once, in order, with the right result or an error."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert [row["n"] for row in table] == [str(n) for n in range(rows)]
    assert all(row["error"] or row["result"] == str(2 * n) for n, row in enumerate(table))
    return {n: row["error"] for n, row in enumerate(table) if row["error"]}


def growth(sizes: list[int]) -> None:
    before = None
    for rows in sizes:
        with TemporaryDirectory() as name:
            prepare(folder := Path(name), rows, FLOW)
            started, process = time.perf_counter(), start(folder, "out.csv")
            usage = os.wait4(process.pid, 0)[2]
            seconds = time.perf_counter() - started
            assert not failed_rows(folder / "out.csv", rows)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        costs = {"s": seconds, "s of processor": usage.ru_utime + usage.ru_stime, "MB": megabytes}
        shown = (
            f"{cost:.1f} {unit}" + (f" (×{cost / before[unit]:.1f})" if before else "")
            for unit, cost in costs.items()
        )
        print(f"{rows:,} rows: {', '.join(shown)}", flush=True)
        before = costs


class Doubler(Loopback):
    """Stands in for a model or a tool's server. It notes each row that comes, and when `enough` have."""

    def __init__(self, enough: int) -> None:
        self.seen: list[int] = []
        self.enough, self.has_enough = enough, threading.Event()

    def answer(self, method: str, path: str, headers: Mapping[str, str], body: bytes) -> Answer:
        if len(body) < int(headers.get("Content-Length", 0)):
            return Answer(b"The sender was killed halfway.", 400)
        is_model = path.endswith("/completions")
        self.seen.append(n := int(re.findall(r"<(\d+)>", body.decode())[0] if is_model else path.strip("/")))
        if len(self.seen) >= self.enough:
            self.has_enough.set()
        return says(str(2 * n)) if is_model else Answer(str(2 * n).encode())


def crash(rows: int, store: str, through: str) -> None:
    with TemporaryDirectory() as name, Doubler(rows // 3) as server:
        tools = f"""
            | name | description | kind | target                      | parameters |
            | post | Doubles n   | http | POST {server.address}/{{n}} | n: integer |
        """
        prepare(folder := Path(name), rows, FLOWS_THROUGH[through], Tools=tools)
        options = ("--store", store, "--allow-tools", "--model", "any", "--base-url", f"{server.address}/v1")
        started = time.perf_counter()
        workers = {out: start(folder, out, *options) for out in ("a.csv", "b.csv")}
        try:
            assert server.has_enough.wait(1800), (folder / "a.csv.log").read_text(encoding="utf-8")
            assert all(worker.poll() is None for worker in workers.values())
            workers["a.csv"].kill()
            workers["a.csv"].wait()
            workers["a.csv"] = start(folder, "a.csv", *options)
            for worker in workers.values():
                worker.wait()
        finally:
            for worker in workers.values():
                worker.kill()
        seconds = time.perf_counter() - started
        failed = failed_rows(folder / "a.csv", rows)
        assert failed == failed_rows(folder / "b.csv", rows)
    sent = Counter(server.seen)
    in_doubt = [n for n, error in failed.items() if "in doubt" in error]
    assert set(range(rows)) - set(sent) <= set(in_doubt)
    print(
        f"{rows:,} rows in {seconds:.0f} s, each once and in order in both workers' files. "
        f"{len(failed)} failed, {len(in_doubt)} of them as in doubt. "
        f"The server got {len(sent):,} rows, {sum(count > 1 for count in sent.values())} more than once."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["growth", "crash"])
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--through", choices=FLOWS_THROUGH, default="model", help="what each row calls")
    options = parser.parse_args()
    if options.what == "growth":
        growth(options.rows or [1000, 10_000, 100_000])
        return
    cluster = Cluster(find_programs() or sys.exit("PostgreSQL is not installed."), durable=True)
    try:
        for rows in options.rows or [10_000]:
            crash(rows, cluster.new_database(), options.through)
    finally:
        cluster.remove()


if __name__ == "__main__":
    main()
