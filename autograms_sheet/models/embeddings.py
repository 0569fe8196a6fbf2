"""Turns texts into vectors whose dot product says how close they are in meaning."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.problems import ModelError
from autograms_sheet.progress import announce

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Vectors = NDArray[np.float32]
_Network = Callable[[NDArray[np.int64]], Vectors]


@dataclass(frozen=True, slots=True)
class MeaningModel:
    repository: str
    weights: str
    megabytes: int
    max_tokens: int
    dimensions: int = 384


ENGLISH = MeaningModel("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", 23, 256)
LARGE_ENGLISH = MeaningModel("sentence-transformers/all-mpnet-base-v2", "model.safetensors", 440, 128, 768)
MULTILINGUAL = MeaningModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "model.safetensors", 480, 128
)

_CHARACTERS_A_TOKEN = 12
_TOKENS_A_BATCH = 512
_loading = threading.Lock()


class Embedder:
    """Nothing is downloaded or loaded before the first use."""

    def __init__(self, model: MeaningModel = ENGLISH) -> None:
        self.model = model

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One vector of length 1 for each text. Only the start of a long text is read."""
        return await asyncio.to_thread(_embed, self.model, texts)

    async def is_downloaded(self) -> bool:
        return await asyncio.to_thread(_stored, self.model, self.model.weights) is not None


def _embed(model: MeaningModel, texts: Sequence[str]) -> Vectors:
    with _loading:
        network, tokenizer = _network(model), _tokenizer(model)
    limit = model.max_tokens * _CHARACTERS_A_TOKEN
    tokens = [tokenizer.encode(text[:limit].encode("utf-8", "replace").decode("utf-8")).ids for text in texts]
    vectors: dict[int, Vectors] = {}
    for batch in _batches([len(ids) for ids in tokens]):
        ids = np.array([tokens[index] for index in batch], dtype=np.int64)
        means = network(ids).mean(axis=1)
        vectors.update(zip(batch, means / np.linalg.norm(means, axis=1, keepdims=True), strict=True))
    return np.array([vectors[index] for index in range(len(texts))], dtype=np.float32)


def _batches(lengths: Sequence[int]) -> Iterable[list[int]]:
    """Indexes of texts of equal length, so that no work is spent on padding."""
    by_length: dict[int, list[int]] = {}
    for index, length in enumerate(lengths):
        by_length.setdefault(length, []).append(index)
    for length, indexes in by_length.items():
        size = _TOKENS_A_BATCH // length
        yield from (indexes[start : start + size] for start in range(0, len(indexes), size))


@cache
def _tokenizer(model: MeaningModel) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(_fetch(model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_tokens)
    return tokenizer


@cache
def _network(model: MeaningModel) -> _Network:
    weights = _fetch(model, model.weights)
    if weights.suffix == ".safetensors":
        from autograms_sheet.models.bert import Bert, MPNet

        return (MPNet if model is LARGE_ENGLISH else Bert)(_fetch(model, "config.json"), weights)

    import onnxruntime  # type: ignore[import-untyped]

    options = onnxruntime.SessionOptions()
    # Idle threads that spin would take the cores from the language model.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def run(ids: NDArray[np.int64]) -> Vectors:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Vectors = session.run(["last_hidden_state"], inputs)[0]
        return states

    return run


def _stored(model: MeaningModel, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model.repository, filename)
    return Path(found) if isinstance(found, str) else None


def _fetch(model: MeaningModel, filename: str) -> Path:
    if stored := _stored(model, filename):
        return stored
    from huggingface_hub import hf_hub_download

    if filename == model.weights:
        announce(
            f"Downloading {model.repository} ({model.megabytes} MB) from huggingface.co, "
            "to compare texts by meaning. This happens once."
        )
    try:
        return Path(hf_hub_download(model.repository, filename))
    except Exception as error:  # The client passes on its HTTP library's errors, which share no base.
        raise ModelError(
            f"Could not download {model.repository}, the model that compares texts by meaning. Check the "
            f"internet connection and the free disk space, then try again. ({type(error).__name__})"
        ) from error
