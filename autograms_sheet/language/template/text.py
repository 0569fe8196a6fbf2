"""Text in a cell: `$name`, `?{optional blocks}` and Jinja, filled in one pass so that data stays data."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import is_sheets_formula
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.template.markup import Own, Span
from autograms_sheet.language.template.parts import Block, Part, Tag, Variable, required_value
from autograms_sheet.language.template.wording import Wording

if TYPE_CHECKING:
    from autograms_sheet.language.template.jinja import JinjaText

MAX_CHARACTERS = 1_000_000

_MARKS = r"\\(?P<escaped>\$|\?\{|\}|=)|\$(?P<name>[^\W\d]\w*)|(?P<close>\})"
_PLAIN_TOKEN = re.compile(rf"{_MARKS}|(?P<open>\?\{{)")
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TAG = (
    r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}"
    rf"|\{{\{{(?>{_QUOTED}|.)*?\}}\}}|\{{%(?>{_QUOTED}|.)*?%\}}|\{{#(?:(?!\{{#).)*?#\}}|\{{[{{%].*"
)
# In "Ready?{{ name }}" the question mark ends a sentence and opens no block.
_JINJA_TOKEN = re.compile(rf"(?P<tag>{_TAG})|{_MARKS}|(?P<open>\?\{{(?!\{{(?!\{{)|[%#]))", re.DOTALL)
_MIGHT_VARY = re.compile(r"[${\\]")


@dataclass(frozen=True, slots=True)
class Text:
    """`required` names must be set by some row; `optional` ones need not be.

    `skippable` ones hold answers that a user may skip, and then show as nothing.
    """

    source: str
    parts: tuple[Part, ...]
    required: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()
    jinja: "JinjaText | None" = None
    skippable: frozenset[str] = frozenset()

    @property
    def formulas(self) -> list[Code]:
        return self.jinja.formulas.found if self.jinja else []

    def render(
        self, names: Mapping[str, Any], locale: str | None = None, supplied: list[Span] | None = None
    ) -> str:
        """With a `locale`, even a blank one, values are a spreadsheet's. With none they are Python's.

        `supplied` is filled with the places of the values.
        """
        if len(self.parts) == 1 and len(self.source) <= MAX_CHARACTERS:
            return self.source
        wording = Wording(locale, supplied)
        skipped = {name for name in self.skippable if name in names and names[name] is None}
        if self.jinja:
            text = self.jinja.render(names, wording, skipped)
        else:
            text = wording.joined(_fill(self.parts, names, wording, skipped))
        if len(text) > MAX_CHARACTERS:
            raise CellFault(f"The text came to more than {MAX_CHARACTERS:,} characters. Insert less.")
        return text


def _fill(
    parts: Iterable[Part], names: Mapping[str, Any], wording: Wording, skipped: Container[str] = ()
) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Variable):
            yield "" if part.name in skipped else required_value(part.name, names, wording)
        elif isinstance(part, Block):
            if all(names.get(name) is not None for name in variables_in(part.parts)):
                yield from _fill(part.parts, names, wording)
        elif isinstance(part, str):
            yield Own(part)


def variables_in(parts: list[Part]) -> set[str]:
    return {part.name for part in parts if isinstance(part, Variable)}


def _scan(source: str, token: re.Pattern[str]) -> list[Part]:
    top: list[Part] = []
    parts, position, last_brace = top, 0, source.rfind("}")
    for match in token.finditer(source):
        parts.append(source[position : match.start()])
        position = match.end()
        if match.lastgroup == "escaped":
            parts.append(match["escaped"])
        elif match.lastgroup == "name":
            parts.append(Variable(match["name"]))
        elif match.lastgroup == "tag":
            parts.append(Tag(match[0]))
        elif match.lastgroup == "open" and token is _PLAIN_TOKEN and position > last_brace:
            parts.append(match[0])  # In AutoGRAMS 0.1, a block that is never closed is text.
        elif match.lastgroup == "open":
            if parts is not top:
                raise CellFault("One ?{...} block cannot be inside another. Close the first with } before.")
            parts = []
            top.append(Block(parts))
        elif parts is top:
            parts.append("}")
        else:
            parts = top
    if parts is not top:
        raise CellFault("A ?{ block is never closed. Add } at its end, or write \\?{ to show it as it is.")
    return [*top, source[position:]]


def parse_text(source: str, *, jinja: bool = True, names: Names | None = None) -> Text:
    if jinja and names and source.startswith("=") and is_sheets_formula(source, names):
        return replace(parse_text(f"{{{{ {source} }}}}", names=names), source=source)
    if not _MIGHT_VARY.search(source):
        return Text(source, (source,))
    parts = _scan(source, _JINJA_TOKEN if jinja else _PLAIN_TOKEN)
    in_blocks = [inner for part in parts if isinstance(part, Block) for inner in part.parts]
    if not any(isinstance(part, Tag) for part in (*parts, *in_blocks)):
        return Text(source, tuple(parts), frozenset(variables_in(parts)), frozenset(variables_in(in_blocks)))

    from autograms_sheet.language.template.formulas import Formulas
    from autograms_sheet.language.template.jinja import JinjaText

    template = JinjaText(parts, Formulas(source, names or Names()))
    return Text(source, (), template.required, template.optional, template)
