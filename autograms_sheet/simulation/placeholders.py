"""Values that stand where a model's would, so that a Python agent can be tried with no model."""

import math
import random
from collections.abc import Mapping
from typing import Any

from autograms_sheet.llm.protocol import OnText, Usage
from autograms_sheet.tasks.protocol import Question, Understanding, Writing, Written
from autograms_sheet.tasks.scripted import ScriptedModel

TEXT = "(the model's text)"
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T12:00:00Z",
    "time": "12:00:00",
    "duration": "PT1H",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_ITEMS = 2
# Below this, whatever may be left out is, so that a schema that refers to itself comes to an end.
_DEEPEST = 6


def _number(schema: Mapping[str, Any], *, is_whole: bool) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    if math.isfinite(high - low):
        return int((low + high) // 2) if is_whole else (low + high) / 2
    return math.floor(low) + 1 if low >= 1 else math.ceil(high) - 1 if high <= 1 else 1


def value_for(schema: Mapping[str, Any], chance: random.Random) -> Any:
    """It has the schema's types, choices and sizes. A pattern is not heeded."""

    def make(part: Any, depth: int) -> Any:
        part, is_deep = part if isinstance(part, Mapping) else {}, depth > _DEEPEST
        if reference := part.get("$ref"):
            target: Any = schema
            for key in reference.split("/")[1:]:
                target = target.get(key, {})
            return make(target, depth + 1)
        if options := [part["const"]] if "const" in part else part.get("enum"):
            return chance.choice(options)
        if kinds := part.get("anyOf") or part.get("oneOf") or part.get("allOf"):
            return make(kinds[-1 if is_deep else 0], depth + 1)
        kind = part.get("type", "object" if "properties" in part else "string")
        match kind[-1 if is_deep else 0] if isinstance(kind, list) else kind:
            case "object":
                fields = part.get("properties", {})
                names = part.get("required", ()) if is_deep else fields
                return {name: make(fields.get(name), depth + 1) for name in names}
            case "array":
                size = max(
                    part.get("minItems", 0), min(part.get("maxItems", _ITEMS), 0 if is_deep else _ITEMS)
                )
                items = part.get("prefixItems") or [part.get("items")] * size
                return [make(item, depth + 1) for item in items]
            case "integer" | "number":
                return _number(part, is_whole=kind != "number")
            case "boolean":
                return chance.random() < 0.5
            case "null":
                return None
        text = TEXT.ljust(part.get("minLength", 0), ".")[: part.get("maxLength")]
        return _FORMATS.get(part.get("format", ""), text)

    return make(schema, 0)


class PlaceholderModel(ScriptedModel):
    """Decides by chance, which `random.seed` makes repeatable."""

    name = "test mode"

    def __init__(self) -> None:
        super().__init__([])

    def for_turn(self, number: int) -> "PlaceholderModel":
        return self

    async def write(self, task: Writing, on_text: OnText | None = None) -> Written:
        return Written(
            value_for(task.schema, random.Random(random.random())) if task.schema else TEXT, Usage()
        )

    async def understand(self, question: Question) -> Understanding:
        return Understanding(random.randrange(len(question.options)) if question.options else None, "script")
