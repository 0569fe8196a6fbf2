"""BERT and MPNet encoders in numpy, run straight from published safetensors weights."""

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
        self._file = cast(Any, safe_open(weights, framework="numpy"))
        # The vocabulary is four fifths of the file and little of it is ever used, so it stays on disk.
        self._words = self._file.get_slice(_WORDS)
        self._weights: dict[str, Floats] = {
            name: self._file.get_tensor(name) for name in set(self._file.keys()) - {_WORDS}
        }

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        """A vector for each token of each text. The texts are of one length, with no padding."""
        texts, length = ids.shape
        words = np.concatenate([self._words[token : token + 1] for token in ids.ravel().tolist()])
        state = words.reshape(texts, length, -1)
        state += self._positions(length)
        state = self._normalise(state.reshape(texts * length, -1), "embeddings")
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            state += self._attend(state, texts, f"{layer}.attention")
            state = self._normalise(state, f"{layer}.{self._NORM}")
            widened = _gelu(self._linear(state, f"{layer}.intermediate.dense"))
            state += self._linear(widened, f"{layer}.output.dense")
            state = self._normalise(state, f"{layer}.output")
        return state.reshape(texts, length, -1)

    def _positions(self, length: int) -> Floats:
        positions = self._weights["embeddings.position_embeddings.weight"][:length]
        return positions + self._weights["embeddings.token_type_embeddings.weight"][:1]

    def _attention_bias(self, length: int) -> Floats | float:
        return 0.0

    def _attend(self, state: Floats, texts: int, name: str) -> Floats:
        shape = (texts, len(state) // texts, self._heads, -1)
        query, key, value = (
            self._linear(state, f"{name}.{part}").reshape(shape).swapaxes(1, 2) for part in self._PARTS[:3]
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5 + self._attention_bias(shape[1])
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

    def _positions(self, length: int) -> Floats:
        return self._weights["embeddings.position_embeddings.weight"][2 : length + 2]

    def _attention_bias(self, length: int) -> Floats:
        """Each direction has 16 buckets of distance: exact up to 8, then logarithmic up to 128."""
        behind = np.subtract.outer(np.arange(length), np.arange(length))
        distance = np.abs(behind)
        far = np.minimum(15, 8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int))
        buckets = np.where(distance < 8, distance, far) + 16 * (behind < 0)
        bias: Floats = self._weights["encoder.relative_attention_bias.weight"][buckets].transpose(2, 0, 1)
        return bias


def _gelu(x: Floats) -> Floats:
    """The usual tanh form, as numpy has no erf."""
    result: Floats = 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))
    return result
