"""The catalogues are gettext's `.po` files, read as they are. A phrase is known by its English."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from babel import Locale

FOLDER = Path(__file__).parent / "catalogues"
CATALOGUED = ("en", "es", "fr", "de", "pt", "ar", "hi", "zh")
PLACEHOLDER = re.compile(r"\{(\w+)\}")


def base_of(language: str) -> str:
    """`pt` for `pt-BR`."""
    return language.replace("_", "-").partition("-")[0].lower()


@cache
def babel_locale(tag: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(tag.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return None


@cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en" or language not in CATALOGUED:
        return {}
    from babel.messages.pofile import read_po

    with (FOLDER / f"{language}.po").open("rb") as file:
        return {str(each.id): str(each.string) for each in read_po(file) if each.id and each.string}


def english_phrases() -> Collection[str]:
    return catalogue("es").keys()


@dataclass(frozen=True, eq=False)
class Phrases:
    """`reworded` are the author's own, and come first. What the catalogue lacks too is said in English."""

    language: str = "en"
    reworded: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def by_english(self) -> dict[str, str]:
        return {**catalogue(base_of(self.language)), **self.reworded}

    @cached_property
    def direction(self) -> str:
        if self.language == "en":
            return "ltr"
        locale = babel_locale(self.language) or babel_locale(base_of(self.language))
        return locale.text_direction if locale else "ltr"

    def __call__(self, english: str, /, **values: object) -> str:
        # Not `str.format`, which would let a sheet reach into the values.
        wording = self.by_english.get(english, english)
        return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), wording)


_ENGLISH = Phrases()
_current: ContextVar[Callable[[], Phrases]] = ContextVar("phrases", default=lambda: _ENGLISH)


def current() -> Phrases:
    return _current.get()()


@contextmanager
def speaking(phrases: Callable[[], Phrases]) -> Iterator[None]:
    """Within it, and in the tasks and threads that it starts, `phrase` uses these. A turn may change them."""
    token = _current.set(phrases)
    try:
        yield
    finally:
        _current.reset(token)


def phrase(english: str, /, **values: object) -> str:
    return current()(english, **values)


def marked(english: str) -> str:
    return english


class _Lazy:
    def __init__(self, english: str) -> None:
        self._english = english

    def __get__(self, *_: object) -> str:
        return phrase(self._english)


def lazy_phrase(english: str) -> Any:
    """For an attribute of a class, which is worded each time that it is read."""
    return _Lazy(english)
