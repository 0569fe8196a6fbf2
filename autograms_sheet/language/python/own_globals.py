"""Gives each conversation its own copy of what a Python agent's code changes outside its local variables.

While a cell runs, the conversation's values take the place of the file's, so that every function, class and
module stays the object that it was. The compiler finds which values those are.
"""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from autograms_sheet.language.data import SCALARS
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.objects import Objects, by_name
from autograms_sheet.problems import Problem, RunError

# One for the process, since two agents, or two versions of one, may import the same module.
SWAPPING = threading.RLock()
_LONGEST_WAIT = 300
_CIRCULAR = "it holds itself, so it cannot be saved. Make it flatter."
UNSET = object()
MAKE_AT_THE_TOP = "Make it at the top of the file, and keep what belongs to one conversation as data."


@dataclass(eq=False)
class Scope:
    """A module's globals, the attributes of a class or a function, its defaults, or a closure's variable.

    `changed` gives the line behind each name that a conversation has to itself. `any_name_at` is a line that
    may set any name. `made_once` are set on first use, to something that no conversation affects.
    """

    address: str
    read: Callable[[], Mapping[str, Any]]
    write: Callable[[str, Any], None]
    changed: dict[str, str] = field(default_factory=dict)
    any_name_at: str = ""
    made_once: set[str] = field(default_factory=set)


Slot = tuple[Scope, str]


@dataclass
class Globals:
    """`used_by` are the names through which a cell can come to the `scopes`. `named` is all that saved values
    can refer to. `shared` are the changes that cannot be kept to one conversation.
    """

    objects: Objects
    scopes: list[Scope]
    used_by: set[str]
    named: dict[str, Any]
    shared: list[Problem]


class OwnGlobals:
    """One conversation's values, for one turn. `saved` is the turn's own copy of those in the state."""

    def __init__(self, file: Globals, saved: dict[str, Any], *, must_be_saved: bool) -> None:
        self._must_be_saved = must_be_saved
        self._file, self._objects, self._saved = file, file.objects, saved
        self._values: dict[Slot, Any] | None = None
        self._untouched: dict[Slot, bytes] = {}

    def are_used_by(self, names: Iterable[str]) -> bool:
        return not self._file.used_by.isdisjoint(names)

    def _load(self) -> dict[Slot, Any]:
        scopes, values = {scope.address: scope for scope in self._file.scopes}, dict[Slot, Any]()
        unpack = self._objects.unpacker(self._file.named)
        for key, packed in self._saved.items():
            address, _, name = key.rpartition(".")
            try:
                values |= {(scopes[address], name): unpack(packed)} if address in scopes else {}
            except Exception:  # The author's own classes can raise anything.
                raise CellFault(
                    f'This conversation\'s "{name}" holds an object that was not saved, or that the file no '
                    "longer has. Restart the conversation: its history is kept."
                ) from None
        fresh = [
            (each, name) for each in scopes.values() for name in each.changed if (each, name) not in values
        ]
        copies = self._objects.copy([scope.read().get(name, UNSET) for scope, name in fresh])
        self._untouched = dict(zip(fresh, map(self._objects.snapshot, copies), strict=True))
        return values | dict(zip(fresh, copies, strict=True))

    def _take_back(self, values: dict[Slot, Any], scope: Scope, before: dict[str, Any]) -> None:
        now = dict(scope.read())
        others = (name for name in now | before if not name.startswith("__")) if scope.any_name_at else ()
        for name in {*others, *(name for each, name in values if each is scope)}:
            value, original = now.get(name, UNSET), before.get(name, UNSET)
            is_library_object = not (
                type(value) in SCALARS or value is UNSET or self._objects.is_copied(value)
            )
            if name in scope.made_once and is_library_object:
                # A client that is made on first use is as good as one made at the top of the file.
                scope.changed.pop(name, None)
                values.pop((scope, name), None)
            elif value is not original or (scope, name) in values:
                values[scope, name] = value
                scope.write(name, original)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        if not SWAPPING.acquire(timeout=_LONGEST_WAIT):
            raise CellFault("Another conversation's code has been using the file's globals for too long.")
        with ExitStack() as stack:
            stack.callback(SWAPPING.release)
            values = self._values = self._load() if self._values is None else self._values
            for scope in self._file.scopes:
                stack.callback(self._take_back, values, scope, dict(scope.read()))
            for (scope, name), value in values.items():
                if name in scope.changed or name not in scope.made_once:
                    scope.write(name, value)
            yield

    def _name_of(self, value: Any) -> str:
        if name := next((name for name, each in [*self._file.named.items()] if each is value), ""):
            return name
        if self._must_be_saved:
            raise CellFault(f"it holds a {type(value).__name__}, which cannot be saved. {MAKE_AT_THE_TOP}")
        # A lone conversation can go on with it, for as long as this process lasts.
        self._file.named[name := secrets.token_hex(8)] = value
        return name

    def to_save(self, variables: Iterable[Any], why_not_data: Callable[[Any], str]) -> dict[str, Any]:
        """The values that have changed, and those that share a list or the like with something saved."""
        if self._values is None:
            return self._saved
        objects, pack, saved = self._objects, self._objects.packer(self._name_of), dict(self._saved)
        left, held = dict(self._values), objects.mutable_ids(*variables)
        due = [slot for slot, value in left.items() if self._untouched.get(slot) != objects.snapshot(value)]
        while True:
            for scope, name in due:
                held |= objects.mutable_ids(value := left.pop((scope, name)))
                try:
                    packed = saved[f"{scope.address}.{name}"] = pack(value)
                    reason = why_not_data(packed)
                except CellFault as fault:
                    reason = fault.message
                except RecursionError:
                    reason = _CIRCULAR if self._must_be_saved else ""
                    if not reason:
                        saved[f"{scope.address}.{name}"] = by_name(self._name_of(value))
                if reason:
                    where = scope.changed.get(name, scope.any_name_at)
                    raise RunError(f'{where}: "{name}" is kept with the conversation, but {reason}')
            due = [
                slot for slot, value in left.items() if held and not held.isdisjoint(objects.contents(value))
            ]
            if not due:
                return saved
