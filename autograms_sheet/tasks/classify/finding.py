"""Finds the values that a message gives: each field on its own, and then what they make of each other."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from autograms_sheet.language.parsers.several import SeveralReader
from autograms_sheet.tasks.classify.one_of import option_given, option_in_passing
from autograms_sheet.tasks.classify.several_of import options_changed, options_given
from autograms_sheet.tasks.classify.spans import Found, if_likely, likeliest
from autograms_sheet.tasks.protocol import Field
from autograms_sheet.understanding import reader
from autograms_sheet.understanding.encoding import Act, field_probe

_KINDS_LEARNT = {
    "integer": "number",
    "money": "number",
    "list": "text",
    "lookup": "text",
    "several of": "text",
}
_SURE_OF_ANSWER = 0.75
_WORDS_OF_A_VALUE = 3
_LONGEST_TRIMMED = 300


def is_closed(field: Field) -> bool:
    """The answer to a yes/no question is in the whole message, and not in some of its words."""
    return field.role == "asked" and field.kind == "yes/no"


def _yes_or_no(acts: Mapping[Act, float]) -> Found | None:
    act = max(acts, key=lambda each: acts[each])
    return Found(act == "yes", acts[act]) if act in ("yes", "no") else None


def _each_on_its_own(fields: Sequence[Field], asked: str, message: str) -> dict[Field, Found]:
    probes = [
        field_probe(f.role, f.name, _KINDS_LEARNT.get(f.kind, f.kind), f.question, f.current) for f in fields
    ]
    wants_text = any(field.role == "asked" and field.is_free_text for field in fields)
    kept = {}
    for field, spans in zip(fields, reader.spans(asked, message, probes), strict=True):
        found = likeliest(field, message, spans)
        if field.kind == "one of" and field.parser:
            found = option_given(field, field.parser, found, asked, message)
            if not found and field.role == "earlier" and not wants_text:
                found = option_in_passing(field, field.parser, message)
        elif isinstance(field.parser, SeveralReader) and field.role == "earlier":
            found = options_changed(field, field.parser, found, message, wants_text)
        elif isinstance(field.parser, SeveralReader) and field.role == "asked":
            found = options_given(field, field.parser, found, asked, message)
        elif field.kind == "yes/no" and (found := if_likely(field, found)):
            found = found.meaning(_yes_or_no(reader.acts(field.question, message[found.start : found.end])))
        if found := if_likely(field, found):
            kept[field] = found
    return kept


def _is_description(field: Field, text: Any) -> bool:
    """Names and addresses can be long too, but are mostly capitals and numbers."""
    return field.is_free_text and sum(word.islower() for word in str(text).split()) > _WORDS_OF_A_VALUE


def _each_used_once(found: dict[Field, Found]) -> dict[Field, Found]:
    """One "5" is not both an age and a number of guests, but a description may name the room too."""
    describes = {field: _is_description(field, field.current or each.value) for field, each in found.items()}
    kept: dict[Field, Found] = {}
    for field, each in sorted(found.items(), key=lambda item: -item[1].chance):
        if not any(each.overlaps(kept[other]) and describes[other] == describes[field] for other in kept):
            kept[field] = each
    return kept


def _without_loss(field: Field, found: Found, all_found: Mapping[Field, Found], message: str) -> Found:
    """A description is not cut down to its gist, nor replaced by the few words that correct it."""
    is_description = _is_description(field, found.value)
    if field.role == "earlier" and _is_description(field, field.current):
        return found._replace(value=f"{field.current} (correction: {message.strip()})")
    if field.role != "asked" or not field.is_free_text:
        return found
    gives_more = not all(map(found.overlaps, all_found.values()))
    if len(message) > _LONGEST_TRIMMED or (is_description and not gives_more):
        return found._replace(value=message.strip())
    return found


def find_values(
    fields: Sequence[Field], asked: str, message: str, acts: Mapping[Act, float]
) -> dict[str, Found]:
    found = _each_used_once(_each_on_its_own([f for f in fields if not is_closed(f)], asked, message))
    if any(field.role == "earlier" for field in found) and acts.get("answer", 1) < _SURE_OF_ANSWER:
        # "Actually it was a 3" is a correction, and not also the comment that was asked for.
        found = {
            f: each for f, each in found.items() if f.role != "asked" or not _is_description(f, each.value)
        }
    values = {field.name: _without_loss(field, each, found, message) for field, each in found.items()}
    closed = next(filter(is_closed, fields), None)
    # A "yes" that seems to mean no, as after "Do you mind?", is asked about.
    if closed and (answer := _yes_or_no(acts)) and (answer.value or not re.match(r"(?i)\W*yes\b", message)):
        values[closed.name] = answer
    return values
