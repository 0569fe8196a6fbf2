"""Keeps one agent's results in a workbook, for `serve --results`.

The workbook is made by this module run as a program, since a thread would slow the server's turns.
"""

import json
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from shutil import copyfileobj
from subprocess import PIPE
from typing import IO
from zipfile import BadZipFile, ZipFile

from autograms_sheet.problems import AutogramsError
from autograms_sheet.store.receipts import digest
from autograms_sheet.util.python_process import python_command, python_environment

# It is the archive's comment, which Excel and LibreOffice drop when they save.
MARK = "autograms-sheet export"


def mark_for(agent: str, contents: str = "") -> str:
    return f"{MARK} {digest(agent)} {contents}"


def read_mark(path: Path, agent: str) -> str:
    """Blank if there is no file yet. Raises AutogramsError for a file that must not be replaced."""
    try:
        with ZipFile(path) as package:
            mark = package.comment.decode("ascii", "replace")
    except FileNotFoundError:
        if not path.parent.is_dir():
            raise AutogramsError(f'There is no folder "{path.parent}" to keep {path.name} in.') from None
        return ""
    except BadZipFile:
        mark = ""
    except OSError as error:
        raise AutogramsError(f'"{path}" cannot be read: {error.strerror}.') from None
    if mark == MARK or mark.startswith(mark_for(agent)):
        return mark
    what = (
        "holds another agent's results" if mark.startswith(MARK) else "is not an export, or has been edited"
    )
    raise AutogramsError(f'"{path}" {what}, so it is not replaced. Move it away, or choose another name.')


def start_export(store: str, agent: str, mark: str, into: IO[bytes]) -> "subprocess.Popen[bytes]":
    command = python_command("-m", __name__)
    process = subprocess.Popen(command, stdin=PIPE, stdout=into, stderr=PIPE, env=python_environment())
    assert process.stdin
    # Not as arguments, which anyone can list: a store's address may hold a password.
    process.stdin.write(json.dumps([store, agent, mark]).encode("ascii") + b"\n")
    return process


def _export(store: str, agent: str, mark: str) -> None:
    from autograms_sheet.export.summary import Summary
    from autograms_sheet.export.tables import Export
    from autograms_sheet.export.workbook import temporary_workbook
    from autograms_sheet.store.database import Database

    with closing(Database(store, must_exist=True)) as database:
        # The files that users sent stay in the store, where `forget` reaches them.
        frames = (
            (title, frame.drop(columns="saved at") if title == ("Files",) else frame)
            for title, frame in Export(database, agent)
        )
        with temporary_workbook(frames, Summary(database, agent), mark) as workbook:
            copyfileobj(workbook, sys.stdout.buffer)


if __name__ == "__main__":
    # Ctrl-C is for the server, which decides whether to wait for this.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        _export(*json.loads(sys.stdin.buffer.readline()))
    except AutogramsError as error:
        sys.exit(str(error))
