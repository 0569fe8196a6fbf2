"""Runs a .py file as `import` would, and compiles the agent in it."""

import builtins
import linecache
import re
import sys
import traceback
from contextlib import redirect_stdout
from functools import wraps
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from autograms_sheet.compiler.agent import Compiled, compile_agent
from autograms_sheet.compiler.names import NO_OTHER_DECORATOR
from autograms_sheet.compiler.program import place
from autograms_sheet.compiler.steps import SCOPE_ATTRIBUTE, silent_thought
from autograms_sheet.language.python.own_globals import SWAPPING
from autograms_sheet.problems import AutogramsError, SheetError, did_you_mean
from autograms_sheet.sheets.limits import refusal

ROOT = "chatbot"


@wraps(builtins.print)
def _print_aside(*values: object, **options: Any) -> None:
    """Standard output belongs to the command, which may be printing JSON."""
    print(*values, **{"file": sys.stderr, **options})


def _failure(path: Path, error: BaseException) -> SheetError:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return refusal(
            "bad-syntax", f"{place(path.name, error.lineno or 1)}: This is not Python: {error.msg}."
        )
    message = f"Loading the file failed: {error} ({type(error).__name__})"
    if isinstance(error, ModuleNotFoundError) and re.fullmatch(r"autograms(_sheet\..*)?", error.name or ""):
        message = "Import everything from one place: from autograms_sheet import autograms_function, reply"
    elif isinstance(error, AutogramsError):
        message = error.message
    return refusal("cannot-load", f"{place(path.name, lines[-1] or 1) if lines else path.name}: {message}")


def _run_file(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise refusal("cannot-read", f'"{path}" cannot be opened: {error.strerror}.') from None
    path = path.absolute()
    module = ModuleType(f"_agent_{path.stem}")
    vars(module).update(__file__=str(path), print=_print_aside)
    sys.modules[module.__name__] = module
    sys.path.insert(0, folder := str(path.parent))
    linecache.cache.pop(str(path), None)
    try:
        with SWAPPING, redirect_stdout(sys.stderr):
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:  # The author's own code can raise anything.
        raise _failure(path, error) from None
    finally:
        # Left in front, an agent named email.py would hide the module that a command imports later.
        sys.path.remove(folder)
        sys.path += [] if folder in sys.path else [folder]
    return module


def compile_file(path: Path, root: str | None = None, *, for_sheet: bool = False) -> Compiled:
    """Every marked function is compiled, so that each can be called from outside."""
    names = vars(_run_file(path))
    functions = {name: value for name, value in names.items() if isinstance(value, FunctionType)}
    marked = {
        name: each
        for name, each in functions.items()
        if hasattr(each, SCOPE_ATTRIBUTE) and each is not silent_thought
    }
    for name, value in names.items():
        if name not in functions and SCOPE_ATTRIBUTE in getattr(value, "__dict__", ()):
            raise refusal("unsupported-python", f'{path.name}: "{name}" {NO_OTHER_DECORATOR}')
    start = functions.get(root or ROOT)
    if start is None and (root or not marked):
        fix = did_you_mean(root or ROOT, functions) or " Define it, with @autograms_function() above it."
        raise refusal("no-root", f'{path.name} has no function named "{root or ROOT}".{fix}')
    return compile_agent(start, list(marked.values()), for_sheet=for_sheet)
