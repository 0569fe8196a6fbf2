"""Puts the public sets into the shapes of the model-written files. The model card credits them."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from written import Form, Mark, Reply, Said, Slot

_INDIRECT = {
    "Yes": "yes",
    "Probably yes / sometimes yes": "yes",
    "No": "no",
    "Probably no": "no",
    "In the middle, neither yes nor no": "unsure",
}
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_KINDS = {"date": "date", "time": "time", "number_of|amount|size|travelers|passengers|rating": "number"}
_BOOKING = {
    "people": Slot("guests", "number", ["For how many people?", "How many are coming?"]),
    "date": Slot("date", "date", ["For which day?", "What date?"]),
    "time": Slot("time", "time", ["At what time?", "What time suits you?"]),
    "name": Slot("name", "text", ["What is your name?", "What name shall I put it under?"]),
}


class Labelled(NamedTuple):
    message: str
    fits: list[str]
    misfits: list[str]


class Public(NamedTuple):
    indirect: list[Said]
    confirmations: list[Said]
    talk: list[Said]
    replies: list[tuple[Form, Reply]]
    bookings: list[tuple[Form, Reply]]
    intents: list[Labelled]
    hotels: list[Labelled]


def load(folder: Path, conditions: dict[str, dict[str, list[str]]]) -> Public:
    def lines(name: str) -> list[Any]:
        with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
            return [json.loads(line) for line in file]

    turns, intents = lines("dialogues"), lines("intents")
    services = [json.loads(line) for line in (folder / "services.jsonl").read_text("utf-8").splitlines()]
    return Public(
        [
            Said([r["question"]], r["user"], _INDIRECT[r["label"]])
            for r in lines("circa")
            if r["label"] in _INDIRECT
        ],
        list(_confirmations(turns)),
        list(_side_questions(turns)),
        [pair for service in services for pair in _replies(service, turns)],
        list(_bookings(lines("restaurant"))),
        list(_intents(intents, conditions["intents"])),
        [_labelled(row["text"], row.get("intents", []), conditions["hotels"]) for row in lines("hotels")],
    )


def _labelled(message: str, labels: list[str], described: dict[str, list[str]]) -> Labelled:
    fits = [wording for label in labels for wording in described.get(label, [])]
    return Labelled(
        message, fits, [w for label in described if label not in labels for w in described[label]]
    )


def _intents(rows: list[Any], described: dict[str, list[str]]) -> Iterator[Labelled]:
    """A message's rivals are the intents of its own family, where it has one."""
    for row in (row for row in rows if row["intent"] in described):
        family = row["intent"].partition("_")[0]
        near = {label: wordings for label, wordings in described.items() if label.startswith(family)}
        yield _labelled(row["text"], [row["intent"]], near if len(near) > 1 else described)


def _confirmations(turns: list[Any]) -> Iterator[Said]:
    for turn in turns:
        acts = {act[0] for act in turn["acts"]}
        if {act[0] for act in turn["agent_acts"]} & {"CONFIRM", "OFFER_INTENT", "REQ_MORE"}:
            if acts & {"AFFIRM", "AFFIRM_INTENT"}:
                yield Said([turn["agent"]], turn["user"], "yes")
            elif acts & {"NEGATE", "NEGATE_INTENT"} and "INFORM_INTENT" not in acts:
                yield Said([turn["agent"]], turn["user"], "no")


def _side_questions(turns: list[Any]) -> Iterator[Said]:
    return (Said([], t["user"], "other") for t in turns if {act[0] for act in t["acts"]} == {"REQUEST"})


def _slots(service: Any, turns: list[Any]) -> dict[str, Slot]:
    """A slot's questions are those in which the corpus's agents asked for it alone."""
    questions = defaultdict(list)
    for turn in turns:
        if [act[0] for act in turn["agent_acts"]] == ["REQUEST"] and len(turn["agent"]) < 60:
            questions[turn["agent_acts"][0][1]].append(turn["agent"])
    slots = {}
    for slot in (slot for slot in service["slots"] if questions[slot["name"]]):
        name, values = slot["name"], tuple(slot["possible_values"])
        kind = next((kind for words, kind in _KINDS.items() if re.search(words, name)), None)
        kind = kind or ("yes/no" if "True" in values else "one of" if values else "text")
        slots[name] = Slot(name, kind, questions[name], values if kind == "one of" else ())
    return slots


def _marks(turn: Any, slots: dict[str, Slot]) -> dict[str, Mark] | None:
    """None if the words of some value cannot be told: the corpus marks none for a list or a count."""
    marks = {name: Mark(start, end) for name, start, end in turn["spans"] if name in slots}
    for act, name, values in turn["acts"]:
        if act == "INFORM" and name in slots and name not in marks:
            value = values[0]
            spellings = [value, _NUMBERS[int(value)]] if re.fullmatch(r"\d", value) else [value]
            found = list(re.finditer(rf"\b(?:{'|'.join(map(re.escape, spellings))})\b", turn["user"], re.I))
            if len(found) != 1:
                return None
            marks[name] = Mark(*found[0].span())
    return marks


def _replies(service: Any, turns: list[Any]) -> Iterator[tuple[Form, Reply]]:
    turns = [turn for turn in turns if turn["service"] == service["service_name"]]
    form = Form(_slots(service, turns), [])
    for turn in turns:
        agent_acts = {act[0] for act in turn["agent_acts"]}
        if not (marks := _marks(turn, form.slots)):
            continue
        if len(turn["agent_acts"]) == 1 and agent_acts == {"REQUEST"}:
            form.replies.append(Reply(turn["agent_acts"][0][1], turn["user"], marks, False, turn["agent"]))
        elif agent_acts == {"CONFIRM"} and len(form.replies) % 2:
            form.replies.append(Reply("check", turn["user"], marks, True))
        elif not agent_acts and len(form.replies) % 2:
            form.replies.append(Reply("open", turn["user"], marks, False))
    # The largest services would otherwise be most of each pass.
    return ((form, reply) for reply in form.replies[:500])


def _bookings(rows: list[Any]) -> Iterator[tuple[Form, Reply]]:
    form = Form({slot.name: slot for slot in _BOOKING.values()}, [])

    def named(slot: str) -> str:
        return _BOOKING.get(slot, _BOOKING["name"]).name

    for row in rows:
        marks: dict[str, Mark] = {}
        for label in row.get("labels", []):
            span, name = label["valueSpan"], named(label["slot"])
            mark = Mark(span.get("startIndex", 0), span["endIndex"])
            both = (marks.get(name, mark), mark)
            marks[name] = Mark(min(each.start for each in both), max(each.end for each in both))
        if requested := row.get("context", {}).get("requestedSlots"):
            form.replies.append(Reply(named(requested[0]), row["userInput"]["text"], marks, False))
    return ((form, reply) for reply in form.replies)
