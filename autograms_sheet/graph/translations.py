"""What a sheet says in one of its languages. A translation is found by its original's address."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Any, NamedTuple

from autograms_sheet.phrases.catalogue import babel_locale
from autograms_sheet.phrases.formats import written_date, written_time
from autograms_sheet.problems import Address

if TYPE_CHECKING:
    from autograms_sheet.language.template.text import Text

LANGUAGE = "language"
_IN_FIGURES = re.compile(r"\d\d?:\d\d(:\d\d)?|\d{4}-\d\d-\d\d.*")
_ENGLISH = re.compile(r"\b(Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|[AP]M)")
_HALF_A_DAY = re.compile(r"([1-9]|1[0-2]):\d\d")


class Condition(NamedTuple):
    text: str = ""
    examples: tuple[str, ...] = ()


@dataclass(eq=False)
class Translation:
    """The first language has one too, with only a `locale`.

    Values stay in the first language, and are translated as they are shown. `terms` has every option and
    table cell for that. One word may have two translations, so `options` has each row's own, by its id.
    """

    locale: str = ""
    texts: dict[Address, "tuple[Text, Address]"] = field(default_factory=dict)
    # By row and condition. An interjection's is under no row.
    conditions: dict[tuple[str, str], Condition] = field(default_factory=dict)
    options: dict[str, Mapping[str, str]] = field(default_factory=dict)
    terms: dict[str, str] = field(default_factory=dict)
    # What a review or a correction calls each variable.
    names: dict[str, str] = field(default_factory=dict)
    is_first: bool = False

    def shown(self, value: Any, term: Callable[[str], str]) -> Any:
        """With dates and times written out, and text put through `term`."""
        match value:
            case str():
                return term(value) if value in self.terms else value
            case list() | tuple():
                return [self.shown(item, term) for item in value]
            case dict():
                return {name: self.shown(item, term) for name, item in value.items()}
            case date() | time() if self.locale and not self._keeps_look(value):
                return self._written(value)
        return value

    def _keeps_look(self, value: date | time) -> bool:
        """A cell's 3/4/2027 is misread abroad, and a workbook's formats give English names everywhere."""
        text = getattr(value, "text", "")
        return bool(text) and self.is_first and (self.locale.startswith("en") or not _ENGLISH.search(text))

    def _written(self, value: date | time) -> str:
        locale = babel_locale(self.locale)
        assert locale
        if isinstance(value, datetime):
            return f"{written_date(value.date(), locale)}, {written_time(value.time(), locale)}"
        return written_time(value, locale) if isinstance(value, time) else written_date(value, locale)

    def labels(self, row: str, options: Mapping[str, Any]) -> list[str]:
        """For buttons. A time that the author has worded, as "7 pm", stays; so do "7:30, 8:30"."""
        own = self.options.get(row, self.terms)
        is_clear = bool(self.locale) and not all(map(_HALF_A_DAY.fullmatch, options))
        return [
            own.get(label)
            or (
                self._written(value)
                if is_clear and isinstance(value, date | time) and _IN_FIGURES.fullmatch(label)
                else label
            )
            for label, value in options.items()
        ]
