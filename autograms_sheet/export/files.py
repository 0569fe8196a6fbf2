"""The files that users sent, beside an export: in a folder or, for a download, in one archive with it."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

from autograms_sheet.export.tables import Export
from autograms_sheet.problems import AutogramsError
from autograms_sheet.store.uploads import content


def _contents(export: Export) -> Iterator[tuple[str, bytes]]:
    """One at a time, each in a transaction of its own."""
    for path, digest in export.files.items():
        with export.database.reading() as connection:
            data = content(connection, digest)
        if data is not None:
            yield path, data


def write_files(export: Export, beside: Path) -> None:
    try:
        for path, data in _contents(export):
            (beside / path).parent.mkdir(parents=True, exist_ok=True)
            (beside / path).write_bytes(data)
    except OSError as error:
        raise AutogramsError(f'"{error.filename}" cannot be saved: {error.strerror}.') from None


def archive(export: Export, workbook: IO[bytes], name: str) -> IO[bytes]:
    """A file to be read from its start. Closing it deletes it."""
    file = TemporaryFile()  # noqa: SIM115
    with workbook, ZipFile(file, "w") as zipped:
        with zipped.open(name, "w", force_zip64=True) as entry:
            shutil.copyfileobj(workbook, entry)
        for path, data in _contents(export):
            zipped.writestr(path, data)
    file.seek(0)
    return file
