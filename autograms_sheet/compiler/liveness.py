"""Which variables may still be read after each row of a function."""

import ast

from autograms_sheet.compiler.rows import Row
from autograms_sheet.compiler.syntax import names_in


def _before(row: Row, after: set[str]) -> set[str]:
    live = after | names_in(row.uses)
    for statement in reversed(row.code):
        match statement:
            case ast.Assign([ast.Name(id=name)], value):
                live = (live - {name}) | names_in([value])
            case _:
                live = live | names_in([statement])
    return live


def needed_after(rows: list[Row]) -> dict[Row, set[str]]:
    """It may name too many, but never too few."""
    before: dict[Row | None, set[str]] = {row: set() for row in (*rows, None)}
    after: dict[Row, set[str]] = {}
    has_grown = True
    while has_grown:
        has_grown = False
        for row in reversed(rows):
            later = names_in(tree for each in row.exits for tree in (each.rule, each.result) if tree)
            later = later.union(*(before[each.to] for each in row.exits)) - {row.cells.get("save as", "")}
            after[row] = later | before[row.on_error]
            live = _before(row, later) | before[row.on_error]
            has_grown, before[row] = has_grown or live != before[row], live
    return after
