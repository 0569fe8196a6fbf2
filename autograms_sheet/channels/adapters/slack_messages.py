"""Slack's messages, both ways. Ours go as rich text, in which no character is markup or a mention."""

import html
import re
from collections.abc import Sequence
from functools import partial

from autograms_sheet.channels.adapters.options import button_value, pressed, with_options
from autograms_sheet.channels.adapters.pictures import can_send
from autograms_sheet.channels.protocol import Incoming, Json, Outgoing
from autograms_sheet.channels.rich_text import Picture, RichText, rich_texts, utf16_length
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.pictures import picture_file

_LONGEST, _LONGEST_LABEL, _MOST_BUTTONS = 3000, 75, 25
_LONGEST_NOTIFICATION = 4000
_BRACKETED = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def can_be_buttons(buttons: Sequence[str]) -> bool:
    return 0 < len(buttons) <= _MOST_BUTTONS and max(map(utf16_length, buttons)) <= _LONGEST_LABEL


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _rich_block(text: RichText) -> Json:
    elements = []
    for words, styles in text.runs():
        element: Json = {"type": "link", "url": styles.pop("link")} if "link" in styles else {"type": "text"}
        look = {"code" if style == "pre" else style: True for style in styles}
        elements.append(element | {"text": words} | ({"style": look} if look else {}))
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def _message(text: str, *blocks: Json) -> Json:
    """`text` is what a notification shows."""
    plain = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
    return {"text": _escaped(text), "blocks": list(blocks), **plain}


def _fits(text: RichText) -> bool:
    return utf16_length(text.text) <= _LONGEST and utf16_length(_escaped(text.text)) <= _LONGEST_NOTIFICATION


def messages_of(outgoing: Outgoing, graph: Graph) -> list[Json]:
    can_show = partial(can_send, graph, (".png", ".jpg", ".jpeg", ".gif", ".webp"), 20)
    items = rich_texts(outgoing.parts, graph, lambda address: not address.startswith("tel:"), can_show)
    if not can_be_buttons(outgoing.buttons):
        items = with_options(items, outgoing.buttons)
    messages: list[Json] = []
    for item in items:
        if isinstance(item, Picture):
            messages.append({"picture": str(picture_file(graph, item.name)), "description": item.description})
        else:
            messages += (_message(each.text, _rich_block(each)) for each in item.split(_fits, _LONGEST))
    if messages and can_be_buttons(outgoing.buttons):
        if "picture" in messages[-1]:
            messages.append(_message(" / ".join(outgoing.buttons)))
        buttons = [
            {
                "type": "button",
                "action_id": f"option{at}",
                "text": {"type": "plain_text", "text": label, "emoji": False},
                "value": button_value(outgoing.turn, label),
            }
            for at, label in enumerate(outgoing.buttons)
        ]
        messages[-1]["blocks"].append({"type": "actions", "elements": buttons})
    return messages


def with_choice(payload: Json, label: str) -> Json:
    """A press leaves no trace in the chat, so the choice takes the buttons' place."""
    message = payload["message"]
    kept = [block for block in message["blocks"] if block["type"] != "actions"]
    choice = {"type": "context", "elements": [{"type": "plain_text", "text": f"→ {label}", "emoji": False}]}
    place = {"channel": payload["channel"]["id"], "ts": message["ts"]}
    return place | {"text": message["text"], "blocks": [*kept, choice], "parse": "none"}


def _as_typed(text: str) -> str:
    """Slack rewrites sam@example.org as <mailto:sam@example.org|sam@example.org>."""

    def typed(found: re.Match[str]) -> str:
        target, label = found[1], found[2]
        is_only_linked = target.startswith(("mailto:", "tel:", "#", "@")) or target.endswith(label or "")
        return (label or target.removeprefix("mailto:")) if is_only_linked else f"{label} ({target})"

    return re.sub("&(?:amp|lt|gt);", lambda found: html.unescape(found[0]), _BRACKETED.sub(typed, text))


def updates_of(payload: Json) -> list[Incoming]:
    """Only what a person writes or presses in a direct message. Edits and bots' messages are left."""
    if payload.get("type") == "block_actions":
        action, channel = payload["actions"][0], payload.get("channel", {}).get("id", "")
        text, turn = pressed(action.get("value", ""), "")
        if turn is None or not channel.startswith("D"):
            return []
        stamp = action["action_ts"]
        user, at = payload["user"]["id"], float(stamp)
        return [Incoming("slack", user, f"{channel}:{stamp}", at, text, answers=turn, sent_at=at)]
    event = payload.get("event", {})
    is_direct = event.get("type") == "message" and event.get("channel_type") == "im"
    is_new = event.get("subtype") in (None, "file_share", "thread_broadcast", "me_message")
    ourselves = {each.get("user_id") for each in payload.get("authorizations", ()) if each.get("is_bot")}
    if not (is_direct and is_new) or event.get("bot_id") or event.get("user") in {None, *ourselves}:
        return []
    name, at = f"{event['channel']}:{event['ts']}", float(event["ts"])
    update = partial(
        Incoming, "slack", event["user"], order=at, text=_as_typed(event.get("text", "")), sent_at=at
    )
    files = [each for each in event.get("files", ()) if "url_private_download" in each]
    updates = []
    for each in files:
        file = {"url": each["url_private_download"], "name": each.get("name", "")}
        updates.append(update(f"{name}:{each['id']}", file=file))
        # The words go with the first file alone.
        update = partial(update, text="")
    return updates or [update(name, kind="message" if event.get("text") else "unreadable")]
