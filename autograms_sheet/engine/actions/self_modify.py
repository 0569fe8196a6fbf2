"""Lets a python row add, change and remove rows, for its own conversation alone."""

import asyncio
import json
import re
import time
from functools import lru_cache
from typing import Any

from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.turn import TurnContext, valid_text
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.checks.names import code_in
from autograms_sheet.graph.edits import REQUESTS, Edits, editable_column, edited_book, with_requests_collected
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.parse.nodes import split_callable
from autograms_sheet.language.data import as_text
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import fold

MAX_ROWS = 100
MAX_CHARACTERS = 100_000
NEEDS_PERMISSION = "which is off unless you allow it. Run the agent with --allow-self-modify."
_USES_TOOLS = ("tool", "agent")

_Edits = dict[str, dict[str, str] | None]


class NotAllowed(LimitReached):
    """Only the person running the agent can allow it, so no on error cell may hide this."""


def _check_within_bounds(edits: _Edits) -> None:
    """Here and not where a change is asked for, since a saved conversation may have been altered."""
    if len(edits) > MAX_ROWS or len(json.dumps(edits, ensure_ascii=False)) > MAX_CHARACTERS:
        raise CellFault(
            f"A conversation can change {MAX_ROWS} rows and {MAX_CHARACTERS:,} characters at most."
        )
    for column in {column for cells in edits.values() for column in cells or ()}:
        editable_column(column)


@lru_cache(maxsize=64)
def _build(sheet: Graph, edits_as_json: str) -> Graph:
    edits: _Edits = json.loads(edits_as_json)
    _check_within_bounds(edits)
    graph, problems = build_graph(edited_book(sheet, edits), sheet.host)
    if problems.errors:
        raise CellFault(f"The change would break the sheet, so it was not made. {problems.errors[0]}")
    for row in (row for row, cells in edits.items() if cells is not None):
        if (node := graph.nodes.get(row)) is None:
            raise CellFault(f'"{row}" would not be read as a row. Give it an action, such as say.')
        if node.action.name in _USES_TOOLS or any(
            code.reads & sheet.host.keys() for code, _ in code_in(node)
        ):
            raise CellFault(
                f'An agent cannot add or change a row that uses a tool or its own Python, as "{node.id}" '
                f"does."
            )
    if table := next(iter(_tables_of(graph) - _tables_named(sheet, _tables_of(graph))), None):
        raise CellFault(f'A changed row cannot use the tab "{table}", as no cell of the sheet names it.')
    return graph


def _tables_of(graph: Graph) -> set[str]:
    return {table.name for table in graph.namespaces[""].tables.values()}


def _tables_named(sheet: Graph, tables: set[str]) -> set[str]:
    """A new row's text may come from a user, who must not be able to read any tab by guessing its name."""
    code = fold(" ".join(node.cells["instruction"] for node in sheet.nodes.values() if node.changes_rows))
    return _tables_of(sheet) | {each for each in tables if re.search(rf"\b{re.escape(fold(each))}\b", code)}


def edited_graph(sheet: Graph, edits: Edits) -> Graph:
    return _build(sheet, json.dumps(edits)) if edits else sheet


def _cell_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "\n".join(map(_cell_text, value))
    return "" if value is None else valid_text(as_text(value)).strip()


def _existing(turn: TurnContext, edits: _Edits, name: str) -> str | None:
    row = split_callable(name)[0]
    directory = turn.graph.namespaces[""].directory
    node = directory.find(row) or directory.find(f"{row}()")
    row = row if row in edits or node is None else node.id
    return row if edits.get(row, node) is not None else None


def _listed(cells: dict[str, str]) -> str:
    return ", ".join(f"{column} = {text!r}" for column, text in cells.items())


def _updated(earlier: dict[str, str], node: Node | None, cells: dict[str, str]) -> dict[str, str]:
    """New transitions replace all of the row's branches. New conditions alone keep where they lead."""
    if "transitions" in cells:
        stale = {"conditions"} & {*earlier, *(node.cells if node else ())}
        return {**earlier, **dict.fromkeys(stale, ""), **cells}
    if "conditions" in cells and "transitions" not in earlier and node:
        targets = "\n".join(branch.target.written or "next" for branch in node.branches)
        return {**earlier, "transitions": targets, **cells}
    return {**earlier, **cells}


def _apply(turn: TurnContext, edits: _Edits, method: str, names: list[Any], given: dict[str, Any]) -> str:
    """Adds one request to `edits`, and says what it did."""
    cells = {editable_column(str(column)): _cell_text(value) for column, value in given.items()}
    name = _cell_text(names[0]) if names else cells.pop("name", "")
    if not name or name.startswith("#") or len(names) > 1 or "name" in cells:
        raise CellFault(f'Give {method} one name, and the cells by keyword: self.{method}(name="refunds")')
    row = _existing(turn, edits, name)
    if method == "add_node":
        if row:
            raise CellFault(f'The sheet already has a row named "{name}". Use another name, or update_node.')
        if split_callable(name)[0] in turn.sheet.nodes:
            raise CellFault(f'"{name}" is the name of one of the sheet\'s own rows. Use another name.')
        # A blank would fall into whichever row is added next.
        edits[split_callable(name)[0]] = {
            "name": name,
            **cells,
            "transitions": cells.get("transitions") or "end",
        }
        return f'added the row "{name}": {_listed(cells)}'
    if row is None:
        raise CellFault(f'There is no row named "{name}" to change.')
    if method == "update_node":
        edits[row] = _updated(edits.get(row) or {}, turn.sheet.nodes.get(row), cells)
        return f'changed the row "{name}": {_listed(cells)}'
    if row in turn.sheet.nodes:
        edits[row] = None
    else:
        del edits[row]
    return f'removed the row "{name}"'


async def run_changing_rows(turn: TurnContext, node: Node) -> Any:
    """The changes are checked together, so that new rows can name each other. All apply, or none."""
    assert node.code
    if not turn.may_self_modify:
        raise NotAllowed(
            f"This row changes the agent's own rows, {NEEDS_PERMISSION}", node.address("instruction")
        )
    if turn.is_forked:
        raise CellFault("A call that runs alongside others cannot change rows. Do it after the parallel row.")
    requests: list[Any] = []
    value = await turn.evaluate(node, with_requests_collected(node.code), "instruction", {REQUESTS: requests})
    edits = dict(turn.state.edits)
    done = [_apply(turn, edits, *request) for request in requests]
    started = time.monotonic()
    try:
        graph = await asyncio.to_thread(edited_graph, turn.sheet, edits)
    finally:
        # Each change checks the whole sheet, so a loop of them must run out of time as other code does.
        turn.spent.code_seconds += time.monotonic() - started
    if gone := turn.state.rows_missing_from(graph, node.id):
        raise CellFault(
            f'The row "{gone[0]}" is in use just now, so it cannot be removed or stop being a call.'
        )
    turn.graph, turn.state.edits = graph, edits
    for note in done:
        turn.emit(Noted(node, note))
    return value
