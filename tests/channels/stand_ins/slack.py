"""Slack's Web API and Socket Mode. Blocks are held to the limits in Slack's own SDK."""

import html
import json
import re
import threading
import time
from contextlib import suppress

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.channels.stand_ins.base import Refused, Service, as_json
from tests.llm.stand_in import Answer

BOT_TOKEN, APP_TOKEN, BOT = "xoxb-not-a-real-token", "xapp-not-a-real-token", "U0BOT"


def error(name, status=200, headers=None, **more):
    return as_json({"ok": False, "error": name, **more}, status, **headers or {})


def _require(holds, name, **more):
    if not holds:
        raise Refused(error(name, **more))


def _checked(blocks):
    _require(len(blocks) <= 50, "invalid_blocks")
    for block in blocks:
        try:
            _require(Block.parse(block).to_dict() == block, "invalid_blocks")
        except SlackObjectFormationError:
            _require(False, "invalid_blocks")
    return blocks


class SlackStandIn(Service):
    """`waiting` holds the envelopes that are not acknowledged. Each new connection is sent them again."""

    def __init__(self):
        super().__init__()
        self.waiting, self.sockets, self.tickets, self.edits = {}, [], set(), []
        self.scopes = {"chat:write", "im:write", "files:write", "files:read"}
        self.connections = 0

    @property
    def environment(self):
        return {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_API_URL": f"{self.address}/api",
        }

    def __enter__(self):
        self._sockets = serve(self._talk, "127.0.0.1", 0, close_timeout=0.2)
        self._port = self._sockets.socket.getsockname()[1]
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *exception):
        self.hangs_up()
        self._sockets.shutdown()
        super().__exit__(*exception)

    def _talk(self, socket):
        # A ticket is good once.
        self.tickets.remove(socket.request.path.partition("ticket=")[2])
        with suppress(ConnectionClosed):
            with self.changed:
                for each in ({"type": "hello", "num_connections": 1}, *self.waiting.values()):
                    socket.send(json.dumps(each))
                self.sockets.append(socket)
                self.connections += 1
                self.changed.notify_all()
            for frame in socket:
                with self.changed:
                    self.waiting.pop(json.loads(frame)["envelope_id"], None)
                    self.changed.notify_all()
        self.sockets.remove(socket)

    def tells(self, frame):
        for socket in self.sockets[-1:]:
            with suppress(ConnectionClosed):
                socket.send(json.dumps(frame))

    def hangs_up(self):
        for socket in list(self.sockets):
            socket.close(1011)

    def push(self, kind, payload):
        with self.changed:
            envelope = {"envelope_id": f"envelope{next(self.numbers)}", "type": kind, "payload": payload}
            self.waiting[envelope["envelope_id"]] = envelope | {"accepts_response_payload": False}
            self.tells(envelope)
        return envelope

    def _stamp(self):
        return f"{int(time.time())}.{next(self.numbers):06d}"

    def says(self, contact, text="", **event):
        """`text` is as Slack gives it, with its brackets and escapes."""
        usual = {
            "type": "message",
            "channel_type": "im",
            "channel": f"D{contact}",
            "user": contact,
            "text": text,
        }
        payload = {"type": "event_callback", "event": usual | {"ts": self._stamp()} | event}
        return self.push("events_api", payload | {"authorizations": [{"user_id": BOT, "is_bot": True}]})

    def presses(self, contact, label, sent=None):
        sent = sent or self.sent_to(contact)[-1]
        button = next(
            each for each in sent.request["blocks"][-1]["elements"] if each["text"]["text"] == label
        )
        message = {"ts": sent.id, "text": sent.request["text"], "blocks": sent.request["blocks"]}
        payload = {"type": "block_actions", "user": {"id": contact}, "channel": {"id": f"D{contact}"}}
        return self.push(
            "interactive", payload | {"message": message, "actions": [button | {"action_ts": self._stamp()}]}
        )

    def sends_photo(self, contact, data):
        self.files[name := f"F{len(self.files)}"] = data
        file = {
            "id": name,
            "name": "photo.png",
            "size": len(data),
            "url_private_download": f"{self.address}/files-pri/{name}",
        }
        return self.says(contact, subtype="file_share", files=[file])

    def serve(self, method, path, headers, fields, body):
        folder, _, name = path[1:].partition("/")
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if folder == "upload":
            self.files[name] = body
            return Answer(b"OK", headers={})
        if folder == "files-pri":
            may_read = token == BOT_TOKEN and "files:read" in self.scopes
            return Answer(
                self.files[name] if may_read else b"<!DOCTYPE html><title>Slack</title>", headers={}
            )
        _require(token in (BOT_TOKEN, APP_TOKEN), "invalid_auth")
        _require((token == APP_TOKEN) == (name == "apps.connections.open"), "not_allowed_token_type")
        needed = {"chat": "chat:write", "conversations": "im:write", "files": "files:write"}.get(
            name.partition(".")[0]
        )
        _require(needed in (None, *self.scopes), "missing_scope", needed=needed)
        _require(hasattr(self, handler := f"_{name.replace('.', '_')}"), "unknown_method")
        # This one method takes no JSON.
        _require(
            name != "files.getUploadURLExternal" or "json" not in headers["Content-Type"], "invalid_arguments"
        )
        return as_json({"ok": True} | getattr(self, handler)(fields))

    def _auth_test(self, fields):
        return {"team": "Clinic", "user": "assistant", "user_id": BOT, "bot_id": "B0BOT"}

    def _apps_connections_open(self, fields):
        self.tickets.add(ticket := f"ticket{next(self.numbers)}")
        return {"url": f"ws://127.0.0.1:{self._port}/link/?ticket={ticket}"}

    def _conversations_open(self, fields):
        return {"channel": {"id": f"D{fields['users']}"}}

    def _chat_postMessage(self, fields):
        contact = fields["channel"].removeprefix("D")
        _require(re.fullmatch(r"[UW]\w+", contact) and contact not in self.blocked, "channel_not_found")
        _require(fields.get("text"), "no_text")
        _require(len(fields["text"]) <= 4000, "msg_too_long")
        actions = [
            each
            for block in _checked(fields["blocks"])
            if block["type"] == "actions"
            for each in block["elements"]
        ]
        _require(len({each["action_id"] for each in actions}) == len(actions), "invalid_blocks")
        buttons = [each["text"]["text"] for each in actions]
        sent = self.take(
            contact, "1700000000.{:06d}", text=html.unescape(fields["text"]), buttons=buttons, request=fields
        )
        # Slack tells an app of its own messages too.
        self.says(BOT, fields["text"], channel=f"D{contact}", bot_id="B0BOT")
        return {"channel": f"D{contact}", "ts": sent.id}

    def _chat_update(self, fields):
        _require(any(each.id == fields["ts"] for each in self.sent), "message_not_found")
        with self.changed:
            self.edits.append(_checked(fields["blocks"]))
            self.changed.notify_all()
        return {}

    def _files_getUploadURLExternal(self, fields):
        _require(fields.get("filename") and int(fields["length"]) > 0, "invalid_arguments")
        name = f"F{next(self.numbers)}up"
        return {"upload_url": f"{self.address}/upload/{name}", "file_id": name}

    def _files_completeUploadExternal(self, fields):
        _require(fields["channel_id"].startswith("D"), "invalid_arguments")
        [file] = json.loads(fields["files"])
        self.take(fields["channel_id"][1:], "{}", picture=self.files[file["id"]], request=fields)
        return {"files": [file]}
