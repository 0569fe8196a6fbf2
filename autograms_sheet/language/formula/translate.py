"""A tree to the text that the engine is given, in which it means what it means in Excel.

The engine compares and joins all 17 digits of a number, takes É and é to differ, and gives a function that
takes one value only the first of many. The functions with an underscore, in `mends.py`, make up for that.
"""

from collections.abc import Callable, Mapping
from itertools import zip_longest
from typing import NamedTuple

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.functions import FUNCTIONS
from autograms_sheet.language.formula.mends import EQUIVALENTS
from autograms_sheet.language.formula.tree import Area, Array, Call, Column, Constant, Error, Name, Tree

COMPARISONS = frozenset({"=", "<>", "<", "<=", ">", ">="})
# The arguments of which one is the result.
BRANCHES = {
    **dict.fromkeys(("IF", "CHOOSE"), slice(1, None)),
    **dict.fromkeys(("IFERROR", "IFNA"), slice(None)),
    "IFS": slice(1, None, 2),
    "SWITCH": slice(2, None, 2),
}
LISTS = frozenset(
    """CHOOSECOLS CHOOSEROWS DROP FILTER HSTACK SEQUENCE SORT SORTBY TAKE TEXTSPLIT TRANSPOSE UNIQUE
    VSTACK""".split()  # noqa: SIM905
)
_ROUNDS = (
    "CEILING",
    "CEILING.MATH",
    "DOLLAR",
    "EVEN",
    "FIXED",
    "FLOOR",
    "FLOOR.MATH",
    "INT",
    "MROUND",
    "ODD",
)
_GIVES_TEXT = frozenset(
    {"&", "CONCAT", "LEFT", "MID", "RIGHT", "SUBSTITUTE", "TEXT", "TEXTAFTER", "TEXTBEFORE", "TRIM"}
)
_CATCHES = frozenset({"COUNTA", "IFNA", *(name for name in FUNCTIONS if name.startswith("IS"))})
_TAKE_LISTS = ("LOWER", "PROPER", "UPPER")
_JOINS = ("&", "CONCAT", "CONCATENATE")
# Where a lookup says how to match, and the ways in which it takes no wildcards.
_MATCH_MODE = {"VLOOKUP": 3, "HLOOKUP": 3, "MATCH": 2, "XLOOKUP": 4, "XMATCH": 2}


class Piece(NamedTuple):
    text: str
    is_many: bool = False
    is_tidy: bool = False
    is_grid: bool = True


def _constant(value: float | str | bool | None) -> str:
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else repr(value).upper()


def _has_wildcards(call: Call) -> bool:
    at = _MATCH_MODE.get(call.name)
    if at is None or at >= len(call.arguments):
        return call.name == "SEARCH"
    mode = call.arguments[at]
    if not isinstance(mode, Constant):
        return mode != Call("TRUE", ()) and not (isinstance(mode, Call) and mode.name == "-")
    return mode.value == 2 if call.name.startswith("X") else not mode.value


class Translator:
    """`authored` gives what the author wrote for a part that no user can change, or else None."""

    def __init__(self, locale: str, authored: Callable[[Tree], Tree | None] = lambda _: None) -> None:
        self._locale, self._authored = locale, authored
        self._own: Mapping[str, Piece] = {}

    def whole(self, tree: Tree) -> Piece:
        """Excel takes a last sum that is nearly nothing to be nothing, so that 0.1 + 0.2 - 0.3 is 0."""
        if isinstance(tree, Call) and tree.name == "-" and len(tree.arguments) == 2:
            left, right = map(self._number, tree.arguments)
            if not (left.is_many or right.is_many):
                return Piece(f"_MINUS({left.text}+0,{right.text}+0)")
            return Piece(f"({left.text}-{right.text})", True)
        return self.piece(tree)

    def piece(self, tree: Tree) -> Piece:
        match tree:
            case Constant(value):
                return Piece(_constant(value), is_tidy=True)
            case Error(text):
                return Piece(text, is_tidy=True)
            case Array(rows):
                return Piece("{" + ";".join(",".join(map(_constant, row)) for row in rows) + "}", True, True)
            case Name(name, fields):
                if fields:
                    raise CellFault(f"{name} is named by LET, so it has no columns. Use INDEX({name}, 1, 2).")
                return self._own[name.casefold()]
            case Call("TODAY" | "NOW" as name):
                return Piece(f"clock!A{1 + (name == 'NOW')}")
            case Call("LET"):
                return self._let(tree)
            case Call(name):
                return self._function(tree) if name in FUNCTIONS else self._operator(tree)
        assert not isinstance(tree, Area | Column)
        return Piece(tree.place(), tree.is_many, tree.is_tidy, tree.is_grid)

    def _let(self, call: Call) -> Piece:
        outer, texts = self._own, list[str]()
        for given, tree in zip(call.arguments[:-1:2], call.arguments[1::2], strict=True):
            if not isinstance(given, Name):
                raise CellFault("LET takes a name and then its value, as in LET(net, price * 2, net + 1).")
            value, name = self._caught(tree), f"own_{len(self._own)}_{len(texts)}"
            self._own = {**self._own, given.name.casefold(): value._replace(text=name)}
            texts += [name, value.text]
        result, self._own = self.piece(call.arguments[-1]), outer
        return result._replace(text=f"LET({','.join(texts)},{result.text})")

    def _operator(self, call: Call) -> Piece:
        if call.name in COMPARISONS and any(map(_is_ascii, call.arguments)):
            pieces = [_mended("_DIGITS", self.whole(each)) for each in call.arguments]
        elif call.name in COMPARISONS:
            pieces = [
                Piece(f"_FOLDED({each.text})", each.is_many) for each in map(self.whole, call.arguments)
            ]
        elif call.name == "&":
            pieces = [_mended("_WORDS", self.piece(each)) for each in call.arguments]
        else:
            is_sum = call.name in "+-*/^%" and (call.name, len(call.arguments)) != ("+", 1)
            pieces = list(map(self._number if is_sum else self.piece, call.arguments))
        first, *second = (piece.text for piece in pieces)
        is_many = call.name == ":" or (call.name != "@" and any(piece.is_many for piece in pieces))
        text = (
            f"{first}{call.name}{second[0]}"
            if second
            else f"{first}%"
            if call.name == "%"
            else call.name + first
        )
        return Piece(f"({text})", is_many, call.name in COMPARISONS or call.name == "&")

    def _argument(self, call: Call, position: int) -> Piece:
        name, tree, takes = call.name, call.arguments[position], FUNCTIONS[call.name].takes(position)
        if takes == "c" or (takes == "k" and _has_wildcards(call)):
            piece = self._pattern(tree, is_criterion=takes == "c")
            if name in ("HLOOKUP", "MATCH", "VLOOKUP"):
                return Piece(f"_SOUGHT({piece.text})", piece.is_many)
        elif name in ("VALUE", "DATEVALUE"):
            piece = self._read(self.piece(tree))
        elif takes == "n" or (name == "TEXT" and not position):
            piece = self._number(tree)
        elif name == "COUNT" and isinstance(tree, Call):
            piece = Piece(f'IFERROR({self.piece(tree).text},"")')
        elif name in _CATCHES and not (name == "IFNA" and position):
            piece = self._caught(tree)
        else:
            piece = self.piece(tree)
        is_case = name == "SWITCH" and (not position or (position % 2 and position < len(call.arguments) - 1))
        if is_case or (name == "SEARCH" and takes != "n"):
            return Piece(f"{'_FOLDED' if is_case else '_LOWER'}({piece.text})", piece.is_many)
        if takes in "tj":
            return _mended("_WORDS", piece)
        return _mended("_DIGITS", piece) if takes in "kc" or (name in _ROUNDS and not position) else piece

    def _caught(self, tree: Tree) -> Piece:
        """The errors of many of the engine's functions pass through all others but IFERROR and TRANSPOSE."""
        piece = self.piece(tree)
        if not isinstance(tree, Call) or tree.name in ("OFFSET", ":"):
            return piece
        return piece._replace(text=f"TRANSPOSE(TRANSPOSE({piece.text}))")

    def _function(self, call: Call) -> Piece:
        pieces = [self._argument(call, position) for position in range(len(call.arguments))]
        takes_one = (
            "" if call.name in _TAKE_LISTS else "ntvkcx" if call.name in ("IFS", "SWITCH") else "ntvkc"
        )
        takes = FUNCTIONS[call.name].takes
        lifted = [at for at, piece in enumerate(pieces) if piece.is_many and takes(at) in takes_one]
        texts = [piece.text for piece in pieces]
        slots = [f"{{{at}}}" if text else "" for at, text in enumerate(texts)]
        template = _template(call, slots)
        if lifted:
            marks = "".join("*" if at in lifted else "." for at in range(len(texts)))
            given = ",".join(text or "0" for text in texts)
            return Piece(f'_EACH({_constant(template)},"{marks}",{given})', True)
        return Piece(template.format(*texts), _gives_many(call, pieces))

    def _number(self, tree: Tree) -> Piece:
        """The engine would take 3/4/2027 to be in March wherever it is, and cannot read 1,200."""
        piece = self.piece(tree)
        if isinstance(tree, Constant | Call):
            is_text = isinstance(tree.value, str) if isinstance(tree, Constant) else tree.name in _GIVES_TEXT
        else:
            is_text = not isinstance(tree, Error | Array | Name | Column | Area) and tree.may_be_text
        return self._read(piece) if is_text else piece

    def _read(self, piece: Piece) -> Piece:
        return Piece(f"_READ({piece.text},{_constant(self._locale)})", piece.is_many)

    def _pattern(self, tree: Tree, *, is_criterion: bool) -> Piece:
        """Only the author's own `*`, `?` and `>` match other things. Anyone else's match themselves."""
        if (written := self._authored(tree)) is tree or isinstance(tree, Constant | Array):
            return self.piece(tree)
        if written:
            return self._pattern(written, is_criterion=is_criterion)
        if isinstance(tree, Call) and tree.name in _JOINS:
            pieces = []
            for part in tree.arguments:
                pieces.append(_mended("_WORDS", self._pattern(part, is_criterion=is_criterion)))
                is_criterion = is_criterion and part == Constant("")
            return Piece(f"({'&'.join(each.text for each in pieces)})", any(p.is_many for p in pieces), True)
        if isinstance(tree, Call) and tree.name in ("IF", "IFERROR", "CHOOSE"):
            results = range(len(tree.arguments))[BRANCHES[tree.name]]
            pieces = [
                self._pattern(part, is_criterion=is_criterion) if at in results else self.piece(part)
                for at, part in enumerate(tree.arguments)
            ]
            return Piece(f"{tree.name}({','.join(each.text for each in pieces)})", _gives_many(tree, pieces))
        piece = self.piece(tree)
        return Piece(f"_LITERAL({piece.text},{int(is_criterion)})", piece.is_many, True)


def _template(call: Call, slots: list[str]) -> str:
    """The call, with {0} for its first argument. Each argument is there once, so that nesting stays small."""
    is_of_cells = call.name in ("ROWS", "COLUMNS") and not isinstance(call.arguments[0], Call)
    if call.name not in EQUIVALENTS or is_of_cells:
        return f"{call.name}({','.join(slots)})"
    parameters, formula = EQUIVALENTS[call.name]
    if not parameters:
        return formula.replace("{all}", ",".join(slots))
    given = zip_longest(parameters.split(), slots, fillvalue="")
    return f"LET({''.join(f'{name},{slot or 0},' for name, slot in given)}{formula})"


def _is_ascii(tree: Tree) -> bool:
    """Whether it surely has no letter whose capital the engine does not know."""
    if isinstance(tree, Call):
        return tree.name in "+-*/^%" and tree != Call("+", tree.arguments[:1])
    if isinstance(tree, Constant | Array):
        return str(tree).isascii()
    return not isinstance(tree, Error | Name | Column | Area) and tree.is_ascii


def _mended(mend: str, piece: Piece) -> Piece:
    return piece if piece.is_tidy else Piece(f"{mend}({piece.text})", piece.is_many, True)


def _gives_many(call: Call, pieces: list[Piece]) -> bool:
    """It does no harm to say so of what turns out to be one value."""
    if call.name in BRANCHES or call.name in ("ROW", "COLUMN", *_TAKE_LISTS):
        return any(piece.is_many for piece in pieces)
    if call.name == "INDEX":
        # A row or column number of 0, or none, stands for them all.
        is_whole = any(isinstance(each, Constant) and not each.value for each in call.arguments[1:])
        return pieces[0].is_many and (is_whole or (pieces[0].is_grid and len(pieces) < 3))
    if call.name == "XLOOKUP":
        return pieces[2].is_many and pieces[2].is_grid
    return call.name in LISTS or call.name == "OFFSET"
