"""The values that a variable can hold: their size, their copies, and how they read as text."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.values import MOMENT_TYPES, NUMBER_TYPES, plain

MAX_WEIGHT = 20_000_000
MAX_DEPTH = 100
# Python refuses to write an integer of more than 4,300 digits as text.
MAX_INTEGER_BITS = 14_000
_ITEM_WEIGHT = 10

FORMATTED = NUMBER_TYPES | MOMENT_TYPES
SCALARS = FORMATTED | {type(None), bool, int, float, complex, str, bytes, date, time, datetime, timedelta}
_COLLECTIONS = (list, tuple, set, frozenset)


def weigh(value: Any, limit: int = MAX_WEIGHT) -> int:
    """Roughly the characters that `value` takes as text. Refuses what is too big, or is not plain data."""
    weight, level = 0, [value]
    for _ in range(MAX_DEPTH):
        inner: list[Any] = []
        for item in level:
            if isinstance(item, str | bytes):
                weight += len(item)
            elif isinstance(item, int):
                if item.bit_length() > MAX_INTEGER_BITS:
                    raise CellFault("This number is too large to keep. Check the formula that makes it.")
            elif isinstance(item, dict):
                weight += 2 * _ITEM_WEIGHT * len(item)
                inner += (*item, *item.values())
            elif isinstance(item, _COLLECTIONS):
                weight += _ITEM_WEIGHT * len(item)
                inner += item
            elif type(item) not in SCALARS:
                raise CellFault(
                    "This result cannot be kept. A variable holds text, a number, yes/no, a date, a time, "
                    "or a list or dictionary of those."
                )
            if weight > limit:
                raise CellFault("This result is too large to keep. Make the text or the list shorter.")
        if not inner:
            return weight
        level = inner
    raise CellFault(f"This result has lists within lists more than {MAX_DEPTH} deep. Make it flatter.")


@cache
def _field_names(record: Any) -> list[str]:
    return [each.name for each in fields(record)]


def copy_data(value: Any, seen: dict[int, Any] | None = None) -> Any:
    """A deep copy, of records too, in which two names for one list are still two names for one list."""
    kind: Any = type(value)
    if kind in SCALARS or kind is frozenset:
        return value
    if seen is None:
        seen = {}
    if id(value) not in seen:
        if isinstance(value, dict):
            seen[id(value)] = {key: copy_data(item, seen) for key, item in value.items()}
        elif is_dataclass(value):
            seen[id(value)] = kind(*[copy_data(getattr(value, name), seen) for name in _field_names(kind)])
        else:
            seen[id(value)] = kind([copy_data(item, seen) for item in value])
    return seen[id(value)]


def without_formats(value: Any, number: Callable[[Any], Any] = plain) -> Any:
    """A copy in which `number` has made each amount, or number or date from a cell, something plain."""
    if isinstance(value, dict):
        return {plain(key): without_formats(item, number) for key, item in value.items()}
    if type(value) in _COLLECTIONS:
        return type(value)(without_formats(item, number) for item in value)
    return number(value) if type(value) in FORMATTED else value


def as_text(value: Any) -> str:
    if isinstance(value, time) and not (value.second or value.microsecond):
        return value.isoformat(timespec="minutes")
    return str(value)


def as_json(value: Any) -> Any:
    """Ordinary JSON for people and scripts to read: dates are ISO text, and sets are lists."""
    value = plain(value)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {key if isinstance(key, str) else as_text(key): as_json(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return [as_json(item) for item in sorted(value, key=repr)]
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return str(value)


def json_text(value: Any) -> str:
    # Half of a surrogate pair, which JSON can hold, cannot be sent or shown.
    return json.dumps(as_json(value), ensure_ascii=False).encode("utf-8", "replace").decode("utf-8")


def call_text(tool: str, arguments: Mapping[str, Any]) -> str:
    return f"{tool}({', '.join(f'{name}={json_text(value)}' for name, value in arguments.items())})"
