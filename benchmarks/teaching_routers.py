"""One router for each set of routing cases: a few teams, each under a vague condition.

The conditions, and which team has which Banking intent, are model-written. CLINC's teams are its own domains.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

# An intent belongs to the first team whose pattern its wording has.
_BANKING = {
    "top-ups": r"top.?up|topping|top up|deposit|Apple Pay",
    "currencies": r"exchang|currencies",
    "transfers": r"transfer|receiving money",
    "cash": r"ATM|cash withdrawal",
    "payments": r"payment|direct debit|refund|charged twice|extra charge",
    "cards": r"card|PIN|contactless",
    "the account": r"",
}
# Each domain, by one of its intents.
_CLINC = {
    "food": "nutrition facts",
    "banking": "routing number",
    "work": "when they get paid",
    "driving": "tire pressure",
    "everyday tools": "math question",
    "how the assistant behaves": "voice or accent",
    "credit cards": "card's APR",
    "small talk": "meaning of life",
    "travel": "carry-on rules",
    "the home": "what song is playing",
}


class Router(NamedTuple):
    """`cases` pair a message with the index of its condition, or with None if it meets none."""

    question: str
    conditions: list[str]
    cases: list[tuple[str, int | None]]


def _domains(lines: list[dict]) -> dict[str, int]:
    """A case's options are all of one domain, which ties the intents of each together."""
    domains: list[set[str]] = []
    for options in (set(line["options"]) for line in lines):
        joined = options.union(*(each for each in domains if each & options))
        domains = [*(each for each in domains if not each & options), joined]
    return {
        intent: number
        for number, anchor in enumerate(_CLINC.values())
        for domain in domains
        if any(anchor in each for each in domain)
        for intent in domain
    }


def router(name: str, routing: Path) -> Router:
    lines = [json.loads(line) for line in (routing / f"{name}.dev.jsonl").read_text("utf-8").splitlines()]
    if name == "clinc":
        teams, team_of = _CLINC, _domains(lines)
    else:
        teams, intents = _BANKING, {intent for line in lines for intent in line["options"]}
        team_of = {
            intent: next(n for n, pattern in enumerate(_BANKING.values()) if re.search(pattern, intent))
            for intent in intents
        }
    cases = [
        (line["user"], None if line["answer"] is None else team_of[line["options"][line["answer"]]])
        for line in lines
    ]
    return Router(lines[0]["question"], [f"something about {team}" for team in teams], cases)
