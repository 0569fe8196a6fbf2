"""What one attempt at a turn does with tools, set against what the attempts that failed before it did."""

import hashlib
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from dataclasses import replace
from itertools import count
from typing import Any

from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.tools import TABLE_TOOLS, Allowance, Tool
from autograms_sheet.language.data import as_json, call_text, copy_data
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.phrases.formats import listed
from autograms_sheet.problems import StoreError
from autograms_sheet.tools.builtin.tables import Tables
from autograms_sheet.tools.failures import InDoubt, ToolFailed, note_already_done
from autograms_sheet.tools.journal import Record, TurnKey
from autograms_sheet.tools.tables.shared import Hold
from autograms_sheet.tools.toolbox import Toolbox

# For whoever might cancel the turn: the calls that this would leave in doubt.
calls_under_way: ContextVar[set[str]] = ContextVar("calls_under_way")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(as_json(parts), sort_keys=True).encode("ascii")).hexdigest()[:32]


def what_was_done(records: Iterable[Record]) -> str:
    """In words that are fit for any user: with the names of the tools, and none of their arguments."""
    names: dict[bool, dict[str, None]] = {True: {}, False: {}}
    for record in records:
        names[record.is_finished][f'"{record.tool.replace("_", " ")}"'] = None
    done, in_doubt = (listed(list(each)) for each in names.values())
    were = (
        marked("{tools} were already done.") if len(names[True]) > 1 else marked("{tools} was already done.")
    )
    sentences = [
        done and phrase(were, tools=done),
        in_doubt and phrase("{tools} may already have been done.", tools=in_doubt),
    ]
    return " ".join(filter(None, sentences))


def _left_in_doubt(record: Record) -> InDoubt:
    return InDoubt(
        f"The call {call_text(record.tool, record.arguments)[:200]} was started before and never finished, "
        "so it may or may not have done its work. It is not tried again: check by hand."
    )


class Attempt:
    """Its writes to tables stand or fall with the turn. An outside call cannot, so it is journalled.

    When the turn is over, either `commit` or `drop` it. To save it with more, call `keep` and then `release`.
    """

    def __init__(self, toolbox: Toolbox, turn: TurnKey) -> None:
        self.toolbox = toolbox
        self._turn = turn
        self._hold = Hold(turn.conversation)
        self._message = ""
        self._is_repeatable = False
        self._writers: set[str] = set()
        # Those of earlier attempts that this one has yet to meet, and those that it has met or made.
        self._earlier: dict[str, Record] = {}
        self._taken: dict[str, Record] = {}
        self._counts: Counter[str] = Counter()

    async def prepare(self, graph: Graph, message: str, *, is_repeatable: bool = False) -> None:
        """A turn that `is_repeatable` may be taken again once saved, so its writes are journalled too."""
        if graph.has_tables:
            await self.toolbox.rows.catch_up(graph, self._hold.label)
        if graph.uses_tools:
            self._message, self._is_repeatable = digest(message), is_repeatable
            self._earlier = {record.key: record for record in await self.toolbox.journal.read(self._turn)}

    def tables(self, graph: Graph, namespace: str, allowance: Allowance | None = None) -> Tables:
        return Tables(
            self.toolbox.rows, self._hold, graph, namespace, allowance.tables if allowance else None
        )

    def numbered(self, *parts: Any) -> str:
        """A name for the nth time in this turn that these parts come up."""
        name = digest(*parts)
        self._counts[name] += 1
        return f"{name}-{self._counts[name]}"

    def _key(self, tool: Tool, arguments: dict[str, Any]) -> str:
        name = digest(tool.namespace, tool.name, tool.target, tool.web, arguments)
        return next(key for number in count(1) if (key := f"{name}-{number}") not in self._taken)

    def _is_ours(self, record: Record) -> bool:
        """It was made for this very message."""
        return (record.turn, record.message) == (self._turn.turn, self._message)

    def same_call(self, tool: Tool, arguments: dict[str, Any], place: str = "") -> Record | None:
        """A model or a clock may give other arguments the second time. It is still the same call."""
        if found := self._earlier.get(self._key(tool, arguments)):
            return found
        alike = (each for each in self._earlier.values() if each.place == place and self._is_ours(each))
        return None if tool.only_reads else next((each for each in alike if each.tool == tool.name), None)

    def call_like(self, tool: Tool, arguments: dict[str, Any], place: str, *, can_ask: bool) -> Record | None:
        """An earlier call that this one may be a repeat of, though only the user can say."""
        same = self.same_call(tool, arguments, place)
        if tool.only_reads or (same and (same.turn == self._turn.turn or not can_ask)):
            return None
        alike = (each for each in self._earlier.values() if each.is_open and each.tool == tool.name)
        if can_ask:
            return same or next(alike, None)
        return next(
            (each for each in alike if each.turn == self._turn.turn and not self._is_ours(each)), None
        )

    def done_call(self, tool: str, arguments: dict[str, Any], key: str = "") -> Record | None:
        """The earlier call with that key, or else the very call that the user is asked about."""
        same = (each for each in self._earlier.values() if (each.tool, each.arguments) == (tool, arguments))
        return self._earlier.get(key) or next((each for each in same if not each.only_reads), None)

    def set_aside(self, key: str) -> Record | None:
        """The user has been told of that call, so it stands in the way of no other."""
        if record := self._earlier.pop(key, None):
            self._taken[key] = replace(record, is_open=False)
        return record

    async def _replayed(self, record: Record) -> Record | None:
        """None for a call that only reads, and left no result."""
        if record.is_finished and record.has_result:
            return self.set_aside(record.key)
        del self._earlier[record.key]
        if record.only_reads:
            await self.toolbox.journal.forget(self._turn.conversation, record)
            return None
        self._taken[record.key] = record
        if record.is_finished:
            raise InDoubt(
                "That call was made before, and its result is no longer kept. It is not made again."
            )
        raise _left_in_doubt(record)

    async def take_all_at(self, place: str) -> list[Record]:
        """What earlier attempts at this turn did at a row."""
        found = [
            record
            for record in self._earlier.values()
            if (record.place, record.turn) == (place, self._turn.turn)
            and (self._is_ours(record) or (record.is_open and record.is_finished))
        ]
        return [record for record in found if await self._replayed(record)]

    async def once(
        self, tool: Tool, arguments: dict[str, Any], place: str, call: Callable[[], Awaitable[Any]]
    ) -> tuple[Record, bool]:
        """The finished call, and whether an earlier attempt made it."""
        if (earlier := self.same_call(tool, arguments, place)) and await self._replayed(earlier):
            return copy_data(earlier), True
        journal, (conversation, turn), key = self.toolbox.journal, self._turn, self._key(tool, arguments)
        record = Record(turn, key, place, self._message, tool.name, arguments, tool.only_reads)
        if tool.builtin in TABLE_TOOLS:
            self._writers.add(tool.name)
            record = replace(record, is_open=False, is_finished=True, result=await call())
            if self._is_repeatable:
                key = self._key(tool, arguments)
                self._taken[key] = copy_data(replace(record, key=key))
            return record, False
        self._taken[key] = record
        under_way = set() if tool.only_reads else calls_under_way.get(set())
        under_way.add(key)
        try:
            if not await journal.begin(conversation, record):
                raise _left_in_doubt(record)
        except StoreError:
            del self._taken[key]
            raise
        try:
            record = replace(record, is_finished=True, result=await call())
        except ToolFailed as failure:
            if isinstance(failure, InDoubt) and not tool.only_reads:
                raise InDoubt(
                    f"{failure.message} It may have done its work, so it is not tried again."
                ) from None
            del self._taken[key]
            await journal.forget(conversation, record)
            under_way.discard(key)
            raise ToolFailed(failure.message, failure.address) from None
        self._taken[key] = copy_data(replace(record, is_open=False))
        await journal.finish(conversation, record)
        under_way.discard(key)
        return record, False

    @property
    def outside_calls(self) -> list[Record]:
        """Those of this turn that acted, or may have. Dropping the attempt does not take them back."""
        waiting = (each for each in self._earlier.values() if each.is_open and each.turn == self._turn.turn)
        return [
            each
            for each in (*waiting, *self._taken.values())
            if not each.only_reads and each.tool not in self._writers
        ]

    def _records_to_keep(self) -> list[Record]:
        """A call in doubt stays open, as does one that the saved turn did not come to."""
        unmet = (each for each in self._earlier.values() if each.turn == self._turn.turn)
        records = [
            replace(each, is_open=False) if each.only_reads else each
            for each in (*unmet, *self._taken.values())
        ]
        return [each if each.is_open or each.turn == self._turn.turn else each.trimmed() for each in records]

    def keep(self, transaction: Any) -> None:
        self.toolbox.rows.keep(transaction, self._hold)
        if records := self._records_to_keep():
            self.toolbox.journal.keep(transaction, self._turn, records)

    def release(self) -> None:
        self.toolbox.rows.release(self._hold)

    @property
    def is_empty(self) -> bool:
        return not (self._earlier or self._taken or self._hold.name)

    async def commit(self) -> None:
        if not self.is_empty:
            await self.toolbox.rows.log.atomically(self.keep)
            self.release()

    async def drop(self, error: BaseException | None = None) -> None:
        """The `error` that ends the turn is made to tell of its outside calls."""
        if error:
            note_already_done(error, what_was_done(self.outside_calls))
        await self.toolbox.rows.drop(self._hold)

    async def undoing(self) -> "Attempt":
        """An attempt that takes back this one's writes to tables."""
        undo = Attempt(self.toolbox, self._turn)
        try:
            await self.toolbox.rows.undo(self._hold, undo._hold)
        except BaseException:
            await undo.drop()
            raise
        return undo
