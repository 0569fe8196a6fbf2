"""Turns texts into vectors whose dot product says how close they are in meaning."""

import asyncio
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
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

_WORD = re.compile(r"[^\W\d_]{3,}|[^\W\d_\x00-\x7f]+")
_NAMES_ENGLISH = re.compile(r"en([-_].*)?|eng|.*\benglish\b.*", re.IGNORECASE)
_ENGLISH_SHARE = 0.66
_FEW_WORDS, _SHARE_OF_FEW_WORDS = 8, 0.5
_ONLY_ENGLISH = re.compile("what|when|where|which|why|how|the|this|that|your?|does|with|need|please|[wc]ould")
_SAMPLE_CELLS = 500
_CHARACTERS_A_TOKEN = 12
_TOKENS_A_BATCH = 512
_loading = threading.Lock()


class Embedder:
    """Nothing is downloaded or loaded before the first use."""

    def __init__(self, model: MeaningModel = ENGLISH) -> None:
        self._model = model

    async def larger(self) -> "Embedder | None":
        """A slower model for the same language, for a second opinion."""
        return Embedder(LARGE_ENGLISH) if await self.model() is ENGLISH else None

    async def model(self) -> MeaningModel:
        return self._model

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One vector of length 1 for each text. Only the start of a long text is read."""
        return await asyncio.to_thread(_embed, await self.model(), texts)

    async def is_downloaded(self) -> bool:
        model = await self.model()
        return await asyncio.to_thread(_stored, model, model.weights) is not None

    async def can_read(self, text: str) -> bool:
        """False when the text's vector would mean little, as it is not in the model's language."""
        return await self.model() is MULTILINGUAL or await asyncio.to_thread(_is_english, text)


class _EmbedderForSample(Embedder):
    def __init__(self, sample: Iterable[str]) -> None:
        super().__init__()
        self._sample = sample
        self._text: str | None = None
        self._is_chosen = False

    async def model(self) -> MeaningModel:
        if not self._is_chosen:
            if self._text is None:
                self._text = "\n".join(cell[:300] for cell in islice(self._sample, _SAMPLE_CELLS))
            self._model = ENGLISH if await asyncio.to_thread(_is_english, self._text) else MULTILINGUAL
            self._is_chosen = True
        return self._model

    async def is_downloaded(self) -> bool:
        can_choose = await asyncio.to_thread(_stored, ENGLISH, "tokenizer.json") is not None
        return can_choose and await super().is_downloaded()


def embedder_for(language: str, sample: Iterable[str]) -> Embedder:
    """The embedder for a sheet's `language` setting or, when that is blank, for the sheet's own text."""
    if not language.strip():
        return _EmbedderForSample(sample)
    return Embedder(ENGLISH if _NAMES_ENGLISH.fullmatch(language.strip()) else MULTILINGUAL)


def _is_english(text: str) -> bool:
    """Whether most of the words are whole entries in the English model's vocabulary."""
    with _loading:
        tokenizer = _tokenizer(ENGLISH)
    words = _WORD.findall(text.lower())
    known = sum(word.isascii() and tokenizer.token_to_id(word) is not None for word in words)
    # Two rare words are much of "What fertiliser suits orchids?".
    is_short_and_english = len(words) <= _FEW_WORDS and any(map(_ONLY_ENGLISH.fullmatch, words))
    return known >= (_SHARE_OF_FEW_WORDS if is_short_and_english else _ENGLISH_SHARE) * len(words)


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
