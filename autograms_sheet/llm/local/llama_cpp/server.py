"""Starts llama.cpp's own server."""

import os
from pathlib import Path
from typing import Any


def has_graphics() -> bool:
    import xllamacpp  # type: ignore[import-untyped]

    return any(device["name"] not in ("CPU", "BLAS") for device in xllamacpp.get_device_info())


def start_server(file: Path, key: str, context_tokens: int) -> Any:
    # By default OpenMP's threads spin while they wait, which halves the speed when another program is busy.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.api_keys = [key]
    params.hostnames = ["127.0.0.1"]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = 1
    params.warmup = False
    params.n_ctx = context_tokens
    # With no similarity shortcut, every request first parks the last prompt in memory and then takes up the
    # parked one that is most like its own. So prompts of different kinds do not evict each other.
    params.n_parallel = 1
    params.slot_prompt_similarity = 0.0
    params.cache_ram_mib = 1024
    if not has_graphics():
        # A cancelled request stops only between batches, and a processor gains little from large ones.
        params.n_batch = params.n_ubatch = 32 if (os.cpu_count() or 1) <= 4 else 64
    return xllamacpp.Server(params)
