"""One safetensors file that holds a whole model: 8-bit weights, with its settings and tokenizer."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# This many weights share a scale. With 32, as in llama.cpp, it is about a third slower.
BLOCK = 256
# The byte that stands for nought.
ZERO = 128
KINDS: dict[str, np.dtype[Any]] = {"U8": np.dtype("u1"), "F32": np.dtype("<f4")}
_ALIGNMENT = 64


@cache
def mixer(width: int) -> NDArray[np.float32]:
    """A Hadamard matrix, which is its own inverse, and whose size divides `width`.

    Mixing both weights and inputs with it leaves their product as it was. But a few huge numbers no longer
    set the scale for their whole block, so much less is lost in rounding.
    """
    matrix = np.ones((1, 1))
    while len(matrix) < math.gcd(width, BLOCK):
        matrix = np.kron(matrix, [[1, 1], [1, -1]]) / math.sqrt(2)
    return matrix.astype(np.float32)


def mixed(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    matrix = mixer(rows.shape[-1])
    return (rows.reshape(-1, len(matrix)) @ matrix).reshape(rows.shape)


class Tensor(NamedTuple):
    kind: str
    shape: Sequence[int]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * KINDS[self.kind].itemsize


def write_header(file: IO[bytes], tensors: Mapping[str, Tensor], about: Mapping[str, Any]) -> None:
    """The tensors' bytes must follow in this order. The safetensors package needs them all in memory."""
    header: dict[str, Any] = {"__metadata__": {key: json.dumps(value) for key, value in about.items()}}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + tensor.size
        header[name] = {"dtype": tensor.kind, "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode("ascii")
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    file.write(len(text).to_bytes(8, "little") + text)


class Weights:
    """Knows where each tensor lies, so that onnxruntime can read it from there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
        self.about = {key: json.loads(value) for key, value in header.pop("__metadata__").items()}
        self.config: dict[str, Any] = self.about["config"]
        self.tensors = {name: Tensor(each["dtype"], each["shape"]) for name, each in header.items()}
        self.offsets = {name: start + each["data_offsets"][0] for name, each in header.items()}

    def mapped(self, name: str) -> NDArray[Any]:
        kind, shape = self.tensors[name]
        return np.memmap(self.path, KINDS[kind], "r", self.offsets[name], tuple(shape))
