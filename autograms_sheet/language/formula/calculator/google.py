"""Formulas as Google Sheets exports them.

One with a function that old Excels lack becomes `IFERROR(__xludf.DUMMYFUNCTION("the formula"), its result)`.
Read as it stands, that would give the author's own result to everyone.
"""

from functools import reduce
from itertools import count

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.syntax import read_stored
from autograms_sheet.language.formula.tree import Call, Constant, Tree, walk
from autograms_sheet.sheets.stored import Box, StoredCell

_WRAPPER = "__xludf.DUMMYFUNCTION("


def is_spilled_into(cell: StoredCell) -> bool:
    return f'{_WRAPPER}"""COMPUTED_VALUE"""' in cell.formula


def with_spills(cells: dict[tuple[int, int], StoredCell]) -> dict[tuple[int, int], StoredCell]:
    """Makes each wrapped formula an array formula over the cells that it spilled into."""
    spilled = {place for place, cell in cells.items() if is_spilled_into(cell)}
    for (row, column), cell in cells.items():
        if _WRAPPER in cell.formula and (row, column) not in spilled:
            bottom = next(each for each in count(row) if (each + 1, column) not in spilled)
            right = next(each for each in count(column) if (row, each + 1) not in spilled)
            cells[row, column] = cell._replace(fills=Box(row, column, bottom, right), spills=True)
    return cells


def unwrapped(tree: Tree, tab: str) -> Tree:
    match tree:
        case Call("IFERROR", (Call("__XLUDF.DUMMYFUNCTION", (text,)), *_)):
            # A long formula is cut into texts, joined by &.
            pieces = [str(part.value) for part in walk(text) if isinstance(part, Constant)]
            return _in_excels_terms(read_stored("".join(pieces), tab))
    return tree


def _in_excels_terms(tree: Tree) -> Tree:
    if not isinstance(tree, Call):
        return tree
    match call := Call(tree.name, tuple(map(_in_excels_terms, tree.arguments))):
        case Call("ARRAYFORMULA", (inner,)):
            return inner
        case Call("FILTER", (rows, first, *tests)):
            return Call(
                "FILTER",
                (rows, reduce(lambda all_, test: Call("*", (all_, test)), tests, first), Call("NA", ())),
            )
        case Call("SORT", (rows, Constant() as column, is_ascending)):
            return Call("SORT", (rows, column, Call("IF", (is_ascending, Constant(1.0), Constant(-1.0)))))
        case Call("SORT", (_, _, *_)):
            raise CellFault("SORT can go by only one column here. Give its number.", "unsupported-function")
    return call
