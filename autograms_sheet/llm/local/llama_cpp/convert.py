"""Turns the safetensors of a Granite or Llama model into the GGUF file that llama.cpp reads."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from numpy.typing import NDArray

from autograms_sheet.llm.local import original
from autograms_sheet.llm.local.llama_cpp.vocabulary import add_vocabulary
from autograms_sheet.util.progress import Advance

ARCHITECTURES = {"granite": gguf.MODEL_ARCH.GRANITE, "llama": gguf.MODEL_ARCH.LLAMA}
# Four bits a weight is faster, but changes a small model's answers: see docs/measurements.md.
PRECISION = Precision.Q8_0
BLOCK = 32


def convert(folder: Path, target: Path, advance: Advance) -> None:
    config = original.read_config(folder)
    architecture = ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = list(original.tensors_in(folder))

    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _add_dimensions(writer, config)
        add_vocabulary(writer, folder, config)
        plan = []
        for part, tensor in tensors:
            name = names.get_name(part, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise original.unsupported(str(folder), f'it has an unknown part, "{part}"')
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
            weights = _in_llama_order(part, original.read_tensor(tensor), config)
            pieces = [gguf.quantize(rows, kind) for rows in original.in_floats(weights, advance)]
            writer.write_tensor_data(np.concatenate(pieces))
    finally:
        writer.close()


def _add_dimensions(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(config["rope_theta"])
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
        heads = config["num_key_value_heads"]
    else:
        return weights
    return weights.reshape(heads, 2, -1, *weights.shape[1:]).swapaxes(1, 2).reshape(weights.shape)
