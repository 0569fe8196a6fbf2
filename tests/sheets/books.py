"""Small workbooks and short ways to look at what was read."""

import zipfile

import openpyxl
import pytest

from autograms_sheet.problems import SheetError
from autograms_sheet.sheets.read import read_book

SHEET = "xl/worksheets/sheet1.xml"


def rows(source, **options):
    return list(read_book(source, **options).tabs[0].rows())


def grid(source, **options):
    return [list(row.cells) for row in rows(source, **options)]


def problem(source, **options):
    with pytest.raises(SheetError) as caught:
        for tab in read_book(source, **options).tabs:
            list(tab.rows())
    return caught.value.problems[0]


def save(path, cells=(("name", "action"),), change=None):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Flow"
    for row in cells:
        workbook.active.append(row)
    if change:
        change(workbook.active)
    workbook.save(path)
    return path


def rewrite(path, change, only=None):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, change(text) if only in (None, name) else text)
    return path


def with_rows(path, xml, before=""):
    """A workbook whose tab is the given XML, for what other programs write and openpyxl does not."""
    sheet = f'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><dimension ref="A1"/><sheetData>{xml}</sheetData></worksheet>'
    return rewrite(save(path), lambda _: before + sheet, SHEET)
