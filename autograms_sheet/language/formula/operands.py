"""What the names and references of a row's formula stand for: variables, and parts of tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import count, islice
from typing import Any, NamedTuple

from autograms_sheet.language import clock
from autograms_sheet.language.faults import CellFault, no_value_yet
from autograms_sheet.language.formula.serials import to_cell
from autograms_sheet.language.formula.tree import Area, Call, Column, Constant, Name, Tree
from autograms_sheet.language.tables import Table
from autograms_sheet.problems import column_letters, did_you_mean, fold

_SAMPLED = 1000


class Scope(NamedTuple):
    """`rows` has a table's rows as they now are, if tools wrote to it: a new list after each change.

    `now` is the time on the agent's clock. `cells` gives the rows of an area such as `Rates!B2:C9`.
    """

    variables: Mapping[str, Any]
    tables: Mapping[str, Table] = {}
    rows: Mapping[str, Any] = {}
    now: datetime | None = None
    cells: Callable[[Area], list[list[Any]]] | None = None
    locale: str = ""


@dataclass(eq=False)
class Operand:
    """The `columns` of `rows`, under the rows of `heading`. Each row is a dict or a list.

    `is_part` says that these are only some of a table's rows. `sheet` and `top` say where it is put.
    """

    rows: Sequence[Any]
    columns: tuple[Any, ...] = (0,)
    is_many: bool = False
    table: Table | None = None
    heading: Sequence[Any] = ()
    is_part: bool = False
    sheet: str = ""
    top: int = 1

    @property
    def height(self) -> int:
        return len(self.heading) + len(self.rows)

    @property
    def may_be_text(self) -> bool:
        return not self.is_many and isinstance(self.rows[0][0], str)

    @property
    def is_ascii(self) -> bool:
        return not self.is_many and str(self.rows[0][0]).isascii()

    @property
    def is_grid(self) -> bool:
        return len(self.columns) > 1 and self.height > 1

    @property
    def is_tidy(self) -> bool:
        return self.table is not None or not (self.is_many or self.likes[0] is not None)

    @cached_property
    def likes(self) -> tuple[Any, ...]:
        """The first number, date or time of each column, which tells what its numbers stand for."""
        samples = ((row[column] for row in islice(self.rows, _SAMPLED)) for column in self.columns)
        kinds = int | float | date | time | timedelta
        return tuple(next((each for each in sample if isinstance(each, kinds)), None) for sample in samples)

    def cells(self) -> list[list[Any]]:
        """In a table, no text is a blank cell."""
        blank = "" if self.is_many else None
        rows = ((row[column] for column in self.columns) for row in (*self.heading, *self.rows))
        return [[None if value == blank else to_cell(value) for value in row] for row in rows]

    def place(self) -> str:
        corner = f"{column_letters(len(self.columns))}{self.top + max(self.height, 1) - 1}"
        return f"'{self.sheet}'!A{self.top}" + (f":{corner}" if self.is_many else "")


def _spelling(name: str, known: Mapping[Any, Any]) -> Any:
    if name in known:
        return name
    return next((each for each in known if isinstance(each, str) and fold(each) == fold(name)), None)


def _column_of(owner: str, name: str, row: Mapping[Any, Any]) -> Any:
    if (column := _spelling(name, row)) is None:
        names = list(map(str, row))
        hint = did_you_mean(name, names) or f" It has: {', '.join(names)}."
        raise CellFault(f'"{owner}" has no column "{name}".{hint}', "unknown-column")
    return column


def operand_of(value: Any) -> Operand:
    if isinstance(value, dict):
        return Operand([value], tuple(value), True) if value else Operand([], is_many=True)
    if not isinstance(value, list | tuple | set | frozenset):
        return Operand([[value]])
    items = list(value) if isinstance(value, list | tuple) else sorted(value, key=repr)
    if items and all(isinstance(item, dict) and item for item in items):
        blank = dict.fromkeys(column for item in items for column in item)
        return Operand([blank | item for item in items], tuple(blank), True)
    rows = [list(item) if isinstance(item, list | tuple) else [item] for item in items]
    width = max([1, *map(len, rows)])
    return Operand([row + [None] * (width - len(row)) for row in rows], tuple(range(width)), True)


def bind(tree: Tree, scope: Scope, own: frozenset[str] = frozenset()) -> Tree:
    """The tree with an Operand for each name and reference. `own` are the names that LET has given."""
    match tree:
        case Name(name, fields) if name.casefold() not in own:
            return _named(name, fields, scope)
        case Column(table, first, last, parts):
            if set(parts) - {"#data"}:
                raise CellFault(f"A row cannot use {parts[0]}. Write: {table}[{first or 'column'}]")
            return _part(table, _named(table, (), scope), first, last)
        case Area(tab, top, left, _, right) if not top and (name := _spelling(tab, scope.tables)):
            return _whole_columns(_named(name, (), scope._replace(variables={})), range(left, right + 1))
        case Area(tab):
            if scope.cells is None:
                raise CellFault(f'The cells of "{tab}" cannot be read here. Write: {tab}[column]')
            rows = scope.cells(tree)
            return operand_of(rows[0][0] if tree[1:3] == tree[3:5] and tree.top and tree.left else rows)
        case Call("TODAY" | "NOW" as name):
            now = scope.now or clock.now()
            return operand_of(now.date() if name == "TODAY" else now.replace(microsecond=0))
        case Call(name, arguments):
            bound: list[Tree] = []
            for position, argument in enumerate(arguments):
                if name == "LET" and position % 2 == 0:
                    if position and isinstance(given := arguments[position - 2], Name):
                        own |= {given.name.casefold()}
                    if position < len(arguments) - 1:
                        bound.append(argument)
                        continue
                bound.append(bind(argument, scope, own))
            if name == "ROWS" and isinstance(bound[0], Operand):
                return Constant(float(bound[0].height))
            return Call(name, tuple(bound))
    return tree


def _named(name: str, fields: Sequence[str], scope: Scope) -> Operand:
    if name in scope.variables or name not in scope.tables:
        variable = _spelling(name, scope.variables)
    else:
        variable = None
    if variable is not None:
        value = scope.variables[variable]
        while fields and isinstance(value, dict):
            value, fields = value[_column_of(name, fields[0], value)], fields[1:]
            value = None if value == "" else value
        operand = operand_of(value)
    elif spelling := _spelling(name, scope.tables):
        table = scope.tables[spelling]
        operand = Operand(scope.rows.get(spelling, table.rows), table.columns, True, table)
    else:
        raise no_value_yet(name)
    for each in fields:
        operand = _part(name, operand, each, each)
    return operand


def _part(name: str, whole: Operand, first: str, last: str) -> Operand:
    if not first or not (whole.rows or whole.table):
        return whole
    if whole.columns[:1] == (0,):
        raise CellFault(f'"{name}" holds no row of a table here, so it has no "{first}". Check it first.')
    positions = {column: position for position, column in enumerate(whole.columns)}
    left, right = sorted(positions[_column_of(name, each, positions)] for each in (first, last))
    return Operand(whole.rows, whole.columns[left : right + 1], True, whole.table)


def _whole_columns(whole: Operand, numbers: range) -> Operand:
    assert whole.table
    by_number = dict(zip(whole.table.column_numbers or count(1), whole.columns, strict=False))
    last = min(numbers[-1], max([numbers[0], *by_number]))
    for number in (wanted := range(numbers[0], last + 1)):
        if number not in by_number:
            message = f'Column {column_letters(number)} of "{whole.table.name}" has no name in its first row.'
            raise CellFault(f"{message} Type one there.", "unknown-column")
    columns = tuple(by_number[number] for number in wanted)
    above = [dict.fromkeys(whole.columns)] * ((whole.table.row_numbers or [1])[0] - 1)
    return Operand(whole.rows, columns, True, whole.table, [*above, {each: each for each in whole.columns}])
