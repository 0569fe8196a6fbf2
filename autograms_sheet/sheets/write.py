"""Rows of text to a workbook, a CSV file or a folder. Text never becomes a formula."""

from __future__ import annotations

import csv
import io
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from autograms_sheet.problems import Address, SheetError
from autograms_sheet.sheets.limits import LAST_COLUMN, LAST_ROW, refusal
from autograms_sheet.sheets.read import CSV_SUFFIXES, csv_files
from autograms_sheet.sheets.text import escape_xml, guard_formula
from autograms_sheet.util.files import once_unlocked

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell import Cell

Grid = Sequence[Sequence[str]]

MAX_CELL_CHARACTERS = 32_767
_MAX_TAB_NAME = 31
_NOT_IN_TAB_NAMES = re.compile(r"[\\/:*?\[\]\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f\ud800-\udfff]|^\.|^~(?=\$)')
_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
# Every separator is quoted, so that no reader can take a cell's own bars or semicolons for one.
_NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]|^ |^sep=', re.IGNORECASE)


def is_folder(path: Path) -> bool:
    """Whether a sheet that is written to `path` becomes a folder of CSV files."""
    return path.suffix.lower() not in (".xlsx", *CSV_SUFFIXES) and (not path.suffix or path.is_dir())


def check_can_hold(path: Path, tabs: Collection[str]) -> None:
    suffix = path.suffix.lower()
    if not tabs:
        raise refusal("cannot-write", f'There are no tabs to write to "{path}".')
    if suffix not in (".xlsx", *CSV_SUFFIXES) and not is_folder(path):
        raise refusal(
            "unsupported-format",
            f"{path.name} cannot be written. End the name in .xlsx or .csv, or leave the ending off "
            "for a folder of CSV files.",
        )
    if suffix in CSV_SUFFIXES and len(tabs) > 1:
        raise refusal(
            "too-many-tabs",
            f"A {suffix} file holds one tab, but there are {len(tabs)}: {', '.join(tabs)}. "
            f'Write to the folder "{path.with_suffix("")}" for one file a tab, or to an .xlsx.',
        )


def write_tabs(tabs: Mapping[str, Grid], path: Path) -> None:
    """Writes a plain .xlsx, a .csv or .tsv, or a folder of CSV files when `path` has no suffix."""
    check_can_hold(path, tabs)
    if is_folder(path):
        _write_folder(tabs, path)
    elif path.suffix.lower() == ".xlsx":
        save_workbook(_plain_workbook(tabs), path)
    else:
        [(name, grid)] = tabs.items()
        replace_files({path: _delimited(name, grid, "\t" if path.suffix.lower() == ".tsv" else ",")})


def set_text(cell: Cell, text: str) -> None:
    """Stores `text` as text, whatever it looks like. Refuses text that is too long, which openpyxl cuts."""
    escaped = escape_xml(text)
    length = len(escaped.encode("utf-16-le")) // 2
    if length > MAX_CELL_CHARACTERS:
        raise _too_long(length, MAX_CELL_CHARACTERS, Address(cell.parent.title, cell.row, cell.column))
    cell.value = escaped or None
    if text:
        cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@", "'")):
        # Without this, Excel would run the text as soon as someone edits the cell.
        cell.quotePrefix = True


def save_workbook(workbook: Workbook, path: Path) -> None:
    """Saves in one step: if it fails, a file already at `path` is unchanged."""
    buffer = io.BytesIO()
    workbook.save(buffer)
    replace_files({path: buffer.getvalue()})


def legal_tab_names(names: Iterable[str]) -> list[str]:
    """Names that Excel accepts, distinct whatever their letter case."""
    legal = [_cut(_NOT_IN_TAB_NAMES.sub("_", name), _MAX_TAB_NAME).strip(" '") for name in names]
    # Excel keeps "History" for itself. Names match with or without a trailing underscore.
    return _distinct([f"{name}_" if name.lower() == "history" else name for name in legal], _MAX_TAB_NAME)


def _cut(name: str, longest: int) -> str:
    """Excel counts in UTF-16, where an emoji is two."""
    return name.encode("utf-16-le")[: 2 * longest].decode("utf-16-le", "ignore")


def _distinct(names: list[str], longest: int) -> list[str]:
    taken: dict[str, str] = {}
    for wanted in (_cut(name, longest) or "Sheet" for name in names):
        name, count = wanted, 1
        while name.casefold() in taken:
            count += 1
            name = f"{_cut(wanted, longest - len(str(count)) - 1)} {count}"
        taken[name.casefold()] = name
    return list(taken.values())


def _too_long(length: int, limit: int, address: Address) -> SheetError:
    message = (
        f"this text takes {length:,} characters, but a cell holds {limit:,}. Split it over several rows."
    )
    return refusal("cell-too-long", message, address)


def blank_workbook(tabs: Mapping[str, Grid]) -> Workbook:
    """One empty worksheet for each tab, in order."""
    from openpyxl import Workbook

    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    for title, (name, grid) in zip(legal_tab_names(tabs), tabs.items(), strict=True):
        if len(grid) > LAST_ROW or any(len(row) > LAST_COLUMN for row in grid):
            raise refusal("cannot-write", f'The tab "{name}" is too big for Excel. Write CSV instead.')
        workbook.create_sheet(title)
    return workbook


def _plain_workbook(tabs: Mapping[str, Grid]) -> Workbook:
    from openpyxl.styles import Alignment

    workbook, wrapped = blank_workbook(tabs), Alignment(wrap_text=True, vertical="top")
    for sheet, grid in zip(workbook.worksheets, tabs.values(), strict=True):
        for number, row in enumerate(grid, start=1):
            for column, text in enumerate(row, start=1):
                if text:
                    cell = cast("Cell", sheet.cell(number, column))
                    cell.alignment = wrapped
                    set_text(cell, text)
    return workbook


def _delimited(name: str, grid: Grid, separator: str) -> bytes:
    lines = []
    for number, row in enumerate(grid, start=1):
        cells = []
        for column, text in enumerate(map(guard_formula, row), start=1):
            if len(text) > csv.field_size_limit():
                raise _too_long(len(text), csv.field_size_limit(), Address(name, number, column))
            if "\0" in text:
                message = "this text holds a null character, which CSV cannot. Write an .xlsx instead."
                raise refusal("cannot-write", message, Address(name, number, column))
            cells.append('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text)
        lines.append(separator.join(cells) + "\r\n")
    return "".join(lines).encode("utf-8-sig", "backslashreplace")


def _write_folder(tabs: Mapping[str, Grid], folder: Path) -> None:
    stems = [_WINDOWS_DEVICE.sub(r"\1_", _NOT_IN_FILE_NAMES.sub("_", name.strip())) for name in tabs]
    files = {
        folder / f"{stem}.csv": _delimited(name, grid, ",")
        for stem, (name, grid) in zip(_distinct(stems, 60), tabs.items(), strict=True)
    }
    created = not folder.exists()
    try:
        folder.mkdir(exist_ok=True)
        strangers = [file.name for file in csv_files(folder) if file not in files]
    except OSError as error:
        raise _unwritable(folder, error) from None
    if strangers:
        raise refusal(
            "cannot-write",
            f'The folder "{folder}" already holds {", ".join(strangers)}, which would be read as part of '
            "this sheet. Move them out, or choose another folder.",
        )
    try:
        replace_files(files)
    except SheetError:
        if created:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def replace_files(files: Mapping[Path, bytes | IO[bytes]]) -> None:
    """Writes every file beside its target first, and only then swaps them in."""
    drafts: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            target = path.resolve()
            draft = target.parent / f".{os.urandom(6).hex()}.tmp"
            with draft.open("xb") as file:
                drafts[path] = draft
                shutil.copyfileobj(io.BytesIO(data) if isinstance(data, bytes) else data, file)
            if target.exists():
                # Finds a file that is locked or read-only before any other has been replaced.
                once_unlocked(partial(target.open, "r+b")).close()
                shutil.copymode(target, draft)
        for path, draft in drafts.items():
            once_unlocked(partial(draft.replace, path.resolve()))
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> SheetError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        message = f'There is no folder "{path.parent}" to save {path.name} in. Make it, or choose another.'
        return refusal("folder-not-found", message)
    if isinstance(error, PermissionError):
        return refusal(
            "file-locked",
            f"{path.name} cannot be saved: it is open in Excel, or you are not allowed to write there. "
            "Close it and try again, or choose another name.",
        )
    return refusal(
        "cannot-write", f'"{path}" cannot be saved: {error.strerror}. Choose another name or place.'
    )
