"""The languages that a sheet speaks, and which of them a visitor gets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from autograms_sheet.phrases.catalogue import Phrases, base_of

_PREFERENCE = re.compile(r"([A-Za-z][\w-]*)\s*(?:;\s*q\s*=\s*([01](?:\.\d*)?))?")
_LONGEST_HEADER = 500


def preferred(accept_language: str) -> list[str]:
    """The languages of a browser's Accept-Language, best first."""
    weighed = [(tag, float(q or 1)) for tag, q in _PREFERENCE.findall(accept_language[:_LONGEST_HEADER])]
    return [tag for tag, weight in sorted(weighed, key=lambda each: -each[1]) if weight]


@dataclass(frozen=True, eq=False)
class Languages:
    """`first` is that of the plain columns. `reworded` holds the Phrases tab, by language."""

    first: str = "en"
    others: tuple[str, ...] = ()
    reworded: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def offered(self) -> tuple[str, ...]:
        return (self.first, *self.others)

    def closest(self, *wanted: str) -> str | None:
        """The one on offer that suits the earliest of these: `es` for `es-MX`, or `pt-BR` for `pt`."""
        for tag in (each.replace("_", "-").lower() for each in wanted):
            same = [each for each in self.offered if base_of(each) == base_of(tag)]
            if same:
                return min(same, key=lambda each: (each.lower() != tag, "-" in each))
        return None

    @cached_property
    def _phrases(self) -> dict[str, Phrases]:
        own = self.reworded
        return {
            each: Phrases(each, {**own.get(base_of(each), {}), **own.get(each, {})}) for each in self.offered
        }

    def phrases(self, *wanted: str) -> Phrases:
        return self._phrases[self.closest(*wanted) or self.first]
