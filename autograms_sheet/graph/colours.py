"""The colour setting, as people copy it from Excel or from a style guide."""

import re

from autograms_sheet.problems import fold

_NAMED = {
    "red": "b91c1c", "orange": "ea7a0c", "yellow": "facc15", "green": "15803d", "teal": "0f766e",
    "blue": "1d4ed8", "navy": "1e3a8a", "purple": "7e22ce", "pink": "be185d", "brown": "78350f",
    "grey": "4b5563", "gray": "4b5563", "black": "000000",
}  # fmt: skip


def read_colour(text: str) -> str:
    """As `#rrggbb`."""
    written = _NAMED.get(fold(text), text.strip().lower())
    if found := re.fullmatch(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", written):
        return "#" + (found[1] or "".join(digit * 2 for digit in found[2]))
    found = re.fullmatch(r"(?:rgb)?\(?(\d{1,3})[, ]+(\d{1,3})[, ]+(\d{1,3})\)?", written)
    if found and max(shares := [int(each) for each in found.groups()]) <= 255:
        return f"#{bytes(shares).hex()}"
    raise ValueError(
        f'"{text}" is not a colour. Write its code, as in #0f766e, or one of: {", ".join(_NAMED)}.'
    )
