"""What has been said and thought. It only grows, so a turn never copies it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

# Prompts draw on the last 200 to 250 entries, so that a long conversation costs no more than a short one.
_WINDOW = 200
_WINDOW_STEP = 50
LONGEST_WINDOW = _WINDOW + _WINDOW_STEP


class Entry(NamedTuple):
    """`scope` is the call that it belongs to, and `category` AutoGRAMS 0.1's state category.

    `sources` are those of an answer from documents, as JSON. `markup` says whose Markdown counts.
    """

    role: Literal["user", "agent", "thought"]
    text: str
    instruction: str = ""
    scope: int = 0
    category: str = ""
    sources: str = ""
    markup: str = ""

    def to_list(self) -> list[Any]:
        fields = list(self)
        while len(fields) > 2 and not fields[-1]:
            fields.pop()
        return fields


def window_start(length: int) -> int:
    return max(0, length - _WINDOW) // _WINDOW_STEP * _WINDOW_STEP


@dataclass(frozen=True, slots=True)
class History:
    """The entries from position `first` up to `length`. A store may leave earlier ones unread."""

    length: int = 0
    first: int = 0
    _entries: list[Entry] = field(default_factory=list)

    @classmethod
    def of(cls, entries: Iterable[Entry], first: int = 0) -> "History":
        listed = list(entries)
        return cls(first + len(listed), first, listed)

    def since(self, position: int) -> list[Entry]:
        return self._entries[max(0, position - self.first) : self.length - self.first]

    def extended(self, entries: Sequence[Entry]) -> "History":
        """Shares the list with this history, unless another turn has already gone on from here."""
        is_latest = len(self._entries) == self.length - self.first
        shared = self._entries if is_latest else self.since(0)
        shared += entries
        return History(self.length + len(entries), self.first, shared)


def transcript(entries: Iterable[Entry]) -> list[dict[str, Any]]:
    """The conversation as the user saw it: no thoughts, and each turn's texts as one message."""
    messages: list[dict[str, Any]] = []
    for entry in entries:
        if entry.role == "agent" and messages and messages[-1]["role"] == "assistant":
            messages[-1]["content"] += f"\n\n{entry.text}"
        elif entry.role != "thought":
            messages.append({"role": "user" if entry.role == "user" else "assistant", "content": entry.text})
        if entry.sources:
            messages[-1].setdefault("sources", []).extend(json.loads(entry.sources))
    return messages
