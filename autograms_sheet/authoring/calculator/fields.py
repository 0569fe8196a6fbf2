"""Finds the cells of a calculator that someone fills in, and those that they then read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.calculator.grid import places_in
from autograms_sheet.language.formula.calculator.plan import Plan, ranges_read
from autograms_sheet.language.formula.calculator.references import Cell, Range, References
from autograms_sheet.language.formula.calculator.results import variable_for
from autograms_sheet.language.formula.tree import Call, Name, Tree, walk
from autograms_sheet.language.python.code import is_variable_name
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.problems import fold
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.stored import Box

MOST_QUESTIONS = 40
_MOST_RESULTS = 10
# A longer range is a table of rates, and not a few answers that are added up.
_MOST_ADDED_UP = 12
_FURTHEST_LABEL = 3
_LIKE_A_CELL = re.compile(r"[a-z]{1,3}\d+|r\d*c?\d*|c\d*|true|false")


class Field(NamedTuple):
    """`is_new` says that the workbook has no name for the cell yet."""

    cell: Cell
    variable: str
    label: str
    is_new: bool


def _cell_range(cell: Cell) -> Range:
    return Range(cell[0], Box(*cell[1], *cell[1]))


def _label(cell: Cell, taken: set[Cell]) -> str:
    """The text to its left, or else just above it."""
    grid, (row, column) = cell
    beside = [(row, column - step) for step in range(1, _FURTHEST_LABEL + 1)]
    for places in (beside, [(row - 1, column)]):
        place = next(
            (place for place in places if grid[place].value is not None or grid[place].formula), None
        )
        if (
            place
            and isinstance(text := grid[place].value, str)
            and (grid, place) not in taken
            and not grid[place].formula
        ):
            return " ".join(text.split()).rstrip(":* ")
    return ""


class Finder:
    def __init__(self, tabs: Sequence[Tab]) -> None:
        self.references = references = References(tabs, "")
        self._plan = Plan(references)
        self._named: dict[Cell, str] = {}
        for name in references.names.values():
            with suppress(CellFault):
                cells = references.resolve(Name(f"{name.tab}!{name.name}"))
                if isinstance(cells, Range) and not cells.is_many and is_variable_name(variable_for(name)):
                    self._named.setdefault((cells.grid, cells.box[:2]), variable_for(name))
        self._taken = {
            fold(name) for name in (*HELPERS, *(t.name for t in tabs), *(n for _, n in references.names))
        }
        self._grids = [references.grid(tab.title) for tab in tabs if not tab.hidden]

    def _read_by(self, formulas: Iterable[Cell]) -> set[Range]:
        trees = (self._plan.trees[cell] for cell in formulas if cell in self._plan.trees)
        return {cells for tree in trees for cells in ranges_read(tree)}

    def _results(self) -> list[Cell]:
        """The named formulas, or else the labelled ones that come last, and last but one."""
        if named := [cell for cell in self._named if cell[0][cell[1]].formula]:
            return named
        everything = [(grid, place) for grid in self._grids for place in grid.makers if grid[place].formula]
        for grid in self._grids:
            self._plan.follow(Range(grid, Box(1, 1, *map(max, zip((1, 1), *grid.makers, strict=True)))))
        read = self._read_by(everything)
        singles = {(each.grid, each.box[:2]) for each in read if not each.is_many}
        wide = [each for each in read if each.is_many]
        labelled = [cell for cell in everything if _label(cell, singles)]
        last = {
            cell for cell in labelled if cell not in singles and not any(_holds(each, cell) for each in wide)
        }
        steps = {(each.grid, each.box[:2]) for each in self._read_by(last) if not each.is_many}
        return [cell for cell in labelled if cell in steps or cell in last] or labelled

    def fields(self) -> tuple[list[Field], list[Field]]:
        """The inputs and the results, each in the order of the workbook."""
        sources = {
            cell: self._read_by(self._plan.follow(_cell_range(cell))[0]) for cell in self._results()[-100:]
        }
        read = set().union(*sources.values())
        singles = {(each.grid, each.box[:2]) for each in read if not each.is_many}
        typed = [cell for cell in self._named if cell[1] not in cell[0].makers]
        inputs = [cell for cell in typed if any(_holds(each, cell) for each in read)]
        if not inputs:
            cells = singles.union(*map(_added_up, self._plan.trees.values()))
            typed = [cell for cell in cells if cell[0] in self._grids and cell[1] not in cell[0].makers]
            inputs = [
                cell for cell in typed if _label(cell, singles) and any(_holds(each, cell) for each in read)
            ]
            # People are given one tab to fill in. What is typed on later ones is the author's own.
            first = next((grid for grid in self._grids if any(cell[0] is grid for cell in inputs)), None)
            inputs = [cell for cell in inputs if cell[0] is first]
        results = [
            cell
            for cell, ranges in sources.items()
            if cell in self._plan.faults or any(_holds(each, given) for each in ranges for given in inputs)
        ]
        order = {grid: at for at, grid in enumerate(self._grids)}
        inputs, results = (
            sorted(cells, key=lambda cell: (order.get(cell[0], len(order)), cell[1]))
            for cells in (inputs, results)
        )
        taken = {*inputs, *singles}
        return [self._field(cell, taken) for cell in inputs], [
            self._field(cell, taken) for cell in results[-_MOST_RESULTS:]
        ]

    def _field(self, cell: Cell, taken: set[Cell]) -> Field:
        label = _label(cell, taken)
        if variable := self._named.get(cell):
            return Field(cell, variable, label or variable.replace("_", " ").capitalize(), False)
        stem = "_".join(re.findall(r"[^\W_]+", re.sub(r"\(.*?\)", "", label).lower())[:4])
        if not is_variable_name(stem) or _LIKE_A_CELL.fullmatch(stem):
            stem = f"the_{stem}"
        variable = next(
            name for n in count(1) if fold(name := f"{stem}_{n}".removesuffix("_1")) not in self._taken
        )
        self._taken.add(fold(variable))
        return Field(cell, variable, label, True)


def _holds(cells: Range, cell: Cell) -> bool:
    top, left, bottom, right = cells.box
    return cells.grid is cell[0] and top <= cell[1][0] <= bottom and left <= cell[1][1] <= right


def _added_up(tree: Tree) -> Iterator[Cell]:
    """The cells of each short column that a formula adds up."""
    for call in walk(tree):
        for cells in call.arguments if isinstance(call, Call) and call.name == "SUM" else ():
            if (
                isinstance(cells, Range)
                and not cells.is_grid
                and sum(cells.box[2:]) - sum(cells.box[:2]) < _MOST_ADDED_UP
            ):
                yield from ((cells.grid, place) for place in places_in(cells.box))
