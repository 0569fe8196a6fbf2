"""Runs the cells of a Python agent in this process, as Python would. Its file is trusted."""

import ast
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, islice
from types import CodeType
from typing import Any

from autograms_sheet.language.code import Code
from autograms_sheet.language.data import weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.sandbox import explain
from autograms_sheet.problems import Address, AutogramsError

_VALUE = "_value_"
_ROUND = "_round_"
_MOST_ROUNDS = 20_000_000
_MOST_ITEMS = 1_000_000
_LAZY = (range, KeysView, ValuesView, ItemsView, zip, enumerate, map, filter, reversed)


@dataclass(eq=False)
class Host(Mapping[str, Any]):
    """The names that a Python agent's cells take from its file, each looked up when it is used.

    `places` gives the file and line behind each cell. `scratch` names are used in one row only, so they
    may hold any object. `trusted` is the code that came from the file: any other stays in the sandbox.
    """

    lookups: dict[str, Callable[[], Any]] = field(default_factory=dict)
    places: dict[Address, str] = field(default_factory=dict)
    scratch: set[str] = field(default_factory=set)
    trusted: set[str] = field(default_factory=set)

    def __getitem__(self, name: str) -> Any:
        return self.lookups[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self.lookups)

    def __len__(self) -> int:
        return len(self.lookups)

    def __bool__(self) -> bool:
        return bool(self.lookups or self.places)


def is_trusted(code: Code, host: Mapping[str, object]) -> bool:
    return isinstance(host, Host) and code.source in host.trusted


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


class _Endless(BaseException):
    """No `except Exception` in the loop can swallow it."""


def _round_counter() -> Callable[[], None]:
    rounds = count()

    def count_round() -> None:
        if next(rounds) > _MOST_ROUNDS:
            raise _Endless

    return count_round


@lru_cache(maxsize=4096)
def _compiled(code: Code) -> CodeType:
    body = deepcopy(list(code.statements))
    # A thread cannot be stopped from outside, so a loop that never ends has to stop itself.
    for node in ast.walk(ast.Module(body, [])):
        if isinstance(node, ast.While):
            node.body.insert(0, ast.Expr(ast.Call(ast.Name(_ROUND, ast.Load()), [], [])))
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
    names[_ROUND] = _round_counter()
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
    except _Endless:
        raise CellFault(f"A while loop went round {_MOST_ROUNDS:,} times. Check that it can end.") from None
    except (Exception, SystemExit) as error:  # The author's own code can raise anything.
        raise explain(error) from error
    weigh([variables[name] for name in code.reads if name in variables])
    return value, assigned
