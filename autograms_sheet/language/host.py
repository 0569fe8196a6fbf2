"""Runs a cell that uses a Python agent's own functions or imports. That file is trusted, as is its code."""

import ast
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import Any

from autograms_sheet.language.code import Code
from autograms_sheet.language.data import weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.sandbox import explain
from autograms_sheet.problems import Address, AutogramsError

_VALUE = "_value_"
_MOST_ITEMS = 1_000_000
_LAZY = (range, KeysView, ValuesView, ItemsView, zip, enumerate, map, filter, reversed)


@dataclass(eq=False)
class Host(Mapping[str, Any]):
    """The names that a Python agent's cells take from its file, each looked up when it is used.

    `places` gives the file and line behind each cell. `scratch` names are used in one row only, so they
    may hold any object.
    """

    lookups: dict[str, Callable[[], Any]] = field(default_factory=dict)
    places: dict[Address, str] = field(default_factory=dict)
    scratch: set[str] = field(default_factory=set)

    def __getitem__(self, name: str) -> Any:
        return self.lookups[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self.lookups)

    def __len__(self) -> int:
        return len(self.lookups)

    def __bool__(self) -> bool:
        return bool(self.lookups or self.places)


def pin_to_line(error: AutogramsError, host: Mapping[str, object]) -> None:
    """The author of a Python agent has lines to look at, and no cells."""
    if isinstance(host, Host) and error.address in host.places:
        error.message, error.address = f"{host.places[error.address]}: {error.message}", None


def all_items(items: Iterable[Any]) -> list[Any]:
    """A loop that spans rows is saved with the conversation, so its items are gathered first."""
    gathered = list(islice(items, _MOST_ITEMS + 1))
    if len(gathered) > _MOST_ITEMS:
        raise CellFault(f"There are more than {_MOST_ITEMS:,} items to go through. Use a while loop.")
    return gathered


@lru_cache(maxsize=4096)
def _compiled(code: Code) -> CodeType:
    body = list(code.statements)
    if isinstance(body[-1], ast.Expr):
        body[-1] = ast.Assign([ast.Name(_VALUE, ast.Store())], body[-1].value)
    elif isinstance(body[-1], ast.Assign) and isinstance(last := body[-1].targets[0], ast.Name):
        body.append(ast.Assign([ast.Name(_VALUE, ast.Store())], ast.Name(last.id, ast.Load())))
    return compile(ast.fix_missing_locations(ast.Module(body, [])), "<cell>", "exec")


def _is_plain(value: Any) -> bool:
    try:
        weigh(value)
    except CellFault:
        return False
    return True


def _kept(name: str, value: Any) -> Any:
    value = all_items(value) if isinstance(value, _LAZY) else value
    try:
        weigh(value)
    except CellFault as fault:
        what = "A value here" if name.startswith("_") else f'"{name}"'
        raise CellFault(f"{what} is of the type {type(value).__name__}. {fault.message}") from None
    return value


def run_on_host(
    code: Code, variables: Mapping[str, Any], host: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    names = {name: source[name] for source in (host, variables) for name in code.reads if name in source}
    scratch = host.scratch if isinstance(host, Host) else ()
    try:
        exec(_compiled(code), names)
        assigned = {
            name: _kept(name, names[name])
            for name in code.writes
            if name in names and (name not in scratch or _is_plain(names[name]))
        }
        # An object such as a match cannot be kept, but a rule may ask whether there is one.
        value = names.get(_VALUE)
        value = value if _is_plain(value) else (bool(value) if code.expression else None)
    except CellFault:
        raise
    except (Exception, SystemExit) as error:  # The author's own code can raise anything.
        raise explain(error) from error
    weigh([variables[name] for name in code.reads if name in variables])
    return value, assigned
