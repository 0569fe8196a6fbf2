"""The reader's files, which ship in the package. `benchmarks/training/` makes them."""

import json
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from autograms_sheet.problems import ModelError

FOLDER = Path(__file__).with_name("trained")
NETWORK, TOKENIZER, CALIBRATION = "reader.onnx", "tokenizer.json", "calibration.json"


def _damaged(name: str, how: str) -> ModelError:
    return ModelError(
        f"The reader, which understands messages, cannot start: {FOLDER / name} is {how}. "
        "Install autograms-sheet again."
    )


def _contents(name: str) -> bytes:
    try:
        return (FOLDER / name).read_bytes()
    except OSError:
        raise _damaged(name, "missing") from None


@cache
def calibration() -> dict[str, Any]:
    try:
        return dict(json.loads(_contents(CALIBRATION)))
    except (ValueError, TypeError):
        raise _damaged(CALIBRATION, "damaged") from None


def checked_contents(name: str) -> bytes:
    """Altered weights would load, and silently misread."""
    contents = _contents(name)
    if zlib.crc32(contents) != calibration().get("checksums", {}).get(name):
        raise _damaged(name, "damaged")
    return contents
