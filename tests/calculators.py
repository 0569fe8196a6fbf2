"""Workbooks with a calculator in them."""

import re
from zipfile import ZipFile

from openpyxl import Workbook
from openpyxl.workbook.defined_name import DefinedName

from tests.tables import grids


def calculator(path, cells, names, flow=None, formats=None, xml=None, **tabs):
    """`cells` go on the tab "Calc". `xml` has cells as a file stores them, for what openpyxl cannot write."""
    book = Workbook()
    calc = book.active
    calc.title = "Calc"
    for cell, value in (cells | dict.fromkeys(xml or (), 0)).items():
        calc[cell] = value
    for cell, code in (formats or {}).items():
        calc[cell].number_format = code
    for name, place in names.items():
        is_cell = re.fullmatch(r"[A-Z]\d+(:[A-Z]\d+)?", place)
        written = "Calc!" + re.sub(r"([A-Z])(\d+)", r"$\1$\2", place) if is_cell else place
        book.defined_names[name] = DefinedName(name, attr_text=written)
    for title, rows in grids(flow, **tabs).items() if flow else ():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append([int(cell) if cell.isdecimal() else cell or None for cell in row])
    book.save(path)
    with ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for cell, stored in (xml or {}).items():
        sheet = "xl/worksheets/sheet1.xml"
        parts[sheet] = re.sub(rf'<c r="{cell}".*?</c>', f'<c r="{cell}" {stored}</c>', parts[sheet])
    with ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path
