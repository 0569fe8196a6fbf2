"""Reads the model-written files in `written/` and `../cases/`. `README.md` gives their three formats."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_MARK = re.compile(r"\[|\]\(([^()=]+)(?:=([^()]*))?\)")


@dataclass
class Branch:
    """`near_misses` use the condition's words, but fit no branch of its row."""

    wordings: list[str]
    messages: list[str] = field(default_factory=list)
    near_misses: list[str] = field(default_factory=list)


@dataclass
class Row:
    questions: list[str]
    branches: list[Branch]
    others: list[str]


class Said(NamedTuple):
    """`questions` is empty if the message fits after any."""

    questions: list[str]
    message: str
    act: str


class Slot(NamedTuple):
    name: str
    kind: str
    questions: list[str]
    options: tuple[str, ...] = ()


class Mark(NamedTuple):
    start: int
    end: int
    option: str | None = None


class Reply(NamedTuple):
    asked: str
    message: str
    marks: dict[str, Mark]
    is_correction: bool
    question: str = ""


class Form(NamedTuple):
    slots: dict[str, Slot]
    replies: list[Reply]


def _parts(line: str) -> list[str]:
    return [part.strip() for part in line.split("|") if part.strip()]


def _blocks(path: Path) -> Iterator[tuple[list[str], list[str]]]:
    for block in re.split(r"^# ", path.read_text("utf-8"), flags=re.MULTILINE)[1:]:
        head, *lines = (line.strip() for line in block.splitlines() if line.strip())
        yield _parts(head), lines


def read_rows(path: Path) -> Iterator[Row]:
    for questions, lines in _blocks(path):
        branches: list[Branch] = []
        for line in lines:
            if line.startswith("= "):
                branches.append(Branch(_parts(line[2:])))
            elif line.startswith("- "):
                branches[-1].near_misses.append(line[2:])
            else:
                branches[-1].messages.append(line)
        others = [m for b in branches if b.wordings == ["none"] for m in b.messages + b.near_misses]
        yield Row(questions, [branch for branch in branches if branch.wordings != ["none"]], others)


def read_talk(path: Path) -> Iterator[Said]:
    for questions, lines in _blocks(path):
        for line in lines:
            act, _, message = line.partition(": ")
            if not (act.isalpha() and message):
                raise ValueError(f"{path.name}: no label in {line!r}")
            yield Said([] if questions == ["*"] else questions, message, act)


def _reply(line: str) -> Reply:
    asked, _, marked = line.partition("> ")
    is_correction, marked = marked.startswith("! "), marked.removeprefix("! ")
    message, position, opened, marks = "", 0, [], {}
    for found in _MARK.finditer(marked):
        message, position = message + marked[position : found.start()], found.end()
        if found[0] == "[":
            opened.append(len(message))
        else:
            start = opened.pop()
            marks[found[1]] = Mark(
                marks[found[1]].start if found[1] in marks else start, len(message), found[2]
            )
    return Reply(asked, message + marked[position:], marks, is_correction)


def read_forms(path: Path) -> Iterator[Form]:
    for _, lines in _blocks(path):
        slots = {}
        for line in (line for line in lines if line.startswith("@ ")):
            name, written_type, *questions = _parts(line[2:])
            kind, _, options = written_type.partition(": ")
            slots[name] = Slot(name, kind, questions, tuple(filter(None, options.split(", "))))
        yield Form(slots, [_reply(line) for line in lines if not line.startswith("@ ")])
