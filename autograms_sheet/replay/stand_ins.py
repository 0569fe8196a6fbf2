"""The tables, tools and models that a replay runs with."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.tools import Tool, find_tool
from autograms_sheet.problems import fold
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.protocol import Model
from autograms_sheet.tools.builtin.tables import Tables
from autograms_sheet.tools.tables.log import Change, Entry, MemoryRowLog
from autograms_sheet.tools.tables.shared import SharedRows
from autograms_sheet.tools.toolbox import Toolbox


class Stop(Exception):
    """The replay of this conversation cannot go on. It is no RunError, so no on error cell takes it."""


class PastRows(SharedRows):
    """The sheet's tables, with what had been written to them at some moment."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        super().__init__(MemoryRowLog(entries))
        self._past: list[tuple[int, Change]] = []
        self._positions: list[int] = []
        self._shown = 0

    async def open(self, graph: Graph) -> None:
        await self.catch_up(graph)
        self._past = sorted(self._changes(), key=lambda each: each[0])
        self._positions, self._shown = [position for position, _ in self._past], len(self._past)

    @property
    def has_past(self) -> bool:
        return bool(self._past)

    def go_to(self, length: int) -> None:
        """To when the log was so long."""
        wanted = bisect_left(self._positions, length)
        for position, change in self._past[self._shown : wanted]:
            self._written[fold(change.table)].add(position, change)
        for position, change in reversed(self._past[wanted : self._shown]):
            self._written[fold(change.table)].remove(position)
        self._shown = wanted


class NoTools(Toolbox):
    """Reaches nothing outside, so it needs no permission."""

    def __init__(self, rows: PastRows) -> None:
        super().__init__()
        self.rows = rows

    def admit(self, graph: Graph, *, is_at_start: bool = False) -> None:
        """There is nothing to allow."""

    async def named(self, tools: Mapping[str, Tool], name: str) -> list[Tool]:
        tool = find_tool(tools, name) or next((each for each in tools.values() if each.is_server), None)
        if tool is None or (tool.is_server and fold(name) == fold(tool.name)):
            raise Stop(f'Only the MCP server can tell what tools "{name}" has.')
        target = name.partition(".")[2] or name
        return [replace(tool, name=name, target=target, takes_anything=True) if tool.is_server else tool]

    async def call(self, tool: Tool, arguments: dict[str, Any], tables: Tables, *, by_model: bool) -> Any:
        if tool.needs_permission:
            raise Stop(f'"{tool.name}" would have to be called.')
        return await super().call(tool, arguments, tables, by_model=by_model)


class _AsRecorded:
    def __init__(self, model: Model, is_scripted: bool) -> None:
        self._model = model
        self.reads_messages, self.answers_in_order = not is_scripted, True

    def for_turn(self, number: int) -> "_AsRecorded":
        return _AsRecorded(self._model.for_turn(number), not self.reads_messages)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


class ModelsAsRecorded:
    """The engine asks less of a script than of a real model, and must ask what it did at the time."""

    def __init__(self, models: Models, *, is_scripted: bool) -> None:
        self._models, self._is_scripted = models, is_scripted
        self._by_name: dict[str | None, _AsRecorded] = {}
        self.main = self.for_row(None)

    def for_row(self, name: str | None) -> _AsRecorded:
        if name not in self._by_name:
            self._by_name[name] = _AsRecorded(self._models.for_row(name), self._is_scripted)
        return self._by_name[name]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._models, name)
