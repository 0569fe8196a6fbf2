"""PDF files. They hold placed lines, from which paragraphs, headings and rows are made out."""

import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from ctypes import c_double, create_string_buffer
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from autograms_sheet.knowledge.formats.faults import MAX_PAGES, MAX_TEXT_BYTES, damaged, encrypted, too_long
from autograms_sheet.knowledge.formats.plain import BULLET, NUMBER, as_block
from autograms_sheet.knowledge.passages import Block

# PDFium must never be entered by two threads.
_pdfium = threading.Lock()
_SPLIT_WORD = "\ufffe"
_LINE = re.compile(rf"[^\s{_SPLIT_WORD}][^\r\n{_SPLIT_WORD}]*{_SPLIT_WORD}?")
_ENDS_SENTENCE = re.compile(r"""[.!?:。！？।؟]["'”’)]?$""")
_WORD = re.compile(r"\w+")
_CONTENTS = re.compile(r"\.{6}\s*(\d{1,4})$")
_MARGIN = 0.12
# These are in heights of the type.
_CELL_GAP = 0.9
_INDENT = 4
_PARAGRAPH_GAP = 0.25


class _Line(NamedTuple):
    """`last_cell` is where the text after its last wide gap begins. `style` is its size and boldness."""

    text: str
    left: float
    last_cell: float
    right: float
    base: float
    style: tuple[int, bool]
    is_in_margin: bool


def _place(page: Any, index: int) -> tuple[float, float, float]:
    """A character's left, right and baseline."""
    box, x, y = pdfium.raw.FS_RECTF(), c_double(), c_double()
    pdfium.raw.FPDFText_GetLooseCharBox(page, index, box)
    pdfium.raw.FPDFText_GetCharOrigin(page, index, x, y)
    return box.left, box.right, y.value


def _style(page: Any, index: int) -> tuple[int, bool]:
    matrix, name = pdfium.raw.FS_MATRIX(), create_string_buffer(128)
    pdfium.raw.FPDFText_GetMatrix(page, index, matrix)
    pdfium.raw.FPDFText_GetFontInfo(page, index, name, len(name), None)
    size = pdfium.raw.FPDFText_GetFontSize(page, index) * abs(complex(matrix.c, matrix.d))
    return max(round(size), 1), b"bold" in name.value.lower()


def _lines(page: Any, height: float) -> Iterator[_Line]:
    count = page.count_chars()
    text = page.get_text_range()
    if len(text) != count:  # It leaves some characters out, and then places in it are not the page's.
        codes = (pdfium.raw.FPDFText_GetUnicode(page, index) for index in range(count))
        text = "".join(chr(code if 0 < code <= sys.maxunicode else 32) for code in codes)
        text = text.replace("\x02", _SPLIT_WORD)
    for line in _LINE.finditer(text):
        start, end = line.start(), line.start() + len(line[0].rstrip())
        (left, _, _), (_, right, base) = _place(page, start), _place(page, end - 1)
        style = min(
            _style(page, (start + end) // 2), _style(page, end - 1), key=lambda each: (-each[0], each[1])
        )
        cuts, last_cell = [start], left
        # Only a line that was placed in several pieces can have cells.
        for space in (
            re.finditer(r"(?<=\S) +(?=\S)", line[0]) if page.count_rects(start, end - start) > 1 else ()
        ):
            after = _place(page, start + space.end())[0]
            if after - _place(page, start + space.start() - 1)[1] > _CELL_GAP * style[0]:
                cuts, last_cell = [*cuts, start + space.end()], after
        cells = "\t".join(text[begin:stop].strip() for begin, stop in pairwise([*cuts, end]))
        yield _Line(cells, left, last_cell, right, base, style, not _MARGIN < base / height < 1 - _MARGIN)


def _pages(data: bytes) -> tuple[list[list[_Line]], list[int]]:
    pages, pictured, size = [], [], 0
    with _pdfium, closing(pdfium.PdfDocument(data)) as document:
        if len(document) > MAX_PAGES:
            raise too_long()
        for number, page in enumerate(document, start=1):
            with closing(page):
                text = page.get_textpage()
                if (size := size + text.count_chars()) > MAX_TEXT_BYTES:
                    raise too_long()
                pages.append([*_lines(text, page.get_height() or 1)])
                is_bare = all(line.is_in_margin for line in pages[-1])
                if is_bare and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                    pictured.append(number)
    return pages, pictured


def _wordings(line: _Line, page: int) -> set[tuple[str, int]]:
    """As it is, and with each number that might be the page's counted from there."""
    text = line.text
    numbers = () if text.endswith(".") else re.finditer(r"\b\d{1,5}\b", text[:200])
    texts = [f"{text[: each.start()]}\0{int(each[0]) - page}{text[each.end() :]}" for each in numbers]
    return {(each, round(line.base)) for each in (text, *texts)} if line.is_in_margin else set()


def _without_furniture(pages: Sequence[list[_Line]]) -> Iterator[list[_Line]]:
    """Leaves out a table of contents, and the headers and footers: what recurs at one place in the margin."""
    wordings = [[_wordings(line, number) for line in page] for number, page in enumerate(pages)]
    seen = Counter(each for page in wordings for each in set().union(*page))
    often = max(2, len(pages) // 3)
    for page, worded in zip(pages, wordings, strict=True):
        recurs = [any(seen[each] >= often for each in line) for line in worded]
        # A price list has dots too, but its numbers are not pages in order.
        listed = [int(found[1]) for line in page if (found := _CONTENTS.search(line.text))]
        is_contents = len(listed) > 2 and listed == sorted(listed) and listed[-1] <= len(pages)
        others = [line.base for line, is_recurring in zip(page, recurs, strict=True) if not is_recurring]
        yield [
            line
            for line, is_recurring in zip(page, recurs, strict=True)
            # The heading row of a long table recurs too, but close above the other rows.
            if not (is_recurring and all(abs(base - line.base) > 1.5 * line.style[0] for base in others))
            and not (is_contents and _CONTENTS.search(line.text))
        ]


def _joint(last: _Line, line: _Line, pitch: float) -> str | None:
    """What comes between two lines of one block, or None if a new block begins."""
    size, drop = last.style[0], last.base - line.base
    if line.style != last.style or BULLET.match(line.text):
        return None
    if drop < size / 2:
        # Beside it or higher up: the next cell of a row, or the next column of the page.
        if line.left < last.right:
            return None
        return "\t" if -drop < 8 * size else None if _ENDS_SENTENCE.search(last.text) else " "
    # A table may begin close under a paragraph.
    if "\t" in line.text and "\t" not in last.text and _ENDS_SENTENCE.search(last.text):
        return None
    is_hanging = BULLET.match(last.text) or NUMBER.match(last.text)
    if drop > (pitch + _PARAGRAPH_GAP) * size or (
        last.last_cell - line.left > _INDENT * size and not is_hanging
    ):
        return None
    # A line that had room for the next word was ended on purpose, as in a list whose bullets are drawn.
    next_word = len(line.text.split()[0]) * size
    if (
        last.left == last.last_cell < last.right < line.right - next_word - _INDENT * size
        and "\t" not in line.text
    ):
        return None
    return None if NUMBER.match(line.text) and _ENDS_SENTENCE.search(last.text) else " "


def _mended(text: str, whole_words: Callable[[], set[str]]) -> str:
    """A hyphen at the end of a line stays, unless the word is written without one elsewhere."""

    def join(split: re.Match[str]) -> str:
        return ("" if "".join(split.groups()).lower() in whole_words() else "-").join(split.groups())

    text = re.sub("[\u00ad\u2010] ", _SPLIT_WORD, text)
    if _SPLIT_WORD in text:
        text = re.sub(rf"(\w{{0,40}}){_SPLIT_WORD} ?(\w*)", join, text).replace(_SPLIT_WORD, "-")
    # An emoji may have come in two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _goes_on_in_cell(last: _Line, line: _Line, row: _Line) -> bool:
    """Whether a page's first line is more of the last cell of the `row` that ended the page before."""
    size = last.style[0]
    is_under = abs(line.left - last.last_cell) < size / 2 and line.left - row.left > _INDENT * size
    return is_under and line.style == last.style and "\t" not in line.text


def _blocks(pages: Sequence[list[_Line]]) -> list[Block]:
    styles: Counter[tuple[int, bool]] = Counter()
    pitches: Counter[float] = Counter()
    for page in pages:
        for line, following in zip(page, [*page[1:], None], strict=False):
            styles[line.style] += len(line.text)
            # A sentence that goes on shows how far apart the lines of one paragraph are.
            if following and following.text[0].islower() and following.base < line.base:
                pitches[round((line.base - following.base) / line.style[0], 1)] += 1
    body = max(styles, key=styles.__getitem__, default=(0, False))
    pitch = max(pitches, key=pitches.__getitem__, default=1.2)
    blocks: list[Block] = []
    # The first and last lines of the block that ended the page before.
    ending: tuple[_Line, _Line] | None = None
    whole_words = cache(
        lambda: {word for page in pages for line in page for word in _WORD.findall(line.text.lower())}
    )
    for number, page in enumerate(pages, start=1):
        parts: list[tuple[_Line, list[str]]] = []
        for last, line in zip([None, *page], page, strict=False):
            if last and (joint := _joint(last, line, pitch)):
                parts[-1][1].extend((joint, line.text))
            else:
                parts.append((line, [line.text]))
        for index, (first, texts) in enumerate(parts):
            text, before = _mended("".join(texts), whole_words), blocks[-1] if blocks else Block("")
            if (
                not index
                and ending
                and before.kind == "row"
                and _goes_on_in_cell(ending[1], first, ending[0])
            ):
                blocks[-1] = before._replace(text=f"{before.text} {text}")
                continue
            block = as_block(text, number)
            if first.style[0] > body[0] and block.kind == "text":
                block = block._replace(kind="heading", level=-first.style[0])
            elif (
                not index and block.kind == "text" and before.kind in ("text", "item") and first.style == body
            ):
                is_unfinished = bool(before.text) and not _ENDS_SENTENCE.search(before.text)
                block = block._replace(continued=is_unfinished)
            blocks.append(block)
        ending = (parts[-1][0], page[-1]) if page else None
    return blocks


def read_pdf(data: bytes) -> tuple[list[Block], list[int]]:
    """With the pages that are only pictures."""
    try:
        pages, pictured = _pages(data)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise (encrypted() if is_locked else damaged()) from None
    return _blocks([*_without_furniture(pages)]), pictured
