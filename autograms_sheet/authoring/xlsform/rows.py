"""The rows of the flow as they are written, and the text and formulas in their cells."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from autograms_sheet.authoring.xlsform import values as v
from autograms_sheet.authoring.xlsform.expressions import Scope, Translator
from autograms_sheet.authoring.xlsform.form import Field, Form
from autograms_sheet.authoring.xlsform.names import Names
from autograms_sheet.authoring.xlsform.values import Value
from autograms_sheet.authoring.xlsform.xpath import Node, Unsupported, parse_xpath
from autograms_sheet.language.translations import join_header
from autograms_sheet.problems import Problems

T = TypeVar("T")
Line = dict[str, str]

REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_INSTANCE = r"instance\([^()]*\)/root/item(?:\[(?:[^\[\]]|\[[^\[\]]*\])*\])*/[\w-]+"
_INSERT = re.compile(rf"({_INSTANCE}|\$\{{[^{{}}]+\}})")
_TAG = re.compile(r"</?(?:span|b|i|u|em|strong|font|p|h\d|sup|sub|big|small)\b[^<>]*>", re.IGNORECASE)


def literal(text: str) -> str:
    """Text that a cell shows as it is."""
    text = re.sub(r"\{[{%#]|^=", lambda match: f'{{{{ "{match[0]}" }}}}', text)
    return re.sub(r"\$(?=[^\W\d])|\?\{", lambda match: f"\\{match[0]}", text)


class Rows:
    """`sources` has the field that each of the `lines` came from."""

    def __init__(self, form: Form, scope: Scope, names: Names, problems: Problems) -> None:
        self.form, self.scope, self.names, self.problems = form, scope, names, problems
        self.lines: list[Line] = []
        self.sources: list[Field] = []
        self._jumps: list[Line] = []
        self._remarks: dict[int, dict[str, None]] = {}

    def add(self, source: Field, action: str, instruction: str = "", **cells: str) -> Line:
        """An underscore in a column's name stands for a space."""
        given = {"action": action, "instruction": instruction, **cells}
        line = {column.replace("_", " "): text for column, text in given.items() if text}
        while action and self._jumps:
            self._jumps.pop()["transitions"] = line.setdefault("name", f"step {len(self.lines) + 1}")
        self.lines.append(line)
        self.sources.append(source)
        return line

    def branch(self, source: Field, line: Line, test: str, target: str) -> Line:
        """Gives the line for otherwise, which goes on to the next row."""
        line |= {"transitions": target, "conditions": test}
        return self.add(source, "", transitions="next", conditions="otherwise")

    def jump_to_next(self, line: Line) -> None:
        """Points a branch at whatever row is added next."""
        self._jumps.append(line)

    def assign(self, source: Field, variable: str, value: Value, only_if: Value = v.TRUE) -> None:
        # In brackets, a comparison cannot be taken for `name = formula`.
        formula = v.settled(v.as_names(value)).within(v.JOIN)
        self.add(source, "set", formula, save_as=variable, only_if=rule(only_if))

    def remark(self, source: Field, column: str, message: str) -> None:
        remarks = self._remarks.setdefault(source.entry.row, {})
        if message not in remarks:
            remarks[message] = None
            self.problems.warning("cannot-convert", source.entry.address(column), message)

    def finish(self) -> list[Line]:
        seen = {1}
        for line, source in zip(self.lines, self.sources, strict=True):
            if (row := source.entry.row) not in seen:
                line["notes"] = " ".join([f"From row {row} of the form.", *self._remarks.get(row, ())])
                seen.add(row)
        return self.lines

    def translator(self, source: Field, column: str) -> Translator:
        def match(text: Value, pattern: str) -> Value:
            self.assign(source, tested := self.names.new(f"{source.name}_text"), text)
            result = self.names.new(f"{source.name}_matches")
            self.add(source, "python", f'bool(re.fullmatch({pattern}, {tested} or ""))', save_as=result)
            return Value(result, "boolean")

        return Translator(self.scope, source, lambda message: self.remark(source, column, message), match)

    def read(
        self, source: Field, column: str, how: Callable[[Translator, Node], T], instead: str, text: str = ""
    ) -> T | None:
        """What `how` makes of the cell's expression. None if blank, or if reported with `instead`."""
        if not (text := text or source.entry[column]):
            return None
        try:
            return how(self.translator(source, column), parse_xpath(text))
        except (Unsupported, RecursionError) as error:
            why = error if isinstance(error, Unsupported) else "it is too long"
            self.remark(source, column, f"This {column} is left out, because {why}. {instead}")
            return None

    def test(self, source: Field, column: str, instead: str, text: str = "") -> Value | None:
        return self.read(source, column, lambda each, tree: v.as_boolean(each.value(tree)), instead, text)

    def texts(self, source: Field, column: str) -> dict[str, str]:
        """By language, with each ${name} as {{ name }}."""

        def insert(translator: Translator, tree: Node) -> str:
            value = translator.many(tree) if tree.kind == "ref" else translator.value(tree)
            if value.constant is not None:
                return ""
            shown = f'TEXTJOIN(", ", TRUE, {value.formula})' if value.kind == "choices" else value.formula
            return f"{{{{ {shown} }}}}"

        def filled(text: str) -> str:
            pieces = _INSERT.split(_TAG.sub("", re.sub(r"<br\s*/?>", "\n", text)))
            return "".join(
                (self.read(source, column, insert, "That part is blank.", piece) or "")
                if at % 2
                else literal(piece)
                for at, piece in enumerate(pieces)
            ).strip()

        return {
            language: filled(text)
            for language, text in self.form.by_language(source.entry.texts(column)).items()
        }


def rule(test: Value) -> str:
    return "" if test == v.TRUE else test.formula


def together(separator: str, *texts: Mapping[str, str]) -> dict[str, str]:
    """In each language that any of them has. One that lacks it is given in the first language."""
    languages = dict.fromkeys(language for each in texts for language in each)
    return {
        language: separator.join(filter(None, (each.get(language, each.get("")) for each in texts)))
        for language in languages
    }


def translated(column: str, texts: Mapping[str, str]) -> Line:
    return {join_header(column, language): text for language, text in texts.items() if text}
