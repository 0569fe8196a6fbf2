"""A reply for a messaging app: text with styled stretches, and pictures.

It is read from the page's HTML, so that whose Markdown and links count is decided in one place.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

import regex

from autograms_sheet.channels.formatting import formatter_for, picture_address
from autograms_sheet.graph.model import Graph

_STYLES = {"strong": "bold", "h2": "bold", "th": "bold", "em": "italic", "s": "strike", "a": "link"}
_STYLES |= {"code": "code", "pre": "pre"}
_BLOCKS = ("p", "h2", "pre", "ul", "ol", "table", "blockquote", "hr")
# Best first: a paragraph, a line, a sentence, a word, and last what a reader sees as one character.
_BREAKS = (r"\n\n", r"\n", r"[.!?…؟।]\s|[。！？]", r"\s", r"\X")


class Stretch(NamedTuple):
    start: int
    end: int
    style: str
    address: str = ""


class Picture(NamedTuple):
    name: str
    description: str


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


@dataclass(frozen=True)
class RichText:
    text: str = ""
    stretches: tuple[Stretch, ...] = ()

    def cut(self, start: int, end: int) -> "RichText":
        """Without the blank space at either end."""
        piece = self.text[start:end]
        start += len(piece) - len(piece.lstrip())
        end = start + len(piece.strip())
        inside = (
            each._replace(start=max(each.start, start) - start, end=min(each.end, end) - start)
            for each in self.stretches
        )
        return RichText(piece.strip(), tuple(each for each in inside if each.start < each.end))

    def runs(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each piece that has one look throughout, with its styles. A link's style gives its address."""
        edges = {0, len(self.text), *(at for each in self.stretches for at in each[:2])}
        ahead = sorted(self.stretches, reverse=True)
        current: list[Stretch] = []
        for start, end in pairwise(sorted(edges)):
            while ahead and ahead[-1].start <= start:
                current.append(ahead.pop())
            current = [each for each in current if start < each.end]
            yield self.text[start:end], {each.style: each.address for each in current}

    def split(self, fits: Callable[["RichText"], bool], longest: int) -> list["RichText"]:
        """Into pieces that each fit. None that fits has more than `longest` characters."""
        pieces, start = [], 0
        while start < len(self.text):
            end = min(len(self.text), start + longest)
            while end > start + 1 and not fits(self.cut(start, end)):
                end = start + (end - start) * 9 // 10
            end = self._break_before(start, end) if end < len(self.text) else end
            pieces.append(self.cut(start, end))
            start = end
        return [each for each in pieces if each.text]

    def _break_before(self, start: int, end: int) -> int:
        # One more character is looked at, so that a break at the very end is known to be one.
        window = self.text[start : end + 1]
        for pattern in _BREAKS:
            places = [start + found.end() for found in regex.finditer(pattern, window)]
            if places := [at for at in places if (start + end) // 2 < at <= end]:
                return places[-1]
        return end


class _Reader(HTMLParser):
    def __init__(self, can_link: Callable[[str], bool], can_show: Callable[[str], bool]) -> None:
        super().__init__()
        self.items: list[RichText | Picture] = []
        self._can_link, self._can_show = can_link, can_show
        self._text = ""
        self._stretches: list[Stretch] = []
        self._open: list[Stretch] = []
        self._lists = self._cells = 0
        # Where the latest bullet or mark of a quotation ends. A paragraph may begin right there.
        self._marked = 0

    def _break(self, lines: int) -> None:
        if len(self._text) > self._marked:
            self._text += "\n" * (lines - (len(self._text) - len(self._text.rstrip("\n"))))

    def _mark(self, mark: str) -> None:
        self._text += mark
        self._marked = len(self._text)

    def flush(self) -> None:
        unclosed = (each._replace(end=len(self._text)) for each in self._open)
        whole = RichText(self._text, (*self._stretches, *unclosed)).cut(0, len(self._text))
        self.items += [whole] if whole.text else []
        self._text, self._stretches, self._marked = "", [], 0
        self._open = [each._replace(start=0) for each in self._open]

    def _picture(self, picture: Picture) -> None:
        if self._can_show(picture.name):
            self.flush()
            self.items.append(picture)
        else:
            self._text += picture.description

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag in _BLOCKS or tag in ("li", "tr"):
            self._break(2 if tag in _BLOCKS and not self._lists else 1)
        if tag in ("ul", "ol"):
            self._lists += 1
        elif tag == "li":
            self._mark("   " * (self._lists - 1) + (f"{given['value']}. " if "value" in given else "- "))
        elif tag == "blockquote":
            self._mark("> ")
        elif tag in ("td", "th") and self._cells:
            self._text += " | "
        elif tag == "img":
            self._picture(Picture(unquote(given["src"].removeprefix(picture_address(""))), given["alt"]))
        self._cells = 0 if tag == "tr" else self._cells + (tag in ("td", "th"))
        if tag in _STYLES:
            self._open.append(Stretch(len(self._text), 0, _STYLES[tag], given.get("href", "")))

    def handle_endtag(self, tag: str) -> None:
        self._lists -= tag in ("ul", "ol")
        if tag not in _STYLES:
            return
        stretch = self._open.pop()._replace(end=len(self._text))
        if tag == "a" and not self._can_link(stretch.address):
            address = regex.sub(r"(?i)^(?:mailto|tel):", "", stretch.address)
            label = self._text[stretch.start :]
            is_shown = unquote(label) in (unquote(address), unquote(address).partition("://")[2])
            self._text += "" if is_shown else f" ({address})"
        elif not (tag == "code" and self._open and self._open[-1].style == "pre"):
            self._stretches.append(stretch)

    def handle_data(self, data: str) -> None:
        self._text += data


def rich_texts(
    parts: Sequence[tuple[str, str]],
    graph: Graph,
    can_link: Callable[[str], bool] = lambda address: False,
    can_show: Callable[[str], bool] = lambda name: False,
) -> list[RichText | Picture]:
    """A link that cannot be made is written out. A picture that cannot be shown gives its description."""
    reader = _Reader(can_link, can_show)
    if html := formatter_for(graph).html(parts):
        reader.feed(html)
        reader.close()
    else:
        reader.handle_data("\n\n".join(text for text, _ in parts))
    reader.flush()
    return reader.items


def followed_by(items: Sequence[RichText | Picture], text: str) -> list[RichText | Picture]:
    if not text:
        return list(items)
    if items and isinstance(last := items[-1], RichText):
        return [*items[:-1], replace(last, text=f"{last.text}\n\n{text}")]
    return [*items, RichText(text)]
