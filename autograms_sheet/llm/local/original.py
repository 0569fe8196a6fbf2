"""Reads a Granite or Llama model as its makers publish it, and refuses one that cannot be converted."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from autograms_sheet.problems import ModelError
from autograms_sheet.util.progress import Advance

ARCHITECTURES = ("granite", "llama")
STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
ROWS_AT_ONCE = 2048
# How text is split before merging, and llama.cpp's name for that. A near match would garble text silently.
PRE_TOKENIZERS = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm"}


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise unsupported(name, f"{Path(error.filename).name} is missing") from error
    except (ValueError, LookupError, TypeError) as error:
        raise unsupported(name, f"its files are damaged or incomplete ({error})") from error


def unsupported(name: str, reason: str) -> ModelError:
    return ModelError(
        f"The model {name} cannot be converted: {reason}. "
        "Download a GGUF version of it, and use --model local:FILE.gguf."
    )


def check_convertible(folder: Path, name: str) -> None:
    """Needs no weights, so that nobody waits for the download of a model that cannot run.

    The rules are the same for both runtimes, so that a model that runs on one computer runs on any.
    """
    with reading(name):
        _check_architecture(read_json(folder / "config.json"), name)
        pre_tokenizer(read_json(folder / "tokenizer.json"), name)
        chat_template(folder, name)


def _check_architecture(config: Mapping[str, Any], name: str) -> None:
    kind = config.get("model_type", "unknown")
    if kind not in ARCHITECTURES:
        raise unsupported(name, f'it is a "{kind}" model, and only Granite and Llama models are converted')
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise unsupported(name, "it uses scaled positions (rope_scaling)")
    if config.get("quantization_config"):
        raise unsupported(name, "its weights are already compressed in another format")


def read_config(folder: Path) -> dict[str, Any]:
    """With the sizes that the makers may leave out."""
    config: dict[str, Any] = read_json(folder / "config.json")
    heads = config["num_attention_heads"]
    return config | {
        "num_key_value_heads": config.get("num_key_value_heads") or heads,
        "head_dim": config.get("head_dim") or config["hidden_size"] // heads,
        "rope_theta": (config.get("rope_parameters") or config).get("rope_theta", 10_000),
    }


def pre_tokenizer(tokenizer: Mapping[str, Any], name: str) -> str:
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    known = PRE_TOKENIZERS.get(tuple(step.get("type") for step in steps))
    is_plain = all(
        step.get("use_regex", True)
        and step.get("individual_digits", True)
        and not step.get("add_prefix_space")
        for step in steps
    )
    if not known or not is_plain or tokenizer.get("normalizer"):
        raise unsupported(name, "it splits text in an unfamiliar way")
    return known


def chat_template(folder: Path, name: str) -> str:
    file = folder / "chat_template.jinja"
    if file.is_file():
        return file.read_text(encoding="utf-8")
    template = read_json(folder / "tokenizer_config.json").get("chat_template")
    if not isinstance(template, str):
        raise ModelError(
            f"The model {name} was not made for chat: it has no chat template. "
            'Choose a version with "Instruct" or "Chat" in its name.'
        )
    return template


def marker_tokens(folder: Path) -> dict[str, str]:
    """The texts of `bos_token` and `eos_token`, where the model has them."""
    settings = read_json(folder / "tokenizer_config.json")
    given = {role: token for role in ("bos_token", "eos_token") if (token := settings.get(role))}
    return {role: token if isinstance(token, str) else token["content"] for role, token in given.items()}


def tensors_in(folder: Path) -> Iterator[tuple[str, LocalTensor]]:
    for file in sorted(folder.glob("*.safetensors")):
        for part, tensor in SafetensorsLocal(file).tensors.items():
            if part.endswith("rotary_emb.inv_freq"):
                continue
            if tensor.dtype not in STORED_AS:
                raise unsupported(str(folder), f"its weights are stored as {tensor.dtype}")
            if tensor.data_range.offset + tensor.data_range.size > file.stat().st_size:
                raise ValueError(f"{file.name} is incomplete")
            yield part, tensor


def read_tensor(tensor: LocalTensor) -> NDArray[Any]:
    """It is not mapped into memory, as Windows could then not delete the download."""
    place, count = tensor.data_range, math.prod(tensor.shape)
    return np.fromfile(place.filename, STORED_AS[tensor.dtype], count, offset=place.offset).reshape(
        tensor.shape
    )


def in_floats(weights: NDArray[Any], advance: Advance) -> Iterator[NDArray[np.float32]]:
    """Some rows at a time. `advance` is told of their bytes, and may raise to stop the work."""
    for start in range(0, len(weights), ROWS_AT_ONCE):
        rows = weights[start : start + ROWS_AT_ONCE]
        # numpy has no bfloat16, which is the upper half of a float32.
        is_bfloat = rows.dtype == np.uint16
        yield (rows.astype(np.uint32) << 16).view(np.float32) if is_bfloat else rows.astype(np.float32)
        advance(rows.nbytes)
