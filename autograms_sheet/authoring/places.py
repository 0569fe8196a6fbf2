"""What depends on where a sheet is saved: the files it must not replace, its imports and its tab order."""

import os
from collections.abc import Iterable
from pathlib import Path

from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Address
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.read import CSV_SUFFIXES, is_link
from autograms_sheet.sheets.write import replace_files

_ORDER_FILE = "tab-order.txt"
_ORDER_HEADING = "# The order of the tabs when this folder is converted to a workbook. Format 1."


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def refuse_to_replace_source(source: str | Path, graph: Graph, out: Path) -> None:
    for path in [] if is_link(source) else [Path(source), *graph.imported_files]:
        holds_it = path.suffix.lower() in CSV_SUFFIXES and _same(path.absolute().parent, out)
        joins_it = out.suffix.lower() in CSV_SUFFIXES and _same(out.absolute().parent, path)
        if _same(path, out) or holds_it or joins_it:
            message = f'Writing "{out}" would change "{path}", which is being read. Choose another name.'
            raise refusal("same-file", message)


def relinked_imports(graph: Graph, folder: Path) -> dict[Address, str]:
    """The `import` cells that must change for a copy in `folder` to find the same files."""
    if graph.book.folder is None or graph.book.folder.resolve() == folder.resolve():
        return {}
    lines: dict[Address, list[str]] = {}
    for written, address in graph.settings.imports:
        path = graph.book.folder / written.replace("\\", "/")
        if not Path(written).is_absolute() and "://" not in written:
            try:
                written = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
            except ValueError:  # On Windows, no relative path leads to another drive.
                written = str(path.absolute())
        lines.setdefault(address, []).append(written)
    return {address: "\n".join(paths) for address, paths in lines.items()}


def save_tab_order(folder: Path, wanted: list[str], by_name: list[str]) -> None:
    """A folder's files have no order of their own, so the workbook's is noted beside them."""
    path = folder / _ORDER_FILE
    if wanted != by_name or path.exists():
        replace_files({path: "\n".join([_ORDER_HEADING, *wanted, ""]).encode()})


def in_saved_order(source: str | Path, names: Iterable[str]) -> list[str]:
    """Tabs that were added since come last."""
    try:
        saved = (Path(source) / _ORDER_FILE).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        saved = []
    return sorted(names, key=lambda name: saved.index(name) if name in saved else len(saved))
