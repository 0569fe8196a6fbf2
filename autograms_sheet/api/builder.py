"""Builds a sheet in Python, one row at a time."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.columns import HINTS, column_named, flow_grid
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.data import as_text
from autograms_sheet.language.translations import join_header, language_code, split_header
from autograms_sheet.problems import AutogramsError, Problem, Problems, did_you_mean, fold
from autograms_sheet.runtime.loading import Made, check_source, load_graph
from autograms_sheet.sheets.cells import Book, Tab

_BRANCH_COLUMNS = ("transitions", "conditions", "examples")


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return "\n".join(map(_cell, value))
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return "" if value is None else as_text(value)


def _column(keyword: str) -> str:
    if column := column_named(keyword):
        return column
    name, language = split_header(keyword) if keyword.endswith(")") else keyword.rpartition("_")[::2]
    if (column := column_named(name)) and (code := language_code(language)):
        return join_header(column, code)
    keywords = [name.replace(" ", "_") for name in HINTS]
    hint = did_you_mean(keyword, keywords) or f" There are: {', '.join(keywords)}."
    raise AutogramsError(f'A row has no column "{keyword}".{hint}')


def save_pictures(graph: Graph, stem: Path, graph_format: str) -> list[Path]:
    """`stem` is the files' path without its ending."""
    from autograms_sheet.draw import SUFFIXES, draw
    from autograms_sheet.util.progress import announce

    suffix = f".{graph_format.lower().removeprefix('.')}"
    if suffix not in SUFFIXES:
        formats = ", ".join(each[1:] for each in SUFFIXES)
        raise AutogramsError(f'graph_format must be one of {formats}, not "{graph_format}".')
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AutogramsError(f'The folder "{stem.parent}" cannot be made: {error.strerror}.') from None
    paths = [stem.with_suffix(each) for each in dict.fromkeys([suffix, ".html"])]
    for warning in dict.fromkeys(warning for path in paths for warning in draw(graph, path)):
        announce(str(warning))
    return paths


class GraphBuilder(Made):
    """The keywords are the sheet's settings, with _ for a space. Give it to `load` to talk to it."""

    def __init__(self, **settings: object) -> None:
        self._lines: list[dict[str, str]] = []
        self._tabs: dict[str, list[list[str]]] = {}
        if settings:
            rows = ({"setting": name.replace("_", " "), "value": value} for name, value in settings.items())
            self.add_table("Settings", rows)

    def add_node(
        self,
        name: str = "",
        action: str = "",
        instruction: str = "",
        transitions: str | Sequence[str] = "",
        conditions: str | Sequence[str] = "",
        **columns: object,
    ) -> None:
        """Adds a row below the last. Lists of transitions and conditions pair up, a branch row for each."""
        given = {"transitions": transitions, "conditions": conditions}
        cells = {"name": name, "action": action, "instruction": instruction} | given
        cells |= {_column(keyword): value for keyword, value in columns.items()}  # type: ignore[misc]
        lines: list[dict[str, str]] = [{}]
        # One text may hold several branches, so only two lists can be laid out a pair a row.
        is_paired = all(isinstance(value, list | tuple) for value in given.values())
        for column, value in cells.items():
            is_spread = (
                is_paired and split_header(column)[0] in _BRANCH_COLUMNS and isinstance(value, list | tuple)
            )
            for index, part in enumerate(value if is_spread else [value]):
                lines += [{}] if index == len(lines) else []
                lines[index][column] = _cell(part)
        if is_paired and conditions and len(transitions) - len(conditions) not in (0, 1):
            raise AutogramsError(
                f'The row "{name or action}" needs one condition for each transition; only the last may be '
                f"left out. It has {len(conditions)} for {len(transitions)}."
            )
        self._lines += lines

    def add_table(self, name: str, rows: Iterable[Mapping[str, object]]) -> None:
        """Adds a tab: a data table, or Tests or Tools. The keys are its headers."""
        if fold(name) in map(fold, ["Flow", *self._tabs]):
            raise AutogramsError(f'There is already a tab named "{name}". Choose another name.')
        rows = list(rows)
        if not all(isinstance(row, Mapping) for row in rows):
            raise AutogramsError(f'Each row of "{name}" must be a dictionary, such as {{"dish": "soup"}}.')
        headers = list(dict.fromkeys(header for row in rows for header in row))
        self._tabs[name] = [
            [_cell(header) for header in headers],
            *([_cell(row.get(header)) for header in headers] for row in rows),
        ]

    def _build(self) -> tuple[Graph, Problems]:
        tabs = {"Flow": flow_grid(self._lines), **self._tabs}
        return build_graph(Book("agent", [Tab.of(name, grid) for name, grid in tabs.items()], Path.cwd()))

    def validate(self) -> list[Problem]:
        """Every error and warning, at the cell that it has in the saved workbook."""
        return list(check_source(self)[1])

    def save(self, path: str | Path) -> None:
        """Writes a workbook, or a folder of CSV files. Raises SheetError instead if there is an error."""
        from autograms_sheet.authoring.made import save_made

        save_made(self, Path(path))

    def save_visualization(self, save_folder: str | Path, graph_format: str = "png") -> list[Path]:
        """Writes a picture and a page to zoom and search, and gives their paths."""
        return save_pictures(load_graph(self)[0], Path(save_folder) / "graph", graph_format)
