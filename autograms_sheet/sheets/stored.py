"""What a workbook stores behind what it shows: formulas, bare values, defined names and Excel tables."""

from typing import NamedTuple, Protocol


class Box(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int


class StoredCell(NamedTuple):
    """A formula that was filled from another cell is as it is there, `shift` rows and columns away.

    `fills` are the cells of an array formula. With `spills`, it fills as many as it needs.
    """

    value: float | str | bool | None
    format: str = "General"
    is_error: bool = False
    formula: str = ""
    shift: tuple[int, int] = (0, 0)
    fills: Box | None = None
    spills: bool = False


class DefinedName(NamedTuple):
    """`tab` is blank unless the name belongs to one tab alone."""

    name: str
    formula: str
    tab: str = ""


class ExcelTable(NamedTuple):
    name: str
    tab: str
    box: Box
    columns: tuple[str, ...]
    header_rows: int
    totals_rows: int


class StoredWorkbook(Protocol):
    @property
    def names(self) -> list[DefinedName]:
        """Without Excel's own, such as the print area."""

    @property
    def tables(self) -> list[ExcelTable]: ...

    def has_formulas(self, tab: str) -> bool: ...

    def cells(self, tab: str) -> dict[tuple[int, int], StoredCell]:
        """By row and column. A cell that has only a format is there too."""
