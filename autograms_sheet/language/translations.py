"""Headers that repeat a column for a language: `instruction (es)`, or `label::Spanish (es)` as in XLSForm."""

import re
from functools import cache

from autograms_sheet.phrases import CATALOGUED
from autograms_sheet.problems import fold

_HEADER = re.compile(r"(.+?)\s*(?:::\s*(.+)|\(([^()]+)\))", re.DOTALL)
_CODE = re.compile(r"([a-z]{2,3})((?:[-_][a-z0-9]{2,8})*)", re.IGNORECASE)


@cache
def _codes() -> dict[str, str]:
    """Each language's code, by that code and by its English name. A catalogued one, by its own too."""
    from babel import Locale

    names = {code: name for code, name in Locale("en").languages.items() if "_" not in code}
    own = {fold(Locale(code).languages[code]): code for code in CATALOGUED}
    return own | {code: code for code in names} | {fold(name): code for code, name in names.items()}


def language_code(written: str) -> str | None:
    """`es` for "es", "Spanish" or "Español (es)". None for what names no known language."""
    text = written.rpartition("(")[2].strip(" )")
    if (tag := _CODE.fullmatch(text)) and tag[1].lower() in _codes():
        return _codes()[tag[1].lower()] + tag[2].replace("_", "-")
    return _codes().get(fold(written.partition("(")[0]))


def split_header(header: str) -> tuple[str, str]:
    """The column, and its language, if any. Brackets that name none, as in "notes (old)", are no language."""
    if match := _HEADER.fullmatch(header):
        column, after_colons, in_brackets = match.groups()
        if language := language_code(after_colons or in_brackets) or after_colons:
            return column, language
    return header, ""


def join_header(column: str, language: str) -> str:
    if not language:
        return column
    return f"{column} ({language})" if language_code(language) == language else f"{column}::{language}"
