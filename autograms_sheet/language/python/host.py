"""Runs the cells of a Python agent in this process, as Python would. Its file is trusted."""

import ast
import os
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from types import CodeType
from typing import Any

from autograms_sheet.language.data import MAX_DEPTH, SCALARS, weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.python.objects import LIBRARIES
from autograms_sheet.language.python.own_globals import Globals, OwnGlobals
from autograms_sheet.problems import Address, AutogramsError, SheetError

_VALUE = "_value_"
_ROUND = "_round_"
_MOST_ROUNDS = 20_000_000
_MOST_ITEMS = 1_000_000
_CELL = "<cell>"
_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"


@dataclass(eq=False)
class Host(Mapping[str, Any]):
    """The names that a Python agent's cells take from its file, each looked up when it is used.

    `places` gives the file and lines behind each cell, and `line_places` those behind each line of a python
    cell. `needed_after` gives the variables that may be read after each row. `trusted` is the code that came
    from the file: any other stays in the sandbox. `globals` are those that its code changes. `schemas`
    names, for each thought that writes JSON, the variable that holds its schema.
    """

    lookups: dict[str, Callable[[], Any]] = field(default_factory=dict)
    places: dict[Address, str] = field(default_factory=dict)
    line_places: dict[tuple[Address, int], str] = field(default_factory=dict)
    needed_after: dict[str, set[str]] = field(default_factory=dict)
    trusted: set[str] = field(default_factory=set)
    why_no_start: str = ""
    globals: Globals | None = None
    serves_many: bool = False
    schemas: dict[str, str] = field(default_factory=dict)
    max_tokens: int | None = None
    max_input_tokens: int | None = None

    def __getitem__(self, name: str) -> Any:
        return self.lookups[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self.lookups)

    def __len__(self) -> int:
        return len(self.lookups)

    def __bool__(self) -> bool:
        return bool(self.lookups or self.places)


class _Failed(CellFault):
    """`line` counts from the top of the cell."""

    def __init__(self, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        self.line = next((frame.lineno for frame in frames if frame.filename == _CELL), None)
        own = [frame for frame in frames if not frame.filename.startswith(("<", _PACKAGE, *LIBRARIES))]
        message = f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(error, AutogramsError):
            message = error.message
        for frame in own[-1:]:
            message += f" (in {frame.name}, {Path(frame.filename).name}, line {frame.lineno})"
        super().__init__(message)


def needs_host(code: Code, variables: Mapping[str, Any], host: Mapping[str, object]) -> bool:
    """Whether it is the file's own code, and more than a sum that is quicker done without a thread."""
    if not is_trusted(code, host):
        return False
    return any(name in host or type(variables.get(name)) not in SCALARS for name in code.reads)


def is_trusted(code: Code, host: Mapping[str, object]) -> bool:
    return isinstance(host, Host) and code.source in host.trusted


def schema_variable(row: str, host: Mapping[str, object]) -> str | None:
    return host.schemas.get(row) if isinstance(host, Host) else None


def place_of(address: Address, host: Mapping[str, object]) -> str:
    """The cell or, in a Python agent, the line behind it."""
    return host.places.get(address, str(address)) if isinstance(host, Host) else str(address)


def pin_to_line(error: AutogramsError, host: Mapping[str, object]) -> None:
    """The author of a Python agent has lines to look at, and no cells."""
    if isinstance(host, Host) and error.address and (place := host.places.get(error.address)):
        if isinstance(fault := error.__context__, _Failed) and fault.line:
            place = host.line_places.get((error.address, fault.line), place)
        error.message, error.address = f"{place}: {error.message}", None


def why_not_data(value: Any) -> str:
    """A subclass, such as Counter, does not count: it would come back as something else."""
    level = [value]
    for _ in range(MAX_DEPTH):
        inner: dict[int, Any] = {}
        for item in level:
            if type(item) in (dict, list, tuple, set, frozenset):
                parts = (*item, *item.values()) if type(item) is dict else item
                inner |= {id(part): part for part in parts if type(part) not in SCALARS}
            elif type(item) not in SCALARS:
                return (
                    f"it holds a {type(item).__name__}, which cannot be saved. Keep text, numbers, dates, "
                    "or lists and dictionaries of those."
                )
        if not (level := list(inner.values())):
            break
    try:
        weigh(value)
    except CellFault as fault:
        return f"it cannot be saved. {fault.message}"
    return ""


def _globals_of(host: Mapping[str, object]) -> Globals | None:
    return host.globals if isinstance(host, Host) else None


def admit_many(host: Mapping[str, object]) -> None:
    """Call it before an agent holds several people's conversations. Raises SheetError if they would mix."""
    if (file := _globals_of(host)) and file.shared:
        raise SheetError([replace(problem, severity="error") for problem in file.shared])
    if isinstance(host, Host):
        host.serves_many = True


def serves_many(host: Mapping[str, object]) -> bool:
    return isinstance(host, Host) and host.serves_many


def own_globals(host: Mapping[str, object], saved: dict[str, Any]) -> OwnGlobals | None:
    """None if the agent's code changes nothing but its local variables."""
    file = _globals_of(host)
    return OwnGlobals(file, saved, must_be_saved=serves_many(host)) if file and file.scopes else None


def _with_globals(
    own: OwnGlobals | None, names: Collection[str], variables: Mapping[str, Any]
) -> AbstractContextManager[None]:
    """Code that cannot come to them does not wait for other conversations. An object may lead anywhere."""
    if own and (own.are_used_by(names) or any(why_not_data(variables.get(name)) for name in names)):
        return own.in_place()
    return nullcontext()


def objects_as_text(
    names: Iterable[str], variables: Mapping[str, Any], host: Mapping[str, object], own: OwnGlobals | None
) -> dict[str, str]:
    """A template is given only data, so an object goes in as an f-string would show it."""
    if not (isinstance(host, Host) and host.trusted):
        return {}
    objects = [name for name in names if why_not_data(variables.get(name))]
    with _with_globals(own, objects, variables):
        try:
            return {name: f"{variables[name]}" for name in objects}
        except Exception as error:  # The author's own __str__ can raise anything.
            raise _Failed(error) from error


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
        body[-1] = ast.copy_location(ast.Assign([ast.Name(_VALUE, ast.Store())], body[-1].value), body[-1])
    elif isinstance(body[-1], ast.Assign) and isinstance(last := body[-1].targets[0], ast.Name):
        body.append(ast.Assign([ast.Name(_VALUE, ast.Store())], ast.Name(last.id, ast.Load())))
    return compile(ast.fix_missing_locations(ast.Module(body, [])), _CELL, "exec")


def run_on_host(
    code: Code, variables: Mapping[str, Any], host: Mapping[str, Any], own: OwnGlobals | None
) -> tuple[Any, dict[str, Any]]:
    try:
        with _with_globals(own, code.reads, variables):
            names = {name: each[name] for each in (host, variables) for name in code.reads if name in each}
            names[_ROUND] = _round_counter()
            exec(_compiled(code), names)
    except CellFault:
        raise
    except _Endless:
        raise CellFault(f"A while loop went round {_MOST_ROUNDS:,} times. Check that it can end.") from None
    except (Exception, SystemExit) as error:  # The author's own code can raise anything.
        raise _Failed(error) from error
    return names.get(_VALUE), {name: names[name] for name in sorted(code.writes) if name in names}
