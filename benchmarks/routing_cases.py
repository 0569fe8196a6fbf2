"""Each case as a small sheet, a message to it, and what should come of that."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

sys.path.append(str(Path(__file__).with_name("training")))
from written import read_rows, read_talk

OWN = Path(__file__).with_name("cases")
PUBLIC_SETS = ("clinc", "banking", "circa", "clinc+examples", "banking+examples", "forms")
SETS = (*PUBLIC_SETS, "negation", "talk", "answers", "marks", "spanish")
# The start of the reason that the trace gives for each built-in reply.
_REPLIES = {
    "repeat": "repeats",
    "wait": "waits",
    "why": "explains",
    "back": "goes back",
    "skip": "the answer is needed",
    "stop": "asks whether to stop",
    "restart": "asks whether to restart",
}
Json = dict[str, Any]


class Case(NamedTuple):
    """The last of the `messages` is judged. `expected` has a `row`, `values` or a built-in `reply`."""

    rows: list[dict[str, str]]
    messages: list[str]
    expected: Json


def _choice(asked: str, message: str, conditions: list[str], answer: int | None, **given: Any) -> Case:
    examples = given.get("examples") or [[] for _ in conditions]
    rows = [
        {"transitions": f"row{n}", "conditions": f'"{condition}"', "examples": "\n".join(examples[n])}
        for n, condition in enumerate(conditions)
    ]
    rows[0] |= {"name": "start", "action": "chat_exact", "instruction": asked.replace("$", r"\$")}
    rows.append({"transitions": given.get("otherwise", "rowNone"), "conditions": "otherwise"})
    for n in [*range(len(conditions)), None]:
        rows.append(
            {"name": f"row{n}", "action": "chat_exact", "instruction": "Go on.", "transitions": "end"}
        )
    return Case(rows, [message], {"row": f"row{answer}"})


def _form(fields: list[Json]) -> list[dict[str, str]]:
    rows = [
        {
            "action": "ask",
            "instruction": f["question"].replace("$", r"\$"),
            "save as": f["name"],
            "type": f["type"],
        }
        for f in fields
    ]
    return [*rows, {"action": "chat_exact", "instruction": "Thank you.", "transitions": "end"}]


def _public(name: str, data: Path, half: str) -> Iterator[Case]:
    source, _, variant = name.partition("+")
    path = data / ("forms/dev.jsonl" if source == "forms" else f"routing/{source}.dev.jsonl")
    lines = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    for line in lines[: len(lines) // 2] if half == "first" else lines[len(lines) // 2 :]:
        if source == "forms":
            yield Case(_form(line["fields"]), [line["user"]], {"values": line["values"]})
        else:
            # Every Circa answer is a yes or a no.
            given = (
                {"otherwise": "closest"} if source == "circa" else {"examples": variant and line["examples"]}
            )
            yield _choice(line["question"], line["user"], line["options"], line["answer"], **given)


def _own(name: str) -> Iterator[Case]:
    if name in ("talk", "answers"):
        first = {"name": "ready", "type": "yes/no", "question": "Ready?"}
        for questions, message, act in read_talk(OWN / "talk.txt"):
            if (act in _REPLIES) == (name == "talk"):
                rows = _form([first, {"name": "answer", "type": "text", "question": questions[0]}])
                yield Case(rows, ["yes", message], {"reply": _REPLIES.get(act, "")})
        return
    for row in read_rows(OWN / f"{name}.txt"):
        conditions = [branch.wordings[0] for branch in row.branches]
        labelled = [(m, n) for n, branch in enumerate(row.branches) for m in branch.messages]
        others = [*row.others, *(m for branch in row.branches for m in branch.near_misses)]
        for message, answer in [*labelled, *((m, None) for m in others)]:
            yield _choice(row.questions[0], message, conditions, answer)


def load(name: str, data: Path, half: str) -> list[Case]:
    return list(_public(name, data, half) if name in PUBLIC_SETS else _own(name))


def _is_same(saved: Any, spellings: list[Any]) -> bool:
    def bare(value: Any) -> str:
        text = re.sub(r"^\d{4}-(?=\d\d-\d\d$)|(?<=\d\d:\d\d):00$|\.0$", "", str(value).lower())
        return " ".join(re.sub(r"[^\w\s]", "", text).split()).removeprefix("the ")

    return bare(saved) in map(bare, spellings)


def verdict(case: Case, seen: Json) -> str:
    """One of "right", "wrong" and "asked", which is neither."""
    expected = case.expected
    if "row" in expected:
        return "asked" if seen["row"] == "start" else "right" if seen["row"] == expected["row"] else "wrong"
    if "values" in expected:
        if not all(
            _is_same(value, expected["values"].get(name, [])) for name, value in seen["values"].items()
        ):
            return "wrong"
        return "right" if seen["values"].keys() == expected["values"].keys() else "asked"
    if seen["reply"] == expected["reply"] and (expected["reply"] or "answer" in seen["values"]):
        return "right"
    # Talk that is saved as the answer is wrong, and so is an answer that is taken for talk.
    is_wrong = "answer" in seen["values"] if expected["reply"] else bool(seen["reply"])
    return "wrong" if is_wrong else "asked"
