"""The two programs that can run a model here, and which suits this computer."""

import sys
from pathlib import Path
from typing import NamedTuple

from autograms_sheet.problems import ModelError
from autograms_sheet.util.libraries import complaint_about, is_installed, why_not_loaded
from autograms_sheet.util.python_process import run_python


class Runtime(NamedTuple):
    """`package` has the modules `convert` and `server`. `suffix` ends the names of the files made for it."""

    name: str
    library: str
    package: str
    suffix: str

    def check_can_run(self) -> None:
        if sys.platform == "darwin" and not is_installed(self.library):
            raise ModelError(
                "The local language model needs macOS 13 or later. After upgrading, install autograms-sheet "
                "again. Or use a model on a server, with --model and --base-url."
            )
        if complaint := complaint_about(self.library):
            raise ModelError(f"The local language model cannot run. {why_not_loaded(complaint)}")


LLAMA_CPP = Runtime("llama.cpp", "xllamacpp", f"{__package__}.llama_cpp", ".gguf")
ONNX_RUNTIME = Runtime("onnxruntime", "onnxruntime", f"{__package__}.onnx_runtime", ".safetensors")


def usable_runtimes() -> list[Runtime]:
    """llama.cpp's builds for Macs use Metal, or are tuned to their processors. Its others are not."""
    has_onnx = sys.platform != "darwin" and is_installed(ONNX_RUNTIME.library) and is_installed("llguidance")
    return [ONNX_RUNTIME, LLAMA_CPP] if has_onnx else [LLAMA_CPP]


def fastest_runtime() -> Runtime:
    """This takes a moment, so it is asked only before a model is prepared."""
    asking = f"from {LLAMA_CPP.package}.server import has_graphics; raise SystemExit(not has_graphics())"
    return LLAMA_CPP if run_python("-c", asking).returncode == 0 else usable_runtimes()[0]


def runtime_of(file: Path) -> Runtime:
    return ONNX_RUNTIME if file.suffix == ONNX_RUNTIME.suffix else LLAMA_CPP
