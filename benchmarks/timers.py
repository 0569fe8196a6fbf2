"""Timers and the outbox, with two servers on one real PostgreSQL, of which one is killed.

    python benchmarks/timers.py

`kill`: each contact writes to a stand-in for Telegram, and is then sent a reminder after each of ten waits.
The server that is sending gets SIGKILL while timers are firing. What was stored and what arrived are then
compared with what was due. The status is 1 if a timer was lost or fired twice, or a message was lost or
out of order.

`idle`: two servers with nothing to do run side by side, one with 100 timers pending and one with 100,000.
Their processor time includes that of their connections in PostgreSQL. It needs Linux.
"""

import argparse
import csv
import json
import os
import sys
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import psycopg

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.serving import Server, cpu_seconds
from tests.channels.stand_ins.telegram import TelegramStandIn
from tests.postgres import Cluster, find_programs

REMINDERS = 10
SHEET = [
    ["name", "action", "instruction", "transitions", "conditions"],
    ["begin", "python", "n = 0"],
    ["hello", "say", "Hello, {{ contact }}."],
    ["pause", "wait", "{wait}"],
    ["count", "python", "n += 1"],
    ["remind", "say", "Reminder {{ n }} for {{ contact }}.", "pause; done", f"n < {REMINDERS}"],
    ["done", "end"],
]
ANSWER_SECONDS = 0.1
PATIENCE_SECONDS = 90


class Telegram(TelegramStandIn):
    """Tells the servers apart by a number at the start of the path, and is a while in answering them."""

    def __init__(self) -> None:
        super().__init__()
        self.times: list[float] = []
        self.sender = 0

    def answer(self, method: str, path: str, headers: Any, body: bytes) -> Any:
        _, server, rest = path.split("/", 2)
        answer = super().answer(method, f"/{rest}", headers, body)
        if rest.endswith("sendMessage"):
            self.times.append(time.monotonic())
            self.sender = int(server)
            time.sleep(ANSWER_SECONDS)
        return answer


class Bench:
    def __init__(self, stack: ExitStack, cluster: Cluster, wait: str) -> None:
        self._stack, self.store = stack, cluster.new_database()
        self.folder = Path(stack.enter_context(TemporaryDirectory()))
        with (self.folder / "agent.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([cell.replace("{wait}", wait) for cell in row] for row in SHEET)
        (self.folder / "script.json").write_text('{"turns": []}', encoding="utf-8")
        self.sql = stack.enter_context(psycopg.connect(self.store, autocommit=True)).execute
        self.telegram = stack.enter_context(Telegram())

    def serve(self, number: int = 0) -> Server:
        environment = self.telegram.environment | {"TELEGRAM_API_URL": f"{self.telegram.address}/{number}"}
        options = ("--model", "script:script.json", "--channel", "telegram")
        server = Server(self.folder, self.store, *options, **environment)
        self._stack.callback(server.kill)
        while True:
            try:
                httpx2.get(f"http://127.0.0.1:{server.port}/healthz", trust_env=False, timeout=60)
                return server
            except httpx2.ConnectError:
                if server.process.poll() is not None:
                    sys.exit((self.folder / "log").read_text(encoding="utf-8"))
                time.sleep(0.2)

    def count(self, rest: str) -> int:
        return int(self.sql(f"SELECT count(*) FROM {rest}").fetchall()[0][0])

    def fired(self) -> int:
        return self.count("autograms_history WHERE position('Reminder' IN entry) > 0")

    def wait_until(self, holds: Callable[[], bool]) -> None:
        """Or until nothing has arrived for a long while."""
        began = time.monotonic()
        while not holds() and time.monotonic() < max([began, *self.telegram.times[-1:]]) + PATIENCE_SECONDS:
            time.sleep(0.5)


def due_to(contact: str) -> list[str]:
    return [f"Hello, {contact}.", *(f"Reminder {n} for {contact}." for n in range(1, REMINDERS + 1))]


def kill(bench: Bench, contacts: int) -> bool:
    servers, telegram, timers = (
        [bench.serve(number) for number in range(2)],
        bench.telegram,
        contacts * REMINDERS,
    )
    addresses, began = [str(1000 + number) for number in range(contacts)], time.monotonic()
    for address in addresses:
        telegram.says(address, "/start")
    bench.wait_until(lambda: bench.fired() >= timers / 3)
    telegram.sent_to(addresses[0], 1)
    fired, sent, killed_at = bench.fired(), len(telegram.sent), time.monotonic()
    servers[telegram.sender].kill()
    print(f"killed the sending server, with {fired:,} timers fired and {sent:,} messages sent", flush=True)
    is_over = "autograms_sessions WHERE status = 'finished'"
    bench.wait_until(lambda: bench.count(is_over) == contacts and not bench.count("autograms_outbox"))

    due = Counter(text for address in addresses for text in due_to(address)[1:])
    said = (json.loads(entry)[1] for (entry,) in bench.sql("SELECT entry FROM autograms_history"))
    stored = Counter(text for text in said if text.startswith("Reminder"))
    extra_turns = bench.count(f"autograms_sessions WHERE revision > {1 + REMINDERS}")
    lost, twice = (due - stored).total(), (stored - due).total() + extra_turns
    print(f"{timers:,} timers: {lost} lost, {twice} fired twice")

    arrived: dict[str, list[str]] = defaultdict(list)
    for message in telegram.sent:
        arrived[message.contact].append(message.text)
    missing = sum(len({*due_to(each)} - {*arrived[each]}) for each in addresses)
    repeated = sum(len(texts) - len({*texts}) for texts in arrived.values())
    muddled = sum([text for text, _ in groupby(arrived[each])] != due_to(each) for each in addresses)
    print(f"{timers + contacts:,} messages: {missing} lost, {repeated} repeated")
    print(f"{contacts:,} contacts: {muddled} did not get their messages in order")
    times = sorted(telegram.times)
    busiest = max(bisect_left(times, when + 10) - at for at, when in enumerate(times))
    resumed = min((when for when in times if when > killed_at + 1), default=killed_at) - killed_at
    print(f"at most {busiest / 10:.1f} messages a second over 10 s")
    print(f"sending resumed {resumed:.1f} s after the kill")
    print(f"{time.monotonic() - began:.0f} s in all")
    return not (lost or twice or missing or muddled)


def fill(bench: Bench, timers: int) -> None:
    """One real conversation, and copies of it, with their timers spread over the next month."""
    bench.telegram.says("1000", "/start")
    bench.telegram.sent_to("1000", 1, PATIENCE_SECONDS)
    rest = "agent, via, revision, history_length, state, state_id, status, waiting_at, started, updated"
    bench.sql(
        f"INSERT INTO autograms_sessions (name, {rest}) "
        f"SELECT 'copy ' || n, {rest} FROM autograms_sessions, generate_series(2, {timers}) AS n"
    )
    bench.sql(
        "INSERT INTO autograms_timers (session_id, agent, via, due, tries, next_try) "
        "SELECT id, agent, via, due, 0, due FROM (SELECT *, updated + 3600 + id * 25 AS due "
        "FROM autograms_sessions WHERE starts_with(name, 'copy')) AS copies"
    )
    bench.sql("VACUUM ANALYZE")
    assert bench.count("autograms_timers") == timers


def idle(benches: dict[int, Bench], seconds: float) -> None:
    servers = {timers: bench.serve() for timers, bench in benches.items()}
    for timers, bench in benches.items():
        fill(bench, timers)
    time.sleep(15)

    def spent(timers: int) -> tuple[float, float]:
        ours = "datname = current_database() AND application_name = 'autograms-sheet'"
        connections = benches[timers].sql(f"SELECT pid FROM pg_stat_activity WHERE {ours}")
        return servers[timers].cpu_seconds(), sum(cpu_seconds(pid) for (pid,) in connections)

    before = {timers: spent(timers) for timers in benches}
    time.sleep(seconds)
    totals = []
    for timers, server in servers.items():
        own, database = (
            (now - then) / seconds for now, then in zip(spent(timers), before[timers], strict=True)
        )
        totals.append(own + database)
        print(
            f"{timers:>7,} pending: {own:.2%} of a core in the server, {database:.2%} in PostgreSQL; "
            f"peak memory {server.peak_megabytes():.0f} MB"
        )
    print(f"idle processor time, many against few: {totals[1] / totals[0]:.2f}")


def main(only: str | None, contacts: int, pending: int, seconds: float) -> bool:
    print(f"{os.cpu_count()} processors; load before the run {os.getloadavg()[0]:.1f}", flush=True)
    cluster, is_right = (
        Cluster(find_programs() or sys.exit("PostgreSQL is not installed."), durable=True),
        True,
    )
    try:
        if only != "idle":
            with ExitStack() as stack:
                is_right = kill(Bench(stack, cluster, "5 seconds"), contacts)
        if only != "kill":
            with ExitStack() as stack:
                idle({timers: Bench(stack, cluster, "3 days") for timers in (100, pending)}, seconds)
    finally:
        cluster.remove()
    return is_right


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["kill", "idle"])
    parser.add_argument("--contacts", type=int, default=1000, help="each has ten timers")
    parser.add_argument("--pending", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=60, help="of idling")
    sys.exit(not main(**vars(parser.parse_args())))
