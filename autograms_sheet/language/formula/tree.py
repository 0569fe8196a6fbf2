"""The parts of a parsed formula."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol


class Constant(NamedTuple):
    """None is an argument that was left out."""

    value: float | str | bool | None


class Error(NamedTuple):
    text: str


class Array(NamedTuple):
    rows: tuple[tuple[float | str | bool, ...], ...]


class Name(NamedTuple):
    """A variable, a table or a defined name. `r.name` has the field "name"."""

    name: str
    fields: tuple[str, ...] = ()


class Column(NamedTuple):
    """`Tab[first]` or `Tab[[first]:[last]]`. `parts` are such as "#this row", in lower case."""

    table: str
    first: str = ""
    last: str = ""
    parts: tuple[str, ...] = ()


class Area(NamedTuple):
    """`Tab!B2:C9`. Whole columns have no `top` and `bottom`, and whole rows no `left` and `right`.

    `moves` says which of the four had no `$`.
    """

    tab: str
    top: int
    left: int
    bottom: int
    right: int
    moves: tuple[bool, ...] = (False,) * 4


class Call(NamedTuple):
    """A function, in capitals, or an operator."""

    name: str
    arguments: tuple["Tree", ...]


class Cells(Protocol):
    """What a name or a reference stands for, once it is known."""

    @property
    def is_many(self) -> bool: ...

    @property
    def is_grid(self) -> bool:
        """Whether it has both several rows and several columns."""

    @property
    def may_be_text(self) -> bool:
        """Whether it is one value that a person may have typed as text."""

    @property
    def is_ascii(self) -> bool:
        """Whether it is sure to be one number, or one text in plain English letters."""

    @property
    def is_tidy(self) -> bool:
        """Whether it is sure to hold no number of more than 15 digits."""

    def place(self) -> str:
        """Where the engine finds it."""


Tree = Constant | Error | Array | Name | Column | Area | Call | Cells


def walk(tree: Tree) -> Iterator[Tree]:
    pending = [tree]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Call):
            pending += reversed(part.arguments)


def changed(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    """Changes each part, the inner ones first."""
    if isinstance(tree, Call):
        tree = Call(tree.name, tuple([changed(argument, change) for argument in tree.arguments]))
    return change(tree)
