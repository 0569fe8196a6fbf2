"""A turn at a `lookup:` row, beside one scan of the same column. Run: python benchmarks/lookup.py"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from autograms_sheet import GraphBuilder, load

TURNS = 200


def processor_seconds(work: Callable[[], object], times: int) -> float:
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


def measure(rows: int, script: Path) -> None:
    codes = [f"AB{number:06} X" for number in range(rows)]
    builder = GraphBuilder()
    builder.add_table("Tenants", ({"code": code} for code in codes))
    builder.add_node("ask", "ask", "Code?", "ask", save_as="code", type="lookup: Tenants.code")
    wanted = f"ab{rows - 1:06}x"
    with load(builder, f"script:{script}") as agent:
        session = agent.start()
        first = processor_seconds(lambda: session.send(wanted), 1)
        turn = processor_seconds(lambda: session.send(f"it is {wanted}, thanks"), TURNS)
        assert session.variables == {"code": codes[-1]}
    scan = processor_seconds(lambda: [code for code in codes if code.replace(" ", "").lower() == wanted], 5)
    print(
        f"{rows:>7,} rows: first turn {first * 1000:.0f} ms, later turns {turn * 1000:.2f} ms, "
        f"a scan {scan * 1000:.2f} ms ({scan / turn:.2f} turns)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "script.json").write_text(json.dumps({"turns": []}), encoding="utf-8")
        for size in (200, 200_000):
            measure(size, path)
