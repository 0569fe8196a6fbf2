"""Builds the one request that settles a question."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from autograms_sheet.llm.protocol import Message, Request
from autograms_sheet.problems import ModelError, column_letters
from autograms_sheet.tasks.classify.wording import (
    is_negative,
    is_yes_no_pair,
    may_turn_down,
    plain,
    users_message,
    yes_or_no,
)
from autograms_sheet.tasks.protocol import Field, Option, Question
from autograms_sheet.util.resources import render_template

# The model stops copying a long text here, and the rest is taken from the message.
LONGEST_COPY = 120
_MOST_LISTED = 50
_MOST_EXAMPLES = 5
_SHORTEST_TEXT = 60
_LONGEST_CHECKED = 4000
_BYTES_A_TOKEN = 2.5
_TOKENS_FOR_RETRY = 200


def letters(question: Question) -> dict[str, int | None]:
    """Each option's letter, and after them the one for "none of these"."""
    lettered: dict[str, int | None] = {column_letters(n + 1): n for n in range(len(question.options))}
    if lettered and question.allow_none:
        lettered[column_letters(len(lettered) + 1)] = None
    return lettered


def labels(question: Question) -> dict[str, int | None]:
    """What stands before each option in the prompt."""
    if not _is_asked_as_words(question):
        return letters(question)
    yes = 0 if yes_or_no(question.options[0].condition) else 1
    words: dict[str, int | None] = {"Yes": yes, "No": 1 - yes}
    return words | {"Neither": None} if question.allow_none else words


def answers(question: Question) -> dict[str, int | None]:
    """What the model is asked to answer, and the option that each answer stands for.

    A small model that has understood the message still mixes up letters, so it copies the option's words.
    But not after a refusal: setting out to write "wants to stay", it would be held to "wants to cancel".
    """
    conditions = [" ".join(option.condition.split()) for option in question.options]
    conditions += ["None of these"] * (None in letters(question).values())
    spellings = set(map(plain, conditions)) - set(map(str.lower, letters(question)))
    can_be_copied = len(spellings) == len(conditions) and all(len(c) <= LONGEST_COPY for c in conditions)
    if _is_asked_as_words(question) or not can_be_copied:
        return labels(question)
    if not question.fields:
        said = plain((users_message(question) or "")[:_LONGEST_CHECKED])
        if may_turn_down(said) and not question.is_marking:
            return labels(question)
        conditions = [json.dumps(condition, ensure_ascii=False) for condition in conditions]
    return dict(zip(conditions, letters(question).values(), strict=True))


def choice_key(question: Question) -> str:
    key = "choice"
    while any(field.name == key for field in question.fields):
        key += "_"
    return key


def build_request(question: Question, context_tokens: int, likely: Collection[int | None] = ()) -> Request:
    """Shortens the prompt until it fits: older messages go first, then the middle of the longest texts.

    The prompt shows every option, so that it can be read ahead, but only the `likely` ones can be chosen.
    """
    max_tokens = min(24 + 128 * len(question.fields), context_tokens // 4)
    room = (context_tokens - max_tokens - _TOKENS_FOR_RETRY) * _BYTES_A_TOKEN
    longest, examples = int(room), _MOST_EXAMPLES
    while _size(messages := _messages(question, longest, examples)) > room:
        if len(question.exchange) > 2:
            question = replace(question, exchange=question.exchange[max(1, len(question.exchange) // 4) :])
        elif examples and longest < room / 4:
            examples -= 1
        elif longest > _SHORTEST_TEXT:
            longest = longest * 3 // 4
        else:
            raise ModelError(
                f"This row has too many branches and questions for a model that reads {context_tokens} "
                "tokens at a time. Split them over several rows, or use a larger model."
            )
    offered = answers(question)
    choices = [answer for answer, index in offered.items() if not likely or index in likely]
    if question.fields:
        return Request(messages, max_tokens, temperature=0, schema=_schema(question, choices))
    return Request(messages, max_tokens + max(map(len, offered)) // 2, temperature=0, choices=choices)


def ask_again(request: Request, question: Question, reply: str) -> Request:
    note = render_template(
        "prompts/understand_again.j2",
        has_fields=bool(question.fields),
        labels=list(answers(question)),
        choice_key=choice_key(question),
    )
    added = [Message("assistant", _clipped(reply, 100)), Message("user", note.strip())]
    # A server that ignores constraints may have been cut off on its way to the answer.
    return replace(request, messages=[*request.messages, *added], max_tokens=request.max_tokens + 64)


def _is_asked_as_words(question: Question) -> bool:
    return not question.fields and is_yes_no_pair(question.options)


def _size(messages: list[Message]) -> int:
    return sum(len(message.content.encode("utf-8", "replace")) for message in messages)


def _messages(question: Question, longest: int, examples: int) -> list[Message]:
    def line(text: str) -> str:
        return _clipped(" ".join(text.split()), longest)

    def quoted(text: str) -> str:
        # As a JSON string, nothing in a message can close its quotes or start a line of the prompt.
        return json.dumps(_clipped(text, longest), ensure_ascii=False)

    def shown(option: Option) -> Option:
        quotes = [quoted(example) for example in option.examples[:examples]]
        return replace(option, condition=line(option.condition), examples=quotes)

    def described(field: Field) -> Field:
        schema = _field_schema(field)
        listed = [str(choice) for choice in schema.get("items", schema).get("enum", ())]
        description = field.description
        if not all(choice in description for choice in listed):
            description += ": " + ", ".join(listed)
        current = quoted(_clipped(field.current, LONGEST_COPY))
        return replace(field, question=line(field.question), description=line(description), current=current)

    message = users_message(question)
    values = {
        "preamble": _clipped(question.preamble, longest),
        "question": _clipped(question.question, longest),
        "allow_none": question.allow_none,
        "as_words": _is_asked_as_words(question),
        "by_letter": answers(question) == letters(question),
        "choice_key": choice_key(question),
        "options": [
            (label, None if index is None else shown(question.options[index]))
            for label, index in labels(question).items()
        ],
        "fields": [described(field) for field in question.fields],
        "exchange": [(role, quoted(text)) for role, text in question.exchange],
        "ends_with_user": message is not None,
        "is_marking": question.is_marking,
        "is_guarded": is_negative(plain((message or "")[:longest])) and not question.is_marking,
        "only_interjections": all(option.is_interjection for option in question.options),
    }
    return [
        Message("system", render_template("prompts/understand_role.j2", **values).strip()),
        Message("user", render_template("prompts/understand.j2", **values).strip()),
    ]


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 2]} [...] {text[-longest // 2 :]}"


def _schema(question: Question, choices: list[str]) -> dict[str, Any]:
    """Fields are optional, so that one the message does not give costs no tokens."""
    choice = {choice_key(question): {"type": "string", "enum": choices}} if choices else {}
    fields = {field.name: {"anyOf": [_field_schema(field), {"type": "null"}]} for field in question.fields}
    return {
        "type": "object",
        "properties": choice | fields,
        "required": list(choice),
        "additionalProperties": False,
    }


def _field_schema(field: Field) -> dict[str, Any]:
    if len(field.schema.get("items", {}).get("enum", ())) > _MOST_LISTED:
        return {"type": "array", "items": {"type": "string"}}
    if len(field.schema.get("enum", ())) > _MOST_LISTED:
        return {"type": "string"}
    return {**field.schema, "maxLength": LONGEST_COPY} if field.is_free_text else dict(field.schema)
