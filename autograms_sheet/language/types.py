"""What a `type` cell and the `locale` setting can say."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from autograms_sheet.problems import closest, did_you_mean, fold


@dataclass(frozen=True)
class TypeSpec:
    """A "one of" has either `options`, or `table` and `column`, or `variable`."""

    kind: str
    options: tuple[str, ...] = ()
    table: str = ""
    column: str = ""
    variable: str = ""


_SYNONYMS = {
    "text": ("string", "str", "free text"),
    "number": ("decimal", "float", "numeric", "decimal number"),
    "integer": ("int", "whole number"),
    "yes/no": ("yes or no", "yes no", "yes-no", "yesno", "y/n", "boolean", "bool", "true/false"),
    "date": (),
    "time": ("time of day",),
    "email": ("e-mail", "email address", "e-mail address"),
    "phone": ("phone number", "telephone", "telephone number"),
    "list": (),
}
TYPE_NAMES = tuple(_SYNONYMS)
_KINDS = {name: kind for kind, synonyms in _SYNONYMS.items() for name in (kind, *synonyms)}

_ONE_OF = re.compile(r"(?:one[\s_-]*of|choices?|options?)\b\s*:?(.*)", re.IGNORECASE | re.DOTALL)
_VARIABLE = re.compile(r"\$([^\W\d]\w*)|\{\{\s*([^\W\d]\w*)\s*\}\}")
_COLUMN = re.compile(r"([^\W\d][^.,;\n]*)\.([^\W\d][^.,;\n]*)")
_EXAMPLE = '"one of: small, medium, large"'


def parse_type(cell_text: str, table_names: Collection[str]) -> TypeSpec:
    """Raises ValueError with a message for the author."""
    text = cell_text.strip()
    if one_of := _ONE_OF.fullmatch(text):
        return _one_of(one_of[1].strip(), table_names)
    if kind := _KINDS.get(fold(text).replace(" / ", "/")):
        return TypeSpec(kind)
    head, colon, rest = text.partition(":")
    if colon and closest(head, ["one of"]):
        advice = f'Did you mean "one of:{rest}"?'
    elif near := closest(text, _KINDS):
        advice = f'Did you mean "{_KINDS[near]}"?'
    elif "," in text and not colon:
        advice = f'For a choice, write "one of: {text}".'
    else:
        advice = f"Use {', '.join(TYPE_NAMES)}, or a choice such as {_EXAMPLE}."
    raise ValueError(f'there is no type "{text}". {advice}')


def _one_of(text: str, table_names: Collection[str]) -> TypeSpec:
    if variable := _VARIABLE.fullmatch(text):
        return TypeSpec("one of", variable=variable[1] or variable[2])
    # The coarsest separator wins, so that options on their own lines can hold commas.
    separator = next((mark for mark in ("\n", ";") if mark in text), ",")
    items = [item.strip().strip(",;").strip() for item in text.split(separator)]
    options = tuple(dict.fromkeys(filter(None, items)))
    if not options:
        raise ValueError(f'"one of" needs its options after a colon, as in {_EXAMPLE}.')
    if len(options) > 1:
        return TypeSpec("one of", options)

    tables = {fold(name): name for name in table_names}
    for dot in re.finditer(r"\.", text):
        table, column = text[: dot.start()], text[dot.end() :].strip()
        if fold(table) in tables and column:
            return TypeSpec(
                "one of", table=table if table in table_names else tables[fold(table)], column=column
            )
    if fold(text) in tables:
        raise ValueError(f'say which column of "{text}" holds the options, as in "one of: {text}.name".')
    if reference := _COLUMN.fullmatch(text):
        advice = did_you_mean(reference[1], table_names) or (
            f" Add a tab with that name, or list the options, as in {_EXAMPLE}."
        )
        raise ValueError(f'there is no table named "{reference[1]}".{advice}')
    return TypeSpec("one of", options)


def check_locale(text: str) -> str:
    """The `locale` setting in its standard form, such as "en-GB"; blank stays blank."""
    if not text.strip():
        return ""
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(re.sub(r"[\s_-]+", "_", text.strip()))
    except (ValueError, UnknownLocaleError):
        pass
    else:
        # Babel drops a country that it does not know, which would make "en-UK" American.
        country = re.search(r"[\s_-]([A-Za-z]{2})$", text.strip())
        if not country or country[1].upper() == locale.territory:
            return "-".join(filter(None, (locale.language, locale.script, locale.territory)))
    advice = ' Did you mean "en-GB"?' if fold(text).replace("-", " ") == "en uk" else ""
    raise ValueError(
        f'"{text}" is not a known locale.{advice} Write a language code and a country code, '
        'such as "en-GB", "en-US" or "de-DE".'
    )
