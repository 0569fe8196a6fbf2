"""The tool calls of one attempt at a turn, set against those of the attempts that failed before it."""

import hashlib
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.tools import Tool
from autograms_sheet.language.data import as_json, call_text
from autograms_sheet.tools.failures import InDoubt, ToolFailed
from autograms_sheet.tools.journal import Record, TurnKey
from autograms_sheet.tools.toolbox import Toolbox


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(as_json(parts), sort_keys=True).encode("ascii")).hexdigest()[:32]


def _left_in_doubt(record: Record) -> InDoubt:
    return InDoubt(
        f"The call {call_text(record.tool, record.arguments)[:200]} was started before and never finished, "
        "so it may or may not have done its work. It is not tried again: check by hand."
    )


class Attempt:
    """`view` shows the tables as the earlier attempt saw them, until this one has caught up with it.

    Otherwise a retried turn that had booked the last slot would find none free, and take another path.
    """

    def __init__(self, toolbox: Toolbox, turn: TurnKey) -> None:
        self.toolbox = self.view = toolbox
        self._turn = turn
        self._message = ""
        self._earlier: dict[str, Record] = {}
        self._taken: set[str] = set()
        self._counts: Counter[str] = Counter()

    async def prepare(self, graph: Graph, message: str) -> None:
        await self.toolbox.refresh(graph)
        if graph.uses_tools:
            self._message = digest(message)
            self._earlier = {record.key: record for record in await self.toolbox.journal.read(self._turn)}
            self._rewind()

    def _rewind(self) -> None:
        coming = next((each for each in self._earlier.values() if each.message == self._message), None)
        self.view = self.toolbox.as_of(coming.rows_written) if coming else self.toolbox

    def numbered(self, *parts: Any) -> str:
        """A name for the nth time in this turn that these parts come up."""
        name = digest(*parts)
        self._counts[name] += 1
        return f"{name}-{self._counts[name]}"

    def _take(self, record: Record) -> Record:
        del self._earlier[record.key]
        self._taken.add(record.key)
        self._rewind()
        return record

    async def take_all_at(self, place: str) -> list[Record]:
        records = [self._take(each) for each in list(self._earlier.values()) if each.place == place]
        for record in records:
            await self._check_finished(record)
        return records

    async def _check_finished(self, record: Record) -> None:
        if record.is_finished:
            return
        if record.only_reads:
            await self.toolbox.journal.forget(self._turn, record.key)
            raise ToolFailed(f'The call to "{record.tool}" was cut off. It only reads, so just try again.')
        raise _left_in_doubt(record)

    def _earlier_call(self, tool: Tool, key: str, place: str) -> Record | None:
        """A model or a clock may give other arguments the second time. It is still the same call."""
        alike = (
            each for each in self._earlier.values() if (each.place, each.message) == (place, self._message)
        )
        found = self._earlier.get(key) or (None if tool.only_reads else next(alike, None))
        return found and self._take(found)

    async def once(
        self, tool: Tool, arguments: dict[str, Any], place: str, call: Callable[[], Awaitable[Any]]
    ) -> tuple[Record, bool]:
        """The finished call, and whether an earlier attempt made it."""
        journal = self.toolbox.journal
        while (
            key := self.numbered(tool.namespace, tool.name, tool.target, tool.web, arguments)
        ) in self._taken:
            pass
        if earlier := self._earlier_call(tool, key, place):
            await self._check_finished(earlier)
            return earlier, True
        record = Record(
            key, place, self._message, tool.name, arguments, self.toolbox.rows_written, tool.only_reads
        )
        if not await journal.begin(self._turn, record):
            raise _left_in_doubt(record)
        try:
            record = replace(record, is_finished=True, result=await call())
        except ToolFailed as failure:
            if isinstance(failure, InDoubt) and not tool.only_reads:
                raise InDoubt(
                    f"{failure.message} It may have done its work, so it is not tried again."
                ) from None
            await journal.forget(self._turn, key)
            raise ToolFailed(failure.message, failure.address) from None
        await journal.finish(self._turn, record)
        self.view = self.toolbox
        return record, False
