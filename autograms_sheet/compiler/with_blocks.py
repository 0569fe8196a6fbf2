"""A cell has no `with`, so one is written out as the try statement that it stands for."""

import ast
import sys
from contextlib import ExitStack
from typing import Any

from autograms_sheet.compiler.rows import RowWriter
from autograms_sheet.compiler.syntax import expression, statements

_OUTLINE = """
block = Block()
try:
    pass
except:
    if not block.leave(failed=True):
        raise
else:
    block.leave(failed=False)
"""


class _Block:
    def __init__(self) -> None:
        self._stack = ExitStack()
        self.enter = self._stack.enter_context

    def leave(self, *, failed: bool) -> Any:
        """True if the error has been dealt with."""
        return self._stack.__exit__(*(sys.exc_info() if failed else (None, None, None)))


class WithAsTry(ast.NodeTransformer):
    def __init__(self, writer: RowWriter) -> None:
        self._writer = writer

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        self.generic_visit(node)
        block = self._writer.temporary("with")
        made, attempt = statements(_OUTLINE, block=block, Block=self._writer.program.provide(_Block))
        assert isinstance(attempt, ast.Try)
        entries: list[ast.stmt] = []
        for item in node.items:
            value = expression("block.enter(it)", block=block, it=item.context_expr)
            entry = ast.Assign([item.optional_vars], value) if item.optional_vars else ast.Expr(value)
            entries.append(ast.copy_location(entry, item.context_expr))
        attempt.body = [*entries[1:], *node.body]
        return [made, entries[0], attempt]
