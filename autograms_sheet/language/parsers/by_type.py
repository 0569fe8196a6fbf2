"""Chooses the reader for a type."""

from collections.abc import Callable, Sequence
from datetime import datetime

from autograms_sheet.language.parsers.choices import ChoiceReader, Relabel
from autograms_sheet.language.parsers.contacts import EmailReader, PhoneReader
from autograms_sheet.language.parsers.dates import DateReader
from autograms_sheet.language.parsers.locales import Conventions, conventions_for
from autograms_sheet.language.parsers.lookup import CellsWith, LookupReader, keys_of
from autograms_sheet.language.parsers.money import MoneyReader
from autograms_sheet.language.parsers.numbers import IntegerReader, NumberReader
from autograms_sheet.language.parsers.ranges import RangeReader
from autograms_sheet.language.parsers.reader import Reader
from autograms_sheet.language.parsers.several import SeveralReader
from autograms_sheet.language.parsers.text import ListReader, TextReader
from autograms_sheet.language.parsers.times import TimeReader
from autograms_sheet.language.parsers.uploads import UploadReader
from autograms_sheet.language.parsers.yes_no import YesNoReader
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.language.uploads import UPLOAD_TYPES

_READERS: dict[str, Callable[[Conventions, datetime], Reader]] = {
    "text": TextReader,
    "number": NumberReader,
    "integer": IntegerReader,
    "yes/no": YesNoReader,
    "date": DateReader,
    "time": TimeReader,
    "email": EmailReader,
    "phone": PhoneReader,
    "list": ListReader,
}


def reader_for(
    spec: TypeSpec,
    *,
    options: Sequence[object] = (),
    locale: str = "",
    now: datetime,
    cells_with: CellsWith | None = None,
    relabel: Relabel | None = None,
) -> Reader:
    """`options` are those of a type that names a table or variable; `locale` is a checked one.

    For a lookup, `cells_with` searches an index, in place of `options`.
    """
    conventions = conventions_for(locale)
    if spec.has_options:
        one = ChoiceReader(conventions, now, spec.values or spec.options or options, spec.options, relabel)
        return one if spec.kind == "one of" else SeveralReader(conventions, now, one)
    if spec.kind == "lookup":
        return LookupReader(
            conventions, now, cells_with or (lambda key: [each for each in options if key in keys_of(each)])
        )
    if spec.kind == "money":
        return MoneyReader(conventions, now, spec.currency)
    if spec.kind in UPLOAD_TYPES:
        return UploadReader(conventions, now, spec.kind)
    if spec.limits:
        return RangeReader(conventions, now, *spec.limits)
    reader = _READERS[spec.kind](conventions, now)
    if isinstance(reader, NumberReader):
        reader.is_percent = spec.is_percent
    return reader
