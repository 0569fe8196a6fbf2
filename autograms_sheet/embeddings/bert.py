"""BERT, RoBERTa and MPNet networks in numpy, run straight from published safetensors weights."""

import json
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Floats = NDArray[np.float32]
_WORDS = "embeddings.word_embeddings.weight"


class Bert:
    # Where a layer keeps its query, key, value and output weights, and the norm after them.
    _PARTS = ("self.query", "self.key", "self.value", "output.dense")
    _NORM = "attention.output"

    def __init__(self, config: Path, weights: Path) -> None:
        settings = json.loads(config.read_text(encoding="utf-8"))
        self._layers: int = settings["num_hidden_layers"]
        self._heads: int = settings["num_attention_heads"]
        self._epsilon: float = settings["layer_norm_eps"]
        self._first_position = 2 if settings.get("model_type") in ("xlm-roberta", "mpnet") else 0
        self._file = cast(Any, safe_open(weights, framework="numpy"))
        # A network with a head keeps the rest under its family's name.
        names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in self._file.keys()}  # noqa: SIM118
        # The vocabulary is four fifths of the file and little of it is ever used, so it stays on disk.
        self._words = self._file.get_slice(names.pop(_WORDS))
        self._weights: dict[str, Floats] = {name: self._file.get_tensor(key) for name, key in names.items()}

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        """A vector for each token of each text. The texts are of one length, with no padding."""
        return self._encode(ids, np.zeros(ids.shape[1], dtype=np.int64), ids.shape[1])

    def relevance(self, ids: NDArray[np.int64], kinds: NDArray[np.int64]) -> float:
        """A cross-encoder's verdict on one pair of texts. `kinds` says which of the two each token is in."""
        is_bert = "pooler.dense.weight" in self._weights
        pool, verdict = (
            ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
        )
        return self._linear(np.tanh(self._linear(self._encode(ids[None], kinds, 1)[0], pool)), verdict).item()

    def _encode(self, ids: NDArray[np.int64], kinds: NDArray[np.int64], wanted: int) -> Floats:
        """The last layer works on only the first `wanted` tokens of each text."""
        texts, length = ids.shape
        words = np.concatenate([self._words[token : token + 1] for token in ids.ravel().tolist()])
        state: Floats = words.reshape(texts, length, -1)
        state += self._weights["embeddings.position_embeddings.weight"][self._first_position :][:length]
        if (by_kind := self._weights.get("embeddings.token_type_embeddings.weight")) is not None:
            state += by_kind[kinds]
        state = self._normalise(state.reshape(texts * length, -1), "embeddings")
        for number in range(self._layers):
            layer, context = f"encoder.layer.{number}", state
            if number == self._layers - 1:
                state = state.reshape(texts, length, -1)[:, :wanted].reshape(texts * wanted, -1)
            state += self._attend(state, context, texts, f"{layer}.attention")
            state = self._normalise(state, f"{layer}.{self._NORM}")
            widened = _gelu(self._linear(state, f"{layer}.intermediate.dense"))
            state += self._linear(widened, f"{layer}.output.dense")
            state = self._normalise(state, f"{layer}.output")
        return state.reshape(texts, wanted, -1)

    def _attention_bias(self, length: int) -> Floats | float:
        return 0.0

    def _attend(self, state: Floats, context: Floats, texts: int, name: str) -> Floats:
        query, key, value = (
            self._linear(of, f"{name}.{part}")
            .reshape(texts, len(of) // texts, self._heads, -1)
            .swapaxes(1, 2)
            for of, part in zip((state, context, context), self._PARTS, strict=False)
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5 + self._attention_bias(key.shape[2])
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        attended: Floats = shares @ value / shares.sum(axis=-1, keepdims=True)
        return self._linear(attended.swapaxes(1, 2).reshape(state.shape), f"{name}.{self._PARTS[3]}")

    def _linear(self, state: Floats, name: str) -> Floats:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalise(self, state: Floats, name: str) -> Floats:
        centred = state - state.mean(axis=-1, keepdims=True)
        scaled: Floats = centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


class MPNet(Bert):
    _PARTS = ("attn.q", "attn.k", "attn.v", "attn.o")
    _NORM = "attention"

    def _attention_bias(self, length: int) -> Floats:
        """Each direction has 16 buckets of distance: exact up to 8, then logarithmic up to 128."""
        behind = np.subtract.outer(np.arange(length), np.arange(length))
        distance = np.abs(behind)
        far = np.minimum(15, 8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int))
        buckets = np.where(distance < 8, distance, far) + 16 * (behind < 0)
        bias: Floats = self._weights["encoder.relative_attention_bias.weight"][buckets].transpose(2, 0, 1)
        return bias


def _gelu(x: Floats) -> Floats:
    """The usual tanh form, as numpy has no erf. In place, since new arrays cost more than the sums."""
    result = x * x
    result *= 0.7978845608 * 0.044715
    result += 0.7978845608
    result *= x
    np.tanh(result, out=result)
    result += 1
    result *= x
    result *= 0.5
    return result
