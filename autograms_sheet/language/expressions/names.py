"""What a sheet's names stand for. That decides how some text is read: `Rooms[name]`, or `first & last`."""

import ast
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from autograms_sheet.language.formula.calculator.results import Calculator
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.language.tables import Table
from autograms_sheet.problems import fold


class Kind(Enum):
    TEXT = auto()
    NUMBER = auto()
    YES_NO = auto()
    MOMENT = auto()
    COLLECTION = auto()


@dataclass(frozen=True)
class Names:
    """`variables` has the kind of those that only ever hold one. `folded` gives their own spelling.

    `functions` are a Python agent's. With `is_python`, what Python can run is never doubted.
    `tables` is filled in once every cell has been read, with those that are used.
    """

    variables: Mapping[str, Kind | None] = field(default_factory=dict)
    folded: Mapping[str, str] = field(default_factory=dict)
    is_table: Callable[[str], bool] = lambda _: False
    functions: Container[str] = ()
    is_python: bool = False
    tables: dict[str, Table] = field(default_factory=dict)
    calculator: Calculator | None = None

    def spelling(self, name: str) -> str:
        """As in Excel, letter case does not count. But the variable `slots` is not the table `Slots`."""
        if name in self.variables or self.is_table(name):
            return name
        return self.folded.get(fold(name), name)

    def is_own(self, name: str) -> bool:
        return self.spelling(name) in self.variables or self.is_table(name)

    def is_callable(self, name: str) -> bool:
        return name in self.functions or (name in HELPERS and name not in self.variables)


_MADE_BY = {
    **dict.fromkeys(("str", "lower", "upper", "strip", "title", "join", "strftime"), Kind.TEXT),
    **dict.fromkeys(("int", "float", "len", "round", "abs"), Kind.NUMBER),
    **dict.fromkeys(("bool", "any", "all", "startswith", "endswith"), Kind.YES_NO),
    **dict.fromkeys(("today", "now", "date", "time", "datetime"), Kind.MOMENT),
    **dict.fromkeys(("set", "frozenset", "list", "dict", "sorted", "keys", "items"), Kind.COLLECTION),
}
_CONSTANTS = {str: Kind.TEXT, int: Kind.NUMBER, float: Kind.NUMBER, bool: Kind.YES_NO}


def kind_of(python: ast.expr, variables: Mapping[str, Kind | None]) -> Kind | None:
    """None unless the text alone shows it."""
    match python:
        case ast.Constant(value):
            return _CONSTANTS.get(type(value))
        case ast.Name(name):
            return variables.get(name)
        case ast.JoinedStr():
            return Kind.TEXT
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return Kind.YES_NO
        case ast.List() | ast.Set() | ast.Dict() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            return Kind.COLLECTION
        case ast.Call(ast.Name(function) | ast.Attribute(attr=function)):
            return _MADE_BY.get(function)
        case ast.UnaryOp(ast.USub(), operand):
            return kind_of(operand, variables)
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() | ast.BitXor(), right):
            kinds = {kind_of(left, variables), kind_of(right, variables)}
            return next((kind for kind in (Kind.TEXT, Kind.COLLECTION, Kind.YES_NO) if kind in kinds), None)
    return None
