"""HTML, and Markdown by way of it. Only what a browser would show is read, and nothing is fetched."""

import re
from collections import Counter
from html.parser import HTMLParser

from autograms_sheet.knowledge.formats.plain import decode
from autograms_sheet.knowledge.passages import Block

_UNSEEN = {"script", "style", "template", "title", "noscript", "nav", "svg", "select", "button", "del", "s"}
_EMPTY = {
    "area",
    "base",
    "br",
    "col",
    "embed",
    "hr",
    "img",
    "input",
    "link",
    "meta",
    "source",
    "track",
    "wbr",
}
_CLOSED_BY_NEXT = {"li", "dt", "dd", "td", "th", "tr"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)} | {"summary": 7, "dt": 7}
_BLOCKS = {
    *(
        "address",
        "article",
        "aside",
        "blockquote",
        "br",
        "caption",
        "dd",
        "details",
        "div",
        "dl",
        "figcaption",
    ),
    *("footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "table", "tr", "ul"),
}
_STYLED_UNSEEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\r?\n(?:[\w-]+:.*\n(?:[ -] .*\n)*)+---\r?\n")


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._open: list[tuple[str, bool]] = []
        self._inside: Counter[str] = Counter()
        self._cells: list[list[str]] = [[]]

    @property
    def _is_unseen(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def end_block(self) -> None:
        cells = [" ".join("".join(cell).split()) for cell in self._cells]
        self._cells = [[]]
        if text := "\t".join(cells).strip():
            level = next((level for tag, level in _HEADINGS.items() if self._inside[tag]), 0)
            if level or "\t" in text:
                self.blocks.append(Block(text, None, "heading" if level else "row", level))
            else:
                self.blocks.append(Block(text, None, "item" if self._inside["li"] else "text"))

    def _meet(self, tag: str) -> None:
        if tag in _HEADINGS or tag in ("tr", "table") or (tag in _BLOCKS and not self._inside["tr"]):
            self.end_block()
        elif tag in _BLOCKS:
            self._cells[-1].append(" ")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag != "br" and (tag in _BLOCKS or tag in _HEADINGS):
            self.handle_endtag("p")
        if tag in _CLOSED_BY_NEXT and self._open and self._open[-1][0] == tag:
            self.handle_endtag(tag)
        self._meet(tag)
        if tag in ("td", "th"):
            self._cells.append([])
        if tag not in _EMPTY:
            given = dict(attrs)
            is_hidden = "hidden" in given or bool(_STYLED_UNSEEN.search(given.get("style") or ""))
            self._open.append((tag, self._is_unseen or tag in _UNSEEN or is_hidden))
            self._inside[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        while self._inside[tag]:
            inner = self._open[-1][0]
            self._meet(inner)
            self._open.pop()
            self._inside[inner] -= 1
            if inner == tag:
                return

    def handle_data(self, data: str) -> None:
        if not self._is_unseen:
            self._cells[-1].append(data)


def _blocks(html: str) -> list[Block]:
    page = _Page()
    # The parser fails on a marked section that it does not know, which to a browser is a comment.
    page.feed(html.replace("<![", "<! ["))
    page.close()
    page.end_block()
    return page.blocks


def read_html(data: bytes) -> list[Block]:
    return _blocks(decode(data))


def read_markdown(data: bytes) -> list[Block]:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt().enable(["table", "strikethrough"])
    return _blocks(markdown.render(_FRONT_MATTER.sub("", decode(data))))
