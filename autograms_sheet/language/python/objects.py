"""Copies a Python agent's own objects, and turns them into data and back. A library's stay as they are."""

import copyreg
import gc
import io
import pickle
import sys
import sysconfig
from abc import ABC
from collections import ChainMap, Counter, OrderedDict, UserDict, UserList, defaultdict, deque
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any
from uuid import UUID

from autograms_sheet.language.data import SCALARS

LIBRARIES = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))

_CONTAINERS = (
    list,
    dict,
    set,
    bytearray,
    deque,
    defaultdict,
    Counter,
    OrderedDict,
    ChainMap,
    UserDict,
    UserList,
)
_VALUES = (tuple, frozenset, range, Decimal, Fraction, UUID, type(Path()))
_METHODS = (MethodType, BuiltinMethodType)
STANDARD_CLASSES = frozenset({*_CONTAINERS, *_VALUES, SimpleNamespace, partial})
_BASES = frozenset({*STANDARD_CLASSES, object, ABC})
_PLAIN = frozenset({*SCALARS, list, dict, set, tuple, frozenset})
_NEW = vars(copyreg)["__newobj__"]
_WRITTEN_IN_C = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
# No text that a user sends can become a key of this type.
_OBJECT, _METHOD, _NAMED = _TAGS = b"object", b"method", b"named"


@cache
def _installed_files(folder: Path) -> frozenset[Path]:
    from importlib.metadata import Distribution

    installed = map(Distribution.at, folder.glob("*.dist-info"))
    return frozenset(folder / file for each in installed for file in each.files or ())


@cache
def _is_installed_elsewhere(file: str) -> bool:
    """As `pip install --target` does, perhaps beside the author's own files."""
    return any(Path(file) in _installed_files(folder) for folder in Path(file).parents)


class Objects:
    """Tells the author's objects from a library's. `packages` are the author's even if installed."""

    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages
        # One object, so that a snapshot refers to it in the same way each time.
        self._blank_maker = self._make_blank
        self.is_own_class: Callable[[type], bool] = cache(self._is_own_class)
        self._has_copied_instances: Callable[[type], bool] = cache(self._is_built_on_own_classes)

    def is_own_module(self, name: str, file: str | None) -> bool:
        package = name.partition(".")[0]
        if package == "autograms_sheet" or package in self._packages:
            return package != "autograms_sheet"
        if file is None:
            return package not in sys.stdlib_module_names
        if file.startswith(LIBRARIES) or {"site-packages", "dist-packages"} & set(Path(file).parts):
            return False
        return not _is_installed_elsewhere(file)

    def _is_own_class(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        return not kind.__flags__ & _WRITTEN_IN_C and self.is_own_module(kind.__module__, file)

    def is_own(self, value: Any) -> bool:
        """Whether it is one of the author's functions, classes or modules."""
        if isinstance(value, FunctionType | ModuleType):
            names = value.__globals__ if isinstance(value, FunctionType) else vars(value)
            return self.is_own_module(str(names.get("__name__")), names.get("__file__"))
        return isinstance(value, type) and self.is_own_class(value)

    def _is_built_on_own_classes(self, kind: type) -> bool:
        return kind in STANDARD_CLASSES or (
            kind is not object
            and all(
                base in _BASES or base.__module__ in ("typing", "collections.abc") or self.is_own_class(base)
                for base in kind.__mro__
            )
            and kind.__module__ != "typing"
        )

    def is_copied(self, value: Any) -> bool:
        """Whether a conversation gets a copy of it. A client or a model, for one, is used as it is."""
        if isinstance(value, _METHODS):
            return self.is_copied(value.__self__)
        return self._has_copied_instances(type(value))

    def can_save(self, kind: type) -> bool:
        return kind in SCALARS or (self.is_own_class(kind) or self._has_copied_instances(kind))

    def is_mutable(self, value: Any) -> bool:
        return self.is_copied(value) and not isinstance(value, (*_VALUES, *_METHODS, partial))

    def contents(self, *values: Any) -> dict[int, Any]:
        """These and every object within them, by id, in the same order on each run."""
        found, pending = dict[int, Any](), list(values)
        for value in pending:
            if type(value) not in SCALARS and id(value) not in found:
                found[id(value)] = value
                pending += gc.get_referents(value) if self.is_copied(value) else ()
        return found

    def mutable_ids(self, *values: Any) -> set[int]:
        return {key for key, value in self.contents(*values).items() if self.is_mutable(value)}

    def _make_blank(self, kind: type[Any], *arguments: Any) -> Any:
        """Without the author's own __new__, which might hand out one object to everyone."""
        makers = (base for base in kind.__mro__ if "__new__" in vars(base) and not self.is_own_class(base))
        maker: Any = kind if issubclass(kind, tuple) else next(makers)
        return maker.__new__(kind, *arguments)

    def snapshot(self, value: Any, uncopied: dict[int, Any] | None = None) -> bytes:
        """Differs once the value has changed. It never leaves this process."""
        kept = {} if uncopied is None else uncopied

        def reduce(part: Any) -> Any:
            if part is id:
                return NotImplemented
            if part is self._blank_maker or not self.is_copied(part):
                # It goes as a call of id, which is the one function that `copy` gives a meaning of its own.
                return id, (id(kept.setdefault(id(part), part)),)
            maker, arguments, *rest = part.__reduce_ex__(2)
            return (self._blank_maker if maker is _NEW else maker), arguments, *rest

        pickler = type("Pickler", (pickle.Pickler,), {"reducer_override": staticmethod(reduce)})
        pickler(file := io.BytesIO()).dump(value)
        return file.getvalue()

    def copy(self, value: Any) -> Any:
        uncopied: dict[int, Any] = {}
        unpickler = type("Unpickler", (pickle.Unpickler,), {"find_class": lambda *_: uncopied.__getitem__})
        return unpickler(io.BytesIO(self.snapshot(value, uncopied))).load()

    def packer(self, name_of: Callable[[Any], str]) -> Callable[[Any], Any]:
        """Turns values into data. What cannot be taken apart is given by name."""

        def pack_object(value: Any) -> Any:
            if self.is_copied(value) and isinstance(value, _METHODS):
                return {_METHOD: pack((value.__self__, value.__name__))}
            if self.is_copied(value):
                reduced: list[Any] = [*value.__reduce_ex__(2), None, None, None]
                maker, arguments, state, items, pairs = reduced[:5]
                is_new = maker is _NEW
                if is_new or maker is type(value):
                    parts = type(value), is_new, arguments[is_new:], state, [*(items or ())], [*(pairs or ())]
                    return {_OBJECT: pack(parts)}
            return by_name(name_of(value))

        pack = _rewriter(lambda value: type(value) not in _PLAIN, pack_object)
        return pack

    def unpacker(self, named: Mapping[str, Any]) -> Callable[[Any], Any]:
        """Raises KeyError for a name that is not known. Only the classes that are copied can be made."""

        def unpack_object(packed: dict[bytes, Any]) -> Any:
            if _NAMED in packed:
                return self.copy(kept) if self.is_copied(kept := named[packed[_NAMED]]) else kept
            if _METHOD in packed:
                if not (self.is_copied(method := getattr(*unpack(packed[_METHOD]))) and callable(method)):
                    raise KeyError(method)
                return method
            kind, is_new, arguments, state, items, pairs = unpack(packed[_OBJECT])
            if not (isinstance(kind, type) and self._has_copied_instances(kind)):
                raise KeyError(kind)
            value: Any = self._make_blank(kind, *arguments) if is_new else kind(*arguments)
            _set_state(value, state)
            for item in items:
                value.append(item)
            for key, item in pairs:
                value[key] = item
            return value

        unpack = _rewriter(
            lambda value: type(value) is dict and not value.keys().isdisjoint(_TAGS), unpack_object
        )
        return unpack


def by_name(name: str) -> dict[bytes, str]:
    return {_NAMED: name}


def _set_state(value: Any, state: Any) -> None:
    if state is not None and hasattr(value, "__setstate__"):
        value.__setstate__(state)
        return
    for attributes in state if isinstance(state, tuple) else [state]:
        for name, attribute in (attributes or {}).items():
            object.__setattr__(value, name, attribute)


def _rewriter(is_replaced: Callable[[Any], bool], replace: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A list in which nothing is replaced stays the same list, so a variable can be another name for it."""
    done: dict[int, tuple[Any, Any]] = {}

    def rewrite_once(value: Any) -> Any:
        if is_replaced(value):
            return replace(value)
        parts = [*value.items()] if type(value) is dict else [*value]
        new = [rewrite(part) for part in parts]
        if all(one is other for one, other in zip(parts, new, strict=True)):
            return value
        try:
            return type(value)(new)
        except TypeError:  # An object that was a key has become a dictionary, which cannot be one.
            return {_OBJECT: (rewrite(type(value)), False, (new,), None, [], [])}

    def rewrite(value: Any) -> Any:
        if type(value) in SCALARS:
            return value
        if id(value) not in done:
            done[id(value)] = value, rewrite_once(value)
        return done[id(value)][1]

    return rewrite
