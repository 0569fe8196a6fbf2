"""What the person running an agent has given its tools: permission, secrets, and a store."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.tools import Tool, find_tool
from autograms_sheet.problems import did_you_mean, fold
from autograms_sheet.tools.builtin.calculate import calculate
from autograms_sheet.tools.builtin.tables import Tables
from autograms_sheet.tools.external import ExternalCalls
from autograms_sheet.tools.failures import ToolFailed
from autograms_sheet.tools.journal import Journal, MemoryJournal
from autograms_sheet.tools.permission import PermissionNeeded, reach, tools_needing_permission
from autograms_sheet.tools.secrets import Secrets
from autograms_sheet.tools.tables.log import MemoryRowLog, RowLog
from autograms_sheet.tools.tables.shared import SharedRows

Ask = Callable[[list[str]], bool]


class Toolbox:
    """`allow` as True covers the sheet as first seen; a function is asked about whatever is new."""

    def __init__(
        self,
        *,
        allow: bool | Ask = False,
        secrets: Mapping[str, str] | None = None,
        journal: Journal | None = None,
        row_log: RowLog | None = None,
    ) -> None:
        self._allow = allow
        self._allowed: set[str] | None = None
        self._secrets = Secrets(secrets or {})
        self._external = ExternalCalls(self._secrets)
        self.journal = journal or MemoryJournal()
        self.rows = SharedRows(row_log or MemoryRowLog())

    @property
    def rows_written(self) -> int:
        return self.rows.rows_written

    def _with(self, rows: SharedRows) -> Self:
        twin = copy.copy(self)
        twin.journal, twin.rows = MemoryJournal(), rows
        return twin

    def apart(self) -> Self:
        """The same permission and connections, with a copy of the tables. It stores nothing."""
        return self._with(self.rows.apart())

    def afresh(self) -> Self:
        """Like `apart`, with the tables as the sheet has them."""
        return self._with(SharedRows(MemoryRowLog()))

    def admit(self, graph: Graph, *, is_at_start: bool = False) -> None:
        """A server may start with a saved version in place of its file. That too is as first seen."""
        is_first = is_at_start or self._allowed is None
        new = [line for line in reach(graph) if line not in (self._allowed or ())]
        if new and not (self._allow(new) if callable(self._allow) else self._allow and is_first):
            again = "run it" if is_first else "start it again"
            raise PermissionNeeded(
                new, f"If you trust it, {again} with --allow-tools (in Python, allow_tools=True)."
            )
        for tool in tools_needing_permission(graph):
            self._secrets.secrets_of(tool)
        self._allowed = {*(self._allowed or ()), *new}

    def table_rows(self, graph: Graph, namespace: str) -> Mapping[str, Any]:
        own = graph.namespaces[namespace]
        if not self.rows.length:
            return own.table_rows
        return {
            name: self.rows.view(graph, namespace, table).snapshot() for name, table in own.tables.items()
        }

    async def _listed(self, server: Tool) -> list[Tool]:
        try:
            return await self._external.tools_of(server)
        except ToolFailed as failure:
            raise ToolFailed(f'"{server.name}" failed. {failure.message}', server.address) from None

    async def named(self, tools: Mapping[str, Tool], name: str) -> list[Tool]:
        """One tool or, for the name of an MCP server, all of its own."""
        row = find_tool(tools, name)
        if row and not row.is_server:
            return [row]
        servers = [row] if row else [each for each in tools.values() if each.is_server]
        listed = [each for server in servers for each in await self._listed(server)]
        if row and fold(row.name) == fold(name):
            return listed
        found = [each for each in listed if fold(name) in (fold(each.name), fold(each.target))]
        if not found:
            names = [each.name if row else each.target for each in listed]
            hint = did_you_mean(name, names) or (f" The MCP tools are: {', '.join(names)}." if names else "")
            raise ToolFailed(f'There is no tool named "{name}".{hint}')
        return found

    async def call(self, tool: Tool, arguments: dict[str, Any], tables: Tables, *, by_model: bool) -> Any:
        match tool.builtin:
            case "calculate":
                return calculate(**arguments)
            case "find_rows":
                return await tables.find_rows(**arguments, loosely=by_model)
            case "append_row":
                return await tables.append_row(**arguments)
            case "update_row":
                return await tables.update_row(**arguments, loosely=by_model)
        return await self._external.call(tool, arguments)

    async def close(self) -> None:
        await self._external.close()
