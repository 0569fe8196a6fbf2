"""Works out which of a file's values each conversation needs a copy of, and which cannot be copied."""

import ast
import builtins
import inspect
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableMapping, MutableSequence, MutableSet, Sequence
from functools import cached_property, partial
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from autograms_sheet.compiler.mutations import (
    ANY_CLASS,
    ANY_NAME,
    ITEM,
    MUTATING_METHODS,
    How,
    Mutation,
    Mutations,
    self_key,
)
from autograms_sheet.compiler.program import first_line_of
from autograms_sheet.compiler.scopes import Scopes
from autograms_sheet.language.data import SCALARS
from autograms_sheet.language.python.objects import Objects
from autograms_sheet.language.python.own_globals import MAKE_AT_THE_TOP, Globals, Scope, Slot
from autograms_sheet.problems import Problem

# A library's object whose methods, such as append, change this process's memory rather than a service.
_IN_MEMORY = (MutableSequence, MutableMapping, MutableSet, Iterator, io.StringIO, io.BytesIO)
_IN_MEMORY_PACKAGES = ("queue", "_queue", "asyncio", "numpy", "pandas")
_ON_DISK_PACKAGES = ("shelve", "dbm", "_dbm", "_gdbm", "sqlite3", "tempfile")
_CHANGED = (
    '"{}" is changed here, but a conversation cannot have its own copy of a {}. Change it only at the top of '
    "the file, and keep what belongs to one conversation in a variable, a list or a dictionary."
)
_CACHED = (
    '"{}" has one cache for all conversations, and what it gives is changed, or depends on what is. '
    "Remove its cache."
)


def _package(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _is_in_memory(value: Any) -> bool:
    is_file = isinstance(value, io.IOBase) and not isinstance(value, io.StringIO | io.BytesIO)
    return (isinstance(value, _IN_MEMORY) and not is_file) or _package(value) in _IN_MEMORY_PACKAGES


class SharedState:
    """Where the code leaves it in doubt, a value is copied. Only what is plainly changed is refused."""

    def __init__(self, roots: Sequence[FunctionType]) -> None:
        self._objects = Objects({str(each.__globals__.get("__name__")).partition(".")[0] for each in roots})
        self._scopes = scopes = Scopes(roots, self._objects)
        self._mutations = mutations = Mutations(scopes.functions)
        self._certain: set[Slot] = set()
        self._refusals: dict[tuple[str, str], None] = {}
        for slot, keys in scopes.keys.items():
            self._judge_slot(slot, sorted(keys))
        for kind in scopes.classes:
            for mutation, where in mutations.found[ANY_CLASS].items():
                self._judge((scopes.by_owner[id(kind)], ""), kind, mutation, where)
        for function, where in mutations.opaque.items():
            self._open(scopes.module(function.__globals__), where)
        self._add_aliases()
        self._judge_assignments()
        self._refuse_caches()

    def _mark(self, slot: Slot, where: str, *, is_certain: bool) -> None:
        scope, name = slot
        if name not in scope.changed or (is_certain and slot not in self._certain):
            scope.changed[name] = where
        self._certain |= {slot} if is_certain else set()

    def _open(self, scope: Scope, where: str) -> None:
        """Any of its names may be set, and any of its values changed."""
        scope.any_name_at = scope.any_name_at or where
        for slot, contents in self._scopes.contents.items():
            if slot[0] is scope and any(map(self._objects.is_mutable, contents.values())):
                self._mark(slot, where, is_certain=False)

    def _refuse(self, where: str, message: str) -> None:
        self._refusals[where, message] = None

    def _judge_slot(self, slot: Slot, keys: list[str]) -> None:
        found, value = self._mutations.found, slot[0].read().get(slot[1])
        for mutation, where in (each for key in keys for each in found[key].items()):
            if mutation == Mutation((), How.SET):
                self._mark(slot, where, is_certain=True)
            else:
                self._judge(slot, value, mutation, where)
        # Some objects change with no sign of it where they are used.
        for part in (each for each in self._scopes.contents[slot].values() if type(each) not in (dict, list)):
            if isinstance(part, BuiltinMethodType | MethodType) and part.__name__ in MUTATING_METHODS:
                self._judge(slot, part.__self__, Mutation((), How.METHOD), self._scopes.first_use[slot])
            elif isinstance(part, defaultdict | partial):
                self._judge(slot, part, Mutation((), How.LENT), self._scopes.first_use[slot])
            elif self._objects.is_own_class(type(part)):
                for kind in type(part).__mro__:
                    for mutation, where in found[self_key(kind.__name__)].items():
                        self._judge(slot, part, mutation, where)

    def _step(self, value: Any, step: str) -> list[Any]:
        """Runs none of the value's own code."""
        if step in (ITEM, ANY_NAME):
            if isinstance(value, MappingProxyType):
                return [*value.values()]
            if not self._objects.is_copied(value):
                return []
            if isinstance(value, dict | list | tuple | set | frozenset):
                return [*(dict.values(value) if isinstance(value, dict) else value)]
            return [*self._objects.contents(value).values()][1:]
        found = inspect.getattr_static(value, step, None)
        is_field = isinstance(found, MemberDescriptorType) or isinstance(value, tuple)
        return [getattr(value, step, None) if is_field else found]

    def _judge(self, slot: Slot, value: Any, mutation: Mutation, where: str, library: Any = None) -> None:
        """`library` is the first object on the way here that is not copied."""
        (path, how), objects = mutation, self._objects
        if type(value) in (*SCALARS, property, cached_property) or _package(value) in _ON_DISK_PACKAGES:
            return
        if objects.is_own(value) and (scope := self._scopes.by_owner.get(id(value))):
            # What lies beyond its attributes is judged with their own slots.
            if how is How.SET and path == (ANY_NAME,):
                self._open(scope, where)
            elif how is How.SET and len(path) == 1 and path != (ITEM,):
                self._mark((scope, path[0]), where, is_certain=True)
            elif how is How.LENT and not path and not isinstance(value, FunctionType | type):
                self._open(scope, where)
            return
        if library is None and not objects.is_copied(value):
            library = value
        # As in table.loc[row] = ..., where the attribute is only a view of the object.
        is_view = library is value and how is How.SET and path[1:] == (ITEM,) and path[0] != ITEM
        if len(path) > (how is How.SET) and not (is_view and _package(value) in _IN_MEMORY_PACKAGES):
            for part in self._step(value, path[0]):
                self._judge(slot, part, Mutation(path[1:], how), where, library)
        elif library is None:
            if objects.mutable_ids(value) if how is How.LENT else objects.is_mutable(value):
                self._mark(slot, where, is_certain=how is not How.LENT)
        elif how is How.SET or (how is How.METHOD and _is_in_memory(value)):
            self._refuse(where, _CHANGED.format(slot[1], type(library).__name__))

    def _add_aliases(self) -> None:
        """Two names for one list must be two names for one copy."""
        contents, done = self._scopes.contents, set[Slot]()
        while due := [(s, name) for s, name in contents if name in s.changed and (s, name) not in done]:
            for slot in due:
                done.add(slot)
                held = {key for key, part in contents[slot].items() if self._objects.is_mutable(part)}
                for other in (other for other in contents if not contents[other].keys().isdisjoint(held)):
                    self._mark(other, slot[0].changed[slot[1]], is_certain=slot in self._certain)

    def _changing_from(self, *starts: int | Slot) -> set[Slot]:
        """The slot with no name stands for the rest of its scope."""
        return {
            (scope, each)
            for scope, name in self._scopes.slots_from(*starts)
            for each in ([name] if name else [*scope.changed, ""])
            if each in scope.changed or scope.any_name_at
        }

    def _judge_assignments(self) -> None:
        """A library's object that a function makes cannot be saved, nor shared unless it is made once."""
        for function, name, value, where in self._mutations.assigned:
            module, used = self._scopes.module(function.__globals__), self._mutations.made_once.get(name)
            is_only_set = all(each.how is How.LENT or not each.path for each in self._mutations.found[name])
            is_set_once = sum(other == name for _, other, *_ in self._mutations.assigned) == 1
            is_fixed = not self._changing_from(*((module, each) for each in used or ())) & self._certain
            if used is not None and is_only_set and is_set_once and is_fixed:
                module.made_once.add(name)
                continue
            maker = _look_up(value.func, function.__globals__) if isinstance(value, ast.Call) else None
            if maker is builtins.open or (isinstance(maker, type) and not self._objects.can_save(maker)):
                kept = f'"{name.rpartition(".")[2]}" is given a {maker.__name__} here, which cannot be saved.'
                self._refuse(where, f"{kept} {MAKE_AT_THE_TOP}")

    def _refuse_caches(self) -> None:
        for value in self._scopes.named.values():
            if inspect.getattr_static(value, "cache_clear", None) is None:
                continue
            if isinstance(cached := inspect.getattr_static(value, "__wrapped__", None), FunctionType):
                changes = self._mutations.found[f"{cached.__name__}()"].items()
                lines = [
                    where
                    for each, where in changes
                    if each.how is not How.LENT and ITEM not in each.path[:-1]
                ]
                reached = self._changing_from(id(cached)) & self._certain
                if lines or any(name not in scope.made_once for scope, name in reached):
                    self._refuse([*lines, first_line_of(cached)][0], _CACHED.format(cached.__name__))

    def is_changed(self, owner: object, name: str, value: Any) -> bool:
        """Whether the code plainly changes this variable of a module or a closure, or what it holds."""
        holder = self._scopes.by_owner.get(id(owner))
        if holder and ((holder, name) in self._certain or (holder.any_name_at and type(value) in SCALARS)):
            return True
        scope = self._scopes.by_owner.get(id(value))
        return any(
            each is scope
            or (self._objects.is_mutable(value) and id(value) in self._scopes.contents.get((each, held), ()))
            for each, held in self._certain
        )

    def for_host(self, lookups: Mapping[str, Callable[[], Any]]) -> Globals | None:
        """None if conversations have nothing to keep apart."""
        scopes = [
            each for each in dict.fromkeys(self._scopes.by_owner.values()) if each.changed or each.any_name_at
        ]
        shared = [
            Problem("warning", "shared-global", f"{where}: {message}") for where, message in self._refusals
        ]
        if not (scopes or shared):
            return None
        used_by = set()
        for name, look_up in lookups.items():
            value = look_up()
            holders = [slot for slot in self._scopes.contents if slot[0].read().get(slot[1]) is value]
            if self._changing_from(id(value), *holders):
                used_by.add(name)
        return Globals(self._objects, scopes, used_by, self._scopes.named, shared)


def _look_up(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Name(id=name):
            return names.get(name, getattr(builtins, name, None))
        case ast.Attribute(owner, attribute) if isinstance(module := _look_up(owner, names), ModuleType):
            return getattr(module, attribute, None)
    return None
