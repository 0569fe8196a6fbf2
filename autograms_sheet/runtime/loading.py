"""Turns any source, a sheet or a Python agent, into a graph, and tells when it has changed."""

import gc
import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.pictures import check_pictures
from autograms_sheet.problems import Problems, SheetError
from autograms_sheet.sheets.cells import Book
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.read import is_link, read_book

if TYPE_CHECKING:
    from autograms_sheet.compiler.agent import Compiled


class Made(ABC):
    """A sheet that was made in memory."""

    @abstractmethod
    def _build(self) -> tuple[Graph, Problems]: ...


Origin: TypeAlias = "str | Path | Callable[..., Any] | Made | Compiled"


def is_python(source: str | Path) -> bool:
    return Path(source).suffix.lower() == ".py" and not is_link(source)


def _build_sheet(book: Book) -> tuple[Graph, Problems]:
    """Nearly all that is built is kept, so looking for garbage in it wastes a third of a big sheet's time."""
    if not gc.isenabled():
        return build_graph(book)
    gc.disable()
    try:
        return build_graph(book)
    finally:
        gc.enable()


def _build(source: Origin, encoding: str | None, root: str | None) -> tuple[Graph, Problems]:
    if isinstance(source, Made):
        return source._build()
    if isinstance(source, str | PathLike) and not is_python(source):
        if root:
            message = 'A root function is for a Python agent. A sheet begins at its "start" setting.'
            raise refusal("no-root", message)
        return _build_sheet(read_book(source, encoding=encoding))

    from autograms_sheet.compiler.agent import Compiled, compile_agent
    from autograms_sheet.compiler.files import compile_file

    if isinstance(source, str | PathLike):
        return compile_file(Path(source), root).build()
    return (source if isinstance(source, Compiled) else compile_agent(source)).build()


def _place_of(source: Origin, root: str | None) -> str:
    if isinstance(source, str | PathLike):
        if is_link(source):
            from autograms_sheet.sheets.google import export_url

            return export_url(str(source))
        # Not resolved: a symbolic link to the latest release is one place, wherever it leads.
        return os.path.abspath(source) + (f"::{root}" if root else "")  # noqa: PTH100
    if inspect.isfunction(source) and (file := Path(inspect.getfile(inspect.unwrap(source)))).is_file():
        return _place_of(file, source.__qualname__)
    return ""


def check_source(
    source: Origin, *, encoding: str | None = None, root: str | None = None
) -> tuple[Graph | None, Problems]:
    """Never raises for a fault in the source. The graph is None if the source cannot be read at all."""
    try:
        graph, problems = _build(source, encoding, root)
        if graph.settings.documents or any(node.action.name == "answer" for node in graph.nodes.values()):
            from autograms_sheet.tasks.documents import check_documents

            problems += check_documents(graph)
        graph = replace(graph, source=_place_of(source, root))
        problems += check_pictures(graph)
        return graph, problems
    except SheetError as error:
        return None, Problems(error.problems)


def load_graph(
    source: Origin, *, encoding: str | None = None, root: str | None = None
) -> tuple[Graph, Problems]:
    """A graph that is fit to run, and its warnings."""
    graph, problems = check_source(source, encoding=encoding, root=root)
    if graph is None or problems.errors:
        raise SheetError(problems)
    return graph, problems


def _stamps(path: Path) -> Iterator[tuple[Path, int, int]]:
    # A link has no file, and a file that is being saved may be missing for a moment.
    with suppress(OSError):
        for file in sorted(path.glob("*.[ctCT][sS][vV]")) if path.is_dir() else [path]:
            status = file.stat()
            yield file, status.st_mtime_ns, status.st_size


def fingerprint(source: Path, graph: Graph) -> list[tuple[Path, int, int]]:
    """Differs whenever the source, or a sheet that it imports, has been saved."""
    return [stamp for path in (source, *graph.imported_files) for stamp in _stamps(path)]
