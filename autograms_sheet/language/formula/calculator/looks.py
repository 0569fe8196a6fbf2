"""A result as its cell's number format shows it."""

from datetime import date, datetime, time, timedelta
from typing import Any

from autograms_sheet.language.columns import Stored, as_shown
from autograms_sheet.language.formula.serials import from_cell
from autograms_sheet.language.values import WITH_TEXT, with_text
from autograms_sheet.sheets.cells import MarkKind
from autograms_sheet.sheets.xlsx.formats import show_number, show_text


def as_formatted(cell: Any, code: str, locale: str, *, for_text: bool) -> Any:
    """A number or a date always keeps its look. Text takes its format's words only `for_text`."""
    if code in ("General", "@") or cell is None or isinstance(cell, bool):
        return from_cell(cell)
    if isinstance(cell, str):
        return show_text(cell, code) if for_text else cell
    text, mark = show_number(repr(cell), code)
    if not mark or mark.kind is not MarkKind.DATE:
        return as_shown(from_cell(cell), Stored.of(repr(cell), text), locale)
    like: Any = datetime.min if "T" in mark.value else date.min
    if "-" not in mark.value:
        like = timedelta() if "[h" in code.lower() or mark.value.startswith("P") else time()
    value = from_cell(cell, like)
    return with_text(value, text) if type(value) in WITH_TEXT else value
