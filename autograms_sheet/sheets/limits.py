"""How much is read, and the refusals that every kind of source shares."""

from collections.abc import Iterable, Iterator

from autograms_sheet.problems import Address, Problem, SheetError
from autograms_sheet.sheets.cells import Row

MB = 1024 * 1024
MAX_FILE_BYTES = 100 * MB
MAX_UNPACKED_BYTES = 1024 * MB
MAX_ROWS = 250_000
MAX_CELLS = 20_000_000
# Where Excel's grid ends.
LAST_ROW = 1_048_576
LAST_COLUMN = 16_384


def refusal(code: str, message: str, address: Address | None = None) -> SheetError:
    return SheetError([Problem("error", code, message, address)])


def too_big(name: str) -> SheetError:
    return refusal(
        "file-too-big",
        f"{name} is over the limit of {MAX_FILE_BYTES // MB} MB. "
        "Remove pictures, and tabs or rows that the agent does not use.",
    )


def damaged(name: str) -> SheetError:
    return refusal(
        "damaged-file",
        f"{name} is damaged or only partly saved. If it is still being saved, synced or downloaded, "
        "wait and try again. Otherwise open it in Excel and save it again.",
    )


def password_protected(name: str) -> SheetError:
    return refusal(
        "password-protected",
        f"{name} is protected by a password. In Excel choose File > Info > Protect Workbook > Encrypt with "
        'Password, clear the password, and save a copy. In LibreOffice choose Save As, and untick "Save '
        'with password".',
    )


def not_a_workbook(name: str, what: str = "not a workbook inside") -> SheetError:
    return refusal(
        "unsupported-format",
        f"{name} is {what}, so it cannot be read. Open it in the program that made it, "
        'choose Save As, and pick "Excel Workbook (.xlsx)".',
    )


def within_limits(tab: str, rows: Iterable[Row]) -> Iterator[Row]:
    cells = 0
    for count, row in enumerate(rows, start=1):
        cells += len(row.cells)
        if count > MAX_ROWS:
            raise refusal(
                "too-many-rows",
                f"this tab has more than {MAX_ROWS:,} filled rows, which is the limit. "
                "Delete rows that the agent does not need, or split the tab.",
                Address(tab, row.number, 1),
            )
        if cells > MAX_CELLS:
            raise refusal(
                "too-many-cells",
                f"this tab spans more than {MAX_CELLS:,} cells, which is the limit. "
                "Delete the columns that the agent does not need, and any stray text far to the right.",
                Address(tab, row.number, len(row.cells)),
            )
        yield row
