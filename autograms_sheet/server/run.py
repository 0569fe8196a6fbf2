"""Opens the port, and runs the server on the loop that the models and tools use."""

import gc
import os
import signal
import socket
from concurrent.futures import wait

import uvicorn
from fastapi import FastAPI

from autograms_sheet.problems import AutogramsError
from autograms_sheet.server.app import SECONDS_TO_FINISH
from autograms_sheet.util.blocking import in_background

_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise AutogramsError(
            f"Port {port} on {host} cannot be used: {cause}. Stop the program that is using it, or choose "
            "another with --port. --host must be one of this computer's own addresses."
        ) from None
    # Without this, the body of each response waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_for(app: FastAPI) -> uvicorn.Server:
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


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until Ctrl-C or a request to stop. Turns under way are finished first, unless Ctrl-C comes again."""
    server = server_for(app)
    # With hundreds of turns under way, the collector would keep going over objects that are all in use.
    gc.set_threshold(50_000)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    serving = in_background(server.serve([listener]))
    # On Windows, a wait with no timeout cannot be interrupted.
    while not serving.done():
        wait([serving], timeout=0.2)
    serving.result()
