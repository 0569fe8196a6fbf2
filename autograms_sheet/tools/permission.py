"""What a sheet's tools would reach, in words for the person who must allow it."""

import os
from collections.abc import Iterator
from subprocess import list2cmdline

from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.tools import Tool
from autograms_sheet.problems import AutogramsError


class PermissionNeeded(AutogramsError):
    """`lines` say what has not been allowed."""

    def __init__(self, lines: list[str], advice: str) -> None:
        listed = "".join(f"\n  - {line}" for line in lines)
        super().__init__(f"This sheet's tools would:{listed}\n{advice}")
        self.lines = lines


def tools_needing_permission(graph: Graph) -> Iterator[Tool]:
    return (
        tool for each in graph.namespaces.values() for tool in each.tools.values() if tool.needs_permission
    )


def _reach_of(tool: Tool) -> str:
    secrets = "".join(f", with the secret {name}" for name in tool.secrets)
    if web := tool.web:
        doing = "use the MCP server at" if tool.kind == "mcp" else f"send {web.method} requests to"
        return f"{doing} {web.origin}{web.path.partition('?')[0]}{secrets}"
    if tool.command:
        return f"run the command: {list2cmdline(tool.command)}{secrets}"
    if tool.kind == "python":
        return f"run the Python function {tool.target} in {tool.file}"
    if tool.file:
        return f"use the calendar file {tool.file}"
    return f"send email through {os.environ.get('SMTP_HOST') or 'the server that SMTP_HOST names'}"


def reach(graph: Graph) -> list[str]:
    return list(dict.fromkeys(map(_reach_of, tools_needing_permission(graph))))
