"""Who wrote which part of a reply, so that a page can format the writer's Markdown and nobody else's."""

import re
from collections.abc import Sequence
from typing import Literal

Span = tuple[int, int]

_MIGHT_BE_MARKDOWN = re.compile(r"[*_`\[#|~>@]|://|www\.|^ {0,8}(?:[-+]|\d+[.)] )", re.MULTILINE)
# Parsing more would hold up other conversations.
_LONGEST = 30_000


class Own(str):
    """A piece of a cell's own text, and not a value that was put into it."""

    def __str__(self) -> str:
        return self  # Jinja calls `str` on all that it writes.


def might_be_markdown(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_MIGHT_BE_MARKDOWN.search(text))


def markup_of(text: str, writer: Literal["sheet", "model"], supplied: Sequence[Span] = ()) -> str:
    """The writer, then where each piece that others supplied starts and ends. Blank stands for plain text."""
    starts, ends = [start for start, _ in supplied], [end for _, end in supplied]
    own = "x".join(text[a:b] for a, b in zip([0, *ends], [*starts, len(text)], strict=True))
    if len(text) > _LONGEST or not might_be_markdown(own):
        return ""
    return " ".join([writer, *(f"{start} {end}" for start, end in supplied)])


def markup_of_model(text: str, message: str) -> str:
    """What it says back of the user's `message` is still the user's."""
    is_marked = might_be_markdown(message) and len(message) > 2
    echoes = [found.span() for found in re.finditer(re.escape(message), text)] if is_marked else []
    return markup_of(text, "model", echoes)


def read_markup(markup: str) -> tuple[str, list[Span]]:
    if not re.fullmatch(r"(?:sheet|model)(?: [0-9]{1,9} [0-9]{1,9})*", markup):
        return "", []
    writer, *places = markup.split()
    return writer, list(zip(map(int, places[::2]), map(int, places[1::2]), strict=True))
