"""The processor time and peak memory of `export`, beside an earlier version and a plain pandas script.

    python benchmarks/export.py --released FOLDER [--conversations 2000 20000] [--postgres]

FOLDER is a checkout of the version to compare with. That version writes the store, so that both can read
it. Each side is a whole process, and has a copy of the store to itself. This needs a Unix.
"""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
FLOW = """name,action,instruction,save as,type
who,chat_exact,Welcome to the summer fair. What is your name?,who,
guests,ask,"Thank you, {{ who }}. How many of you are coming?",guests,integer
day,ask,On which day?,day,date
note,chat_exact,Is there anything that we should know?,note,
keep,tool,"append_row(""Guests"", name=who, guests=guests)",,
done,end,"That is {{ guests }} on {{ day }}. See you then, {{ who }}.",,
"""
SAID = [
    "Visitor ID",
    "4",
    "2031-06-14",
    "Two of us use wheelchairs, and one has a nut allergy. Our booking is ID.",
]
MARK = "ID"


def run(code: Path, *arguments: object, said: str = "") -> tuple[float, float]:
    """The processor seconds and peak megabytes of Python, run with the package that is in `code`."""
    environment = os.environ | {"PYTHONPATH": str(code), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(
        command, cwd=code, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    )
    with process.stdin:
        process.stdin.write(said.encode())
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def one_conversation(code: Path, folder: Path) -> Path:
    (sheet := folder / "fair").mkdir()
    (sheet / "Flow.csv").write_text(FLOW, encoding="utf-8")
    (sheet / "Guests.csv").write_text("name,guests\n", encoding="utf-8")
    (folder / "script.json").write_text('{"turns": []}', encoding="utf-8")
    options = ["--model", f"script:{folder / 'script.json'}", "--store", folder / "one.db", "--session", MARK]
    run(code, "-m", "autograms_sheet", "chat", sheet, "--json", *options, said="\n".join([*SAID, ""]))
    return folder / "one.db"


def multiply(store: Path, conversations: int) -> None:
    """Repeats the store's one conversation, each time with its own name, texts and times."""
    own = {"id": "n", "session_id": "n", "name": "'session-' || n"}
    own |= {name: f"{name} - 60 * n" for name in ("started", "updated", "time")}
    own |= {name: f"replace({name}, '{MARK}', n)" for name in ("state", "entry")}
    written = f"json_set(replace(change, '{MARK}', n), '$.added_at', n - 1)"
    written = f"json_replace({written}, '$.row_id', '+' || (n - 1))"
    tables = dict.fromkeys(("sessions", "history", "counts", "trails"), own)
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("""DELETE FROM autograms_row_changes WHERE change LIKE '{"version"%'""")
        database.execute("UPDATE autograms_row_changes SET position = 0")
        for table, changed in (tables | {"row_changes": {"position": "n - 1", "change": written}}).items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info(autograms_{table})")]
            database.execute(
                "WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?) "
                f"INSERT INTO autograms_{table} SELECT {', '.join(changed.get(c, c) for c in columns)} "
                f"FROM numbers CROSS JOIN autograms_{table}",
                [conversations],
            )


def plain_export(store: str, out: str) -> None:
    """The peer: the same conversations, messages and written rows, with no styles and no checks."""
    import pandas as pd

    with closing(sqlite3.connect(store)) as database, pd.ExcelWriter(out, engine="openpyxl") as writer:
        sessions, history, changes = (
            pd.read_sql(f"SELECT * FROM autograms_{table}", database)
            for table in ("sessions", "history", "row_changes")
        )
        history["speaker"], history["text"] = zip(*(json.loads(e)[:2] for e in history["entry"]), strict=True)
        history["time"] = pd.to_datetime(history["time"], unit="s")
        history["session"] = history["session_id"].map(sessions.set_index("id")["name"])
        answers = pd.DataFrame(
            json.loads(each)["state"]["frames"][0]["variables"] for each in sessions["state"]
        )
        facts = sessions[["name", "agent", "via", "status", "waiting_at", "started", "updated"]]
        tabs = {
            "Conversations": facts.join(answers.astype(str)),
            "Transcripts": history[["session", "turn", "time", "speaker", "text"]],
            "Guests": pd.DataFrame(json.loads(each)["row"] for each in changes["change"]),
        }
        for name, table in tabs.items():
            table.to_excel(writer, sheet_name=name, index=False)


def copy_to_postgres(store: str, url: str) -> None:
    from autograms_sheet.store.database import Database
    from autograms_sheet.store.schema import metadata, versions

    with Database(store).reading() as source, Database(url).transaction() as target:
        for table in metadata.sorted_tables:
            for rows in (
                source.execute(table.select()).mappings().partitions(5000) if table is not versions else ()
            ):
                target.execute(table.insert(), [dict(row) for row in rows])
        target.exec_driver_sql("ANALYZE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--released", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--conversations", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--postgres", action="store_true", help="also export from a throwaway PostgreSQL")
    options = parser.parse_args()
    released, script = options.released.resolve(), Path(__file__).resolve()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if options.postgres:
            from tests.postgres import Cluster, find_programs

            stack.callback((cluster := Cluster(find_programs())).remove)
        one, out = one_conversation(released, folder), folder / "out.xlsx"
        export = ("-m", "autograms_sheet", "export", "-o", out, "--store")
        print("| conversations | side | processor seconds | peak MB | this version's time | and memory |")
        print("|---|---|---|---|---|---|")
        for size in options.conversations:
            multiply(old := shutil.copy(one, folder / f"old-{size}.db"), size)
            new = shutil.copy(old, folder / f"new-{size}.db")
            # This upgrades the store, once, and tells it the sheet's questions, which the Summary tab needs.
            script_model = f"script:{folder / 'script.json'}"
            chat = ("chat", folder / "fair", "--json", "--model", script_model, "--session", "newest")
            run(ROOT, "-m", "autograms_sheet", *chat, "--store", new)
            sides = {
                "this version": (ROOT, *export, new),
                "released": (released, *export, old),
                "plain pandas": (ROOT, script, "plain_export", old, out),
            }
            if options.postgres:
                run(ROOT, script, "copy_to_postgres", new, url := cluster.new_database())
                sides["this version, PostgreSQL"] = (ROOT, *export, url)
            ours = None
            for side, command in sides.items():
                out.unlink(missing_ok=True)
                seconds, peak = run(*command)
                ours = ours or (seconds, peak)
                ratios = " | " if "this" in side else f"×{ours[0] / seconds:.2f} | ×{ours[1] / peak:.2f}"
                print(f"| {size:,} | {side} | {seconds:.1f} | {peak:.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    # These run as processes of their own, as a child starts with its parent's peak memory.
    if step := {"plain_export": plain_export, "copy_to_postgres": copy_to_postgres}.get(
        "".join(sys.argv[1:2])
    ):
        step(*sys.argv[2:])
    else:
        main()
