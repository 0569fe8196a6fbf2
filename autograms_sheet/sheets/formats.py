"""Stored numbers to the text that a spreadsheet shows."""

from autograms_sheet.sheets.cells import Mark, MarkKind

BUILT_IN_FORMATS: dict[str, str] = {}


def show_number(stored: str, code: str, from_1904: bool = False) -> tuple[str, Mark | None]:
    return f"{float(stored):.15g}", None


def show_iso_date(stored: str, code: str) -> tuple[str, Mark | None]:
    return stored, Mark(MarkKind.DATE, stored)
