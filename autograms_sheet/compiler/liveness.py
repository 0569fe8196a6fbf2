"""Which variables may still be read after each row of a function."""

import ast
from collections.abc import Sequence

from autograms_sheet.compiler.rows import Row
from autograms_sheet.compiler.syntax import names_in


def _before(code: Sequence[ast.stmt], after: set[str]) -> set[str]:
    live = after
    for statement in reversed(code):
        match statement:
            case ast.Assign([ast.Name(id=name)], value):
                live = (live - {name}) | names_in([value])
            case ast.If(head, body, orelse) | ast.While(head, body, orelse) | ast.For(_, head, body, orelse):
                heads = names_in([head, getattr(statement, "target", head)])
                live = live | heads | _before(body, set()) | _before(orelse, set())
            case ast.Try(body, handlers, orelse, finalbody):
                live = live.union(*(_before(block, set()) for block in (body, orelse, finalbody)))
                live |= names_in(handlers)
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
            live = _before(row.code, later | names_in(row.uses)) | before[row.on_error]
            has_grown, before[row] = has_grown or live != before[row], live
    return after
