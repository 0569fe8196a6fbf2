"""Spares the engine the rows of a table that a lookup cannot match, by an index of the column.

The index is loose: it may give rows that do not match, and the engine still decides among them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, count
from operator import is_not
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from autograms_sheet.language.formula.functions import FUNCTIONS
from autograms_sheet.language.formula.operands import Operand, operand_of
from autograms_sheet.language.formula.parse import free_names
from autograms_sheet.language.formula.serials import to_cell
from autograms_sheet.language.formula.translate import LISTS
from autograms_sheet.language.formula.tree import Call, Constant, Tree, walk
from autograms_sheet.language.tables import Table

WorkOut = Callable[[Tree], Any]

_EXACT = (Constant(0.0), Constant(None), Call("FALSE", ()))
# Text that a criterion may read as a date, a time or a percentage, which the index does not.
_NUMBER_LIKE = re.compile(
    r"[\d\s.,:/%$()+-]*(?:[ap]m)?|.*\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*\d.*"
)


def _key(cell: Any) -> Any:
    text = str(cell).strip().casefold()
    try:
        return f"{float(text.removesuffix('%')) / (100 if text.endswith('%') else 1) + 0.0:.12g}"
    except ValueError:
        return text


class _Index:
    def __init__(self, column: str) -> None:
        self._column = column
        self._rows: Sequence[Any] = ()
        self._positions: dict[Any, list[int]] = defaultdict(list)

    def find(self, rows: Sequence[Any], cell: Any) -> list[int]:
        if rows is not self._rows:
            changed = compress(count(), map(is_not, self._rows, rows))
            for position in (*changed, *range(len(self._rows), len(rows))):
                positions = self._positions[_key(to_cell(rows[position][self._column]))]
                positions += [] if positions[-1:] == [position] else [position]
            self._rows = rows
        return sorted({position for position in self._positions.get(_key(cell), ()) if position < len(rows)})


_indexes: WeakKeyDictionary[Table, dict[str, _Index]] = WeakKeyDictionary()
_lock = Lock()


def _find(column: Operand, cell: Any) -> list[int]:
    assert column.table
    with _lock:
        indexes = _indexes.setdefault(column.table, {})
        return indexes.setdefault(column.columns[0], _Index(column.columns[0])).find(column.rows, cell)


def cells_like(column: Operand, cell: Any) -> list[Any]:
    """Those of a table's column that read the same, whether they are text or numbers."""
    return [column.rows[position][column.columns[0]] for position in _find(column, cell)]


def narrow(tree: Tree, work_out: WorkOut) -> Tree:
    if not isinstance(tree, Call):
        return tree
    call = Call(tree.name, tuple(narrow(argument, work_out) for argument in tree.arguments))
    if call.name == "INDEX":
        return _one_row(call, work_out)
    for column, wanted, ranges in _equalities(call):
        if not (isinstance(column, Operand) and column.table and column.rows and _is_one_value(wanted)):
            continue
        parts = [part for at in ranges for part in _row_by_row(call.arguments[at])]
        if not all(_is_beside(part, column) for part in parts):
            continue
        cell = wanted.value if isinstance(wanted, Constant) else _value_of(wanted, work_out)
        if not _is_indexed(cell, is_typed=isinstance(wanted, Constant), is_criterion="IF" in call.name):
            continue
        found = _find(column, cell)
        if len(found) * 2 > len(column.rows):
            continue
        # A range cannot be empty, and a row that does not match does no harm.
        found = found or [0]
        kept = (_only(each, found) if at in ranges else each for at, each in enumerate(call.arguments))
        narrowed = Call(call.name, tuple(kept))
        if call.name in ("MATCH", "XMATCH"):
            above = len(column.heading)
            positions = [*range(1, above + 1), *(above + position + 1 for position in found)]
            return Call("INDEX", (operand_of(positions), narrowed))
        return narrowed
    return call


def _one_row(call: Call, work_out: WorkOut) -> Call:
    rows, number, *rest = call.arguments
    if not (isinstance(rows, Operand) and rows.table and rows.rows[1:]) or _may_vary(number):
        return call
    found: Any = number.value if isinstance(number, Constant) else work_out(number)
    if isinstance(found, dict):
        return Call("INDEX", (_only(rows, [0]), number, *rest))
    if type(found) not in (int, float) or not len(rows.heading) + 1 <= found < rows.height + 1:
        return call
    row = replace(rows, rows=[rows.rows[int(found) - len(rows.heading) - 1]], heading=(), is_part=True)
    return Call("INDEX", (row, Constant(1.0), *(rest or [Constant(0.0)])))


def _may_vary(tree: Tree) -> bool:
    """Whether it cannot be worked out ahead, on its own."""
    is_chance = any(isinstance(part, Call) and part.name.startswith("RAND") for part in walk(tree))
    return is_chance or any(free_names(tree))


def _equalities(call: Call) -> Iterator[tuple[Tree, Tree, Sequence[int]]]:
    """Each column that must equal something, that thing, and the arguments that go row by row with it."""
    match call:
        case Call("XLOOKUP", (wanted, column, _, *rest)) if len(rest) < 2 or (
            rest[1] in _EXACT and not rest[2:]
        ):
            yield column, wanted, (1, 2)
        case Call("VLOOKUP", (wanted, column, _, mode)) if mode in _EXACT:
            yield column, wanted, (1,)
        case Call("MATCH", (wanted, column, mode)) if mode in _EXACT:
            yield column, wanted, (1,)
        case Call("XMATCH", (wanted, column)):
            yield column, wanted, (1,)
        case Call("FILTER", (_, test, *_)):
            for factor in _factors(test):
                if isinstance(factor, Call) and factor.name == "=":
                    yield factor.arguments[0], factor.arguments[1], (0, 1)
                    yield factor.arguments[1], factor.arguments[0], (0, 1)
        case Call(name, arguments) if name in FUNCTIONS:
            takes = list(map(FUNCTIONS[name].takes, range(len(arguments))))
            ranges = [at for at, letter in enumerate(takes) if letter == "r"]
            yield from ((arguments[at - 1], arguments[at], ranges) for at, c in enumerate(takes) if c == "c")


def _factors(test: Tree) -> Iterator[Tree]:
    if isinstance(test, Call) and test.name == "*":
        for factor in test.arguments:
            yield from _factors(factor)
    else:
        yield test


def _row_by_row(tree: Tree) -> Iterator[Tree]:
    """The parts that are not one value, below the operators and the functions that take one value."""
    if isinstance(tree, Call) and not set("".join(FUNCTIONS.get(tree.name, ()))) & set("rjx"):
        for argument in tree.arguments:
            yield from _row_by_row(argument)
    elif not _is_one_value(tree):
        yield tree


def _is_one_value(tree: Tree) -> bool:
    if isinstance(tree, Operand):
        return not tree.is_many
    if isinstance(tree, Call):
        return tree.name not in LISTS and not _may_vary(tree) and all(map(_is_one_value, tree.arguments))
    return isinstance(tree, Constant)


def _is_beside(part: Tree, column: Operand) -> bool:
    return isinstance(part, Operand) and part.rows is column.rows and part.height == column.height


def _value_of(tree: Tree, work_out: WorkOut) -> Any:
    if any(isinstance(part, Constant) and re.search("[*?~<>=]", str(part.value)) for part in walk(tree)):
        return None
    return tree.cells()[0][0] if isinstance(tree, Operand) else work_out(tree)


def _is_indexed(cell: Any, *, is_typed: bool, is_criterion: bool) -> bool:
    """Not a blank, nor what equals one, nor a pattern."""
    if not isinstance(cell, str):
        return isinstance(cell, float) and cell != 0
    if not cell.strip() or (is_typed and re.search("[*?~<>=]", cell)):
        return False
    return not (is_criterion and not cell.isdecimal() and _NUMBER_LIKE.fullmatch(cell.casefold()))


def _only(tree: Tree, positions: list[int]) -> Tree:
    if isinstance(tree, Call):
        return Call(tree.name, tuple(_only(argument, positions) for argument in tree.arguments))
    if isinstance(tree, Operand) and tree.is_many:
        return replace(tree, rows=[tree.rows[position] for position in positions], is_part=True)
    return tree
