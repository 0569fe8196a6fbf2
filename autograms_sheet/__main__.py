"""Starts the command line."""

import atexit
import gc
import io
import os
import sys

_HOME = ("~/", "~\\") if sys.platform == "win32" else ()


def main() -> None:
    # Searching fresh modules for garbage, while importing and again on exit, is a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from autograms_sheet.cli import make_app

    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # PowerShell and Notepad may begin what they send with a byte order mark.
            stream.reconfigure(encoding="utf-8-sig" if stream is sys.stdin else "utf-8", errors="replace")
    # On Windows, typer would otherwise put file names and variables in place of * and $ in any argument.
    # The shells there leave ~ to the program.
    arguments = [os.path.expanduser(each) if each.startswith(_HOME) else each for each in sys.argv[1:]]  # noqa: PTH111
    app = make_app(arguments[0] if arguments else "")
    app(arguments, prog_name="autograms-sheet", windows_expand_args=False)


if __name__ == "__main__":
    main()
