"""The formulas that some results depend on, checked and put in the engine's terms."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.calculator.grid import Grid, Places
from autograms_sheet.language.formula.calculator.references import Cell, Range, References
from autograms_sheet.language.formula.errors import error_cell
from autograms_sheet.language.formula.translate import Translator
from autograms_sheet.language.formula.tree import Call, Constant, Tree, walk
from autograms_sheet.problems import Address
from autograms_sheet.sheets.limits import LAST_COLUMN, LAST_ROW
from autograms_sheet.sheets.stored import Box

MOST_FORMULAS = 100_000
_WHOLE_TAB = Box(1, 1, LAST_ROW, LAST_COLUMN)
# Where the answer of each lookup comes from.
_LOOKED_IN = {"INDEX": 0, "VLOOKUP": 1, "HLOOKUP": 1, "XLOOKUP": 2, "LOOKUP": -1}
_MOST_INLINED = 20


def address_of(cell: Cell) -> Address:
    return Address(cell[0].name, *cell[1])


def ranges_read(tree: Tree) -> Iterator[Range]:
    match tree:
        case Range():
            yield tree
        case Call("ROW" | "COLUMN" | "ROWS" | "COLUMNS", (Range(),)):
            pass
        case Call("OFFSET", (Range(), *rest)):
            yield from ranges_read(Call("", tuple(rest)))
        case Call(_, arguments):
            for argument in arguments:
                yield from ranges_read(argument)


def _tabs_reached(tree: Tree) -> Iterator[Range]:
    """OFFSET and A1:INDEX(...) may reach any cell of a tab."""
    for call in walk(tree):
        if isinstance(call, Call) and call.name in ("OFFSET", ":"):
            first = next((part for part in walk(call) if isinstance(part, Range)), None)
            yield from [Range(first.grid, _WHOLE_TAB)] if first else []


class Plan:
    """`faults` has what is wrong, by cell. A formula is read once, when a result first depends on it."""

    def __init__(self, references: References) -> None:
        self.references = references
        self.trees: dict[Cell, Tree] = {}
        self.faults: dict[Cell, CellFault] = {}
        self._reads: dict[Cell, tuple[list[Range], list[Range]]] = {}
        self._texts: dict[Cell, str] = {}
        self._inlined = 0

    def follow(self, tree: Tree) -> tuple[list[Cell], set[str]]:
        """The formulas and the inputs that `tree` depends on. Notes each circle as a fault."""
        waiting: dict[Grid, Places] = {}
        done: dict[Cell, None] = {}
        ranges, roots = set[Range](), [*ranges_read(tree), *_tabs_reached(tree)]

        def formulas_in(reads: list[Range]) -> Iterator[Cell]:
            ranges.update(reads)
            for each in reads:
                if not each.is_tidy:
                    left = waiting.get(each.grid) or waiting.setdefault(each.grid, Places(each.grid.makers))
                    for place in left.within(each.box):
                        if not self._is_input((each.grid, place)):
                            yield each.grid, each.grid.makers[place]
                        left.remove(place)

        for root in roots:
            path: dict[Cell | None, Iterator[Cell]] = {None: formulas_in([root])}
            while path:
                if (cell := next(path[last := next(reversed(path))], None)) is None:
                    path.popitem()
                    done |= {last: None} if last else {}
                elif cell in path:
                    self._note_circle([each for each in path if each], cell)
                elif cell not in done:
                    certain, possible = self._read(cell)
                    path[cell] = formulas_in(certain)
                    roots += [each for each in possible if each not in roots]
        return list(done), {name for each in ranges for name in self.references.inputs_within(each)}

    def _is_input(self, cell: Cell) -> bool:
        return any(self.references.inputs_within(Range(cell[0], Box(*cell[1], *cell[1]))))

    def _read(self, cell: Cell) -> tuple[list[Range], list[Range]]:
        if cell not in self._reads:
            if len(self._reads) >= MOST_FORMULAS:
                message = f"A calculator can have at most {MOST_FORMULAS:,} formulas. Paste some as values."
                raise CellFault(message, "formula-too-big")
            try:
                tree = self.trees[cell] = self.references.formula(cell)
                self._reads[cell] = list(ranges_read(tree)), list(_tabs_reached(tree))
            except CellFault as fault:
                self.faults[cell], self._reads[cell] = fault, ([], [])
        return self._reads[cell]

    def _note_circle(self, path: list[Cell], first: Cell) -> None:
        circle = [str(address_of(cell)) for cell in islice(path, path.index(first), None)]
        steps = " → ".join([*circle[:6], *["…"] * (len(circle) > 6), circle[0]])
        message = f"This formula depends on its own result: {steps}. Break the circle."
        self.faults.setdefault(first, CellFault(message, "circular-formula"))

    def text(self, tree: Tree) -> str:
        self._inlined = 0
        return Translator(self.references.locale, self._authored).whole(tree).text

    def text_of(self, cell: Cell) -> str:
        if cell not in self._texts:
            stored, self._inlined = cell[0][cell[1]], 0
            piece = Translator(self.references.locale, self._authored).whole(self.trees[cell])
            top, left, bottom, right = stored.fills or (1, 1, 1, 1)
            height, width, text = bottom - top + 1, right - left + 1, piece.text
            if not stored.spills and (piece.is_many or height * width > 1):
                text = f"_FIT({text},{height},{width})"
            if stored.spills or height * width > 1:
                text = f'_SPILL("{cell[0].sheet}",{cell[1][0]},{cell[1][1]},TRANSPOSE(TRANSPOSE({text})))'
            self._texts[cell] = text
        return self._texts[cell]

    def _authored(self, tree: Tree) -> Tree | None:
        """A criterion may be put together in a cell of its own, such as `=">" & B2`."""
        if isinstance(tree, Call) and tree.name in _LOOKED_IN:
            source = tree.arguments[_LOOKED_IN[tree.name]]
            return tree if isinstance(source, Range) and source.is_tidy else None
        if not isinstance(tree, Range) or tree.is_tidy:
            return tree if isinstance(tree, Range) else None
        inner = self.trees.get((tree.grid, tree.box[:2])) if not tree.is_many else None
        if inner is None or not any(
            isinstance(part, Constant | Range) and _may_be_pattern(part) for part in walk(inner)
        ):
            return None
        self._inlined += 1
        return inner if self._inlined < _MOST_INLINED else None

    def constants(
        self, cells: Iterable[Cell], trees: Iterable[Tree]
    ) -> dict[str, dict[tuple[int, int], Any]]:
        """The typed values of every tab that is read, and of each that has an input."""
        everything = (*(self.trees[cell] for cell in cells), *trees)
        grids = {part.grid for tree in everything for part in walk(tree) if isinstance(part, Range)}
        return {
            grid.sheet: {
                place: error_cell(str(cell.value)) if cell.is_error else cell.value
                for place, cell in grid.cells.items()
                if cell.value is not None and not cell.formula and place not in grid.makers
            }
            for grid in grids | {each.grid for each in self.references.inputs.values()}
        }


def _may_be_pattern(part: Constant | Range) -> bool:
    if isinstance(part, Range):
        return part.is_tidy and (part.is_many or isinstance(part.grid[part.box[:2]].value, str))
    return isinstance(part.value, str)
