"""A state as versioned JSON. Values that JSON lacks are tagged, and a list with two names stays one list."""

import json
import math
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from datetime import date, datetime, time, timedelta
from functools import cache
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from autograms_sheet.engine.history import Entry, History
from autograms_sheet.engine.state import (
    Answer,
    CatchUp,
    Detour,
    Doubt,
    Frame,
    Interruption,
    KeptFile,
    Link,
    Pause,
    Repeat,
    State,
    Timer,
)
from autograms_sheet.graph.versions import FlowVersion
from autograms_sheet.language.values import MOMENT_TYPES, Money, Shown, plain, with_text
from autograms_sheet.problems import AutogramsError

# Format 2 added the doubt and the version of the flow, which a state in format 1 simply lacks.
FORMAT = 2

_RECORDS: dict[str, type] = {
    "state": State,
    "frame": Frame,
    "repeat": Repeat,
    "answer": Answer,
    "interruption": Interruption,
    "link": Link,
    "file": KeptFile,
    "pause": Pause,
    "doubt": Doubt,
    "catch up": CatchUp,
    "detour": Detour,
    "timer": Timer,
}
_RECORD_TAGS = {record: tag for tag, record in _RECORDS.items()}
_APART = ("history", "flow")

_PLAIN = {type(None), bool, int, str}
_AS_TEXT: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys((date, time, datetime), lambda moment: moment.isoformat()),
    timedelta: lambda span: [span.days, span.seconds, span.microseconds],
    bytes: bytes.hex,
    complex: repr,
    float: repr,
}
_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: kind.fromisoformat for kind in (date, time, datetime)},
    **{kind.__name__: kind for kind in (complex, float, tuple, set, frozenset, dict)},
    "timedelta": lambda parts: timedelta(*parts),
    "bytes": bytes.fromhex,
    "shown": lambda parts: Shown(*parts),
    "with text": lambda parts: with_text(*parts),
    "money": lambda parts: Money(*parts),
}


class UnreadableSession(AutogramsError):
    pass


def _blank(field: Field[Any]) -> type | None:
    """The type of its default, if that is None, nought or empty."""
    default = field.default if field.default_factory is MISSING else field.default_factory()
    return None if default else type(default)


_SAVED_FIELDS = {
    record: {each.name: _blank(each) for each in fields(record) if each.name not in _APART}
    for record in _RECORD_TAGS
}


def _saved(record: Any) -> dict[str, Any]:
    """Most fields are blank most of the time, and are left out. So a blank default must never change."""
    return {
        name: value
        for name, blank in _SAVED_FIELDS[type(record)].items()
        if (value := getattr(record, name)) or type(value) is not blank
    }


class _Encoder:
    def __init__(self, root: Any) -> None:
        self._numbers: dict[int, int] = {}
        self._shared: set[int] = set()
        self._records: dict[int, dict[str, Any]] = {}
        pending, seen = [root], set()
        while pending:
            value = pending.pop()
            if type(value) in _PLAIN:
                continue
            if isinstance(value, (list, dict, set)):
                if id(value) in seen:
                    self._shared.add(id(value))
                    continue
                seen.add(id(value))
            if isinstance(value, (list, tuple, dict)):
                pending += value.values() if isinstance(value, dict) else value
            elif type(value) in _SAVED_FIELDS:
                pending += self._records.setdefault(id(value), _saved(value)).values()

    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, Shown):
            return {"$": "money" if isinstance(value, Money) else "shown", "value": value.__reduce__()[1]}
        if type(value) in MOMENT_TYPES:
            return {"$": "with text", "value": [self.encode(plain(value)), getattr(value, "text", "")]}
        if isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if id(value) not in self._shared:
            return self._encode_once(value)
        if id(value) in self._numbers:
            return {"$": "same", "number": self._numbers[id(value)]}
        number = self._numbers[id(value)] = len(self._numbers)
        return {"$": "shared", "number": number, "value": self._encode_once(value)}

    def _encode_once(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if tag := _RECORD_TAGS.get(type(value)):
            saved = self._records.get(id(value)) or _saved(value)
            return {"$": tag, **{name: self.encode(item) for name, item in saved.items()}}
        if isinstance(value, dict):
            if all(isinstance(key, str) and key != "$" for key in value):
                return {key: self.encode(item) for key, item in value.items()}
            return {
                "$": "dict",
                "value": [[self.encode(key), self.encode(item)] for key, item in value.items()],
            }
        if type(value) in _AS_TEXT:
            return {"$": type(value).__name__, "value": _AS_TEXT[type(value)](value)}
        return {"$": type(value).__name__, "value": [self.encode(item) for item in value]}


def _decoder() -> Callable[[dict[str, Any]], Any]:
    shared: dict[int, Any] = {}

    def decode(tagged: dict[str, Any]) -> Any:
        tag = tagged.pop("$", None)
        if tag is None:
            return tagged
        if tag == "shared":
            return shared.setdefault(tagged["number"], tagged["value"])
        if tag == "same":
            return shared[tagged["number"]]
        return _RECORDS[tag](**tagged) if tag in _RECORDS else _FROM_JSON[tag](tagged["value"])

    return decode


def dump_value(value: Any) -> str:
    return json.dumps(_Encoder(value).encode(value), separators=(",", ":"))


def load_value(text: str) -> Any:
    return json.loads(text, object_hook=_decoder())


def dump_state(state: State, *, with_history: bool = True) -> str:
    """A store keeps the history apart, so that it only ever appends to it, and the flow, to keep it once."""
    saved = {"format": FORMAT, "state": _Encoder(state).encode(state)}
    if with_history:
        saved["history"] = [entry.to_list() for entry in state.history.since(0)]
        if state.version and state.flow and not state.done:
            variables = {name for frame in state.all_frames for name in frame.variables}
            saved["rows"] = state.flow.excerpt(set(state.stops()), state.rows_passed(), variables)
    return json.dumps(saved, separators=(",", ":"))


def _check_format(text: str) -> None:
    version = json.loads(text)["format"]
    if version not in range(1, FORMAT + 1):
        raise UnreadableSession(
            f"This conversation was saved in format {version}, by a newer version. Upgrade autograms-sheet."
        )


@cache
def _checker(hint: Any) -> Callable[[Any], bool]:
    """Tells whether a loaded value has the type that a record's field declares."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin is UnionType:
        options = [_checker(option) for option in inner]
        return lambda value: any(fits(value) for fits in options)
    if origin is Literal:
        return lambda value: value in inner
    if origin in (list, dict) and inner[-1] is not Any:
        fits, items = _checker(inner[-1]), dict.values if origin is dict else iter
        return lambda value: isinstance(value, origin) and all(map(fits, items(value)))
    if hint in _RECORD_TAGS:
        parts = [(name, _checker(each)) for name, each in get_type_hints(hint).items()]
        return lambda value: type(value) is hint and all(fits(getattr(value, name)) for name, fits in parts)
    kinds = object if hint is Any else (int, float) if hint is float else origin or hint
    return lambda value: isinstance(value, kinds)


def load_state(text: str) -> State:
    try:
        _check_format(text)
        saved = json.loads(text, object_hook=_decoder())
        state: State = saved["state"]
        state.history = History.of(Entry(*entry) for entry in saved.get("history", ()))
        if "rows" in saved:
            state.flow = FlowVersion.from_json(state.version, saved["rows"], is_excerpt=True)
        if not (_checker(State)(state) and state.frames):
            raise TypeError
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise UnreadableSession(
            "This is not a saved conversation, or it is damaged. Give the text that to_json() returned, "
            "unchanged."
        ) from None
    return state
