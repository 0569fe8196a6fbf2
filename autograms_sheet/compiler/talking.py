"""The rows in which an agent speaks, thinks and decides."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from autograms_sheet.compiler.cell_text import TEMPLATE_WORDS, gist, slug, spell_text, spell_words
from autograms_sheet.compiler.expressions import UNKNOWN, Expressions
from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.compiler.shapes import result_of, schema_for
from autograms_sheet.compiler.syntax import assign, expression, load

Arguments = Mapping[str, ast.expr]

ACTIONS = {
    "reply": "chat_exact",
    "reply_instruction": "chat",
    "reply_suffix": "chat_suffix",
    "thought": "thought",
    "set_system_prompt": "set_prompt",
    "append_system_prompt": "append_prompt",
}
_SAID_AS_WRITTEN = ("chat_exact", "chat_suffix", "end")
_OPTIONS = {"model": "model", "temperature": "temperature", "max_turns": "transition context"}
_ALL_EXCHANGES = 1000


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _is_text(left) or _is_text(right)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


class Talking(Expressions):
    def _pieces(self, node: ast.expr) -> Iterator[str | ast.Name]:
        match node:
            case _ if isinstance(text := self.known(node), str):
                yield text
            case ast.JoinedStr(parts):
                yield from (piece for part in parts for piece in self._pieces(part))
            # Adding a number to text is an error in Python, which an except may be waiting for.
            case ast.BinOp(left, ast.Add(), right) if _is_text(node) and not self.is_watched:
                yield from (*self._pieces(left), *self._pieces(right))
            case ast.FormattedValue(ast.Name() as name, -1, None):
                yield from self._pieces(name)
            case ast.Call(ast.Name("str"), [ast.Name() as name], []):
                yield from self._pieces(name)
            case ast.Name(id=name) if name not in self.program.reserved and name not in TEMPLATE_WORDS:
                yield node
            case _:
                field = node if isinstance(node, ast.FormattedValue) else ast.FormattedValue(node, -1, None)
                yield self.store(ast.JoinedStr([field]), slug(ast.unparse(field.value), 3))

    def text_row(self, action: str, text: ast.expr, arguments: Arguments) -> Row:
        """A row that has not been added yet. The text's calls have been taken out already."""
        pieces = list(self._pieces(text))
        # Blank lines around a triple-quoted prompt mean nothing to a model.
        if action not in _SAID_AS_WRITTEN and pieces:
            pieces[0] = pieces[0].lstrip() if isinstance(pieces[0], str) else pieces[0]
            pieces[-1] = pieces[-1].rstrip() if isinstance(pieces[-1], str) else pieces[-1]
        names = [piece for piece in pieces if isinstance(piece, ast.Name)]
        row = Row(action, {"instruction": spell_text(pieces)}, uses=[*names])
        written = " ".join(piece for piece in pieces if isinstance(piece, str))
        row.hint = gist(written) or slug(" ".join(name.id for name in names))
        if action == "decide" and self.program.deciding_model:
            row.cells["model"] = self.program.deciding_model
        for name, column in _OPTIONS.items():
            value = self.fixed(arguments[name], name) if name in arguments else None
            if value is not None and (name, value) != ("max_turns", 1):
                row.cells[column] = str(_ALL_EXCHANGES if (name, value) == ("max_turns", -1) else value)
        return row

    def fixed(self, node: ast.expr, what: str) -> object:
        if (value := self.known(node)) is UNKNOWN:
            self.refuse(node, f"{what} must be written out, or be a constant at the top of the file.")
            return None
        return value

    def generate(self, row: Row, step: str, shape: ast.expr, save_as: str) -> None:
        """A thought that writes JSON, between a row that makes its schema and one that checks it."""
        given: dict[str, ast.expr | str] = {
            "step": ast.Constant(step),
            "shape": shape if isinstance(shape, ast.Name | ast.Constant) else self.store(shape, "shape"),
        }
        row.schema, row.cells["save as"] = self.temporary("schema"), self.temporary("written")
        row.uses.append(load(row.schema))
        given |= {"schema": row.schema, "written": row.cells["save as"]}
        making = expression("f(step, shape)", f=self.program.provide(schema_for), **given)
        checking = expression("f(step, shape, schema, written)", f=self.program.provide(result_of), **given)
        making.lineno = checking.lineno = self.lines[0]
        self.run(assign(row.schema, making))
        self.add(row)
        self.run(assign(save_as, checking))

    def choose(self, row: Row, choices: Sequence[str], targets: Sequence[Row]) -> None:
        self.add(row)
        self.leave(
            *(Exit(to, words=spell_words(choice)) for choice, to in zip(choices, targets, strict=True))
        )

    def choose_value(self, row: Row, values: Sequence[tuple[str, bool | int]], save_as: str) -> None:
        arms, done = [Row() for _ in values], Row()
        self.choose(row, [choice for choice, _ in values], arms)
        for arm, (choice, value) in zip(arms, values, strict=True):
            self.add(arm)
            self.run(assign(save_as, ast.Constant(value))).hint = f"{save_as.lstrip('_')}_{slug(choice, 3)}"
            self.jump(done)
        self.add(done)

    def choose_among(self, row: Row, choices: ast.expr, save_as: str) -> None:
        """Choices that are unknown until the agent runs cannot be conditions, so a typed thought picks."""
        options = self.store(expression("[f'{choice}' for choice in given]", given=choices), "choices")
        picked = self.temporary("picked")
        row.action = "thought"
        row.cells |= {"type": f"one of: ${options.id}", "save as": picked}
        row.cells.pop("transition context", None)
        row.uses.append(options)
        self.add(row)
        self.run(assign(save_as, expression("options.index(picked)", options=options, picked=load(picked))))
