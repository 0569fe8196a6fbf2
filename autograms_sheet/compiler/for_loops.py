"""A for loop that spans rows, as a position that can be saved with the conversation."""

import ast
import itertools

from autograms_sheet.compiler.cell_text import slug
from autograms_sheet.compiler.flow import Flow
from autograms_sheet.compiler.program import Outside
from autograms_sheet.compiler.syntax import (
    assign,
    bound_names,
    call,
    changed_in_place,
    expression,
    has_rows,
    load,
    names_in,
    statements,
)
from autograms_sheet.language.python.host import all_items


class ForLoops(Flow):
    def _counting(self, items: ast.expr) -> tuple[ast.expr, ast.expr | None, int] | None:
        """The start, stop and step of a range() or a count(), which need no list however long they are."""
        if not isinstance(items, ast.Call) or items.keywords or ast.Starred in map(type, items.args):
            return None
        given: list[ast.expr | None] = list(items.args)
        if self.outside_value(items.func) is itertools.count or ast.unparse(items.func) == "itertools.count":
            given = [*(given[:1] or [ast.Constant(0)]), None, *given[1:]]
        elif ast.unparse(items.func) != "range":
            return None
        if not 1 <= len(given) <= 3:
            return None
        start, stop = (ast.Constant(0), given[0]) if len(given) == 1 else given[:2]
        step = self.known(given[2]) if len(given) == 3 and given[2] else 1
        return (start, stop, step) if start and type(step) is int and step else None

    def for_loop(self, node: ast.For) -> None:
        self.place_labels(node.iter)
        items, target = self.value(node.iter), slug(ast.unparse(node.target))
        if has_rows(node.target):
            self.refuse(node, "A for loop's variable cannot have a call in it.")
        position = self.temporary(f"{target}_next")
        if counting := self._counting(items):
            start, stop, step = counting
            self.run(assign(position, start))
            limit = stop and self.settle(stop, bound_names([node]))
            comparison = "at < limit" if step > 0 else "at > limit"
            test = expression(comparison, at=position, limit=limit) if limit else ast.Constant(True)
            item: ast.expr = load(position)
        else:
            step, listed = 1, self.store(self._as_list(items, node), f"{target}_items")
            self.run(assign(position, ast.Constant(0)))
            test = expression("at < len(items)", at=position, items=listed)
            item = expression("items[at]", at=position, items=listed)
        advance = [ast.Assign([node.target], item, lineno=0), *statements(f"at += {step}", at=position)]
        self.loop(test, node.body, node.orelse, f"each_{target}", advance)

    def _as_list(self, items: ast.expr, loop: ast.For) -> ast.expr:
        if isinstance(items, ast.List | ast.ListComp | ast.Tuple):
            return items
        if ast.unparse(getattr(items, "func", items)).endswith("cycle"):
            self.refuse(loop, "A for loop that spans rows cannot go through cycle(). Use while True.")
        if self.needs_python_row(items) and not self.program.for_sheet:
            self.program.outside["_all_items"] = Outside(lambda: all_items)
            return call("_all_items", items)
        may_change = changed_in_place(loop.body) or names_in([items]) & names_in(loop.body)
        if isinstance(items, ast.Name | ast.Subscript) and may_change:
            # Python's loop sees what is added to its list meanwhile.
            return expression("it if isinstance(it, list) else list(it)", it=self.settle(items, set()))
        return call("list", items)
