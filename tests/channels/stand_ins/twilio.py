"""Twilio's Messages API: its form fields, limits and error codes. Requests are signed by Twilio's own SDK."""

import re
from base64 import b64encode
from urllib.parse import urlencode

from twilio.request_validator import RequestValidator

from tests.channels.stand_ins.base import Caller, Refused, as_json, units
from tests.llm.stand_in import Answer

ACCOUNT, TOKEN, NUMBER = "AC" + "0123456789abcdef" * 2, "f00dfeed" * 4, "+15017122661"
_FIELDS = {"To", "From", "Body", "MediaUrl", "StatusCallback"}


def error(status, code, message, **headers):
    body = {"code": code, "message": message, "more_info": f"https://www.twilio.com/docs/errors/{code}"}
    return as_json(body | {"status": status}, status, **headers)


def _require(holds, code, message, status=400):
    if not holds:
        raise Refused(error(status, code, message))


class TwilioStandIn(Caller):
    def __init__(self):
        super().__init__("/channels/sms")

    @property
    def environment(self):
        keys = {"TWILIO_ACCOUNT_SID": ACCOUNT, "TWILIO_AUTH_TOKEN": TOKEN, "TWILIO_FROM": NUMBER}
        return keys | {"TWILIO_API_URL": self.address}

    def notifies(self, **fields):
        fields = {"AccountSid": ACCOUNT, "ApiVersion": "2010-04-01"} | fields
        signature = RequestValidator(TOKEN).compute_signature(self.webhook, fields)
        headers = {"content-type": "application/x-www-form-urlencoded", "x-twilio-signature": signature}
        return self.calls("POST", self.webhook, headers, urlencode(fields).encode())

    def says(self, contact, text="", **fields):
        if text.upper() in ("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"):
            self.blocked.add(contact)
        elif text.upper() in ("START", "YES", "UNSTOP"):
            self.blocked.discard(contact)
        usual = {"MessageSid": f"SM{next(self.numbers):032x}", "SmsStatus": "received", "NumMedia": "0"}
        return self.notifies(From=contact, To=NUMBER, Body=text, **usual | fields)

    def sends_photo(self, contact, data):
        self.files[name := f"ME{len(self.files):032x}"] = data
        address = f"{self.address}/2010-04-01/Accounts/{ACCOUNT}/Messages/MM0/Media/{name}"
        return self.says(contact, NumMedia="1", MediaUrl0=address, MediaContentType0="image/png")

    def reports(self, sent, status, code=None):
        fields = {"MessageSid": sent.id, "MessageStatus": status, "SmsStatus": status, "To": sent.contact}
        return self.notifies(From=NUMBER, **fields, **({"ErrorCode": str(code)} if code else {}))

    def serve(self, method, path, headers, fields, body):
        if path.startswith("/cdn/"):
            return Answer(self.files[path[5:]], headers={})
        login = b64encode(f"{ACCOUNT}:{TOKEN}".encode()).decode()
        _require(headers.get("Authorization") == f"Basic {login}", 20003, "Authenticate", 401)
        resource = path.removeprefix(f"/2010-04-01/Accounts/{ACCOUNT}")
        if (method, resource) == ("GET", ".json"):
            return as_json({"sid": ACCOUNT, "status": "active", "auth_token": TOKEN})
        if method == "GET" and "/Media/" in resource:
            return Answer(b"", 307, {"Location": f"{self.address}/cdn/{resource.rpartition('/')[2]}"})
        is_known = (method, resource) == ("POST", "/Messages.json")
        _require(is_known, 20404, f"The requested resource {path} was not found", 404)
        is_form = headers["Content-Type"].startswith("application/x-www-form-urlencoded")
        _require(is_form and fields.get("To"), 21604, "A 'To' phone number is required.")
        _require(fields.keys() <= _FIELDS, 20001, "Invalid parameter")
        to, text = fields["To"], fields.get("Body", "")
        _require(re.fullmatch(r"\+[1-9]\d{6,14}", to), 21211, f"Invalid 'To' Phone Number: {to}")
        _require(fields.get("From") == NUMBER, 21659, "'From' is not a Twilio phone number")
        _require(text or fields.get("MediaUrl"), 21602, "Message body is required.")
        _require(units(text) <= 1600, 21617, "The concatenated message body exceeds the 1600 character limit")
        _require(to not in self.blocked, 21610, "Attempt to send to unsubscribed recipient")
        sent = self.take(to, "SM{:032d}", text=text, picture=fields.get("MediaUrl"), request=fields)
        return as_json({"sid": sent.id, "status": "queued", "to": to, "body": text, "error_code": None}, 201)
