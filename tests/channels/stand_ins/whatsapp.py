"""Meta's WhatsApp Cloud API: its request shapes, limits, error codes, signatures and 24-hour window."""

import hashlib
import hmac
import json
import re
import time
from urllib.parse import urlencode

from tests.channels.stand_ins.base import Caller, Refused, as_json
from tests.llm.stand_in import Answer

TOKEN, PHONE_ID, SECRET, VERIFY = "EAAJBtoken0123456789", "106540352242922", "5ec2e7" * 5, "a made-up phrase"
TEMPLATE = "Hello from the clinic: {{1}} Reply to go on."


def error(code, details, status=400):
    data = {"messaging_product": "whatsapp", "details": details}
    body = {"message": f"(#{code}) {details}", "type": "OAuthException", "code": code, "error_data": data}
    return as_json({"error": body | {"fbtrace_id": "Az8or2yhqkZfEZ"}}, status)


def _require(holds, details, code=100, status=400):
    if not holds:
        raise Refused(error(code, details, status))


class WhatsAppStandIn(Caller):
    """A free message outside the window is taken, as Meta takes it, but goes to `lost` and not to `sent`."""

    def __init__(self):
        super().__init__("/channels/whatsapp")
        self.heard, self.lost = {}, []
        self.templates = {("reminder", "en"): TEMPLATE}

    @property
    def environment(self):
        keys = {"WHATSAPP_TOKEN": TOKEN, "WHATSAPP_PHONE_ID": PHONE_ID, "WHATSAPP_APP_SECRET": SECRET}
        return keys | {"WHATSAPP_VERIFY_TOKEN": VERIFY, "WHATSAPP_API_URL": self.address}

    def verifies(self, token=VERIFY):
        query = urlencode({"hub.mode": "subscribe", "hub.challenge": "1158201444", "hub.verify_token": token})
        return self.calls("GET", f"{self.webhook}?{query}", {}, b"")

    def notifies(self, phone_id=PHONE_ID, **value):
        metadata = {"display_phone_number": "15550783881", "phone_number_id": phone_id}
        change = {
            "field": "messages",
            "value": {"messaging_product": "whatsapp", "metadata": metadata} | value,
        }
        entry = {"id": "102290129340398", "changes": [change]}
        body = json.dumps({"object": "whatsapp_business_account", "entry": [entry]}).encode()
        signature = f"sha256={hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()}"
        return self.calls(
            "POST", self.webhook, {"content-type": "application/json", "x-hub-signature-256": signature}, body
        )

    def says(self, contact, text=None, phone_id=PHONE_ID, **content):
        content = content or {"text": {"body": text}}
        self.heard[contact] = time.time()
        sender = {"from": contact[1:]} if contact.startswith("+") else {"from_user_id": contact}
        message = {"id": f"wamid.in{next(self.numbers)}", "timestamp": str(int(time.time()))} | sender
        return self.notifies(phone_id, messages=[message | {"type": next(iter(content))} | content])

    def presses(self, contact, label, sent=None):
        asked = (sent or self.sent_to(contact)[-1]).request["interactive"]
        reply, kind = (
            next(each for each in _choices(asked) if each["title"] == label),
            f"{asked['type']}_reply",
        )
        return self.says(contact, interactive={"type": kind, kind: reply})

    def sends_photo(self, contact, data):
        self.files[name := str(9000 + len(self.files))] = data
        return self.says(contact, image={"id": name, "mime_type": "image/png"})

    def reports(self, sent, status, code=None):
        report = {
            "id": sent.id,
            "status": status,
            "timestamp": str(int(time.time())),
            "recipient_id": sent.contact[1:],
        }
        errors = {"errors": [{"code": code, "title": "Failed", "error_data": {"details": "It failed."}}]}
        return self.notifies(statuses=[report | (errors if code else {})])

    def serve(self, method, path, headers, fields, body):
        is_known = headers.get("Authorization") == f"Bearer {TOKEN}"
        _require(is_known, f"Malformed access token {headers.get('Authorization', '')[7:]}", 190, 401)
        if path.startswith("/attachments/"):
            return Answer(self.files[path.rpartition("/")[2]], headers={})
        node = re.fullmatch(r"/v\d+\.0/(.+)", path)[1]
        if (method, node) == ("GET", PHONE_ID):
            return as_json({"display_phone_number": "+1 555-078-3881", "id": PHONE_ID})
        if method == "GET":
            _require(node in self.files, f"Unsupported get request. Object with ID '{node}' does not exist")
            return as_json(
                {"url": f"{self.address}/attachments/{node}", "file_size": len(self.files[node]), "id": node}
            )
        _require(
            fields.get("messaging_product") == "whatsapp", "The parameter messaging_product is required."
        )
        if node == f"{PHONE_ID}/media":
            _require(
                fields["type"] in ("image/png", "image/jpeg") and len(fields["file"]) <= 5 << 20,
                "Bad file",
                131053,
            )
            self.files[name := str(9000 + len(self.files))] = fields["file"]
            return as_json({"id": name})
        _require(node == f"{PHONE_ID}/messages", "Unsupported post request.")
        kind, contact = fields["type"], fields.get("to") or fields.get("recipient")
        _require(
            fields.keys() <= {"messaging_product", "recipient_type", "to", "recipient", "type", kind},
            "Unexpected key",
        )
        _require(re.fullmatch(r"\+?\d+", fields.get("to", "0")), "Invalid phone number", 131009)
        _require(contact not in self.blocked, "The recipient has stopped marketing messages.", 131050)
        message = getattr(self, f"_{kind}")(fields[kind])
        if kind != "template" and time.time() - self.heard.get(contact, 0) > 24 * 3600:
            self.lost.append(fields)
            name = f"wamid.lost{len(self.lost)}"
        else:
            name = self.take(contact, "wamid.out{}", request=fields, **message).id
        return as_json(
            {"messaging_product": "whatsapp", "contacts": [{"input": contact}], "messages": [{"id": name}]}
        )

    def _text(self, text):
        _require(
            0 < len(text["body"].strip()) <= 4096, "Param text['body'] must be at most 4096 characters long."
        )
        return {"text": text["body"]}

    def _image(self, image):
        _require(image.get("id") in self.files and len(image.get("caption", "")) <= 1024, "Bad image")
        return {"text": image.get("caption", ""), "picture": self.files[image["id"]]}

    def _interactive(self, asked):
        most, longest, longest_id = {"button": (3, 20, 256), "list": (10, 24, 200)}[asked["type"]]
        choices = _choices(asked)
        _require(0 < len(asked["body"]["text"]) <= 1024, "Body text length invalid", 131009)
        _require(0 < len(choices) <= most, "Invalid buttons count", 131009)
        _require(
            asked["type"] == "button" or 0 < len(asked["action"]["button"]) <= 20,
            "Button is too long",
            131009,
        )
        for key, limit in (("title", longest), ("id", longest_id)):
            _require(
                all(0 < len(each[key]) <= limit for each in choices), f"Button {key} length invalid", 131009
            )
            _require(len({each[key] for each in choices}) == len(choices), f"Duplicate button {key}", 131009)
        return {"text": asked["body"]["text"], "buttons": [each["title"] for each in choices]}

    def _template(self, template):
        text = self.templates.get((template["name"], template["language"]["code"]))
        _require(text, "Template name does not exist in the translation", 132001, 404)
        values = [each["text"] for part in template["components"] for each in part["parameters"]]
        _require(len(values) == text.count("{{"), "Number of parameters does not match", 132000)
        _require(
            not re.search(r"[\n\t]| {5}", values[0]), "Param text cannot have new-line/tab characters", 132018
        )
        _require(len(text := text.replace("{{1}}", values[0])) <= 1024, "Translated text too long", 132005)
        return {"text": text}


def _choices(asked):
    if asked["type"] == "button":
        return [each["reply"] for each in asked["action"]["buttons"]]
    return [row for section in asked["action"]["sections"] for row in section["rows"]]
