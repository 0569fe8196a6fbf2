"""Finds whom each row of a table is about, however Excel has treated the phone numbers."""

import re
from typing import Any

import phonenumbers

from autograms_sheet.batch.table import Inputs
from autograms_sheet.channels.protocol import Adapter, Undeliverable
from autograms_sheet.problems import AutogramsError, did_you_mean, fold

_BY_PHONE = ("sms", "whatsapp")
_PHONE_HEADING = re.compile(r"\b(mobile|cell|cellphone|phone|telephone|tel)\b")
_ROUNDED = re.compile(r"\+?\d[.,]?\d*E\+?\d+", re.IGNORECASE)
_DIGITS = re.compile(r"\+?[\d\s()./\u2010-\u2015-]+")
# What is put round a number to keep it as text, and what a phone's address book adds.
_WRAPPING = re.compile(r"""^(?:['"=\s]|tel:)+|["\s]+$|[\u200e\u200f\u202a-\u202e]""")
_SHORTEST_WITH_COUNTRY = 11
_KEEP_AS_TEXT = "Format the column as Text, and enter it again."


def address_column(people: Inputs, channel: str, named: str | None) -> int | None:
    """Its position. Raises rather than choose between two."""
    headings = [fold(each).replace("_", " ") for each in people.shown.columns]
    if named:
        if (wanted := fold(named).replace("_", " ")) not in headings:
            hint = did_you_mean(named, people.shown.columns) or f" It has: {', '.join(people.shown.columns)}."
            raise AutogramsError(f'{people.name} has no column "{named}".{hint}')
        return headings.index(wanted)
    own = (channel, f"{channel} id", f"{channel} number", "contact", "chat id", "member id")
    found = [index for index, each in enumerate(headings) if each in own]
    if not found and channel in _BY_PHONE:
        found = [index for index, each in enumerate(headings) if _PHONE_HEADING.search(each)]
    if len(found) > 1:
        options = " or ".join(f'--to "{people.shown.columns[index]}"' for index in found)
        raise AutogramsError(f"{people.name} has several columns that could be written to. Add {options}.")
    return found[0] if found else None


def country_named(code: str) -> str:
    if (country := code.strip().upper().replace("UK", "GB")) not in phonenumbers.SUPPORTED_REGIONS:
        raise AutogramsError(f'"{code}" is not a country\'s code. Give its two letters, such as GB or US.')
    return country


def _whole(written: str, country: str | None) -> phonenumbers.PhoneNumber | None:
    try:
        number = phonenumbers.parse(written, country)
    except phonenumbers.NumberParseException:
        return None
    is_whole = (
        phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    )
    return number if is_whole else None


def _with_country(written: str, country: str | None) -> str:
    """Excel drops a number's plus, and its first zero, so bare digits can be read in two ways."""
    digits = re.sub(r"\D", "", written)
    if written.lstrip("(").startswith("+") or digits.startswith("00"):
        return written
    is_long = len(digits) >= _SHORTEST_WITH_COUNTRY and not digits.startswith("0")
    readings = (country and _whole(written, country), is_long and _whole(f"+{digits}", None))
    found = {phonenumbers.format_number(n, phonenumbers.PhoneNumberFormat.E164): n for n in readings if n}
    in_use = [text for text, number in found.items() if phonenumbers.is_valid_number(number)]
    if len(likely := in_use or list(found)) > 1:
        raise Undeliverable(f'"{written}" could be {" or ".join(likely)}. Write it with its +.')
    if not (likely or country):
        raise Undeliverable(
            f'"{written}" does not say its country. Write it like +44 7700 900123, or add --country GB.'
        )
    return likely[0] if likely else written


def read_address(adapter: Adapter, shown: str, stored: Any, country: str | None) -> str:
    """`stored` is the cell's value, which in a workbook has all its digits. Raises Undeliverable."""
    written = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", _WRAPPING.sub("", shown))
    if _ROUNDED.fullmatch(written) and type(stored) in (int, float):
        written = f"{stored:.0f}"
    # 4.47701E+11, once saved as CSV and opened again, is 447701000000: somebody else's.
    if _ROUNDED.fullmatch(written) or re.fullmatch(r"\d{6}0{5,}", written):
        raise Undeliverable(f'Excel has rounded "{shown}", and its last digits are lost. {_KEEP_AS_TEXT}')
    if adapter.name in _BY_PHONE and written.startswith("-"):
        raise Undeliverable(f'Excel has worked this number out as a formula, "{shown}". {_KEEP_AS_TEXT}')
    if adapter.name in _BY_PHONE and _DIGITS.fullmatch(written.lstrip("(")):
        written = _with_country(written, country)
    return adapter.address(written)
