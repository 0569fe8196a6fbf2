"""Counts from tests or conversations, shown on top of a picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal


class Emphasis(StrEnum):
    PLAIN = "plain"
    TAKEN = "taken"
    FADED = "faded"
    MISSED = "missed"


@dataclass(frozen=True)
class Overlay:
    """`visits` is keyed by node id, and `branches` by node id and index into `Node.branches`.

    In coverage, what was never taken stands out. In a path, what was taken does. Unknown keys are ignored.
    """

    kind: Literal["coverage", "path"]
    visits: Mapping[str, int] = field(default_factory=dict)
    branches: Mapping[tuple[str, int], int] = field(default_factory=dict)
    caption: str = ""

    def emphasis(self, taken: bool | None) -> Emphasis:
        """`taken` is None where the counts cannot tell."""
        if self.kind == "path":
            return Emphasis.TAKEN if taken else Emphasis.FADED
        return Emphasis.MISSED if taken is False else Emphasis.PLAIN
