"""A formula's text, as people type it or as a workbook stores it, to a tree."""

import re
from typing import TYPE_CHECKING

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.tree import Area, Array, Call, Column, Constant, Error, Name, Tree
from autograms_sheet.problems import column_number
from autograms_sheet.sheets.limits import LAST_ROW

if TYPE_CHECKING:
    from formualizer import ASTNode

# Excel's own limit is 8,192 characters.
_LONGEST = 8192
_DEEPEST = 200
_PIECE = re.compile(
    r"""(?P<text>"(?:[^"]|"")*"(?!"))|(?P<curly>[“”„"][^“”"]*[“”"])"""
    r"""|'(?:[^']|'')*'!|\[(?:'.|[^\[\]]|\[(?:'.|[^\[\]])*\])*\]|\{(?:"[^"]*"|[^{}"])*\}"""
    r"""|(?P<dollar>\$(?=[^\W\d]\w*+(?![$:])))|(?P<other>.)""",
    re.DOTALL,
)
_LOOKALIKES = {"\u00a0": " ", "\t": " ", "\r": " ", "\n": " ", "−": "-", "–": "-", "×": "*", "÷": "/"}
_PREFIX = re.compile(r"^(?:_xl(?:fn|ws|pm|udf)\.)+", re.IGNORECASE)
_CORNER = r"(\$?[A-Za-z]{1,3})?(\$?\d{1,7})?"
_AREA = re.compile(rf"{_CORNER}(?::{_CORNER})?")
_NAME = re.compile(r"(?:[^\W\d]|\\)[\w.\\?]*")
_BRACKETED = re.compile(r"\[((?:'.|[^\[\]])*)\]")


class FormulaSyntaxError(CellFault):
    """`position` counts the characters of the text before the fault."""

    def __init__(self, cause: str, position: int = 0, code: str = "bad-syntax") -> None:
        super().__init__(f"This formula cannot be read: {cause}", code)
        self.position = position


def _as_stored(text: str) -> str:
    """Straight quotes, commas between arguments and decimal points. Every character keeps its place."""
    pieces = list(_PIECE.finditer(text))
    commas = [each.start() for each in pieces if each["other"] == ","]
    decimal = {at for at in commas if re.fullmatch(r"\d,\d", text[max(at - 1, 0) : at + 2])}
    if not any(each["other"] == ";" for each in pieces):
        decimal = set()
    elif decimal and len(decimal) < len(commas):
        cause = 'it has both "," and ";" between arguments. Use one of them throughout.'
        raise FormulaSyntaxError(cause, commas[0])
    stored, opened = [], []
    for each in pieces:
        piece, at = each["other"], each.start()
        if piece == "(":
            opened.append(at)
        elif piece == ")" and not opened:
            raise FormulaSyntaxError(f"the bracket at character {at + 1} closes nothing. Remove it.", at)
        elif piece == ")":
            opened.pop()
        elif piece and piece in "'‘’":
            raise FormulaSyntaxError('text goes in double quotes, as in "gold".', at)
        elif piece and piece in '"“”„':
            raise FormulaSyntaxError(f"the quotes at character {at + 1} are never closed.", at)
        if len(opened) > 64:
            raise FormulaSyntaxError("it has brackets more than 64 deep. Work it out in steps.", at)
        if each["curly"]:
            stored.append(f'"{each[0][1:-1]}"')
        elif each["dollar"] and text[at - 1 : at] not in ("!", ":"):
            stored.append(" ")
        else:
            stored.append("." if at in decimal else "," if piece == ";" else _LOOKALIKES.get(piece, each[0]))
    if opened:
        raise FormulaSyntaxError(f"the bracket at character {opened[-1] + 1} is never closed.", opened[-1])
    return "".join(stored)


def read_typed(text: str) -> Tree:
    """What is written in a row. There `q1` is a name, and a cell needs its tab."""
    _check_length(text)
    return _read(re.sub(r"^(\s*)=", r"\1 ", _as_stored(text)), None)


def read_stored(text: str, tab: str) -> Tree:
    """What a workbook stores for a cell of `tab`."""
    _check_length(text)
    if re.search(r"(?<![\w\]\[])\[\d+\]!", re.sub(r'"[^"]*"', "", text)):
        raise _external()
    return _read(text.removeprefix("="), tab)


def _external() -> FormulaSyntaxError:
    return FormulaSyntaxError(
        "it reads another workbook. Copy those cells into this one.", code="external-link"
    )


def _check_length(text: str) -> None:
    if len(text) > _LONGEST:
        raise FormulaSyntaxError(f"it is longer than {_LONGEST:,} characters. Work it out in steps.")


def _read(text: str, tab: str | None) -> Tree:
    import formualizer

    try:
        return _tree(formualizer.parse(f"={text}"), tab, 0)
    except (formualizer.ParserError, formualizer.TokenizerError, UnicodeError) as error:
        if not (span := re.search(r"start: (\d+), end: (\d+)", str(error))):
            cause = "a part is missing or out of place. Check its signs, commas and brackets."
            raise FormulaSyntaxError(cause, len(text)) from None
        before, upto = (text.encode()[: int(at) - 1].decode(errors="ignore") for at in span.groups())
        cause = f'"{upto[len(before) :]}" is not expected at character {len(before) + 1}.'
        raise FormulaSyntaxError(f"{cause} Check the signs and commas before it.", len(before)) from None


def _tree(node: "ASTNode", tab: str | None, depth: int) -> Tree:
    if depth > _DEEPEST:
        raise FormulaSyntaxError(f"it has more than {_DEEPEST} steps in a row. Use SUM, or several cells.")
    match node.node_type():
        case "Reference":
            return _reference((node.get_reference_string() or "").strip(), tab)
        case "Omitted":
            return Constant(None)
        case "Literal":
            value = node.get_literal_value()
            is_error = isinstance(value, str) and node.to_formula().startswith("=#")
            return Error(str(value)) if is_error else Constant(value)
        case "Array":
            rows = node.to_dict()["rows"]
            items = iter(node.children())
            return Array(tuple(tuple(_item(_tree(next(items), tab, depth + 1)) for _ in row) for row in rows))
    arguments = tuple([_tree(child, tab, depth + 1) for child in node.children()])
    name = _PREFIX.sub("", node.get_function_name() or node.get_operator() or "LAMBDA").upper()
    if name == ",":
        raise FormulaSyntaxError("a comma is outside any function. Write numbers as 1500 or 1.5.")
    if name == " " and tab is None:
        raise FormulaSyntaxError("two names have only a space between them. Put a sign or a comma there.")
    return Call(name, arguments)


def _item(item: Tree) -> float | str | bool:
    match item:
        case Constant(float() | str() | bool() as value):
            return value
        case Call("-", (Constant(float() as number),)):
            return -number
    raise FormulaSyntaxError("only numbers and text can be listed in { }. Use VSTACK(a, b).")


def _reference(text: str, own_tab: str | None) -> Tree:
    if re.match(r"'?[^\[\]!]*\[[^\[\]]+\][^\[\]]*!", text):
        raise _external()
    table, bracket, inside = text.partition("[")
    if bracket:
        return _column(table.rpartition("!")[2].strip("'"), f"[{inside}")
    tab, _, place = text.rpartition("!")
    if ":" in tab:
        raise FormulaSyntaxError("it reads a run of tabs. Name each one, as in Jan!B2 + Feb!B2.")
    tab = tab[1:-1].replace("''", "'") if tab.startswith("'") else tab
    corners = _AREA.fullmatch(place)
    if corners and (
        ":" in place or (corners[1] and corners[2] and column_number(corners[1].lstrip("$")) <= 16384)
    ):
        if tab := tab or own_tab or "":
            left, top, right, bottom = corners.groups("") if ":" in place else corners.groups("")[:2] * 2
            return _area(tab, top, left, bottom, right)
        if not place.isalnum():
            raise FormulaSyntaxError(f"{place} needs the name of its tab, as in Prices!{place}.")
    if not _NAME.fullmatch(place):
        raise FormulaSyntaxError(f"{text} is not a name, a number or text in double quotes.")
    place = _PREFIX.sub("", place)
    if own_tab is not None:
        return Name(f"{tab}!{place}" if tab else place)
    name, *fields = place.split(".")
    return Name(name, tuple(fields))


def _area(tab: str, top: str, left: str, bottom: str, right: str) -> Area:
    # Google Sheets' A2:A goes on to the last row.
    if bool(top) != bool(bottom):
        top, bottom = top or bottom, f"${LAST_ROW}"
    rows = sorted((int(each.lstrip("$") or 0), each[:1] not in "$") for each in (top, bottom))
    columns = sorted((column_number(each.lstrip("$")), each[:1] not in "$") for each in (left, right))
    sides = rows[0], columns[0], rows[1], columns[1]
    return Area(tab, rows[0][0], columns[0][0], rows[1][0], columns[1][0], tuple(moves for _, moves in sides))


def _column(table: str, brackets: str) -> Column:
    inside = brackets[1:-1].strip()
    parts = ["#this row"] if inside.startswith("@") else []
    inside = inside.removeprefix("@")
    items = _BRACKETED.findall(inside) if inside.startswith("[") else [inside]
    parts += [item.lower() for item in items if item.startswith("#")]
    names = [re.sub(r"'([\[\]#'@])", r"\1", item).strip() for item in items if not item.startswith("#")]
    return Column(table, names[0] if names else "", names[-1] if names else "", tuple(parts))
