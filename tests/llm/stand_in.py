"""Servers on loopback that stand in for an OpenAI-compatible one and for Hugging Face."""

import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 7, "completion_tokens": 3}


@dataclass
class Answer:
    body: bytes
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "application/json"})
    then_stall: bool = False
    # Sent after the body again and again, with this pause, until the client hangs up.
    for_ever: bytes = b""
    pause: float = 0


def says(content, finish_reason="stop", logprobs=None, usage=USAGE, **message):
    choice = {
        "message": {"content": content, **message},
        "finish_reason": finish_reason,
        "logprobs": logprobs,
    }
    return Answer(json.dumps({"choices": [choice], "usage": usage}).encode())


def streams(*pieces, finish_reason="stop", usage=USAGE, done=True):
    """A piece is text, or a whole event."""
    events = [{"choices": [{"delta": {"content": p}}]} if isinstance(p, str) else p for p in pieces]
    if finish_reason:
        events.append({"choices": [{"delta": {}, "finish_reason": finish_reason}]})
    if usage:
        events.append({"choices": [], "usage": usage})
    body = "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)
    body += "data: [DONE]\n\n" if done else ""
    return Answer(body.encode(), headers={"Content-Type": "text/event-stream"})


def fails(status, message="", headers=None, **error):
    body = json.dumps({"error": {"message": message, **error}}).encode()
    return Answer(body, status, {"Content-Type": "application/json", **(headers or {})})


class Loopback:
    """A context manager. Subclasses give `answer(method, path, headers, body)`."""

    def __enter__(self):
        owner = self
        self._closing = threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                answer = owner.answer(self.command, self.path, self.headers, body)
                with suppress(ConnectionError):
                    self.send_response(answer.status)
                    for name, value in answer.headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(answer.body)
                    while answer.for_ever and not owner._closing.wait(answer.pause):
                        self.wfile.write(answer.for_ever)
                if answer.then_stall:
                    owner._closing.wait()

            do_GET = do_HEAD = do_POST = respond

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()


class StandIn(Loopback):
    """Gives the queued answers in order, unless `rule(body)` returns one. Plain text is said as it is."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.rule = lambda body: None
        self.requests = []
        self.keys = []

    @property
    def url(self):
        return f"{self.address}/v1"

    def queue(self, *answers):
        self.answers += answers

    def answer(self, method, path, headers, body):
        if path != "/v1/chat/completions":
            return Answer(b"404 page not found", 404, {})
        request = json.loads(body)
        self.requests.append(request)
        self.keys.append(headers.get("Authorization"))
        answer = self.rule(request) or (self.answers.pop(0) if self.answers else fails(400, "nothing queued"))
        return says(answer) if isinstance(answer, str) else answer


class StandInHub(Loopback):
    """Serves `files` as one model. `spoil(answer)` may change each transfer of the weights."""

    NAME = "tests/tiny"
    REVISION = "a" * 40

    def __init__(self, files):
        self.files = files
        self.spoil = lambda answer: answer
        self.honours_ranges = True
        self.paths = []
        self.weights_asked_from = []

    def answer(self, method, path, headers, body):
        self.paths.append(path)
        if path.partition("?")[0] == f"/api/models/{self.NAME}":
            siblings = [{"rfilename": name} for name in self.files]
            return Answer(json.dumps({"id": self.NAME, "sha": self.REVISION, "siblings": siblings}).encode())
        name = path.removeprefix(f"/{self.NAME}/resolve/{self.REVISION}/")
        if name not in self.files:
            return Answer(b"", 404, {"X-Error-Code": "RepoNotFound"})
        content = self.files[name]
        start = int(headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        sent = content[start:] if self.honours_ranges else content
        details = {"ETag": hashlib.sha256(content).hexdigest(), "Content-Length": str(len(sent))}
        answer = Answer(b"" if method == "HEAD" else sent, 200 if sent == content else 206, details)
        if method == "GET" and name.endswith((".safetensors", ".gguf")):
            self.weights_asked_from.append(start)
            return self.spoil(answer)
        return answer
