"""What the names and references in a workbook's formulas stand for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.calculator.google import unwrapped
from autograms_sheet.language.formula.calculator.grid import Grid, Place
from autograms_sheet.language.formula.functions import FUNCTIONS, check_call
from autograms_sheet.language.formula.syntax import read_stored
from autograms_sheet.language.formula.tree import Area, Call, Column, Constant, Error, Name, Tree
from autograms_sheet.problems import column_letters, did_you_mean, fold
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.limits import LAST_COLUMN, LAST_ROW
from autograms_sheet.sheets.stored import Box, DefinedName

Cell = tuple[Grid, Place]
Added = dict[tuple[str, int], int]

_MOST_PARTS = 10_000
_LONGEST_INPUT = 1000
_DEEPEST_NAMES = 20
_read = lru_cache(maxsize=1024)(read_stored)


@dataclass(frozen=True)
class Range:
    grid: Grid
    box: Box
    is_tidy: bool = False
    may_be_text: bool = False

    @property
    def is_many(self) -> bool:
        return self.box[:2] != self.box[2:]

    @property
    def is_ascii(self) -> bool:
        return self.is_tidy and not self.is_many and str(self.grid[self.box[:2]].value).isascii()

    @property
    def is_grid(self) -> bool:
        return self.box.top < self.box.bottom and self.box.left < self.box.right

    def place(self) -> str:
        top, left, bottom, right = self.box
        first, last = column_letters(left), column_letters(right)
        if (top, bottom) == (1, LAST_ROW):
            return f"{self.grid.sheet}!{first}:{last}"
        rest = f":{last}{bottom}" if self.is_many else ""
        return f"{self.grid.sheet}!{first}{top}{rest}"


class References:
    """`inputs` has the cells of each variable that has a defined name.

    `added` counts the rows that tools have added below each tab's row of that number.
    """

    def __init__(self, tabs: Sequence[Tab], locale: str, added: Added | None = None) -> None:
        self.added, self.table_ends = added or {}, set[tuple[str, int]]()
        self._tabs, self.locale = {fold(tab.title): tab for tab in tabs}, locale
        self._workbook = next((tab.workbook for tab in tabs if tab.workbook), None)
        self.names = {
            (fold(each.tab), each.name.casefold()): each
            for each in (self._workbook.names if self._workbook else ())
        }
        self.grids: dict[str, Grid] = {}
        self.inputs: dict[str, Range] = {}
        self._input_names: dict[DefinedName, Range] = {}
        self._parts = 0

    def grid(self, tab: str) -> Grid:
        if (key := fold(tab)) not in self.grids:
            if key not in self._tabs:
                hint = did_you_mean(tab, (each.title for each in self._tabs.values()))
                raise CellFault(f'There is no tab named "{tab}".{hint}', "unknown-table")
            self.grids[key] = Grid(self._tabs[key], f"tab_{len(self.grids)}", self.locale)
        return self.grids[key]

    def add_input(self, variable: str, name: DefinedName) -> None:
        """A name that is defined as a number, and not as a cell, is given a cell."""
        if isinstance(area := _read(name.formula, name.tab), Area) and fold(area.tab) in self._tabs:
            box = _box(area, (0, 0))
            # A whole column takes a list of any reasonable length.
            cells = Range(self.grid(area.tab), box._replace(bottom=min(box.bottom, box.top + _LONGEST_INPUT)))
        else:
            self.grids[f" {variable}"] = grid = Grid(Tab.of("", []), f"tab_{len(self.grids)}", "")
            cells = Range(grid, Box(1, 1, 1, 1))
        self.inputs[variable] = self._input_names[name] = cells

    def inputs_within(self, cells: Range) -> Iterable[str]:
        box = cells.box
        for variable, each in self.inputs.items():
            top, left, bottom, right = each.box
            if (
                each.grid is cells.grid
                and top <= box.bottom
                and box.top <= bottom
                and left <= box.right
                and box.left <= right
            ):
                yield variable

    def formula(self, cell: Cell, depth: int = 0) -> Tree:
        """The cell's formula with a Range for each name and reference."""
        grid, place = cell
        stored, self._parts = grid[place], self._parts if depth else 0
        tree = unwrapped(_read(stored.formula, grid.title), grid.title)
        return self._resolve(tree, _Site(grid, place, stored.shift, depth=depth), takes_one=not stored.fills)

    def resolve(self, tree: Tree) -> Tree:
        self._parts = 0
        return self._resolve(tree, _Site(None, (1, 1), (0, 0)), takes_one=False)

    def _resolve(self, tree: Tree, site: "_Site", *, takes_one: bool) -> Tree:
        """Outside an array formula, a range where one value is wanted means its cell in line with this."""
        self._parts += 1
        if self._parts > _MOST_PARTS or site.depth > _DEEPEST_NAMES:
            message = "The defined names in this formula go round in a circle, or are too many. Use cells."
            raise CellFault(message, "circular-formula")
        match tree:
            case Name(name) if name.casefold() not in site.own:
                return self._named(name, site, takes_one=takes_one)
            case Error("#REF!"):
                raise CellFault(
                    "This formula reads a cell that was deleted (#REF!). Correct it.", "excel-error"
                )
            case Area(tab):
                return self._range(self.grid(tab), _box(tree, site.shift), site, takes_one)
            case Column():
                return self._range(*self._of_table(tree, site), site, takes_one)
            case Call("SINGLE" | "@", (inner,)):
                return Call(
                    "INDEX", (self._resolve(inner, site, takes_one=True), Constant(1.0), Constant(1.0))
                )
            case Call("ANCHORARRAY" | "#", (inner,)):
                # The engine knows no spill of one cell, so the formula that spills is worked out again here.
                anchor = self._resolve(inner, site, takes_one=False)
                is_spill = isinstance(anchor, Range) and anchor.grid[anchor.box[:2]].fills
                return self.formula((anchor.grid, anchor.box[:2]), site.depth + 1) if is_spill else anchor  # type: ignore[union-attr]
            case Call("ROW" | "COLUMN" as name, ()):
                return Constant(float(site.place[name == "COLUMN"]))
            case Call():
                return self._call(tree, site, takes_one)
        return tree

    def _call(self, call: Call, site: "_Site", takes_one: bool) -> Tree:
        if is_function := call.name[0].isidentifier():
            check_call(call.name, len(call.arguments))
        parts = list(call.arguments)
        for at, part in enumerate(call.arguments):
            if call.name == "LET" and at % 2 == 0:
                if at and isinstance(given := parts[at - 2], Name):
                    site = replace(site, own=site.own | {given.name.casefold()})
                if at < len(parts) - 1:
                    continue
            takes = FUNCTIONS[call.name].takes(at) if is_function else "r" if call.name in ": " else "v"
            is_one = takes in "ntvkc" or (takes == "x" and not at)
            # IF(test, A1:A9, B1:B9) as the whole formula still gives one value.
            parts[at] = self._resolve(part, site, takes_one=takes_one and (is_one or call.name == "IF"))
        match call.name, parts:
            case "SUMIF" | "AVERAGEIF", [Range(box=box), _, Range(box=Box(top, left)) as summed]:
                height, width = box.bottom - box.top, box.right - box.left
                parts[2] = Range(summed.grid, Box(top, left, min(top + height, LAST_ROW), left + width))
        return Call(call.name, tuple(parts))

    def _range(self, grid: Grid, box: Box, site: "_Site", takes_one: bool) -> Range:
        row, column = site.place
        if takes_one and box.top <= row <= box.bottom and box.left == box.right:
            box = box._replace(top=row, bottom=row)
        elif takes_one and box.left <= column <= box.right and box.top == box.bottom:
            box = box._replace(left=column, right=column)
        has_input = any(self.inputs_within(Range(grid, box)))
        is_text = box[:2] == box[2:] and (has_input or isinstance(grid[box[:2]].value, str))
        return Range(grid, box, not has_input and not any(grid.worked_out.within(box)), is_text)

    def _named(self, written: str, site: "_Site", *, takes_one: bool) -> Tree:
        tab, _, name = written.rpartition("!")
        scope = fold(tab or (site.grid.title if site.grid else ""))
        if not (found := self.names.get((scope, name.casefold())) or self.names.get(("", name.casefold()))):
            return self._resolve(Column(name), site, takes_one=takes_one)
        if cells := self._input_names.get(found):
            return self._range(cells.grid, cells.box, site, takes_one)
        # A name's references are written as if from A1.
        inner = _Site(site.grid, site.place, (site.place[0] - 1, site.place[1] - 1), depth=site.depth + 1)
        tree = _read(found.formula, found.tab or (site.grid.title if site.grid else ""))
        return self._resolve(tree, inner, takes_one=takes_one and not isinstance(tree, Call))

    def _of_table(self, part: Column, site: "_Site") -> tuple[Grid, Box]:
        tables = self._workbook.tables if self._workbook else []
        table = next((each for each in tables if each.name.casefold() == part.table.casefold()), None)
        if not table:
            hint = did_you_mean(
                part.table, [each.name for each in self.names.values()] + [each.name for each in tables]
            )
            raise CellFault(f'The workbook has no name or table "{part.table}".{hint}', "unknown-name")
        top, left, bottom, right = table.box
        first, last = top + table.header_rows, bottom - table.totals_rows
        self.table_ends.add(end := (self.grid(table.tab).name, last))
        last += self.added.get(end, 0)
        rows = {
            "#all": (top, max(bottom, last)),
            "#headers": (top, top),
            "#totals": (bottom, bottom),
            "#this row": site.place[:1] * 2,
        }
        spans = [rows.get(each, (first, last)) for each in part.parts or ("#data",)]
        if part.first:
            numbers = {fold(name): number for number, name in enumerate(table.columns, left)}
            for name in {part.first, part.last}:
                if fold(name) not in numbers:
                    raise CellFault(f'The table "{table.name}" has no column "{name}".', "unknown-column")
            left, right = sorted((numbers[fold(part.first)], numbers[fold(part.last)]))
        return self.grid(table.tab), Box(min(spans)[0], left, max(spans)[1], right)


@dataclass(frozen=True)
class _Site:
    """Where a formula is. `own` are the names that LET has given, and `depth` counts names within names."""

    grid: Grid | None
    place: Place
    shift: tuple[int, int]
    own: frozenset[str] = frozenset()
    depth: int = 0


def _box(area: Area, shift: tuple[int, int]) -> Box:
    sides = zip(area[1:5], area.moves, shift * 2, (LAST_ROW, LAST_COLUMN) * 2, strict=True)
    top, left, bottom, right = (
        (at + by * moves - 1) % last + 1 if at else 0 for at, moves, by, last in sides
    )
    (top, bottom), (left, right) = sorted((top, bottom)), sorted((left, right))
    return Box(top or 1, left or 1, bottom or LAST_ROW, right or LAST_COLUMN)
