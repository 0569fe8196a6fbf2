"""Tells a workbook's format from its contents, and gives it as .xlsx."""

import io
import struct
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from autograms_sheet.problems import Problem
from autograms_sheet.sheets.limits import damaged
from autograms_sheet.sheets.xlsx.package import Package

ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
XLS_START = b"\xd0\xcf\x11\xe0"
WORKBOOK_STARTS = (*ZIP_STARTS, XLS_START)

_FAULTS = (ValueError, LookupError, ArithmeticError, RecursionError, struct.error)


class Rewritten(NamedTuple):
    """`suffix` is the ending that the original should have."""

    data: bytes
    suffix: str
    warnings: list[Problem]


def as_xlsx(data: bytes, name: str) -> Rewritten:
    package = Package(data, name) if data.startswith(ZIP_STARTS) else None
    is_ods = package is not None and ("content.xml" in package or "encrypted-package" in package)
    if package and not is_ods and not package.main_part().endswith(".bin"):
        return Rewritten(data, ".xlsx", [])

    from autograms_sheet.sheets.as_xlsx import ods, xls, xlsb
    from autograms_sheet.sheets.as_xlsx.writer import Writer

    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        writer = Writer(archive)
        try:
            if package is None:
                xls.copy_xls(data, name, writer)
            elif is_ods:
                ods.copy_ods(package, writer)
            else:
                xlsb.copy_xlsb(package, writer)
        except (*_FAULTS, *xls.FAULTS):
            raise damaged(name) from None
        writer.finish()
    return Rewritten(buffer.getvalue(), ".ods" if is_ods else ".xlsb" if package else ".xls", writer.warnings)
