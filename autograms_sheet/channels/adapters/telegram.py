"""Telegram's Bot API, by long polling. Only private chats are heard."""

import asyncio
import re
import time
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

from autograms_sheet.channels.adapters.calls import Api, body_of, too_large, variable, web_address
from autograms_sheet.channels.adapters.listening import for_ever, is_stored, read_or_skip
from autograms_sheet.channels.adapters.options import in_one_line, picked, with_options
from autograms_sheet.channels.adapters.pictures import as_form_file, can_send
from autograms_sheet.channels.protocol import (
    Incoming,
    Json,
    Listener,
    OptedOut,
    Outgoing,
    Receive,
    TryLater,
    Undeliverable,
    WrongKey,
)
from autograms_sheet.channels.rich_text import Picture, RichText, followed_by, rich_texts, utf16_length
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.pictures import picture_file
from autograms_sheet.language.uploads import MAX_UPLOAD_BYTES, Upload

_WHERE = "In Telegram, send /token to @BotFather, and copy all of it. It looks like 123456:ABC-DEF1234."
_LONGEST, _MOST_ENTITIES, _MOST_BUTTONS = 4096, 100, 100
_POLL_SECONDS = 25
_MOST_UPDATES = 100
# After a quiet week the next update's id is random, and an old offset could hide it.
_SECONDS_OF_AN_OFFSET = 86_400
# Telegram keeps an update for a day. A date much older than that says only that a clock is wrong.
_OLDEST_SECONDS = 2 * 86_400
_ENTITIES = {"strike": "strikethrough", "link": "text_link"}
_FILES = ("document", "voice", "audio", "video", "video_note")
_UNREADABLE = {"sticker", "poll", "dice", "game", "story", "checklist"}
# Telegram refuses a whole message for a link to a host with no dot in its name.
_LINKABLE = re.compile(r"(?i)https?://(?:[\w-]+\.)+[\w-]+(?::\d+)?(?:[/?#].*)?")


def _fits(text: RichText) -> bool:
    return utf16_length(text.text) <= _LONGEST and len(text.stretches) <= _MOST_ENTITIES


def _message(text: RichText) -> Json:
    entities = [
        {
            "type": _ENTITIES.get(each.style, each.style),
            "offset": utf16_length(text.text[: each.start]),
            "length": utf16_length(text.text[each.start : each.end]),
        }
        | ({"url": each.address} if each.address else {})
        for each in sorted(text.stretches)
    ]
    # Styles go beside the text, so nothing in it is markup. A preview would show off a visitor's link.
    return {"text": text.text, "entities": entities, "link_preview_options": {"is_disabled": True}}


def _keyboard(buttons: Sequence[str]) -> Json:
    """A key sends its label as a message, so the answer shows in the chat and no old button stays behind."""
    if not 0 < len(buttons) <= _MOST_BUTTONS:
        return {"remove_keyboard": True}
    across = max(1, min(6, 30 // (max(map(len, buttons)) + 3)))
    rows = [[{"text": label} for label in buttons[at : at + across]] for at in range(0, len(buttons), across)]
    return {"keyboard": rows, "resize_keyboard": True, "one_time_keyboard": True}


def _content(message: Json) -> Json | None:
    """None for a notice, such as that a message was pinned."""
    if (text := message.get("text")) is not None:
        if re.fullmatch(r"/start(?:@\w+)?(?: \S*)?", text):
            return {"text": text, "kind": "start"}
        return {"text": "STOP" if text == "/stop" else text}
    if file := (message.get("photo") or [None])[-1] or next(filter(None, map(message.get, _FILES)), None):
        name = file.get("file_name") or ("photo" if "photo" in message else "recording")
        found = {"id": file["file_id"], "name": name, "size": file.get("file_size", 0)}
        return {"text": message.get("caption", ""), "file": found}
    if place := message.get("location"):
        return {"text": f"{place['latitude']}, {place['longitude']}"}
    if card := message.get("contact"):
        return {"text": card["phone_number"]}
    return {"kind": "unreadable"} if _UNREADABLE & message.keys() else None


def _is_private(chat: Json) -> bool:
    """Groups and channels have negative ids."""
    return "id" in chat and chat.get("type", "private") == "private" and int(chat["id"]) > 0


def _id_of(sent: object) -> str:
    """A message that was taken has been sent, whatever else the answer lacks."""
    return str(sent.get("message_id", "")) if isinstance(sent, dict) else ""


class Telegram(Listener):
    name = "telegram"
    rate, contact_rate = 30, 1
    can_write_first = False
    is_up_to_date = False

    def __init__(self) -> None:
        self._token = variable("TELEGRAM_BOT_TOKEN", _WHERE, r"[A-Za-z0-9:_-]+")
        self._bot = self._token.rpartition(":")[0]
        address = web_address("TELEGRAM_API_URL", "https://api.telegram.org")
        self._api = Api("Telegram", address, [self._token, quote(self._token)])
        self._offset, self._last_came = 0, 0.0

    async def _call(self, method: str, **request: Any) -> Any:
        response = await self._api.call("POST", f"bot{self._token}/{method}", **request)
        body, status = body_of(response), response.status_code
        if body.get("ok"):
            return body.get("result") or {}
        reason = self._api.hidden(body.get("description", ""))
        if status == 429 or status >= 500 or "ok" not in body:
            raise self._api.busy(response, body.get("parameters", {}).get("retry_after"))
        if status in (401, 404):
            raise WrongKey(f"Telegram does not accept TELEGRAM_BOT_TOKEN. {_WHERE}")
        if status == 409 and "webhook" in reason.lower():
            raise WrongKey(
                "This Telegram bot's messages go to another service, by a webhook. "
                "Disconnect the bot there, or make a new one with @BotFather."
            )
        if status == 409:
            raise TryLater("Another program is reading this Telegram bot's messages. Close one of the two.")
        if "blocked by the user" in reason or "user is deactivated" in reason:
            raise OptedOut("This person has blocked the bot, or has left Telegram.")
        if "chat not found" in reason or "initiate conversation" in reason:
            raise Undeliverable(
                "A Telegram bot cannot write first. Ask this person to open it and press Start."
            )
        raise Undeliverable(f"Telegram refused: {reason}.")

    async def check(self) -> str:
        return f"@{(await self._call('getMe')).get('username', '')}"

    def address(self, written: str) -> str:
        if not re.fullmatch("[0-9]{1,20}", written := written.strip()):
            raise Undeliverable(f'"{written}" is not a Telegram chat\'s number, as `contact` holds it.')
        return written

    def meant(self, text: str, buttons: Sequence[str]) -> str:
        return picked(text, buttons) if len(buttons) > _MOST_BUTTONS else text

    def pieces(self, outgoing: Outgoing, graph: Graph) -> list[Json]:
        can_show = partial(can_send, graph, (".png", ".jpg", ".jpeg", ".gif", ".webp"), 10)
        items = rich_texts(outgoing.parts, graph, lambda each: bool(_LINKABLE.fullmatch(each)), can_show)
        if len(outgoing.buttons) > _MOST_BUTTONS:
            items = with_options(items, outgoing.buttons)
        elif items and isinstance(items[-1], Picture):
            items = followed_by(items, in_one_line(outgoing.buttons))
        pieces: list[Json] = []
        for item in items:
            if isinstance(item, Picture):
                pieces.append(
                    {"picture": str(picture_file(graph, item.name)), "caption": item.description[:500]}
                )
            else:
                pieces += map(_message, item.split(_fits, _LONGEST))
        if last := next((each for each in reversed(pieces) if "text" in each), None):
            last["reply_markup"] = _keyboard(outgoing.buttons)
        return pieces

    async def send(self, contact: str, piece: Json) -> str:
        if "picture" not in piece:
            chat = int(self.address(contact))
            return _id_of(await self._call("sendMessage", json={"chat_id": chat, **piece}))
        file = await asyncio.to_thread(as_form_file, piece["picture"])
        form = {"chat_id": contact, "caption": piece["caption"]}
        try:
            sent = await self._call("sendPhoto", data=form, files={"photo": file})
        except Undeliverable as error:
            if not re.search("PHOTO_|IMAGE_", error.message):
                raise
            # A picture that is too long and thin, or too large, for a photo still goes as a file.
            sent = await self._call("sendDocument", data=form, files={"document": file})
        return _id_of(sent)

    async def download(self, file: Json) -> Upload:
        if file["size"] > MAX_UPLOAD_BYTES:
            return too_large(file["name"])
        path = (await self._call("getFile", json={"file_id": file["id"]})).get("file_path", "")
        return await self._api.download(f"{self._api.address}/file/bot{self._token}/{path}", file["name"])

    def _incoming(self, update: Json) -> list[Incoming]:
        event = update.get("message") or update.get("my_chat_member") or {}
        if not _is_private(event.get("chat", {})) or event.get("from", {}).get("is_bot"):
            return []
        date, order = event.get("date"), None
        if "message" in update:
            content = _content(event)
            # Ids alone will not do: an update's is random after a quiet week, and a new bot's start again.
            order = date and date + min(event.get("message_id", 0), 999_999) / 1e6
        else:
            content = {"kind": "stop"} if event["new_chat_member"]["status"] == "kicked" else None
        if content is None:
            return []
        contact, language = str(event["chat"]["id"]), event.get("from", {}).get("language_code")
        update_id = f"{self._bot}:{update['update_id']}"
        sent_at = date if date and date > time.time() - _OLDEST_SECONDS else None
        return [Incoming(self.name, contact, update_id, order, language=language, sent_at=sent_at, **content)]

    async def _poll(self, receive: Receive) -> None:
        try:
            self.is_up_to_date = await self._fetch(receive) < _MOST_UPDATES
        except BaseException:
            self.is_up_to_date = False
            raise

    async def _fetch(self, receive: Receive) -> int:
        """Tells how many updates came. Timers wait for the first answer, so that one is not held open."""
        seconds = _POLL_SECONDS if self.is_up_to_date else 0
        asked: Json = {"timeout": seconds, "allowed_updates": ["message", "my_chat_member"]}
        if time.time() < self._last_came + _SECONDS_OF_AN_OFFSET:
            asked["offset"] = self._offset
        updates = await self._call("getUpdates", json=asked, timeout=_POLL_SECONDS + 10)
        by_contact: dict[str, list[tuple[int, Incoming]]] = {}
        for update in sorted(updates, key=lambda each: each["update_id"]):
            for incoming in read_or_skip(self._incoming, update):
                by_contact.setdefault(incoming.contact, []).append((update["update_id"], incoming))

        async def first_not_stored(queue: list[tuple[int, Incoming]]) -> list[int]:
            for number, incoming in queue:
                if not await is_stored(receive, incoming):
                    return [number]
            return []

        failed = [
            n for each in await asyncio.gather(*map(first_not_stored, by_contact.values())) for n in each
        ]
        if updates:
            # Asking from an offset tells Telegram to forget all before it.
            self._offset = min(failed, default=max(each["update_id"] + 1 for each in updates))
            self._last_came = time.time()
        if failed:
            raise TryLater("A message is still with Telegram.")
        if seconds and not updates:
            # A server that does not hold the request open must not be asked without a pause.
            await asyncio.sleep(0.05)
        return len(updates)

    async def listen(self, receive: Receive) -> None:
        await for_ever(partial(self._poll, receive))

    async def close(self) -> None:
        await self._api.close()
