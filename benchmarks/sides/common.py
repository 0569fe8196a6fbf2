"""What every side of the comparison shares. Each side runs in its own environment and prints JSON."""

import json
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

STEPS = 1000
TURNS = 500
MESSAGE = "Here is one more message from the user, of about the length that people type in a chat."
REPLY = "Thank you for your message. Here is a reply of about the length that an agent gives. Turn"
NUMBERS = [n * 7919 % 1009 for n in range(100)]
ROUTED_TURNS = 20


def routed_sheet(action: str) -> str:
    """A row with two branches in words and two interjections, in the columns of AutoGRAMS 0.1."""
    return (
        "name,action,instruction,transitions,transition_question,transition_choice_a,transition_choice_b,"
        "condition_interjection\n"
        f'start1,{action},What do you need?,"start1,other",What do they need?,a booking,a refund,\n'
        f"other,{action},Anything else?,start1,,,,\n"
        f"hours,{action},We open at nine.,start1,,,,The user asks about opening hours.\n"
        f"parking,{action},Park behind the shop.,start1,,,,The user asks about parking.\n"
    )


LOOP_SHEET = f"""name,action,instruction,transitions,boolean_condition
loop(),python_function,n=0,next.*,
next.a,python_function,n=n+1,next.*,{STEPS}>n
next.b,transition,,return n,
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical_seconds(work: Callable[[], object], expected: object) -> float:
    """The first run warms up, and shows that the work is really done."""
    if (result := work()) != expected:
        raise SystemExit(f"Expected {expected}, but got {result}.")
    return median(seconds(work) for _ in range(5))


def late_turn_seconds(take_turn: Callable[[], str]) -> float:
    replies: list[str] = []
    times = [seconds(lambda: replies.append(take_turn())) for _ in range(TURNS)]
    if replies[-1] != f"{REPLY} {TURNS}":
        raise SystemExit(f"The last reply was {replies[-1]!r}.")
    return median(times[-20:])


def connect(path: Path) -> sqlite3.Connection:
    """With the settings that autograms-sheet uses, so that no side waits longer for the disk."""
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    return connection


def stored_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))


def report(measure: Callable[[Path, Path | None], dict[str, dict[str, float]]]) -> None:
    """The arguments are a scratch folder and, perhaps, the merge sort sheet."""
    print(json.dumps(measure(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)))
