"""How often a message is understood, and how fast, with `--model local`, beside an earlier commit.

    python benchmarks/routing.py --data FOLDER --work FOLDER [--sets clinc forms]

The data folder holds `routing/` and `forms/`. The first half of each file is for tuning. The language
model's replies are kept in the work folder, so a stopped run soon catches up.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from routing_cases import PUBLIC_SETS, SETS, Case, Json, load, verdict

ROOT = Path(__file__).parent.parent
# The last commit in which likeness, word patterns and the language model decided.
CASCADE = "10a1367"


def unpacked(commit: str, work: Path) -> Path:
    subprocess.run(["git", "-C", ROOT, "archive", "-o", work / "peer.zip", commit], check=True)
    shutil.unpack_archive(work / "peer.zip", work / commit)
    return work / commit


def play(version: Path, cases: Sequence[Case], work: Path) -> list[Json]:
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks/sides/on_routing.py", work / "replies.jsonl"],
        input="".join(json.dumps(case[:2]) + "\n" for case in cases),
        env=os.environ | {"PYTHONPATH": str(version)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def slowest_twentieth(seen: Sequence[Json]) -> float:
    return float(np.percentile([each["seconds"] for each in seen], 95))


def summary(cases: Sequence[Case], seen: Sequence[Json]) -> str:
    counts = Counter(verdict(case, each) for case, each in zip(cases, seen, strict=True))
    shares = ", ".join(f"{k} {counts[k]} ({counts[k] / len(cases):.1%})" for k in ("right", "wrong", "asked"))
    calls = sum(each["calls"] for each in seen) / len(seen)
    median = np.median([each["seconds"] for each in seen])
    return (
        f"of {len(cases)}: {shares}; {calls:.2f} calls; {median:.3f} s, p95 {slowest_twentieth(seen):.3f} s"
    )


def main(arguments: argparse.Namespace) -> None:
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    peer = unpacked(CASCADE, work)
    ours_in_all, peers_in_all = [], []
    for name in arguments.sets:
        cases = load(name, arguments.data, arguments.half)
        ours = play(ROOT, cases, work)
        print(f"{name}: {summary(cases, ours)}", flush=True)
        for case, seen in zip(cases, ours, strict=True):
            if arguments.verbose and (found := verdict(case, seen)) != "right":
                print(f"    {found}: {case.messages[-1]!r} {case.expected} {seen}")
        # The cascade had no built-in replies.
        if arguments.peer_cases and name not in ("talk", "answers"):
            shared = slice(None, None, -(-len(cases) // arguments.peer_cases))
            peers = play(peer, cases[shared], work)
            print(f"  ours    {summary(cases[shared], ours[shared])}")
            print(f"  cascade {summary(cases[shared], peers)}", flush=True)
            if name in PUBLIC_SETS:
                ours_in_all += ours[shared]
                peers_in_all += peers
    if peers_in_all:
        mine, theirs = slowest_twentieth(ours_in_all), slowest_twentieth(peers_in_all)
        print(f"p95 of {len(ours_in_all)}: {mine:.3f} s against {theirs:.1f} s, {theirs / mine:.0f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--half", choices=("first", "second"), default="second")
    parser.add_argument("--peer-cases", type=int, default=1000, help="how many of a set the cascade gets too")
    parser.add_argument("--verbose", action="store_true", help="show each case that was not right")
    main(parser.parse_args())
