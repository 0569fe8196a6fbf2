"""Spells Python code and Python strings as cells, so that nothing in them gains a meaning it did not have."""

import ast
import copy
import re
from collections.abc import Callable, Sequence
from itertools import count

from autograms_sheet.compiler.syntax import call
from autograms_sheet.graph.parse.branches import split_conditions
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.sheets.text import BLANKS

_LIVE_DOLLAR = re.compile(r"\$[^\W\d]|\\\$")
_SPECIAL = re.compile(
    r"(?P<dollar>\$(?=[^\W\d]))|\\(?=[$?{}=]|\Z)|(?<=\?)\{|\{(?=[{%#\\]|[^ -~]|\s*\Z)"
    r"|[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]+"
)
_LOOKS_LIKE_ASSIGNMENT = re.compile(r"\A([^\W\d]\w*\s*)=")
_SMALL_WORDS = frozenset(
    "a an and are be did do does for i if is it me of that the they this to user will would you your".split()  # noqa: SIM905
)
# In a template these are not variables.
TEMPLATE_WORDS = frozenset({"true", "false", "none", "self", "loop", "caller", "varargs", "kwargs"})


class _PlainFields(ast.NodeTransformer):
    """Python 3.11 allows no escape inside an f-string's braces, so one that needs any becomes a sum."""

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        self.generic_visit(node)
        fields = [part.value for part in node.values if isinstance(part, ast.FormattedValue)]
        if not any(re.search(r'[$\\"]', ast.unparse(field)) for field in fields):
            return node
        total: ast.expr = ast.Constant("")
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                convert = {ord("s"): "str", ord("r"): "repr", ord("a"): "ascii"}.get(part.conversion)
                value = call(convert, part.value) if convert else part.value
                part = call("format", value, part.format_spec or ast.Constant(""))
            total = ast.BinOp(total, ast.Add(), part)
        return total


def spell_code(*nodes: ast.AST) -> str:
    source = "\n".join(ast.unparse(_PlainFields().visit(copy.deepcopy(node))) for node in nodes)
    # A cell reads "$name" in quotes as a variable, unless it holds no dollar sign at all.
    return source.replace("$", r"\x24") if _LIVE_DOLLAR.search(source) else source


def is_one_piece(code: str) -> bool:
    """Whether a transitions or conditions cell would hold this code without splitting or misreading it."""
    is_whole = split_outside_brackets(code, "\n,;|") == split_conditions(code) == [code]
    return is_whole and not code.lower().endswith(".n") and not (code[0] in "'\"" and code[-1] in "'\"")


def _quoted(text: str) -> str:
    return f"{{{{ {text!a} }}}}"


def _exact(text: str, *, is_first: bool, is_last: bool) -> str:
    """A cell is trimmed, so blanks at its ends are quoted too."""
    start = len(text) - len(text.lstrip(BLANKS)) if is_first else 0
    end = max(start, len(text.rstrip(BLANKS))) if is_last else len(text)
    middle = _SPECIAL.sub(lambda match: r"\$" if match["dollar"] else _quoted(match[0]), text[start:end])
    return (_quoted(text[:start]) if start else "") + middle + (_quoted(text[end:]) if text[end:] else "")


def spell_text(parts: Sequence[str | ast.Name]) -> str:
    joined: list[str | ast.Name] = [""]
    for part in parts:
        if isinstance(part, str) and isinstance(joined[-1], str):
            joined[-1] += part
        else:
            joined.append(part)
    cell = "".join(
        _exact(part, is_first=index == 0, is_last=index == len(joined) - 1)
        if isinstance(part, str)
        else f"{{{{ {part.id} }}}}"
        for index, part in enumerate(joined)
    )
    if cell.startswith("#") and " " not in cell:  # It could be a spreadsheet error, such as #REF!
        cell = _quoted("#") + cell[1:]
    return _LOOKS_LIKE_ASSIGNMENT.sub(r"\1\\=", cell) or _quoted("")


def spell_words(choice: str) -> str:
    """A condition that is always judged by the model, whatever it holds."""
    return '"' + re.sub('["“”]', "'", " ".join(choice.split())) + '"'


def gist(text: str) -> str:
    """A name for a row, from the words in its text that say most."""
    words = slug(text, 30, longest=300).split("_")
    return slug(" ".join(word for word in words if word not in _SMALL_WORDS)) or slug(text)


def slug(text: str, words: int = 4, longest: int = 40) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.lower().replace("'", ""))[:words])[:longest]


def numbered(wanted: str, is_taken: Callable[[str], bool], separator: str = "_") -> str:
    """The name itself if it is free, or else the first of name_2, name_3 and so on that is."""
    names = (wanted if number == 1 else f"{wanted}{separator}{number}" for number in count(1))
    return next(name for name in names if not is_taken(name))
