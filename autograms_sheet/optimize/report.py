"""Writes the result: a copy of the sheet with each change marked, and a Report tab."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from openpyxl.chart import LineChart, Reference
from openpyxl.chart.legend import Legend
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.worksheet.hyperlink import Hyperlink
from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.copies import Markup, Remark, write_copy
from autograms_sheet.authoring.layout import NAVY, Page, font, make_room
from autograms_sheet.authoring.places import refuse_to_replace_source
from autograms_sheet.graph.build import build_graph
from autograms_sheet.optimize.summary import Summary
from autograms_sheet.optimize.wording import clipped
from autograms_sheet.problems import counted
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.read import workbook_bytes

# A report and its marks are recognised by this title and this colour in copies that people already have.
TITLE = "What optimize changed, and how well it works"
CHANGED = "FFC9EFCB"
_WIDTHS = (24, 40, 40, 22)
_CHARACTERS_A_LINE, _LINE_POINTS = 125, 15
_CHART_ROWS = 17
_LONGEST_SHOWN = 1000
_ROWS_NOTE = "As rows were added, check any pictures and charts in the copy."

_Value = str | int | float


def is_report_tab(tab: Tab) -> bool:
    return next((list(row.cells[:1]) for row in tab.rows()), []) == [TITLE]


class _Report:
    """Lays out paragraphs and tables from the top down."""

    def __init__(self, sheet: Worksheet) -> None:
        self.sheet, self.row = sheet, 1
        self._page = Page(sheet, [[" " * (width - 3) for width in _WIDTHS]], 0)
        sheet.sheet_view.showGridLines = False
        sheet.page_setup.orientation = "portrait"

    def paragraph(self, text: str, *, bold: bool = False, size: int = 11) -> None:
        cell = self._page.write(self.row, 1, clipped(text, _LONGEST_SHOWN))
        cell.font = font(bold=bold, size=size, colour=NAVY if size > 11 else "FF000000")
        self.sheet.merge_cells(None, self.row, 1, self.row, len(_WIDTHS))
        lines = len(str(cell.value)) // _CHARACTERS_A_LINE + 1
        self.sheet.row_dimensions[self.row].height = lines * _LINE_POINTS + size - 8
        self.row += 1

    def heading(self, text: str) -> None:
        self.row += 1
        self.paragraph(text, bold=True, size=13)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[_Value]]) -> None:
        """A float is a share of 1."""
        for column, text in enumerate(header, start=1):
            self._page.write(self.row, column, text, bold=True, colour="FFFFFFFF", fill=NAVY)
        self.row += 1
        for row in rows:
            for column, value in enumerate(row, start=1):
                text = clipped(str(value), _LONGEST_SHOWN)
                make_room(self.sheet, cell := self._page.write(self.row, column, text, line_above=True))
                if not isinstance(value, str):
                    cell.value, cell.number_format = value, "0%" if isinstance(value, float) else "General"
            self.row += 1


def _scores(report: _Report, summary: Summary) -> None:
    before, after = summary.before, summary.after
    searched = counted(len(summary.run.search.cases), "case")
    report.heading("Held-out cases")
    report.paragraph(
        f"The search learnt from {searched} and never saw these {before.cases}. "
        "They did decide which kinds of change were kept, so the score after may flatter a little."
        + " Their messages became examples only once this score was taken."
        * bool(summary.run.late_examples)
    )
    report.table(
        ["", "before", "after"],
        [
            ["cases that pass", str(before), str(after)],
            ["likely range (95%)", before.likely, after.likely],
            ["model calls a case", f"{before.calls_a_case:g}", f"{after.calls_a_case:g}"],
        ],
    )


def _changes(report: _Report, summary: Summary, titles: Mapping[str, str]) -> None:
    report.heading("Changed cells")
    report.paragraph("Each is green, with its old text in a comment. Read them all before you use this copy.")
    top = report.row + 1
    report.table(["cell", "old text", "new text"], [(str(at), old, new) for at, old, new in summary.changes])
    for row, (at, _, _) in enumerate(summary.changes, top):
        cell, title = report.sheet[f"A{row}"], titles[at.tab].replace("'", "''")
        cell.hyperlink = Hyperlink(cell.coordinate, location=f"'{title}'!{at.cell}")
        cell.font = font(colour="FF0563C1", link=True)


def _edges(report: _Report, summary: Summary) -> None:
    report.heading("Edges")
    report.paragraph(
        "Each optional input began at 50%. Near 100% it helps, near 0% it harms, and between it is unclear."
    )
    state = {(True, True): "stays on", (False, False): "stays off", (True, False): "switched off"}
    rows = [(*edge[:3], state.get((edge.was_on, edge.is_on), "switched on")) for edge in summary.edges]
    report.table(["from", "to", "probability", "in this copy"], rows)


def _progress(report: _Report, summary: Summary) -> None:
    search = summary.run.search
    report.heading("Progress on the search cases")
    report.paragraph("These scores run high, as the changes were made to fit these very cases.")
    anchor = f"A{report.row}"
    report.row += _CHART_ROWS
    top, cases = report.row, len(search.cases)
    rows: list[list[_Value]] = [
        [f"{number}. {kind.label}" if kind else "original", passed / cases, best / cases]
        for number, (kind, passed, best) in enumerate(search.steps)
    ]
    report.table(["version", "this version", "best so far"], rows)
    chart = LineChart()
    chart.add_data(Reference(report.sheet, 2, top, 3, report.row - 1), titles_from_data=True)
    chart.set_categories(Reference(report.sheet, 1, top + 1, 1, report.row - 1))
    tried, best_so_far = chart.series
    tried.graphicalProperties.line.noFill = True
    tried.marker.symbol, tried.marker.size = "circle", 7
    tried.marker.graphicalProperties = GraphicalProperties(solidFill="E08A1E")
    best_so_far.graphicalProperties.line.solidFill = NAVY[2:]
    tried.smooth = best_so_far.smooth = False
    chart.y_axis.scaling.min, chart.y_axis.scaling.max, chart.y_axis.majorUnit = 0, 1, 0.25
    chart.y_axis.number_format = "0%"
    # openpyxl's charts have no axes in Excel unless they are asked for.
    chart.x_axis.delete = chart.y_axis.delete = False
    chart.legend, chart.width, chart.height = Legend(legendPos="b"), 20, 8
    report.sheet.add_chart(chart, anchor)


def _fill_report(summary: Summary, sheet: Worksheet, titles: Mapping[str, str]) -> None:
    report = _Report(sheet)
    report.paragraph(TITLE, bold=True, size=16)
    report.paragraph(summary.headline, bold=True)
    for remark in summary.remarks():
        report.paragraph(remark)
    if summary.before.cases:
        _scores(report, summary)
    report.heading("What was tried")
    report.table(["kind of change", "outcome"], summary.verdicts())
    if summary.changes:
        _changes(report, summary, titles)
    if summary.edges:
        _edges(report, summary)
    if len(summary.run.search.steps) > 1:
        _progress(report, summary)
    report.heading("The run")
    report.paragraph(f"Cost: {summary.cost}.")
    for name, value in summary.settings.items():
        report.paragraph(f"{name}: {value}")


def write_result(source: str | Path, summary: Summary, out: Path) -> list[str]:
    """Gives notes for the author on anything that the copy lacks."""
    editor, new_rows = summary.run.scorer.editor, summary.new_rows
    markup = Markup(
        "[autograms-sheet optimize]",
        (CHANGED,),
        [
            Remark(at, CHANGED, f"It was:\n{old}" if old else "It was empty.")
            for at, old, _ in summary.changes
        ],
        "Report",
        partial(_fill_report, summary),
        is_report_tab,
        summary.new_text,
    )
    if not new_rows:
        return write_copy(source, editor.graph, markup, out)
    refuse_to_replace_source(source, editor.graph, out)
    graph = build_graph(new_rows.opened(editor.graph.book), editor.graph.host)[0]
    if not (original := workbook_bytes(source)):
        return write_copy(source, graph, markup, out)
    with TemporaryDirectory() as folder:
        opened = Path(folder) / "opened.xlsx"
        opened.write_bytes(new_rows.opened_workbook(original))
        notes = write_copy(opened, graph, markup, out)
    return notes or [_ROWS_NOTE]
