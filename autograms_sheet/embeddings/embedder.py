"""Compares texts by meaning: through vectors and their dot product, or a pair at a time."""

import asyncio
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.embeddings.files import (
    CONFIG,
    ENGLISH,
    LARGE_ENGLISH,
    MULTILINGUAL,
    TOKENIZER,
    MeaningModel,
)
from autograms_sheet.problems import ModelError
from autograms_sheet.util.onnx_session import open_session

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from autograms_sheet.embeddings.bert import Bert

__all__ = [
    "ENGLISH",
    "LARGE_ENGLISH",
    "MULTILINGUAL",
    "Embedder",
    "MeaningModel",
    "Ranker",
    "Vectors",
    "load",
]

Vectors = NDArray[np.float32]
_Network = Callable[[NDArray[np.int64]], Vectors]

_SETTINGS = ("num_hidden_layers", "num_attention_heads", "layer_norm_eps")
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
        return self.model.is_downloaded()


class Ranker:
    """Reads a question together with a text, which is slower and surer than comparing their vectors."""

    def __init__(self, model: MeaningModel) -> None:
        self.model = model

    async def rank(self, question: str, texts: Sequence[str]) -> list[float]:
        """How well each text answers the question, from about -11 to 11."""
        return await asyncio.to_thread(_rank, self.model, question, texts)


def load(model: MeaningModel) -> tuple[_Network, "Tokenizer"]:
    with _loading:
        return _network(model), _tokenizer(model)


def _readable(model: MeaningModel, text: str) -> str:
    return text[: model.max_tokens * _CHARACTERS_A_TOKEN].encode("utf-8", "replace").decode("utf-8")


def _rank(model: MeaningModel, question: str, texts: Sequence[str]) -> list[float]:
    network, tokenizer = load(model)
    pairs = (tokenizer.encode(_readable(model, question), _readable(model, text)) for text in texts)
    return [cast("Bert", network).relevance(np.array(pair.ids), np.array(pair.type_ids)) for pair in pairs]


def _embed(model: MeaningModel, texts: Sequence[str]) -> Vectors:
    network, tokenizer = load(model)
    tokens = [tokenizer.encode(_readable(model, text)).ids for text in texts]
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


@contextmanager
def _reading(model: MeaningModel, filename: str) -> Iterator[Path]:
    path = model.file(filename)
    try:
        yield path
    except (ModelError, MemoryError, ImportError):
        raise
    except Exception as error:  # Each library has errors of its own, and tokenizers a bare Exception.
        # The file is only a link, which would be made again to the same damaged contents.
        raise ModelError(
            f"The model that compares texts by meaning cannot start: {path} is damaged. Delete the folder "
            f"{model.folder} and start again, and it will be downloaded again."
        ) from error


@cache
def _tokenizer(model: MeaningModel) -> "Tokenizer":
    from tokenizers import Tokenizer

    with _reading(model, TOKENIZER) as path:
        tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_tokens)
    return tokenizer


@cache
def _network(model: MeaningModel) -> _Network:
    with _reading(model, model.weights) as weights:
        network = _in_onnx(weights) if model.is_onnx else _in_numpy(model, weights)
        # Weights that were overwritten, and not cut short, load without complaint.
        with np.errstate(all="ignore"):
            if not 0 < np.abs(network(np.array([[0, 1]], dtype=np.int64))).max() < np.inf:
                raise ValueError("The network gives no numbers.")
    return network


def _in_numpy(model: MeaningModel, weights: Path) -> _Network:
    from autograms_sheet.embeddings.bert import Bert, MPNet

    with _reading(model, CONFIG) as config:
        settings = json.loads(config.read_text(encoding="utf-8"))
        if not all(settings[name] > 0 for name in _SETTINGS):
            raise ValueError("The settings describe no network.")
    return (MPNet if model is LARGE_ENGLISH else Bert)(config, weights)


def _in_onnx(weights: Path) -> _Network:
    session = open_session(weights)

    def run(ids: NDArray[np.int64]) -> Vectors:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Vectors = session.run(["last_hidden_state"], inputs)[0]
        return states

    return run
