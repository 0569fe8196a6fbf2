"""Turns the safetensors of a Granite or Llama model into the file that `weights.py` describes."""

import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.llm.local import original
from autograms_sheet.llm.local.onnx_runtime.weights import BLOCK, ZERO, Tensor, mixed, write_header
from autograms_sheet.util.progress import Advance

PARTS = re.compile(
    r"(lm_head|model\.(embed_tokens|norm|layers\.\d+\.(input|post_attention)_layernorm))\.weight"
    r"|model\.layers\.\d+\.(self_attn\.[qkvo]|mlp\.(gate|up|down))_proj\.(weight|bias)"
)


def convert(folder: Path, target: Path, advance: Advance) -> None:
    tensors = dict(original.tensors_in(folder))
    planned = {}
    for part, tensor in tensors.items():
        if not PARTS.fullmatch(part):
            raise original.unsupported(str(folder), f'it has an unknown part, "{part}"')
        if len(tensor.shape) == 1:
            planned[part] = Tensor("F32", tensor.shape)
        else:
            blocks = (tensor.shape[0], math.ceil(tensor.shape[1] / BLOCK))
            planned[part] = Tensor("U8", (*blocks, BLOCK))
            planned[part.removesuffix("weight") + "scales"] = Tensor("F32", blocks)
    about = {
        "config": original.read_config(folder),
        "tokenizer": original.read_json(folder / "tokenizer.json"),
        "markers": original.marker_tokens(folder),
        "chat_template": original.chat_template(folder, str(folder)),
    }
    with target.open("wb") as file:
        write_header(file, planned, about)
        for tensor in tensors.values():
            pieces = original.in_floats(original.read_tensor(tensor), advance)
            if len(tensor.shape) == 1:
                file.writelines(piece.tobytes() for piece in pieces)
            else:
                levels, scales = zip(*map(_quantize, pieces), strict=True)
                file.writelines(piece.tobytes() for piece in levels + scales)


def _quantize(rows: NDArray[np.float32]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    blocks = np.pad(mixed(rows), ((0, 0), (0, -rows.shape[1] % BLOCK))).reshape(len(rows), -1, BLOCK)
    scales = np.abs(blocks).max(axis=2, keepdims=True) / np.float32(ZERO - 1)
    blocks /= np.where(scales, scales, 1)
    return (np.rint(blocks, out=blocks) + ZERO).astype(np.uint8), scales
