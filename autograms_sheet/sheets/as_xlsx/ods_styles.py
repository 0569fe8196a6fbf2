"""An .ods file's styles: which tabs are hidden, and each number style as Excel's code for it."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from autograms_sheet.sheets.xlsx.package import children, local_name

_SHORT_AND_LONG = {
    "day": ("d", "dd"),
    "day-of-week": ("ddd", "dddd"),
    "month": ("m", "mm"),
    "year": ("yy", "yyyy"),
    "hours": ("h", "hh"),
    "minutes": ("m", "mm"),
    "seconds": ("s", "ss"),
}
_MARKS = {"am-pm": "AM/PM", "text-content": "@", "boolean": '"TRUE";"TRUE";"FALSE"'}
_MOST_DIGITS = 30


def attributes(element: Element) -> dict[str, str]:
    """By name, without the namespace. Where LibreOffice adds one of its own, that comes last, and wins."""
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _count(given: dict[str, str], name: str, default: int = 0) -> int:
    return min(int(given.get(name, default)), _MOST_DIGITS)


def _digits(element: Element, is_alone: bool) -> str:
    given = attributes(element)
    if "decimal-places" not in given and given.get("grouping") != "true" and is_alone:
        return "General"
    whole = list("0" * _count(given, "min-integer-digits") or "#")
    if given.get("grouping") == "true":
        whole = ["#"] * (4 - len(whole)) + whole
        whole[-3] = "," + whole[-3]
    for text in children(element, "embedded-text"):
        place = _count(attributes(text), "position") + 1
        whole = ["#"] * (place - len(whole)) + whole
        whole[-place] += _quoted(text.text or "")
    places = _count(given, "decimal-places")
    decimals = ("0" * _count(given, "min-decimal-places", places)).ljust(places, "#")
    thousands = "," * given.get("display-factor", "").count("000")
    return "".join(whole) + (decimals and f".{decimals}") + thousands


def _quoted(text: str) -> str:
    return '\\"'.join(piece and f'"{piece}"' for piece in text.split('"'))


def _piece(element: Element, style: Element) -> str:
    kind, given = local_name(element), attributes(element)
    if kind in _SHORT_AND_LONG:
        spellings = ("mmm", "mmmm") if given.get("textual") == "true" else _SHORT_AND_LONG[kind]
        places = "0" * _count(given, "decimal-places")
        return spellings[given.get("style") == "long"] + (places and f".{places}")
    if kind == "number":
        return _digits(element, local_name(style) == "number-style")
    if kind == "scientific-number":
        return _digits(element, False) + "E+" + "0" * _count(given, "min-exponent-digits", 2)
    if kind == "fraction":
        above, below = ("?" * _count(given, f"min-{part}-digits", 1) for part in ("numerator", "denominator"))
        return (
            f"{'# ' if 'min-integer-digits' in given else ''}{above}/{given.get('denominator-value', below)}"
        )
    if kind == "text" and local_name(style) == "percentage-style":
        return "%".join(map(_quoted, (element.text or "").split("%")))
    return _quoted(element.text or "") if kind in ("text", "currency-symbol") else _MARKS.get(kind, "")


def _section(style: Element) -> str:
    code = "".join(_piece(element, style) for element in style)
    given = attributes(style)
    if given.get("truncate-on-overflow") == "false":
        return re.sub(r"^(h+|m+|s+)", r"[\1]", code)
    if given.get("automatic-order") == "true" and not re.search("mmm|ddd", code) and "y" in code:
        # The order is that of whoever opens the file, as with Excel's Short Date.
        return re.sub(r'^[dmy]+"[^"]*"[dmy]+"[^"]*"[dmy]+', "yyyy-mm-dd", code)
    return code


class Styles:
    def __init__(self) -> None:
        self._styles: dict[tuple[str, str], Element] = {}
        self._codes: dict[str, str] = {}

    def add(self, styles: Iterable[Element]) -> None:
        for style in styles:
            given = attributes(style)
            self._styles[given.get("family", "number"), given.get("name", "")] = style

    def is_hidden(self, tab_style: str) -> bool:
        properties = self._styles.get(("table", tab_style), ())
        return any(attributes(each).get("display") == "false" for each in properties)

    def number_format(self, cell_style: str) -> str:
        if cell_style not in self._codes:
            self._codes[cell_style] = "General"  # ends a circle of parents
            given = attributes(self._styles.get(("table-cell", cell_style), Element("")))
            if (style := self._styles.get(("number", given.get("data-style-name", "")))) is not None:
                self._codes[cell_style] = self._code(style) or "General"
            elif parent := given.get("parent-style-name"):
                self._codes[cell_style] = self.number_format(parent)
        return self._codes[cell_style]

    def _code(self, style: Element) -> str:
        cases = [attributes(each) for each in children(style, "map")]
        tests = [each["condition"].removeprefix("value()").replace("!=", "<>") for each in cases]
        sections = [_section(self._styles["number", each["apply-style-name"]]) for each in cases]
        if tests not in ([">=0"], [">0", "<0"], [">0", "<0", "=0"], [">=0", "<0"]):
            sections = [f"[{test}]{section}" for test, section in zip(tests, sections, strict=True)]
        return ";".join([*sections, _section(style)])
