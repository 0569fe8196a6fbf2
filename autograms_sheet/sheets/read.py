"""Any source to a Book. What a file is gets decided by what is in it, not by its name."""

import re
from collections.abc import Mapping
from pathlib import Path

from autograms_sheet.problems import Problem, SheetError, did_you_mean, fold
from autograms_sheet.sheets import limits
from autograms_sheet.sheets.as_xlsx.rewrite import WORKBOOK_STARTS, XLS_START, as_xlsx
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.util.files import once_unlocked

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
CSV_SUFFIXES = (".csv", ".tsv")

_TEXT_SUFFIXES = (*CSV_SUFFIXES, ".txt", "")
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table|head|meta|body)\b", re.IGNORECASE)
_LINK = re.compile(r"\s*(https?:[/\\]|(docs|drive)\.google\.com[/\\])", re.IGNORECASE)
_SAVE_AS_XLSX = 'choose Save As, and pick "Excel Workbook (.xlsx)".'


def is_link(source: str | Path) -> bool:
    return bool(_LINK.match(str(source)))


def read_book(source: str | Path, *, encoding: str | None = None) -> Book:
    """Reads a workbook, a CSV file, a folder of CSV files or a Google Sheets link.

    `encoding` applies to CSV files. Raises SheetError, as may going through a tab's rows later.
    """
    if is_link(source):
        from autograms_sheet.sheets.google import fetch_workbook
        from autograms_sheet.sheets.xlsx.workbook import read_workbook

        data, title = fetch_workbook(str(source))
        return Book(title, read_workbook(data, title), files={f"{title}.xlsx": data})
    if not str(source).strip() or "\0" in str(source):
        raise refusal("file-not-found", "No sheet was named. Give a file, a folder or a Google Sheets link.")
    path = Path(source)
    try:
        if path.is_dir():
            return _read_folder(path, encoding)
        tabs, warnings = _read_tabs(path, data := _read_bytes(path), encoding)
    except OSError as error:
        raise _unreadable(Path(error.filename or path), error) from None
    return Book(
        path.stem, tabs, path.absolute().parent, warnings, data.startswith(XLS_START), {path.name: data}
    )


def book_again(name: str, files: Mapping[str, bytes], folder: Path | None, encoding: str | None) -> Book:
    """From the `files` of a book that was read before."""
    read = (_tabs_of_file(Path(file), data, encoding) for file, data in files.items())
    is_xls = any(data.startswith(XLS_START) for data in files.values())
    return Book(name, [tab for tabs, _ in read for tab in tabs], folder, (), is_xls, files)


def _tabs_of_file(file: Path, data: bytes, encoding: str | None) -> tuple[list[Tab], list[Problem]]:
    """In a folder, an empty file is an empty tab."""
    return _read_tabs(file, data, encoding) if data else ([Tab.of(file.stem, [])], [])


def workbook_bytes(source: str | Path) -> bytes | None:
    """A workbook or a link as .xlsx, for making copies. None for CSV files and folders."""
    if is_link(source):
        from autograms_sheet.sheets.google import fetch_workbook

        return fetch_workbook(str(source))[0]
    path = Path(source)
    try:
        data = b"" if path.is_dir() else _read_bytes(path)
    except OSError as error:
        raise _unreadable(path, error) from None
    return as_xlsx(data, path.name).data if data.startswith(WORKBOOK_STARTS) else None


def csv_files(folder: Path) -> list[Path]:
    """The files that are a folder's tabs, in order."""
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in CSV_SUFFIXES and not file.name.startswith((".", "~$")) and not file.is_dir()
    ]
    return sorted(files, key=lambda file: (fold(file.stem) != "flow", file.stem.casefold(), file.name))


def _read_folder(folder: Path, encoding: str | None) -> Book:
    files = csv_files(folder)
    if not files:
        workbook = min((f for f in folder.glob("[!~.]*") if f.suffix in WORKBOOK_SUFFIXES), default=None)
        fix = f'To open the workbook in it, give "{workbook}".' if workbook else "Put a Flow.csv in it."
        raise refusal("empty-folder", f'The folder "{folder}" has no CSV files. {fix}')
    tabs: list[Tab] = []
    problems: list[Problem] = []
    seen: dict[str, Path] = {}
    read: dict[str, bytes] = {}
    for file in files:
        if (first := seen.setdefault(file.stem.casefold(), file)) != file:
            message = f"{first.name} and {file.name} would be the same tab. Rename or remove one."
            problems.append(Problem("error", "duplicate-tab", message))
            continue
        try:
            data = read[file.name] = _read_bytes(file)
            found, warnings = _tabs_of_file(file, data, encoding)
        except SheetError as error:
            found, warnings = [], error.problems
        tabs += found
        problems += warnings
    if any(problem.severity == "error" for problem in problems):
        raise SheetError(problems)
    return Book(folder.resolve().name, tabs, folder.absolute(), problems, files=read)


def _read_bytes(path: Path) -> bytes:
    if path.name.startswith(("~$", ".~lock.")):
        real = path.name.removeprefix("~$").removeprefix(".~lock.").removesuffix("#")
        raise refusal(
            "lock-file",
            f"{path.name} is only the marker that a spreadsheet program keeps beside an open file. "
            f'Give "{real}" instead.',
        )
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        raise limits.too_big(path.name)
    with once_unlocked(lambda: path.open("rb")) as file:
        # A pipe has no size to check beforehand.
        data = file.read() if path.is_file() else file.read(limits.MAX_FILE_BYTES + 1)
    if len(data) > limits.MAX_FILE_BYTES:
        raise limits.too_big(path.name)
    return data


def _unreadable(path: Path, error: OSError) -> SheetError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        try:
            names = [file.name for file in path.parent.iterdir() if not file.name.startswith((".", "~$"))]
        except OSError:
            names = []
        same_stem = [name for name in names if fold(Path(name).stem) in (fold(path.stem), fold(path.name))]
        hint = f' Did you mean "{min(same_stem)}"?' if same_stem else did_you_mean(path.name, names)
        return refusal("file-not-found", f'There is no file or folder "{path}".{hint or " Check the path."}')
    if isinstance(error, PermissionError):
        return refusal(
            "file-locked",
            f"{path.name} is locked, or you are not allowed to read it. If it is open in Excel or being "
            "synced, close it or wait a moment, and try again.",
        )
    return refusal(
        "file-unreadable", f'"{path}" cannot be read: {error.strerror}. Check the path and the drive.'
    )


def _read_tabs(path: Path, data: bytes, encoding: str | None) -> tuple[list[Tab], list[Problem]]:
    name, suffix = path.name, path.suffix.lower()
    if data.startswith(WORKBOOK_STARTS):
        from autograms_sheet.sheets.xlsx.workbook import read_workbook

        data, real, warnings = as_xlsx(data, name)
        is_wrong = suffix in (*CSV_SUFFIXES, *WORKBOOK_SUFFIXES) and suffix.replace("xlsm", "xlsx") != real
        return read_workbook(data, name), warnings + _mislabelled(path, "a workbook", real, is_wrong)
    _check_is_text(path, data)

    from autograms_sheet.sheets.delimited import read_delimited

    tab, warnings = read_delimited(data, name, path.stem, encoding)
    return [tab], warnings + _mislabelled(path, "CSV text", ".csv", suffix not in _TEXT_SUFFIXES)


def _mislabelled(path: Path, content: str, suffix: str, wrong: bool) -> list[Problem]:
    message = f'{path.name} is really {content}, and was read as such. Rename it "{path.stem}{suffix}".'
    return [Problem("warning", "wrong-extension", message)] if wrong else []


def _check_is_text(path: Path, data: bytes) -> None:
    name, suffix = path.name, path.suffix.lower()
    if not data.strip(b" \t\r\n\xef\xbb\xbf\xff\xfe"):
        raise refusal(
            "empty-file", f"{name} is empty. If it is still being saved or synced, wait and try again."
        )
    if _MARKUP.match(data):
        raise refusal(
            "unsupported-format",
            f"{name} is a web page or XML, not a sheet. If it was downloaded, you may have got a sign-in "
            f"page: download it again. If Excel opens it, {_SAVE_AS_XLSX}",
        )
    if suffix == ".gsheet":
        raise refusal(
            "unsupported-format",
            f"{name} is only a shortcut to a Google Sheet. Open it, choose Share > Copy link, and give that.",
        )
    if suffix in WORKBOOK_SUFFIXES and (b"\0\0" in data[:1024] or len(data) < 4):
        raise refusal(
            "damaged-file",
            f"{name} is damaged or only partly saved. Wait and try again, or save it again from Excel.",
        )
    if suffix not in (*_TEXT_SUFFIXES, *WORKBOOK_SUFFIXES) or data.startswith(b"%PDF"):
        raise refusal(
            "unsupported-format",
            f"{name} is not a kind of file that can be read. Give an .xlsx, .xls, .xlsb, .ods or .csv file, "
            "a folder of CSV files, or a Google Sheets link.",
        )
