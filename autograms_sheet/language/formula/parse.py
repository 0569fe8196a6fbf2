"""A formula that is written in a row, and what it uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.functions import check_call
from autograms_sheet.language.formula.syntax import read_typed
from autograms_sheet.language.formula.tree import Area, Call, Column, Name, Tree, walk


@dataclass(frozen=True, eq=False, slots=True)
class Formula:
    """`names` are spelled as written, and leave out LET's own. `r.name` counts as "r"."""

    source: str
    tree: Tree
    names: frozenset[str]
    functions: frozenset[str]
    operators: frozenset[str]
    columns: tuple[Column, ...]
    areas: tuple[Area, ...]

    @property
    def tables(self) -> frozenset[str]:
        """The `Tab` of each `Tab[column]` and `Tab!A:A`."""
        whole_columns = (area.tab for area in self.areas if not area.top)
        return frozenset((*(column.table for column in self.columns), *whole_columns))

    def check(self) -> None:
        """Raises a CellFault for a function that is unknown, refused, or given too few or many arguments."""
        check_calls(self.tree)
        for name in self.functions & {"COLUMN", "OFFSET", "ROW"}:
            message = f"{name} works only on a calculator tab, where cells have places. Use INDEX or MATCH."
            raise CellFault(message, "unsupported-function")


def check_calls(tree: Tree) -> None:
    for part in walk(tree):
        if isinstance(part, Call) and part.name[0].isidentifier():
            check_call(part.name, len(part.arguments))


def free_names(tree: Tree, bound: frozenset[str] = frozenset()) -> Iterator[Name]:
    if isinstance(tree, Name) and tree.name.casefold() not in bound:
        yield tree
    elif isinstance(tree, Call):
        arguments = list(tree.arguments)
        while tree.name == "LET" and len(arguments) > 2 and isinstance(own := arguments[0], Name):
            yield from free_names(arguments[1], bound)
            bound, arguments = bound | {own.name.casefold()}, arguments[2:]
        for argument in arguments:
            yield from free_names(argument, bound)


@lru_cache(maxsize=4096)
def parse_formula(text: str) -> Formula:
    tree = read_typed(text)
    parts = list(walk(tree))
    called = frozenset(part.name for part in parts if isinstance(part, Call))
    functions = frozenset(name for name in called if name[0].isidentifier())
    return Formula(
        text,
        tree,
        frozenset(each.name for each in free_names(tree)),
        functions,
        called - functions,
        tuple(part for part in parts if isinstance(part, Column)),
        tuple(part for part in parts if isinstance(part, Area)),
    )
