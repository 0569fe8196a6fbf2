"""Builds the one request that settles a question."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from autograms_sheet.models.protocol import Message, Request
from autograms_sheet.models.tasks import Question
from autograms_sheet.problems import column_letters
from autograms_sheet.resources import render_template


def labels(question: Question) -> dict[str, int | None]:
    """What the model may answer, and the option that each answer stands for."""
    offered: dict[str, int | None] = {column_letters(i + 1): i for i in range(len(question.options))}
    if offered and question.allow_none:
        offered[column_letters(len(offered) + 1)] = None
    return offered


def choice_key(question: Question) -> str:
    key = "choice"
    while any(field.name == key for field in question.fields):
        key += "_"
    return key


def build_request(question: Question, context_tokens: int) -> Request:
    offered = labels(question)
    text = render_template(
        "prompts/understand.j2",
        q=question,
        labels=offered,
        key=choice_key(question),
        quote=lambda t: json.dumps(t[:context_tokens], ensure_ascii=False),
    )
    messages = [Message("user", text.strip())]
    if not question.fields:
        return Request(messages, max_tokens=16, temperature=0, choices=list(offered))
    properties: dict[str, Any] = {choice_key(question): {"enum": list(offered)}} if offered else {}
    required = list(properties)
    properties |= {f.name: {"anyOf": [f.schema, {"type": "null"}]} for f in question.fields}
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Request(messages, temperature=0, schema=schema)
