"""The shapes of what the generate steps give. A Python agent's rows call these while they run."""

import json
from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}


def _record(keys: Any) -> Schema:
    names = list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [None]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"keys must be a list of texts, not {keys!r:.60}")
    texts = dict.fromkeys(names, _TEXT)
    return {"type": "object", "properties": texts, "required": list(texts), "additionalProperties": False}


def _of_structure(structure: Any) -> Schema:
    from jsonschema import Draft202012Validator, SchemaError

    if hasattr(structure, "model_json_schema"):
        return dict(structure.model_json_schema())
    if not (isinstance(structure, dict) and structure):
        raise TypeError(f"obj_structure must be a pydantic model or a JSON schema, not {structure!r:.60}")
    # OpenAI's response_format holds the schema two levels down.
    schema: Schema = structure.get("json_schema", {}).get("schema", structure)
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"obj_structure is not a JSON schema: {error.message}") from None
    return schema


def schema_for(step: str, shape: Any) -> Schema:
    """`shape` is the step's second argument."""
    match step:
        case "generate_list":
            return {"type": "array", "items": _TEXT}
        case "generate_fixed_list":
            if type(shape) is not int or shape < 0:
                raise ValueError(f"num_items must be a whole number, not {shape!r:.60}")
            return {"type": "array", "items": _TEXT, "minItems": shape, "maxItems": shape}
        case "generate_fixed_dict":
            return _record(shape)
        case "generate_list_of_dicts":
            return {"type": "array", "items": _record(shape)}
    return _of_structure(shape)


def result_of(step: str, shape: Any, schema: Schema, written: Any) -> Any:
    """Raises ValueError unless it fits, as a server may ignore the schema."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    # With an empty registry, a $ref to an address is never fetched.
    validator = Draft202012Validator(schema, registry=Registry())
    if error := best_match(validator.iter_errors(written)):
        raise ValueError(f"the model's answer does not fit {step}(): {error.message:.200}")
    if step == "generate_fixed_dict":
        return {key: written[key] for key in schema["properties"]}
    if step != "generate_object":
        return written
    text = json.dumps(written, ensure_ascii=False)
    return text if isinstance(shape, dict) else shape.model_validate_json(text)
