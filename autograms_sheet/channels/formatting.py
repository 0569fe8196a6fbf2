"""A reply as HTML. Only its writer's Markdown counts, and only the sheet can name a link or a picture."""

import re
import secrets
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from html import escape
from typing import TYPE_CHECKING
from urllib.parse import quote

from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.pictures import PICTURE, named_pictures, own_texts, picture_name
from autograms_sheet.language.template.markup import Span, might_be_markdown, read_markup

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

# While the Markdown is read, a word that nobody can guess stands in for each piece that must stay as it is.
_MARK = f"q{secrets.token_hex(8)}"
_STAND_IN = re.compile(rf"{_MARK}(\d+)q")
_ADDRESS = re.compile(r"(?i)https?://[^/?#]+|(?:mailto|tel):.+")
# What people who have never heard of Markdown write: 2*3*4, "# of guests" and "> 5 years".
_NOT_MEANT = re.compile(r"(?m)(?<=[A-Za-z0-9)])\*(?=[A-Za-z0-9(])|(?<=\d)\*\*(?=\d)|^#(?= of )|^>(?= ?[\d=])")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"linkify": True, "maxNesting": 20})
    # Each of these would swallow or change ordinary text.
    return parser.disable(["code", "entity", "lheading", "reference"])


def _parsed(text: str) -> "SyntaxTreeNode":
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(_markdown().parse(text))


def picture_address(name: str) -> str:
    return f"pictures/{quote(name)}"


def _paragraph(text: str) -> str:
    return f'<p dir="auto">{escape(text)}</p>'


class Formatter:
    """For one version of a sheet."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._formatted = lru_cache(maxsize=512)(self._format)

    @cached_property
    def pictures(self) -> frozenset[str]:
        return frozenset(name for name, _ in named_pictures(self._graph))

    @cached_property
    def addresses(self) -> frozenset[str]:
        texts = (text for text, _ in own_texts(self._graph) if might_be_markdown(text))
        nodes = (node for text in texts for node in _parsed(text).walk())
        return frozenset(str(node.attrs["href"]) for node in nodes if node.type == "link")

    def html(self, parts: Sequence[tuple[str, str]]) -> str | None:
        """`parts` are a message's texts, each with its markup. None if all are plain."""
        shown = [self._formatted(text, markup) if markup else None for text, markup in parts]
        if not any(shown):
            return None
        return "".join(html or _paragraph(text) for html, (text, _) in zip(shown, parts, strict=True))

    def _format(self, text: str, markup: str) -> str | None:
        writer, supplied = read_markup(markup)
        try:
            html = _Reply(self, writer).html(text, supplied) if writer else None
        except RecursionError:
            return None
        return None if html == _paragraph(text) else html


@lru_cache(maxsize=2)
def formatter_for(graph: Graph) -> Formatter:
    return Formatter(graph)


class _Reply:
    def __init__(self, sheet: Formatter, writer: str) -> None:
        self._sheet, self._writer = sheet, writer
        self._kept: list[str] = []

    def _keep(self, text: str) -> str:
        self._kept.append(text)
        return f"{_MARK}{len(self._kept) - 1}q"

    def _restored(self, text: str) -> str:
        return _STAND_IN.sub(lambda found: self._kept[int(found[1])], text)

    def _text(self, text: str) -> str:
        return escape(self._restored(text))

    def html(self, text: str, supplied: Iterable[Span]) -> str:
        pieces, position = [], 0
        for start, end in supplied:
            pieces += [text[position:start], self._keep(text[start:end])]
            position = end
        source = _NOT_MEANT.sub(lambda found: self._keep(found[0]), "".join([*pieces, text[position:]]))
        source = PICTURE.sub(lambda found: f"{found[1]}({quote(picture_name(found[2]), safe='/:')})", source)
        return self._inside(_parsed(source))

    def _inside(self, node: "SyntaxTreeNode") -> str:
        return "".join(map(self._element, node.children))

    def _element(self, node: "SyntaxTreeNode") -> str:
        match node.type:
            case "text" | "text_special":
                return self._text(node.content)
            case "softbreak" | "hardbreak":
                return "\n"
            case "code_inline":
                return f"<code>{self._text(node.content)}</code>"
            case "fence":
                return f'<pre dir="auto"><code>{self._text(node.content.rstrip())}</code></pre>'
            case "hr":
                return "<hr>"
            case "link":
                return self._link(node)
            case "image":
                return self._picture(node)
        if node.type == "inline" or node.hidden:
            return self._inside(node)
        tag = "h2" if node.type == "heading" else node.tag
        attributes = ' dir="auto"' * (node.block and node.level == 0) + ' tabindex="0"' * (tag == "table")
        # A list keeps the writer's own numbers, which an answer may refer to.
        attributes += f' value="{int(node.info)}"' if tag == "li" and node.info else ""
        return f"<{tag}{attributes}>{self._inside(node)}</{tag}>"

    def _link(self, node: "SyntaxTreeNode") -> str:
        address, label = str(node.attrs["href"]), self._inside(node)
        site = _ADDRESS.match(address)
        is_own = (
            site and _MARK not in site[0] and (self._writer == "sheet" or address in self._sheet.addresses)
        )
        # "notes.md" and "Thanks.It" end as a site's name does.
        is_guessed = node.markup == "linkify" and not re.search(r"(?i)^www\.|[:@]", label)
        if is_own and not is_guessed:
            filled = _STAND_IN.sub(lambda found: quote(self._restored(found[0]), safe="%,/"), address)
            return f'<a href="{escape(filled)}" target="_blank" rel="noopener noreferrer">{label}</a>'
        return label if node.info == "auto" else f"{label} ({self._text(address)})"

    def _picture(self, node: "SyntaxTreeNode") -> str:
        name = picture_name(str(node.attrs["src"]))
        if name in self._sheet.pictures and "://" not in name:
            return f'<img src="{picture_address(name)}" alt="{self._text(node.content)}">'
        return self._text(node.content)
