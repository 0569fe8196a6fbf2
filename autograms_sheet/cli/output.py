"""How results, problems and failures are printed."""

import json
import re
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import typer

from autograms_sheet.problems import AutogramsError, Problem, SheetError

if TYPE_CHECKING:
    from autograms_sheet.graph.model import Graph

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text from a sheet, a user or a model must not be able to drive the terminal."""
    return _CONTROL.sub("", text)


def print_json(value: object) -> None:
    # ASCII escapes survive any reader's encoding, and any way of splitting lines.
    print(json.dumps(value), flush=True)


def print_problems(problems: Iterable[Problem], *, to_stderr: bool = True) -> None:
    for problem in problems:
        label = typer.style(f"{problem.severity}:", fg="red" if problem.severity == "error" else "yellow")
        typer.echo(f"{label} {printable(str(problem))}", err=to_stderr)


def print_failure(error: AutogramsError, *, as_json: bool = False) -> None:
    if isinstance(error, SheetError):
        print_problems(error.problems)
    elif not as_json:
        print_problems([Problem("error", "failed", error.message, error.address)])
    if as_json:
        listed = (
            {"problems": [each.to_dict() for each in error.problems]} if isinstance(error, SheetError) else {}
        )
        print_json({"error": error.to_dict(), **listed})


def open_graph(source: str, encoding: str | None, root: str | None = None) -> "Graph":
    """A graph that is fit to run. Its warnings go to standard error."""
    from autograms_sheet.runtime.loading import load_graph

    graph, warnings = load_graph(source, encoding=encoding, root=root)
    print_problems(warnings)
    return graph


def _explained(error: Exception) -> AutogramsError:
    if isinstance(error, AutogramsError):
        return error
    if isinstance(error, MemoryError):
        return AutogramsError("There is not enough memory. Close other programs, and try again.")
    from autograms_sheet.util.libraries import why_not_loaded

    return AutogramsError(why_not_loaded(str(error)))


def reporting_failures(command: Callable[..., None]) -> Callable[..., None]:
    """Makes a command show a failure as a message with exit status 1, in JSON if it has `as_json` set."""

    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except (AutogramsError, ImportError, MemoryError) as error:
            print_failure(_explained(error), as_json=options.get("as_json", False))
            raise typer.Exit(1) from None

    return run
