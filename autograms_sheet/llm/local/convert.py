"""Turns the safetensors of a Granite or Llama model into the GGUF file that llama.cpp reads."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from autograms_sheet.llm.local.vocabulary import add_vocabulary, check_vocabulary, read_json
from autograms_sheet.problems import ModelError

ARCHITECTURES = {"granite": gguf.MODEL_ARCH.GRANITE, "llama": gguf.MODEL_ARCH.LLAMA}
STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
# Four bits a weight is faster, but changes a small model's answers: see docs/measurements.md.
PRECISION = Precision.Q8_0
BLOCK = 32
ROWS_AT_ONCE = 2048


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise _unsupported(name, f"{Path(error.filename).name} is missing") from error
    except (ValueError, LookupError, TypeError) as error:
        raise _unsupported(name, f"its files are damaged or incomplete ({error})") from error


def check_convertible(folder: Path, name: str) -> None:
    """Needs no weights, so that nobody waits for the download of a model that cannot run."""
    with _reading(name):
        _check_architecture(read_json(folder / "config.json"), name)
        check_vocabulary(folder, name)


def _check_architecture(config: Mapping[str, Any], name: str) -> None:
    kind = config.get("model_type", "unknown")
    if kind not in ARCHITECTURES:
        raise _unsupported(name, f'it is a "{kind}" model, and only Granite and Llama models are converted')
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise _unsupported(name, "it uses scaled positions (rope_scaling)")
    if config.get("quantization_config"):
        raise _unsupported(name, "its weights are already compressed in another format")


def _unsupported(name: str, reason: str) -> ModelError:
    return ModelError(
        f"The model {name} cannot be converted: {reason}. "
        "Download a GGUF version of it, and use --model local:FILE.gguf."
    )


def convert(folder: Path, target: Path, advance: Callable[[int], None]) -> None:
    """`advance` is told of each few megabytes read, and may raise to stop the work."""
    with _reading(str(folder)):
        _convert(folder, target, advance)


def _convert(folder: Path, target: Path, advance: Callable[[int], None]) -> None:
    config = read_json(folder / "config.json")
    architecture = ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = [each for file in sorted(folder.glob("*.safetensors")) for each in _tensors_in(file)]

    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _add_dimensions(writer, config)
        add_vocabulary(writer, folder, config)
        plan = []
        for part, tensor in tensors:
            name = names.get_name(part, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise _unsupported(str(folder), f'it has an unknown part, "{part}"')
            in_blocks = len(tensor.shape) == 2 and tensor.shape[1] % BLOCK == 0
            kind = PRECISION if in_blocks else Precision.F32
            block, block_size = gguf.GGML_QUANT_SIZES[kind]
            writer.add_tensor_info(
                name, tensor.shape, np.dtype("f4"), math.prod(tensor.shape) // block * block_size, kind
            )
            plan.append((part, tensor, kind))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for part, tensor, kind in plan:
            writer.write_tensor_data(_compress(_in_llama_order(part, _read(tensor), config), kind, advance))
    finally:
        writer.close()


def _tensors_in(file: Path) -> Iterator[tuple[str, LocalTensor]]:
    for part, tensor in SafetensorsLocal(file).tensors.items():
        if part.endswith("rotary_emb.inv_freq"):
            continue
        if tensor.dtype not in STORED_AS:
            raise _unsupported(str(file.parent), f"its weights are stored as {tensor.dtype}")
        if tensor.data_range.offset + tensor.data_range.size > file.stat().st_size:
            raise ValueError(f"{file.name} is incomplete")
        yield part, tensor


def _read(tensor: LocalTensor) -> NDArray[Any]:
    """It is not mapped into memory, as Windows could then not delete the download."""
    place, count = tensor.data_range, math.prod(tensor.shape)
    return np.fromfile(place.filename, STORED_AS[tensor.dtype], count, offset=place.offset).reshape(
        tensor.shape
    )


def _key_value_heads(config: Mapping[str, Any]) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _add_dimensions(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_value_heads(config))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _in_llama_order(part: str, weights: NDArray[Any], config: Mapping[str, Any]) -> NDArray[Any]:
    """Transformers rotates the two halves of each head against each other; llama.cpp rotates neighbours."""
    if ".q_proj." in part:
        heads = config["num_attention_heads"]
    elif ".k_proj." in part:
        heads = _key_value_heads(config)
    else:
        return weights
    return weights.reshape(heads, 2, -1, *weights.shape[1:]).swapaxes(1, 2).reshape(weights.shape)


def _compress(weights: NDArray[Any], kind: Precision, advance: Callable[[int], None]) -> NDArray[Any]:
    parts = []
    for start in range(0, len(weights), ROWS_AT_ONCE):
        rows = weights[start : start + ROWS_AT_ONCE]
        # numpy has no bfloat16, which is the upper half of a float32.
        is_bfloat = rows.dtype == np.uint16
        numbers = (rows.astype(np.uint32) << 16).view(np.float32) if is_bfloat else rows.astype(np.float32)
        parts.append(gguf.quantize(numbers, kind))
        advance(rows.nbytes)
    return np.concatenate(parts)
