"""Fills a worksheet with text that can be read and edited as it stands: widths, heights and a header."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from math import ceil
from textwrap import wrap
from unicodedata import east_asian_width

from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.styles.cell_style import StyleArray
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.problems import column_letters
from autograms_sheet.sheets.write import Grid, set_text

NAVY, GREY = "FF1F3864", "FF666666"
_WRAPPED = Alignment(wrap_text=True, vertical="top", horizontal="left")
_NARROWEST, _WIDEST = 12, 50
_LINE_POINTS, _PADDING_POINTS, _TALLEST_ROW = 15, 4, 409
_MEASURED_ROWS = 1000
# Excel shows longer text as #### in the Text format.
_LONGEST_IN_TEXT_FORMAT = 255
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}")


def font(*, bold: bool = False, colour: str = "FF000000", size: int = 11, link: bool = False) -> Font:
    return Font(name="Calibri", size=size, bold=bold, color=colour, underline="single" if link else None)


def solid(colour: str) -> PatternFill:
    return PatternFill("solid", start_color=colour, end_color=colour)


def _shown_length(line: str) -> int:
    return len(line) if line.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in line)


def _lines(text: str, width: int) -> int:
    return sum(
        1 if length <= width else max(len(wrap(line, width)), ceil(length / width))
        for line in text.split("\n")
        for length in [_shown_length(line)]
    )


def make_room(sheet: Worksheet, cell: Cell) -> None:
    """Wraps a cell's new text, and makes its row tall enough."""
    cell.alignment = _WRAPPED
    lines = _lines(str(cell.value), int(sheet.column_dimensions[cell.column_letter].width))
    row = sheet.row_dimensions[cell.row]
    if lines > 1:
        row.height = max(row.height or 0, min(lines * _LINE_POINTS + _PADDING_POINTS, _TALLEST_ROW))
    if len(str(cell.value)) > _LONGEST_IN_TEXT_FORMAT:
        cell.number_format = "General"


class Page:
    """A worksheet being filled. Rows and columns count from 1; `header` is a row, or 0 for none."""

    def __init__(self, sheet: Worksheet, grid: Grid, header: int, widest: Mapping[int, int] | None = None):
        self.sheet, self.grid, self.header = sheet, grid, header
        self.widths = [_NARROWEST] * max(map(len, grid), default=0)
        self._styles: dict[tuple[object, ...], StyleArray] = {}
        for row in grid[max(header - 1, 0) :][:_MEASURED_ROWS]:
            for index, text in enumerate(row):
                wanted = max(map(_shown_length, text.split("\n"))) + 3
                limit = (widest or {}).get(index + 1, _WIDEST)
                self.widths[index] = max(self.widths[index], min(wanted, limit))
        for column, width in enumerate(self.widths, start=1):
            # A format on the column reaches every empty cell below, at no cost in size.
            dimension = sheet.column_dimensions[column_letters(column)]
            dimension.width, dimension.number_format, dimension.alignment = width, "@", _WRAPPED
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        if setup := sheet.sheet_properties.pageSetUpPr:
            setup.fitToPage = True

    def write(
        self,
        row: int,
        column: int,
        text: str,
        *,
        bold: bool = False,
        colour: str = "FF000000",
        fill: str = "",
        line_above: bool = False,
        as_number: bool = False,
    ) -> Cell:
        cell = self.sheet.cell(row, column)
        assert isinstance(cell, Cell)
        is_number = as_number and _WHOLE_NUMBER.fullmatch(text) is not None
        is_general = is_number or len(text) > _LONGEST_IN_TEXT_FORMAT
        key = (bold, colour, fill, line_above, is_general)
        # openpyxl hashes a font or border on each assignment, which is most of the time for a big tab.
        if key in self._styles:
            cell._style = copy(self._styles[key])  # type: ignore[attr-defined]
        else:
            cell.font, cell.alignment = font(bold=bold, colour=colour), _WRAPPED
            cell.number_format = "General" if is_general else "@"
            if fill:
                cell.fill = solid(fill)
            if fill or line_above:
                # A fill hides the gridlines.
                top = Side("thin", color="FF9AA7BD") if line_above else Side()
                cell.border = Border(top=top, right=Side("thin", color="FFD9DEE7"))
            self._styles[key] = copy(cell._style)  # type: ignore[attr-defined]
        if is_number:
            cell.value = int(text)
        else:
            set_text(cell, text)
        return cell

    def padded(self, row: Sequence[str]) -> list[str]:
        return [*row, *[""] * (len(self.widths) - len(row))]

    def write_top(self, *, frozen_columns: int = 0) -> None:
        """The titles, and the header, which stays in view."""
        for number, row in enumerate(self.grid[: self.header], start=1):
            for column, text in enumerate(self.padded(row), start=1):
                if number == self.header:
                    self.write(number, column, text, bold=True, colour="FFFFFFFF", fill=NAVY)
                elif text:
                    self.write(number, column, text, bold=True, colour=NAVY).alignment = Alignment()
        # Freezing many title rows would leave no room to scroll.
        if 0 < self.header <= 5:
            self.sheet.freeze_panes = f"{column_letters(frozen_columns + 1)}{self.header + 1}"

    def body(self) -> list[tuple[int, Sequence[str]]]:
        return [(number, row) for number, row in enumerate(self.grid, 1) if number > self.header and any(row)]

    def fit_heights(self) -> None:
        """Given no height, LibreOffice and file previews can draw wrapped lines over the row below."""
        for number, row in enumerate(self.grid, start=1):
            lines = max((_lines(t, w) for t, w in zip(row, self.widths, strict=False) if t), default=1)
            if lines > 1 and number >= self.header:
                height = min(lines * _LINE_POINTS + _PADDING_POINTS, _TALLEST_ROW)
                self.sheet.row_dimensions[number].height = height
