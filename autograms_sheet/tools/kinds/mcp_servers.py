"""MCP servers, through the official SDK. Each is started when first needed, and stays connected."""

import asyncio
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any, TextIO, cast

from mcp import Client, MCPError, SessionNotFoundError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import (
    CONNECTION_CLOSED,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    PARSE_ERROR,
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
)
from mcp.types import Tool as Listed

from autograms_sheet.graph.tools import Parameter, Tool
from autograms_sheet.language.data import as_json
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.tools.failures import InDoubt, SessionExpired, ToolFailed
from autograms_sheet.tools.kinds.web import headers_of, new_client, url_of
from autograms_sheet.util.json_reply import parse_json

_KINDS = {"string": "text", "number": "number", "integer": "integer", "boolean": "yes/no", "array": "list"}
_DEEPEST_REFERENCE = 3
# Only these say that the tool was not run.
_REFUSALS = (INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR)


def _inlined(schema: Any, definitions: Mapping[str, Any], depth: int = 0) -> Any:
    """A parameter's schema is used apart from its tool's, where references would lead nowhere."""
    if isinstance(schema, list):
        return [_inlined(item, definitions, depth) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(reference := schema.get("$ref"), str):
        meant = definitions.get(reference.rpartition("/")[2], {})
        return _inlined(meant, definitions, depth + 1) if depth < _DEEPEST_REFERENCE else {}
    return {key: _inlined(item, definitions, depth) for key, item in schema.items()}


def _as_tool(server: Tool, listed: Listed) -> Tool:
    whole, parameters = listed.input_schema, []
    for name, written in whole.get("properties", {}).items():
        schema = _inlined(written, whole.get("$defs", {})) if isinstance(written, dict) else {}
        kind = _KINDS.get(str(schema.get("type")))
        is_optional = name not in whole.get("required", ())
        parameters.append(Parameter(name, TypeSpec(kind) if kind else None, is_optional, schema=schema))
    return replace(
        server,
        name=f"{server.name}.{listed.name}",
        target=listed.name,
        description=listed.description or server.description,
        parameters=tuple(parameters),
        only_reads=bool(listed.annotations and listed.annotations.read_only_hint),
    )


def _text(part: ContentBlock) -> str:
    match part:
        case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
            return text
        case ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"[{part.type}]"


def _value(result: CallToolResult) -> Any:
    text = "\n".join(map(_text, result.content))
    if result.is_error:
        raise ToolFailed(text or "The server gave no reason.")
    if (data := result.structured_content) is not None:
        # Servers wrap a result that is not an object.
        return data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    with suppress(ValueError):
        return parse_json(text) if text.lstrip().startswith(("{", "[")) else text
    return text


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


class Connection:
    """The SDK's connection must be opened and closed by one task, so it has a task of its own."""

    def __init__(self, server: Tool, secrets: Mapping[str, str]) -> None:
        self._server, self._secrets = server, secrets
        self._client: Client | None = None
        self._listed: list[Listed] = []
        self._trouble = ""
        self._calls_under_way, self._has_expired = 0, False
        self._settled, self._closing = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    @property
    def is_over(self) -> bool:
        return self._has_expired or self._task.done() or self._closing.is_set()

    async def _open(self, stack: AsyncExitStack, log: TextIO) -> Client:
        if web := self._server.web:
            http = new_client(web, headers=headers_of(web, {}, self._secrets))
            await stack.enter_async_context(http)
            transport = streamable_http_client(url_of(web, {}, self._secrets), http_client=http)
        else:
            # Beside these, the SDK passes on only a few harmless environment variables, such as PATH.
            program, *arguments = self._server.command
            launch = StdioServerParameters(
                command=program, args=arguments, cwd=self._server.file, env=dict(self._secrets)
            )
            transport = stdio_client(launch, errlog=log)
        client = await stack.enter_async_context(Client(transport))
        page = await client.list_tools()
        self._listed += page.tools
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            self._listed += page.tools
        return client

    async def _hold(self) -> None:
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    self._client = await self._open(stack, cast(TextIO, log))
                    self._settled.set()
                    await self._closing.wait()
            except Exception as error:  # Transports raise many kinds, in groups.
                log.seek(0)
                self._trouble = " ".join([_cause(error), *log.read().strip().splitlines()[-1:]])
            finally:
                self._client = None
                self._settled.set()

    async def _ready(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise ToolFailed(f"The MCP server could not be started or reached: {self._trouble}")
        return self._client

    async def tools(self, server: Tool) -> list[Tool]:
        await self._ready()
        return [_as_tool(server, listed) for listed in self._listed]

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        client = await self._ready()
        self._calls_under_way += 1
        try:
            result = await client.call_tool(name, as_json(arguments))
        except SessionNotFoundError:
            self._has_expired = True
            raise SessionExpired("The MCP server keeps forgetting its session.") from None
        except Exception as error:  # As above.
            if isinstance(error, MCPError) and error.code != CONNECTION_CLOSED:
                raise (ToolFailed if error.code in _REFUSALS else InDoubt)(_cause(error)) from None
            self._closing.set()
            raise InDoubt(f"The MCP server broke off: {_cause(error)}") from None
        finally:
            self._calls_under_way -= 1
            # Closing sooner would leave the other calls in doubt.
            if self._has_expired and not self._calls_under_way:
                self._closing.set()
        return _value(result)

    async def close(self) -> None:
        self._closing.set()
        if not self._settled.is_set():
            self._task.cancel()
        await asyncio.wait([self._task])
