"""What a `type` cell and the `locale` setting can say."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from autograms_sheet.problems import closest, did_you_mean, fold


@dataclass(frozen=True)
class TypeSpec:
    """A choice has either `options`, or `table` and `column`, or `variable`, or `formula`.

    An integer may have `limits`. `values` are what the options are saved as, if that is not their text.
    """

    kind: str
    options: tuple[str, ...] = ()
    table: str = ""
    column: str = ""
    variable: str = ""
    limits: tuple[int, int] | None = None
    currency: str = ""
    is_percent: bool = False
    values: tuple[object, ...] = ()
    formula: Any = None  # A Code, which is defined in terms of tables, and so of types.

    @property
    def has_options(self) -> bool:
        return self.kind in ("one of", "several of")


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
    "file": ("upload", "attachment", "document"),
    "photo": ("image", "picture", "photograph"),
    "money": ("currency", "amount of money"),
}
TYPE_NAMES = tuple(_SYNONYMS)
# For a drop-down: the types that the author goes on to fill in.
TYPE_OPENINGS = ("1 to 5", "one of:", "several of:", "lookup:")
_KINDS = {name: kind for kind, synonyms in _SYNONYMS.items() for name in (kind, *synonyms)}

_ONE_OF = re.compile(r"(?:one[\s_-]*of|choices?|options?)\b\s*:?(.*)", re.IGNORECASE | re.DOTALL)
_SEVERAL_OF = re.compile(r"(?:several|any|some|many)(?:[\s_-]*of\b\s*:?|\s*:)(.*)", re.IGNORECASE | re.DOTALL)
_LOOKUP = re.compile(r"look[\s_-]*up\b\s*:?\s*(.*)", re.IGNORECASE | re.DOTALL)
_MONEY = re.compile(r"money\s*(?::|\sin\s)\s*(\S+)", re.IGNORECASE)
_LIMIT = r"(-?\d[\d,.]{0,18}?)"
_RANGE = re.compile(rf"(?:from |between )?{_LIMIT} ?(?:to|and|[-–]|\.\.) ?{_LIMIT}", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")
_VARIABLE = re.compile(r"\$([^\W\d]\w*)|\{\{\s*([^\W\d]\w*)\s*\}\}")
_COLUMN = re.compile(r"([^\W\d][^.,;\n]*)\.([^\W\d][^.,;\n]*)")
_EXAMPLE = '"one of: small, medium, large"'


def parse_type(cell_text: str, table_names: Collection[str]) -> TypeSpec:
    """Raises ValueError with a message for the author."""
    text = cell_text.strip()
    if one_of := _ONE_OF.fullmatch(text):
        return _one_of(one_of[1].strip(), table_names)
    if several := _SEVERAL_OF.fullmatch(text):
        try:
            return replace(_one_of(several[1].strip(), table_names), kind="several of")
        except ValueError as error:
            raise ValueError(str(error).replace('"one of', '"several of')) from None
    if lookup := _LOOKUP.fullmatch(text):
        return _lookup(lookup[1], table_names)
    if money := _MONEY.fullmatch(text):
        return _money(money[1])
    if limits := _RANGE.fullmatch(" ".join(text.split())):
        return _range(*limits.groups())
    if kind := _KINDS.get(fold(text).replace(" / ", "/")):
        return TypeSpec(kind)
    head, colon, rest = text.partition(":")
    if colon and (meant := closest(head, ["one of", "several of", "lookup"])):
        advice = f'Did you mean "{meant}:{rest}"?'
    elif near := closest(text, _KINDS):
        advice = f'Did you mean "{_KINDS[near]}"?'
    elif "," in text and not colon:
        advice = f'For a choice, write "one of: {text}".'
    else:
        advice = f"Use {', '.join(TYPE_NAMES)}, a range such as 1 to 5, or a choice such as {_EXAMPLE}."
    raise ValueError(f'there is no type "{text}". {advice}')


def _range(*written: str) -> TypeSpec:
    if not all(re.fullmatch(rf"-?(?:\d+|{_GROUPED.pattern})", each) for each in written):
        raise ValueError(
            'a range is of whole numbers, as in "1 to 5". For decimals, use the type number, and put the '
            'limits under "valid if".'
        )
    low, high = (int(each.replace(",", "")) for each in written)
    if low > high:
        raise ValueError(f'a range starts with its lowest number. Write "{high} to {low}".')
    return TypeSpec("integer", limits=(low, high))


def _money(sign: str) -> TypeSpec:
    from autograms_sheet.language.values import currency_of

    if not (currency := currency_of(sign) or currency_of(sign.upper())):
        raise ValueError(
            f'"{sign}" is not a known currency. Write its three-letter code, as in "money: EUR".'
        )
    return TypeSpec("money", currency=currency)


def _lookup(text: str, table_names: Collection[str]) -> TypeSpec:
    text = re.sub(r"\[(.*)\]$", r".\1", text)
    if spec := _column_named(text, table_names):
        return replace(spec, kind="lookup")
    if reference := _COLUMN.fullmatch(text):
        advice = did_you_mean(reference[1], table_names) or " Add a tab with that name."
        raise ValueError(f'there is no table named "{reference[1]}".{advice}')
    raise ValueError('"lookup" needs a tab and one of its columns, as in "lookup: Tenants.postcode".')


def _column_named(text: str, table_names: Collection[str]) -> TypeSpec | None:
    tables = {fold(name): name for name in table_names}
    for dot in re.finditer(r"\.", text):
        table, column = text[: dot.start()], text[dot.end() :].strip()
        if fold(table) in tables and column:
            return TypeSpec(
                "one of", table=table if table in table_names else tables[fold(table)], column=column
            )
    return None


def _split_at_commas(text: str) -> list[str]:
    """ "£1,000, £2,500" is two options, and "100,200,300" is three."""
    is_spaced = bool(re.search(r",\s", text))

    def kept_whole(digits: re.Match[str]) -> str:
        is_amount = digits[1] or ",0" in digits[2] or (is_spaced and digits[2].count(",") == 1)
        if _GROUPED.fullmatch(digits[2]) and is_amount:
            return digits[0].replace(",", "\0")
        if is_spaced or (",00" in digits[2] and not digits[2].startswith("0")):
            raise ValueError(
                f'"{digits[0]}" could be one option or several. Put ; between the options, or put each on '
                "its own line."
            )
        return digits[0]

    marked = re.sub(r"([$€£¥₹]?)(?<![\d.:])(\d+(?:,\d+)+)(?![:\d])", kept_whole, text)
    return [item.replace("\0", ",") for item in marked.split(",")]


def _one_of(text: str, table_names: Collection[str]) -> TypeSpec:
    if variable := _VARIABLE.fullmatch(text):
        return TypeSpec("one of", variable=variable[1] or variable[2])
    # The coarsest separator wins, so that options on their own lines can hold commas.
    separator = next((mark for mark in ("\n", ";") if mark in text), ",")
    parts = _split_at_commas(text) if separator == "," else text.split(separator)
    items = [item.strip().strip(",;").strip() for item in parts]
    options = tuple(dict.fromkeys(filter(None, items)))
    if not options:
        raise ValueError(f'"one of" needs its options after a colon, as in {_EXAMPLE}.')
    if len(options) > 1:
        return TypeSpec("one of", options)

    if spec := _column_named(text, table_names):
        return spec
    if fold(text) in map(fold, table_names):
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
