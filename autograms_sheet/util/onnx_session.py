"""Starts a network on onnxruntime, for the reader, the models of meaning and the language model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograms_sheet.problems import ModelError
from autograms_sheet.util.libraries import is_installed, why_not_loaded


def open_session(network: Path | bytes, settings: Mapping[str, str] | None = None) -> Any:
    # Its official builds report their use to Microsoft. The variable must be set before the import, and the
    # call is for the builds that ignore it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime  # type: ignore[import-untyped]
    except ImportError as error:
        if is_installed("onnxruntime") or not is_installed("onnx"):
            raise ModelError(why_not_loaded(str(error))) from None
        from autograms_sheet.util.onnx_in_numpy import NumpySession

        return NumpySession(network)

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Idle threads that spin would take the cores from the other models.
    for key, value in {"session.intra_op.allow_spinning": "0", **(settings or {})}.items():
        options.add_session_config_entry(key, value)
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
