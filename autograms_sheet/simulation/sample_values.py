"""Makes up values of each type: an ordinary one first, and then those on either side of each boundary."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import islice, pairwise
from random import Random
from typing import Any

from autograms_sheet.graph.model import Node
from autograms_sheet.language import clock
from autograms_sheet.language.data import as_text
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.problems import fold
from autograms_sheet.simulation.value_uses import Clues

SOME_TEXT = "Sample text"
_MOST = 60
_MOST_REPEATS = 10**7
_LONGEST_MADE = _CELLS_TRIED = 2000


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list(islice({repr(value): value for value in values}.values(), _MOST))


def _numbers_among(met: Sequence[Any]) -> list[Any]:
    return [each for each in met if type(each) in (int, float) and abs(each) < 1e15]


def _whole_among(met: Sequence[Any], low: int, high: int) -> list[int]:
    return [each for each in met if type(each) is int and low <= each <= high]


def _integers(met: Sequence[Any]) -> Iterator[int]:
    yield 2
    for number in _numbers_among(met):
        # A negative answer is tried only where the sheet speaks of zero or less.
        yield from (math.floor(number) + step for step in (0, 1, -1))
    yield from (1, 0)


def _numbers(met: Sequence[Any]) -> Iterator[float]:
    yield 2
    yield from _numbers_among(met)
    yield from _integers(met)
    yield from (round((low + high) / 2, 6) for low, high in pairwise(sorted(set(_numbers_among(met)))))


def _dates(met: Sequence[Any]) -> Iterator[date]:
    today = clock.today()
    yield today + timedelta(days=1)
    marks = [today]
    for each in met:
        with suppress(ValueError):
            marks += [date.fromisoformat(as_text(each)[:10])] if isinstance(each, str | date) else []
    marks += [
        today + timedelta(days=sign * days) for days in _whole_among(met, 2, 40_000) for sign in (1, -1)
    ]
    marks += [date(year, 1, 1) for year in _whole_among(met, 1900, 2200)]
    yield from (mark + timedelta(days=step) for mark in marks if 1 < mark.year < 9999 for step in (0, 1, -1))
    yield from (today + timedelta(days=days) for days in range(2, 8))
    yield from (date(today.year + 1, month, 15) for month in _whole_among(met, 1, 12))
    yield from (date(today.year - age - 1, 1, 1) for age in _whole_among(met, 1, 120))


def _times(met: Sequence[Any]) -> Iterator[time]:
    yield time(14, 0)
    marks = [time(hour) for hour in _whole_among(met, 0, 23)]
    for each in met:
        with suppress(ValueError):
            marks += [time.fromisoformat(as_text(each))] if ":" in as_text(each) else []
    for mark in marks:
        moment = datetime.combine(clock.today(), mark)
        yield from ((moment + timedelta(minutes=step)).time() for step in (0, 1, -1, 60))


def _words_among(met: Sequence[Any]) -> list[str]:
    return [each for each in met if isinstance(each, str) and each.strip()]


def _texts(met: Sequence[Any], clues: Clues) -> Iterator[str]:
    yield SOME_TEXT
    yield from _words_among(met)
    if clues.is_measured:
        for length in _whole_among(met, 1, _LONGEST_MADE):
            yield from filter(None, ("x" * (length - 1), "x" * length, " ".join("x" * (length + 1))))
    yield from map(str, _integers(met)) if _numbers_among(met) else ()
    yield from [" ".join(dict.fromkeys(_words_among(met)))] if len(_words_among(met)) > 1 else ()
    # Code that reads the text as a number or as a list can then go on.
    yield from ("2", "[3, 1, 2]")


def _matching(pattern: str) -> list[str]:
    """A few texts that fit, if this looks like a regular expression that gives short ones."""
    repeats = math.prod(int(count) + 1 for count in re.findall(r"(\d{1,9}),?\}", pattern))
    if not re.search(r"[\[\\{^|]|\.[*+]", pattern) or repeats > _MOST_REPEATS or len(pattern) > _LONGEST_MADE:
        return []
    from rstr.xeger import Xeger

    maker = Xeger(Random(0), star_plus_limit=3)
    with suppress(re.error, LookupError, OverflowError):
        made = (maker.xeger(pattern) for _ in range(20))
        return [text for text in made if text.isprintable() and text == text.strip() != ""][:3]
    return []


def _lists(met: Sequence[Any]) -> Iterator[list[str]]:
    yield ["apples", "pears"]
    yield from ([word] for word in (*_words_among(met), "apples"))
    for length in _whole_among(met, 2, 50):
        yield from ([f"item{number}" for number in range(length + step)] for step in (0, 1))
    yield ["3", "1", "2"]


def _emails(met: Sequence[Any]) -> Iterator[str]:
    yield "sam@example.com"
    for word in _words_among(met):
        yield from (word, f"sam@{word.lstrip('@')}", f"sam@example{word}", f"{word}@example.com")


def _phones(met: Sequence[Any]) -> Iterator[str]:
    yield "+1 202 555 0143"
    for word in _words_among(met):
        yield from (word, *(word + "2025550143"[:length] for length in (10, 9, 8, 7)))


_BY_KIND: Mapping[str, Callable[[Sequence[Any]], Iterable[Any]]] = {
    "integer": _integers,
    "number": _numbers,
    "money": _numbers,
    "date": _dates,
    "time": _times,
    "list": _lists,
    "email": _emails,
    "phone": _phones,
    "yes/no": lambda met: (True, False),
}


def _selections(options: Sequence[str], met: Sequence[Any]) -> Iterator[list[str]]:
    yield from (list(options[:1]), [], list(options))
    yield from (
        list(options[:count]) for size in _whole_among(met, 1, len(options)) for count in (size, size + 1)
    )
    yield from ([option] for option in options)
    yield from ([other for other in options if other != option] for option in options)


def guess_values(
    spec: TypeSpec | None, clues: Clues, known: Mapping[str, Any], options: Sequence[Any] = ()
) -> list[Any]:
    """`known` holds the variables and tables. A value that nothing depends on needs only one guess."""
    met, kind = clues.values(known), spec.kind if spec else "text"
    values: Iterable[Any]
    if spec and (spec.has_options or spec.table):
        named = {as_text(each) for each in met}
        values = sorted(
            options, key=lambda option: len(options) > _MOST // 3 and as_text(option) not in named
        )
        values = _selections(values, met) if kind == "several of" else values
    elif spec and spec.limits:
        low, high = spec.limits
        values = (each for each in (*_integers(met), low, high) if low <= each <= high)
    else:
        values = _BY_KIND[kind](met) if kind in _BY_KIND else _texts(met, clues)
    return _distinct(values)[: None if clues.is_used or kind == "yes/no" else 1]


def options_of(node: Node, schema: Mapping[str, Any], known: Mapping[str, Any]) -> list[Any]:
    """A lookup's schema keeps its cells secret, so they come from the table."""
    if node.type and node.type.kind == "lookup":
        rows = known[node.type.table][:_CELLS_TRIED]
        cells = (cell for row in rows for name, cell in row.items() if fold(name) == fold(node.type.column))
        return [cell for cell in cells if cell not in (None, "")]
    return list(schema.get("items", schema).get("enum", ()))


def further_values(kind: str, met: Sequence[Any]) -> list[Any]:
    """For a rule that no boundary meets: one with a pattern, a number of digits or a remainder."""
    texts = [text for pattern in _words_among(met) for text in _matching(pattern)]
    for length in _whole_among(met, 2, 30):
        texts += [word.ljust(length, "1") for word in ("", *_words_among(met)[:2])]
    if kind not in ("integer", "number", "money"):
        return _distinct(texts) if kind in ("text", "email", "phone") else []
    whole = _whole_among(met, -(10**9), 10**9)[:8]
    mixes = (mix for a in whole for b in whole for mix in (a + b, a - b, a * b))
    return [
        *_distinct([*(int(text) for text in texts if text.isdecimal() and len(text) < 16), *mixes]),
        *range(3, 100),
    ]


def guess_anything(clues: Clues, known: Mapping[str, Any]) -> list[Any]:
    """For a value of unknown shape, such as a tool's result or an argument."""
    if not clues.is_used:
        return [SOME_TEXT]
    met = clues.values(known)
    scalars = _distinct([*_words_among(met), *(each for each in _integers(met) if each >= 0), SOME_TEXT])
    records = [dict.fromkeys(clues.keys, scalar) for scalar in scalars] if clues.keys else []
    return _distinct([*records, *([each] for each in records[:2]), *scalars, [3, 1, 2], []])


def as_message(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, time):
        return f"{value.hour % 12 or 12}:{value.minute:02} {'am' if value.hour < 12 else 'pm'}"
    return ", ".join(value) if isinstance(value, list) else as_text(value)


def as_a_model_gives(value: Any) -> Any:
    """JSON has no dates or times."""
    return as_message(value) if isinstance(value, date | time) else value
