"""How many numbers, dates and times are read rightly with no model, and how many are misread.

    python benchmarks/values.py --data FILE [--half 0|1] [--list]

FILE has a line of JSON for each phrase, with `locale`, `type`, `user` and `value`. A phrase that is asked
about, or left to a model, is neither right nor misread. `--half` keeps the phrases whose SHA-256 starts with
an even (0) or odd (1) byte, so that one half can be studied and the other kept for measuring.
"""

import argparse
import hashlib
import json
import math
from collections import Counter, defaultdict
from datetime import date, datetime, time
from pathlib import Path

from autograms_sheet.language.parsers.by_type import reader_for
from autograms_sheet.language.parsers.reader import NOT_PLAIN, Unreadable
from autograms_sheet.language.types import TypeSpec

NOW = datetime(2027, 1, 6, 10)


def outcome(case: dict[str, str]) -> tuple[str, object]:
    try:
        value = reader_for(TypeSpec(case["type"]), locale=case["locale"], now=NOW).read_plain(case["user"])
    except Unreadable as error:
        return "unread", error.reason
    if value is NOT_PLAIN:
        return "unread", ""
    if isinstance(value, date | time):
        is_right = value == type(value).fromisoformat(case["value"])
    else:
        is_right = isinstance(value, int | float) and math.isclose(value, float(case["value"]))
    return "right" if is_right else "misread", value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--half", type=int, choices=(0, 1))
    parser.add_argument("--list", action="store_true", help="print each phrase that was not read rightly")
    options = parser.parse_args()
    counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for case in map(json.loads, options.data.read_text(encoding="utf-8").splitlines()):
        if options.half in (None, hashlib.sha256(case["user"].encode()).digest()[0] % 2):
            result, value = outcome(case)
            for group in enumerate((case["locale"], case["type"], "all")):
                counts[group][result] += 1
            if options.list and result != "right":
                print(f"{result}: {case['locale']} {case['user']!r} is {case['value']}. {value}")
    print("| | phrases | right | misread |\n|---|---|---|---|")
    for (_, name), count in sorted(counts.items()):
        print(f"| {name} | {count.total()} | {count['right'] / count.total():.1%} | {count['misread']} |")


if __name__ == "__main__":
    main()
