"""Finds every variable that outlives a call and that an agent's functions can come to."""

import dis
import importlib
import importlib.util
import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from autograms_sheet.compiler.cell_text import numbered
from autograms_sheet.compiler.mutations import REFLECTION, key_of
from autograms_sheet.compiler.program import first_line_of
from autograms_sheet.language.data import SCALARS
from autograms_sheet.language.python.objects import STANDARD_CLASSES, Objects
from autograms_sheet.language.python.own_globals import UNSET, Scope, Slot
from autograms_sheet.util.reach import reachable


def codes_in(function: FunctionType) -> list[CodeType]:
    """Its own code, and that of the functions and comprehensions within it."""
    codes = [function.__code__]
    for code in codes:
        codes += (each for each in code.co_consts if isinstance(each, CodeType))
    return codes


def defaults_of(function: FunctionType) -> dict[str, Any]:
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    return dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)) | (
        function.__kwdefaults__ or {}
    )


def _set_default(function: FunctionType, name: str, value: Any) -> None:
    if name in (function.__kwdefaults__ or {}):
        function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), name: value}
    else:
        defaults = defaults_of(function) | {name: value}
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        function.__defaults__ = tuple(defaults[each] for each in positional if each in defaults)


def _set_item(names: dict[str, Any], name: str, value: Any) -> None:
    if value is UNSET:
        names.pop(name, None)
    else:
        names[name] = value


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    if value is not UNSET:
        setattr(owner, name, value)
        return
    with suppress(AttributeError):
        delattr(owner, name)


def _read_cell(cell: CellType, name: str) -> dict[str, Any]:
    with suppress(ValueError):
        return {name: cell.cell_contents}
    return {}


class Scopes:
    """`keys` are each slot's names in Mutations. `named` has a lasting name for all that is never copied."""

    def __init__(self, roots: Iterable[FunctionType], objects: Objects) -> None:
        self._objects = objects
        self.by_owner: dict[int, Scope] = {}
        self.functions: list[FunctionType] = []
        self.classes: list[type] = []
        self.keys: defaultdict[Slot, set[str]] = defaultdict(set)
        self.first_use: dict[Slot, str] = {}
        self.contents: dict[Slot, dict[int, Any]] = {}
        self.named: dict[str, Any] = {kind.__name__: kind for kind in (*STANDARD_CLASSES, *SCALARS)}
        self.named["unset"] = UNSET
        # By id: the slots and the uncopied objects that each of these leads to.
        self._links: dict[int | Slot, list[int | Slot]] = {}
        self._pending: list[tuple[Any, str]] = [(root, root.__name__) for root in roots]
        for value, found_in in self._pending:
            if id(value) not in self._links:
                self._links[id(value)] = list(self._visit(value, self._name(value, found_in)))

    def slots_from(self, *starts: int | Slot) -> set[Slot]:
        return {
            each for each in reachable(starts, lambda at: self._links.get(at, ())) if isinstance(each, tuple)
        }

    def _name(self, value: Any, found_in: str) -> str:
        """One that an edit to the file leaves as it is, if there is one."""
        if isinstance(value, FunctionType | type) and "<" not in value.__qualname__:
            found_in = f"{value.__module__.removeprefix('_agent_')}.{value.__qualname__}"
            with suppress(TypeError, OSError):
                found_in = f"{Path(inspect.getfile(value)).stem}.{value.__qualname__}"
        self.named[name := numbered(found_in, self.named.__contains__, "#")] = value
        return name

    def _scope(self, owner: object, address: str, read: Any, write: Any) -> Scope:
        if id(owner) not in self.by_owner:
            taken = {scope.address for scope in self.by_owner.values()}
            self.by_owner[id(owner)] = Scope(numbered(address, taken.__contains__, "#"), read, write)
        return self.by_owner[id(owner)]

    def module(self, names: dict[str, Any]) -> Scope:
        address = Path(names.get("__file__") or str(names.get("__name__"))).stem
        return self._scope(names, address, lambda: names, partial(_set_item, names))

    def _follow(self, values: Iterable[Any], found_in: str) -> list[int | Slot]:
        uncopied = [value for value in values if not self._objects.is_copied(value)]
        self._pending += [(value, found_in) for value in uncopied]
        return [*map(id, uncopied)]

    def _slot(self, scope: Scope, name: str, *keys: str) -> Slot:
        self.keys[slot := (scope, name)].update(keys)
        if slot not in self.contents:
            self.first_use[slot] = first_line_of(self.functions[-1]) if self.functions else ""
            self.contents[slot] = self._objects.contents(scope.read().get(name))
            self._links[slot] = self._follow(self.contents[slot].values(), f"{scope.address}.{name}")
        return slot

    def _attributes(self, scope: Scope, *, is_module: bool = False) -> Iterator[Slot]:
        """With a slot that has no name, which stands for those that are not set yet."""
        for name, value in [*scope.read().items(), ("", None)]:
            if not name.startswith("__") or isinstance(value, FunctionType | classmethod | staticmethod):
                yield self._slot(scope, name, f".{name}", *([name] if is_module else []))

    def _visit(self, value: Any, address: str) -> Iterator[int | Slot]:
        if not self._objects.is_own(value):
            yield from self._follow(self._callbacks(value), address)
        elif isinstance(value, ModuleType):
            self.by_owner[id(value)] = self.module(vars(value))
            yield from self._attributes(self.module(vars(value)), is_module=True)
        else:
            self.functions += [value] if isinstance(value, FunctionType) else []
            scope = self._scope(value, address, partial(vars, value), partial(_set_attribute, value))
            yield from self._attributes(scope)
            if isinstance(value, type):
                self.classes.append(value)
                yield from self._follow(value.__bases__, address)
            else:
                yield from self._visit_function(value, address)

    def _callbacks(self, value: Any) -> Iterator[Any]:
        """The author's code that a library's object, such as a decorator's, may run."""
        held: list[Any] = [type(value)]
        if isinstance(value, property):
            held += value.fget, value.fset, value.fdel
        elif isinstance(value, MethodType | classmethod | staticmethod):
            held += value.__func__, getattr(value, "__self__", None)
        elif isinstance(value, FunctionType):
            held += (each for cell in value.__closure__ or () for each in _read_cell(cell, "").values())
        if not isinstance(value, ModuleType | type):
            with suppress(AttributeError):
                held += object.__getattribute__(value, "__dict__").values()
        return (each for each in held if self._objects.is_own(each) or _wraps_something(each))

    def _visit_function(self, function: FunctionType, address: str) -> Iterator[int | Slot]:
        module, codes = self.module(function.__globals__), codes_in(function)
        used = [each for code in codes for each in dis.get_instructions(code)]
        names = dict.fromkeys(each.argval for each in used if each.opname.endswith(("_GLOBAL", "LOAD_NAME")))
        if not REFLECTION.isdisjoint(name for code in codes for name in code.co_names):
            yield from self._attributes(module, is_module=True)
        yield from (self._slot(module, name, name, f".{name}") for name in names)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            write = partial(lambda cell, _, value: _set_attribute(cell, "cell_contents", value), cell)
            scope = self._scope(cell, f"{address}.<closure>.{name}", partial(_read_cell, cell, name), write)
            yield self._slot(scope, name, key_of(function, name))
        read = partial(defaults_of, function)
        scope = self._scope(read, f"{address}.<defaults>", read, partial(_set_default, function))
        yield from (self._slot(scope, name, key_of(function, name)) for name in read())
        for imported in (each.argval for each in used if each.opname == "IMPORT_NAME"):
            yield from self._follow(self._own_module(imported, function.__globals__), address)

    def _own_module(self, name: str, importer: Mapping[str, Any]) -> Iterator[ModuleType]:
        """One that a function imports only when it runs has globals too."""
        for full in filter(
            None, (name, importer.get("__package__") and f"{importer['__package__']}.{name}".rstrip("."))
        ):
            # If it fails, it will fail again when the function runs, and be reported then.
            with suppress(Exception):
                spec = importlib.util.find_spec(full.partition(".")[0])
                if spec and self._objects.is_own_module(full, spec.origin if spec.has_location else None):
                    yield importlib.import_module(full)


def _wraps_something(value: Any) -> bool:
    return callable(value) and inspect.getattr_static(value, "__wrapped__", None) is not None
