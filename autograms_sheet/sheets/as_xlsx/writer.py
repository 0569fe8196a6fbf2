"""A plain .xlsx, written a row at a time. openpyxl cannot write a formula together with its result."""

import io
from collections.abc import Iterable
from html import escape
from typing import NamedTuple
from zipfile import ZipFile

from autograms_sheet.problems import Address, Problem, column_letters
from autograms_sheet.sheets.cells import Row
from autograms_sheet.sheets.limits import LAST_COLUMN, LAST_ROW, within_limits
from autograms_sheet.sheets.text import escape_xml

# Stands for a formula that cannot be read. No engine has this function, so it is never worked out wrongly.
UNREADABLE = "SAVE.THIS.FILE.AS.XLSX()"

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_FIRST_CUSTOM_FORMAT = 164
_LOOK = (
    '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
    "</fills><borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>"
)


class ErrorValue(str):
    """Such as #REF!."""


class Cell(NamedTuple):
    """`value` is None for a blank, or a formula with no result. `spill` is the range of an array formula."""

    value: str | float | bool | None
    number_format: str = "General"
    formula: str = ""
    spill: str = ""


_NOTHING = Cell(None)


def cell_range(top: int, bottom: int, left: int, right: int) -> str:
    """Rows and columns count from 0, here and in the Writer."""
    return f"{column_letters(left + 1)}{top + 1}:{column_letters(right + 1)}{bottom + 1}"


def _xml(text: str) -> str:
    return escape(escape_xml(text))


def _links(targets: Iterable[tuple[str, str]]) -> str:
    links = (
        f'<Relationship Id="rId{number}" Type="{_LINK}/{kind}" Target="{target}.xml"/>'
        for number, (kind, target) in enumerate(targets, start=1)
    )
    return f'<Relationships xmlns="{_PACKAGE}/relationships">{"".join(links)}</Relationships>'


class Writer:
    def __init__(self, archive: ZipFile) -> None:
        self.from_1904 = False
        self.warnings: list[Problem] = []
        self._zip = archive
        self._tabs: list[str] = []
        self._names: list[str] = []
        self._strings: dict[str, int] = {}
        self._formats = {"General": 0}

    def add_tab(
        self, name: str, hidden: bool, rows: Iterable[tuple[int, dict[int, Cell]]], merges: list[str]
    ) -> None:
        """`merges` may be filled while the rows are read."""
        count = len(self._tabs) + 1
        state = "hidden" if hidden else "visible"
        self._tabs.append(f'<sheet name="{_xml(name)}" sheetId="{count}" state="{state}" r:id="rId{count}"/>')
        unreadable: list[Address] = []
        with io.TextIOWrapper(self._zip.open(f"xl/worksheets/sheet{count}.xml", "w"), "utf-8") as part:

            def write(row: int, cells: dict[int, Cell]) -> Row:
                if row >= LAST_ROW or max(cells) >= LAST_COLUMN:
                    raise ValueError("outside the grid")
                part.write(f'<row r="{row + 1}">')
                for column, cell in sorted(cells.items()):
                    if cell == _NOTHING:
                        continue
                    part.write(self._cell(f"{column_letters(column + 1)}{row + 1}", cell))
                    if cell.formula == UNREADABLE:
                        unreadable.append(Address(name, row + 1, column + 1))
                part.write("</row>")
                filled = (column for column, cell in cells.items() if cell.formula or cell.value is not None)
                return Row(row + 1, [""] * (max(filled, default=-1) + 1))

            part.write(f'<worksheet {_MAIN}><cols><col min="1" max="30" width="30" customWidth="1"/></cols>')
            part.write("<sheetData>")
            written = (write(row, cells) for row, cells in rows if cells)
            for _ in within_limits(name, (row for row in written if row.cells)):
                pass
            merged = "".join(f'<mergeCell ref="{each}"/>' for each in merges)
            part.write(f"</sheetData>{merged and f'<mergeCells>{merged}</mergeCells>'}</worksheet>")
        if unreadable:
            others = f", like {len(unreadable) - 1:,} more in this tab," if unreadable[1:] else ""
            message = (
                f"This formula{others} cannot be read from this kind of file, so only its saved result is "
                "known. If it should change with a conversation, save the file as an Excel Workbook (.xlsx)."
            )
            self.warnings.append(Problem("warning", "unreadable-formula", message, unreadable[0]))

    def add_name(self, name: str, formula: str, tab: int | None) -> None:
        scope = "" if tab is None else f' localSheetId="{tab}"'
        self._names.append(f'<definedName name="{_xml(name)}"{scope}>{_xml(formula)}</definedName>')

    def _cell(self, address: str, cell: Cell) -> str:
        if cell.formula.removesuffix("()") in ("TRUE", "FALSE"):
            # LibreOffice saves a typed TRUE as a formula.
            cell = Cell(cell.formula.startswith("TRUE"))
        value = cell.value
        if isinstance(value, ErrorValue):
            kind, stored = "e", value[:]
        elif isinstance(value, str) and cell.formula:
            kind, stored = "str", _xml(value)
        elif isinstance(value, str):
            kind, stored = "s", str(self._strings.setdefault(value, len(self._strings)))
        elif isinstance(value, bool):
            kind, stored = "b", str(int(value))
        else:
            kind, stored = "n", "" if value is None else repr(value).removesuffix(".0")
        spill = cell.spill and f' t="array" ref="{cell.spill}"'
        formula = cell.formula and f"<f{spill}>{_xml(cell.formula)}</f>"
        style = self._formats.setdefault(cell.number_format, len(self._formats))
        return f'<c r="{address}" s="{style}" t="{kind}">{formula}<v>{stored}</v></c>'

    def _styles(self) -> str:
        ids = [0, *range(_FIRST_CUSTOM_FORMAT, _FIRST_CUSTOM_FORMAT + len(self._formats) - 1)]
        codes = "".join(
            f'<numFmt numFmtId="{id_}" formatCode="{_xml(code)}"/>'
            for id_, code in zip(ids, self._formats, strict=True)
            if id_
        )
        styles = "".join(
            f'<xf numFmtId="{id_}" xfId="0" applyNumberFormat="1" applyAlignment="1">'
            '<alignment vertical="top" wrapText="1"/></xf>'
            for id_ in ids
        )
        return (
            f"<styleSheet {_MAIN}><numFmts>{codes}</numFmts>{_LOOK}<cellXfs>{styles}</cellXfs>"
            '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
        )

    def finish(self) -> None:
        parts = [("worksheet", f"worksheets/sheet{count + 1}") for count in range(len(self._tabs))]
        parts += [("styles", "styles"), ("sharedStrings", "sharedStrings")]
        types = "".join(
            f'<Override PartName="/xl/{part}.xml" ContentType="{_TYPE}.{kind}+xml"/>'
            for kind, part in [*parts, ("sheet.main", "workbook")]
        )
        strings = "".join(f'<si><t xml:space="preserve">{_xml(text)}</t></si>' for text in self._strings)
        contents = {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types"><Default Extension="rels" '
            f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
            "_rels/.rels": _links([("officeDocument", "xl/workbook")]),
            "xl/_rels/workbook.xml.rels": _links(parts),
            "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINK}">'
            f'<workbookPr date1904="{int(self.from_1904)}"/><bookViews><workbookView/></bookViews>'
            f"<sheets>{''.join(self._tabs)}</sheets><definedNames>{''.join(self._names)}</definedNames>"
            "</workbook>",
            "xl/styles.xml": self._styles(),
            "xl/sharedStrings.xml": f"<sst {_MAIN}>{strings}</sst>",
        }
        for path, xml in contents.items():
            self._zip.writestr(path, xml)
