"""What the stand-ins for the messaging services share. Each is a context manager, served from threads."""

import json
import threading
from dataclasses import dataclass, field
from email.parser import BytesParser
from email.policy import HTTP
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import httpx2

from autograms_sheet.channels.protocol import Request
from tests.llm.stand_in import Answer, Loopback


class Refused(Exception):
    def __init__(self, answer):
        self.answer = answer


@dataclass
class Sent:
    """A message that the service took, as its reader sees it. `request` is what was asked, whole."""

    contact: str
    id: str
    text: str = ""
    buttons: list = field(default_factory=list)
    picture: bytes | str | None = None
    request: dict = field(default_factory=dict, repr=False)


def as_json(body, status=200, **headers):
    return Answer(json.dumps(body).encode(), status, {"Content-Type": "application/json", **headers})


def units(text):
    """Its length in UTF-16."""
    return len(text.encode("utf-16-le")) // 2


def fields_of(path, headers, body):
    """From the query, and a body of any kind. A file is its bytes."""
    fields, kind = dict(parse_qsl(urlsplit(path).query)), headers.get("Content-Type", "")
    if kind.startswith("application/json"):
        return fields | json.loads(body or "{}")
    if kind.startswith("multipart/form-data"):
        form = BytesParser(policy=HTTP).parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
        for part in form.iter_parts():
            data = part.get_payload(decode=True)
            fields[part.get_param("name", header="content-disposition")] = (
                data if part.get_filename() else data.decode()
            )
    elif kind.startswith("application/x-www-form-urlencoded"):
        fields |= parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return fields


class Service(Loopback):
    """Subclasses give `environment` and `serve(method, path, headers, fields, body)`."""

    def __init__(self):
        self.sent, self.files = [], {}
        # Those who have blocked the agent, or opted out.
        self.blocked = set()
        # Answers to give in place of taking the next messages.
        self.failures = []
        self.is_down = False
        self.numbers = count(1)
        self.changed = threading.Condition()

    def answer(self, method, path, headers, body):
        if self.is_down:
            return Answer(b"<html>502 Bad Gateway</html>", 502, {})
        try:
            return self.serve(method, urlsplit(path).path, headers, fields_of(path, headers, body), body)
        except Refused as refused:
            return refused.answer

    def take(self, contact, id_format, **message):
        with self.changed:
            if self.failures:
                raise Refused(self.failures.pop(0))
            self.sent.append(Sent(str(contact), id_format.format(len(self.sent) + 1), **message))
            self.changed.notify_all()
            return self.sent[-1]

    def wait_until(self, holds, seconds=30):
        with self.changed:
            assert self.changed.wait_for(holds, seconds), f"Still waiting. Sent so far: {self.sent[-5:]}"

    def sent_to(self, contact, at_least=0, seconds=30):
        """Waits for that many messages to them, and gives all."""

        def theirs():
            return [each for each in self.sent if each.contact == str(contact)]

        self.wait_until(lambda: len(theirs()) >= at_least, seconds)
        return theirs()


class Caller(Service):
    """A service that calls a webhook. Its `says` gives the signed Request, or after `connect` the response."""

    def __init__(self, path):
        super().__init__()
        self._path, self.webhook, self._post = path, f"https://agent.example.org{path}", None

    def connect(self, site, request=httpx2.request):
        """`site` is the address of a server under test. `request` may be a test client's."""
        self.webhook, self._post = site.rstrip("/") + self._path, request

    def calls(self, method, url, headers, body):
        self.last = Request(method, url, headers, body)
        return self.repeats() if self._post else self.last

    def repeats(self):
        return self._post(self.last.method, self.last.url, headers=self.last.headers, content=self.last.body)
