"""Rows while they are being made, and the writer that strings them together."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from autograms_sheet.compiler.program import Function, Program
from autograms_sheet.compiler.syntax import assign, found_in, load


@dataclass
class Exit:
    """A branch: to a row, or a return of `result`, or with neither, the end of the conversation."""

    to: "Row | None" = None
    result: ast.expr | None = None
    rule: ast.expr | None = None
    words: str = ""
    line: int = 0


@dataclass(eq=False)
class Row:
    """With the defaults it is only a mark to jump to. `uses` are the expressions behind `cells`.

    `schema` names the variable that holds the JSON schema of what a thought must write.
    """

    action: str = "decide"
    cells: dict[str, str] = field(default_factory=dict)
    code: list[ast.stmt] = field(default_factory=list)
    uses: list[ast.expr] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    on_error: "Row | None" = None
    label: str = ""
    hint: str = ""
    lines: tuple[int, int] = (0, 0)
    stands_alone: bool = False
    schema: str = ""

    @property
    def only_branches(self) -> bool:
        return self.action == "decide" and not self.cells and not self.label

    @property
    def only_exit(self) -> Exit | None:
        return self.exits[0] if len(self.exits) == 1 and not self.exits[0].words else None

    def successors(self) -> Iterator["Row"]:
        yield from (each.to for each in self.exits if each.to)
        yield from [self.on_error] if self.on_error else ()

    def trees(self) -> Iterator[ast.AST]:
        yield from (*self.code, *self.uses)
        yield from (tree for each in self.exits for tree in (each.rule, each.result) if tree)

    def reads(self) -> set[str]:
        return {name.id for name in found_in(self.trees(), ast.Name) if isinstance(name.ctx, ast.Load)}


class RowWriter:
    """Each row that is added follows the one before, unless that has been given its exits."""

    def __init__(self, program: Program, function: Function, *, is_root: bool) -> None:
        self.program, self.function, self.is_root = program, function, is_root
        self.lines = (function.line, function.line)
        self.on_error: Row | None = None
        self.rows: list[Row] = []
        self._open: Row | None = None
        self.add(Row())

    @property
    def is_watched(self) -> bool:
        """A row that fails keeps none of its work, so where an except may look, each statement gets a row."""
        return self.function.name in self.program.called_in_try or self.on_error is not None

    def refuse(self, node: ast.AST, message: str) -> None:
        self.program.refuse(self.function.file, getattr(node, "lineno", 0) or self.lines[0], message)

    def temporary(self, purpose: str) -> str:
        return self.program.fresh_name(f"_{purpose.lstrip('_') or 'value'}")

    def add(self, row: Row) -> Row:
        self.jump(row)
        row.lines, row.on_error = self.lines, self.on_error
        self.rows.append(row)
        self._open = row
        return row

    def leave(self, *exits: Exit) -> None:
        if self._open:
            self._open.exits = list(exits)
        for each in exits:
            each.line = self.lines[0]
        self._open = None

    def jump(self, to: Row) -> None:
        self.leave(Exit(to))

    def fork(self, *exits: Exit) -> None:
        """Leaves by a row of its own, so that the row before is not blamed for a rule that fails."""
        self.add(Row())
        self.leave(*exits)

    def run(self, *code: ast.stmt) -> Row:
        return self.add(Row("python", code=list(code), stands_alone=self.is_watched))

    def store(self, value: ast.expr, purpose: str = "value") -> ast.Name:
        name = self.temporary(purpose)
        self.run(assign(name, value))
        return load(name)
