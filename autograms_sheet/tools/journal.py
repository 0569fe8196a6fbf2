"""The record of a turn's tool calls. It is kept apart from the conversation, so it outlives a failed turn."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from autograms_sheet.language.data import copy_data

_TURNS_IN_MEMORY = 10_000


class TurnKey(NamedTuple):
    conversation: str
    turn: int


@dataclass(frozen=True, slots=True)
class Record:
    """`key` stands for the tool and its arguments, `place` for a visit to a row, `message` for the user's.

    `rows_written` is how many changes the tables had had when the call began.
    """

    key: str
    place: str
    message: str
    tool: str
    arguments: dict[str, Any]
    rows_written: int
    only_reads: bool
    is_finished: bool = False
    result: Any = None


class Journal(Protocol):
    async def read(self, turn: TurnKey) -> list[Record]:
        """Oldest first."""

    async def begin(self, turn: TurnKey, record: Record) -> bool:
        """False if the turn already has a record with that key."""

    async def finish(self, turn: TurnKey, record: Record) -> None: ...

    async def forget(self, turn: TurnKey, key: str) -> None: ...


class MemoryJournal:
    def __init__(self) -> None:
        self._turns: OrderedDict[TurnKey, dict[str, Record]] = OrderedDict()

    async def read(self, turn: TurnKey) -> list[Record]:
        return [copy_data(record) for record in self._turns.get(turn, {}).values()]

    async def begin(self, turn: TurnKey, record: Record) -> bool:
        is_new = self._turns.setdefault(turn, {}).setdefault(record.key, record) is record
        if len(self._turns) > _TURNS_IN_MEMORY:
            self._turns.popitem(last=False)
        return is_new

    async def finish(self, turn: TurnKey, record: Record) -> None:
        self._turns.setdefault(turn, {})[record.key] = replace(record, result=copy_data(record.result))

    async def forget(self, turn: TurnKey, key: str) -> None:
        self._turns.get(turn, {}).pop(key, None)
