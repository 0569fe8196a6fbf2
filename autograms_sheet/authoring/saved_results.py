"""Carries the saved results of formulas into a copy. openpyxl keeps a formula but drops its result."""

import io
import re
from collections.abc import Callable
from html import escape
from zipfile import ZIP_DEFLATED, ZipFile

from autograms_sheet.sheets.xlsx.package import Package, children

# A cell with a formula, as openpyxl writes it.
_FORMULA_CELL = re.compile(
    r'<c r="(?P<cell>\w+)"(?P<style> s="\d+")?[^>]*>(?P<formula><f\b[^>]*/>|<f\b[^>]*>[^<]*</f>)'
    r"(?:<v ?/>|<v></v>)?</c>"
)


def _results(package: Package, part: str) -> dict[str, tuple[str, str]]:
    return {
        cell.get("r", ""): (cell.get("t", "n"), stored.text or "")
        for row in package.stream(part, "sheetData")
        for cell in row
        if children(cell, "f")
        for stored in children(cell, "v")
    }


def _with_results(xml: str, results: dict[str, tuple[str, str]]) -> str:
    def fill(match: re.Match[str]) -> str:
        if match["cell"] not in results:
            return match[0]
        kind, value = map(escape, results[match["cell"]])
        return f'<c r="{match["cell"]}"{match["style"] or ""} t="{kind}">{match["formula"]}<v>{value}</v></c>'

    return _FORMULA_CELL.sub(fill, xml)


def restore_results(original: bytes, copy: bytes, moved: Callable[[str, str], str] | None = None) -> bytes:
    """If cells have moved, `moved` takes one's address and its tab's title, and tells where it is now."""
    source = Package(original, "the workbook")
    by_title = {sheet.get("name"): part for sheet, part in source.worksheets()}
    titles = {part: sheet.get("name", "") for sheet, part in Package(copy, "the copy").worksheets()}
    buffer = io.BytesIO()
    with ZipFile(io.BytesIO(copy)) as saved, ZipFile(buffer, "w", ZIP_DEFLATED) as restored:
        for part in saved.namelist():
            data = saved.read(part)
            if (title := titles.get(part)) and title in by_title and b"<f" in data:
                results = _results(source, by_title[title]).items()
                placed = {moved(cell, title) if moved else cell: result for cell, result in results}
                data = _with_results(data.decode(), placed).encode()
            restored.writestr(part, data)
    return buffer.getvalue()
