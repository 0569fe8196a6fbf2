"""Serves the one route of llama.cpp's server that we use, so that one client does for both runtimes."""

import json
import secrets
import select
import socketserver
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from autograms_sheet.llm.local.onnx_runtime.chat import Chat, Refused


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, file: Path, key: str, context_tokens: int) -> None:
        self.chat = Chat(file, context_tokens)
        self.authorization = f"Bearer {key}".encode("ascii")
        self.one_at_a_time = threading.Lock()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.listening_address = f"http://127.0.0.1:{self.server_address[1]}"


def start_server(file: Path, key: str, context_tokens: int) -> _Server:
    server = _Server(file, key, context_tokens)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        given = self.headers.get("Authorization", "").encode("latin-1")
        if not secrets.compare_digest(given, self.server.authorization):
            self._refuse(401, "The key is wrong.")
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.one_at_a_time, suppress(ConnectionError):
            if not self._has_gone():
                self._answer(request)

    def _answer(self, request: dict[str, Any]) -> None:
        try:
            pieces = self.server.chat.answer(request)
        except Refused as refusal:
            self._refuse(400, str(refusal))
            return
        self._begin(200, "text/event-stream")
        try:
            for piece in pieces:
                self._send_event(json.dumps(piece))
                if self._has_gone():
                    return
        except (ValueError, RuntimeError, MemoryError) as error:
            self._send_event(json.dumps({"error": {"message": str(error)}}))
        self._send_event("[DONE]")

    def _has_gone(self) -> bool:
        """The whole request has been read, so all that can come now is its end."""
        return bool(select.select([self.connection], [], [], 0)[0])

    def _refuse(self, status: int, reason: str) -> None:
        self._begin(status, "application/json")
        self.wfile.write(json.dumps({"error": {"message": reason}}).encode("ascii"))

    def _begin(self, status: int, content_type: str) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def _send_event(self, data: str) -> None:
        self.wfile.write(f"data: {data}\n\n".encode("ascii"))
