"""Saves a conversation as a test, expecting only what another run should give too."""

import math
from collections.abc import Iterator, Sequence
from datetime import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from autograms_sheet.engine.events import Entered, Fired, Said, Saved
from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.graph.data_flow import (
    CHANCE_AND_CLOCK,
    influenced,
    is_outside_work,
    is_written_by_model,
    names_used,
)
from autograms_sheet.graph.model import Node
from autograms_sheet.language.data import as_text
from autograms_sheet.language.lengths import moving_of_clock
from autograms_sheet.language.uploads import Upload
from autograms_sheet.problems import AutogramsError, Problems, SheetError, fold
from autograms_sheet.sheets.read import csv_files, is_link, read_book
from autograms_sheet.sheets.write import write_tabs
from autograms_sheet.testing.cases import COLUMNS, find_tests_header, saved_tests_file
from autograms_sheet.testing.turns import SOME_FILE, UNTIL_TIMER

Turns = Sequence[tuple[str | None, Outcome]]

_LONGEST_EXPECTED = 200
_LONGEST_NAME = 40


def _file_for(source: str) -> Path:
    if is_link(source):
        raise AutogramsError(
            "A test cannot be saved to a Google Sheet. Type it into the sheet's Tests tab, or download the "
            "sheet as a workbook and talk to that."
        )
    path = Path(source)
    if path.is_dir():
        return next((file for file in csv_files(path) if fold(file.stem) == "tests"), path / "Tests.csv")
    return saved_tests_file(path.parent, path.stem)


def _without_people(turns: Turns) -> list[tuple[str | None, Outcome]]:
    """A test gives a handoff back at once, so what was said to the person is left out."""
    kept: list[tuple[str | None, Outcome]] = []
    for message, outcome in turns:
        if message == "" and any(isinstance(event, Fired) for event in outcome.events):
            kept.append((UNTIL_TIMER, outcome))
        elif not (kept and kept[-1][1].state.with_person) or moving_of_clock(message or "") is not None:
            kept.append((message, outcome))
        elif not message:
            kept[-1] = kept[-1][0], Outcome(outcome.state, [*kept[-1][1].events, *outcome.events])
    return kept


def _may_differ(node: Node) -> bool:
    is_a_choice = node.type is not None and node.type.kind in ("yes/no", "one of") and not node.action.waits
    return (is_written_by_model(node) and not is_a_choice) or is_outside_work(node)


def _changeable(turns: Turns) -> set[str]:
    nodes = {e.node.id: e.node for _, outcome in turns for e in outcome.events if isinstance(e, Entered)}
    # "tomorrow" is another date on another day.
    dates = {
        node.save_as for node in nodes.values() if node.save_as and node.type and node.type.kind == "date"
    }
    files = {node.save_as for node in nodes.values() if node.save_as and node.takes_file}
    own = {e.name for _, outcome in turns for e in outcome.events if isinstance(e, Saved)}
    return influenced(
        nodes, {*(CHANCE_AND_CLOCK - own), *dates, *files, "error", "_last_variable_output"}, _may_differ
    )


def _exact_text(outcome: Outcome, changeable: set[str]) -> str:
    """The start of the last thing that a row said as written."""
    node, text = None, ""
    for event in outcome.events:
        if isinstance(event, Entered):
            node = event.node
        elif isinstance(event, Said) and event.text.strip() and node:
            is_exact = not _may_differ(node) and names_used(node).isdisjoint(changeable)
            # A review shows answers, which may be dates, and a parallel row says what its calls do.
            text = event.text if is_exact and node.action.name not in ("parallel", "review") else text
    return " ".join(text.split())[:_LONGEST_EXPECTED]


def _is_literal(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_literal, value))
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int | None)


def _rules(outcome: Outcome, changeable: set[str]) -> Iterator[str]:
    variables = outcome.state.public_variables()
    saved = dict.fromkeys(event.name for event in outcome.events if isinstance(event, Saved))
    for name in saved if not outcome.state.with_person else ():
        if name in changeable or name not in variables:
            continue
        value = variables[name]
        if isinstance(value, time):
            yield f"({name}.hour, {name}.minute) == ({value.hour}, {value.minute})"
        elif _is_literal(value) and len(repr(value)) <= _LONGEST_EXPECTED:
            # In a rule, "$name" would stand for a variable.
            yield f"{name} == {value!r}".replace("$", r"\x24")


def _cells(message: str | None, outcome: Outcome, changeable: set[str]) -> dict[str, str]:
    named = [e.node.id for e in outcome.events if isinstance(e, Entered) and "name" in e.node.cells]
    if message is None and (link := outcome.state.link):
        query = urlencode({name: as_text(value) for name, value in (link.remembered | link.values).items()})
        message = f"(contact {link.contact} {query}".strip() + ")" if link.contact else f"(link {query})"
    return {
        "user": SOME_FILE if isinstance(message, Upload) else message or "",
        "expect node": named[-1] if named else "end" if outcome.state.done else "",
        "expect reply": _exact_text(outcome, changeable),
        "expect": " and ".join(_rules(outcome, changeable)),
    }


def rows_of_test(turns: Turns) -> list[dict[str, str]]:
    """The cells for each turn, by column."""
    changeable = _changeable(turns)
    return [_cells(message, outcome, changeable) for message, outcome in _without_people(turns)]


def _read_grid(file: Path) -> tuple[list[list[str]], int, dict[str, int]]:
    """The file's cells with any missing column added, its header row's index, and each column's."""
    problems = Problems()
    tab = read_book(file).tabs[0] if file.is_file() and file.stat().st_size else None
    header = find_tests_header(tab, problems) if tab else None
    if problems.errors:
        raise SheetError(problems)
    grid: list[list[str]] = [[]]
    for row in header.tab.rows() if header else ():
        grid += [[] for _ in range(row.number - len(grid))]
        grid[row.number - 1] = list(row.cells)
    top = header.row - 1 if header else 0
    columns = {name: column - 1 for name, column in header.columns.items()} if header else {}
    for name in COLUMNS:
        if name not in columns:
            columns[name] = max(map(len, grid))
            grid[top] += [""] * (columns[name] - len(grid[top])) + [name]
    return grid, top, columns


def unused_name(wanted: str, taken: set[str]) -> str:
    # A name that starts with # would switch the test off.
    name = wanted = " ".join(wanted.split()).lstrip("# ") or "conversation"
    count = 1
    while fold(name) in taken:
        count += 1
        name = f"{wanted} {count}"
    return name


def save_as_test(source: str, name: str, turns: Turns) -> Path:
    """Adds to the file that is returned, which is never the author's workbook or flow."""
    file = _file_for(source)
    grid, top, columns = _read_grid(file)
    rows = rows_of_test(turns)
    taken = {fold(row[columns["test"]]) for row in grid[top + 1 :] if len(row) > columns["test"]}
    first_message = next((message for message, _ in turns if message), "")
    rows[0]["test"] = unused_name(name.strip() or first_message[:_LONGEST_NAME], taken)
    name_at = {column: name for name, column in columns.items()}
    grid += [[row.get(name_at.get(column, ""), "") for column in range(len(grid[top]))] for row in rows]
    write_tabs({"Tests": grid}, file)
    return file
