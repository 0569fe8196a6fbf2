"""Telegram's Bot API: its request shapes, limits and error texts, and its rules for confirming updates."""

import time

from tests.channels.stand_ins.base import Refused, Service, as_json, units
from tests.llm.stand_in import Answer

TOKEN = "123456:ABC-DEF1234ghIkl-zyx57W2v1u123ew11"
_ENTITIES = {"bold", "italic", "strikethrough", "code", "pre", "text_link", "blockquote", "underline"}


def error(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return as_json(body | ({"parameters": parameters} if parameters else {}), status)


def too_many(seconds):
    return error(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def _require(holds, description, status=400):
    if not holds:
        raise Refused(error(status, f"Bad Request: {description}" if status == 400 else description))


class TelegramStandIn(Service):
    """`says` is a person writing to the bot. With `knows_everyone`, the bot may write first."""

    def __init__(self, knows_everyone=False):
        super().__init__()
        self.updates, self.chats, self.knows_everyone = [], set(), knows_everyone
        self.has_webhook = False
        self.polls = self.last_id = 0

    @property
    def environment(self):
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": self.address}

    def __exit__(self, *exception):
        with self.changed:
            self.polls += 1
            self.changed.notify_all()
        super().__exit__(*exception)

    def push(self, **update):
        """An update of any kind. Give it one that it returned before, and that is repeated."""
        with self.changed:
            self.last_id += 1
            self.updates.append({"update_id": self.last_id} | update)
            self.changed.notify_all()
            return self.updates[-1]

    def _event(self, contact, language="en"):
        self.chats.add(str(contact))
        person = {"id": int(contact), "first_name": "Sam"}
        sender = person | {"is_bot": False, "language_code": language}
        return {"chat": person | {"type": "private"}, "from": sender, "date": int(time.time())}

    def says(self, contact, text=None, language="en", **content):
        content |= {} if text is None else {"text": text}
        return self.push(message=self._event(contact, language) | {"message_id": self.last_id + 1} | content)

    def presses(self, contact, label):
        assert label in self.sent_to(contact)[-1].buttons
        return self.says(contact, label)

    def sends_photo(self, contact, data, **content):
        name = f"photo{len(self.files)}"
        self.files |= {f"{name}small": b"thumbnail", name: data}
        sizes = [
            {
                "file_id": each,
                "file_unique_id": each,
                "width": side,
                "height": side,
                "file_size": len(self.files[each]),
            }
            for each, side in ((f"{name}small", 90), (name, 1280))
        ]
        return self.says(contact, photo=sizes, **content)

    def blocks(self, contact):
        self.blocked.add(str(contact))
        change = {"old_chat_member": {"status": "member"}, "new_chat_member": {"status": "kicked"}}
        return self.push(my_chat_member=self._event(contact) | change)

    def serve(self, method, path, headers, fields, body):
        if path.startswith(f"/file/bot{TOKEN}/files/"):
            return Answer(self.files[path.rpartition("/")[2]], headers={})
        bot, _, name = path[1:].partition("/")
        _require(bot.startswith("bot") and ":" in bot, "Not Found", 404)
        _require(bot == f"bot{TOKEN}", "Unauthorized", 401)
        _require(hasattr(self, f"_{name}"), "Not Found", 404)
        return as_json({"ok": True, "result": getattr(self, f"_{name}")(fields)})

    def _getMe(self, fields):
        return {"id": 123456, "is_bot": True, "first_name": "Clinic", "username": "clinic_bot"}

    def _getUpdates(self, fields):
        in_use = "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
        _require(not self.has_webhook, in_use, 409)
        with self.changed:
            self.polls = poll = self.polls + 1
            self.updates = [
                each for each in self.updates if each["update_id"] >= int(fields.get("offset", 0))
            ]
            self.changed.notify_all()
            self.changed.wait_for(lambda: self.updates or self.polls != poll, int(fields.get("timeout", 0)))
            ended = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
            _require(self.polls == poll, ended, 409)
            return self.updates[: int(fields.get("limit", 100))]

    def _getFile(self, fields):
        _require(fields["file_id"] in self.files, "invalid file_id")
        _require(len(self.files[fields["file_id"]]) <= 20 << 20, "file is too big")
        return {"file_id": fields["file_id"], "file_path": f"files/{fields['file_id']}"}

    def _deliver(self, fields, **message):
        chat = str(fields.get("chat_id", ""))
        _require(chat, "chat_id is empty")
        _require(chat not in self.blocked, "Forbidden: bot was blocked by the user", 403)
        _require(self.knows_everyone or chat in self.chats, "chat not found")
        sent = self.take(chat, "{}", request=fields, **message)
        return {
            "message_id": int(sent.id),
            "date": int(time.time()),
            "chat": {"id": int(chat), "type": "private"},
        }

    def _sendMessage(self, fields):
        text = fields.get("text", "")
        _require(text.strip(), "message text is empty")
        _require(units(text) <= 4096, "message is too long")
        _require(len(fields.get("entities", [])) <= 100, "ENTITIES_TOO_LONG")
        for each in fields.get("entities", []):
            _require(each["type"] in _ENTITIES, "can't parse entities: Unsupported type specified")
            _require(
                each["length"] > 0 and each["offset"] + each["length"] <= units(text), "can't parse entities"
            )
            if each["type"] == "text_link":
                _require(
                    each["url"].startswith("http") and "." in each["url"].split("/")[2], "Wrong HTTP URL"
                )
        keys = [key["text"] for row in fields.get("reply_markup", {}).get("keyboard", []) for key in row]
        _require(len(keys) <= 300, "reply markup is too long")
        return self._deliver(fields, text=text, buttons=keys)

    def _sendPhoto(self, fields):
        _require(isinstance(fields.get("photo"), bytes), "there is no photo in the request")
        _require(len(fields["photo"]) <= 10 << 20, "Request Entity Too Large", 413)
        return self._sendDocument(fields | {"document": fields["photo"]})

    def _sendDocument(self, fields):
        _require(isinstance(fields.get("document"), bytes), "there is no document in the request")
        _require(units(fields.get("caption", "")) <= 1024, "message caption is too long")
        return self._deliver(fields, text=fields.get("caption", ""), picture=fields["document"])
