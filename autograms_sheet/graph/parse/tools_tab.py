"""Reads the Tools tab, and the lines of an agent row that limit it."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from autograms_sheet.graph.headers import Record, find_header_row, first_rows, read_header
from autograms_sheet.graph.parse.tool_targets import with_target
from autograms_sheet.graph.settings import read_count, read_switch
from autograms_sheet.graph.tools import KINDS, Allowance, Kind, Parameter, Tool
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.types import parse_type
from autograms_sheet.phrases import marked
from autograms_sheet.problems import Address, Problems, did_you_mean, fold
from autograms_sheet.sheets.cells import Tab

_COLUMNS = ("name", "description", "kind", "target", "parameters", "confirm", "timeout", "notes")
_HEADERS = {name: name for name in _COLUMNS} | {"tool": "name", "type": "kind", "parameter": "parameters"}
_PARAMETER = re.compile(r"([^:?]*)(\??)\s*(?::(.*?))?(\?|\(optional\)|, optional)?(?:\s+[-–—#]\s+(.*))?")
_NEXT_PARAMETER = re.compile(r"\n|[,;](?=\s*[^\W\d]\w*\??\s*:\s*[^\W\d])")
_LIMIT = re.compile(
    r"^[ \t]*(tools|tables|max[ _]steps|max[ _]tokens)[ \t]*:(.*)$", re.IGNORECASE | re.MULTILINE
)
_LONGEST_SECONDS = 3600


def split_allowance(instruction: str) -> tuple[str, Allowance]:
    """The goal, and the limits. They are read from the cell as written, so no variable can change them."""
    limits: dict[str, Any] = {}
    for name, value in _LIMIT.findall(instruction):
        listed = tuple(part.strip().removesuffix("()") for part in re.split("[,;]", value) if part.strip())
        if fold(name) in ("tools", "tables"):
            limits[fold(name)] = () if fold(value) == "none" else listed
        else:
            limits[fold(name).replace(" ", "_")] = read_count(value.strip())
    goal = _LIMIT.sub("", instruction).strip()
    if not goal:
        raise CellFault("Say what the agent is to achieve, above these limits.", "missing-instruction")
    return goal, Allowance(**limits)


def _read_parameters(cell: str, tables: Collection[str]) -> tuple[Parameter, ...]:
    found: dict[str, Parameter] = {}
    lines = _NEXT_PARAMETER.split(cell) if ":" in cell else re.split("[\n,;]", cell)
    for line in filter(None, map(str.strip, lines)):
        match = _PARAMETER.fullmatch(line)
        name = match[1].strip() if match else ""
        if not match or not name.isidentifier():
            raise ValueError(
                f'"{line}" must be a name with no spaces, a colon and a type, such as "order: text".'
            )
        if name in found:
            raise ValueError(f'"{name}" is listed twice. Keep one.')
        written = (match[3] or "").strip()
        spec = parse_type(written, tables) if fold(written) not in ("", "any") else None
        if spec and spec.variable:
            raise ValueError(
                "A tool's choices cannot come from a variable. List them, or name a table's column."
            )
        found[name] = Parameter(name, spec, bool(match[2] or match[4]), match[5] or "")
    return tuple(found.values())


def _read_kind(written: str) -> Kind:
    for kind in KINDS:
        if re.sub(r"[\s_-]", "", written).lower() == kind:
            return kind
    hint = did_you_mean(written, KINDS) or f" The kinds are: {', '.join(KINDS)}."
    raise CellFault(f'There is no kind of tool "{written}".{hint}', "unknown-kind")


def _read_confirm(written: str) -> str:
    if written.endswith(("?", "？", "؟")):
        return written
    try:
        return marked('Shall I go ahead with "{tool}"? (yes/no)') if read_switch(written) else ""
    except ValueError:
        raise ValueError(
            f'"{written}" must be yes, no, or a question of your own that ends with "?".'
        ) from None


def _read_seconds(written: str) -> int:
    if (seconds := read_count(written)) > _LONGEST_SECONDS:
        raise ValueError(f"A tool can take {_LONGEST_SECONDS} seconds at most.")
    return seconds


def _read_tool(
    row: Record, name: str, tables: Collection[str], folder: Path | None, problems: Problems
) -> Tool:
    """A faulty row gives a tool with no address, so that its callers need no second message."""
    cells, errors = row.cells, len(problems.errors)
    parameters = row.read(
        "parameters", lambda cell: _read_parameters(cell, tables), problems, "bad-parameters"
    )
    tool = Tool(
        name,
        row.read("kind", _read_kind, problems) or KINDS[0],
        parameters=parameters or (),
        description=cells.get("description", ""),
        confirm=row.read("confirm", _read_confirm, problems) or "",
        seconds=row.read("timeout", _read_seconds, problems) or Tool.seconds,
    )
    if tool.kind in ("builtin", "sheet"):
        cells.setdefault("target", name)
    if missing := next((column for column in ("kind", "target") if column not in cells), None):
        fix = f"Use one of: {', '.join(KINDS)}." if missing == "kind" else "Say what it calls."
        problems.error("missing-cell", row.address(missing), f'"{name}" has no {missing}. {fix}')
    if tool.kind == "mcp" and tool.parameters:
        message = "An MCP server lists its own tools' parameters, so these are ignored."
        problems.warning("no-effect", row.address("parameters"), message)
    if len(problems.errors) == errors:
        try:
            return replace(with_target(tool, cells["target"], folder), address=row.address("target"))
        except CellFault as fault:
            column = "parameters" if fault.code == "bad-parameters" else "target"
            problems.error(fault.code, row.address(column), fault.message)
        except ValueError as error:
            problems.error("bad-value", row.address("target"), str(error))
    return tool


def read_tools(tab: Tab, tables: Collection[str], folder: Path | None, problems: Problems) -> dict[str, Tool]:
    rows = first_rows(tab)
    header_row = find_header_row(rows, _HEADERS, {"name", "kind"})
    if header_row is None:
        if rows:
            message = f"The Tools tab needs a header row with: {', '.join(_COLUMNS[:6])}."
            problems.error("missing-header", Address(tab.name, rows[0].number, 1), message)
        return {}
    tools: dict[str, Tool] = {}
    header = read_header(tab, header_row, _HEADERS, found := Problems())
    for problem in found:
        # To ignore a misspelt confirm would be to act without asking.
        is_confirm = "confirm" not in header.columns and 'mean "confirm"' in problem.message
        problems.append(replace(problem, severity="error") if is_confirm else problem)
    for row in header.records("name", problems):
        if row.cells.keys() <= {"notes"}:
            continue
        name, at = row.cells.get("name", "").removesuffix("()"), row.address("name")
        if not re.fullmatch(r"[^().,;\n]+", name):
            message = "A tool needs a name with no brackets, dots or commas, such as look_up_order."
            problems.error("bad-tool-name", at, message)
        elif fold(name) in map(fold, tools):
            problems.error(
                "duplicate-name", at, f'There is already a tool named "{name}". Rename one of them.'
            )
        else:
            tools[name] = _read_tool(row, name, tables, folder, problems)
    return tools
