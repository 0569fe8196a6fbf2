"""Text files."""

import codecs
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from autograms_sheet.knowledge.formats.faults import Unreadable
from autograms_sheet.knowledge.passages import Block

# Word's own bullets reach a PDF as characters of the private use area.
BULLET = re.compile(r"[-*–—]\s+|[•◦▪▫■□●○‣⁃·\uf000-\uf8ff]\s*")
NUMBER = re.compile(r"\(?(\d{1,2}|[a-z]|[ivx]{1,4})[.)]\s")
_WRAPPED_AT = range(45, 133)
_UNDERLINE = re.compile(r"[-=_*~]{3,}")
_DECLARED = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]{3,20})""", re.IGNORECASE)


def decode(data: bytes) -> str:
    try:
        text = data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
    except UnicodeError:
        # Only a web page can say what it is in. Other text is Notepad's "ANSI", if it looks sound as that.
        declared = [name.decode() for name in _DECLARED.findall(data[:4096])]
        text = str(from_bytes(data, cp_isolation=[*declared[:1], "cp1252"]).best() or "\0")
    if "\0" in text:
        raise Unreadable("is not text in UTF-8, UTF-16 or Western European letters. Save it as UTF-8.")
    return text


def read_text(data: bytes) -> Iterator[Block]:
    """A line goes on from the last if that looks wrapped by an editor."""
    paragraph: list[str] = []
    for line in [*map(str.strip, decode(data).splitlines()), ""]:
        is_gap = not line or _UNDERLINE.fullmatch(line)
        is_wrapped = paragraph and (len(paragraph[-1]) in _WRAPPED_AT or line[:1].islower())
        if paragraph and (
            is_gap or not is_wrapped or BULLET.match(line) or NUMBER.match(line) or "\t" in line
        ):
            yield as_block(" ".join(paragraph))
            paragraph = []
        paragraph += [] if is_gap else [line]


def as_block(text: str, page: int | None = None) -> Block:
    """For text in which only a bullet or a tab shows what it is."""
    if bullet := BULLET.match(text):
        return Block(text[bullet.end() :].replace("\t", " "), page, "item")
    if text.count("\t") == 1 and re.match(r"(\(?\w{1,3}[.)]|\d+(\.\d+)+)\t", text):
        text = text.replace("\t", " ")
    return Block(text, page, "row" if "\t" in text else "text")
