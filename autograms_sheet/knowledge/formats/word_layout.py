"""The most room that a Word file's text can take, which tells when a page cannot have overflowed."""

import math
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from autograms_sheet.sheets.xlsx.package import children, local_name

# In points, and well within the paper that `is_roomy` asks for.
PAGE_HEIGHT = 520
_WIDTH = 400
_PAPER_HEIGHT = 620
_CELL_PADDING = 20
_TWIPS_A_POINT = 20
_STYLES_DEEP = 10
_OF_UNKNOWN_SIZE = {
    "drawing",
    "pict",
    "object",
    "oMath",
    "footnoteReference",
    "sectPr",
    "framePr",
    "altChunk",
}


def value(element: Element, *path: str, name: str = "val") -> str | None:
    """None if nothing is at the path, and blank if what is there has no value."""
    for found in children(element, *path):
        return next((text for key, text in found.items() if key.rpartition("}")[2] == name), "")
    return None


def is_on(element: Element, *path: str) -> bool:
    return value(element, *path) not in (None, "0", "false")


def _largest(elements: Sequence[Element], tag: str, *names: str) -> float:
    found = (value(each, name=name) or "" for each in elements if local_name(each) == tag for name in names)
    return max((int(text[:9]) if text.isdecimal() else math.inf for text in found if text), default=0)


def is_roomy(section: Element) -> bool:
    """Whether its paper, less the margins, is about as big as A4 or Letter, with one column."""
    parts = [*section]
    width = _largest(parts, "pgSz", "w") - 2 * _largest(parts, "pgMar", "left", "right")
    height = _largest(parts, "pgSz", "h") - 2 * _largest(parts, "pgMar", "top", "bottom")
    is_big = width >= _WIDTH * _TWIPS_A_POINT and height >= _PAPER_HEIGHT * _TWIPS_A_POINT
    return is_big and _largest(parts, "cols", "num") <= 1


class Styles:
    def __init__(self, part: Element) -> None:
        self._by_id = {value(style, name="styleId"): style for style in children(part, "style")}
        self._defaults = children(part, "docDefaults") + [
            style for name, style in self._by_id.items() if name == "Normal" or value(style, name="default")
        ]

    def of(self, paragraph: Element) -> Iterator[Element]:
        """Its style, and those that that is based on."""
        name = value(paragraph, "pPr", "pStyle")
        for _ in range(_STYLES_DEEP):
            if not name or (style := self._by_id.get(name)) is None:
                return
            yield style
            name = value(style, "basedOn")

    def height(self, element: Element, width: float = _WIDTH) -> float:
        """Of a paragraph or a row, at most. Every guess errs on the large side."""
        if local_name(element) == "tr":
            cells = children(element, "tc")
            widths = [_largest([*cell.iter()], "tcW", "w") / _TWIPS_A_POINT - _CELL_PADDING for cell in cells]
            heights = (
                sum(self.height(each, min(width, _WIDTH)) for each in cell if local_name(each) != "tcPr")
                for cell, width in zip(cells, widths, strict=True)
            )
            least = _largest([*element.iter()], "trHeight", "val") / _TWIPS_A_POINT
            return max(least, max(heights, default=math.inf)) + _CELL_PADDING
        parts = [part for each in (element, *self.of(element), *self._defaults) for part in each.iter()]
        names = [*map(local_name, parts)]
        size = max(_largest(parts, "sz", "val") / 2, 12)
        width -= 2 * _largest(parts, "ind", "left", "start", "right", "end") / _TWIPS_A_POINT
        if names[0] != "p" or not _OF_UNKNOWN_SIZE.isdisjoint(names) or not width > size:
            return math.inf
        # Bytes, as the letters of other scripts are wider.
        length = len("".join(element.itertext()).encode()) + 8 * names.count("tab")
        lines = 1 + names.count("br") + names.count("cr") + length * 0.6 * size // width
        line = 1.25 * size * max(_largest(parts, "spacing", "line") / 240, 1)
        return lines * line + 2 * _largest(parts, "spacing", "before", "after") / _TWIPS_A_POINT
