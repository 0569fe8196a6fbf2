"""The one structure that every kind of source becomes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from autograms_sheet.problems import Problem, fold
from autograms_sheet.sheets.stored import StoredWorkbook


class MarkKind(Enum):
    ERROR = auto()  # the cell shows an Excel error such as #REF!
    NO_VALUE = auto()  # a formula with no stored value; `value` is the formula
    DATE = auto()  # stored as a date or time; `value` is its ISO text (PT90000S for a span of a day or more)
    NUMBER = auto()  # a number shown otherwise than stored (1,200 or 15%); `value` is the stored number
    MERGED = auto()  # blank because it is merged with the cell above; `value` is that cell's text


class Mark(NamedTuple):
    """What a cell's text alone does not tell."""

    kind: MarkKind
    value: str = ""


class Row(NamedTuple):
    """`cells[0]` is column A, as the spreadsheet shows it, trimmed. `marks` is keyed by the same index.

    `is_total` says that the workbook itself has the row add up those above it.
    """

    number: int
    cells: Sequence[str]
    marks: Mapping[int, Mark] = MappingProxyType({})
    is_total: bool = False


@dataclass(frozen=True)
class Tab:
    """`rows()` gives the rows that are not empty, lazily, so a big table that no cell uses costs little."""

    name: str
    rows: Callable[[], Iterable[Row]]
    hidden: bool = False
    workbook: StoredWorkbook | None = None

    @property
    def title(self) -> str:
        """The name without the "[file]" that an imported tab has in front."""
        return self.name.rpartition("]")[2] if self.name.startswith("[") else self.name

    @classmethod
    def of(cls, name: str, grid: Iterable[Sequence[str]]) -> "Tab":
        rows = [Row(number, cells) for number, cells in enumerate(grid, start=1) if any(cells)]
        return cls(name, lambda: rows)


@dataclass(frozen=True)
class Book:
    """`folder` is where files that the sheet names are looked for; a link has none.

    `files` are what it was read from, by name. `imported` are the books to use in place of those files.
    """

    name: str
    tabs: Sequence[Tab]
    folder: Path | None = None
    warnings: Sequence[Problem] = field(default_factory=tuple)
    is_xls: bool = False
    files: Mapping[str, bytes] = field(default_factory=dict)
    imported: Mapping[Path, "Book"] = field(default_factory=dict)

    def tab(self, name: str) -> Tab | None:
        exact = next((tab for tab in self.tabs if tab.name == name), None)
        return exact or next((tab for tab in self.tabs if fold(tab.name) == fold(name)), None)
