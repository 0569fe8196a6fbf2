"""A tree to the text that the engine is given, in which it means what it means in Excel.

The engine compares and joins all 17 digits of a number, and gives a function that takes one value only the
first of many. The functions with an underscore, in `mends.py`, make up for that.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.functions import FUNCTIONS
from autograms_sheet.language.formula.mends import MENDED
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
    """CHOOSECOLS CHOOSEROWS DROP FILTER HSTACK MMULT SEQUENCE SORT SORTBY TAKE TEXTSPLIT TRANSPOSE UNIQUE
    VSTACK""".split()  # noqa: SIM905
)
_ROUNDS = frozenset(
    """CEILING CEILING.MATH DOLLAR EVEN FIXED FLOOR FLOOR.MATH INT MROUND ODD ROUND ROUNDDOWN ROUNDUP TEXT
    TRUNC""".split()  # noqa: SIM905
)
_JOINS = ("&", "CONCAT", "CONCATENATE")
# Where a lookup says how to match, and the ways in which it takes no wildcards.
_MATCH_MODE = {"VLOOKUP": 3, "HLOOKUP": 3, "MATCH": 2, "XLOOKUP": 4, "XMATCH": 2}


class Piece(NamedTuple):
    text: str
    is_many: bool = False
    is_tidy: bool = False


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

    def __init__(self, authored: Callable[[Tree], Tree | None] = lambda _: None) -> None:
        self._authored = authored
        self._own: Mapping[str, Piece] = {}

    def whole(self, tree: Tree) -> Piece:
        """Excel takes a last sum that is nearly nothing to be nothing, so that 0.1 + 0.2 - 0.3 is 0."""
        if isinstance(tree, Call) and tree.name == "-" and len(tree.arguments) == 2:
            left, right = map(self.piece, tree.arguments)
            if not (left.is_many or right.is_many):
                return Piece(f"_MINUS(+{left.text}+0,+{right.text}+0)")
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
            case Call("LET"):
                return self._let(tree)
            case Call(name):
                return self._function(tree) if name in FUNCTIONS else self._operator(tree)
        assert not isinstance(tree, Area | Column)
        return Piece(tree.place(), tree.is_many, tree.is_tidy)

    def _let(self, call: Call) -> Piece:
        outer, texts = self._own, list[str]()
        for given, tree in zip(call.arguments[:-1:2], call.arguments[1::2], strict=True):
            if not isinstance(given, Name):
                raise CellFault("LET takes a name and then its value, as in LET(net, price * 2, net + 1).")
            value, name = self.piece(tree), f"own_{len(self._own)}_{len(texts)}"
            self._own = {**self._own, given.name.casefold(): value._replace(text=name)}
            texts += [name, value.text]
        result, self._own = self.piece(call.arguments[-1]), outer
        return result._replace(text=f"LET({','.join(texts)},{result.text})")

    def _operator(self, call: Call) -> Piece:
        if call.name in COMPARISONS:
            pieces = [_mended("_DIGITS", self.whole(each)) for each in call.arguments]
        elif call.name == "&":
            pieces = [_mended("_WORDS", self.piece(each)) for each in call.arguments]
        else:
            pieces = list(map(self.piece, call.arguments))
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

    def _function(self, call: Call) -> Piece:
        name, pieces, lifted = call.name, [], []
        for position, tree in enumerate(call.arguments):
            takes = FUNCTIONS[name].takes(position)
            if takes == "c" or (takes == "k" and _has_wildcards(call)):
                piece = self._pattern(tree, is_criterion=takes == "c")
            else:
                piece = self.piece(tree)
            if takes in "tj" or (takes == "k" and name == "SEARCH"):
                piece = _mended("_WORDS", piece)
            elif takes in "kc" or (name in _ROUNDS and not position):
                piece = _mended("_DIGITS", piece)
            is_choice = name in ("IFS", "SWITCH")
            lifted += [position] if piece.is_many and (takes in "ntvkc" or is_choice) else []
            pieces.append(piece)
        called = f"_{name}" if name in MENDED else name
        texts = [piece.text for piece in pieces]
        if lifted:
            while not texts[-1]:
                texts.pop()
            marks = "".join("*" if at in lifted else "." if text else " " for at, text in enumerate(texts))
            return Piece(f'_EACH("{called}","{marks}",{",".join(filter(None, texts))})', True)
        return Piece(f"{called}({','.join(texts)})", _gives_many(call, pieces))

    def _pattern(self, tree: Tree, *, is_criterion: bool) -> Piece:
        """Only the author's own `*`, `?` and `>` match other things. Anyone else's match themselves."""
        if (written := self._authored(tree)) is tree or isinstance(tree, Constant | Array):
            return self.piece(tree)
        tree = written or tree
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


def _mended(mend: str, piece: Piece) -> Piece:
    return piece if piece.is_tidy else Piece(f"{mend}({piece.text})", piece.is_many, True)


def _gives_many(call: Call, pieces: list[Piece]) -> bool:
    """It does no harm to say so of what turns out to be one value."""
    if call.name in BRANCHES or call.name in ("ROW", "COLUMN"):
        return any(piece.is_many for piece in pieces)
    return call.name in LISTS or call.name in ("INDEX", "XLOOKUP", "OFFSET")
