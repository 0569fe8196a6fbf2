"""Writes a copy of the author's own workbook, with some cells coloured and one tab added."""

import io
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.grids import own_tabs, plain_tabs, put
from autograms_sheet.authoring.layout import make_room
from autograms_sheet.authoring.places import refuse_to_replace_source, relinked_imports
from autograms_sheet.authoring.saved_results import restore_results
from autograms_sheet.authoring.workbook import styled_workbook
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Address, SheetError
from autograms_sheet.sheets.cells import Book, MarkKind, Tab
from autograms_sheet.sheets.read import workbook_bytes
from autograms_sheet.sheets.text import escape_xml, tidy, unescape_xml
from autograms_sheet.sheets.write import MAX_CELL_CHARACTERS, legal_tab_names, replace_files, set_text
from autograms_sheet.sheets.xlsx.workbook import read_workbook

_AUTHOR = "autograms-sheet"
_NEW_COLUMN_WIDTH = 45
_COMMENT_CHARACTERS_A_LINE, _COMMENT_LINE_PIXELS, _COMMENT_WIDTH_PIXELS = 48, 20, 380
_MAY_BE_LOST = re.compile(r"/(media|charts|ctrlProps|threadedComments|featurePropertyBag)/|vbaProject")
_EXTRAS_NOTE = (
    "Pictures, charts, text boxes, checkboxes, macros and comment threads may be missing from the copy, so "
    "make your corrections in the original."
)
_REWRITTEN_NOTE = (
    "The copy has your cells and formulas, but not your colours, comments, drop-downs or pictures."
)
_TEXT_ONLY_NOTE = (
    "This workbook could not be copied as it is, so the copy has only its text: no formulas, colours or "
    "comments of yours. Make your corrections in the original."
)


class Remark(NamedTuple):
    address: Address
    colour: str
    text: str


@dataclass(frozen=True)
class Markup:
    """What a command adds to a copy. With `is_added_tab`, what it added to an earlier copy is taken out.

    In a comment, whatever is above `divider` is the author's own. `colours` go from least to most pressing.
    `fill_tab` gets the added `tab`, if one is named, and each other tab's title in the copy.
    """

    divider: str
    colours: tuple[str, ...]
    remarks: Collection[Remark]
    tab: str
    fill_tab: Callable[[Worksheet, Mapping[str, str]], None]
    is_added_tab: Callable[[Tab], bool] | None
    new_text: Mapping[Address, str] = field(default_factory=dict)

    def replaces(self, tab: Tab) -> bool:
        return bool(self.is_added_tab and self.is_added_tab(tab))


def write_copy(source: str | Path, graph: Graph, markup: Markup, out: Path) -> list[str]:
    """Gives notes for the author on anything that the copy lacks."""
    refuse_to_replace_source(source, graph, out)
    markup = replace(markup, new_text={**relinked_imports(graph, out.absolute().parent), **markup.new_text})
    data, notes = marked_copy(source, workbook_bytes(source), graph, markup)
    replace_files({out: data})
    return notes


def marked_copy(
    source: str | Path, original: bytes | None, graph: Graph, markup: Markup
) -> tuple[bytes, list[str]]:
    """The copy, and its notes. `original` is the source as a workbook, if it is one."""
    if original and (faithful := _faithful_copy(original, graph.book, markup, markup.new_text)):
        data, notes = faithful
        is_rewritten = Path(source).suffix.lower() in (".xls", ".xlsb", ".ods")
        return data, [*notes, *[_REWRITTEN_NOTE] * is_rewritten]
    added = {tab.name for tab in graph.book.tabs if markup.replaces(tab)}
    tabs = {name: grid for name, grid in plain_tabs(graph).items() if name not in added}
    for address, text in markup.new_text.items():
        put(tabs[address.tab], address.row, address.column, text)
    workbook = styled_workbook(tabs)
    data = _marked(workbook, dict(zip(tabs, workbook.worksheets, strict=False)), markup)
    return data, [_TEXT_ONLY_NOTE] if original else []


def _faithful_copy(
    original: bytes, book: Book, markup: Markup, changes: Mapping[Address, str]
) -> tuple[bytes, list[str]] | None:
    """The author's own workbook, marked. None if openpyxl cannot open it, or would change what it says."""
    with warnings.catch_warnings(record=True) as dropped:
        warnings.simplefilter("always")
        try:
            workbook = load_workbook(io.BytesIO(original), rich_text=True)
        except Exception:  # openpyxl has no error of its own for a workbook that it cannot follow.
            return None
    sheets = {tidy(unescape_xml(sheet.title)): sheet for sheet in workbook.worksheets}
    for tab in book.tabs:
        if tab.name not in sheets:
            return None
        if markup.replaces(tab):
            workbook.remove(sheets.pop(tab.name))
        elif markup.is_added_tab:
            _clear_marks(sheets[tab.name], markup)
    for address, text in sorted(changes.items()):
        _change(sheets[address.tab], address, text)
    data = restore_results(original, _marked(workbook, sheets, markup))
    try:
        copied, saved = (Book("", read_workbook(each, book.name)) for each in (data, original))
        copied = replace(copied, tabs=[tab for tab in copied.tabs if tab.name in sheets])
        if _contents(copied, markup, changes) != _contents(saved, markup, changes):
            return None
    except SheetError:
        return None
    has_lost = _has_extras(original) or any(warning.category is UserWarning for warning in dropped)
    return data, [_EXTRAS_NOTE] if has_lost else []


def _has_extras(original: bytes) -> bool:
    with ZipFile(io.BytesIO(original)) as archive:
        # Google Sheets gives every tab a drawing, usually with nothing anchored in it.
        drawings = [part for part in archive.namelist() if re.search(r"/drawing\d+\.xml$", part)]
        has_shapes = any(b"Anchor" in archive.read(part) for part in drawings)
        return has_shapes or any(map(_MAY_BE_LOST.search, archive.namelist()))


def _contents(book: Book, markup: Markup, skipped: Collection[Address]) -> dict[Address, object]:
    found: dict[Address, object] = {}
    for tab in own_tabs(book):
        for row in () if markup.replaces(tab) else tab.rows():
            for index, text in enumerate(row.cells):
                address, mark = Address(tab.name, row.number, index + 1), row.marks.get(index)
                if (text or mark) and address not in skipped:
                    has_no_text = mark and mark.kind in (MarkKind.NO_VALUE, MarkKind.MERGED)
                    found[address] = mark.kind if mark and has_no_text else (text, mark)
    return found


def _change(sheet: Worksheet, address: Address, text: str) -> None:
    """The first cell of a new column is its header, and looks like the one beside it."""
    is_header = all(cell.value is None for cell in sheet._cells.values() if cell.column == address.column)
    cell = _cell_at(sheet, address)
    if is_header:
        cell._style = copy(sheet.cell(cell.row, cell.column - 1)._style)  # type: ignore[union-attr, attr-defined]
        sheet.column_dimensions[cell.column_letter].width = _NEW_COLUMN_WIDTH
    set_text(cell, text)
    make_room(sheet, cell)


def _marked(workbook: Workbook, sheets: Mapping[str, Worksheet], markup: Markup) -> bytes:
    if markup.tab:
        added = workbook.create_sheet(legal_tab_names([*workbook.sheetnames, markup.tab])[-1])
        markup.fill_tab(added, {name: sheet.title for name, sheet in sheets.items()})
        workbook.active, sheets = added, {markup.tab: added, **sheets}
        for sheet in workbook.worksheets:
            # With two tabs selected, Excel would type every edit into both.
            sheet.sheet_view.tabSelected = sheet is added
    by_cell: dict[Cell, list[Remark]] = {}
    for remark in markup.remarks:
        if remark.address.tab in sheets:
            by_cell.setdefault(_cell_at(sheets[remark.address.tab], remark.address), []).append(remark)
    for cell, remarks in by_cell.items():
        _mark(cell, remarks, markup)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def _cell_at(sheet: Worksheet, address: Address) -> Cell:
    """Of merged cells, only the first shows a colour or a comment."""
    cell = sheet[address.cell]
    if not isinstance(cell, Cell):
        merged = next(each for each in sheet.merged_cells.ranges if address.cell in each)
        cell = sheet.cell(merged.min_row, merged.min_col)
    assert isinstance(cell, Cell)
    return cell


def _mark(cell: Cell, remarks: list[Remark], markup: Markup) -> None:
    marked = PatternFill("solid", fgColor=max((each.colour for each in remarks), key=markup.colours.index))
    if cell.fill.fill_type == "solid":
        # A solid fill never shows its background, so the author's colour waits there to be put back.
        marked.bgColor = copy(cell.fill.fgColor)
    cell.fill = marked
    if cell.value is None:
        cell.number_format = "@"
    own = f"{cell.comment.text}\n\n" if cell.comment else ""
    text = own + "\n".join([markup.divider, *(escape_xml(each.text) for each in remarks)])
    text = text[:MAX_CELL_CHARACTERS]
    lines = sum(len(line) // _COMMENT_CHARACTERS_A_LINE + 1 for line in text.split("\n")) + 1
    author = cell.comment.author if cell.comment else _AUTHOR
    cell.comment = Comment(text, author, height=lines * _COMMENT_LINE_PIXELS, width=_COMMENT_WIDTH_PIXELS)


def _clear_marks(sheet: Worksheet, markup: Markup) -> None:
    # iter_rows would create every cell up to the furthest one that has a style.
    for cell in sheet._cells.values():
        if cell.comment and markup.divider in cell.comment.text:
            own = cell.comment.text.partition(markup.divider)[0].rstrip()
            cell.comment = Comment(own, cell.comment.author) if own else None
        if cell.has_style and cell.fill.fill_type == "solid" and cell.fill.fgColor.rgb in markup.colours:
            before = cell.fill.bgColor
            was_coloured = before.type == "theme" or (before.type == "rgb" and before.rgb != "00000000")
            cell.fill = PatternFill("solid", fgColor=copy(before)) if was_coloured else PatternFill()
