"""The text of one cell: tidying it, and the escapes that carry it through a file unchanged."""

import re
from textwrap import dedent

_SPACES = " \t\n\r\v\f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
BLANKS = _SPACES + _INVISIBLE

ERROR_TEXTS = frozenset(
    {
        *("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A", "#ERROR!"),
        *("#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#GETTING_DATA"),
        # A CSV file holds errors in the language of the Excel that saved it.
        *("#BEZUG!", "#WERT!", "#ZAHL!", "#NV", "#NOM?", "#VALEUR!", "#NOMBRE!", "#NOME?", "#VALOR!"),
        *("#¡REF!", "#¿NOMBRE?", "#¡VALOR!", "#¡DIV/0!", "#N/D", "#RIF!", "#VALORE!"),
        *("#VERW!", "#NAAM?", "#WAARDE!", "#N/B"),
    }
)

_XML_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NEEDS_XML_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_FORMULA_START = re.compile(r"'*[=+\-@]")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?")


def tidy(text: str) -> str:
    """Trimmed, with plain line breaks. Lines that are all indented stay aligned, as Python needs."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\n" in text and text[0] in BLANKS:
        text = dedent(text)
    return text.strip(BLANKS)


def unescape_xml(text: str) -> str:
    """A workbook spells characters that XML cannot hold as `_x000D_`, in UTF-16 units."""
    if "_x" not in text:
        return text
    units = _XML_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def escape_xml(text: str) -> str:
    return _NEEDS_XML_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def guard_formula(text: str) -> str:
    """Puts apostrophes before CSV text that a spreadsheet would run.

    The guarded text always has an odd number of them. That tells it from a rule such as `'@' in email`.
    """
    if not _FORMULA_START.match(text) or _PLAIN_NUMBER.fullmatch(text):
        return text
    if text.count("'") % 2:
        return "''" + text
    return text if text[0] == "'" else "'" + text


def unguard_formula(text: str) -> str:
    if _FORMULA_START.match(text) and text.count("'") % 2:
        return text.removeprefix("'").removeprefix("'")
    return text
