"""The cells that can be translated, and where each one's translation goes. `translate` reads this too."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.columns import column_named
from autograms_sheet.graph.headers import Header, Record, first_rows
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.graph.parse.rows import FlowRow
from autograms_sheet.graph.settings import Settings
from autograms_sheet.graph.tools import Tool
from autograms_sheet.language.tables import Table
from autograms_sheet.language.translations import split_header
from autograms_sheet.problems import Address, Problems, fold
from autograms_sheet.sheets.cells import Book, MarkKind, Row, Tab

FLOW_COLUMNS = (
    *("instruction", "help", "invalid message", "question", "type", "conditions", "examples"),
    *("interjection", "save as", "notes"),
)
# What a translation must leave as it is.
KEPT = re.compile(
    r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\\?\$[^\W\d]\w*|\{\w+\}|https?://[^\s)]*[^\s).,]", re.DOTALL
)
_SAID_AS_WRITTEN = (Family.EXACT, Family.ASK, Family.HANDOFF, Family.END)


class Need(Enum):
    NEEDED = auto()  # every visitor who comes to it reads it
    USEFUL = auto()  # some do; it is missed only in a column that the author has begun
    ALLOWED = auto()


class Columns:
    """A tab's translated columns, by the number of the column that each repeats, and by language."""

    def __init__(self, tab: Tab, header_row: int) -> None:
        self.tab, self.header_row = tab, header_row
        self.headers = next((row.cells for row in first_rows(tab) if row.number == header_row), ())
        plain = {column_named(text) or fold(text): at for at, text in enumerate(self.headers, 1)}
        self.found: dict[tuple[int, str], int] = {}
        for at, text in enumerate(self.headers, 1):
            name, language = split_header(text)
            if language and (first := plain.get(column_named(name) or fold(name))):
                self.found.setdefault((first, language), at)

    @cached_property
    def _rows(self) -> dict[int, Row]:
        return {row.number: row for row in self.tab.rows()}

    def cell(self, address: Address, language: str, problems: Problems) -> tuple[str, Address] | None:
        """The translation of a cell, which may be blank. None if there is no column for it."""
        if not (column := self.found.get((address.column, language))):
            return None
        row = self._rows[address.row]
        cells = {"": row.cells[column - 1] if column <= len(row.cells) else ""}
        if mark := row.marks.get(column - 1):
            cells = {"": mark.value} if mark.kind is MarkKind.MERGED else cells
            Header(self.tab, self.header_row, {"": column}, ()).report_broken_cells(row, cells, problems)
        return cells.get("", ""), address._replace(column=column)


class Original(NamedTuple):
    """`kind` is a flow column, "message", "system prompt", "locale", or "cell" for a table's."""

    kind: str
    text: str
    address: Address
    need: Need
    columns: Columns
    node: Node | None = None
    step: FlowRow | None = None


def _if_worded(text: str, need: Need) -> Need:
    return need if re.search(r"[^\W\d_]", KEPT.sub("", text)) else Need.ALLOWED


def _needs_of(node: Node, row: Record, has_review: bool) -> Iterator[tuple[str, Need]]:
    worded = (b for b in node.branches if b.kind is BranchKind.WORDS and b.address.row == row.number)
    if conditions := {fold(branch.condition) for branch in worded}:
        yield "conditions", Need.ALLOWED if conditions <= {"yes", "no"} else Need.USEFUL
    yield "examples", Need.ALLOWED
    if row.number != node.row:
        return
    if node.text or node.question:
        is_said = node.action.family in _SAID_AS_WRITTEN or node.action.name == "chat_suffix"
        yield "instruction", Need.NEEDED if is_said and node.action.name != "answer" else Need.ALLOWED
    yield from (("help", Need.NEEDED), ("invalid message", Need.NEEDED), ("question", Need.ALLOWED))
    yield "interjection", Need.USEFUL
    if node.type and node.type.options:
        is_asked = node.action.waits and node.save_as != "language"
        yield "type", _if_worded("".join(node.type.options), Need.NEEDED if is_asked else Need.ALLOWED)
    if node.save_as:
        is_named = node.is_answered and not node.save_as.startswith("_")
        yield "save as", (Need.NEEDED if has_review else Need.USEFUL) if is_named else Need.ALLOWED


def in_flow(flow: list[tuple[Node, FlowRow]], has_review: bool) -> Iterator[Original]:
    columns = Columns(flow[0][1].header.tab, flow[0][1].header.row)
    for node, step in flow:
        for row in (step, *step.branch_rows):
            for column, need in _needs_of(node, row, has_review):
                if text := row.cells.get(column):
                    need = need if column == "save as" else _if_worded(text, need)
                    yield Original(column, text, row.address(column), need, columns, node, step)


def _columns_above(book: Book, address: Address, header: str) -> Columns | None:
    tab = book.tab(address.tab)
    rows = (row.number for row in (first_rows(tab) if tab else ()) if header in map(fold, row.cells))
    return Columns(tab, number) if tab and (number := next(rows, 0)) else None


def in_settings(book: Book, settings: Settings) -> Iterator[Original]:
    for name, address in settings.addresses.items():
        text = getattr(settings, name.replace(" ", "_"), "")
        if not (columns := _columns_above(book, address, "value")):
            return
        if name.endswith("message") or name == "title":
            yield Original("message", text, address, Need.USEFUL if name == "title" else Need.NEEDED, columns)
        elif name in ("system prompt", "locale"):
            yield Original(name, text, address, Need.ALLOWED, columns)


def in_tools(book: Book, tools: Iterable[Tool]) -> Iterator[Original]:
    for tool in tools:
        is_authors = tool.confirm and "{tool}" not in tool.confirm
        if is_authors and tool.address and (columns := _columns_above(book, tool.address, "confirm")):
            address = tool.address._replace(column=[*map(fold, columns.headers)].index("confirm") + 1)
            yield Original("message", tool.confirm, address, Need.NEEDED, columns)


def in_tables(book: Book, tables: Mapping[str, Table], nodes: Iterable[Node]) -> Iterator[Original]:
    """The columns that give options, and any that the author has repeated for some language."""
    specs = [node.type for node in nodes if node.type and node.type.has_options and node.type.table in tables]
    offered = {(tables[spec.table].name, tables[spec.table].column(spec.column)) for spec in specs}
    for table in {each.name: each for each in tables.values()}.values():
        if not (table.rows and (tab := book.tab(table.name))):
            continue
        columns = Columns(tab, table.row_numbers[0])
        repeated = {first for first, _ in columns.found}
        for name, number in zip(table.columns, table.column_numbers, strict=True):
            need = Need.NEEDED if (table.name, name) in offered else Need.USEFUL
            for position, row in enumerate(table.rows if need is Need.NEEDED or number in repeated else ()):
                if isinstance(text := row[name], str):
                    yield Original(
                        "cell", text, table.address(position, name), _if_worded(text, need), columns
                    )
