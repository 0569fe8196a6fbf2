"""OpenDocument spreadsheets, as LibreOffice saves them."""

import re
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element

from autograms_sheet.problems import Address
from autograms_sheet.sheets.as_xlsx.ods_styles import Styles, attributes
from autograms_sheet.sheets.as_xlsx.writer import UNREADABLE, Cell, ErrorValue, Writer, cell_range
from autograms_sheet.sheets.limits import LAST_COLUMN, MB, not_a_workbook, password_protected, refusal
from autograms_sheet.sheets.xlsx.dates import serial_of
from autograms_sheet.sheets.xlsx.package import Package, children, local_name

# A few bytes can say "repeat this a million times". These bound what a file's repeats may add.
MAX_REPEATED_CELLS = 1_000_000
_MAX_CHARACTERS = 200 * MB
_MOST_SPACES = 1000
# A blank keeps its format, which a calculator's input needs, unless it is one of a whole band.
_FEW_BLANKS = 20

_NAMES = ("named-range", "named-expression")
_WHOLE = ("automatic-styles", "table-column", "table-row", *_NAMES)
_ERRORS = ("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A")
_SPAN = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_TAB = r"\$?('(?:[^']|'')*+'|[^.:'\]]*+)"
_REFERENCE = re.compile(rf"{_TAB}\.([$\w]+)(?::{_TAB}\.([$\w]+))?")
_FORMULA_PIECE = re.compile(
    r""""[^"]*+"|\[((?:'[^']*+'|[^]'])*+)\]|\{(?:"[^"]*+"|[^}"])*+\}|\bCOM\.MICROSOFT\.|\bLEGACY\.|[;~!]|#[A-Z/0]+!"""
)
_SPELLINGS = {";": ",", "~": ",", "!": " ", "COM.MICROSOFT.": "_xlfn.", "LEGACY.": ""}
# What a date or a time is shown as if its cell has no style.
_PLAIN_FORMATS = {"date": "yyyy-mm-dd", "time": "[hh]:mm:ss", "percentage": "0.00%"}


def _reference(text: str) -> str | None:
    """`$Rates.A1:.B2` as `Rates!A1:B2`. None if it is no reference to this file."""
    if "#REF!" in text:
        return "#REF!"
    if not (match := _REFERENCE.fullmatch(text)):
        return None
    tab, first, last_tab, last = match.groups()
    if last_tab and last_tab != tab:
        tab = "'{}:{}'".format(*(each.removeprefix("'").removesuffix("'") for each in (tab, last_tab)))
    return (tab and f"{tab}!") + first + (f":{last}" if last else "")


def _formula(written: str) -> str:
    dialect, _, text = written.partition("=")
    if dialect == "msoxl:":
        return text
    if "'#" in re.sub(r'"[^"]*"', "", text):  # a cell of another file
        return UNREADABLE

    def respell(match: re.Match[str]) -> str:
        piece = match[0]
        if piece[0] == "{":
            return re.sub(r'"[^"]*"|[;|]', lambda each: {";": ",", "|": ";"}.get(each[0], each[0]), piece)
        # Other brackets, as in Tenants[name], are kept as they were typed.
        return _reference(match[1]) or piece if match[1] else _SPELLINGS.get(piece, piece)

    return re.sub(r"_xlfn\.(?=CEILING\(|FLOOR\()", "", _FORMULA_PIECE.sub(respell, text))


def _text(element: Element) -> str:
    pieces = [element.text or ""]
    for child in element:
        kind = local_name(child)
        if kind == "s":
            pieces.append(" " * min(int(attributes(child).get("c", 1)), _MOST_SPACES))
        elif kind != "annotation":
            pieces.append({"tab": "\t", "line-break": "\n"}.get(kind) or _text(child))
        pieces.append(child.tail or "")
    return "".join(pieces)


def _value(element: Element, given: dict[str, str]) -> str | float | bool | None:
    kind = given.get("value-type")
    if kind in ("float", "percentage", "currency"):
        # A comparison's result is stored as a number, and told from one only by how it is shown.
        is_boolean = "formula" in given and len(element) == 1 and element[0].text in ("TRUE", "FALSE")
        return element[0].text == "TRUE" if is_boolean else float(given["value"])
    if kind == "boolean":
        return given["boolean-value"] == "true"
    if kind == "date":
        moment = datetime.fromisoformat(given["date-value"])
        # Excel's count of days is wrong before this, and then runs out.
        return serial_of(moment) if (moment.year, moment.month) >= (1900, 3) else given["date-value"]
    if kind == "time" and (span := _SPAN.fullmatch(given["time-value"])):
        days, hours, minutes, seconds = (float(each or 0) for each in span.groups()[1:])
        return (days + (hours * 3600 + minutes * 60 + seconds) / 86400) * (-1 if span[1] else 1)
    lines = [_text(line) for line in element if local_name(line) in ("p", "h")]
    text = "\n".join(lines)
    if kind == "error":
        return ErrorValue(text if text in _ERRORS else "#VALUE!")
    return given.get("string-value") or text if kind or lines else None


class _Tab:
    """Reads the rows of one tab from the file's elements."""

    def __init__(self, name: str, styles: Styles, budget: list[int]) -> None:
        self.name, self._styles, self._budget = name, styles, budget
        self.merges: list[str] = []
        self.names: list[Element] = []
        self._column_styles: list[str] = []

    def rows(self, elements: Iterator[tuple[str, Element]]) -> Iterator[tuple[int, dict[int, Cell]]]:
        row = 0
        for kind, element in elements:
            given = attributes(element)
            if kind == "/table":
                return
            if kind == "table-column":
                count = min(_repeats(given, "columns"), LAST_COLUMN - len(self._column_styles))
                self._column_styles += [given.get("default-cell-style-name", "")] * count
            elif kind == "table-row":
                count = _repeats(given, "rows")
                if cells := self._cells(element, row, count, given.get("default-cell-style-name")):
                    yield from ((number, cells) for number in range(row, row + count))
                row += count
            elif kind in _NAMES:
                self.names.append(element)

    def _cells(self, element: Element, row: int, rows: int, row_style: str | None) -> dict[int, Cell]:
        cells, column = {}, 0
        for cell in element:
            given = attributes(cell)
            count = _repeats(given, "columns")
            value, formula = _value(cell, given), _formula(given["formula"]) if "formula" in given else ""
            if formula or value not in (None, "") or ("style-name" in given and rows * count <= _FEW_BLANKS):
                self._spend(rows * count, len(formula) + len(str(value)), row, column)
                spill = formula and _span(given, "matrix-", row, column)
                for each in range(column, column + count):
                    inherited = "".join(self._column_styles[each : each + 1])
                    code = self._styles.number_format(given.get("style-name") or row_style or inherited)
                    code = (
                        _PLAIN_FORMATS.get(given.get("value-type", ""), code) if code == "General" else code
                    )
                    cells[each] = Cell(value, code, formula, spill)
            if merge := _span(given, "", row, column):
                self.merges.append(merge)
            column += count
        return cells

    def _spend(self, count: int, length: int, row: int, column: int) -> None:
        self._budget[0] -= count - 1
        self._budget[1] -= count * length
        if min(self._budget) < 0:
            raise refusal(
                "too-many-cells",
                f"with this cell's copies, the file passes the limit of {MAX_REPEATED_CELLS:,} repeated "
                f"cells or {_MAX_CHARACTERS // MB} MB of text. If it was filled down or across the tab, "
                "delete the copies that the agent does not need.",
                Address(self.name, row + 1, column + 1),
            )


def _repeats(given: dict[str, str], of: str) -> int:
    return max(int(given.get(f"number-{of}-repeated", 1)), 1)


def _span(given: dict[str, str], kind: str, row: int, column: int) -> str:
    down, across = given.get(f"number-{kind}rows-spanned"), given.get(f"number-{kind}columns-spanned")
    if not (down or across) or (not kind and {down, across} <= {"1", None}):
        return ""
    return cell_range(row, row + int(down or 1) - 1, column, column + int(across or 1) - 1)


def _add_name(element: Element, tab: int | None, writer: Writer) -> None:
    given = attributes(element)
    place = given.get("cell-range-address")
    formula = (_reference(place) or UNREADABLE) if place else _formula(given["expression"])
    writer.add_name(given["name"], formula or given["expression"], tab)


def copy_ods(package: Package, writer: Writer) -> None:
    manifest = "META-INF/manifest.xml"
    if manifest in package and children(package.tree(manifest), "file-entry", "encryption-data"):
        raise password_protected(package.name)
    styles = Styles()
    if "styles.xml" in package:
        styles.add(style for group in children(package.tree("styles.xml"), "styles") for style in group)
    budget = [MAX_REPEATED_CELLS, _MAX_CHARACTERS]
    elements = package.walk("content.xml", _WHOLE)
    count, is_spreadsheet = 0, False
    for kind, element in elements:
        is_spreadsheet |= kind == "spreadsheet"
        if kind == "automatic-styles":
            styles.add(element)
        elif kind == "table" and is_spreadsheet and "name" in (given := attributes(element)):
            tab = _Tab(given["name"], styles, budget)
            hidden = styles.is_hidden(given.get("style-name", ""))
            writer.add_tab(tab.name, hidden, tab.rows(elements), tab.merges)
            for name in tab.names:
                _add_name(name, count, writer)
            count += 1
        elif kind in _NAMES:
            _add_name(element, None, writer)
    if not is_spreadsheet:
        raise not_a_workbook(package.name)
