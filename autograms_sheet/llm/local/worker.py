"""The program that serves a model.

It reads one line of settings, writes one line with its address, and lives until its input closes.
"""

import json
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from autograms_sheet.llm.local.runtimes import runtime_of


def main() -> None:
    # Ctrl-C reaches every process in the terminal, but it may only mean "stop this reply".
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    report = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    settings = json.loads(sys.stdin.readline())
    file = Path(settings["file"])
    serving = import_module(f"{runtime_of(file).package}.server")
    server = serving.start_server(file, settings["key"], settings["context_tokens"])
    print(server.listening_address, file=report, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
