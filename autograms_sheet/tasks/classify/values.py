"""Keeps, of the values that a model reports, those that the message really gives."""

import re
from collections.abc import Mapping
from typing import Any

from autograms_sheet.language.parsers.vocabulary import ENGLISH, VOCABULARIES
from autograms_sheet.tasks.classify.prompt import LONGEST_COPY
from autograms_sheet.tasks.classify.wording import is_negative, is_undecided, plain, users_message
from autograms_sheet.tasks.protocol import Field, Question

_CORRECTION = re.compile(
    r"\b(?:actually|make (?:that|it)|change|meant|instead|correction|sorry|wait|oops|after all|should be)\b"
)
_POINTS_BACK = re.compile(r"(?:(?:actually|sorry|oh|oops|wait|no) )*(?:make that|change that|i meant)\b")
_DECLINES = re.compile(
    r"(?:i'd |i would |i )?(?:rather not|prefer not to|don'?t want to) (?:say|answer|tell you)"
)
_BLANKS = frozenset({"null", "none", "n/a", "unknown", "not given", "not provided", "not specified"})
_YES_AND_NO = {word for each in (ENGLISH, *VOCABULARIES.values()) for word in each.yes | each.no}
_WORDS_OF_ONE_ANSWER = 4


def given_values(reported: Mapping[str, Any], question: Question) -> dict[str, Any]:
    if (message := users_message(question)) is None:
        return dict(reported)
    if _is_no_answer(message):
        # The author may have offered "not sure" as a choice.
        offered = {field.name for field in question.fields if "enum" in field.schema}
        return {name: v for name, v in reported.items() if name in offered and _is_no_answer(str(v))}
    spoken = [text for role, text in reversed(question.exchange) if role == "user"]
    values = {}
    for field in question.fields:
        value = reported.get(field.name)
        if isinstance(value, str) and "enum" not in field.schema:
            is_filler = plain(value) in _BLANKS or plain(value) == plain(field.question)
            if is_filler and plain(value) not in plain(message):
                value = None
            elif field.is_free_text:
                value = next(filter(None, (_as_typed(value, text, field) for text in spoken)), None)
            elif not re.search(r"\d", value) and not _words(value) & _words(" ".join(spoken)):
                value = None
        elif isinstance(value, str) and _is_picked_regardless(value, message):
            value = None
        if value is not None and not (field.role == "earlier" and _spelling(value) == plain(field.current)):
            values[field.name] = value
    values = _without_assumed_yes_or_no(values, message)
    return _as_correction(_each_used_once(values, question, plain(message)), question, plain(message))


def may_correct(message: str) -> bool:
    return bool(_CORRECTION.search(plain(message)))


def _is_no_answer(text: str) -> bool:
    return is_undecided(text) or bool(_DECLINES.fullmatch(plain(text)))


def _is_picked_regardless(value: str, message: str) -> bool:
    """Offered a list, a small model picks from it even when the user has called it all off."""
    backs_out = [is_negative(plain(text)) or "cancel" in plain(text) for text in (message, value)]
    return backs_out == [True, False] and not _words(value) & _words(message)


def _without_assumed_yes_or_no(values: dict[str, Any], message: str) -> dict[str, Any]:
    """A few words that answer another question, such as "about five years", are not also a yes."""
    others, words = {name: v for name, v in values.items() if not isinstance(v, bool)}, _words(message)
    return others if others and len(words) <= _WORDS_OF_ONE_ANSWER and not words & _YES_AND_NO else values


def _as_typed(value: str, message: str, field: Field) -> str | None:
    """The part of the message that the model meant to copy."""
    copied = value.partition(" [...]")[0]
    pattern = r"\s+".join(map(re.escape, copied.split())).replace("'", "['’]")
    if not pattern:
        return None
    is_cut = LONGEST_COPY - 1 <= len(value) <= LONGEST_COPY or copied != value
    whole_words = pattern if is_cut else rf"(?<![a-z]){pattern}(?![a-z])"
    if found := re.search(whole_words, message, re.IGNORECASE):
        return message[found.start() :].strip() if is_cut else found[0]
    words = _words(value)
    is_reworded = len(words) > 2 and len(words & _words(message)) > len(words) / 2
    return message.strip() if is_reworded and field.role == "asked" else None


def _each_used_once(values: dict[str, Any], question: Question, said: str) -> dict[str, Any]:
    """A value that was said once cannot answer two questions: "make that 5" is not also an age."""
    sharing: dict[str, list[Field]] = {}
    for field in question.fields:
        if field.name in values and not isinstance(values[field.name], bool):
            sharing.setdefault(_spelling(values[field.name]), []).append(field)
    likeliest = ("earlier", "asked") if _CORRECTION.search(said) else ("asked", "earlier")
    for spelling, fields in sharing.items():
        if len(fields) == 1 or said.count(spelling) >= len(fields) or re.search(r"\b(both|each)\b", said):
            continue
        by_role = ([field for field in fields if field.role == role] for role in likeliest)
        owners = next(filter(None, by_role), [])
        for field in fields:
            if owners != [field]:
                del values[field.name]
    return values


def _as_correction(values: dict[str, Any], question: Question, said: str) -> dict[str, Any]:
    """A model tends to read "make that 5" as the answer to what was just asked, but it points back."""
    asked = next((field for field in question.fields if field.role == "asked"), None)
    if asked is None or asked.is_free_text or set(values) != {asked.name} or not _POINTS_BACK.match(said):
        return values
    alike = [
        field
        for field in question.fields
        if field.role == "earlier" and (field.schema, field.description) == (asked.schema, asked.description)
    ]
    if len(alike) == 1:
        return {alike[0].name: values[asked.name]}
    return {} if alike else values


def _words(text: str) -> set[str]:
    """Scripts that have no spaces count a character as a word."""
    return set(re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+", plain(text)))


def _spelling(value: object) -> str:
    return plain(f"{value:.15g}" if isinstance(value, float) else str(value))
