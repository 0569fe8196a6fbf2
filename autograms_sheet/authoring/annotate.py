"""Writes a copy of a sheet with each problem marked in its cell."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.formulas import restore_results
from autograms_sheet.authoring.grids import own_tabs, plain_tabs
from autograms_sheet.authoring.places import refuse_to_replace_source, relinked_imports
from autograms_sheet.authoring.problems_tab import COLOURS, LONGEST_MESSAGE, fill_problems, is_problems_tab
from autograms_sheet.authoring.workbook import styled_workbook
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Address, Problem, SheetError
from autograms_sheet.sheets.cells import Book, MarkKind
from autograms_sheet.sheets.read import workbook_bytes
from autograms_sheet.sheets.text import escape_xml, tidy, unescape_xml
from autograms_sheet.sheets.workbook import read_workbook
from autograms_sheet.sheets.write import legal_tab_names, replace_files, set_text

_AUTHOR = "autograms-sheet"
# Whatever is above this line in a comment is the author's own.
_DIVIDER = "[autograms-sheet validate]"
_COMMENT_CHARACTERS_A_LINE, _COMMENT_LINE_PIXELS, _COMMENT_WIDTH_PIXELS = 48, 20, 380
_MAY_BE_LOST = re.compile(r"/(media|charts|ctrlProps|threadedComments|featurePropertyBag)/|vbaProject")
_EXTRAS_NOTE = (
    "Pictures, charts, text boxes, checkboxes, macros and comment threads may be missing from the copy, so "
    "make your corrections in the original."
)
_TEXT_ONLY_NOTE = (
    "This workbook could not be copied as it is, so the copy has only its text: no formulas, colours or "
    "comments of yours. Make your corrections in the original."
)


def annotate(source: str | Path, graph: Graph, problems: Sequence[Problem], out: Path) -> list[str]:
    """Gives notes for the author on anything that the copy lacks."""
    refuse_to_replace_source(source, graph, out)
    imports = relinked_imports(graph, out.absolute().parent)
    original = workbook_bytes(source)
    if original and (faithful := _faithful_copy(original, graph.book, problems, imports)):
        data, notes = faithful
    else:
        tabs = plain_tabs(graph)
        workbook = styled_workbook(tabs)
        data = _marked(workbook, dict(zip(tabs, workbook.worksheets, strict=False)), problems, imports)
        notes = [_TEXT_ONLY_NOTE] if original else []
    replace_files({out: data})
    return notes


def _faithful_copy(
    original: bytes, book: Book, problems: Sequence[Problem], imports: Mapping[Address, str]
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
        if is_problems_tab(tab):
            workbook.remove(sheets.pop(tab.name))
        else:
            _clear_marks(sheets[tab.name])
    data = restore_results(original, _marked(workbook, sheets, problems, imports))
    try:
        if _contents(Book("", read_workbook(data, book.name)), imports) != _contents(book, imports):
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


def _contents(book: Book, skipped: Mapping[Address, str]) -> dict[Address, object]:
    found: dict[Address, object] = {}
    for tab in own_tabs(book):
        for row in tab.rows():
            for index, text in enumerate(row.cells):
                address, mark = Address(tab.name, row.number, index + 1), row.marks.get(index)
                if (text or mark) and address not in skipped:
                    found[address] = mark.kind if mark and mark.kind is MarkKind.NO_VALUE else (text, mark)
    return found


def _marked(
    workbook: Workbook,
    sheets: Mapping[str, Worksheet],
    problems: Sequence[Problem],
    imports: Mapping[Address, str],
) -> bytes:
    for address, paths in imports.items():
        set_text(_cell_at(sheets[address.tab], address), paths)
    by_cell: dict[Cell, list[Problem]] = {}
    for problem in problems:
        if problem.address and problem.address.tab in sheets:
            by_cell.setdefault(_cell_at(sheets[problem.address.tab], problem.address), []).append(problem)
    for cell, found in by_cell.items():
        _mark(cell, found)
    listing = workbook.create_sheet(legal_tab_names([*workbook.sheetnames, "Problems"])[-1])
    fill_problems(listing, problems, {name: sheet.title for name, sheet in sheets.items()})
    workbook.active = listing
    for sheet in workbook.worksheets:
        # With two tabs selected, Excel would type every edit into both.
        sheet.sheet_view.tabSelected = sheet is listing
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


def _mark(cell: Cell, problems: list[Problem]) -> None:
    severity = "error" if any(problem.severity == "error" for problem in problems) else "warning"
    marked = PatternFill("solid", fgColor=COLOURS[severity])
    if cell.fill.fill_type == "solid":
        # A solid fill never shows its background, so the author's colour waits there to be put back.
        marked.bgColor = copy(cell.fill.fgColor)
    cell.fill = marked
    if cell.value is None:
        cell.number_format = "@"
    messages = "\n".join(f"{problem.severity.title()}: {problem.message}" for problem in problems)
    own = f"{cell.comment.text}\n\n" if cell.comment else ""
    text = f"{own}{_DIVIDER}\n{escape_xml(messages[:LONGEST_MESSAGE])}"
    lines = sum(len(line) // _COMMENT_CHARACTERS_A_LINE + 1 for line in text.split("\n")) + 1
    author = cell.comment.author if cell.comment else _AUTHOR
    cell.comment = Comment(text, author, height=lines * _COMMENT_LINE_PIXELS, width=_COMMENT_WIDTH_PIXELS)


def _clear_marks(sheet: Worksheet) -> None:
    # iter_rows would create every cell up to the furthest one that has a style.
    for cell in sheet._cells.values():
        if cell.comment and _DIVIDER in cell.comment.text:
            own = cell.comment.text.partition(_DIVIDER)[0].rstrip()
            cell.comment = Comment(own, cell.comment.author) if own else None
        if cell.has_style and cell.fill.fill_type == "solid" and cell.fill.fgColor.rgb in COLOURS.values():
            before = cell.fill.bgColor
            was_coloured = before.type == "theme" or (before.type == "rgb" and before.rgb != "00000000")
            cell.fill = PatternFill("solid", fgColor=copy(before)) if was_coloured else PatternFill()
