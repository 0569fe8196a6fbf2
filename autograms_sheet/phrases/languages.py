"""The languages that a sheet speaks, and which of them a visitor gets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from autograms_sheet.phrases.catalogue import Phrases, babel_locale, base_of
from autograms_sheet.problems import fold

_PREFERENCE = re.compile(r"([A-Za-z][\w-]*)\s*(?:;\s*q\s*=\s*([01](?:\.\d*)?))?")
_LONGEST_HEADER, _LONGEST_NAME = 500, 60


def preferred(accept_language: str) -> list[str]:
    """The languages of a browser's Accept-Language, best first."""
    weighed = [(tag, float(q or 1)) for tag, q in _PREFERENCE.findall(accept_language[:_LONGEST_HEADER])]
    return [tag for tag, weight in sorted(weighed, key=lambda each: -each[1]) if weight]


def _closest(known: Sequence[str], wanted: Sequence[str]) -> str | None:
    for tag in (re.sub("[ _]", "-", each).lower() for each in wanted):
        if same := [each for each in known if base_of(each) == base_of(tag)]:
            return min(same, key=lambda each: (each.lower() != tag, "-" in each))
    return None


@dataclass(frozen=True, eq=False)
class Languages:
    """`first` is that of the plain columns. `reworded` holds the Phrases tab, by language.

    The `spare` ones have phrases but no cells, so they are spoken only if a link asks for them.
    """

    first: str = "en"
    others: tuple[str, ...] = ()
    reworded: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    spare: tuple[str, ...] = ()

    @property
    def offered(self) -> tuple[str, ...]:
        return (self.first, *self.others)

    def closest(self, *wanted: str) -> str | None:
        """The one on offer that suits the earliest of these: `es` for `es-MX`, or `pt-BR` for `pt`."""
        return _closest(self.offered, wanted)

    def named(self, value: object) -> str | None:
        """By its code or its name, as a link or a row may give it: `es`, "Spanish" or "Español"."""
        text, known = (
            fold(value[:_LONGEST_NAME]) if isinstance(value, str) else "",
            (*self.offered, *self.spare),
        )
        if code := _closest(known, [text]) if text else None:
            return code
        readers = list(filter(None, map(babel_locale, ("en", *known) if text else ())))
        for each in known:
            if any(fold(reader.languages.get(base_of(each), "")) == text for reader in readers):
                return each
        return None

    @cached_property
    def _phrases(self) -> dict[str, Phrases]:
        own = self.reworded
        return {
            each: Phrases(each, {**own.get(base_of(each), {}), **own.get(each, {})})
            for each in (*self.offered, *self.spare)
        }

    def phrases(self, language: str = "", *browser: str) -> Phrases:
        language = language or ("" if browser else self.first)
        found = language if language in self._phrases else self.named(language) or self.closest(*browser)
        return self._phrases[found or self.first]
