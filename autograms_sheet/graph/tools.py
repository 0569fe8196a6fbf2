"""What a tool is, and the tools that come with the program."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from autograms_sheet.language.types import TypeSpec
from autograms_sheet.problems import Address, fold

Kind = Literal["http", "python", "mcp", "sheet", "builtin"]
KINDS: tuple[Kind, ...] = ("http", "python", "mcp", "sheet", "builtin")
PLACEHOLDER = re.compile(r"\$\{(?P<secret>\w+)\}|\{\{?\s*(?P<parameter>\w+)\s*\}\}?")
TABLE_TOOLS = ("find_rows", "append_row", "update_row")


@dataclass(frozen=True)
class Parameter:
    """With no `type`, any value passes. `schema` is an MCP server's own description of it."""

    name: str
    type: TypeSpec | None = None
    is_optional: bool = False
    description: str = ""
    aliases: tuple[str, ...] = ()
    schema: Mapping[str, Any] | None = None


class Web(NamedTuple):
    """`origin` is the scheme, host and port, and has no placeholder. `path` includes the query."""

    method: str
    origin: str
    path: str
    headers: tuple[tuple[str, str], ...] = ()

    def placeholders(self, which: Literal["secret", "parameter"]) -> list[str]:
        texts = (self.path, *(value for _, value in self.headers))
        return [match[which] for text in texts for match in PLACEHOLDER.finditer(text) if match[which]]


@dataclass(frozen=True)
class Tool:
    """`target` is the function, the callable row's id, the built-in, or the name on an MCP server.

    A row of kind mcp has no target: it stands for all of its server's tools. `file` is the Python or calendar
    file, or the folder that `command` runs in. `environment` names the secrets that it is given.
    `confirm` is the question to ask first, if any.
    """

    name: str
    kind: Kind
    target: str = ""
    parameters: tuple[Parameter, ...] = ()
    description: str = ""
    confirm: str = ""
    seconds: int = 30
    only_reads: bool = False
    takes_anything: bool = False
    web: Web | None = None
    file: Path | None = None
    command: tuple[str, ...] = ()
    environment: tuple[str, ...] = ()
    namespace: str = ""
    address: Address | None = None

    @property
    def builtin(self) -> str:
        return self.target if self.kind == "builtin" else ""

    @property
    def secrets(self) -> list[str]:
        return list(dict.fromkeys(self.web.placeholders("secret") if self.web else self.environment))

    @property
    def is_server(self) -> bool:
        return self.kind == "mcp" and not self.target

    @property
    def needs_permission(self) -> bool:
        return self.kind != "sheet" and self.builtin not in ALWAYS_THERE

    @property
    def leaves_no_trace(self) -> bool:
        """It stays inside the program and changes nothing, so it may be called any number of times."""
        return self.builtin in ("calculate", "find_rows")

    def parameter(self, name: str) -> Parameter | None:
        exact = next((each for each in self.parameters if each.name == name), None)
        spelt = (each for each in self.parameters if fold(name) in map(fold, (each.name, *each.aliases)))
        return exact or next(spelt, None)


class Allowance(NamedTuple):
    """What an agent row may use and spend. None is a line left out: spare tools, and no tables."""

    tools: tuple[str, ...] | None = None
    tables: tuple[str, ...] | None = None
    max_steps: int = 10
    max_tokens: int = 100_000


def find_tool(tools: Mapping[str, Tool], name: str) -> Tool | None:
    """For `server.tool`, the server's row."""
    by_folded = {fold(key): tool for key, tool in (*ALWAYS_THERE.items(), *tools.items())}
    by_folded.setdefault("add row", by_folded["append row"])
    server = by_folded.get(fold(name.partition(".")[0]))
    return tools.get(name) or by_folded.get(fold(name)) or (server if server and server.is_server else None)


def _builtin(name: str, description: str, *parameters: Parameter, only_reads: bool = False) -> Tool:
    return Tool(name, "builtin", name, parameters, description, only_reads=only_reads)


def _optional(parameter: Parameter) -> Parameter:
    return replace(parameter, is_optional=True)


_TEXT = TypeSpec("text")
_TABLE = Parameter("table", _TEXT, aliases=("tab", "table_name"))
_WHERE = Parameter("where", aliases=("match", "filter"))
_VALUES = Parameter("values", aliases=("set", "row", "data", "changes"))
_TITLE = Parameter("title", _TEXT, aliases=("summary", "event", "name"))
_DATE = Parameter("date", TypeSpec("date"), aliases=("day",))
_TIME = Parameter("time", TypeSpec("time"))
_MINUTES = Parameter(
    "minutes", TypeSpec("integer"), True, "60 unless told", aliases=("duration", "duration_minutes")
)
_SUM = Parameter("expression", aliases=("sum", "formula"), schema={"type": "string"})

ALWAYS_THERE = {
    tool.name: tool
    for tool in (
        _builtin("calculate", "Work out a sum, such as (12 + 3) * 4", _SUM, only_reads=True),
        _builtin("find_rows", "Look up rows in a table", _TABLE, _optional(_WHERE), only_reads=True),
        _builtin("append_row", "Add a new row to a table", _TABLE, _VALUES),
        _builtin("update_row", "Change a row that is in a table", _TABLE, _WHERE, _VALUES),
    )
}
BUILTINS = ALWAYS_THERE | {
    tool.name: tool
    for tool in (
        _builtin(
            "send_email",
            "Send an email",
            Parameter("to", TypeSpec("email"), aliases=("recipient", "email", "address")),
            Parameter("subject", _TEXT),
            Parameter("body", _TEXT, aliases=("message", "text", "content")),
        ),
        _builtin(
            "calendar",
            "Add, list or cancel calendar events",
            *map(_optional, (_TITLE, _DATE, _TIME, _MINUTES)),
            Parameter("action", TypeSpec("one of", ("add", "list", "cancel")), True),
            Parameter("start", _TEXT, True, "a date and time in one", aliases=("when",)),
            Parameter("end", _TEXT, True),
            Parameter("location", _TEXT, True, aliases=("place",)),
            Parameter("notes", _TEXT, True, aliases=("description",)),
        ),
        _builtin("calendar add", "Add an event to the calendar", _TITLE, _DATE, _TIME, _MINUTES),
        _builtin("calendar list", "See the calendar's events on a day", _optional(_DATE), only_reads=True),
        _builtin(
            "calendar cancel", "Take an event off the calendar", _TITLE, *map(_optional, (_DATE, _TIME))
        ),
    )
}
