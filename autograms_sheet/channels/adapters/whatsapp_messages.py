"""A reply as WhatsApp messages: its own marks for styles, buttons or a list, and templates."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from autograms_sheet.channels.adapters.options import button_value, in_one_line, with_options
from autograms_sheet.channels.adapters.pictures import can_send
from autograms_sheet.channels.protocol import Json, Outgoing
from autograms_sheet.channels.rich_text import Picture, RichText, followed_by, rich_texts, utf16_length
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.pictures import picture_file

_LONGEST, _LONGEST_WITH_BUTTONS = 4096, 1024
# A template may have 1,024 characters, with its own words.
_LONGEST_IN_TEMPLATE = 800
_MARKS = {"bold": "*", "italic": "_", "strike": "~", "code": "`", "pre": "```"}
_WOULD_OPEN = re.compile(r"(?<![^\W_])([*_~`])(?=\S)")
_WEB_ADDRESS = re.compile(r"(https?://\S+)")


def _literal(text: str) -> str:
    """WhatsApp has no escapes. A mark that has a hair's space after it opens no style."""

    def spaced(found: re.Match[str]) -> str:
        return found[0] + "\N{HAIR SPACE}" * (found[0] in found.string[found.end() :])

    pieces = _WEB_ADDRESS.split(text)
    return "".join(each if at % 2 else _WOULD_OPEN.sub(spaced, each) for at, each in enumerate(pieces))


def _styled(runs: Sequence[tuple[str, dict[str, str]]], styles: Sequence[str]) -> str:
    if not styles:
        return "".join(text if {"code", "pre"} & own.keys() else _literal(text) for text, own in runs)
    style, mark, written = styles[0], _MARKS[styles[0]], ""
    for has_style, group in groupby(runs, lambda run: style in run[1]):
        inside = _styled(list(group), styles[1:])
        # Marks count only against a word, and all but a block's only within one line.
        span = r"(?s)\S(?:.*\S)?" if style == "pre" else r"\S(?:.*\S)?"
        written += re.sub(span, rf"{mark}\g<0>{mark}", inside) if has_style else inside
    return written


def _marked(text: RichText) -> str:
    return _styled(list(text.runs()), list(_MARKS))


def _split(text: RichText, longest: int) -> list[RichText]:
    return text.split(lambda each: utf16_length(_marked(each)) <= longest, longest)


def _text(text: RichText) -> Json:
    return {"type": "text", "text": {"body": _marked(text), "preview_url": False}}


def button_kind(buttons: Sequence[str]) -> str | None:
    """None if they do not fit WhatsApp's buttons, nor its list."""
    if not buttons or len(set(buttons)) < len(buttons):
        return None
    longest = max(map(utf16_length, buttons))
    if len(buttons) <= 3 and longest <= 20:
        return "button"
    return "list" if len(buttons) <= 10 and longest <= 24 else None


def _interactive(body: RichText, outgoing: Outgoing, graph: Graph) -> Json:
    rows = [{"id": button_value(outgoing.turn, label), "title": label} for label in outgoing.buttons]
    action: Json = {"buttons": [{"type": "reply", "reply": row} for row in rows]}
    if (kind := button_kind(outgoing.buttons)) == "list":
        phrase = graph.languages.phrases(outgoing.language or "")
        action = {"button": phrase("Choices")[:20], "sections": [{"rows": rows}]}
    asked = {"type": kind, "body": {"text": _marked(body)}, "action": action}
    return {"type": "interactive", "interactive": asked}


def free_messages(outgoing: Outgoing, graph: Graph) -> list[Json]:
    items = rich_texts(outgoing.parts, graph, can_show=partial(can_send, graph, (".png", ".jpg", ".jpeg"), 5))
    question = None
    if not button_kind(outgoing.buttons):
        items = with_options(items, outgoing.buttons)
    elif items:
        if isinstance(items[-1], Picture):
            items = followed_by(items, in_one_line(outgoing.buttons))
        last = items.pop()
        assert isinstance(last, RichText)
        question = _split(last, _LONGEST_WITH_BUTTONS)[-1]
        items.append(last.cut(0, len(last.text) - len(question.text)))
    messages: list[Json] = []
    for item in items:
        if isinstance(item, Picture):
            caption = {"caption": _literal(item.description[:300])} if item.description else {}
            messages.append(
                {"type": "image", "image": caption, "picture": str(picture_file(graph, item.name))}
            )
        else:
            messages += map(_text, _split(item, _LONGEST))
    return messages + ([_interactive(question, outgoing, graph)] if question else [])


def template_messages(outgoing: Outgoing, graph: Graph, name: str, language: str) -> list[Json]:
    """The reply goes into the template's one variable, which may hold no line break."""
    items = rich_texts(outgoing.parts, graph)
    if items and button_kind(outgoing.buttons):
        items = followed_by(items, in_one_line(outgoing.buttons))
    else:
        items = with_options(items, outgoing.buttons)
    words = (word for each in items if isinstance(each, RichText) for word in each.text.split())
    messages = []
    for text in _split(RichText(" ".join(words)), _LONGEST_IN_TEMPLATE):
        body = {"type": "body", "parameters": [{"type": "text", "text": _marked(text)}]}
        template = {"name": name, "language": {"code": language}, "components": [body]}
        messages.append({"type": "template", "template": template})
    return messages
