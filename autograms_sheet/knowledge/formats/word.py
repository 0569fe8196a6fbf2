"""Word files. Their pages are made only when they are shown, so often no page can be given."""

import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from autograms_sheet.knowledge.formats.faults import MAX_TEXT_BYTES, damaged, encrypted, too_long
from autograms_sheet.knowledge.formats.plain import as_block
from autograms_sheet.knowledge.formats.word_layout import PAGE_HEIGHT, Styles, is_on, is_roomy, value
from autograms_sheet.knowledge.passages import Block
from autograms_sheet.problems import SheetError
from autograms_sheet.sheets.xlsx.package import Package, children, local_name

_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "rt"}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_NEW_PAGE = "\f"
_BREAK_BEFORE = "pPr", "pageBreakBefore"
_NOTED_BREAK = "lastRenderedPageBreak"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
# Each program counts words in its own way.
_COUNTS_AGREE = 0.1


def _within(element: Element, *names: str) -> Iterator[Element]:
    """Through whatever wraps them, such as a content control."""
    if local_name(element) in names:
        yield element
    elif local_name(element) not in _UNSEEN:
        for child in element:
            yield from _within(child, *names)


def _pieces(element: Element, is_noted: bool) -> Iterator[str]:
    name = local_name(element)
    if name in _UNSEEN or (
        name == "r" and (is_on(element, "rPr", "vanish") or is_on(element, "rPr", "strike"))
    ):
        return
    if name == "t":
        yield element.text or ""
    elif name == _NOTED_BREAK if is_noted else name == "br" and value(element, name="type") == "page":
        yield _NEW_PAGE
    elif name in _CHARACTERS:
        yield _CHARACTERS[name]
    for child in element:
        yield from _pieces(child, is_noted)
    yield " " if name == "p" else ""


class _Document:
    def __init__(self, data: bytes) -> None:
        self._package = package = Package(data, "")
        self._main = package.main_part()
        self._parts = dict([*package.links("").values(), *package.links(self._main).values()])
        self._styles = Styles(package.tree(self._parts["styles"]) if "styles" in self._parts else Element(""))
        # Word notes where it last began each page. Other programs keep only the breaks that were typed.
        self._is_noted = any(_NOTED_BREAK.encode() in chunk for chunk in package.chunks(self._main))
        self._page = 1
        self._size = 0

    def _texts(self, element: Element) -> list[str]:
        """One for each page that it is on."""
        text = "".join(_pieces(element, self._is_noted))
        self._size += len(text) + 1
        if self._size > MAX_TEXT_BYTES:
            raise too_long()
        return [" ".join(part.split()) for part in text.split(_NEW_PAGE)]

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        style = next(self._styles.of(paragraph), paragraph)
        name = (value(style, "name") or "").lower()
        heading = re.fullmatch(r"heading (\d)|title", name)
        numbering = value(paragraph, "pPr", "numPr", "numId") or value(style, "pPr", "numPr", "numId")
        texts = self._texts(paragraph)
        for index, text in enumerate(texts):
            self._page += index > 0
            if not text or name.startswith(("toc ", "contents ")):
                continue
            block = as_block(text, self._page)._replace(continued=any(texts[:index]))
            if heading:
                yield Block(text, self._page, "heading", int(heading[1] or 0))
            else:
                yield block._replace(kind="item") if numbering not in (None, "0") else block

    def _row(self, row: Element) -> Iterator[Block]:
        cells = [self._texts(cell) for cell in _within(row, "tc")]
        breaks = max(map(len, cells), default=1) - 1
        # A row that begins a page has the mark before its first word. One that is split has no one page.
        is_split = breaks > 0 and bool(breaks > 1 or cells[0][0] or len(cells[0]) == 1)
        self._page += breaks
        if text := "\t".join(" ".join(filter(None, cell)) for cell in cells).strip():
            yield Block(text, None if is_split else self._page, "row" if "\t" in text else "text")

    def _begins_page(self, element: Element) -> bool:
        paragraph = next(_within(element, "p"), element)
        setting = (
            each for each in (paragraph, *self._styles.of(paragraph)) if children(each, *_BREAK_BEFORE)
        )
        return is_on(next(setting, paragraph), *_BREAK_BEFORE)

    def _totals_agree(self, blocks: list[Block]) -> bool:
        """Whether every break is accounted for, by totals that were counted for this very text."""
        if "extended-properties" not in self._parts:
            return False
        totals = {
            local_name(each): each.text for each in self._package.tree(self._parts["extended-properties"])
        }
        words, counted = sum(len(block.text.split()) for block in blocks), totals.get("Words") or ""
        is_fresh = counted.isdecimal() and abs(int(counted[:9]) - words) <= _COUNTS_AGREE * words
        return is_fresh and totals.get("Pages") == str(self._page)

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        # How full the page is at most, and how many blocks come before any page can have overflowed.
        filled, sure, has_room = 0.0, 0, False
        for part in self._package.stream(self._main, "body"):
            has_room = local_name(part) == "sectPr" and is_roomy(part)
            filled += math.inf if local_name(part) == "altChunk" else 0
            for each in _within(part, "p", "tr"):
                is_row = local_name(each) == "tr"
                if not self._is_noted and filled and self._begins_page(each):
                    # Straight after another break, programs differ on whether it makes a page.
                    filled = 0 if filled <= PAGE_HEIGHT and blocks[-1].page == self._page else math.inf
                    self._page += 1
                page = self._page
                blocks += self._row(each) if is_row else self._paragraph(each)
                if not self._is_noted and filled <= PAGE_HEIGHT:
                    height = self._styles.height(each)
                    if (filled := filled + height) <= PAGE_HEIGHT and page != self._page:
                        filled = math.inf if is_row else height
                    sure = len(blocks) if filled <= PAGE_HEIGHT else sure
        if not self._totals_agree(blocks):
            # Without a single break, "page 1" on a few first lines would say little.
            sure = sure if has_room and (self._page > 1 or sure == len(blocks)) else 0
            blocks[sure:] = [block._replace(page=None) for block in blocks[sure:]]
        for kind in filter(self._parts.__contains__, ("footnotes", "endnotes")):
            notes = [" ".join(self._texts(note)).strip() for note in self._package.tree(self._parts[kind])]
            blocks += [Block("", kind="heading"), *(Block(note) for note in notes if note)]
        return blocks


def read_word(data: bytes) -> list[Block]:
    try:
        return _Document(data).blocks()
    except SheetError as error:
        if error.problems[0].code == "file-too-big":
            raise too_long() from None
        raise (encrypted() if _ENCRYPTED in data else damaged()) from None
    except RecursionError:
        raise damaged() from None
