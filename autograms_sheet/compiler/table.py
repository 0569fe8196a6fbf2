"""Names the rows and lays them out as a flow tab, remembering the line behind each cell."""

import ast
import re
from collections import Counter
from collections.abc import Mapping

from autograms_sheet.compiler.cell_text import slug, spell_code
from autograms_sheet.compiler.program import Function, place
from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.compiler.syntax import bound_names, call, names_in, walk
from autograms_sheet.graph.columns import flow_grid
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.problems import Address, fold

FLOW = "Flow"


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
    is_plain = has_variable and not any(isinstance(node, ast.Lambda) for node in ast.walk(rule))
    return code if is_plain or re.search("[<>=]", code) else f"bool({code}) == True"


def _statements(body: list[ast.stmt]) -> list[ast.stmt]:
    return [node for node in walk(body) if isinstance(node, ast.stmt)]


class Table:
    """`root` is the function that is the top level of the sheet. The others become callable rows."""

    def __init__(self, functions: Mapping[Function, list[Row]], root: Function | None) -> None:
        self.names: dict[Row, str] = {}
        self._titles: dict[Row, str] = {}
        for function, rows in functions.items():
            if function is not root:
                parameters = ", ".join(map(function.spelling, function.signature.parameters))
                self.names[rows[0]] = f"{function.name}()"
                self._titles[rows[0]] = f"{function.name}({parameters})"
        every = [row for rows in functions.values() for row in rows]
        self._name_rows(every)
        self.start = self.names[every[0]]
        self._end = "quit" if "end" in map(fold, self.names.values()) else "end"
        self._arrivals = Counter(other for row in every for other in row.successors())
        self._lines: list[dict[str, str]] = []
        self._code: dict[int, tuple[str, list[ast.stmt]]] = {}
        self._places: list[tuple[str, str]] = []
        for function, rows in functions.items():
            for row, below in zip(rows, [*rows[1:], None], strict=True):
                self._write(function.file, row, below)
        self.grid = flow_grid(self._lines)

    def _name_rows(self, rows: list[Row]) -> None:
        taken: set[str] = set()
        for row in sorted(rows, key=lambda row: not row.label):
            if row not in self.names:
                name = wanted = _suggested_name(row)
                number = 1
                while fold(name) in taken:
                    number += 1
                    name = f"{wanted}_{number}"
                taken.add(fold(name))
                self.names[row] = name

    def _target(self, exit_: Exit) -> str:
        if exit_.to:
            return self.names[exit_.to]
        return f"return {spell_code(exit_.result)}" if exit_.result else self._end

    def _write(self, file: str, row: Row, below: Row | None) -> None:
        where = place(file, *row.lines)
        line = {"name": self._titles.get(row, self.names[row]), "action": row.action, **row.cells}
        line |= {"instruction": spell_code(*row.code)} if row.code else {}
        line |= {"on error": self.names[row.on_error]} if row.on_error else {}
        line["notes"] = where
        self._code[len(self._lines) + 2] = file, row.code
        for exit_ in [] if row.action == "end" else row.exits:
            only = row.only_exit
            falls = only and only.to and only.to is below and self._arrivals[only.to] == 1
            line["transitions"] = "" if falls else self._target(exit_)
            if not only:
                line["conditions"] = exit_.words or (_rule(exit_.rule) if exit_.rule else "otherwise")
            self._lines.append(line)
            self._places.append((where, place(file, exit_.line or row.lines[0])))
            line = {}
        if line:
            self._lines.append(line)
            self._places.append((where, where))

    def places(self) -> dict[Address, str]:
        return {
            Address(FLOW, number, index): of_branch if column in ("transitions", "conditions") else of_row
            for number, (of_row, of_branch) in enumerate(self._places, start=2)
            for index, column in enumerate(self.grid[0], start=1)
        }

    def line_places(self) -> dict[tuple[Address, int], str]:
        """Several statements share a python cell, and a failure should name the one."""
        found, column = {}, self.grid[0].index("instruction")
        for number, (file, code) in self._code.items():
            spelt = ast.parse(self.grid[number - 1][column]).body if code else []
            for written, original in zip(_statements(spelt), _statements(code), strict=True):
                value = getattr(original, "value", None)
                if line := getattr(original, "lineno", 0) or getattr(value, "lineno", 0):
                    found[Address(FLOW, number, column + 1), written.lineno] = place(file, line)
        return found
