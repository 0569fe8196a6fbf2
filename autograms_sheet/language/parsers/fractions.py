"""Amounts with a fraction or a dozen: "two and a half million", "2 ¼", "media docena"."""

import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from functools import cache

from autograms_sheet.language.parsers.characters import translator
from autograms_sheet.language.parsers.glossary import AMOUNTS, meanings
from autograms_sheet.language.parsers.locales import Conventions

_AMOUNT = re.compile(
    r"(?P<minus>- ?)?(?:(?P<whole>\d{1,12})(?P<dozens> DOZEN)? (?:AND|(?=\d+/)) ?)?"
    r"(?:(?P<count>\d{1,3})/(?P<under>\d{1,3})|(?:(?P<top>\d{1,2}|an?) )?(?P<part>[^\W\d]+))"
    r"(?: (?:of |de )?(?:a )?(?P<scale>DOZEN|100+|[a-z]+))?"
)


@cache
def _translator(conventions: Conventions) -> Callable[[str], str]:
    return translator(meanings(AMOUNTS, "en") | meanings(AMOUNTS, conventions.language))


def _normalised(text: str, conventions: Conventions) -> str:
    text = re.sub("[¼-¾⅐-⅞]", lambda part: " " + unicodedata.normalize("NFKD", part[0]), text)
    text = re.sub(r"(?<=\w)(?:(?:und)?einhalb|en(?:een)?hal(?:f|ve))\b", " AND HALF", text)
    text = re.sub(r"^साढे (\S+)", r"\1 AND HALF", text).replace("⁄", "/")
    text = re.sub(r"(?<=[a-z])-(?=demi|half|quarter|third)|(?<=demi)-", " ", text)
    text = re.sub(r"^a (?=[mb]illion)", "one ", text)
    conjunction = f" (?:{'|'.join(conventions.words.conjunctions)}|con) "
    text = re.sub(rf"{conjunction}(?=\w+ (?:HALF|THIRD|QUARTER))", " AND ", _translator(conventions)(text))
    return re.sub(conjunction, " AND ", conventions.with_digits(text, ordinals=False))


def fraction_value(typed: str, conventions: Conventions) -> Fraction | None:
    """Only proper fractions: "3/4" may be a rating, and "cuatro cuartos" four rooms."""
    text = _normalised(typed, conventions)
    if re.search(r"\d{3} (?:AND .*)?DOZEN", text):  # "three hundred and two dozen" is 324, or 3,624
        return None
    if dozens := re.fullmatch(r"(?:(\d\d?) |a )?DOZEN", text):
        return Fraction(int(dozens[1] or 1) * 12)
    if not (match := _AMOUNT.fullmatch(text)) or re.fullmatch(r"-?\d+/\d+.*", typed):
        return None
    top = match["count"] or match["top"] or "1"
    named = {"HALF": 2, "THIRD": 3, "QUARTER": 4}
    under = int(match["under"] or named.get(match["part"], 0))
    if not under and match["top"] and (match["whole"] or not re.match("[cq]uarto", match["part"])):
        under = conventions.number_words.denominators.get(match["part"], 0)
    if not 0 < (count := int(top) if top.isdecimal() else 1) < under:
        return None
    part, whole = Fraction(count, under), int(match["whole"] or 0)
    if match["dozens"]:
        whole, part = whole * 12, part * 12
    elif whole >= 1000 and whole % 1000 == 0 and not match["count"]:
        if whole % 10**6:
            return None  # "tres millones y medio" is clear, and "two thousand and a half" is not
        part *= 1000 ** ((len(str(whole)) - 1) // 3)
    scale = "12" if match["scale"] == "DOZEN" else match["scale"] or "1"
    if (plural := conventions.number_words.terms.get(scale)) and plural.kind == "plural":
        scale = str(plural.value)
    return (whole + part) * int(scale) * (-1 if match["minus"] else 1) if scale.isdecimal() else None
