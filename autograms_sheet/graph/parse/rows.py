"""Reads a flow tab into steps: each row that has an action, with the branch rows below it."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from autograms_sheet.graph.columns import (
    HINTS,
    KNOWN_HEADERS,
    LEGACY_COLUMNS,
    SHARED_WITH_LEGACY,
    WITHOUT_EFFECT,
    column_named,
)
from autograms_sheet.graph.headers import (
    Header,
    Record,
    find_header_row,
    first_rows,
    nearly_known,
    read_header,
)
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.template.text import Text, parse_text
from autograms_sheet.problems import Address, Problems, fold
from autograms_sheet.sheets.cells import MarkKind, Row, Tab

MAX_FLOW_ROWS = 100_000
_NEEDED = {"action", "instruction"}
_BRANCH_COLUMNS = frozenset({"transitions", "conditions", "examples", "notes"})
_NEVER_DATES = ("name", "transitions", "conditions", "on error")


@dataclass(slots=True)
class FlowRow(Record):
    """`is_broken` says that a cell was reported as unreadable, so its absence needs no second message.

    `names` is None at the first reading of a row, which only finds the variables that it sets.
    """

    has_jinja: bool
    is_broken: bool = False
    branch_rows: list[Record] = field(default_factory=list)
    names: Names | None = None

    def text(self, source: str) -> Text:
        return (
            parse_text(source, jinja=self.has_jinja, names=self.names)
            if self.names
            else Text(source, (source,))
        )


def find_flow_header(tab: Tab, problems: Problems) -> Header | None:
    """The header of a flow tab. A tab that only nearly has one is reported, not silently taken for data."""
    rows = first_rows(tab)
    if row := find_header_row(rows, KNOWN_HEADERS, _NEEDED):
        return read_header(tab, row, KNOWN_HEADERS, problems)
    for row in rows[:10]:
        exact = {column_named(text) for text in row.cells}
        if exact.isdisjoint({*_NEEDED, "transitions"}):
            continue
        nearly = {nearly_known(text, KNOWN_HEADERS): index for index, text in enumerate(row.cells)}
        if len({*_NEEDED, "transitions"} & nearly.keys()) < 2:
            continue
        for missing in sorted(_NEEDED - exact):
            index = nearly.get(missing)
            fix = "Add it." if index is None else f'Rename "{row.cells[index]}" to "{missing}".'
            problems.warning(
                "missing-header",
                Address(tab.name, row.number, 1 + (index or 0)),
                f'This tab is not read as a flow, because it has no "{missing}" column. {fix}',
            )
        break
    return None


def _fill_merged(header: Header, row: Row, cells: dict[str, str]) -> None:
    """A merged cell is blank on a branch row, but a step that has cells of its own shares the text."""
    is_step = not cells.keys() <= _BRANCH_COLUMNS
    for name, column in header.columns.items():
        mark = row.marks.get(column - 1)
        if mark and mark.kind is MarkKind.MERGED and mark.value and name != "name":
            is_shared_target = name == "transitions" and "conditions" in cells
            if is_step or is_shared_target:
                cells[name] = mark.value


def _spell_moment(header: Header, row: Row, cells: dict[str, str]) -> None:
    """A date that is typed beside wait is stored as one, and shown in a way that could be misread."""
    mark = row.marks.get(header.columns.get("instruction", 0) - 1)
    if mark and mark.kind is MarkKind.DATE and re.match(r"[2-9]\d{3}-", mark.value):
        at = datetime.fromisoformat(mark.value)
        hour = f" + TIME({at.hour}, {at.minute}, {at.second})" if "T" in mark.value else ""
        cells["instruction"] = f"DATE({at.year}, {at.month}, {at.day}){hour}"


def _report_dates(header: Header, row: Row, cells: dict[str, str], problems: Problems) -> bool:
    found = False
    for name in _NEVER_DATES:
        mark = row.marks.get(header.columns.get(name, 0) - 1)
        if mark and mark.kind is MarkKind.DATE:
            found = True
            problems.error(
                "date-for-text",
                header.address(row.number, name),
                f'The spreadsheet turned this cell into a date or time ("{cells.pop(name, "")}"). Format the '
                "cell as Text and type it again.",
            )
    return found


def _report_columns_without_effect(header: Header, steps: list[FlowRow], problems: Problems) -> None:
    for column in header.columns.keys() & WITHOUT_EFFECT.keys():
        if step := next((step for step in steps if column in step.cells), None):
            message = f'The column "{column}" has no effect. {WITHOUT_EFFECT[column]}'
            problems.warning("no-effect", step.address(column), message)


def read_steps(header: Header, problems: Problems) -> list[FlowRow]:
    columns = header.columns.keys()
    has_jinja = columns.isdisjoint(LEGACY_COLUMNS) or bool(columns & (HINTS.keys() - SHARED_WITH_LEGACY))
    steps: list[FlowRow] = []
    switched_off = False
    for count, (row, cells) in enumerate(header.rows(problems)):
        if count >= MAX_FLOW_ROWS:
            message = f"A flow tab can have {MAX_FLOW_ROWS:,} rows at most. Split this agent into several."
            problems.error("too-many-rows", header.address(row.number, "action"), message)
            return []
        name_mark = row.marks.get(header.columns.get("name", 0) - 1)
        if cells.get("name", "").startswith("#") and not (name_mark and name_mark.kind is MarkKind.ERROR):
            # A heading such as "# Booking" has no branch rows of its own to switch off.
            switched_off = switched_off or not cells.keys() <= {"name", "notes"}
            continue
        if switched_off and cells.keys() <= _BRANCH_COLUMNS:
            continue
        if row.marks:
            _fill_merged(header, row, cells)
        is_step, is_broken = "name" in cells or "action" in cells, False
        if row.marks:
            is_broken = header.report_broken_cells(row, cells, problems)
            is_broken |= _report_dates(header, row, cells, problems)
            if fold(cells.get("action", "")) == "wait":
                _spell_moment(header, row, cells)
        if is_step:
            if column_named(cells.get("action", "")) != "action":  # Not the header, repeated.
                steps.append(FlowRow(header, row.number, cells, has_jinja, is_broken))
                switched_off = False
        elif is_broken and steps:
            steps[-1].is_broken = True
        elif cells.keys() - {"notes"}:
            _add_branch_row(Record(header, row.number, cells), steps, problems)
    _report_columns_without_effect(header, steps, problems)
    return steps


def _add_branch_row(row: Record, steps: list[FlowRow], problems: Problems) -> None:
    stray = [name for name in row.cells if name not in _BRANCH_COLUMNS]
    if not steps or "instruction" in stray:
        problems.error(
            "missing-action",
            row.address("action"),
            "This row has no action. Choose one, such as say or chat. To keep the text as a remark, move it "
            "to a notes column.",
        )
    elif stray:
        problems.error(
            "misplaced-cell",
            row.address(stray[0]),
            f"This row has no action, so it is a branch of row {steps[-1].number} and cannot have its own "
            f'"{stray[0]}". Move this cell up to row {steps[-1].number}, or give this row an action.',
        )
    else:
        steps[-1].branch_rows.append(row)
