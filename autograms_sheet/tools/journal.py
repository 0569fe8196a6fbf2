"""The record of a turn's tool calls. It is kept apart from the conversation, so it outlives a failed turn."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from autograms_sheet.language.data import copy_data, json_text

_CONVERSATIONS_IN_MEMORY = 10_000
_CHARACTERS_KEPT = 300


class TurnKey(NamedTuple):
    conversation: str
    turn: int


@dataclass(frozen=True, slots=True)
class Record:
    """`key` stands for the tool and its arguments, `place` for a visit to a row, `message` for the user's.

    It `is_open` until a saved turn has taken account of it, which may be a later `turn` than its own.
    """

    turn: int
    key: str
    place: str
    message: str
    tool: str
    arguments: dict[str, Any]
    only_reads: bool
    is_open: bool = True
    is_finished: bool = False
    result: Any = None
    has_result: bool = True

    def trimmed(self) -> "Record":
        """Without what is large. It still tells that the call was made."""
        arguments = {
            name: value if len(json_text(value)) <= _CHARACTERS_KEPT // len(self.arguments) else "…"
            for name, value in self.arguments.items()
        }
        if len(json_text(self.result)) <= _CHARACTERS_KEPT:
            return replace(self, arguments=arguments)
        return replace(self, arguments=arguments, result=None, has_result=False)


class Journal(Protocol):
    async def read(self, turn: TurnKey) -> list[Record]:
        """That turn's, and the conversation's other open ones. Oldest first."""

    async def begin(self, conversation: str, record: Record) -> bool:
        """False if its turn already has a record with that key."""

    async def finish(self, conversation: str, record: Record) -> None: ...

    async def forget(self, conversation: str, record: Record) -> None: ...

    def keep(self, transaction: Any, turn: TurnKey, records: Sequence[Record]) -> None:
        """Writes the records as a turn is saved, and trims the closed ones of the last turn that has any."""


class MemoryJournal:
    def __init__(self) -> None:
        self._conversations: OrderedDict[str, dict[int, dict[str, Record]]] = OrderedDict()
        # The turns of each that have a record which is open, or not yet trimmed.
        self._open: dict[str, set[int]] = {}

    def _of(self, conversation: str, turn: int) -> dict[str, Record]:
        turns = self._conversations.setdefault(conversation, {})
        self._conversations.move_to_end(conversation)
        if len(self._conversations) > _CONVERSATIONS_IN_MEMORY:
            self._open.pop(self._conversations.popitem(last=False)[0], None)
        self._open.setdefault(conversation, set()).add(turn)
        return turns.setdefault(turn, {})

    async def read(self, turn: TurnKey) -> list[Record]:
        turns = self._conversations.get(turn.conversation, {})
        numbers = sorted({turn.turn, *self._open.get(turn.conversation, ())})
        records = (record for number in numbers for record in turns.get(number, {}).values())
        return [copy_data(record) for record in records if record.is_open or record.turn == turn.turn]

    async def begin(self, conversation: str, record: Record) -> bool:
        return self._of(conversation, record.turn).setdefault(record.key, record) is record

    async def finish(self, conversation: str, record: Record) -> None:
        self._of(conversation, record.turn)[record.key] = copy_data(record)

    async def forget(self, conversation: str, record: Record) -> None:
        self._of(conversation, record.turn).pop(record.key, None)

    def keep(self, transaction: Any, turn: TurnKey, records: Sequence[Record]) -> None:
        for record in records:
            self._of(turn.conversation, record.turn)[record.key] = copy_data(record)
        for number in [each for each in self._open[turn.conversation] if each < turn.turn]:
            earlier = self._conversations[turn.conversation][number]
            earlier |= {key: record.trimmed() for key, record in earlier.items() if not record.is_open}
            if not any(record.is_open for record in earlier.values()):
                self._open[turn.conversation].remove(number)
