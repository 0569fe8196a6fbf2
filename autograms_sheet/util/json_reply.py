"""Reads the JSON in a model's reply, which some servers wrap in a code fence."""

import json
import math
import re
from typing import Any

_FENCED = re.compile(r"```(?:json[5c]?\b|javascript\b|js\b|text\b)?(.*)```", re.DOTALL | re.IGNORECASE)


def without_fence(text: str) -> str:
    """What is inside the code fence, or all of the text when there is none."""
    fenced = _FENCED.search(text)
    return (fenced[1] if fenced else text).strip()


def read_json(text: str) -> Any:
    """The JSON value that `text` is, or holds in a code fence. Anything else is a ValueError."""
    try:
        return parse_json(text)
    except ValueError:
        return parse_json(without_fence(text))


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=_finite, parse_float=_finite, strict=False)
    except RecursionError:
        raise ValueError("The JSON is nested too deeply.") from None


def _finite(spelling: str) -> float:
    number = float(spelling)
    if not math.isfinite(number):
        raise ValueError(f"{spelling} is not a number that JSON can hold.")
    return number
