"""Holds a reply to a list of choices, or to a JSON schema."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from llguidance import LLMatcher, LLTokenizer

_LIMITS = {"pattern", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}


def choice_matcher(vocabulary: LLTokenizer, choices: Sequence[str]) -> LLMatcher:
    # A grammar must escape DEL, which JSON need not.
    quoted = (json.dumps(choice, ensure_ascii=False).replace("\x7f", r"\u007f") for choice in choices)
    return LLMatcher(vocabulary, LLMatcher.grammar_from_lark("start: " + " | ".join(quoted)), log_level=0)


def schema_matcher(vocabulary: LLTokenizer, schema: Mapping[str, Any]) -> LLMatcher:
    """Keeps as much of the schema as it can: a pattern may look ahead, say. The caller checks the reply."""
    for each in (schema, _without_limits(schema), {"type": "object"}):
        # With the spacing fixed, the keys are known in advance, and are read and not written.
        grammar = LLMatcher.grammar_from_json_schema(
            json.dumps(each),
            overrides={
                "whitespace_flexible": False,
                "item_separator": ", ",
                "key_separator": ": ",
                "coerce_one_of": True,
                "lenient": True,
            },
        )
        if not (matcher := LLMatcher(vocabulary, grammar, log_level=0)).is_error():
            break
    return matcher


def _without_limits(part: Any) -> Any:
    if isinstance(part, list):
        return [_without_limits(each) for each in part]
    if not isinstance(part, dict):
        return part
    # A property may be called "format", but then it has a schema.
    kept = (key for key in part if key not in _LIMITS or isinstance(part[key], dict))
    return {key: _without_limits(part[key]) for key in kept}
