"""Two servers on one real PostgreSQL, under 500 conversations at once, through a kill and a database crash.

    python benchmarks/serving.py [--conversations 5000 --pause 100] [--reader] [--beside CHECKOUT]

The model is a stand-in that takes 200 ms and says back the message. Each conversation sends its turns to
either server at random, with an Idempotency-Key, and repeats a request that fails. At the end every stored
transcript is compared with what was acknowledged. The status is 1 if any differs. It needs Linux.

With --reader, the shipped reader chooses between two conditions in words, and the reply is fixed.
With --beside, only a turn's processor time is measured, in turns with a server from another checkout.
"""

import argparse
import asyncio
import csv
import json
import os
import random
import re
import resource
import secrets
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.postgres import Cluster, find_programs, free_port

SHEET = [
    ["name", "action", "instruction", "transitions", "conditions"],
    ["begin", "python", "n = 0"],
    ["hello", "chat_exact", "Hello."],
    ["count", "python", "n += 1", "spin; answer", 'user_reply == "spin"'],
    ["spin", "python", "while True: pass", "answer"],
    ["answer", "chat", "This is turn {{ n }}.", "count"],
]
READER_SHEET = [
    SHEET[0],
    ["begin", "python", "n = 0"],
    ["hello", "chat_exact", "Hello."],
    ["choose", "decide", "", "count; refund", "wants to book a table; wants a refund"],
    ["refund", "end", "Refunded."],
    ["count", "python", "n += 1"],
    ["answer", "chat_exact", "{{ n }}: {{ user_reply }}", "choose"],
]
MODEL_SECONDS = 0.2
ROUNDS = 11
Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def read_http(reader: asyncio.StreamReader) -> tuple[bytes, Any]:
    """An HTTP library would take more of the processors than the servers do."""
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    return head, json.loads(await reader.readexactly(int(length[1]))) if length else None


def http(first_lines: str, body: object) -> bytes:
    text = json.dumps(body)
    lines = [first_lines, "Content-Type: application/json", f"Content-Length: {len(text)}", "", text]
    return "\r\n".join(lines).encode()


async def stand_in_model(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, EOFError, asyncio.CancelledError):
        while True:
            prompt = (await read_http(reader))[1]["messages"][-1]["content"]
            message, turn = prompt.split()[0], re.findall(r"This is turn (\d+)", prompt)[-1]
            await asyncio.sleep(10 if message == "slow" else MODEL_SECONDS)
            choice = {"message": {"content": f"{turn}: {message}"}, "finish_reason": "stop"}
            writer.write(http("HTTP/1.1 200 OK", {"choices": [choice]}))
    writer.close()


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Server:
    def __init__(self, folder: Path, store: str, *options: str, **environment: str) -> None:
        self.port = free_port()
        command = [sys.executable, "-m", "autograms_sheet", "serve", "agent.csv", "--port", str(self.port)]
        command += ["--store", store, *options]
        settings = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "AUTOGRAMS_"))}
        settings |= environment
        with (folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log)

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.process.pid)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Visitor:
    """`acknowledged` is the transcript as the servers' answers gave it."""

    repeats: Counter[str] = Counter()  # noqa: RUF012
    wording = "from-{}-{}"

    def __init__(self, number: int, ports: list[int]) -> None:
        self.number, self.ports, self.chance = number, ports, random.Random(number)
        self.connections: dict[int, Connection] = {}
        self.acknowledged: list[str] = []

    async def request(self, line: str, body: object = None) -> tuple[int, Any]:
        head = f"{line} HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: {secrets.token_hex(16)}"
        for _ in range(200):
            port = self.chance.choice(self.ports)
            try:
                if port not in self.connections:
                    self.connections[port] = await asyncio.open_connection("127.0.0.1", port)
                reader, writer = self.connections[port]
                writer.write(http(head, body))
                answer_head, answer = await read_http(reader)
                if (status := int(answer_head.split()[1])) != 503:
                    return status, answer
                self.repeats["503"] += 1
            except (OSError, EOFError):
                if self.connections.pop(port, None):
                    self.repeats["connection lost"] += 1
            await asyncio.sleep(self.chance.uniform(0.5, 1))
        raise SystemExit("The servers do not answer.")

    async def start(self) -> None:
        opening = (await self.request("POST /api/sessions", {}))[1]
        self.path, self.acknowledged = f"/api/sessions/{opening['session']}", [opening["reply"]]

    async def send(self, message: str = "") -> float:
        message, started = message or self.wording.format(self.number, secrets.token_hex(4)), time.monotonic()
        status, turn = await self.request(f"POST {self.path}/messages", {"message": message})
        if (status == 200) == (message == "spin"):
            raise SystemExit(f"Unexpected answer: {status} {turn}")
        if status == 200:
            self.acknowledged += [message, turn["reply"]]
        return time.monotonic() - started

    async def talk(self, seconds: float, pause: float) -> list[float]:
        end, waits = time.monotonic() + seconds, []
        while time.monotonic() + (rest := self.chance.expovariate(1 / pause) if pause else 0) < end:
            await asyncio.sleep(rest)
            waits.append(await self.send())
        return waits

    async def is_intact(self) -> bool:
        stored = [each["content"] for each in (await self.request(f"GET {self.path}"))[1]["messages"]]
        due = [f"{turn}: {message}" for turn, message in enumerate(stored[1::2], 1)]
        return stored == self.acknowledged and stored[2::2] == due


async def measure(servers: list[Server], cluster: Cluster, options: argparse.Namespace) -> bool:
    conversations, seconds, usual_pause = options.conversations, options.seconds, options.pause
    model_seconds = 0 if options.reader else MODEL_SECONDS
    ports = [server.port for server in servers]
    visitors = [Visitor(number, ports) for number in range(conversations + 2)]
    *crowd, stalled, spinning = visitors
    await asyncio.gather(*(each.start() for each in visitors))
    await asyncio.gather(*(each.send() for each in visitors[:20]))

    async def phase(name: str, pause: float, *meanwhile: Any) -> None:
        started = time.monotonic()
        others = asyncio.gather(*meanwhile)
        talks = await asyncio.gather(*(each.talk(seconds, pause) for each in crowd))
        added = [(wait - model_seconds) * 1000 for talk in talks for wait in talk]
        rate, p99 = len(added) / (time.monotonic() - started), quantiles(added, n=100)[98]
        print(
            f"{name:<44} {rate:4.0f} turns/s; added ms: p50 {median(added):6,.0f}, p99 {p99:6,.0f}",
            flush=True,
        )
        await others

    async def spin() -> None:
        for _ in range(int(seconds // 4)):
            await spinning.send("spin")

    async def wreck() -> None:
        await asyncio.sleep(seconds / 5)
        servers[0].kill()
        await asyncio.sleep(1)
        ports.remove(servers[0].port)
        await asyncio.sleep(seconds / 3)
        await asyncio.to_thread(cluster.stop)
        await asyncio.to_thread(cluster.start)

    def spent() -> tuple[float, int]:
        return sum(each.cpu_seconds() for each in servers), sum(len(v.acknowledged) // 2 for v in visitors)

    await phase(f"a message every {usual_pause:g} s from each", usual_pause)
    if not options.reader:
        await phase(
            "the same, with a slow call and a runaway cell", usual_pause, stalled.send("slow"), spin()
        )
    before = spent()
    await phase("no pauses", 0)
    cpu, turns = (now - then for now, then in zip(spent(), before, strict=True))
    memory = " and ".join(f"{server.peak_megabytes():.0f}" for server in servers)
    await phase("no pauses, a kill and a database crash", 0, wreck())
    print(f"a server's processor time: {cpu / turns * 1000:.1f} ms a turn; peak memory: {memory} MB")
    damaged = (await asyncio.gather(*(each.is_intact() for each in visitors))).count(False)
    total = sum(len(each.acknowledged) // 2 for each in visitors)
    print(f"{total:,} turns acknowledged; requests repeated: {dict(Visitor.repeats)}")
    print(f"conversations with a turn lost, doubled or mixed up: {damaged} of {len(visitors)}")
    return damaged == 0


async def compare(servers: dict[str, Server], seconds: float) -> None:
    crowds = {name: [Visitor(n, [server.port]) for n in range(100)] for name, server in servers.items()}
    costs: dict[str, list[float]] = {name: [] for name in servers}
    for crowd in crowds.values():
        await asyncio.gather(*(each.start() for each in crowd))
        await asyncio.gather(*(each.send() for each in crowd))
    for name, server in [*servers.items()] * ROUNDS:
        before = server.cpu_seconds()
        talks = await asyncio.gather(*(each.talk(seconds / 4, 0) for each in crowds[name]))
        costs[name].append((server.cpu_seconds() - before) / sum(map(len, talks)))
    for name, cost in costs.items():
        print(f"{name}: {median(cost) * 1000:.1f} ms of processor time a turn")
    ratios = [ours / theirs for ours, theirs in zip(*costs.values(), strict=True)]
    print(f"ours over theirs, by round: median {median(ratios):.2f}, {min(ratios):.2f} to {max(ratios):.2f}")


async def main(options: argparse.Namespace) -> bool:
    print(f"{os.cpu_count()} processors; load before the run {os.getloadavg()[0]:.1f}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        with (folder / "agent.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(READER_SHEET if options.reader else SHEET)
        cluster = Cluster(find_programs() or sys.exit("PostgreSQL is not installed."), durable=True)
        stack.callback(cluster.remove)
        model = await asyncio.start_server(stand_in_model, "127.0.0.1", 0, backlog=2048)
        store = cluster.new_database()
        address = f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
        choice = ["--model", "local"] if options.reader else ["--model", "stand-in", "--base-url", address]
        if options.reader:
            Visitor.wording = "I would like to book a table for {} people. My reference is {}."
        servers = [Server(folder, store, *choice)]
        if options.beside:
            checkout = str(options.beside.resolve())
            servers.append(Server(folder, cluster.new_database(), *choice, PYTHONPATH=checkout))
        else:
            servers.append(Server(folder, store, *choice))
        for server in servers:
            stack.callback(server.kill)
        for server in servers:
            await Visitor(0, [server.port]).request("GET /healthz")
        if options.beside:
            await compare(dict(zip(("ours", str(options.beside)), servers, strict=True)), options.seconds)
            return True
        return await measure(servers, cluster, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=12, help="for each of the four phases")
    parser.add_argument("--pause", type=float, default=10, help="seconds between one visitor's messages")
    parser.add_argument("--reader", action="store_true")
    parser.add_argument("--beside", type=Path)
    # Each visitor keeps a connection to each server.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sys.exit(not asyncio.run(main(parser.parse_args())))
