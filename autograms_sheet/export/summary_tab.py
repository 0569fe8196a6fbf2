"""Lays out the Summary tab: a small table for each question, beside a chart or quotes."""

from collections.abc import Sequence
from math import ceil

from openpyxl.cell import Cell
from openpyxl.chart import BarChart, Reference
from openpyxl.chart.data_source import AxDataSource, NumData, NumVal, StrData, StrRef, StrVal
from openpyxl.chart.label import DataLabelList
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.layout import GREY, NAVY, font, make_room, solid
from autograms_sheet.export.summary import Section, Summary
from autograms_sheet.sheets.text import escape_xml
from autograms_sheet.sheets.write import set_text

_WIDTHS = {"A": 48, "B": 10, "C": 8, "D": 2, "E": 72}
_ROW_CENTIMETRES = 0.53
_CHART_CENTIMETRES = 13.5
_RULE = Border(bottom=Side("thin", "FFDDE2E8"))
_BAR_COLOUR = "0F766E"


class _Tab:
    def __init__(self, sheet: Worksheet) -> None:
        self.sheet, self.row = sheet, 1

    def _cell(self, column: int) -> Cell:
        cell = self.sheet.cell(self.row, column)
        assert isinstance(cell, Cell)
        return cell

    def line(self, text: str, style: Font, *, is_heading: bool = False) -> None:
        """Across the whole width."""
        set_text(cell := self._cell(1), " ".join(text.split()))
        cell.font, cell.alignment = style, Alignment(wrap_text=True, vertical="center")
        if is_heading:
            cell.fill = solid(NAVY)
        self.sheet.merge_cells(start_row=self.row, end_row=self.row, start_column=1, end_column=len(_WIDTHS))
        lines = ceil(len(text) * 1.15 / sum(_WIDTHS.values())) or 1
        self.sheet.row_dimensions[self.row].height = lines * 1.4 * (style.sz or 11) + 5
        self.row += 1

    def record(self, label: str, number: int, out_of: int, quotes: Sequence[str] | None = None) -> None:
        for column, text in ((1, label), (5, "\n".join(f"“{each}”" for each in quotes or ()))):
            if text:
                set_text(self._cell(column), text)
                make_room(self.sheet, self._cell(column))
        for column, value, shown in ((2, number, "#,##0"), (3, number / out_of, "0%")):
            cell = self._cell(column)
            cell.value, cell.number_format, cell.alignment = value, shown, Alignment(vertical="top")
        for column in range(1, 4 if quotes is None else 6):
            self._cell(column).border = _RULE
        self.row += 1

    def chart(self, section: Section, first_row: int) -> None:
        labels, numbers = (
            Reference(self.sheet, min_col=n, min_row=first_row, max_row=self.row - 1) for n in (1, 2)
        )
        chart = BarChart(barDir="col" if section.is_scale else "bar", gapWidth=50, varyColors=False)
        chart.add_data(numbers)
        [series] = chart.series
        # With these copies, a preview that works nothing out can draw it too.
        texts = [StrVal(n, escape_xml(label)) for n, (label, _) in enumerate(section.bars)]
        series.cat = AxDataSource(strRef=StrRef(str(labels), StrData(len(texts), texts)))
        values = [NumVal(n, v=number) for n, (_, number) in enumerate(section.bars)]
        series.val.numRef.numCache = NumData(ptCount=len(values), pt=values)
        series.graphicalProperties.solidFill = _BAR_COLOUR
        hidden = dict.fromkeys(("showSerName", "showCatName", "showLegendKey", "showPercent"), False)
        series.dLbls = DataLabelList(showVal=True, **hidden)
        chart.legend = chart.y_axis.majorGridlines = None
        chart.x_axis.delete, chart.y_axis.delete, chart.y_axis.scaling.min = False, True, 0
        if not section.is_scale:
            chart.x_axis.scaling.orientation = "maxMin"
        rows = 10 if section.is_scale else max(6, ceil(1.4 * len(section.bars)) + 2)
        chart.width, chart.height = _CHART_CENTIMETRES, rows * _ROW_CENTIMETRES  # type: ignore[assignment]
        chart.roundedCorners = False
        self.sheet.add_chart(chart, f"E{first_row}")
        self.row = max(self.row, first_row + rows)

    def section(self, section: Section) -> None:
        self.row += 1
        self.line(section.question, font(bold=True, colour="FFFFFFFF"), is_heading=True)
        answers = f"{section.answers:,} answer{'s' * (section.answers != 1)}"
        self.line(", ".join(filter(None, (answers, section.note))), font(colour=GREY))
        first_row = self.row
        for label, number in section.bars:
            self.record(label, number, section.answers)
        if section.bars:
            self.chart(section, first_row)
        for typical, size, quotes in section.themes:
            self.record(typical or "(other answers)", size, sum(each.size for each in section.themes), quotes)


def write_summary(summary: Summary, sheet: Worksheet) -> None:
    for letter, width in _WIDTHS.items():
        sheet.column_dimensions[letter].width = width
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0  # type: ignore[union-attr]
    tab = _Tab(sheet)
    for label, line, sections in summary:
        tab.line(label, font(bold=True, size=16, colour=NAVY))
        tab.line(line, font(colour=GREY))
        for section in sections:
            tab.section(section)
        tab.row += 2
    if tab.row == 1:
        tab.line("There are no conversations yet.", font(colour=GREY))
