"""Turns any source, a sheet or a Python agent, into a graph, and tells when it has changed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Problems, SheetError
from autograms_sheet.sheets.read import read_book


def check_source(
    source: str | Path, *, encoding: str | None = None, root: str | None = None
) -> tuple[Graph | None, Problems]:
    """Never raises for a fault in the source. The graph is None if the source cannot be read at all."""
    try:
        return build_graph(read_book(source, encoding=encoding))
    except SheetError as error:
        return None, Problems(error.problems)


def load_graph(
    source: str | Path, *, encoding: str | None = None, root: str | None = None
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
