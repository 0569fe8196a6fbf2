"""The processor time of a turn that reads a table of 20,000 rows, against one that reads 20.

    python benchmarks/tables.py

Every row has a name of its own. Turns are saved in a SQLite store, and the two sizes take turns. The first
turn builds the indexes, so it is shown apart.
"""

import random
import statistics
import string
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import autograms_sheet

HEADERS = "name,action,instruction,transitions,save as,type"
FLOWS = {
    "find_rows": """pick,chat_exact,Which part?,,part,
,tool,"find_rows(Parts, {""part"": part})",pick,found,""",
    "one of": "pick,ask,Which part?,pick,part,one of: Parts.part",
    "one of, then update_row": """pick,ask,Which part?,,part,one of: Parts.part
,tool,"update_row(Parts, {""part"": part}, holder=part)",pick,,""",
}
SIZES = (20, 20_000)
TURNS = 100


def measure(flow: str, spelling: str) -> list[list[float]]:
    """For each size, the seconds of each turn."""
    chance, talks = random.Random(0), []
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        (script := Path(scratch, "script.json")).write_text('{"turns": []}', encoding="utf-8")
        for size in SIZES:
            (folder := Path(scratch, str(size))).mkdir()
            words = ("".join(chance.choices(string.ascii_lowercase, k=9)) for _ in range(size))
            names = [f"{word.title()} bolt" for word in words]
            rows = "".join(f"{name},{chance.randrange(100)},\n" for name in names)
            (folder / "Parts.csv").write_text(f"part,price,holder\n{rows}", encoding="utf-8")
            (folder / "Flow.csv").write_text(f"{HEADERS}\n{flow}\n", encoding="utf-8")
            agent = autograms_sheet.load(folder, model=f"script:{script}", store=f"{folder}.db")
            talks.append((stack.enter_context(agent).start(), names, []))
        for _ in range(TURNS + 1):
            for session, names, seconds in talks:
                name, started = chance.choice(names), time.process_time()
                session.send(name if spelling == "exact" else f"the {name.split()[0].lower()}")
                seconds.append(time.process_time() - started)
                assert session.variables["part"] == name
    return [seconds for *_, seconds in talks]


if __name__ == "__main__":
    for job, spelling in [*((job, "exact") for job in FLOWS), ("one of", "in part")]:
        timings = measure(FLOWS[job], spelling)
        small, large = (1000 * statistics.mean(seconds[1:]) for seconds in timings)
        print(
            f"{job} ({spelling}): {small:.1f} ms with 20 rows, {large:.1f} ms with 20,000, ratio "
            f"{large / small:.2f}. First turn with 20,000: {1000 * timings[1][0]:.0f} ms",
            flush=True,
        )
