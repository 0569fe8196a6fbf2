"""Names the rows and lays them out as a flow tab, remembering the line behind each cell."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

from autograms_sheet.compiler.cell_text import numbered, slug, spell_code
from autograms_sheet.compiler.program import Function, place
from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.compiler.syntax import bound_names, call, found_in, names_in
from autograms_sheet.graph.columns import flow_grid
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.problems import Address, fold

FLOW = "Flow"
_OF_A_BRANCH = ("transitions", "conditions")


def _suggested_name(row: Row) -> str:
    if row.label:
        name = re.sub(r"[^\w .-]", "_", " ".join(row.label.split()))
        return f"to_{name}" if fold(name).partition(" ")[0] in ("return", "quit") else name
    if row.action.startswith("chat") and not (saved := row.cells.get("save as", "_")).startswith("_"):
        return f"ask_{saved}"
    code = [each for each in row.code if not isinstance(each, ast.FunctionDef)]
    if row.hint or not (code or row.exits):
        name = row.hint or row.action
    elif code:
        written = [name for each in code for name in sorted(bound_names([each]))]
        shown = next((name for name in written if not name.startswith("_")), next(iter(written), ""))
        name = f"set_{shown.lstrip('_')}" if shown else slug(ast.unparse(code[0]), 3)
    else:
        first = row.exits[0]
        name = f"check_{slug(ast.unparse(first.rule), 2)}" if first.rule else "finish"
    is_keyword = fold(name).partition(" ")[0] in ("return", "quit", "end", "next", "resume", "start1")
    return f"{row.action}_{name}" if is_keyword or not name[:1].isalpha() else name


def _rule(rule: ast.expr) -> str:
    """Spelt so that it is never read as words."""
    match rule:
        case ast.Name() | ast.Tuple() | ast.Compare(comparators=[ast.BinOp(op=ast.BitAnd()), _, *_]):
            rule = call("bool", rule)
        case ast.UnaryOp(ast.Not(), ast.Name() as name):
            rule = ast.UnaryOp(ast.Not(), call("bool", name))
    code = spell_code(rule)
    # Excel drops a leading apostrophe when the cell is edited.
    code = f"({code})" if code.startswith("'") else code
    has_variable = names_in([rule]) - HELPERS - bound_names(ast.walk(rule))
    is_plain = has_variable and not found_in([rule], ast.Lambda)
    return code if is_plain or re.search("[<>=]", code) else f"bool({code}) == True"


class _Line(NamedTuple):
    cells: dict[str, str]
    file: str
    row: Row
    branch_lines: tuple[int, int]


class Table:
    """`root` is the function that is the top level of the sheet. The others become callable rows."""

    def __init__(self, functions: Mapping[Function, list[Row]], root: Function | None) -> None:
        every = [row for rows in functions.values() for row in rows]
        called = {rows[0]: function for function, rows in functions.items() if function is not root}
        self.names = {row: f"{function.name}()" for row, function in called.items()}
        taken: set[str] = set()
        for row in sorted(every, key=lambda row: not row.label):
            if row not in called:
                self.names[row] = numbered(_suggested_name(row), lambda name: fold(name) in taken)
                taken.add(fold(self.names[row]))
        self.start = self.names[every[0]]
        self._end = "quit" if "end" in taken else "end"
        self._arrivals = Counter(other for row in every for other in row.successors())
        self._lines: list[_Line] = []
        for function, rows in functions.items():
            parameters = ", ".join(map(function.spelling, function.signature.parameters))
            for row, below in zip_longest(rows, rows[1:]):
                name = f"{function.name}({parameters})" if row in called else self.names[row]
                self._write(function.file, name, row, below)
        self.grid = flow_grid([line.cells for line in self._lines])

    def _target(self, exit_: Exit) -> str:
        if exit_.to:
            return self.names[exit_.to]
        return f"return {spell_code(exit_.result)}" if exit_.result else self._end

    def _write(self, file: str, name: str, row: Row, below: Row | None) -> None:
        cells = {"name": name, "action": row.action, **row.cells, "notes": place(file, *row.lines)}
        cells |= {"instruction": spell_code(*row.code)} if row.code else {}
        cells |= {"on error": self.names[row.on_error]} if row.on_error else {}
        if row.action == "end" or not row.exits:
            self._lines.append(_Line(cells, file, row, row.lines))
            return
        for exit_ in row.exits:
            falls = row.only_exit and below and exit_.to is below and self._arrivals[below] == 1
            cells["transitions"] = "" if falls else self._target(exit_)
            if not row.only_exit:
                cells["conditions"] = exit_.words or (_rule(exit_.rule) if exit_.rule else "otherwise")
            self._lines.append(_Line(cells, file, row, (exit_.line or row.lines[0], 0)))
            cells = {}

    def places(self) -> dict[Address, str]:
        return {
            Address(FLOW, number, index): place(file, *(of_branch if column in _OF_A_BRANCH else row.lines))
            for number, (_, file, row, of_branch) in enumerate(self._lines, start=2)
            for index, column in enumerate(self.grid[0], start=1)
        }

    def line_places(self) -> dict[tuple[Address, int], str]:
        """Several statements share a python cell, and a failure should name the one."""
        found, column = {}, self.grid[0].index("instruction") + 1
        for number, (cells, file, row, _) in enumerate(self._lines, start=2):
            spelt = found_in(ast.parse(cells.get("instruction", "")).body, ast.stmt) if row.code else []
            for written, original in zip(spelt, found_in(row.code, ast.stmt), strict=False):
                value = getattr(original, "value", None)
                if line := getattr(original, "lineno", 0) or getattr(value, "lineno", 0):
                    found[Address(FLOW, number, column), written.lineno] = place(file, line)
        return found
