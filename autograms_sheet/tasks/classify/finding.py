"""Finds the values that a message gives. The reader points at words, and each type's parser reads them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from autograms_sheet.language.data import as_text
from autograms_sheet.language.parsers import Unreadable
from autograms_sheet.language.parsers.reader import either
from autograms_sheet.tasks.classify.wording import is_negative, plain
from autograms_sheet.tasks.protocol import Field
from autograms_sheet.understanding import reader
from autograms_sheet.understanding.encoding import Act, field_probe

# What was not asked for can be asked later, so it takes more to believe it. A correction is confirmed.
_LEAST_CHANCE = {"asked": 0.4, "ahead": 0.8, "earlier": 0.5}
_KINDS_LEARNT = {"integer": "number", "list": "text"}
_WORTH_A_SECOND_LOOK = 0.2
_SURE_OF_ANSWER = 0.75
_PLAUSIBLE = 0.3
_WORDS_OF_A_VALUE = 3
_LONGEST_TRIMMED = 300
_WORDS_AROUND = 3
_MOST_OPTIONS_READ = 12
_SURE_OF_OPTION = 0.8
_WORD = re.compile(r"\S+")
_AROUND_A_VALUE = ' \n\t.,;:!?"“”'


class Found(NamedTuple):
    """`value` may be the Unreadable that says what is wrong with the words."""

    value: Any
    chance: float
    start: int = 0
    end: int = 0


def _whole_words(message: str, span: reader.Span) -> tuple[int, int]:
    """Widened so as not to cut "A-1234" or "O'Neil" in two, and without the punctuation around it."""
    start, end = span.start, span.end
    start += len(message[start:end]) - len(message[start:end].lstrip())
    if before := re.search(r"[\w@][\w@.'’+/-]*\Z", message[max(0, start - 80) : start]):
        start -= len(before[0])
    if after := re.match(r"(?:[@./:-]?\w)+", message[end : end + 80]):
        end += len(after[0]) if message[end - 1 : end].strip(_AROUND_A_VALUE) else 0
    return start, start + len(message[start:end].rstrip(_AROUND_A_VALUE))


def _windows(message: str, start: int, end: int) -> Iterator[str]:
    """The words with their neighbours, longest first: "6:45" may go on "in the evening"."""
    lead = max(0, start - 60)
    starts = [word.start() + lead for word in _WORD.finditer(message[lead:start])][-_WORDS_AROUND:]
    ends = [word.end() + end for word in _WORD.finditer(message[end : end + 60])][:_WORDS_AROUND]
    windows = {message[a:b].rstrip(_AROUND_A_VALUE) for a in (*starts, start) for b in (end, *ends)}
    yield from sorted(windows, key=lambda window: (-len(window), window))


def _parsed(field: Field, message: str, start: int, end: int) -> Any:
    words = message[start:end]
    if field.parser is None or field.kind in ("text", "yes/no"):
        return words
    # "Billed twice" and "just me" count something only as the answer to a question.
    if field.role != "asked" and field.kind in ("number", "integer") and field.parser.is_implied(words):
        return None
    for window in _windows(message, start, end) if field.kind in ("date", "time") else [words]:
        try:
            return field.parser.find(window, message)
        except Unreadable as unreadable:
            if unreadable.reason != field.parser.hint:
                return unreadable
    return Unreadable(field.parser.hint)


def _likeliest(field: Field, message: str, spans: Sequence[reader.Span]) -> Found | None:
    """Spans that read as one value, such as "Friday" and "on Friday", add up."""
    by_value: dict[str, Found] = {}
    for span in spans:
        start, end = _whole_words(message, span)
        if start < end and (value := _parsed(field, message, start, end)) is not None:
            first = by_value.setdefault(repr(value), Found(value, 0, start, end))
            by_value[repr(value)] = first._replace(chance=first.chance + span.chance)
    best = max(by_value.values(), key=lambda found: found.chance, default=None)
    if best and field.kind in ("text", "list", "yes/no"):
        # Where a text ends is often a toss-up. That is no doubt that it is there, and a word too many does
        # less harm than one too few.
        overlapping = [each for each in by_value.values() if each.start < best.end and each.end > best.start]
        plausible = [each for each in overlapping if each.chance >= _PLAUSIBLE * best.chance]
        longest = max(plausible, key=lambda each: each.end - each.start)
        return longest._replace(chance=sum(each.chance for each in overlapping))
    return best


def _yes_or_no(acts: Mapping[Act, float]) -> Found | None:
    act = max(acts, key=lambda each: acts[each])
    return Found(act == "yes", acts[act]) if act in ("yes", "no") else None


def _option_meant(field: Field, asked: str, message: str) -> Found | None:
    """For "the loo", where the options are kitchen and bathroom."""
    options = [str(option) for option in field.schema.get("enum", ())]
    if not 0 < len(options) <= _MOST_OPTIONS_READ or any(re.search(r"\d", option) for option in options):
        return None
    chances = reader.softmax(np.array([*reader.fits(asked, message, options), 0.0]))[:-1]
    best = int(chances.argmax())
    return Found(options[best], float(chances[best])) if chances[best] >= _SURE_OF_OPTION else None


def _option_in_passing(field: Field, message: str) -> Found | None:
    """Another of an earlier question's options, which the network has missed, is worth asking about."""
    if field.parser is None or field.kind != "one of" or not field.parser.buttons:
        return None
    for word in re.finditer(r"[^\W\d]{3,}", message[:_LONGEST_TRIMMED]):
        with suppress(Unreadable):
            option = as_text(field.parser.find(word[0], message))
            if option != field.current and not is_negative(plain(message[: word.start()])):
                return Found(option, _LEAST_CHANCE["earlier"], *word.span())
    return None


def _unless_several(field: Field, found: Found, asked: str, message: str) -> Found:
    """ "Videos and the forum" is two options, where "the forum, not videos" is one."""
    assert field.parser
    options = field.schema["enum"][:_MOST_OPTIONS_READ]
    named = [option for option in options if field.parser.is_grounded(option, message[:_LONGEST_TRIMMED])]
    if len(named) < 2 or isinstance(found.value, Unreadable):
        return found
    meant = [option for option, fit in zip(named, reader.fits(asked, message, named), strict=True) if fit > 0]
    return (
        found._replace(value=Unreadable(f"Please choose just one: {either(meant)}?")) if meant[1:] else found
    )


def _settled(field: Field, found: Found | None, asked: str, message: str) -> Found | None:
    """Words for a yes or no, or for an option in other words, need a second look."""
    is_asked = field.role == "asked"
    is_named = found and field.kind == "one of" and not isinstance(found.value, Unreadable)
    if found and is_named and field.role == "ahead" and found.chance >= _WORTH_A_SECOND_LOOK:
        # Words that name an option leave only the doubt of whether it is wanted.
        (fit,) = reader.fits(asked, message, [message[found.start : found.end]])
        found = found._replace(chance=max(found.chance, float(reader.softmax(np.array([fit, 0]))[0])))
    if found and found.chance < _LEAST_CHANCE[field.role]:
        found = None
    if field.kind == "yes/no" and found:
        meant = _yes_or_no(reader.acts(field.question, message[found.start : found.end]))
    elif field.kind == "one of" and field.parser and (found or is_asked):
        if found and not (isinstance(found.value, Unreadable) and found.value.reason == field.parser.hint):
            return _unless_several(field, found, asked, message) if is_asked else found
        meant = _option_meant(field, asked if is_asked else field.question, message)
    else:
        return found
    if meant and found:
        return found._replace(value=meant.value, chance=meant.chance * found.chance)
    return meant or (found if is_asked else None)


def _is_description(field: Field, text: Any) -> bool:
    """Names and addresses can be long too, but are mostly capitals and numbers."""
    return field.is_free_text and sum(word.islower() for word in str(text).split()) > _WORDS_OF_A_VALUE


def _each_used_once(found: dict[Field, Found]) -> dict[Field, Found]:
    """One "5" is not both an age and a number of guests, but a description may name the room too."""
    kept: dict[Field, Found] = {}
    for field, each in sorted(found.items(), key=lambda item: -item[1].chance):
        rivals = [
            other
            for other, theirs in kept.items()
            if theirs.start < each.end
            and each.start < theirs.end
            and _is_description(other, other.current or theirs.value)
            == _is_description(field, field.current or each.value)
        ]
        if not rivals:
            kept[field] = each
    return kept


def find_values(
    fields: Sequence[Field], asked: str, message: str, acts: Mapping[Act, float]
) -> dict[str, Found]:
    is_closed = [field.role == "asked" and field.kind == "yes/no" for field in fields]
    probed = [field for field, closed in zip(fields, is_closed, strict=True) if not closed]
    probes = [
        field_probe(f.role, f.name, _KINDS_LEARNT.get(f.kind, f.kind), f.question, f.current) for f in probed
    ]
    found = {}
    for field, spans in zip(probed, reader.spans(asked, message, probes), strict=True):
        each = _settled(field, _likeliest(field, message, spans), asked, message)
        if (
            each is None
            and field.role == "earlier"
            and not any(f.role == "asked" and f.is_free_text for f in fields)
        ):
            each = _option_in_passing(field, message)
        if each and each.chance >= _LEAST_CHANCE[field.role]:
            found[field] = each
    found = _each_used_once(found)
    if any(field.role == "earlier" for field in found) and acts.get("answer", 1) < _SURE_OF_ANSWER:
        # "Actually it was a 3" is a correction, and not also the comment that was asked for.
        found = {
            f: each for f, each in found.items() if f.role != "asked" or not _is_description(f, each.value)
        }
    values = {field.name: _without_loss(field, each, found, message) for field, each in found.items()}
    # A "yes" that seems to mean no, as after "Do you mind?", is asked about.
    answer = _yes_or_no(acts) if any(is_closed) else None
    if answer and (answer.value or not re.match(r"(?i)\W*yes\b", message)):
        values[fields[is_closed.index(True)].name] = answer
    return values


def _without_loss(field: Field, found: Found, all_found: Mapping[Field, Found], message: str) -> Found:
    """A description is not cut down to its gist, nor replaced by the few words that correct it."""
    is_description = _is_description(field, found.value)
    if field.role == "earlier" and _is_description(field, field.current):
        return found._replace(value=f"{field.current} (correction: {message.strip()})")
    if field.role != "asked" or not field.is_free_text:
        return found
    gives_more = any(each.start >= found.end or each.end <= found.start for each in all_found.values())
    if len(message) > _LONGEST_TRIMMED or (is_description and not gives_more):
        return found._replace(value=message.strip())
    return found
