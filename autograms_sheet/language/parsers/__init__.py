"""Reading what a person or a model said as a value of a type."""

from collections.abc import Callable, Sequence
from datetime import datetime

from autograms_sheet.language.parsers.choices import ChoiceReader
from autograms_sheet.language.parsers.contacts import EmailReader, PhoneReader
from autograms_sheet.language.parsers.dates import DateReader
from autograms_sheet.language.parsers.locales import Conventions, conventions_for
from autograms_sheet.language.parsers.numbers import IntegerReader, NumberReader
from autograms_sheet.language.parsers.reader import NOT_PLAIN, NotPlain, Reader, Unreadable
from autograms_sheet.language.parsers.text import ListReader, TextReader
from autograms_sheet.language.parsers.times import TimeReader
from autograms_sheet.language.parsers.yes_no import YesNoReader
from autograms_sheet.language.types import TypeSpec

__all__ = ["NOT_PLAIN", "NotPlain", "Reader", "Unreadable", "reader_for"]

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


def reader_for(spec: TypeSpec, *, options: Sequence[object] = (), locale: str = "", now: datetime) -> Reader:
    """`options` are the choices of a "one of" that names a table or variable; `locale` is a checked one."""
    conventions = conventions_for(locale)
    if spec.kind == "one of":
        return ChoiceReader(conventions, now, options or spec.options)
    return _READERS[spec.kind](conventions, now)
