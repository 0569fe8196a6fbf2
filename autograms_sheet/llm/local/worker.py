"""The program that runs llama.cpp's server. It is run as a script and imports nothing of ours.

It reads one line of settings, writes one line with its address, and lives until its input closes.
"""

import json
import os
import signal
import sys


def main() -> None:
    # Ctrl-C reaches every process in the terminal, but it may only mean "stop this reply".
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    report = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    settings = json.loads(sys.stdin.readline())
    # By default OpenMP's threads spin while they wait, which halves the speed when another program is busy.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = settings["file"]
    params.api_keys = [settings["key"]]
    params.hostnames = ["127.0.0.1"]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = 1
    params.warmup = False
    params.n_ctx = settings["context_tokens"]
    # With no similarity shortcut, every request first parks the last prompt in memory and then takes up the
    # parked one that is most like its own. So prompts of different kinds do not evict each other.
    params.n_parallel = 1
    params.slot_prompt_similarity = 0.0
    params.cache_ram_mib = 1024
    if all(device["name"] in ("CPU", "BLAS") for device in xllamacpp.get_device_info()):
        # A cancelled request stops only between batches, and a processor gains little from large ones.
        params.n_batch = params.n_ubatch = 32 if (os.cpu_count() or 1) <= 4 else 64

    server = xllamacpp.Server(params)
    print(server.listening_address, file=report, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
