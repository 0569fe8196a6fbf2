"""How long each studio screen takes with 100,000 conversations, against 1,000, and what that costs.

    python benchmarks/studio.py [--postgres] [--conversations 1000 100000]

Ten conversations are held through a real server, and then copied in SQL, each with a word of its own. The
two stores are served side by side and asked in turn. A time is the least of 40 requests:
processor time on SQLite, the client's included, and the wall clock's on PostgreSQL.
"""

import argparse
import logging
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, text

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autograms_sheet import load
from autograms_sheet.store import indexing, schema
from autograms_sheet.store.database import Database
from tests.postgres import Cluster, find_programs
from tests.server.conftest import Served

FLOW = """name,action,instruction,transitions,conditions,save as,type
what,chat_exact,Welcome to the repairs desk. What needs mending?,,,what,
rooms,ask,How many rooms does it affect?,"staff, note",rooms > 8,rooms,integer
note,chat_exact,Is there anything else that we should know?,,,note,
bye,end,Thank you. Someone will come about {{ what }}.,,,,
staff,handoff,Let me get someone from the team.,bye,,,
"""
MARK = "QQQ"
TAP, BOILER = "The kitchen tap has been dripping since Monday", "Our boiler makes a banging noise at night"
NOTE = f"Please ring first, as the dog barks. My name is {MARK}"
SAID = [
    *[[TAP, "1", NOTE]] * 3,
    *[[BOILER, "3", NOTE]] * 2,
    [TAP, "2.5", "2", NOTE],
    [f"{BOILER}, says {MARK}", "1.5"],
    [TAP],
    [],
    [BOILER, "12", f"Is anyone there? This is {MARK}"],
]
SECONDS_APART = 60
_COPIED_APART = (schema.sessions, schema.indexed, schema.receipts, schema.contacts)


def screens(session: str, last_started: float, size: int) -> dict[str, str]:
    middle = last_started - SECONDS_APART * size / 2
    return {
        "every screen's status": "status",
        "one conversation": f"sessions/{session}",
        "Conversations": "sessions",
        "... a page half way down": f"sessions?before={size // 2}",
        "... a common word": "sessions?q=boiler",
        "... a rare word": "sessions?q=w17",
        "... two common words that never meet": "sessions?q=boiler+tap",
        "... left at a row": "sessions?status=left&row=rooms&via=visitors",
        "... between dates": f"sessions?since={middle - 20_000}&until={middle}",
        "Waiting": "waiting",
        "Drop-outs": "counts",
        "Inbox": "inbox",
        "Undelivered": "undelivered",
        "Versions": "versions",
    }


def _copy(connection: Connection, table: schema.Table, copies: int, changed: dict[str, str]) -> None:
    names = [each.name for each in table.c if each.name != "id" or table is schema.sessions]
    marked = {each.name for each in table.c if isinstance(each.type, schema.Text)}
    values = (
        changed.get(name, f"replace(\"{name}\", '{MARK}', 'w' || n)" if name in marked else f'"{name}"')
        for name in names
    )
    columns = ", ".join(f'"{name}"' for name in names)
    connection.exec_driver_sql(
        f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies}) "
        f"INSERT INTO {table.name} ({columns}) SELECT {', '.join(values)} FROM numbers "
        f"CROSS JOIN {table.name} ORDER BY n, {'id' if table is schema.sessions else 'session_id'}"
    )


def multiply(database: Database, size: int) -> None:
    """All of them are a day old or more."""
    held, copies = len(SAID), size // len(SAID) - 1
    age = 86_400 + SECONDS_APART * size
    with database.transaction() as connection:
        connection.execute(
            text(f"UPDATE autograms_sessions SET started = started - {age} + {SECONDS_APART} * id")
        )
        connection.execute(text("UPDATE autograms_sessions SET updated = started"))
        later = {name: f"{name} + {SECONDS_APART * held} * n" for name in ("started", "updated")}
        names = {name: f"{name} || '-' || n" for name in ("name", "state_id")}
        _copy(connection, schema.sessions, copies, {"id": f"id + {held} * n", **names, **later})
        for table in schema.metadata.sorted_tables:
            if "session_id" in table.c and table not in _COPIED_APART:
                _copy(connection, table, copies, {"session_id": f"session_id + {held} * n"})


def bytes_used(database: Database, only: str = "") -> int:
    """Of the whole store, or of the tables and indexes whose names match."""
    if database.is_postgres:
        sizes = (
            "SELECT relname AS name, pg_table_size(oid) AS size FROM pg_class WHERE relname LIKE 'autograms%'"
        )
    else:
        sizes = "SELECT name, pgsize AS size FROM dbstat WHERE aggregate = TRUE"
    with database.reading() as connection:
        return sum(size for name, size in connection.execute(text(sizes)) if name.startswith(only))


def seeded(stack: ExitStack, sheet: Path, place: str, size: int) -> tuple[Served, dict[str, str]]:
    with ExitStack() as first:
        served = Served(first, sheet, place, public=True)
        for said in SAID:
            session = served.start()
            for message in said:
                served.send(session, message).raise_for_status()
    database = stack.enter_context(closing(Database(place)))
    multiply(database, size)
    began = time.process_time()
    while indexing.index_some(database):
        pass
    each = (time.process_time() - began) / size
    if database.is_postgres:
        import psycopg

        # As its own background work would have done, had they come one by one.
        with psycopg.connect(place, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
    own = ("indexed", "search", "totals", "by_start", "to_index")
    added = sum(bytes_used(database, f"autograms_{name}") for name in own)
    print(
        f"{size:,}: indexing takes {each * 1000:.2f} ms a conversation, and adds {added / size:.0f} bytes to "
        f"each, {added / (bytes_used(database) - added):.0%} of the rest",
        flush=True,
    )
    return Served(stack, sheet, place), screens(session, time.time() - 86_400, size)


def turn_cost(sheet: Path, places: list[str], clock: Callable[[], float]) -> None:
    """The second store lacks the indexes that a turn must keep up for the studio."""
    with closing(Database(places[1])) as database, database.transaction() as connection:
        for name in ("autograms_by_start", "autograms_to_index"):
            connection.execute(text(f"DROP INDEX {name}"))
    # With no model to wait for, any cost shows.
    (script := sheet.with_name("script.json")).write_text('{"turns": []}', encoding="utf-8")
    opened = partial(load, sheet, model=f"script:{script}")
    seconds: list[list[float]] = [[], []]
    with opened(store=places[0]) as one, opened(store=places[1]) as other:
        for number in range(60):
            for taken, agent in zip(seconds, (one, other), strict=True):
                began, session = clock(), agent.session(f"s{number}")
                for message in SAID[0]:
                    session.send(message)
                taken.append(clock() - began)
    indexed, bare = map(statistics.median, seconds)
    print(
        f"4 stored turns: {indexed * 1000:.1f} ms, ×{indexed / bare:.2f} of those with no index", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--conversations", type=int, nargs=2, default=[1000, 100_000])
    parser.add_argument("--postgres", action="store_true", help="use a throwaway PostgreSQL")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    # PostgreSQL works in other processes, so there it takes the wall clock, and a quiet machine.
    clock = time.perf_counter if options.postgres else time.process_time
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        (sheet := folder / "repairs.csv").write_text(FLOW, encoding="utf-8")
        places = [str(folder / f"{number}.db") for number in range(4)]
        if options.postgres:
            stack.callback((cluster := Cluster(find_programs())).remove)
            places = [cluster.new_database() for _ in places]
        turn_cost(sheet, places[2:], clock)
        sides = [seeded(stack, sheet, *each) for each in zip(places, options.conversations, strict=False)]
        print("| screen | {:,} | {:,} | ratio |\n|---|---|---|---|".format(*options.conversations))
        for screen in sides[0][1]:
            seconds: list[list[float]] = [[], []]
            for _ in range(40):
                for taken, (served, paths) in zip(seconds, sides, strict=True):
                    began = clock()
                    served.operator.get(f"/api/studio/{paths[screen]}").raise_for_status()
                    taken.append(clock() - began)
            few, many = (min(each) * 1000 for each in seconds)
            print(f"| {screen} | {few:.1f} ms | {many:.1f} ms | ×{many / few:.2f} |", flush=True)


if __name__ == "__main__":
    main()
