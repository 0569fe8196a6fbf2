"""Starts the command line."""

import atexit
import gc
import io
import sys


def main() -> None:
    # Searching fresh modules for garbage, while importing and again on exit, is a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from autograms_sheet.cli import app

    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    app(prog_name="autograms-sheet")


if __name__ == "__main__":
    main()
