"""Opens the port, and runs the server on the loop that the models and tools use."""

import gc
import mimetypes
import signal
import socket
import sys
from concurrent.futures import wait
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from autograms_sheet.problems import AutogramsError
from autograms_sheet.server.app import SECONDS_TO_FINISH
from autograms_sheet.util.blocking import in_background

_BACKLOG = 2048
# Some versions of macOS allow no more than the first.
_OPEN_FILES = (10_240, 65_536)
_PAGE_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (while attempting")[0].rstrip(".")
        raise AutogramsError(
            f"Port {port} on {host} cannot be used: {cause}. Stop the program that is using it, or choose "
            "another with --port. --host must be one of this computer's own addresses."
        ) from None
    # Without this, the body of each response waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_for(app: FastAPI) -> uvicorn.Server:
    # Windows' registry often calls a script plain text, and a browser would then refuse to run it.
    for ending, media_type in _PAGE_TYPES.items():
        mimetypes.add_type(media_type, ending)
    # There is no access log, because addresses hold session ids.
    return uvicorn.Server(
        uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
    )


def _allow_many_connections() -> None:
    """Each is an open file, of which a program gets 256 on macOS unless it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in _OPEN_FILES:
            if 0 <= soft < (allowed := wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)):
                with suppress(ValueError, OSError):
                    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until Ctrl-C or a request to stop. Turns under way are finished first, unless Ctrl-C comes again."""
    server = server_for(app)
    # With hundreds of turns under way, the collector would keep going over objects that are all in use.
    gc.set_threshold(50_000)
    _allow_many_connections()
    # On Windows, another program can ask for a stop only by Ctrl-Break.
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGTERM)):
        signal.signal(number, server.handle_exit)
    serving = in_background(server.serve([listener]))
    # On Windows, a wait with no timeout cannot be interrupted.
    while not serving.done():
        wait([serving], timeout=0.2)
    serving.result()
