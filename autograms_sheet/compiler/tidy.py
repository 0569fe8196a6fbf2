"""Makes a function's rows fewer and easier to read, without changing what they do."""

import ast
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.util.reach import reachable

_TESTS_OF_A_CONSTANT = (
    ast.Name, ast.Load, ast.Constant, ast.Compare, ast.cmpop, ast.UnaryOp, ast.Not, ast.BoolOp, ast.boolop,
)  # fmt: skip


def _reachable(rows: list[Row]) -> list[Row]:
    found = reachable(rows[:1], Row.successors)
    return [row for row in rows if row in found]


def _past_marks(row: Row) -> Row:
    seen = set()
    while row.only_branches and row.only_exit and row.only_exit.to and row not in seen:
        seen.add(row)
        row = row.only_exit.to
    return row


def _cannot_fail(exit_: Exit) -> bool:
    return exit_.rule is None and isinstance(exit_.result, ast.Name | ast.Constant | None)


def _skip_marks(rows: list[Row]) -> None:
    for row in rows:
        is_safe = row.action == "decide" and not row.cells and all(map(_cannot_fail, row.exits))
        row.on_error = _past_marks(row.on_error) if row.on_error and not is_safe else None
    for row in rows:
        for each in row.exits:
            each.to = each.to and _past_marks(each.to)
            last = each.to.only_exit if each.to and each.to.only_branches else None
            if each.to and last and not last.to and (_cannot_fail(last) or each.to.on_error is row.on_error):
                each.to, each.result, each.line = None, last.result, last.line


def _constant_set_last(row: Row) -> tuple[str, object] | None:
    match row.code[-1:]:
        case [ast.Assign([ast.Name(id=name)], ast.Constant(value))]:
            return name, value
    return None


def _skip_foregone_rules(row: Row) -> None:
    """After `ready = True`, a row that only tests `ready` has nothing left to decide."""
    constant, only = _constant_set_last(row), row.only_exit
    if not (constant and only and only.to and only.to.only_branches and len(only.to.exits) > 1):
        return
    with suppress(NameError, TypeError):
        for each in only.to.exits:
            rule = each.rule or ast.Constant(True)
            if not all(isinstance(node, _TESTS_OF_A_CONSTANT) for node in ast.walk(rule)):
                return
            if eval(ast.unparse(rule), {"__builtins__": {}}, dict([constant])):
                if _cannot_fail(taken := replace(each, rule=None)):
                    row.exits = [taken]
                return


def _drop_unread_choices(rows: list[Row]) -> None:
    read = {name for row in rows for name in row.reads()}
    for row in rows:
        constant = _constant_set_last(row)
        if constant and row.hint and len(row.code) == 1 and constant[0][0] == "_" and constant[0] not in read:
            row.action, row.code, row.hint = "decide", [], ""


def _absorb_next(row: Row, arrivals: Counter[Row]) -> bool:
    """Takes in the row that follows, if nothing else leads there."""
    last = row.exits[-1] if row.exits else Exit()
    below = last.to
    if not below or below is row or last.words or arrivals[below] != 1 or below.on_error is not row.on_error:
        return False
    rules = [ast.dump(each.rule) for each in (*row.exits, *below.exits) if each.rule]
    if len(set(rules)) < len(rules):  # The validator would warn of it.
        return False
    if below.only_branches and not (row.action.startswith("chat") and row.on_error):
        row.exits[-1:] = below.exits
    elif (
        row.action == below.action == "python"
        and row.only_exit
        and not (row.stands_alone or below.stands_alone)
    ):
        row.code, row.exits = row.code + below.code, below.exits
        row.lines = min(row.lines[0], below.lines[0]), max(row.lines[1], below.lines[1])
    else:
        return False
    below.exits = []
    return True


def tidy(rows: list[Row], *, first_may_have_label: bool) -> list[Row]:
    """The first row is where the function begins, before and after."""
    for _ in range(3):
        _skip_marks(rows)
        for row in rows:
            _skip_foregone_rules(row)
        rows = _reachable(rows)
        _drop_unread_choices(rows)
    _skip_marks(rows)
    first = _past_marks(rows[0])
    if first_may_have_label or not first.label:
        rows = [first, *(row for row in rows if row is not first)]
    rows = _reachable(rows)
    arrivals = Counter([rows[0], *(other for row in rows for other in row.successors())])
    for row in rows:
        while _absorb_next(row, arrivals):
            pass
    return _reachable(rows)
