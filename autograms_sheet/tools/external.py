"""Calls that leave the program. They share one event loop, because connections belong to theirs."""

import asyncio
import importlib
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from autograms_sheet.graph.tools import Tool
from autograms_sheet.language.data import weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import counted
from autograms_sheet.tools.failures import MAX_BYTES, InDoubt, SessionExpired, ToolFailed
from autograms_sheet.tools.kinds.python_files import PythonCalls
from autograms_sheet.tools.secrets import Secrets
from autograms_sheet.util.blocking import in_background

if TYPE_CHECKING:
    from autograms_sheet.tools.kinds.mcp_servers import Connection
    from autograms_sheet.tools.kinds.web import WebCalls

T = TypeVar("T")

_LONGEST_COMPLAINT = 400


async def _imported(name: str) -> ModuleType:
    """These take up to a second to import, during which other conversations should go on."""
    return await asyncio.to_thread(importlib.import_module, f"autograms_sheet.tools.{name}")


class ExternalCalls:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._python = PythonCalls(secrets.environment_without_secrets)
        self._web: WebCalls | None = None
        self._servers: dict[object, Connection] = {}

    async def _connection(self, tool: Tool) -> "Connection":
        try:
            module = await _imported("kinds.mcp_servers")
        except ImportError:
            raise ToolFailed(
                'MCP tools need an extra. In the folder of autograms-sheet, run: pip install ".[mcp]"'
            ) from None
        key = (tool.web, tool.command, tool.environment, tool.file)
        if key not in self._servers or self._servers[key].is_over:
            self._servers[key] = module.Connection(tool, self._secrets.secrets_of(tool))
        return self._servers[key]

    async def _call(self, tool: Tool, arguments: Mapping[str, Any]) -> Any:
        if tool.kind == "mcp":
            with suppress(SessionExpired):
                return await (await self._connection(tool)).call(tool.target, arguments)
            return await (await self._connection(tool)).call(tool.target, arguments)
        if tool.web:
            if self._web is None:
                module = await _imported("kinds.web")
                self._web = self._web or module.WebCalls()
            return await self._web.call(tool.web, arguments, self._secrets.secrets_of(tool))
        if tool.file is None:
            return await asyncio.to_thread(
                (await _imported("builtin.mail")).send_email, tool.seconds, **arguments
            )
        if tool.kind == "python":
            return await self._python.call(tool.file, tool.target, arguments)
        use_calendar = (await _imported("builtin.calendar_file")).use_calendar
        return await asyncio.to_thread(use_calendar, tool.file, tool.target.partition(" ")[2], arguments)

    async def _limited(self, tool: Tool, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await asyncio.wrap_future(in_background(asyncio.wait_for(work, tool.seconds)))
        except TimeoutError:
            raise InDoubt(f"It did not answer within {counted(tool.seconds, 'second')}.") from None
        except ToolFailed as failure:
            # Cut short only after scrubbing, or half of a secret could be left.
            complaint = " ".join(self._secrets.scrubbed(failure.message).split())
            raise type(failure)(complaint[:_LONGEST_COMPLAINT]) from None

    async def call(self, tool: Tool, arguments: Mapping[str, Any]) -> Any:
        result = await self._limited(tool, self._call(tool, arguments))
        try:
            weigh(result, 5 * MAX_BYTES)
        except CellFault as fault:
            raise InDoubt(fault.message) from None
        return self._secrets.scrubbed(result)

    async def tools_of(self, server: Tool) -> list[Tool]:
        async def listed() -> list[Tool]:
            return await (await self._connection(server)).tools(server)

        found = await self._limited(server, listed())
        return [replace(each, description=self._secrets.scrubbed(each.description)) for each in found]

    async def _close(self) -> None:
        await self._python.close()
        if self._web:
            await self._web.close()
        while self._servers:
            await self._servers.popitem()[1].close()

    async def close(self) -> None:
        await asyncio.wrap_future(in_background(self._close()))
