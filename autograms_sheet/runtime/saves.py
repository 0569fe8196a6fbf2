"""Packs the files of a sheet, and of those that it imports, and builds the agent again from them."""

import csv
import hashlib
import json
import os
import time
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from io import BytesIO, StringIO
from pathlib import Path, PurePosixPath

from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Problems, SheetError
from autograms_sheet.runtime.loading import Made, fingerprint, is_python, load_graph
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.sheets.changes import CellChange, changed_cells, digest_of
from autograms_sheet.sheets.read import book_again
from autograms_sheet.store.saved_sheets import Save

# By their paths from the sheet's own folder. Its own is blank.
Books = Mapping[str, Book]
# Among the digests of tabs. No tab's name can have a colon.
_NAMES, _CODE = ":defined names", ":code"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def tabs_of(books: Books) -> dict[str, Tab]:
    """By the names that addresses give them."""
    return {
        f"[{PurePosixPath(path).name}]{tab.name}" if path else tab.name: tab
        for path, book in books.items()
        for tab in book.tabs
    }


def _as_csv(tab: Tab) -> bytes:
    csv.writer(text := StringIO()).writerows(row.cells for row in tab.rows())
    return text.getvalue().encode("utf-8-sig", "replace")


def _path_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # On Windows, it is on another drive.
        return path.as_posix()


def _tab_digests(books: Books) -> Iterator[tuple[str, str]]:
    for path, book in books.items():
        for name, tab in tabs_of({path: book}).items():
            try:
                yield name, digest_of(tab)
            except SheetError:  # No row uses it, or the sheet would have an error.
                yield name, _digest(b"".join(book.files.values()))
    stored = [tab.workbook for book in books.values() for tab in book.tabs[:1] if tab.workbook]
    if named := [each for workbook in stored for each in (*workbook.names, *workbook.tables)]:
        yield _NAMES, _digest(ascii(named).encode())


# A server that is starting asks twice.
@lru_cache(maxsize=1)
def save_of(graph: Graph, source: str, encoding: str | None) -> Save:
    """Of a Python agent only its rows are kept, to compare. No code is ever run from a store."""
    own, code = graph.book, {}
    if is_python(source):
        own, encoding = replace(own, files={f"{tab.name}.csv": _as_csv(tab) for tab in own.tabs}), None
        code = {_CODE: _digest(Path(source).read_bytes())}
    books = {"": book_again(own.name, own.files, None, encoding)}
    for file, book in zip(graph.imported_files, graph.imported_books, strict=True):
        books[_path_from(own.folder or Path(), file)] = book_again(book.name, book.files, None, None)
    listed = [[path, book.name, list(book.files)] for path, book in books.items()]
    with zipfile.ZipFile(data := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("contents", json.dumps({"books": listed, "encoding": encoding}))
        for place, book in enumerate(books.values()):
            for index, content in enumerate(book.files.values()):
                archive.writestr(f"{place} {index}", content)
    digests = dict(_tab_digests(books)) | code
    modified = max((saved / 1e9 for _, saved, _ in fingerprint(Path(source), graph)), default=time.time())
    return Save(_digest(json.dumps(list(digests.items())).encode()), digests, data.getvalue(), modified)


def books_in(data: bytes) -> dict[str, Book]:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        contents = json.loads(archive.read("contents"))
        return {
            path: book_again(
                name,
                {file: archive.read(f"{place} {index}") for index, file in enumerate(files)},
                None,
                None if path else contents["encoding"],
            )
            for place, (path, name, files) in enumerate(contents["books"])
        }


def with_tabs(books: Books, others: Mapping[str, Tab]) -> dict[str, Book]:
    """`others` take the places of the tabs of those names."""

    def swapped(path: str, book: Book) -> Book:
        tabs = tabs_of({path: book}).items()
        return replace(
            book, tabs=[_renamed(others[name], tab) if name in others else tab for name, tab in tabs]
        )

    return {path: swapped(path, book) for path, book in books.items()}


def _renamed(tab: Tab, like: Tab) -> Tab:
    """What a workbook stores is found by the tab's name."""
    return tab if tab.name == like.name else Tab(like.name, tab.rows)


class _Kept(Made):
    def __init__(self, book: Book) -> None:
        self._book = book

    def _build(self) -> tuple[Graph, Problems]:
        return build_graph(self._book)


def graph_of(books: Books, file: Graph) -> Graph:
    """Documents, pictures and tools' files are those beside the `file` now. Raises SheetError."""
    folder, imported = file.book.folder, {}
    for path, book in books.items():
        if path and folder:
            place = (folder / path).resolve()
            imported[place] = replace(
                book, folder=place if len(book.files) > 1 or place.is_dir() else place.parent
            )
    graph, _ = load_graph(_Kept(replace(books[""], folder=folder, imported=imported)))
    return replace(graph, source=file.source)


def changes_between(before: Books, after: Books, tabs: list[str]) -> Iterator[CellChange]:
    old, new = tabs_of(before), tabs_of(after)
    for name in tabs:
        yield from changed_cells(name, old.get(name), new.get(name))


def download_of(books: Books) -> tuple[str, bytes]:
    """The ending of a file's name, and the file: the workbook as it was saved, or else an archive."""
    own = books[""].files
    if len(books) == len(own) == 1:
        return next((Path(name).suffix, data) for name, data in own.items())
    with zipfile.ZipFile(data := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, book in books.items():
            for name, content in book.files.items():
                folder = f"{PurePosixPath(path).name}/" if path and name != PurePosixPath(path).name else ""
                archive.writestr(folder + name, content)
    return ".zip", data.getvalue()
