"""Starts a network on onnxruntime, for the reader and for the models of meaning."""

from pathlib import Path
from typing import Any


def open_session(network: Path | bytes) -> Any:
    import onnxruntime  # type: ignore[import-untyped]

    options = onnxruntime.SessionOptions()
    # Idle threads that spin would take the cores from the other models.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
