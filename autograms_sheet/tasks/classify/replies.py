"""Reads a model's reply, in whatever form a server that ignores constraints lets it come."""

import re
from typing import Any, NamedTuple

from autograms_sheet.problems import fold
from autograms_sheet.tasks.classify.prompt import choice_key, letters
from autograms_sheet.tasks.classify.wording import plain, yes_or_no
from autograms_sheet.tasks.protocol import Question
from autograms_sheet.util.json_reply import read_json, without_fence

_LEAD_IN = re.compile(
    r"(?:the )?(?:(?:correct|best|final) )?(?:answer|choice|option|letter)(?: is\b:?|\s*:|\s)\s*",
    re.IGNORECASE,
)
_LABEL_THEN_TEXT = re.compile(r"[(\[]?([A-Z]{1,3})(?:[.):\]]\s| - |\s*\n|\s\()(.*)", re.DOTALL)
_NONE = frozenset({"none", "none of these", "none of the above", "none of them", "neither", "otherwise"})
_CHOICE_KEYS = ("choice", "answer", "option", "letter", "branch")


class Reading(NamedTuple):
    choice: int | None
    values: dict[str, Any]


def read_reply(text: str, question: Question) -> Reading:
    """Raises ValueError unless the reply says one thing that was on offer."""
    try:
        parsed = read_json(text)
    except ValueError:
        parsed = None
    if not isinstance(parsed, dict):
        if not question.options:
            raise ValueError("The reply is not a JSON object.")
        return Reading(_read_choice(parsed if isinstance(parsed, str) else without_fence(text), question), {})
    names = {fold(field.name): field.name for field in question.fields}
    names |= {field.name: field.name for field in question.fields}
    values, others = {}, {}
    for key, value in parsed.items():
        if not (name := names.get(key) or names.get(fold(key))):
            others[fold(key)] = value
        elif value not in (None, "", []):
            values[name] = value
    if not question.options:
        return Reading(None, values)
    return Reading(_choice_in(parsed, others, question), values)


def _choice_in(parsed: dict[str, Any], others: dict[str, Any], question: Question) -> int | None:
    key = choice_key(question)
    given = [parsed[key]] if key in parsed else [others[key] for key in _CHOICE_KEYS if key in others]
    if not given and not question.fields:
        given = list(others.values())
    if len(given) != 1 or not isinstance(given[0], str | None):
        raise ValueError("The reply does not hold one choice.")
    return _read_choice("none" if given[0] is None else given[0], question)


def _read_choice(text: str, question: Question) -> int | None:
    text = text.replace("**", "").strip().strip("`")
    meanings = _meanings(text, question)
    if not meanings and (lead_in := _LEAD_IN.match(text)):
        meanings = _meanings(text[lead_in.end() :], question)
    if len(meanings) != 1:
        raise ValueError("The reply is not one of the choices.")
    return meanings.pop()


def _meanings(text: str, question: Question) -> set[int | None]:
    offered = letters(question)
    by_label = {label.casefold(): index for label, index in offered.items()}
    if (bare := plain(text.strip("()[].: \n"))) in by_label:
        return {by_label[bare]}
    if named := _named(text, question):
        return named
    if (labelled := _LABEL_THEN_TEXT.fullmatch(text)) and labelled[1] in offered:
        # "B. wants to book" is B, unless the words are those of another choice, or go on to list more.
        rest = labelled[2].strip().rstrip(")")
        index = offered[labelled[1]]
        named = _named(rest, question)
        listed = {
            offered[label] for label in re.findall(r"\b([A-Z]{1,3})(?:[.)]|$)", rest) if label in offered
        }
        return {index} if index in named else {index} | named | listed
    return set()


def _named(text: str, question: Question) -> set[int | None]:
    """The options that the text names by their condition or, failing that, by their destination."""
    said, options = plain(text), question.options
    if not fold(said):
        return set()
    meaning = yes_or_no(said)
    by_condition: set[int | None] = {
        index
        for index, option in enumerate(options)
        if said == plain(option.condition) or (meaning is not None and meaning == yes_or_no(option.condition))
    }
    if by_condition:
        return by_condition
    # Options with one destination are the same branch, so the first stands for them all.
    for index, option in enumerate(options):
        if fold(said) in (fold(plain(option.target)), fold(plain(option.row))):
            return {index}
    is_none = said in _NONE or fold(said) in map(
        fold, map(plain, (question.none_target or "", question.none_row))
    )
    return {None} if is_none and question.allow_none else set()
